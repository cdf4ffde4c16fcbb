"""An analyst's decisions about trips."""

from pathlib import Path

import pandas as pd

from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import LABELS
from haulwatch.sources.read import Data, read_whole
from haulwatch.sources.settings import InputParams
from haulwatch.sources.vocabulary import TOTALS, squash


def read_labels(data: Data, params: InputParams, root: Path | None = None) -> pd.DataFrame:
    """One row for each labelled trip. A blank label is undecided; an unreadable one is an error.

    A row that a spreadsheet added to sum up the others is left out.
    """
    shared = params.model_copy(update={"header": []})
    labels, sources = read_whole(data, LABELS, shared, root)
    labels = labels[~labels["trip_id"].fillna("").map(squash).isin(TOTALS)]
    broken = labels["detail"].notna() | (labels["trip_id"].isna() & labels["label"].notna())
    if broken.any():
        first = labels[broken].iloc[0]
        cause = "trip_id is blank" if pd.isna(first["detail"]) else first["detail"]
        raise InputError(
            f"{sources[first['source']].name}: row {first['row']}: {cause}. "
            "Each row needs a trip_id, and a label of 1 (anomalous) or 0 (normal)."
        )
    labels = labels.dropna(subset="label").drop_duplicates(["trip_id", "label"])
    twice = labels[labels.duplicated("trip_id")]
    if len(twice):
        first = twice.iloc[0]
        raise InputError(
            f"{sources[first['source']].name}: row {first['row']}: trip {first['trip_id']!r} is "
            "labelled both 0 and 1. Keep one."
        )
    return labels[[column.name for column in LABELS.columns]].reset_index(drop=True)

"""Read the labels: an analyst's decisions about trips."""

from pathlib import Path

from haulwatch.schema.columns import LABELS, LabelTable
from haulwatch.sources.read import Data, read_whole
from haulwatch.sources.settings import InputParams
from haulwatch.sources.source import refuse_first
from haulwatch.sources.vocabulary import TOTALS, squash


def read_labels(data: Data, params: InputParams, root: Path | None = None) -> LabelTable:
    """Return a row for each labelled trip. A blank label is undecided, and a bad one is an error.

    A row that a spreadsheet added to sum up the others is left out.
    """
    labels, sources = read_whole(data, LABELS, params, root)
    labels = labels[~labels["trip_id"].fillna("").map(squash).isin(TOTALS)]
    broken = labels[labels["detail"].notna() | (labels["trip_id"].isna() & labels["label"].notna())]
    cause = "{detail}. Each row needs a trip_id, and a label of 1 (anomalous) or 0 (normal)."
    refuse_first(broken.fillna({"detail": "trip_id is blank"}), sources, cause)
    labels = labels.dropna(subset="label").drop_duplicates(["trip_id", "label"])
    twice = labels[labels.duplicated("trip_id")]
    refuse_first(twice, sources, "trip {trip_id!r} is labelled both 0 and 1. Keep one.")
    return labels[LABELS.names].reset_index(drop=True)

"""The papers of each haul."""

from pathlib import Path

import pandas as pd

from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import WAYBILLS
from haulwatch.sources.read import Data, read_whole
from haulwatch.sources.settings import InputParams
from haulwatch.sources.source import Source


def read_waybills(
    data: Data, params: InputParams, root: Path | None = None
) -> tuple[pd.DataFrame, list[Source]]:
    """One row for each. One that lacks a vehicle or a time stays, and will find no track."""
    waybills, sources = read_whole(data, WAYBILLS, params.model_copy(update={"header": []}), root)

    # A total, a row of units or a footer.
    other = waybills[["vehicle_id", "depart_time", "arrive_time"]].isna().all(axis=1)
    other |= waybills[["waybill_id", "depart_time", "arrive_time"]].isna().all(axis=1)
    for source, row in zip(waybills["source"][other], waybills["row"][other], strict=True):
        sources[source].note("file.row_is_no_waybill", row=row)
    if other.all() and len(other):
        raise InputError(
            f"{sources[0].name}: no row has a usable vehicle or time. Check its columns."
        )
    waybills = waybills[~other]

    def refuse(bad: pd.Series, cause: str) -> None:
        if bad.any():
            first = waybills[bad].iloc[0]
            raise InputError(f"{sources[first['source']].name}: row {first['row']}: {cause}")

    refuse(waybills["waybill_id"].isna(), "has no waybill_id. Give it one, or remove the row.")
    for end in ("origin", "dest"):
        lat, lon = waybills[f"{end}_lat"], waybills[f"{end}_lon"]
        refuse(
            (lat.abs() > 90) | (lon.abs() > 180),
            f"its {end} is not on Earth. Are lat and lon swapped?",
        )
        waybills.loc[lat.isna() | lon.isna() | ((lat == 0) & (lon == 0)), [lat.name, lon.name]] = (
            None
        )
    names = [column.name for column in WAYBILLS.columns]
    waybills = waybills.drop_duplicates(names)
    refuse(waybills.duplicated("waybill_id"), "repeats a waybill_id with other details. Keep one.")
    return waybills[names].reset_index(drop=True), sources

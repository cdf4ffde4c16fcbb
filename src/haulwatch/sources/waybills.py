"""Read the waybills, and refuse those that contradict themselves or each other."""

from pathlib import Path

from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import WAYBILLS, WaybillTable
from haulwatch.sources.parties import full_drivers, without_contacts
from haulwatch.sources.read import Data, read_whole
from haulwatch.sources.settings import InputParams
from haulwatch.sources.source import Source, refuse_first


def read_waybills(
    data: Data, params: InputParams, root: Path | None = None
) -> tuple[WaybillTable, list[Source]]:
    """Return a row for each waybill. One that lacks a vehicle or a time stays, with no track."""
    rows, sources = read_whole(data, WAYBILLS, params, root)
    for source in sources:
        if source.rows and "arrive_time" not in source.columns:
            source.note("file.no_arrival_column")
    # A total, a row of units or a footer has no times, and lacks the vehicle or the id.
    is_other = rows[["depart_time", "arrive_time"]].isna().all(axis=1)
    is_other &= rows[["vehicle_id", "waybill_id"]].isna().any(axis=1)
    for source, row in zip(rows["source"][is_other], rows["row"][is_other], strict=True):
        sources[source].note("file.row_is_no_waybill", row=row)
    if is_other.all() and len(rows):
        cause = "no row has a usable vehicle or time. Check its columns."
        raise InputError(f"{sources[0].name}: {cause}")
    rows = rows.assign(driver=full_drivers(rows))[~is_other]

    unnamed = rows[rows["waybill_id"].isna()]
    refuse_first(unnamed, sources, "has no waybill_id. Give it one, or remove the row.")
    for end in ("origin", "dest"):
        rows[f"{end}_place"] = without_contacts(rows[f"{end}_place"])
        lat, lon = rows[f"{end}_lat"], rows[f"{end}_lon"]
        impossible = rows[(lat.abs() > 90) | (lon.abs() > 180)]
        refuse_first(impossible, sources, f"its {end} is not on Earth. Are lat and lon swapped?")
        rows.loc[lat.isna() | lon.isna() | ((lat == 0) & (lon == 0)), [lat.name, lon.name]] = None
    rows = rows.drop_duplicates(WAYBILLS.names)
    repeated = rows[rows.duplicated("waybill_id")]
    refuse_first(repeated, sources, "repeats a waybill_id with other details. Keep one.")
    return rows[WAYBILLS.names].reset_index(drop=True), sources

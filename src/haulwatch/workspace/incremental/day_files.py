"""The results that have a row for each fix are kept in files by day, so that few are rewritten."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from haulwatch.report import fixes_file, tables
from haulwatch.report.results import with_file_names
from haulwatch.runtime.arrays import Bools
from haulwatch.schema.fixes import SET_ASIDE
from haulwatch.tracks.spans import DAY_S, Spans
from haulwatch.workspace.incremental.draft import HIDDEN, Draft
from haulwatch.workspace.incremental.state import Counts
from haulwatch.workspace.incremental.window import Window
from haulwatch.workspace.store.batches import Store

FIXES = Path("fixes.parquet")
ASIDE = HIDDEN / "set_aside"
UNDATED = "undated"


def replace_fixes(new: Iterator[pa.Table], region: Spans, draft: Draft) -> None:
    """Write the days that the region touches, with the new rows inside it and the old outside."""
    days = _days_touched(FIXES, region, draft)
    files = (file for day in days for file in sorted((draft.published / day).glob("*.parquet")))
    old = (pa.table(rows) for file in files for rows in pq.ParquetFile(file).iter_batches())
    new = map(fixes_file.plain, new)
    first = next(new)
    parts = chain(
        (rows.filter(~_held(rows, region)).cast(first.schema) for rows in old),
        (rows.filter(_held(rows, region)) for rows in chain([first], new)),
    )
    day = pa.field("day", pa.date32())
    dated = (rows.append_column(day, _dates(rows)) for rows in parts)
    ds.write_dataset(
        (batch for rows in dated for batch in rows.to_batches()),
        draft.staging / FIXES,
        format="parquet",
        schema=first.schema.append(day),
        partitioning=["day"],
        file_options=ds.ParquetFileFormat().make_write_options(**fixes_file.OPTIONS),
        max_partitions=100_000,
        use_threads=False,
    )
    draft.discard(days)


def replace_set_aside(window: Window, store: Store, counts: Counts, draft: Draft) -> Counts:
    """Do the same for the rows that were set aside, and return the new counts of those."""
    new, core = window.prepared.validation.set_aside, window.core
    touched = (*_days_touched(ASIDE, core, draft), ASIDE / UNDATED)
    days = {day for day in touched if day.name in counts}
    old = [pd.read_parquet(draft.published / day / "rows.parquet") for day in days]
    rows = pd.concat(
        [*(frame[~core.hold(frame)] for frame in old), new[core.hold(new) | new["time"].isna()]]
    )
    rows = rows[store.stands(rows["source"].to_numpy(), rows["row"].to_numpy())]
    counts = {name: reasons for name, reasons in counts.items() if ASIDE / name not in days}
    files = [source.name for source in store.sources("gps")]
    for date, own in rows.groupby(rows["time"].dt.floor("D"), dropna=False):
        name = f"{date!s:.10}" if own["time"].count() else UNDATED
        (folder := draft.staging / ASIDE / name).mkdir(parents=True)
        own = own.sort_values(["source", "row"])
        own.to_parquet(folder / "rows.parquet", index=False)
        tables.write_csv(with_file_names(own, files), folder / "rows.csv")
        counts[name] = dict(Counter(own["reason"].tolist()))
    draft.discard(days)
    return counts


def undated(counts: Counts, draft: Draft) -> pd.DataFrame:
    """Return the rows that were set aside and have no time."""
    file = draft.find(ASIDE / UNDATED / "rows.parquet")
    return pd.read_parquet(file) if UNDATED in counts else SET_ASIDE.empty()


def join_set_aside(days: Iterable[str], draft: Draft) -> None:
    """Append each day's rows to a `set_aside.csv` that has only its header."""
    with (draft.staging / "set_aside.csv").open("ab") as joined:
        for day in sorted(days):
            with draft.find(ASIDE / day / "rows.csv").open("rb") as rows:
                rows.readline()
                shutil.copyfileobj(rows, joined)


def _days_touched(folder: Path, spans: Spans, draft: Draft) -> list[Path]:
    """Return the published day folders in `folder` that overlap the spans of any vehicle."""
    names = draft.subfolders(folder, "[0-9]*-*-*")
    start_s = np.array(names, "datetime64[D]").astype(np.int64) * float(DAY_S)
    days = pd.DataFrame({"vehicle_id": "", "start_s": start_s, "end_s": start_s + DAY_S})
    overlaps = Spans.of(spans.frame.assign(vehicle_id="")).meet(days)
    return [folder / name for name in compress(names, overlaps)]


def _held(rows: pa.Table, spans: Spans) -> Bools:
    return spans.hold(rows.select(["vehicle_id", "time"]).to_pandas())


def _dates(rows: pa.Table) -> pa.Array:
    return pa.array(rows["time"].to_numpy().astype("datetime64[D]"))

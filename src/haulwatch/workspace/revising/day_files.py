"""The results that have a row for each fix lie in files by day. Only changed days are written."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from haulwatch.arrays import Bools
from haulwatch.report import fixes_file, tables
from haulwatch.report.results import with_file_names
from haulwatch.tracks.spans import DAY_S, Spans
from haulwatch.workspace import layout
from haulwatch.workspace.revising.state import HIDDEN
from haulwatch.workspace.store.batches import Store

FIXES = Path("fixes.parquet")
ASIDE = HIDDEN / "set_aside"
UNDATED = "undated"


def replace_fixes(
    new: Iterator[pa.Table], region: Spans, keep_rest: bool, staging: Path
) -> list[Path]:
    """Within the region, take the new rows. Returns the day folders that are now out of date."""
    days = _touched(FIXES, region) if keep_rest else []
    files = (file for day in days for file in sorted((layout.RESULTS / day).glob("*.parquet")))
    old = (pa.table(rows) for file in files for rows in pq.ParquetFile(file).iter_batches())
    first = next(new)
    parts = chain(
        (rows.filter(~_held(rows, region)).cast(first.schema) for rows in old),
        (rows.filter(_held(rows, region)) for rows in chain([first], new)),
    )
    day = pa.field("day", pa.date32())
    dated = (rows.append_column(day, _dates(rows)) for rows in parts)
    ds.write_dataset(
        (batch for rows in dated for batch in rows.to_batches()),
        staging / FIXES,
        format="parquet",
        schema=first.schema.append(day),
        partitioning=["day"],
        file_options=ds.ParquetFileFormat().make_write_options(**fixes_file.OPTIONS),
        max_partitions=100_000,
        use_threads=False,
    )
    return days


def replace_set_aside(
    new: pd.DataFrame, core: Spans, store: Store, counts: dict[str, dict[str, int]], staging: Path
) -> list[Path]:
    """As `replace_fixes`. `counts` is brought up to date, and lists the days that there are."""
    days = [day for day in (*_touched(ASIDE, core), ASIDE / UNDATED) if day.name in counts]
    old = [pd.read_parquet(layout.RESULTS / day / "rows.parquet") for day in days]
    rows = pd.concat(
        [
            *(frame[~core.hold(frame)] for frame in old),
            new[core.hold(new) | new["time"].isna()],
        ]
    )
    rows = rows[store.stands("gps", rows["source"].to_numpy(), rows["row"].to_numpy())]
    for day in days:
        del counts[day.name]
    files = [source.name for source in store.sources("gps")]
    for date, own in rows.groupby(rows["time"].dt.floor("D"), dropna=False):
        name = f"{date!s:.10}" if own["time"].count() else UNDATED
        (staging / ASIDE / name).mkdir(parents=True)
        own = own.sort_values(["source", "row"])
        own.to_parquet(staging / ASIDE / name / "rows.parquet", index=False)
        tables.write_csv(with_file_names(own, files), staging / ASIDE / name / "rows.csv")
        counts[name] = dict(Counter(own["reason"].tolist()))
    return days


def join_set_aside(days: Iterable[str], staging: Path) -> None:
    """Append each day's rows to a `set_aside.csv` that has only its header."""
    with (staging / "set_aside.csv").open("ab") as joined:
        for day in sorted(days):
            root = staging if (staging / ASIDE / day).exists() else layout.RESULTS
            with (root / ASIDE / day / "rows.csv").open("rb") as rows:
                rows.readline()
                shutil.copyfileobj(rows, joined)


def _touched(folder: Path, spans: Spans) -> list[Path]:
    names = [day.name for day in (layout.RESULTS / folder).glob("[0-9]*-*-*")]
    start_s = np.array(names, "datetime64[D]").astype(np.int64) * float(DAY_S)
    days = pd.DataFrame({"vehicle_id": "", "start_s": start_s, "end_s": start_s + DAY_S})
    anybody = Spans.of(spans.frame.assign(vehicle_id=""))
    return [folder / name for name, met in zip(names, anybody.meet(days), strict=True) if met]


def _held(rows: pa.Table, spans: Spans) -> Bools:
    return spans.hold(rows.select(["vehicle_id", "time"]).to_pandas())


def _dates(rows: pa.Table) -> pa.Array:
    return pa.array(rows["time"].to_numpy().astype("datetime64[D]"))

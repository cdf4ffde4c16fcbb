"""Feed a workspace as nightly exports would, and compare its results with one `score`."""

from pathlib import Path

import numpy as np
import pandas as pd

from haulwatch.model import Model
from haulwatch.params import resolve
from haulwatch.report.tables import read_csv
from haulwatch.workspace import documents, layout
from haulwatch.workspace.scaffold import create
from haulwatch.workspace.store.register import Register


def new_workspace(root: Path, *settings, model: Model | None = None, git=False) -> Path:
    create(root, git)
    (root / layout.PARAMS).write_text(documents.params_text(resolve(*settings)), "utf-8")
    if model:
        with layout.entered(root):
            Register().promote(model)
    return root


def daily(fixes: pd.DataFrame, overlap_h=0.0, zone="UTC") -> list[pd.DataFrame]:
    """An export for each day with fixes. It begins `overlap_h` before midnight."""
    times = fixes["time"].dt.tz_convert(zone)
    early, day = pd.Timedelta(hours=overlap_h), pd.Timedelta(days=1)
    midnights = sorted(times.dt.floor("D").unique())
    return [fixes[(times >= start - early) & (times < start + day)] for start in midnights]


def shuffled(items, seed=0) -> list:
    return [items[k] for k in np.random.default_rng(seed).permutation(len(items))]


def drop(root: Path, name: str, rows: pd.DataFrame, folder=layout.GPS) -> Path:
    rows.to_csv(root / folder / name, index=False)
    return root / folder / name


def table(folder: Path, name="trips.csv") -> pd.DataFrame:
    """In an order, and with columns, that do not depend on how the files arrived."""
    rows = read_csv(folder / name).drop(columns=["batch", "finding_id"], errors="ignore")
    return rows.sort_values(list(rows.filter(["trip_id", "kind"])), ignore_index=True)


def announced(root: Path) -> list[str]:
    files = sorted((root / layout.JOURNAL).glob("*/findings.csv"))
    return [finding for file in files for finding in read_csv(file)["finding_id"]]

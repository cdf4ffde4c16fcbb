"""The CSV and JSON result files."""

from pathlib import Path

import pandas as pd

from haulwatch.errors import InputError
from haulwatch.readers.texts import FORMULA
from haulwatch.report.results import Results


def write(results: Results, out: Path) -> None:
    write_csv(results.trips, out / "trips.csv")
    write_csv(results.set_aside, out / "set_aside.csv")
    write_csv(results.devices, out / "devices.csv")
    if results.findings is not None:
        write_csv(results.findings, out / "findings.csv")
    results.quality.write(out)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """With ISO 8601 times, and with text that no spreadsheet will run."""
    cells = {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            cells[name] = column.astype("str").str.replace(" ", "T")
        elif pd.api.types.is_string_dtype(column):
            cells[name] = column.astype("str").str.replace(f"^({FORMULA})", r"'\1", regex=True)
        else:
            cells[name] = column
    pd.DataFrame(cells).to_csv(path, index=False)


def read_scored(folder: Path) -> pd.DataFrame:
    """A folder's `trips.csv`, with a `flag_<detector>` that says if it made a finding."""
    if not (folder / "findings.csv").is_file() or not (folder / "trips.csv").is_file():
        raise InputError(f"{folder}: holds no scored trips. Name the --out of `run` or `score`.")
    trips, findings = _read_csv(folder / "trips.csv"), _read_csv(folder / "findings.csv")
    names = [str(name).removeprefix("score_") for name in trips if str(name).startswith("score_")]
    flagged = {
        name: findings["trip_id"][findings["detector"].astype("str").str.contains(rf"\b{name}\b")]
        for name in names
    }
    return trips.assign(
        **{f"flag_{name}": trips["trip_id"].isin(ids) for name, ids in flagged.items()}
    )


def _read_csv(path: Path) -> pd.DataFrame:
    ids = ("trip_id", "vehicle_id")
    frame = pd.read_csv(
        path, dtype=dict.fromkeys(ids, "str"), keep_default_na=False, na_values=[""]
    )
    for name in ids:
        frame[name] = frame[name].str.replace(f"^'({FORMULA})", r"\1", regex=True)
    for name in ("start", "end"):
        frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame

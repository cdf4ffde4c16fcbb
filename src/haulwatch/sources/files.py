"""Find the files that the user means, and the reader for the format of each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from haulwatch.runtime.errors import InputError
from haulwatch.runtime.folders import walk
from haulwatch.sources import delimited, frames, gpx, json_files, workbook
from haulwatch.sources.headers import Wanted
from haulwatch.sources.sheet import Sheet

Format = Callable[[Path, Wanted], Iterator[Sheet]]

FORMATS: dict[str, Format] = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".txt": delimited.read,
    ".xlsx": workbook.read,
    ".xlsm": workbook.read,
    ".parquet": frames.read_parquet,
    ".pq": frames.read_parquet,
    ".json": json_files.read,
    ".geojson": json_files.read,
    ".jsonl": json_files.read,
    ".ndjson": json_files.read,
    ".gpx": gpx.read,
}
_DOCUMENTS = {".md", ".pdf", ".doc", ".docx", ".html", ".png", ".jpg", ".jpeg"}
_OF_PROGRAMS = {".yaml", ".yml", ".ini", ".db", ".dvc", ".py"}
NOT_DATA = _DOCUMENTS | _OF_PROGRAMS
"""In a folder, these are listed as passed over. Any other unknown file is tried as text."""
FOREIGN = {".xls", ".ods", ".zip", ".rar", ".7z", ".tar", ".tgz", ".kml", ".kmz", ".xml", ".shp"}
"""These are refused by name, since reading them as text would give a puzzling error."""


def bare(path: Path) -> Path:
    """Return the path without a final `.gz`."""
    return path.with_suffix("") if path.suffix == ".gz" else path


def format_of(path: Path) -> Format:
    suffix = bare(path).suffix.lower()
    if suffix in FOREIGN:
        raise InputError(f"{suffix} files are not read. Unpack it, or save it as CSV or .xlsx.")
    return FORMATS.get(suffix, delimited.read)


def expand(paths: Sequence[Path], leave: Iterable[Path] = ()) -> tuple[list[Path], list[Path]]:
    """Return the files to read, each once, and the files in folders that are plainly not data."""
    seen = {path.resolve() for path in leave}
    files: list[Path] = []
    passed_over: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        for file in walk(path) if path.is_dir() else [path]:
            if file.resolve() in seen:
                continue
            seen.add(file.resolve())
            is_data = file == path or file.suffix.lower() not in NOT_DATA
            (files if is_data else passed_over).append(file)
    return files, passed_over

"""Read files or a frame for one schema, and keep the record of each source."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.parsers.expat import ExpatError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import FIXES
from haulwatch.schema.table import Schema
from haulwatch.sources import canonical, files, frames, hive, limits
from haulwatch.sources.headers import Wanted
from haulwatch.sources.masking import masked
from haulwatch.sources.settings import InputParams
from haulwatch.sources.sheet import Sheet
from haulwatch.sources.source import Source, check_zones

Data = pd.DataFrame | Sequence[Path]
_DAMAGE = (
    OSError,
    ValueError,
    csv.Error,
    zipfile.BadZipFile,
    ExpatError,
    CalamineError,
    pa.ArrowException,
)


class Reader:
    """Yields frames of a schema's columns, in which `source` is a position in `sources`."""

    def __init__(self, schema: Schema, params: InputParams, root: Path | None = None) -> None:
        """With a `root`, sources and messages name each file relative to that folder."""
        self.root = root
        self.schema = schema
        # Only a file of fixes can lack its header, or be named for its vehicle.
        self.reads_fixes = schema == FIXES
        self.params = params if self.reads_fixes else params.model_copy(update={"header": []})
        self.sources: list[Source] = []
        self.passed_over: list[Path] = []

    def frames(self, data: Data, leave: Sequence[Path] = ()) -> Iterator[pd.DataFrame]:
        """`leave` names files that lie among the data but are read for something else."""
        if isinstance(data, pd.DataFrame):
            name = f"the frame of {self.schema.name}"
            wanted = Wanted(self.schema, self.params)
            yield from self._convert(frames.from_frame(data), wanted, name, "vehicle")
        else:
            paths, self.passed_over = files.expand(data, leave)
            if not paths:
                places = ", ".join(map(str, data))
                raise InputError(f"{places}: no files of {self.schema.name} to read.")
            for path in paths:
                yield from self._read_file(path)
        check_zones(self.sources)

    def _read_file(self, path: Path) -> Iterator[pd.DataFrame]:
        wanted = Wanted(self.schema, self.params.of(path.absolute()))
        shown = path.relative_to(self.root).as_posix() if self.root else str(path)
        with naming_errors(shown):
            if not path.stat().st_size:
                raise limits.empty_file()
            for sheet in files.format_of(path)(path, wanted):
                name = f"{shown} [{sheet.tab}]" if sheet.tab else shown
                in_folders = hive.folder_columns(path, sheet, wanted)
                vehicle = sheet.vehicle or files.bare(path).stem
                yield from self._convert(
                    hive.with_columns(sheet, in_folders), wanted, name, vehicle
                )
                source = self.sources[-1]
                if column := source.columns.get("vehicle_id"):
                    source.vehicle_from_path = column in in_folders
                else:
                    source.vehicle_from_path = self.reads_fixes and not sheet.vehicle

    def _convert(
        self, sheet: Sheet, wanted: Wanted, name: str, vehicle: str
    ) -> Iterator[pd.DataFrame]:
        source = Source(name=name, notes=list(sheet.notes))
        self.sources.append(source)
        with naming_errors(name):
            named = vehicle if self.reads_fixes else ""
            for frame in canonical.convert(sheet, wanted, source, named):
                yield frame.assign(source=len(self.sources) - 1)
        if not source.rows:
            source.note("file.no_rows")


def read_whole(
    data: Data, schema: Schema, params: InputParams, root: Path | None = None
) -> tuple[pd.DataFrame, list[Source]]:
    """Return all rows in one frame, which may be empty. This is for inputs that are small."""
    reader = Reader(schema, params, root)
    parts = list(reader.frames(data)) or [canonical.no_rows(schema)]
    return pd.concat(parts, ignore_index=True), reader.sources


class _NamedError(InputError):
    """An error whose message already names its file."""


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Put the name of the file or the sheet before any error that it causes."""
    try:
        yield
    except _NamedError:
        raise
    except InputError as error:
        raise _NamedError(f"{name}: {error}") from None
    except _DAMAGE as error:
        raise _NamedError(
            f"{name}: cannot be read ({masked(str(error))[:200]}). Is it damaged, or misnamed?"
        ) from error

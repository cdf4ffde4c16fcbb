"""What an update needs to know of the updates before it. It lies hidden among the results."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from haulwatch.schema.findings import FINDINGS
from haulwatch.schema.table import TIME
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.catalog import Catalog

HIDDEN = Path(".state")
_TABLES = ("trips", "findings", "announced", "devices", "sketches")
STATE_FORMAT = 2
"""A state of another format is not migrated, because the store has all that it takes to rebuild."""

Counts = dict[str, dict[str, int]]
"""For each day, how many rows were set aside for each reason."""


class Progress(BaseModel):
    format_version: int = STATE_FORMAT
    revision: int = 0
    """Counts the times that trips were scored."""
    batch: int = 0
    cutting: str = ""
    """A digest of the params that the trips were cut with."""
    to_rescore: list[str] = []
    """The trips that must be scored again, in the light of others that came later."""
    indexes: dict[str, int] = {}
    """The folder and size of each index of the context, the oldest first."""
    set_aside: Counts = {}


def _empty(**kinds: str) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


@dataclass(frozen=True)
class State:
    progress: Progress
    catalog: Catalog
    announced: pd.DataFrame
    """Every finding that has had an id, whether or not it still stands."""
    trips: pd.DataFrame = field(
        default_factory=lambda: _empty(
            trip_id="str", given_id="str", vehicle_id="str", start=TIME, end=TIME, version="int64"
        )
    )
    findings: pd.DataFrame = field(default_factory=FINDINGS.empty)
    devices: pd.DataFrame = field(default_factory=lambda: _empty(vehicle_id="str", day="str"))
    sketches: pd.DataFrame = field(default_factory=lambda: _empty(trip_id="str", sketch="str"))

    @classmethod
    def fresh(cls, paths: Paths, cutting: str) -> Self:
        """Return a state without trips. It knows from the journal which findings were announced."""
        progress = Progress(revision=journal.last_revision(paths), cutting=cutting)
        return cls(progress, Catalog.empty(), journal.announced(paths))

    @classmethod
    def read(cls, paths: Paths) -> Self | None:
        folder = paths.results / HIDDEN
        if not (folder / "progress.json").exists():
            return None
        progress = Progress.model_validate_json((folder / "progress.json").read_bytes())
        if progress.format_version != STATE_FORMAT:
            return None
        tables = {file.stem: pd.read_parquet(file) for file in folder.glob("*.parquet")}
        catalog = Catalog(progress.batch, tables["days"], tables["waybill_rows"])
        return cls(progress, catalog, **{name: tables[name] for name in _TABLES})

    def write(self, results: Path) -> None:
        folder = results / HIDDEN
        folder.mkdir(exist_ok=True)
        tables = {name: getattr(self, name) for name in _TABLES}
        tables |= {"days": self.catalog.days, "waybill_rows": self.catalog.waybill_rows}
        for name, table in tables.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)
        (folder / "progress.json").write_text(self.progress.model_dump_json(), "utf-8")

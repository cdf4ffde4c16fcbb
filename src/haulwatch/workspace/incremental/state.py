"""What an update needs to know about the updates before it. This is hidden among the results."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from haulwatch.pipeline.preparing import Prepared
from haulwatch.pipeline.store import TripStore
from haulwatch.quality.validation import Validation
from haulwatch.schema.findings import FINDINGS, FindingTable
from haulwatch.schema.fixes import DEVICE_DAYS, SET_ASIDE, DeviceDayTable
from haulwatch.schema.trips import TRIPS, ScoredTripTable
from haulwatch.workspace.incremental.draft import HIDDEN
from haulwatch.workspace.incremental.indexes import Sizes
from haulwatch.workspace.paths import Paths
from haulwatch.workspace.store import journal
from haulwatch.workspace.store.catalog import Catalog

_TABLES = ("trips", "findings", "announced", "devices", "sketches")
STATE_FORMAT = 3
"""A state of another format is not migrated, because the store has all that it takes to rebuild."""

Counts = dict[str, dict[str, int]]
"""For each day, how many rows were set aside for each reason."""


class Progress(BaseModel):
    format_version: int = STATE_FORMAT
    revision: int = 0
    """The number of the last revision."""
    batch: int = 0
    """The number of the last batch that it saw."""
    cutting: str = ""
    """A digest of the params that the trips were cut with."""
    to_rescore: list[str] = []
    """The trips that must be scored again, in the light of others that came later."""
    indexes: Sizes = {}
    set_aside: Counts = {}


@dataclass(frozen=True)
class State:
    progress: Progress
    catalog: Catalog
    announced: pd.DataFrame
    """Every finding that has had an id, whether or not it still stands."""
    trips: ScoredTripTable = field(default_factory=lambda: TRIPS.empty().assign(version=0))
    """Each trip also has its `version`, and the `revision` that scored it."""
    findings: FindingTable = field(default_factory=FINDINGS.empty)
    devices: DeviceDayTable = field(default_factory=DEVICE_DAYS.empty)
    sketches: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["trip_id", "sketch"], dtype="str")
    )

    @property
    def prepared(self) -> Prepared:
        """The trips and the grades. Their fixes and set-aside rows are in the day files."""
        return Prepared(TripStore(self.trips, []), Validation(SET_ASIDE.empty(), []), self.devices)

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

"""Where stages leave their work: a workspace's `data/`, or a one-shot command's scratch folder."""

from dataclasses import dataclass
from pathlib import Path

from haulwatch.pipeline.store import TripStore


@dataclass(frozen=True)
class Folders:
    root: Path

    @property
    def ingested(self) -> Path:
        return self.root / "ingested"

    @property
    def validated(self) -> Path:
        return self.root / "validated"

    @property
    def trips(self) -> Path:
        return self.root / "trips"

    @property
    def deviations(self) -> Path:
        return self.root / "deviations"

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def store(self) -> TripStore:
        return TripStore.open(self.trips)

    def detector(self, name: str) -> Path:
        return self.root / "detectors" / name

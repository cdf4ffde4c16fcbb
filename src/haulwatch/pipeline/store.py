"""A fleet's trips after cutting: one table of trips, and the fixes of each partition."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.params import Params
from haulwatch.pipeline import partitions
from haulwatch.pipeline.partitions import Piece
from haulwatch.pipeline.workers import spread
from haulwatch.runtime import arrays
from haulwatch.schema.fixes import FixTable
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips, hash_fraction
from haulwatch.trips.sites import Sites


@dataclass(frozen=True)
class Partition:
    """The fixes of one partition, and the trips that are wanted from it."""

    piece: Piece
    table: TripTable

    def fixes(self) -> FixTable:
        """Return all of its fixes, whether they belong to a trip or not."""
        return partitions.read([self.piece])

    def trips(self) -> Trips:
        return Trips.gather(self.table, self.fixes())


@dataclass(frozen=True)
class TripStore:
    table: TripTable
    """Its `partition` column says which of the `pieces` has the fixes of each trip."""
    pieces: list[Piece]
    sites: Sites = field(default_factory=Sites)
    """The learned sites between which the trips were cut."""

    def only(self, which: pd.Series | pd.Index) -> Self:
        return replace(self, table=self.table.loc[which])

    def all_partitions(self) -> list[Partition]:
        rows = self.table.groupby("partition").indices
        return [Partition(p, self.table.iloc[rows.get(k, [])]) for k, p in enumerate(self.pieces)]

    def partitions(self) -> list[Partition]:
        """Return the partitions that hold trips or, if none does, the first one."""
        every = self.all_partitions()
        return [partition for partition in every if len(partition.table)] or every[:1]

    def shuffled(self, seed: int) -> TripTable:
        """Return the table in a random order that does not depend on the partitions."""
        return self.table.iloc[np.argsort(hash_fraction(self.table, seed), kind="stable")]

    def sample(self, max_fixes: int, seed: int, params: Params) -> Trips:
        """Return whole trips in their shuffled order, until they hold `max_fixes`."""
        drawn = self.shuffled(seed)
        drawn = drawn[drawn["fixes"].cumsum() - drawn["fixes"] < max_fixes]
        parts = spread(params, Partition.trips, self.only(drawn.index).partitions())
        trips = Trips.concat(list(parts))
        return trips.take(trips.table.index.get_indexer(drawn.index))


def write_trips(trips: Trips, folder: Path) -> None:
    (folder / "fixes").mkdir(parents=True)
    trips.table.to_parquet(folder / "trips.parquet")
    for name in trips.fixes:
        np.save(folder / "fixes" / f"{name}.npy", trips[name])


def read_trips(folder: Path) -> Trips:
    """Map the fixes into memory, so that processes share them and read only what they use."""
    fixes = {f.stem: np.asarray(np.load(f, "c")) for f in sorted(folder.glob("fixes/*.npy"))}
    table = pd.read_parquet(folder / "trips.parquet")
    return Trips(table, fixes, arrays.offsets_from_sizes(table["fixes"].to_numpy()))

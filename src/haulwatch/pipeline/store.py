"""A fleet's cut trips on disk: a table of trips, and their fixes in a file for each partition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.pipeline import partitions
from haulwatch.runtime import arrays
from haulwatch.runtime.parallel import mapped
from haulwatch.tracks.trips import Trips, hash_fraction

TRACKLESS = -1
"""The partition of the waybills for which no fix was found."""


@dataclass(frozen=True)
class Partition:
    file: Path
    table: pd.DataFrame
    """The trips that are wanted from it."""

    def fixes(self) -> pd.DataFrame:
        """All of them, in a trip or not."""
        return partitions.read([self.file])

    def trips(self) -> Trips:
        return Trips.gather(self.table, self.fixes())


@dataclass(frozen=True)
class TripStore:
    folder: Path
    table: pd.DataFrame

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, pd.read_parquet(folder / "trips.parquet"))

    def save_table(self) -> None:
        self.table.to_parquet(self.folder / "trips.parquet")

    def only(self, which: pd.Series | pd.Index) -> Self:
        return replace(self, table=self.table.loc[which])

    def partitions(self) -> list[Partition]:
        """Those that hold trips, and at least one."""
        tables = dict(iter(self.table.groupby("partition"))) or {0: self.table}
        return [
            Partition(fixes_file(self.folder, max(int(str(k)), 0)), t) for k, t in tables.items()
        ]

    def all_partitions(self) -> list[Partition]:
        """Each file once, with its trips if it has any."""
        rows = self.table.groupby("partition").indices
        return [
            Partition(file, self.table.iloc[rows.get(int(file.stem), [])])
            for file in sorted(fixes_file(self.folder, 0).parent.iterdir())
        ]

    def shuffled(self, seed: int) -> pd.DataFrame:
        """The table, in an order that does not depend on the partitions."""
        return self.table.iloc[np.argsort(hash_fraction(self.table, seed), kind="stable")]

    def sample(
        self,
        max_fixes: int,
        seed: int,
        spread: Callable[[Callable[[Partition], Trips], list[Partition]], Iterable[Trips]] = mapped,
    ) -> Trips:
        """The first of the shuffled trips, whole."""
        drawn = self.shuffled(seed)
        drawn = drawn[drawn["fixes"].cumsum() - drawn["fixes"] < max_fixes]
        trips = Trips.concat(list(spread(Partition.trips, self.only(drawn.index).partitions())))
        return trips.take(trips.table.index.get_indexer(drawn.index))


def fixes_file(folder: Path, partition: int) -> Path:
    return folder / "fixes" / f"{partition:05d}.parquet"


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

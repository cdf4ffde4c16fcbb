"""A fleet's cut trips on disk: a table of trips, and their fixes in a file for each portion."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.runtime.parallel import mapped
from haulwatch.tracks import partitions
from haulwatch.tracks.trips import Trips, hash_fraction

TRACKLESS = -1
"""The portion of the waybills for which no fix was found."""


@dataclass(frozen=True)
class Portion:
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

    def portions(self) -> list[Portion]:
        """Those that hold trips, and at least one."""
        tables = dict(iter(self.table.groupby("portion"))) or {0: self.table}
        return [Portion(fixes_file(self.folder, max(int(str(k)), 0)), t) for k, t in tables.items()]

    def all_portions(self) -> list[Portion]:
        """Each file once, with its trips if it has any."""
        rows = self.table.groupby("portion").indices
        return [
            Portion(file, self.table.iloc[rows.get(int(file.stem), [])])
            for file in sorted(fixes_file(self.folder, 0).parent.iterdir())
        ]

    def shuffled(self, seed: int) -> pd.DataFrame:
        """The table, in an order that does not depend on the partitions."""
        return self.table.iloc[np.argsort(hash_fraction(self.table, seed), kind="stable")]

    def sample(
        self,
        max_fixes: int,
        seed: int,
        spread: Callable[[Callable[[Portion], Trips], list[Portion]], Iterable[Trips]] = mapped,
    ) -> Trips:
        """The first of the shuffled trips, whole."""
        drawn = self.shuffled(seed)
        drawn = drawn[drawn["fixes"].cumsum() - drawn["fixes"] < max_fixes]
        trips = Trips.concat(list(spread(Portion.trips, self.only(drawn.index).portions())))
        return trips.take(trips.table.index.get_indexer(drawn.index))


def fixes_file(folder: Path, portion: int) -> Path:
    return folder / "fixes" / f"{portion:05d}.parquet"

"""A fleet's cut trips on disk: a table of trips beside their partitioned fixes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from haulwatch.tracks import partitions
from haulwatch.tracks.trips import Trips, lottery


class Fleet(Protocol):
    """Trips that need not fit in memory together."""

    @property
    def table(self) -> pd.DataFrame: ...

    def trips(self) -> Iterator[Trips]: ...


@dataclass(frozen=True)
class TripStore:
    folder: Path

    @property
    def fixes_folder(self) -> Path:
        return self.folder / "fixes"

    @property
    def table_file(self) -> Path:
        return self.folder / "trips.parquet"

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.read_parquet(self.table_file)

    def add_fixes(self, fixes: pd.DataFrame, part: int) -> None:
        """Partitioning scatters a vehicle's fixes, so each remembers its place in the order."""
        partitions.write(
            fixes.assign(place=(part << 40) + np.arange(len(fixes))), self.fixes_folder, part
        )

    def batches(self) -> Iterator[tuple[pd.DataFrame, Trips]]:
        """All fixes of some vehicles, in order, and the trips among them. Last, those with none."""
        for fixes in partitions.batches(self.fixes_folder):
            if not fixes["place"].is_monotonic_increasing:
                fixes = fixes.sort_values("place", kind="stable", ignore_index=True)
            fixes = fixes.drop(columns="place")
            yield fixes, (trips := Trips.gather(self.table, fixes))
        trackless = self.table[self.table["fixes"] == 0]
        if len(trackless):
            no_fixes = {name: values[:0] for name, values in trips.fixes.items()}
            yield fixes[:0], Trips(trackless, no_fixes, np.zeros(len(trackless) + 1, np.int64))

    def trips(self) -> Iterator[Trips]:
        return (trips for _, trips in self.batches())

    def sample(self, max_fixes: int, seed: int) -> Trips:
        """Whole trips drawn by lottery, in an order that does not depend on the partitions."""
        drawn = self.table.iloc[np.argsort(lottery(self.table, seed), kind="stable")]
        drawn = drawn[drawn["fixes"].cumsum() - drawn["fixes"] < max_fixes]
        trips = Trips.concat([t.take(t.table.index.isin(drawn.index)) for t in self.trips()])
        return trips.take(trips.table.index.get_indexer(drawn.index))

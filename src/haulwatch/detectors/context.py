"""What checks on pairs of trips know about all the trips that are scored together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from haulwatch.detectors.copies.index import TrackIndex
from haulwatch.detectors.copies.tracks import comparable
from haulwatch.detectors.motion.outages import Outages, silences_of
from haulwatch.tracks.trips import Trips


@dataclass(frozen=True)
class Fleet:
    memories: Sequence[TrackIndex]
    outages: Outages
    holds_history: bool = False
    """Whether these trips include the model's own history, as it stands after any corrections."""

    @classmethod
    def of_history(cls, history: Trips) -> Self:
        """A model remembers its history's tracks by itself."""
        return cls([], Outages.of(history.table, silences_of(history)))


def remembered(trips: Trips, min_step_s: float) -> tuple[TrackIndex, pd.DataFrame]:
    """The part that some trips add to a fleet: their tracks and their silences."""
    return TrackIndex.of(comparable(trips, min_step_s)[1]), silences_of(trips)

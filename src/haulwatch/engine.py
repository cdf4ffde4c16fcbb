"""The engine prepares fixes and scores trips in memory. It knows nothing of files or folders.

Each call takes all fixes of some vehicles. `pipeline/` calls the engine for each partition of a
fleet, and a workspace's update does so for the part of the fleet that has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from haulwatch.detectors.context import Context
from haulwatch.model import Model
from haulwatch.params import Params
from haulwatch.quality import devices
from haulwatch.quality.validation import Validation, Validator
from haulwatch.schema.columns import WaybillTable
from haulwatch.schema.findings import FindingTable
from haulwatch.schema.fixes import FixTable, RowTable, StayTable
from haulwatch.schema.trips import ScoredTripTable, TripTable
from haulwatch.tracks.trips import Trips
from haulwatch.trips import table
from haulwatch.trips import waybills as waybill_trips
from haulwatch.trips.cut import cut
from haulwatch.trips.hauls import join_legs
from haulwatch.trips.sites import Sites


@dataclass(frozen=True)
class Cut:
    """What cutting found in one partition, apart from the flags on its fixes."""

    trips: TripTable
    days: pd.DataFrame
    """The counts from which each vehicle's tracker is graded, day by day."""
    hauls: pd.DataFrame | None
    """What the track shows of each waybill whose vehicle lies in this partition."""


@dataclass(frozen=True)
class Scored:
    """Trips with their scores and verdicts, and the findings on them."""

    trips: ScoredTripTable
    findings: FindingTable

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        findings = pd.concat((part.findings for part in parts), ignore_index=True)
        return cls(pd.concat(part.trips for part in parts), findings)


def prepare(fixes: RowTable, validator: Validator, params: Params) -> tuple[FixTable, Validation]:
    """Set the unusable rows aside, flag the other fixes, and cut them into legs."""
    # Reusing the name frees the rows as they were read before cutting needs the memory.
    fixes, validation = validator.split(fixes)
    return cut(fixes, params.trips), validation


def make_trips(
    fixes: FixTable,
    sites: Sites,
    waybills: WaybillTable | None,
    params: Params,
    partition: int = 0,
    stays: StayTable | None = None,
) -> tuple[FixTable, Cut]:
    """Join the legs into hauls between the sites, and give each waybill its haul.

    A caller that has found the `stays` already, to learn the sites from, can pass them.
    """
    days = devices.tally_days(fixes, params.input.zone)
    if params.joining.enabled:
        fixes = join_legs(fixes, sites, params.sites.given, params.joining, stays)
    trip = fixes["trip" if params.joining.enabled else "leg"].to_numpy()
    # Waybills take the first trip numbers, and each partition has a range of its own after them.
    fixes = fixes.assign(trip=np.where(trip < 0, -1, trip + ((partition + 1) << 32)))
    found = None
    if waybills is not None:
        fixes, found = waybill_trips.assign(fixes, waybills, params.sites.given, params.hauls)
    trips = table.describe(fixes).assign(partition=partition)
    return fixes.drop(columns=["trip_id", "jump", "opens_series"]), Cut(trips, days, found)


def list_trips(cuts: Sequence[Cut], waybills: WaybillTable | None, params: Params) -> TripTable:
    """Join the trips of all partitions, and give each its id.

    A waybill for which no fix was found becomes a trip without fixes in the first partition.
    """
    trips = pd.concat(part.trips for part in cuts)
    if waybills is not None:
        found = pd.concat(part.hauls for part in cuts)
        trips = waybill_trips.with_waybills(
            trips, waybills, found, params.sites.given, params.hauls
        )
    return table.name(trips.rename(columns={"trip_id": "given_id"}))


def score(trips: Trips, context: Context, model: Model) -> Scored:
    """Give each trip its verdict. Checks on pairs compare it with the trips of the context."""
    ensemble, preprocessor = model.ensemble.with_context(context), model.manifest.preprocessor
    pieces = (preprocessor.apply(piece) for piece in trips.in_pieces())
    return Scored.concat([Scored(*ensemble.judge(piece)) for piece in pieces])

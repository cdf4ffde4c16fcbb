"""Find physical evidence in a track. This needs no history, but one can make it more lenient.

Each check has a floor that physics or common sense sets. Its limit rises above that for a fleet
whose honest trips reach further, and for a vehicle whose tracker always misbehaves in that way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from haulwatch.detectors.checks import failed_checks
from haulwatch.detectors.motion import breaks, mismatches
from haulwatch.detectors.motion.outages import Outages, SilenceIndex
from haulwatch.detectors.motion.places import Places
from haulwatch.detectors.motion.signals import Signal
from haulwatch.detectors.protocol import Detector, DetectorParams, Evidence, Index, Scores
from haulwatch.detectors.records import Record, outcomes
from haulwatch.detectors.steps import Steps
from haulwatch.detectors.storage import STORED_AS
from haulwatch.tracks.trips import TRAINING_PIECE, Trips

MIN_HISTORY = 20
MIN_OWN_TRIPS = 4
HABITS = ("heading_off_deg", "odometer_lead", "altitude_off_m", "frozen_min", "dark_min")
"""A faulty tracker fails these checks on trip after trip, so its limits for them are raised."""
RECORDED = ("speeding_kmh", "dark_min", "frozen_min", "lone_stop_min")
"""The record of every trip quotes the peaks of these checks."""

CHECKS = {
    "speed_under": ("speed_mismatch", "finding.speed_mismatch"),
    "speed_over": ("speed_mismatch", "finding.speed_mismatch"),
    "speed_off_kmh": ("speed_mismatch", "finding.erratic_speed"),
    "heading_off_deg": ("heading_mismatch", "finding.heading_mismatch"),
    "odometer_lead": ("odometer_mismatch", "finding.odometer_mismatch"),
    "altitude_off_m": ("altitude_mismatch", "finding.altitude_mismatch"),
    "speeding_kmh": ("speeding", "finding.speeding"),
    "straightness": ("interpolated", "finding.interpolated"),
    "frozen_min": ("frozen_position", "finding.frozen_position"),
    "dark_min": ("dark_tracker", "finding.dark_tracker"),
    "shifted_min": ("shifted_stretch", "finding.shifted_stretch"),
    "lone_stop_min": ("unusual_stop", "finding.unusual_stop"),
}
"""A check is named for the parameter of its floor. It has a kind of finding and a message's id."""


class MotionParams(DetectorParams):
    """Physical evidence. Each floor is the least that can make a finding."""

    min_score: PositiveFloat = 1.0
    """The score is the worst check as a multiple of its limit."""
    sure_score: PositiveFloat | None = 1.3
    """A score this high makes a finding, however wild the history is."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step."""
    headroom: PositiveFloat = 2
    """A limit is at least this multiple of what 85% of the history's legs stay within."""
    speed_under: PositiveFloat = 0.18
    """This limits log(covered / reported distance) in four minutes. Tyres explain far less."""
    speed_over: PositiveFloat = 0.22
    """This limits the reverse ratio, which is allowed more because steps cut the corners."""
    speed_off_kmh: PositiveFloat = 9
    """This limits the mean gap between reported and implied speed, in eight minutes."""
    heading_off_deg: PositiveFloat = 22
    """This limits the mean gap between heading and course, in four minutes."""
    odometer_lead: PositiveFloat = 0.2
    """This limits the share by which the odometer outruns the track, in fifteen minutes."""
    altitude_off_m: PositiveFloat = 25
    """This limits the mean departure from an even climb in four minutes. GPS noise is a third."""
    speeding_kmh: PositiveFloat = 110
    """This speed must last four minutes. It is above any limit for trucks in Europe or China."""
    straightness: PositiveFloat = 70
    """This limits the ratio of speed to its wobble in four minutes. Cruise control stays below."""
    frozen_min: PositiveFloat = 5
    """This limits the minutes of driving with a frozen position. Most tunnels take less."""
    dark_min: PositiveFloat = 8
    """This limits the minutes of driving with no fix at all. A tunnel of 10 km takes less."""
    shifted_min: PositiveFloat = 3
    """This limits the minutes between a leap and the leap back. A reflection lasts seconds."""
    lone_stop_min: PositiveFloat = 60
    """This limits the minutes of a stop where no other truck stops. A driver's break is shorter."""


@dataclass(frozen=True)
class Motion(Detector):
    name: ClassVar[str] = "motion"
    Params: ClassVar[type[DetectorParams]] = MotionParams
    leaves_itself_out: ClassVar[bool] = True
    index_type: ClassVar[type[Index] | None] = SilenceIndex

    params: MotionParams
    places: Places
    limits: dict[str, float]
    habits: dict[str, dict[str, float]]
    """For each check, these are the raised limits of vehicles whose trackers usually fail it."""
    outages: Outages = field(default_factory=Outages.none, metadata={STORED_AS: None})

    @classmethod
    def fit(cls, history: Trips, params: MotionParams, seed: int) -> Self:
        floors = {check: getattr(params, check) for check in CHECKS}
        draft = cls(params, Places.fit(history), floors, {})
        peaks = draft._peaks([history])
        # Speeds end at a limiter, so they need less headroom than a mismatch does.
        headroom = pd.Series(dict.fromkeys(CHECKS, params.headroom) | {"speeding_kmh": 1.15})
        reach = (headroom * peaks.quantile(0.85)).fillna(0)
        if len(peaks) < MIN_HISTORY:
            reach[:] = 0
        limits = {check: max(floor, float(reach[check])) for check, floor in floors.items()}
        return replace(draft, limits=limits, habits=_habits(peaks, limits, params.dark_min))

    def fit_vehicle_baselines(self, every_vehicle: Iterable[Trips]) -> Self:
        peaks = self._peaks(every_vehicle)
        return replace(self, habits=_habits(peaks, self.limits, self.params.dark_min))

    def with_context(self, indexes: Sequence[SilenceIndex], holds_history: bool) -> Self:
        return replace(self, outages=Outages.of(indexes))

    def with_history(self, history: Trips) -> Self:
        return self.with_context([SilenceIndex.build(history, self.params)], holds_history=True)

    def score(self, trips: Trips) -> Scores:
        signals = self._signals(trips)
        worst = self._strengths(trips, signals).max(axis=1).to_numpy()
        enough = trips.sizes >= 2
        scores = Scores.of(np.where(enough, np.maximum(worst, 0.01), np.nan), "abstained.few_fixes")
        seen = {f"seen_{check}": signals[check].peaks() for check in RECORDED}
        return replace(scores, seen=pd.DataFrame(seen, trips.table.index))

    @classmethod
    def records(cls, table: pd.DataFrame, is_flagged: pd.Series) -> Iterable[Record]:
        peaks = table.reindex(columns=[f"seen_{check}" for check in RECORDED])
        values = {check: peaks[f"seen_{check}"] for check in RECORDED}
        applies = table[f"score_{cls.name}"].notna() & peaks.notna().all(axis=1)
        return [Record(cls.name, applies, outcomes(is_flagged), "checked.motion", values)]

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        signals = self._signals(trips)
        return [
            [_evidence(check, signals[check], trip) for check in checks]
            for trip, checks in enumerate(failed_checks(self._strengths(trips, signals)))
        ]

    def _signals(self, trips: Trips) -> dict[str, Signal]:
        steps = Steps.of(trips.trusted().thinned(self.params.min_step_s))
        return {
            "speed_under": mismatches.speed(steps, 1),
            "speed_over": mismatches.speed(steps, -1),
            "speed_off_kmh": mismatches.erratic_speed(steps),
            "heading_off_deg": mismatches.heading(steps),
            "odometer_lead": mismatches.odometer(steps),
            "altitude_off_m": mismatches.altitude(steps),
            "speeding_kmh": mismatches.speeding(steps),
            "straightness": mismatches.straightness(steps),
            "frozen_min": self.places.outside_dead_zones(breaks.frozen(trips)),
            "dark_min": self.outages.excused(self.places.outside_dead_zones(breaks.silent(trips))),
            "shifted_min": breaks.shifted(trips, self.params.min_step_s),
            "lone_stop_min": self.places.lone_stops(trips),
        }

    def _peaks(self, parts: Iterable[Trips]) -> pd.DataFrame:
        """Return each leg's peak in each check, in rows that are indexed by its vehicle.

        A long haul has more chances of a high peak, so whole hauls would set the limits too high.
        """
        return pd.concat(
            pd.DataFrame(
                {check: signal.peaks() for check, signal in self._signals(piece).items()},
                piece.table["vehicle_id"],
            )
            for trips in parts
            for piece in map(Trips.legs, trips.in_pieces(TRAINING_PIECE))
        )

    def _strengths(self, trips: Trips, signals: dict[str, Signal]) -> pd.DataFrame:
        """Return each trip's peak in each check as a multiple of its limit."""
        vehicles = trips.table["vehicle_id"]
        strengths = {}
        for check, signal in signals.items():
            limits = vehicles.map(self.habits.get(check, {})).astype(float)
            strengths[check] = signal.peaks() / limits.fillna(self.limits[check])
        # Half of the limit is an ordinary speed, whereas half of another limit is already odd.
        strengths["speeding_kmh"] **= 5
        return pd.DataFrame(strengths)


def _habits(
    peaks: pd.DataFrame, limits: dict[str, float], brief_min: float
) -> dict[str, dict[str, float]]:
    """Return raised limits for the vehicles whose trackers usually come close to failing."""
    by_vehicle = peaks.groupby(level=0)
    usual = by_vehicle.median()
    # A loose antenna does not show on every trip, but it also causes brief silences.
    brief = peaks["dark_min"].between(0, brief_min, inclusive="neither").groupby(level=0)
    flaky = (brief.sum() >= 3) & (brief.mean() >= 0.1)
    usual["dark_min"] = usual["dark_min"].mask(flaky, by_vehicle["dark_min"].quantile(0.85))
    raised = 3 * usual[by_vehicle.size() >= MIN_OWN_TRIPS]
    return {
        check: {str(vehicle): own for vehicle, own in raised[check].items() if own > limits[check]}
        for check in HABITS
    }


def _evidence(check: str, signal: Signal, trip: int) -> Evidence:
    rows, values = signal.stretch(trip)
    return Evidence.over(signal.fixes, rows, *CHECKS[check], **values)

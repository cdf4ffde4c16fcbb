"""Find physical evidence in a track. This needs no history, but one can make it more lenient.

Each check is calibrated on its own. A tracker that fails one on trip after trip is allowed more in
that check, and becomes a case for the workshop.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from haulwatch.detectors.motion import breaks, mismatches, speeds
from haulwatch.detectors.motion.checks import CHECKS, MotionParams
from haulwatch.detectors.motion.outages import Outages, SilenceIndex
from haulwatch.detectors.motion.places import Places
from haulwatch.detectors.motion.signals import Signal
from haulwatch.detectors.motion.speeds import TopSpeeds
from haulwatch.detectors.protocol import (
    Detector,
    DetectorParams,
    Evidence,
    Habit,
    Index,
    Measures,
    Prior,
    Scores,
)
from haulwatch.detectors.records import Record, outcomes
from haulwatch.detectors.steps import Steps
from haulwatch.detectors.storage import STORED_AS
from haulwatch.tracks.trips import Trips

MIN_OWN_LEGS = 4
TRACKER_FAULTS = ("heading_off_deg", "altitude_off_m", "frozen_min", "dark_min")
"""A faulty tracker fails these checks on trip after trip, so it is allowed more in them."""
RECORDED = ("speeding_kmh", "dark_min", "frozen_min", "lone_stop_min")
"""The record of every trip quotes the peaks of these checks."""

_CONDUCT, _WORKSHOP = ("habit", "finding.habit"), ("faulty_tracker", "finding.faulty_tracker")
HABITS = {
    "finding.speed_mismatch": Habit(*_CONDUCT, "habit.speed"),
    "finding.erratic_speed": Habit(*_CONDUCT, "habit.speed"),
    "finding.odometer_mismatch": Habit(*_CONDUCT, "habit.odometer"),
    "finding.speeding": Habit(*_CONDUCT, "habit.speeding"),
    "finding.faster_than_fleet": Habit(*_CONDUCT, "habit.speeding"),
    "finding.heading_mismatch": Habit(*_WORKSHOP, "habit.heading", accuses=False),
    "finding.altitude_mismatch": Habit(*_WORKSHOP, "habit.altitude", accuses=False),
    "finding.frozen_position": Habit(*_WORKSHOP, "habit.frozen", accuses=False),
    "finding.dark_tracker": Habit(*_WORKSHOP, "habit.dark", accuses=False),
}


@dataclass(frozen=True)
class Motion(Detector):
    name: ClassVar[str] = "motion"
    Params: ClassVar[type[DetectorParams]] = MotionParams
    leaves_itself_out: ClassVar[bool] = True
    habits: ClassVar[Mapping[str, Habit]] = HABITS
    index_type: ClassVar[type[Index] | None] = SilenceIndex

    params: MotionParams
    places: Places
    allowances: dict[str, dict[str, float]] = field(metadata={STORED_AS: "habits"})
    """For each check, these are the raised values of vehicles whose trackers usually fail it."""
    top_speeds: TopSpeeds = field(default_factory=TopSpeeds.none)
    outages: Outages = field(default_factory=Outages.none, metadata={STORED_AS: None})

    @classmethod
    def fit(cls, history: Trips, params: MotionParams, seed: int) -> Self:
        draft = cls(params, Places.fit(history), {}, TopSpeeds.fit(history, params.min_step_s))
        return draft.fit_vehicle_baselines([history])

    @classmethod
    def priors(cls, params: MotionParams) -> dict[str, Prior]:
        return {name: check.prior(getattr(params, name), params) for name, check in CHECKS.items()}

    def fit_whole_history(self, pieces: Iterable[Trips]) -> Self:
        return replace(self, places=self.places.knowing(pieces))

    def fit_vehicle_baselines(self, every_vehicle: Iterable[Trips]) -> Self:
        return replace(self, allowances=_allowances(self._peaks(every_vehicle), self.params))

    def with_context(self, indexes: Sequence[SilenceIndex], holds_history: bool) -> Self:
        return replace(self, outages=Outages.of(indexes))

    def with_history(self, history: Trips) -> Self:
        return self.with_context([SilenceIndex.build(history, self.params)], holds_history=True)

    def score(self, trips: Trips) -> Scores:
        """A trip's score is its worst measure, as a multiple of the value of that check."""
        peaks = {name: signal.peaks() for name, signal in self._signals(trips).items()}
        discounts, excused = self._discounts(trips), np.full(len(trips), "", object)
        measures = {name: peaks[name] * discounts[name] for name in CHECKS}
        for name in TRACKER_FAULTS:
            is_excused = (peaks[name] >= getattr(self.params, name)) & (discounts[name] < 1)
            excused[is_excused] = CHECKS[name].message_id
        worst = np.max([own / getattr(self.params, name) for name, own in measures.items()], axis=0)
        values = np.where(trips.sizes >= 2, worst.clip(0.01), np.nan)
        seen = {f"seen_{name}": peaks[name] for name in RECORDED}
        scores = Scores.of(values, "abstained.few_fixes")
        return replace(scores, seen=seen, checks=measures, excused=excused)

    @classmethod
    def records(cls, table: pd.DataFrame, is_flagged: pd.Series) -> Iterable[Record]:
        peaks = table.reindex(columns=[f"seen_{check}" for check in RECORDED])
        values = {check: peaks[f"seen_{check}"] for check in RECORDED}
        applies = table[f"score_{cls.name}"].notna() & peaks.notna().all(axis=1)
        return [Record(cls.name, applies, outcomes(is_flagged), "checked.motion", values)]

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        found: list[list[Evidence]] = [[] for _ in range(len(trips))]
        discounts = self._discounts(trips)
        for name, signal in self._signals(trips).items():
            reason = CHECKS[name].kind, CHECKS[name].message_id
            for trip in np.flatnonzero(signal.peaks() > 0).tolist():
                for size, rows, values in signal.stretches(trip, getattr(self.params, name)):
                    evidence = Evidence.over(signal.fixes, rows, *reason, **values)
                    measure = size * discounts[name][trip]
                    found[trip].append(evidence.of_check(name, measure))
        return found

    def _discounts(self, trips: Trips) -> Measures:
        """Return the share of each measure that counts. It is below 1 for a faulty tracker."""
        discounts = {name: np.ones(len(trips)) for name in CHECKS}
        for name in TRACKER_FAULTS:
            raised = self.allowances.get(name, {})
            allowed = np.array(
                [raised.get(vehicle, np.nan) for vehicle in trips.column("vehicle_id")]
            )
            discounts[name] = np.fmin(getattr(self.params, name) / allowed, 1)
        return discounts

    def _signals(self, trips: Trips, checks: Iterable[str] = CHECKS) -> dict[str, Signal]:
        steps, places = Steps.of(trips.trusted().thinned(self.params.min_step_s)), self.places
        measuring: dict[str, Callable[[], Signal]] = {
            "speed_under": lambda: mismatches.speed(steps, 1),
            "speed_over": lambda: mismatches.speed(steps, -1),
            "speed_off_kmh": lambda: mismatches.erratic_speed(steps),
            "heading_off_deg": lambda: mismatches.heading(steps),
            "odometer_lead": lambda: mismatches.odometer(steps),
            "altitude_off_m": lambda: mismatches.altitude(steps),
            "speeding_kmh": lambda: speeds.speeding(steps),
            "gained_min": lambda: self.top_speeds.exceeded(steps, self.params.gained_min),
            "ruled_min": lambda: mismatches.ruled(steps),
            "frozen_min": lambda: places.outside_dead_zones(breaks.frozen(trips)),
            "dark_min": lambda: self.outages.excused(
                places.outside_dead_zones(breaks.silent(trips))
            ),
            "shifted_min": lambda: breaks.shifted(trips, self.params.min_step_s),
            "lone_stop_min": lambda: places.lone_stops(trips),
        }
        return {check: measuring[check]() for check in checks}

    def _peaks(self, parts: Iterable[Trips]) -> pd.DataFrame:
        """Return each leg's peak in the checks for faults, in rows that are indexed by vehicle.

        A long haul has more chances of a high peak, so whole hauls would allow a tracker too much.
        """
        return pd.concat(
            pd.DataFrame(
                {
                    check: signal.peaks()
                    for check, signal in self._signals(piece, TRACKER_FAULTS).items()
                },
                piece.table["vehicle_id"],
            )
            for trips in parts
            for piece in map(Trips.legs, trips.in_pieces())
        )


def _allowances(peaks: pd.DataFrame, params: MotionParams) -> dict[str, dict[str, float]]:
    """Return raised values for the vehicles whose trackers usually come close to failing."""
    by_vehicle = peaks.groupby(level=0)
    usual = by_vehicle.median()
    # A loose antenna does not show on every trip, but it also causes brief silences.
    dark_min = peaks["dark_min"]
    brief = dark_min.where(dark_min.between(0, params.dark_min, "neither")).groupby(level=0)
    is_flaky = (brief.count() >= 3) & (brief.count() >= 0.1 * brief.size())
    usual["dark_min"] = np.fmax(usual["dark_min"], brief.median().where(is_flaky))
    raised = 3 * usual[by_vehicle.size() >= MIN_OWN_LEGS]
    return {
        name: {str(v): own for v, own in raised[name].items() if own > getattr(params, name)}
        for name in TRACKER_FAULTS
    }

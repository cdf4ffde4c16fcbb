"""Turn the findings on single trips into the cases of a morning's queue.

A finding that recurs on many trips of one vehicle is one case about that vehicle. It hangs on the
first of those trips, so that it stays the same case as more of them arrive.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from haulwatch.detectors.protocol import Habit
from haulwatch.detectors.registry import DETECTORS
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.findings import FINDINGS, FindingTable
from haulwatch.schema.messages import MESSAGES, VALUES, Message
from haulwatch.schema.trips import ScoredTripTable
from haulwatch.scoring.findings import finding_id
from haulwatch.scoring.thresholds import VerdictParams

HABITS = {
    message_id: (name, habit)
    for name, detector in DETECTORS.items()
    for message_id, habit in detector.habits.items()
}
"""For the id of each reason that can be a habit, this has the detector and the habit."""
NEARLY_SUSPICIOUS = 0.49
"""A trip whose only finding went into the case of its vehicle has this score."""
USUAL_STAKE_KM = 50
"""A flagged stretch of this length raises a case's priority as much as the usual amount does."""


@dataclass(frozen=True)
class _Case:
    detector: str
    habit: Habit
    marks: pd.DataFrame
    """These are the findings that recur, in the order of time."""
    vehicles: list[str]
    hauls: int
    """The first vehicle made this many trips from the first of the findings to the last."""

    @property
    def first(self) -> Any:
        return self.marks.iloc[0]

    def finding(self) -> dict[str, Any]:
        values = {
            "what": Message(self.habit.what),
            "vehicle": self.vehicles[0],
            "other": self.vehicles[-1],
            "count": self.marks["trip_id"][self.marks["vehicle_id"] == self.vehicles[0]].nunique(),
            "trips": self.hauls,
        }
        return dict(self.first[FINDINGS.names]) | {
            "finding_id": finding_id(*self.vehicles, self.habit.what),
            "kind": self.habit.kind,
            "detector": self.detector,
            "score": self.marks["score"].max() if self.habit.accuses else NEARLY_SUSPICIOUS,
            "message_id": self.habit.message_id,
            "message_values": VALUES.dump_json(Message("", **values).values).decode(),
        }


def as_cases(
    trips: ScoredTripTable, findings: FindingTable, params: VerdictParams
) -> tuple[ScoredTripTable, FindingTable]:
    """Join the habits of each vehicle, and add the columns `case` and `priority` to the trips."""
    trips = trips.reset_index(drop=True).assign(case=pd.array([None] * len(trips), "str"))
    cases = _cases(findings, trips, params)
    if "excused" in trips and (is_excused := trips["excused"].isin(HABITS)).any():
        # A model excuses the faults that it knows of a tracker, but they are still part of a case.
        marks = [_excused(trips[is_excused]), *(case.marks for case in cases.values())]
        cases |= _cases(pd.concat(marks, ignore_index=True), trips, params)
    if cases:
        trips, findings = _joined(trips, findings, list(cases.values()))
    return trips.assign(priority=_priority(trips)), findings


def _excused(trips: ScoredTripTable) -> FindingTable:
    """Return a finding without an id for each of some trips on which a known fault was excused."""
    names = {"excused": "message_id", "origin_lat": "lat", "origin_lon": "lon"}
    return trips.rename(columns=names).reindex(columns=FINDINGS.names).astype(FINDINGS.dtypes)


def _cases(
    marks: FindingTable, trips: ScoredTripTable, params: VerdictParams
) -> dict[Hashable, _Case]:
    """Return the habits among some findings, by their vehicles and by what recurs."""
    may_recur = marks["message_id"].isin(HABITS)
    if may_recur.sum() < params.habit_trips:
        return {}
    marks = marks[may_recur].sort_values(["start", "trip_id"])
    by_id, cases = trips.set_index("trip_id"), dict[Hashable, _Case]()
    own = marks["vehicle_id"]
    other = marks["related_trip"].map(by_id["vehicle_id"]).fillna(own).astype("str")
    what = marks["message_id"].map({key: habit.what for key, (_, habit) in HABITS.items()})
    keys = [own.where(own <= other, other), other.where(own <= other, own), what]
    starts = trips.groupby("vehicle_id")["start"]
    is_frequent = marks.groupby(keys)["trip_id"].transform("size") >= params.habit_trips
    for key, some in marks[is_frequent].groupby(keys):
        first, second, _ = key
        mine = by_id.loc[some["trip_id"][some["vehicle_id"] == first].unique(), "start"]
        hauls = int(starts.get_group(first).between(mine.min(), mine.max()).sum())
        if len(mine) >= max(params.habit_trips, params.habit_share * hauls):
            vehicles = sorted({str(first), str(second)})
            cases[key] = _Case(*HABITS[some["message_id"].iloc[0]], some, vehicles, hauls)
    return cases


def _joined(
    trips: ScoredTripTable, findings: FindingTable, cases: list[_Case]
) -> tuple[ScoredTripTable, FindingTable]:
    """The first trip of a habit stays suspicious, unless the habit is a fault of the tracker."""
    folded = pd.concat(
        case.marks[int(case.habit.accuses) :].assign(case=case.first["trip_id"]) for case in cases
    ).dropna(subset="finding_id")
    kept = findings[~findings["finding_id"].isin(folded["finding_id"])]
    added = pd.DataFrame(case.finding() for case in cases).astype(FINDINGS.dtypes)
    findings = pd.concat([kept, added], ignore_index=True)

    ids, scores = trips["trip_id"], findings.groupby("trip_id")["score"].max()
    is_touched = ids.isin(folded["trip_id"]) | ids.isin(added["trip_id"])
    score = ids[is_touched].map(scores).fillna(NEARLY_SUSPICIOUS)
    trips.loc[is_touched, "score"] = score
    trips.loc[is_touched, "verdict"] = np.where(score >= 0.5, "suspicious", "unverifiable")
    is_part = is_touched & ~ids.isin(findings["trip_id"])
    case_of = folded.drop_duplicates("trip_id").set_index("trip_id")["case"]
    trips.loc[is_part, "case"] = ids[is_part].map(case_of)
    trips.loc[is_part, "note"] = list(map(_noted, trips["note"][is_part], trips["case"][is_part]))
    return trips, findings


def _noted(note: str, case: str) -> str:
    messages = [Message("unverifiable.part_of_case", trip=case), *MESSAGES.validate_json(note)]
    return MESSAGES.dump_json(messages).decode()


def _priority(trips: ScoredTripTable) -> Floats:
    """Raise the score of a suspicious trip by the length and by the money that are at stake.

    Each counts as a share from 0 to 1, which is a half for a usual stake. The case of a vehicle has
    the length and the money of all its trips.
    """
    km, amount, excess = (
        trips[name].to_numpy(float) if name in trips else np.full(len(trips), np.nan)
        for name in ("flagged_km", "waybill_amount", "excess")
    )
    usual = np.median(amount[amount > 0]) if (amount > 0).any() else np.nan
    money = np.where(np.isnan(excess), np.where(np.isnan(amount), usual, amount), excess) / usual
    case = pd.factorize(trips["case"].fillna(trips["trip_id"]))[0]
    totals = [np.bincount(case, np.nan_to_num(own))[case] for own in (km / USUAL_STAKE_KM, money)]
    shares = 1 - 1 / (1 + np.maximum(totals, 0))
    is_suspicious = trips["verdict"].to_numpy() == "suspicious"
    return np.asarray(
        np.round(trips["score"].to_numpy() * (1 + is_suspicious * shares.sum(axis=0)), 5)
    )

"""This module says what a detector is. It only scores: `scoring/` sets thresholds and verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from haulwatch.detectors import storage
from haulwatch.detectors.records import Record
from haulwatch.runtime.arrays import Array, Floats, Ints
from haulwatch.runtime.section import Section
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import TripTable
from haulwatch.tracks.trips import Trips

Subject = Literal["track", "route", "origin", "waybill"]
"""A detector looks at how the truck moved, where it went, where the record came from, or the
waybill. Findings on one subject that overlap in time are merged into one."""
Measures = Mapping[str, Floats]
"""For the name of each check, this has a measure of each trip."""
MAX_STRETCHES = 5
"""One check gives at most this many findings on one trip."""


class DetectorParams(Section):
    enabled: bool = True
    """Whether to train and use this detector."""
    weight: PositiveFloat = 1
    """Each of its checks may raise this multiple of the usual share of false alarms."""
    min_score: float
    """The least evidence that can make a finding, however quiet the history is."""
    sure_score: PositiveFloat | None = None
    """If set, a score this high makes a finding, however wild the history is."""


@dataclass(frozen=True)
class Prior:
    """This is what is known of the measure of a check before any history is seen."""

    common: float
    """Most honest trips reach this."""
    rare: float
    """Only one short honest trip in a thousand reaches this, unless the history shows otherwise."""
    sure: float | None = None
    """If set, this makes a finding whatever the history shows, and however long the trip is."""
    per_km: bool = False
    """Whether a longer trip has more chances to reach a high measure."""
    weight: float = 1


@dataclass(frozen=True)
class Habit:
    """This is what a finding becomes if it recurs on many trips of one vehicle."""

    kind: str
    message_id: str
    what: str
    """This is the id of a message that says in a few words what recurs."""
    accuses: bool = True
    """A fault of the tracker is a case for the workshop, and makes no trip suspicious."""


class CannotLearnError(Exception):
    """The history does not suit this detector."""

    def __init__(self, why: Message) -> None:
        super().__init__(why)
        self.why = why


@dataclass(frozen=True)
class Scores:
    values: Floats
    """Each trip has a value above 0, and higher is stranger. A NaN is an abstention."""
    remarks: Array
    """For each trip, a message that says why it abstained or what it could not check, or None."""
    seen: Mapping[str, ArrayLike] = field(default_factory=dict)
    """What the checks measured, for `Detector.records`. Each name begins with `seen_`."""
    doubts: Array | None = None
    """For each trip, the id of a message that says why it cannot be called clear, or ""."""
    excess: Floats | None = None
    """For each trip, the amount that was billed too much if it is flagged, where that is known."""
    excused: Array | None = None
    """For each trip, the id of a reason that a known fault of its tracker excused, or ""."""
    checks: Measures | None = None
    """A detector with several `priors` has the measures for each, with 0 for nothing."""

    def measures(self, detector: str) -> Measures:
        """Return the measures of each check. Any other detector is one check, of its own name."""
        abstains, checks = np.isnan(self.values), self.checks or {detector: self.values}
        return {check: np.where(abstains, np.nan, own) for check, own in checks.items()}

    @classmethod
    def of(cls, values: Floats, why_not: str | Array) -> Self:
        """`why_not` is the id of the message that explains a NaN, or an id for each trip."""
        remarks = np.full(len(values), None)
        for why in np.unique(why_not).tolist():
            remark = Message("remark.abstained", why=Message(why))
            remarks[np.isnan(values) & (why_not == why)] = remark
        return cls(values, remarks)


def highest(measures: Measures, trips: int) -> Floats:
    """Return the highest measure of each trip, or NaN if it has none."""
    return np.asarray(np.fmax.reduce([np.full(trips, np.nan), *measures.values()]))


@dataclass(frozen=True)
class Evidence:
    """Evidence is the stretch of one trip that earned its score, with the reason."""

    kind: str
    start_s: float
    end_s: float
    lat: float
    lon: float
    reason: Message
    """Its sentence can also use `start` and `end`, as times of day, `where` and `related_trip`."""
    related_trip: str | None = None
    """The id of another trip on which it rests. If that one changes, this one is scored again."""
    original: Floats | None = None
    """For a copy, this is the track that it repeats, as rows of lat and lon."""
    check: str | None = None
    """A detector that has several checks names the one that found this."""
    measure: float | None = None
    """Where a trip has several stretches of evidence, each has a measure of its own."""

    def of_check(self, check: str | None, measure: float) -> Self:
        return replace(self, check=check, measure=measure)

    @classmethod
    def over(cls, fixes: Trips, rows: Ints, kind: str, message_id: str, **values: Any) -> Self:
        """Span the first to the last of some fixes, and add their `minutes` to the values."""
        start_s, end_s = fixes["time_s"][rows[[0, -1]]]
        middle = rows[len(rows) // 2]
        values["minutes"] = max(1, (end_s - start_s) / 60)
        reason = Message(message_id, **values)
        return cls(kind, start_s, end_s, fixes["lat"][middle], fixes["lon"][middle], reason)


class Index(Protocol):
    """An index holds what one detector must know of the trips that are scored together.

    A small one is built and used in memory. A large one is built and written for each partition,
    and the parts are then merged on disk.
    """

    @classmethod
    def build(cls, trips: Trips, params: Any) -> Self:
        """Index some trips. `params` are the detector's own."""

    def write(self, folder: Path) -> None:
        """Write the index to a folder that exists."""

    @classmethod
    def merge(cls, parts: Sequence[Path], folder: Path) -> None:
        """Write several written indexes as one, without holding all of their fixes in memory."""

    @classmethod
    def open(cls, folder: Path) -> Self: ...

    def keeping(self, versions: pd.Series) -> Self:
        """Return an index that has forgotten every trip whose `version` is not among these."""

    @classmethod
    def affected_trips(cls, before: Sequence[Self], after: Sequence[Self]) -> set[str]:
        """Return the ids of the trips whose scores may change, as far as the indexes tell."""
        return set()


class Detector(Protocol):
    """A detector is a frozen dataclass of its `params` and of what it has learned."""

    name: ClassVar[str]
    Params: ClassVar[type[DetectorParams]]
    subject: ClassVar[Subject] = "track"
    needs: ClassVar[tuple[str, ...]] = ()
    """These are the optional columns that it cannot do without."""
    learns_from_anomalies: ClassVar[bool] = False
    """Whether its history includes the trips that deviate or are labelled anomalous."""
    knows_one_fleet: ClassVar[bool] = False
    """Whether it would take the ordinary driving of another fleet for an anomaly."""
    per_km: ClassVar[bool] = False
    """Whether its score is the worst of many stretches, so that a long trip has more chances."""
    leaves_itself_out: ClassVar[bool] = False
    """Whether it scores a trip that it trained on as it would a new one.

    If not, some trips are held out of its training, to set its threshold on.
    """
    habits: ClassVar[Mapping[str, Habit]] = {}
    """The reasons with these ids can be habits of a vehicle."""
    index_type: ClassVar[type[Index] | None] = None
    """A detector that compares trips with each other names the type of its index here."""
    files: ClassVar[tuple[str, ...]] = storage.FILES
    """These are the names of the files that its folder in a model may hold."""

    @classmethod
    def fit(cls, history: Trips, params: Any, seed: int) -> Self:
        """Learn from the history, whose table also has `lane`, `label` and `normal`.

        Raise `CannotLearnError` if the history does not suit this detector.
        """

    @classmethod
    def priors(cls, params: Any) -> dict[str, Prior]:
        """Return the prior of each check. By default the detector's score is its only check."""
        least, sure = params.min_score, params.sure_score
        return {cls.name: Prior(least / 3, least, sure, cls.per_km, params.weight)}

    def fit_whole_history(self, pieces: Iterable[Trips]) -> Self:
        """Return a copy of this detector that also knows the places and roads of all these trips.

        This is called only if the history is a sample. The pieces are read as they are asked for.
        Their table has `label`, and the trips that are labelled anomalous are left out.
        """
        return self

    def fit_vehicle_baselines(self, every_vehicle: Iterable[Trips]) -> Self:
        """Return a copy of this detector that has also seen some trips of every vehicle.

        This is called only if the history is a sample, which may have missed some vehicles.
        """
        return self

    def with_context(self, indexes: Sequence[Any], holds_history: bool) -> Self:
        """Return a copy of this detector that can compare trips with those in its `indexes`.

        `holds_history` says whether they include the model's history, with any corrections.
        """
        return self

    def with_history(self, history: Trips) -> Self:
        """Return a copy of this detector that is ready to score the trips of its own history."""
        return self

    def remembering(self, max_fixes: int) -> Self:
        """Return a copy of this detector that holds only so many fixes of its history's tracks.

        It loses nothing while it is given a context that holds the history.
        """
        return self

    def affected_trips(self, trips: Trips) -> set[str]:
        """Return the ids of the trips in the context whose scores may rise because of these."""
        return set()

    def distrusting(self, suspicious: TripTable) -> Self:
        """Return a copy of this detector that takes none of these trips for a usual route."""
        return self

    def usual_routes(self, lane: int) -> list[Floats]:
        """Return any routes that a map should show as usual for a lane, as rows of lat and lon."""
        return []

    def score(self, trips: Trips) -> Scores:
        """Score each trip. Its score may depend on other trips only through `with_context`."""

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        """Return the evidence on each trip. Each of the trips has a score.

        A detector with several checks returns the evidence of each that measured anything.
        """

    @classmethod
    def records(cls, table: pd.DataFrame, is_flagged: pd.Series) -> Iterable[Record]:
        """Say what each check saw, from the `seen_` columns of some trips that were scored."""
        return ()

    def save(self, folder: Path) -> None:
        """Write what was learned. By default that is every field except `params`."""
        storage.write_state(folder, self)

    @classmethod
    def load(cls, folder: Path, params: Any) -> Self:
        return storage.rebuilt(cls, storage.read_state(folder), params=params)

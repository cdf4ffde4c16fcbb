"""Find odd speeds, headings and altitudes by an SVDD of Bi-LSTM residuals (Han, NFP-ATTD).

Departures from the paper: the network reads motion instead of coordinates, never sees its own
target, and also predicts how far off it expects to be, so that a bend or a sparse feed is not
odd in itself. The SVDD also sees how far the speed exceeds the fleet's, which no residual shows.
A trip's score is its worst stretch, not its worst fix.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.algorithms.svdd import Svdd
from haulwatch.detectors import storage, thinning, windows
from haulwatch.detectors.bilstm_svdd import features
from haulwatch.detectors.bilstm_svdd.features import READINGS, TARGET_SIZES, TARGETS, Neighbourhoods
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
)
from haulwatch.detectors.steps import Steps
from haulwatch.detectors.windows import Windows, squashed
from haulwatch.runtime.arrays import Array, Bools, Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips

if TYPE_CHECKING:
    from haulwatch.algorithms.bilstm import BiLstm

MIN_FIXES = 500
"""It takes this many moving fixes to learn anything of the track, or of one reading."""
SVDD_POINTS = 3000
BRISK_QUANTILE, HASTE = 0.9, 20
"""Each twentieth by which a speed exceeds this quantile counts as much as a usual residual."""

_REASONS = {
    "along": ("odd_motion", "finding.odd_motion"),
    "across": ("odd_motion", "finding.odd_motion"),
    "speed_kmh": ("odd_speed", "finding.odd_speed"),
    "heading_deg": ("odd_heading", "finding.odd_heading"),
    "altitude_m": ("odd_altitude", "finding.odd_altitude"),
}
"""Each target has a kind of finding and the id of a message."""


class BilstmSvddParams(DetectorParams):
    """Speed, heading, altitude or motion that does not fit the track around it."""

    weight: PositiveFloat = 0.02
    """Its part of the false-alarm budget is small, so that alone it accuses only when sure."""
    min_score: PositiveFloat = 1.2
    """A finding needs a stretch that lies, on average, well outside the sphere. Its edge is 1."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step: between them there is only noise."""
    window: int = Field(32, ge=8)
    """The network reads this many fixes at once."""
    hidden: PositiveInt = 32
    """Each LSTM has this width."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout applies before the dense layer."""
    learning_rate: PositiveFloat = 0.02
    """This is the highest learning rate of Adam. The paper's is 0.001, for far longer."""
    max_epochs: PositiveInt = 256
    """Training makes at most this many passes over the windows."""
    max_steps: PositiveInt = 500
    """It also ends after this many batches."""
    patience: PositiveInt = 4
    """Training stops after this many epochs without a gain on held-out windows."""
    max_fixes: PositiveInt = 40_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""
    outside_share: float = Field(0.05, gt=0, lt=1)
    """The sphere leaves out this share of the history's residuals."""
    gamma: PositiveFloat = 0.02
    """The SVDD's RBF kernel is wide, so that scores keep rising far outside the sphere."""
    stretch_fixes: int = Field(16, ge=1)
    """A trip's score is the mean over its worst run of this many moving fixes."""


@dataclass(frozen=True)
class _Residuals:
    fixes: Trips
    """These are the fixes that could be judged."""
    error: Floats
    spread: Floats

    @property
    def kmh(self) -> Floats:
        """Return the lower of the speeds that the positions and the readings give."""
        steps = Steps.of(self.fixes)
        return np.nan_to_num(np.fmin(steps.pace_kmh, steps.speed_kmh))

    def points(self, brisk_kmh: float | None) -> Floats:
        """Return what the SVDD judges. The logarithmic tail keeps one wild fix from deciding."""
        sizes = self.error / self.spread
        if brisk_kmh:
            sizes = np.column_stack([sizes, HASTE * (self.kmh / brisk_kmh - 1).clip(0)])
        return np.nan_to_num(squashed(sizes))


@dataclass(frozen=True)
class _Predictor:
    network: "BiLstm"
    step_s: float
    unknown: Bools
    """This says which readings the history lacked."""

    def residuals(self, trips: Trips, window: int) -> _Residuals:
        fixes = thinning.thinned(trips, self.step_s)
        around = Neighbourhoods.of(fixes, self.unknown)
        cut = Windows.over(around.pieces, window, window // 8, window // 8)
        predicted = cut.scatter(self.network.infer(*map(cut.gather, around.inputs)))
        too_sparse = thinning.is_too_sparse(np.diff(fixes["time_s"], prepend=0), self.step_s)
        judged = ~np.isnan(around.target).all(axis=1) & ~too_sparse
        error = around.target - predicted[:, 0]
        return _Residuals(fixes.where(judged), error[judged], predicted[judged, 1])


@dataclass(frozen=True)
class BilstmSvdd(Detector):
    name: ClassVar[str] = "bilstm_svdd"
    Params: ClassVar[type[DetectorParams]] = BilstmSvddParams
    knows_one_fleet: ClassVar[bool] = True
    per_km: ClassVar[bool] = True

    params: BilstmSvddParams
    predictor: _Predictor
    sphere: Svdd
    brisk_kmh: float | None = None
    """Only the speed beyond this counts. A sphere of format 1 knows nothing of speed."""

    @classmethod
    def fit(cls, history: Trips, params: BilstmSvddParams, seed: int) -> Self:
        from haulwatch.algorithms import training

        step_s = thinning.learned_step_s(history, params.min_step_s)
        history = thinning.training_sample(history, step_s, params.max_fixes, seed)
        targets = Neighbourhoods.of(history, np.zeros(len(READINGS), bool)).target
        known = np.sum(~np.isnan(targets), axis=0)
        if known[0] < MIN_FIXES:
            raise CannotLearnError(Message("untrained.few_moving_fixes", least=MIN_FIXES))
        rng = np.random.default_rng(seed)
        unknown = known[-len(READINGS) :] < MIN_FIXES
        examples = _examples(history, step_s, unknown, params.window, rng)
        schedule = training.Schedule(
            params.learning_rate,
            params.max_epochs,
            params.max_steps,
            params.patience,
            batch_size=32,
        )
        with training.seeded(seed):
            network = _network(params)
            training.fit(network, examples, schedule)
        predictor = _Predictor(network, step_s, unknown)
        residuals = predictor.residuals(history, params.window)
        brisk_kmh = max(1.0, float(np.quantile(residuals.kmh, BRISK_QUANTILE)))
        points = rng.permutation(residuals.points(brisk_kmh))[:SVDD_POINTS].astype(float)
        sphere = Svdd.fit(points, params.outside_share, params.gamma)
        return cls(params, predictor, sphere, brisk_kmh)

    def score(self, trips: Trips) -> Scores:
        residuals = self.predictor.residuals(trips, self.params.window)
        outside = self.sphere.distance(residuals.points(self.brisk_kmh))
        worst = windows.worst_stretches(outside, residuals.fixes.offsets, self.params.stretch_fixes)
        return Scores.of(worst, "abstained.few_moving_fixes")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        residuals = self.predictor.residuals(trips, self.params.window)
        points, fixes, found = residuals.points(self.brisk_kmh), residuals.fixes, []
        outside = self.sphere.distance(points)
        spans = windows.worst_spans(outside, fixes.offsets, self.params.stretch_fixes)
        for trip, rows in enumerate(spans):
            target = int((points[rows] ** 2).sum(axis=0).argmax())
            if target == len(TARGETS):
                values = {"kmh": residuals.kmh[rows].mean(), "usual": self.brisk_kmh}
                found.append(
                    [Evidence.over(fixes, rows, "odd_speed", "finding.odd_haste", **values)]
                )
                continue
            off = np.nanmedian(np.abs(residuals.error[rows, target])) * TARGET_SIZES[target]
            usual = np.median(residuals.spread[fixes.span(trip), target]) * TARGET_SIZES[target]
            reason = _REASONS[TARGETS[target]]
            found.append([Evidence.over(fixes, rows, *reason, off=off, usual=usual)])
        return found

    @classmethod
    def load(cls, folder: Path, params: BilstmSvddParams) -> Self:
        state = storage.read_state(folder)
        state["predictor"]["network"] = _network(params).with_weights(state["predictor"]["network"])
        return storage.rebuilt(cls, state, params=params)


def _network(params: BilstmSvddParams) -> "BiLstm":
    from haulwatch.algorithms.bilstm import BiLstm  # Importing torch is slow.

    return BiLstm(features.INPUTS, features.GAP_INPUTS, len(TARGETS), params.hidden, params.dropout)


def _examples(
    history: Trips, step_s: float, unknown: Bools, window: int, rng: np.random.Generator
) -> list[Array]:
    """Return windows of the network's three inputs and of its target."""
    parts = []
    for fixes in thinning.sparser_copies(history, step_s):
        hidden = unknown | (rng.random((len(fixes), len(READINGS))) < thinning.HIDDEN_SHARE)
        around = Neighbourhoods.of(fixes, hidden[fixes.owner])
        cut = Windows.over(around.pieces, window, 0, 0)
        parts.append([*map(cut.gather, around.inputs), cut.gather(around.target, np.nan)])
    examples = [np.concatenate(part) for part in zip(*parts, strict=True)]
    useful = ~np.isnan(examples[-1]).all(axis=(1, 2))
    return [example[useful] for example in examples]

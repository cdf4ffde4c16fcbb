"""Odd speed, heading or altitude: Bi-LSTM residuals judged by an SVDD (Han, NFP-ATTD).

Departures from the paper: the network reads motion instead of coordinates, never sees its own
target, and also predicts how far off it expects to be, so that a bend or a sparse feed is not
odd in itself. A trip's score is its worst stretch, not its worst fix.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.algorithms.svdd import Svdd
from haulwatch.detectors import storage, windows
from haulwatch.detectors.bilstm_svdd.features import (
    CONTEXT,
    INPUTS,
    READINGS,
    TARGET_SIZES,
    TARGETS,
    Neighbourhoods,
)
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
)
from haulwatch.detectors.steps import THINNINGS, learning_step_s
from haulwatch.detectors.windows import Windows
from haulwatch.runtime.arrays import Array, Bools, Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, sample

if TYPE_CHECKING:
    from haulwatch.algorithms.bilstm import BiLstm

MIN_FIXES = 500
"""Moving fixes needed to learn anything, of the track or of one reading."""
SVDD_POINTS = 3000
HIDDEN_SHARE = 0.15
"""Of training trips that lose a reading, so that a feed without it is not strange."""

_REASONS = {
    "along": ("odd_motion", "finding.odd_motion"),
    "across": ("odd_motion", "finding.odd_motion"),
    "speed_kmh": ("odd_speed", "finding.odd_speed"),
    "heading_deg": ("odd_heading", "finding.odd_heading"),
    "altitude_m": ("odd_altitude", "finding.odd_altitude"),
}
"""The kind of finding and the id of its message, for each target."""


class BilstmSvddParams(DetectorParams):
    """Speed, heading, altitude or motion that does not fit the track around it."""

    weight: PositiveFloat = 0.02
    """Its part of the false-alarm budget. Small, so that it speaks alone only when sure."""
    min_score: PositiveFloat = 1.2
    """A finding needs a stretch that lies, on average, well outside the sphere. Its edge is 1."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step: between them there is only noise."""
    window: int = Field(32, ge=8)
    """Fixes that the network reads at once."""
    hidden: PositiveInt = 32
    """The width of each LSTM."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Before the dense layer."""
    learning_rate: PositiveFloat = 0.005
    """The paper's is 0.001."""
    max_epochs: PositiveInt = 256
    """Early stopping usually ends training long before this."""
    patience: PositiveInt = 4
    """Epochs without a gain on held-out windows before training stops."""
    max_fixes: PositiveInt = 40_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""
    outside_share: float = Field(0.05, gt=0, lt=1)
    """Of the history's residuals, the share that the sphere leaves out."""
    gamma: PositiveFloat = 0.02
    """Of the SVDD's RBF kernel. It is wide, so that scores keep rising far outside the sphere."""
    stretch_fixes: int = Field(16, ge=1)
    """A trip's score is the mean over its worst run of this many moving fixes."""


@dataclass(frozen=True)
class _Residuals:
    fixes: Trips
    """The fixes that could be judged."""
    error: Floats
    spread: Floats

    @property
    def points(self) -> Floats:
        """In the space of the sphere. The logarithmic tail keeps one wild fix from deciding."""
        return np.nan_to_num(np.arcsinh(self.error / self.spread)).astype(np.float64)


@dataclass(frozen=True)
class _Predictor:
    network: "BiLstm"
    step_s: float
    unknown: Bools
    """The readings that the history lacked."""

    def residuals(self, trips: Trips, window: int) -> _Residuals:
        from haulwatch.algorithms.training import infer

        fixes = trips.trusted().thinned(self.step_s)
        around = Neighbourhoods.of(fixes, self.unknown)
        cut = Windows.over(around.pieces, window, window // 8, window // 8)
        inputs = map(cut.gather, (around.past, around.future, around.context))
        predicted = cut.scatter(infer(self.network, *inputs))
        within_reach = np.diff(fixes["time_s"], prepend=0) <= 2 * THINNINGS[-1] * self.step_s
        judged = ~np.isnan(around.target).all(axis=1) & within_reach
        return _Residuals(
            fixes.where(judged), (around.target - predicted[:, 0])[judged], predicted[judged, 1]
        )


@dataclass(frozen=True)
class BilstmSvdd(Detector):
    name: ClassVar[str] = "bilstm_svdd"
    Params: ClassVar[type[DetectorParams]] = BilstmSvddParams
    knows_one_fleet: ClassVar[bool] = True

    params: BilstmSvddParams
    predictor: _Predictor
    sphere: Svdd

    @classmethod
    def fit(cls, history: Trips, params: BilstmSvddParams, seed: int) -> Self:
        from haulwatch.algorithms import training

        history = history.trusted()
        step_s = learning_step_s(history, params.min_step_s)
        history = sample(history.thinned(step_s), params.max_fixes, seed)
        known = np.sum(
            ~np.isnan(Neighbourhoods.of(history, np.zeros(len(READINGS), bool)).target), axis=0
        )
        if known[0] < MIN_FIXES:
            raise CannotLearnError(Message("untrained.few_moving_fixes", least=MIN_FIXES))
        rng = np.random.default_rng(seed)
        unknown = known[-len(READINGS) :] < MIN_FIXES
        examples = _examples(history, step_s, unknown, params.window, rng)
        schedule = training.Schedule(params.learning_rate, params.max_epochs, params.patience)
        with training.seeded(seed):
            network = _network(params)
            with training.on_any_gpu(network):
                training.fit(network, network.loss, examples, schedule)
        predictor = _Predictor(network, step_s, unknown)
        points = rng.permutation(predictor.residuals(history, params.window).points)[:SVDD_POINTS]
        return cls(params, predictor, Svdd.fit(points, params.outside_share, params.gamma))

    def score(self, trips: Trips) -> Scores:
        residuals = self.predictor.residuals(trips, self.params.window)
        outside = self.sphere.distance(residuals.points)
        worst = windows.worst_stretches(outside, residuals.fixes.offsets, self.params.stretch_fixes)
        return Scores.of(worst, "abstained.few_moving_fixes")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        residuals = self.predictor.residuals(trips, self.params.window)
        points, fixes, found = residuals.points, residuals.fixes, []
        spans = windows.worst_spans(
            self.sphere.distance(points), fixes.offsets, self.params.stretch_fixes
        )
        for trip, rows in enumerate(spans):
            target = int((points[rows] ** 2).sum(axis=0).argmax())
            off = np.nanmedian(np.abs(residuals.error[rows, target])) * TARGET_SIZES[target]
            usual = np.median(residuals.spread[fixes.span(trip), target]) * TARGET_SIZES[target]
            found.append(
                [Evidence.over(fixes, rows, *_REASONS[TARGETS[target]], off=off, usual=usual)]
            )
        return found

    def save(self, folder: Path) -> None:
        from haulwatch.algorithms.training import weights_of

        predictor = vars(self.predictor) | {"network": weights_of(self.predictor.network)}
        storage.write_state(folder, {"predictor": predictor, "sphere": asdict(self.sphere)})

    @classmethod
    def load(cls, folder: Path, params: BilstmSvddParams) -> Self:
        from haulwatch.algorithms.training import set_weights

        state, network = storage.read_state(folder), _network(params)
        set_weights(network, state["predictor"]["network"])
        return cls(
            params, _Predictor(**state["predictor"] | {"network": network}), Svdd(**state["sphere"])
        )


def _network(params: BilstmSvddParams) -> "BiLstm":
    from haulwatch.algorithms.bilstm import BiLstm  # Only those who need torch wait for it.

    return BiLstm(INPUTS, CONTEXT, len(TARGETS), params.hidden, params.dropout)


def _examples(
    history: Trips, step_s: float, unknown: Bools, window: int, rng: np.random.Generator
) -> list[Array]:
    """Windows of past, future, context and target."""
    parts = []
    for thinning in THINNINGS:
        fixes = history.thinned(step_s * thinning)
        hidden = unknown | (rng.random((len(fixes), len(READINGS))) < HIDDEN_SHARE)
        around = Neighbourhoods.of(fixes, hidden[fixes.owner])
        cut = Windows.over(around.pieces, window, 0, 0)
        parts.append(
            [
                *map(cut.gather, (around.past, around.future, around.context)),
                cut.gather(around.target, np.nan),
            ]
        )
    examples = [np.concatenate(part) for part in zip(*parts, strict=True)]
    useful = ~np.isnan(examples[-1]).all(axis=(1, 2))
    return [example[useful] for example in examples]

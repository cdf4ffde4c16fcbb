"""Records that break from their prediction (Qin and Li, 2021).

An LSTM predicts each record from those before it. A discriminator learns to tell real records
from mutated ones, given the prediction, and then judges the observed ones. Departures from the
paper: the features are motion, not coordinates, and we mutate the observed record, since a mutated
prediction teaches only that untouched fields equal the prediction.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.algorithms.mutation import mutate
from haulwatch.detectors import storage, windows
from haulwatch.detectors.mutation_lstm.features import FEATURES, OPTIONAL, SIZES, records_of
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
)
from haulwatch.detectors.steps import THINNINGS, Steps, learning_step_s
from haulwatch.detectors.windows import Windows
from haulwatch.runtime.arrays import Array, Bools, Floats
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, sample

if TYPE_CHECKING:
    from haulwatch.algorithms.gated_lstm import GatedLstm
    from haulwatch.algorithms.mlp import Mlp

MIN_RECORDS = 500
PREDICTED_AT_ONCE = 22
MUTATIONS = 3
"""Of each record, for the discriminator to learn from."""
HIDDEN_SHARE = 0.15
"""Of training trips that lose a feature, so that a feed without it is not strange."""


class MutationLstmParams(DetectorParams):
    """Records of speed, turning, odometer and load that do not follow from those before them."""

    weight: PositiveFloat = 0.02
    """Its part of the false-alarm budget. Small, so that it speaks alone only when sure."""
    min_score: PositiveFloat = 1.5
    """A finding needs a stretch whose records are, on average, about 80% likely to be mutated."""
    min_step_s: PositiveFloat = 5
    """Denser fixes are thinned to this step."""
    context: PositiveInt = 10
    """A prediction has seen at least this many earlier records, where there are so many."""
    hidden: PositiveInt = 32
    """The width of the LSTM. The discriminator has twice as much."""
    transform_gate: bool = True
    """False gives the paper's control, a plain LSTM."""
    mutation_lambda: float = Field(1.0, gt=0, le=1)
    """How far mutations reach, as a share of the way to a feature's least or greatest value."""
    learning_rate: PositiveFloat = 0.005
    """Of both networks."""
    max_epochs: PositiveInt = 15
    """Of both networks."""
    max_fixes: PositiveInt = 40_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""
    stretch_fixes: PositiveInt = 16
    """A trip's score is the mean over its worst run of this many moving fixes."""


@dataclass(frozen=True)
class Predictions:
    """For the moving fixes of some trips."""

    fixes: Trips
    predicted: Floats
    observed: Floats
    step_s: Floats

    def paired_with(self, records: Floats) -> Floats:
        """The discriminator's input. An unknown feature is taken to be as predicted."""
        surprise = np.arcsinh(4 * np.nan_to_num(records - self.predicted))
        known = ~np.isnan(records[:, OPTIONAL])
        pairs = [self.predicted * ~np.isnan(records), surprise, known, np.log(self.step_s / 20)]
        return np.column_stack(pairs).astype(np.float32)


@dataclass(frozen=True)
class MutationLstm(Detector):
    name: ClassVar[str] = "mutation_lstm"
    Params: ClassVar[type[DetectorParams]] = MutationLstmParams
    knows_one_fleet: ClassVar[bool] = True

    params: MutationLstmParams
    predictor: "GatedLstm"
    discriminator: "Mlp"
    step_s: float
    low: Floats
    """Each feature's least value. NaN for one that the history lacked."""
    high: Floats

    @classmethod
    def fit(cls, history: Trips, params: MutationLstmParams, seed: int) -> Self:
        from haulwatch.algorithms import training

        step_s = learning_step_s(history.trusted(), params.min_step_s)
        history = sample(history.trusted().thinned(step_s), params.max_fixes, seed)
        steps = Steps(history)
        records = records_of(steps)[steps.moving]
        if len(records) < MIN_RECORDS:
            raise CannotLearnError(Message("untrained.few_moving_fixes", least=MIN_RECORDS))
        lacking = np.sum(~np.isnan(records), axis=0) < MIN_RECORDS / 2
        low, high = np.where(lacking, np.nan, [np.fmin.reduce(records), np.fmax.reduce(records)])

        rng = np.random.default_rng(seed)
        feeds = [
            (
                Steps(fixes),
                (OPTIONAL & (rng.random((len(fixes), len(FEATURES))) < HIDDEN_SHARE))[fixes.owner],
            )
            for fixes in (history.thinned(step_s * thinning) for thinning in THINNINGS)
        ]
        with training.seeded(seed):
            detector = cls(params, *_networks(params), step_s, low, high)
            detector._fit_predictor(feeds)
            detector._fit_discriminator(feeds, rng)
        return detector

    def predict(self, trips: Trips) -> Predictions:
        return self._predict(Steps(trips.trusted().thinned(self.step_s)), np.zeros(1, bool))

    def log_odds(self, predictions: Predictions, records: Floats) -> Floats:
        """That each record is a mutation."""
        from haulwatch.algorithms.training import infer

        return infer(self.discriminator, predictions.paired_with(records))

    def mutated(self, records: Floats, strength: float, rng: np.random.Generator) -> Floats:
        return mutate(records, self.low, self.high, strength, rng)

    def score(self, trips: Trips) -> Scores:
        predictions = self.predict(trips)
        worst = windows.worst_stretches(
            self._strangeness(predictions), predictions.fixes.offsets, self.params.stretch_fixes
        )
        return Scores.of(worst, "abstained.few_moving_fixes")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        predictions = self.predict(trips)
        errors = np.nan_to_num(np.abs(predictions.observed - predictions.predicted))
        found = []
        for rows in windows.worst_spans(
            self._strangeness(predictions), predictions.fixes.offsets, self.params.stretch_fixes
        ):
            typical = np.median(errors[rows], axis=0)
            feature, unit, _ = list(FEATURES.values())[typical.argmax()]
            off = (typical * SIZES)[typical.argmax()]
            values = {"feature": Message(feature), "unit": unit, "off": off}
            found.append(
                [
                    Evidence.over(
                        predictions.fixes, rows, "odd_records", "finding.odd_records", **values
                    )
                ]
            )
        return found

    def save(self, folder: Path) -> None:
        from haulwatch.algorithms.training import weights_of

        networks = [weights_of(self.predictor), weights_of(self.discriminator)]
        storage.write_state(
            folder,
            {"networks": networks, "step_s": self.step_s, "low": self.low, "high": self.high},
        )

    @classmethod
    def load(cls, folder: Path, params: MutationLstmParams) -> Self:
        from haulwatch.algorithms.training import set_weights

        state, networks = storage.read_state(folder), _networks(params)
        for network, weights in zip(networks, state.pop("networks"), strict=True):
            set_weights(network, weights)
        return cls(params, *networks, **state)

    def _strangeness(self, predictions: Predictions) -> Floats:
        """The negative log of the chance that a record is real, capped so one cannot decide."""
        return np.asarray(
            np.logaddexp(0, self.log_odds(predictions, predictions.observed).clip(-12, 8))
        )

    def _windows(self, steps: Steps, hidden: Bools) -> tuple[Windows, Floats, Floats]:
        """The windows, the network's input in them, and the records."""
        records = np.where(hidden | np.isnan(self.low), np.nan, records_of(steps))
        inputs = np.column_stack(
            [records.clip(-20, 20), ~np.isnan(records), np.log(steps.seconds / 20)]
        )
        cut = Windows.over(
            steps.pieces, self.params.context + PREDICTED_AT_ONCE, self.params.context, 0
        )
        return cut, cut.gather(np.nan_to_num(inputs).astype(np.float32)), records

    def _predict(self, steps: Steps, hidden: Bools) -> Predictions:
        from haulwatch.algorithms.training import infer

        cut, inputs, records = self._windows(steps, hidden)
        predicted = cut.scatter(infer(self.predictor, inputs))
        judged = (
            steps.moving
            & ~np.isnan(steps.before(steps.seconds))
            & (steps.seconds <= 2 * THINNINGS[-1] * self.step_s)
        )
        return Predictions(
            steps.fixes.where(judged), predicted[judged], records[judged], steps.seconds[judged]
        )

    def _fit_predictor(self, feeds: list[tuple[Steps, Bools]]) -> None:
        from haulwatch.algorithms import training

        parts = [self._windows(*feed) for feed in feeds]
        inputs = np.concatenate([inputs for _, inputs, _ in parts])
        targets = np.concatenate([cut.gather(records, np.nan) for cut, _, records in parts])
        schedule = training.Schedule(self.params.learning_rate, self.params.max_epochs, patience=2)
        training.fit(self.predictor, self.predictor.loss, [inputs, targets], schedule)

    def _fit_discriminator(
        self, feeds: list[tuple[Steps, Bools]], rng: np.random.Generator
    ) -> None:
        from haulwatch.algorithms import training

        parts = [self._predict(*feed) for feed in feeds] * MUTATIONS
        real = [part.paired_with(part.observed) for part in parts]
        fake = [
            part.paired_with(self.mutated(part.observed, self.params.mutation_lambda, rng))
            for part in parts
        ]
        inputs: Array = np.concatenate(real + fake)
        label = np.repeat(np.array([0, 1], np.float32), len(inputs) // 2)
        schedule = training.Schedule(
            self.params.learning_rate, self.params.max_epochs, patience=3, batch_size=512
        )
        training.fit(self.discriminator, self.discriminator.loss, [inputs, label], schedule)


def _networks(params: MutationLstmParams) -> "tuple[GatedLstm, Mlp]":
    from haulwatch.algorithms.gated_lstm import GatedLstm  # Only those who need torch wait for it.
    from haulwatch.algorithms.mlp import Mlp

    features = len(FEATURES)
    predictor = GatedLstm(2 * features + 1, features, params.hidden, params.transform_gate)
    return predictor, Mlp(2 * features + int(OPTIONAL.sum()) + 1, 2 * params.hidden)

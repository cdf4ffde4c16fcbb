"""Find records that break from their prediction (Qin and Li, 2021).

An LSTM predicts each record from those before it. A discriminator learns to tell real records
from mutated ones, given the prediction, and then judges the observed ones. Departures from the
paper: the features are motion, not coordinates, and we mutate the observed record, since a mutated
prediction teaches only that untouched fields equal the prediction.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.algorithms.mutation import mutate
from haulwatch.detectors import storage, thinning, windows
from haulwatch.detectors.mutation_lstm.features import FEATURES, OPTIONAL, SIZES, records_of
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
    from haulwatch.algorithms.gated_lstm import GatedLstm
    from haulwatch.algorithms.mlp import Mlp

MIN_RECORDS = 500
PREDICTED_AT_ONCE = 22
MUTATIONS = 3
"""The discriminator learns from this many mutations of each record."""
_Feeds = list[tuple[Steps, Bools]]
"""A feed is a copy of the history, with the features that each of its fixes is made to lack."""


class MutationLstmParams(DetectorParams):
    """Records of speed, turning, odometer and load that do not follow from those before them."""

    weight: PositiveFloat = 0.02
    """Its part of the false-alarm budget is small, so that alone it accuses only when sure."""
    min_score: PositiveFloat = 1.5
    """A finding needs a stretch whose records are, on average, about 80% likely to be mutated."""
    min_step_s: PositiveFloat = 5
    """Denser fixes are thinned to this step."""
    context: PositiveInt = 10
    """A prediction has seen at least this many earlier records, where there are so many."""
    hidden: PositiveInt = 32
    """The LSTM has this width, and the discriminator is twice as wide."""
    transform_gate: bool = True
    """False gives the paper's control, a plain LSTM."""
    mutation_lambda: float = Field(1.0, gt=0, le=1)
    """Mutations reach this share of the way to a feature's least or greatest value."""
    learning_rate: PositiveFloat = 0.02
    """This is the highest learning rate of both networks."""
    max_epochs: PositiveInt = 15
    """Each network trains for at most this many epochs."""
    max_steps: PositiveInt = 250
    """The LSTM also stops after this many batches. The discriminator may take five times more."""
    max_fixes: PositiveInt = 40_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""
    stretch_fixes: PositiveInt = 16
    """A trip's score is the mean over its worst run of this many moving fixes."""


@dataclass(frozen=True)
class Predictions:
    """Each array has a row for each moving fix of some trips."""

    fixes: Trips
    predicted: Floats
    observed: Floats
    step_s: Floats

    def paired_with(self, records: Floats) -> Floats:
        """Return the discriminator's input. An unknown feature is taken to be as predicted."""
        surprise = squashed(4 * np.nan_to_num(records - self.predicted))
        known = ~np.isnan(records[:, OPTIONAL])
        predicted = np.where(np.isnan(records), 0, self.predicted)
        pairs = [predicted, surprise, known, np.log(self.step_s / 20)]
        return np.column_stack(pairs).astype(np.float32)


@dataclass(frozen=True)
class MutationLstm(Detector):
    name: ClassVar[str] = "mutation_lstm"
    Params: ClassVar[type[DetectorParams]] = MutationLstmParams
    knows_one_fleet: ClassVar[bool] = True
    per_km: ClassVar[bool] = True

    params: MutationLstmParams
    networks: "tuple[GatedLstm, Mlp]"
    """These are the predictor and the discriminator."""
    step_s: float
    low: Floats
    """This is each feature's least value, or NaN for a feature that the history lacked."""
    high: Floats

    @classmethod
    def fit(cls, history: Trips, params: MutationLstmParams, seed: int) -> Self:
        from haulwatch.algorithms import training

        step_s = thinning.learned_step_s(history, params.min_step_s)
        history = thinning.training_sample(history, step_s, params.max_fixes, seed)
        steps = Steps.of(history)
        records = records_of(steps)[steps.moving]
        if len(records) < MIN_RECORDS:
            raise CannotLearnError(Message("untrained.few_moving_fixes", least=MIN_RECORDS))
        lacking = np.sum(~np.isnan(records), axis=0) < MIN_RECORDS / 2
        low, high = np.where(lacking, np.nan, [np.fmin.reduce(records), np.fmax.reduce(records)])

        rng, feeds = np.random.default_rng(seed), []
        for fixes in thinning.sparser_copies(history, step_s):
            hidden = OPTIONAL & (rng.random((len(fixes), len(FEATURES))) < thinning.HIDDEN_SHARE)
            feeds.append((Steps.of(fixes), hidden[fixes.owner]))
        with training.seeded(seed):
            detector = cls(params, _networks(params), step_s, low, high)
            predictor, discriminator = detector.networks
            schedule = training.Schedule(
                params.learning_rate, params.max_epochs, params.max_steps, patience=3
            )
            training.fit(predictor, detector._predictor_examples(feeds), schedule)
            schedule = replace(schedule, max_steps=5 * params.max_steps, batch_size=512)
            training.fit(discriminator, detector._discriminator_examples(feeds, rng), schedule)
        return detector

    def predict(self, trips: Trips) -> Predictions:
        return self._predict(Steps.of(thinning.thinned(trips, self.step_s)), np.zeros(1, bool))

    def log_odds(self, predictions: Predictions, records: Floats) -> Floats:
        """Return the log-odds that each record is a mutation."""
        _, discriminator = self.networks
        return discriminator.infer(predictions.paired_with(records))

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
        fixes, strangeness, found = predictions.fixes, self._strangeness(predictions), []
        for rows in windows.worst_spans(strangeness, fixes.offsets, self.params.stretch_fixes):
            typical = np.median(errors[rows], axis=0)
            feature, unit, _ = list(FEATURES.values())[typical.argmax()]
            off = (typical * SIZES)[typical.argmax()]
            values = {"feature": Message(feature), "unit": unit, "off": off}
            evidence = Evidence.over(fixes, rows, "odd_records", "finding.odd_records", **values)
            found.append([evidence])
        return found

    @classmethod
    def load(cls, folder: Path, params: MutationLstmParams) -> Self:
        state, networks = storage.read_state(folder), _networks(params)
        for network, weights in zip(networks, state["networks"], strict=True):
            network.with_weights(weights)
        return storage.rebuilt(cls, state, params=params, networks=networks)

    def _strangeness(self, predictions: Predictions) -> Floats:
        """Return -log of the chance that each record is real, capped so that one cannot decide."""
        log_odds = self.log_odds(predictions, predictions.observed)
        return np.asarray(np.logaddexp(0, log_odds.clip(-12, 8)))

    def _windows(self, steps: Steps, hidden: Bools) -> tuple[Windows, Floats, Floats]:
        """Return the windows, the predictor's input in them, and the records."""
        records = np.where(hidden | np.isnan(self.low), np.nan, records_of(steps))
        inputs = np.column_stack(
            [records.clip(-20, 20), ~np.isnan(records), np.log(steps.seconds / 20)]
        )
        earlier = self.params.context
        cut = Windows.over(steps.pieces, earlier + PREDICTED_AT_ONCE, earlier, 0)
        return cut, cut.gather(np.nan_to_num(inputs).astype(np.float32)), records

    def _predict(self, steps: Steps, hidden: Bools) -> Predictions:
        predictor, _ = self.networks
        cut, inputs, records = self._windows(steps, hidden)
        predicted = cut.scatter(predictor.infer(inputs))
        judged = steps.moving & ~np.isnan(steps.before(steps.seconds))
        judged &= ~thinning.is_too_sparse(steps.seconds, self.step_s)
        return Predictions(
            steps.fixes.where(judged), predicted[judged], records[judged], steps.seconds[judged]
        )

    def _predictor_examples(self, feeds: _Feeds) -> list[Array]:
        parts = [self._windows(*feed) for feed in feeds]
        inputs = np.concatenate([inputs for _, inputs, _ in parts])
        targets = np.concatenate([cut.gather(records, np.nan) for cut, _, records in parts])
        return [inputs, targets]

    def _discriminator_examples(self, feeds: _Feeds, rng: np.random.Generator) -> list[Array]:
        parts = [self._predict(*feed) for feed in feeds] * MUTATIONS
        real = [part.paired_with(part.observed) for part in parts]
        strength = self.params.mutation_lambda
        fake = [part.paired_with(self.mutated(part.observed, strength, rng)) for part in parts]
        inputs = np.concatenate(real + fake)
        return [inputs, np.repeat(np.array([0, 1], np.float32), len(inputs) // 2)]


def _networks(params: MutationLstmParams) -> "tuple[GatedLstm, Mlp]":
    from haulwatch.algorithms.gated_lstm import GatedLstm  # Importing torch is slow.
    from haulwatch.algorithms.mlp import Mlp

    features = len(FEATURES)
    predictor = GatedLstm(2 * features + 1, features, params.hidden, params.transform_gate)
    return predictor, Mlp(2 * features + int(OPTIONAL.sum()) + 1, 2 * params.hidden)

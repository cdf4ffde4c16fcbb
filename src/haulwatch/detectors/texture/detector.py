"""Find stretches that a program made.

A small network learns to tell the fleet's own drives from forgeries of them, by a wide family of
forgers. It gives each few steps the log-odds that a program made them, and a trip's score is its
best run of those. Driving that is merely unlike the fleet's therefore earns nothing.

A forgery in the history would teach that its forger is honest. So the drives that a first, rough
network finds forged are left out, and no drive is judged by a network that has learned from it.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.algorithms.runs import best_runs, best_separate_runs
from haulwatch.detectors import storage, thinning
from haulwatch.detectors.protocol import (
    MAX_STRETCHES,
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Prior,
    Scores,
)
from haulwatch.detectors.texture.features import FEATURES, Blocks
from haulwatch.detectors.texture.marks import evidence_of
from haulwatch.runtime.arrays import Array, Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips

if TYPE_CHECKING:
    from haulwatch.algorithms.mlp import Mlp

MIN_FIXES = 1000
"""It takes this many fixes in drives to learn what real driving looks like."""
MIN_BLOCKS = 4
SUREST = 6
"""The log-odds of one block count up to this, so that a finding takes many."""
OVERLAP = 3
"""Neighbouring blocks see the same steps, so it takes this many to add one block's log-odds."""
NOTHING = 0.01
"""A trip in which nothing looks forged has this score."""
_ROUGH = (16, 3, 3e-3)
"""This width, number of epochs and weight decay keep a network from learning exceptions."""
MAX_STEPS = 700
"""A network trains on at most this many batches."""
FOLDS = 3
"""There are this many networks, and each leaves out another part of the days of each vehicle."""
TAINT = 0.05
"""At most this share of the history's drives is left out of training for looking forged."""


class TextureParams(DetectorParams):
    """Stretches that a program made."""

    min_score: PositiveFloat = 10
    """A finding needs a stretch with these summed log-odds of forgery."""
    sure_score: PositiveFloat | None = 40
    """A score this high makes a finding, however wild the history is."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step."""
    kinds: tuple[Literal["straight", "routed"], ...] = Field(("straight", "routed"), min_length=1)
    """It learns from these kinds of forgery."""
    hidden: PositiveInt = 48
    """The network has this width."""
    max_epochs: PositiveInt = 12
    """Early stopping may end training sooner."""
    max_fixes: PositiveInt = 200_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""
    repeats: PositiveInt = 12
    """Each fix is varied and forged up to this many times, until there are `max_fixes`."""


@dataclass(frozen=True)
class Texture(Detector):
    name: ClassVar[str] = "texture"
    Params: ClassVar[type[DetectorParams]] = TextureParams
    knows_one_fleet: ClassVar[bool] = True
    leaves_itself_out: ClassVar[bool] = True

    params: TextureParams
    networks: "list[Mlp]"
    step_s: float
    periods: Ints
    """These are the days of each vehicle from which the networks learned."""

    @classmethod
    def fit(cls, history: Trips, params: TextureParams, seed: int) -> Self:
        from haulwatch.detectors.texture.examples import drives_of, examples

        rng, step_s = (
            np.random.default_rng(seed),
            thinning.learned_step_s(history, params.min_step_s),
        )
        drives = drives_of(thinning.training_sample(history, step_s, params.max_fixes, seed))
        if drives.sizes.sum() < MIN_FIXES:
            raise CannotLearnError(Message("untrained.few_long_drives", least=MIN_FIXES))
        fixes = min(params.max_fixes, params.repeats * int(drives.sizes.sum()))
        rough = _trained(examples(drives, params.kinds, fixes // 5, rng)[:2], *_ROUGH, seed)
        blocks = Blocks.of(drives)
        scores = best_runs(_evidence(rough.infer(blocks.features)), blocks.offsets)[0]
        drives = drives.take(
            scores <= np.maximum(params.min_score / 4, np.quantile(scores, 1 - TAINT))
        )

        *lessons, periods = examples(drives, params.kinds, fixes, rng)
        networks = []
        for fold in range(FOLDS):
            # A history of one day cannot be divided.
            rows = (periods % FOLDS != fold) | (periods % FOLDS == fold).all()
            own = [values[rows] for values in lessons]
            networks.append(_trained(own, params.hidden, params.max_epochs, 3e-4, seed + fold))
        return cls(params, networks, step_s, np.unique(periods))

    @classmethod
    def priors(cls, params: TextureParams) -> dict[str, Prior]:
        """Most honest trips have no stretch at all that looks forged."""
        return {cls.name: Prior(0, params.min_score, params.sure_score, True, params.weight)}

    def score(self, trips: Trips) -> Scores:
        blocks = Blocks.of(thinning.thinned(trips, self.step_s))
        best = best_runs(self._log_odds(blocks), blocks.offsets)[0]
        is_long_enough = np.diff(blocks.offsets) >= MIN_BLOCKS
        scores = Scores.of(
            np.where(is_long_enough, best + NOTHING, np.nan), "abstained.few_moving_fixes"
        )
        return replace(scores, checks={self.name: best})

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        blocks = Blocks.of(thinning.thinned(trips, self.step_s))
        found, least = [list[Evidence]() for _ in range(len(trips))], self.params.min_score
        runs = best_separate_runs(self._log_odds(blocks), blocks.offsets, least, MAX_STRETCHES)
        for first, last, total in sorted(runs, key=lambda run: -run[2]):
            rows = blocks.rows[first : last + 1].ravel()
            evidence = evidence_of(blocks.steps, rows).of_check(self.name, total)
            found[blocks.steps.fixes.owner[rows[0]]].append(evidence)
        return found

    @classmethod
    def load(cls, folder: Path, params: TextureParams) -> Self:
        from haulwatch.algorithms.mlp import Mlp  # Importing torch is slow.

        state = storage.read_state(folder)
        networks = [Mlp(FEATURES, params.hidden).with_weights(own) for own in state["networks"]]
        return storage.rebuilt(cls, state, params=params, networks=networks)

    def _log_odds(self, blocks: Blocks) -> Floats:
        each = np.array([network.infer(blocks.features) for network in self.networks])
        periods = blocks.periods
        left_out = each[periods % FOLDS, np.arange(len(periods))]
        log_odds = np.where(np.isin(periods, self.periods), left_out, each.mean(axis=0))
        step_s = np.median(blocks.steps.seconds[blocks.rows], axis=1)
        return _evidence(np.where(thinning.is_too_sparse(2 * step_s, self.step_s), -1, log_odds))


def _evidence(log_odds: Floats) -> Floats:
    """Return what each block adds to the log-odds of its stretch."""
    return np.asarray(log_odds.astype(float).clip(-SUREST, SUREST) / OVERLAP)


def _trained(lessons: list[Array], hidden: int, epochs: int, decay: float, seed: int) -> "Mlp":
    from haulwatch.algorithms import training
    from haulwatch.algorithms.mlp import Mlp

    with training.seeded(seed):
        network = Mlp(FEATURES, hidden)
        training.fit(network, lessons, training.Schedule(0.006, epochs, MAX_STEPS, 3, 512, decay))
    return network

"""Stretches that lack the texture of real driving: interpolated, or generated along real roads.

A small network learns to tell windows of the fleet's own history from forged copies of them, so it
adapts to the fleet's roads, receivers and sampling rate.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from haulwatch.detectors import storage, windows
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
)
from haulwatch.detectors.steps import THINNINGS, Steps, learning_step_s
from haulwatch.detectors.texture.features import (
    FEATURES,
    grain_of,
    may_be_cruising,
    variation,
)
from haulwatch.runtime.arrays import Floats
from haulwatch.schema.columns import bit
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, sample

if TYPE_CHECKING:
    from haulwatch.algorithms.mlp import Mlp

MIN_WINDOWS = 300
_READINGS = np.uint8(bit("speed_kmh") | bit("heading_deg"))
"""Hidden in some training trips, so that a feed without them is not strange."""
MIN_STRETCH = 20
"""Windows overlap, so fewer are too few independent looks."""
ZOOMS = (1, 4)
"""Noise that a forger adds to each fix hides less when the fixes are taken further apart."""
FORGERIES = 3
"""Of each trip."""


class TextureParams(DetectorParams):
    """Stretches that a program made."""

    min_score: PositiveFloat = 3.0
    """A finding needs a stretch whose windows are, on average, about 95% likely to be forged."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step."""
    kinds: tuple[Literal["straight", "routed"], ...] = Field(("straight", "routed"), min_length=1)
    """The forgeries that it learns from."""
    stretch_s: PositiveFloat = 400
    """A trip's score comes from its worst stretch of this much driving, or of thrice as much."""
    hidden: PositiveInt = 48
    """The width of the network."""
    max_epochs: PositiveInt = 12
    """Early stopping may end training sooner."""
    max_fixes: PositiveInt = 30_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""


@dataclass(frozen=True)
class _Look:
    """Some trips at one sampling rate."""

    fixes: Trips
    """Those that end a window."""
    features: Floats
    strangeness: Floats
    """The log of 1 + the odds of forgery."""
    stretch: int

    @property
    def worst(self) -> Floats:
        """A longer stretch is the stronger evidence."""
        short, long = (
            windows.worst_stretches(self.strangeness, self.fixes.offsets, k * self.stretch)
            for k in (1, 3)
        )
        return np.asarray(np.fmax(short, np.sqrt(3) * long))


@dataclass(frozen=True)
class Texture(Detector):
    name: ClassVar[str] = "texture"
    Params: ClassVar[type[DetectorParams]] = TextureParams
    knows_one_fleet: ClassVar[bool] = True

    params: TextureParams
    network: "Mlp"
    step_s: float
    usual_variation: float

    @classmethod
    def fit(cls, history: Trips, params: TextureParams, seed: int) -> Self:
        from haulwatch.algorithms import training
        from haulwatch.detectors.texture.forging import forged

        step_s, rng = (
            learning_step_s(history.trusted(), params.min_step_s),
            np.random.default_rng(seed),
        )
        history = sample(history.trusted().thinned(step_s), params.max_fixes, seed)
        own = grain_of(Steps(history))[1]
        if len(own) < MIN_WINDOWS:
            raise CannotLearnError(Message("untrained.few_long_drives", least=MIN_WINDOWS))

        def examples(trips: Trips) -> Floats:
            bare = trips.with_fixes(
                derived=trips["derived"] | _READINGS * (rng.random(len(trips)) < 0.25)[trips.owner]
            )
            return np.concatenate([grain_of(Steps(bare.thinned(step_s * k)))[1] for k in THINNINGS])

        real = np.concatenate([examples(history) for _ in range(FORGERIES)])
        fake = np.concatenate(
            [examples(forged(history, params.kinds, rng)) for _ in range(FORGERIES)]
        )
        label = np.repeat(np.array([0, 1], np.float32), [len(real), len(fake)])
        schedule = training.Schedule(
            0.004, params.max_epochs, patience=2, batch_size=512, weight_decay=5e-4
        )
        with training.seeded(seed):
            network = _network(params)
            training.fit(network, network.loss, [np.concatenate([real, fake]), label], schedule)
        return cls(params, network, step_s, float(np.median(variation(own))))

    def score(self, trips: Trips) -> Scores:
        worst = np.fmax.reduce([self._look(trips, zoom).worst for zoom in ZOOMS])
        return Scores.of(worst, "abstained.few_moving_fixes")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        found = []
        for trip in trips.each():
            look = max(
                (self._look(trip, zoom) for zoom in ZOOMS), key=lambda k: np.nan_to_num(k.worst[0])
            )
            (rows,) = windows.worst_spans(look.strangeness, look.fixes.offsets, look.stretch)
            values = {
                "own": np.median(variation(look.features[rows])),
                "usual": self.usual_variation,
            }
            found.append(
                [Evidence.over(look.fixes, rows, "generated", "finding.generated", **values)]
            )
        return found

    def save(self, folder: Path) -> None:
        from haulwatch.algorithms.training import weights_of

        state = {
            "weights": weights_of(self.network),
            "step_s": self.step_s,
            "usual": self.usual_variation,
        }
        storage.write_state(folder, state)

    @classmethod
    def load(cls, folder: Path, params: TextureParams) -> Self:
        from haulwatch.algorithms.training import set_weights

        state, network = storage.read_state(folder), _network(params)
        set_weights(network, state["weights"])
        return cls(params, network, state["step_s"], state["usual"])

    def _look(self, trips: Trips, zoom: int) -> _Look:
        from haulwatch.algorithms.training import infer

        step_s = max(self.step_s, zoom * self.params.min_step_s)
        steps = Steps(trips.trusted().thinned(step_s))
        judged, features = grain_of(steps)
        log_odds = infer(self.network, features).clip(-8, 10)
        log_odds = np.where(may_be_cruising(features), np.minimum(log_odds, 1), log_odds)
        # On an unfamiliar fleet the network may err, but what varies as usual lacks nothing.
        log_odds[variation(features) >= self.usual_variation] = -8
        log_odds[steps.seconds[judged] > 2 * THINNINGS[-1] * self.step_s] = -8
        stretch = max(MIN_STRETCH, round(self.params.stretch_s / step_s))
        return _Look(steps.fixes.where(judged), features, np.logaddexp(0, log_odds), stretch)


def _network(params: TextureParams) -> "Mlp":
    from haulwatch.algorithms.mlp import Mlp  # Only those who need torch wait for it.

    return Mlp(FEATURES, params.hidden)

"""Find trips that no mix of normal trips can rebuild (Liu, Gu and Shang, 2020).

Two autoencoders turn short windows into codes, k-means turns codes into words, and a trip is its
two weighted bags of words. Departures from the paper: classes are clusters of normal trips; a
window unlike every word counts as a word of its own; the vocabulary shrinks for a small fleet;
bags are smoothed; and the dictionary leaves out the trips that the others rebuild worst.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from threadpoolctl import threadpool_limits

from haulwatch.algorithms import sparse
from haulwatch.algorithms.words import Vocabulary, bags
from haulwatch.detectors import thinning, windows
from haulwatch.detectors.protocol import (
    CannotLearnError,
    Detector,
    DetectorParams,
    Evidence,
    Scores,
)
from haulwatch.detectors.sdae_sparse.features import Views
from haulwatch.detectors.steps import Steps
from haulwatch.runtime import arrays
from haulwatch.runtime.arrays import Bools, Floats, Ints
from haulwatch.schema.messages import Message
from haulwatch.tracks.trips import Trips, sample

MIN_TRIPS = 10
MIN_LABELLED = 5
NEIGHBOURS = 5
SPARSEST = 6
"""Most steps of a trip must be within this multiple of the learned step."""
TAINT = 0.1
"""This share of the history stays out of the dictionary, where a fraud would rebuild its like."""


class SdaeSparseParams(DetectorParams):
    """A trip's whole manner of driving, against a dictionary of normal trips."""

    weight: PositiveFloat = 0.02
    """Its part of the false-alarm budget is small, so that alone it accuses only when sure."""
    min_score: PositiveFloat = 0.35
    """A finding needs at least this much of the trip left unexplained. All of it is 1."""
    min_step_s: PositiveFloat = 10
    """Denser fixes are thinned to this step."""
    part_steps: PositiveInt = 7
    """A window is three parts of this many steps."""
    stride: PositiveInt = 2
    """Each window starts this many steps after the one before."""
    min_windows: PositiveInt = 4
    """A trip with fewer windows is not judged."""
    widths: tuple[PositiveInt, ...] = Field((32, 16), min_length=1)
    """Each autoencoder's layers have these widths, down to the bottleneck."""
    noise: NonNegativeFloat = 0.2
    """Training adds this much noise to the inputs, in standard deviations."""
    sparsity: float = Field(0.2, gt=0, lt=1)
    """Each unit is drawn to this mean activation."""
    sparsity_weight: NonNegativeFloat = 0.1
    """This is the weight of the KL term, which draws the units to that activation."""
    weight_decay: NonNegativeFloat = 0.00001
    """This is the weight decay of the autoencoders."""
    max_epochs: PositiveInt = 15
    """Each layer trains for at most this many epochs."""
    max_steps: PositiveInt = 400
    """It also stops after this many batches."""
    words: tuple[PositiveInt, PositiveInt] = (370, 430)
    """There are at most this many words for appearance and for motion, as in the paper."""
    windows_per_word: PositiveFloat = 3
    """The vocabulary shrinks until a typical trip has this many windows for each word."""
    smoothing: NonNegativeFloat = 20
    """Each bag gets this many windows of the average trip, so that a short trip is not odd."""
    classes: int = Field(4, ge=2)
    """Normal trips form this many clusters, which the fusion weights should keep apart."""
    min_weight: float = Field(0.3, gt=0, le=0.707)
    """Neither view may weigh less."""
    atoms: int = Field(800, ge=MIN_TRIPS)
    """The dictionary holds at most this many trips."""
    penalty: PositiveFloat = 0.2
    """This is the lambda of the sparse reconstruction."""
    max_fixes: PositiveInt = 60_000
    """Training samples this many thinned fixes, so that it does not grow with the fleet."""


@dataclass(frozen=True)
class _Text:
    """A text is some trips written in words, with one list of words and one bag for each view."""

    fixes: Trips
    index: Ints
    """These are the fixes of each window."""
    words: list[Ints]
    bags: list[Floats]
    counts: Ints
    """Each trip has this many windows."""


@dataclass(frozen=True)
class SdaeSparse(Detector):
    name: ClassVar[str] = "sdae_sparse"
    Params: ClassVar[type[DetectorParams]] = SdaeSparseParams
    knows_one_fleet: ClassVar[bool] = True
    learns_from_anomalies: ClassVar[bool] = True

    params: SdaeSparseParams
    step_s: float
    vocabularies: list[Vocabulary]
    weights: Floats
    dictionary: Floats
    classifier: Floats
    """These are logistic weights of the fused features, then the intercept, or 0 without labels."""
    padding: list[Floats] = field(default_factory=lambda: [np.zeros(1), np.zeros(1)])
    """These counts of the words of each view are added to every bag."""

    @classmethod
    def fit(cls, history: Trips, params: SdaeSparseParams, seed: int) -> Self:
        step_s = thinning.learned_step_s(history, params.min_step_s)
        normal = history.take(history.table["normal"].to_numpy())
        normal = thinning.training_sample(normal, step_s, params.max_fixes, seed)
        views = Views.of(Steps.across_dropouts(normal), params.part_steps, params.stride)
        counts = np.bincount(normal.owner[views.index[:, 0]], minlength=len(normal))
        usable = counts >= params.min_windows
        if usable.sum() < MIN_TRIPS:
            raise CannotLearnError(Message("untrained.few_long_trips", least=MIN_TRIPS))
        room = max(4, round(np.median(counts[usable]) / params.windows_per_word))
        vocabularies = [
            _learn_words(view, min(most, room), params, seed)
            for view, most in zip(views.both, params.words, strict=True)
        ]
        size = sum(map(len, vocabularies))
        dictionary, classifier = np.empty((0, size)), np.zeros(size + 1)
        padding = [
            params.smoothing * np.bincount(own.words(view), minlength=len(own)) / len(view)
            for own, view in zip(vocabularies, views.both, strict=True)
        ]
        draft = cls(params, step_s, vocabularies, np.ones(2), dictionary, classifier, padding)
        return draft._with_dictionary(normal.take(usable), seed)._with_classifier(history, seed)

    def features(self, trips: Trips) -> Floats:
        """Return the fused bags of words."""
        return self._fused(self._read(trips).bags)

    def score(self, trips: Trips) -> Scores:
        text, values = self._read(trips), np.full(len(trips), np.nan)
        judged = (text.counts >= self.params.min_windows) & self._is_dense_enough(trips)
        fused = self._fused(text.bags)[judged]
        odds = np.exp(fused @ self.classifier[:-1] + self.classifier[-1])
        values[judged] = sparse.reconstruct(fused, self.dictionary, self.params.penalty)[0] * odds
        return Scores.of(values, "abstained.too_short")

    def explain(self, trips: Trips) -> list[list[Evidence]]:
        """Point to the stretch whose words the reconstruction falls most short of."""
        text = self._read(trips)
        left = sparse.reconstruct(self._fused(text.bags), self.dictionary, self.params.penalty)[1]
        owner = text.fixes.owner[text.index[:, 0]]
        blame = left[owner, text.words[0]] + left[owner, len(self.vocabularies[0]) + text.words[1]]
        offsets = np.searchsorted(owner, np.arange(len(trips) + 1))
        spans = windows.worst_spans(np.exp(blame), offsets, self.params.min_windows)
        reason = "odd_driving", "finding.odd_driving"
        return [[Evidence.over(text.fixes, np.unique(text.index[k]), *reason)] for k in spans]

    def _read(self, trips: Trips) -> _Text:
        fixes = thinning.thinned(trips, self.step_s)
        views = Views.of(Steps.across_dropouts(fixes), self.params.part_steps, self.params.stride)
        owner = fixes.owner[views.index[:, 0]]
        words, both = [], []
        for vocabulary, view, pad in zip(self.vocabularies, views.both, self.padding, strict=True):
            words.append(vocabulary.words(view))
            both.append(bags(words[-1], owner, len(trips), len(vocabulary), pad))
        return _Text(fixes, views.index, words, both, np.bincount(owner, minlength=len(trips)))

    def _fused(self, both: list[Floats]) -> Floats:
        return np.hstack([weight * bag for weight, bag in zip(self.weights, both, strict=True)])

    def _is_dense_enough(self, trips: Trips) -> Bools:
        """A window of a much sparser feed spans another time, and its words would all be new."""
        is_short = (np.diff(trips["time_s"], prepend=0) <= SPARSEST * self.step_s) & ~trips.first
        return 2 * arrays.run_counts(is_short, trips.offsets) >= trips.sizes - 1

    def _with_dictionary(self, normal: Trips, seed: int) -> Self:
        from sklearn.cluster import KMeans

        both = [bag[: self.params.atoms] for bag in self._read(normal).bags]
        distinct = len(np.unique(np.hstack(both), axis=0))
        k_means = KMeans(min(self.params.classes, distinct), random_state=seed)
        with threadpool_limits(1):  # More threads would sum in another order.
            classes, least = k_means.fit_predict(np.hstack(both)), self.params.min_weight
        weights = sparse.fusion_weights(both[0], both[1], classes, NEIGHBOURS, least)
        weighed = replace(self, weights=weights)
        atoms = weighed._fused(both)[np.argsort(classes, kind="stable")]
        unexplained = np.empty(len(atoms))
        for half in (0, 1):
            own, others = atoms[half::2], atoms[1 - half :: 2]
            unexplained[half::2] = sparse.reconstruct(own, others, self.params.penalty)[0]
        return replace(
            weighed, dictionary=atoms[unexplained <= np.quantile(unexplained, 1 - TAINT)]
        )

    def _with_classifier(self, history: Trips, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        anomalous = (history.table["label"] == 1).to_numpy()
        if anomalous.sum() < MIN_LABELLED:
            return self
        classes = [
            sample(history.take(rows), 4 * self.params.max_fixes, seed)
            for rows in (history.table["normal"].to_numpy(), anomalous)
        ]
        features = np.vstack([self.features(trips) for trips in classes])
        label = np.repeat([0, 1], list(map(len, classes)))
        fitted = LogisticRegression(class_weight="balanced").fit(features, label)
        return replace(self, classifier=np.append(fitted.coef_, fitted.intercept_))


def _learn_words(view: Floats, words: int, params: SdaeSparseParams, seed: int) -> Vocabulary:
    from haulwatch.algorithms import autoencoder, training  # Scoring does without torch.

    denoising = autoencoder.Denoising(params.noise, params.sparsity, params.sparsity_weight)
    schedule = training.Schedule(
        0.03,
        params.max_epochs,
        params.max_steps,
        3,
        batch_size=256,
        weight_decay=params.weight_decay,
    )
    with training.seeded(seed):
        layers = autoencoder.fit_stack(view, list(params.widths), denoising, schedule)
    return Vocabulary.fit(view, layers, words, seed)

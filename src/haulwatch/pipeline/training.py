"""From trips to a model: filter deviations, train each detector, and set the thresholds."""

import hashlib
import logging
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from haulwatch.detectors.protocol import CannotLearnError
from haulwatch.detectors.registry import DETECTORS, FILTER
from haulwatch.model import Manifest, Model, Preprocessor
from haulwatch.params import IN_MODEL, Params
from haulwatch.pipeline import sampling
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import read_trips, write_trips
from haulwatch.quality.filling import Fills
from haulwatch.report.language import in_english
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.runtime.memory import release_memory
from haulwatch.schema.columns import READINGS
from haulwatch.schema.messages import Message
from haulwatch.scoring.familiarity import Familiar
from haulwatch.scoring.fusion import Fusion
from haulwatch.tracks.labels import attach
from haulwatch.tracks.trips import TRAINING_PIECE, Trips, hash_fraction

log = logging.getLogger(__name__)


class _History(BaseModel):
    """What the deviation filter hands on."""

    groundwork: Preprocessor
    data_hash: str
    trips: int
    deviating: list[str]


class _Training(BaseModel):
    scores: dict[str, float] = {}
    """Of the trips that were new to the detector."""
    labels: dict[str, float] = {}
    why_absent: str | None = None


def filter_deviations(folders: Folders, params: Params, labels: pd.DataFrame | None) -> None:
    """Learn lanes, fill values and usual routes, and list the trips that deviate."""
    lanes, history = sampling.draw(folders.store, labels, params)
    write_trips(history, folders.deviations)
    history = read_trips(folders.deviations)
    release_memory()
    groundwork = Preprocessor(
        lanes=lanes,
        fills=Fills.fit(_whole(history), params.filling),
        familiar=Familiar.fit(folders.store.table),
    )
    data_hash, history = _digest(history), groundwork.apply(history)
    # The filter needs no labels, but anomalies that were drawn for theirs would seem common to it.
    normal = ~(history.table["outline"].to_numpy() & (_labels(history, labels) == 1))
    unknown = np.full(len(history), np.nan)
    scores = _train(FILTER, history.with_table(label=unknown, normal=normal), folders, params)
    deviating = history.table["trip_id"][scores > params.training.deviation_score]
    record = _History(
        groundwork=groundwork,
        data_hash=data_hash,
        trips=len(history),
        deviating=sorted(deviating),
    )
    _write(record, folders.deviations / "history.json")
    release_memory()


def train_detector(
    name: str, folders: Folders, params: Params, labels: pd.DataFrame | None
) -> None:
    """A trip is normal if it neither deviates nor is labelled anomalous."""
    log.info("Training %s", name)
    record, history = _read_history(folders), read_trips(folders.deviations)
    history = history if DETECTORS[name].subject == "route" else _whole(history)
    history, label = record.groundwork.apply(history), _labels(history, labels)
    normal = ~history.table["trip_id"].isin(record.deviating).to_numpy() & (label != 1)
    store, history = folders.store, history.with_table(label=label, normal=normal)
    is_sample = len(history) < len(store.table)
    more = sampling.of_every_vehicle(store, labels, params) if is_sample else None
    _train(name, history, folders, params, more)
    release_memory()


def assemble(folders: Folders, params: Params) -> None:
    """Put the trained detectors together, and share the false-alarm budget among them."""
    log.info("Setting thresholds")
    trainings = {
        name: _Training.model_validate_json((folders.detector(name) / "training.json").read_bytes())
        for name in DETECTORS
    }
    absent = {name: t.why_absent for name, t in trainings.items() if t.why_absent}
    trained = {name: params.of_detector(name) for name in DETECTORS if name not in absent}
    scores = pd.DataFrame({name: trainings[name].scores for name in trained}, dtype=float)
    labels = pd.Series({k: v for t in trainings.values() for k, v in t.labels.items()}, dtype=float)
    manifest = Manifest(
        haulwatch_version=version("haulwatch"),
        seed=params.training.seed,
        params=params.model_dump(mode="json", include=set(IN_MODEL)),
        fusion=Fusion.fit(scores, labels.reindex(scores.index), trained, params.verdict),
        absent=absent,
        **dict(_read_history(folders)),
    )
    detectors = {
        name: DETECTORS[name].load(folders.detector(name), params.of_detector(name))
        for name in trained
    }
    Model(manifest, detectors).write(folders.model)


def held_out(table: pd.DataFrame, params: Params) -> Bools:
    """Another lottery than the one that draws the history, which would leave few to hold out."""
    return np.asarray(
        hash_fraction(table, params.training.seed + 1) < params.training.held_out_share
    )


def _train(
    name: str,
    history: Trips,
    folders: Folders,
    params: Params,
    every_vehicle: Iterable[Trips] | None = None,
) -> Floats:
    """Save a detector, or why there is none. Return its scores of the trips that are new to it."""
    kind, settings, seed = DETECTORS[name], params.of_detector(name), params.training.seed
    usable = history.table["normal"].to_numpy() | kind.learns_from_anomalies
    scored = usable & (held_out(history.table, params) | kind.leaves_itself_out)
    taught = usable & (~scored | kind.leaves_itself_out)
    # Outlines of labelled anomalies teach the filter nothing, but the fusion needs their scores.
    scored |= history.table["outline"].to_numpy() & ~taught
    scores = np.full(len(history), np.nan)
    try:
        if not settings.enabled:
            raise CannotLearnError(Message("untrained.switched_off"))
        if lacking := [column for column in kind.needs if np.isnan(history.reported(column)).all()]:
            raise CannotLearnError(Message("untrained.lacks_columns", columns=" or ".join(lacking)))
        detector = kind.fit(history.take(taught), settings, seed)
    except CannotLearnError as error:
        # The manifest holds English text, because a model's id is a hash of it.
        training = _Training(why_absent=in_english(error.why))
    else:
        release_memory()
        detector = (
            detector if every_vehicle is None else detector.fit_vehicle_baselines(every_vehicle)
        )
        detector.save(folders.detector(name))
        detector = detector.with_history(_whole(history))
        pieces = history.take(scored).in_pieces(TRAINING_PIECE)
        scores[scored] = np.concatenate([detector.score(piece).values for piece in pieces])
        table = history.table.assign(score=scores)[usable | scored].set_index("trip_id")
        training = _Training(
            scores=table["score"].dropna().to_dict(), labels=table["label"].dropna().to_dict()
        )
    _write(training, folders.detector(name) / "training.json")
    return scores


def _whole(history: Trips) -> Trips:
    return history.take(~history.table["outline"].to_numpy())


def _labels(history: Trips, labels: pd.DataFrame | None) -> Floats:
    if labels is None:
        return np.full(len(history), np.nan)
    return attach(history.table, labels)["label"].to_numpy()


def _digest(history: Trips) -> str:
    digest = hashlib.sha256("\n".join(history.table["trip_id"]).encode())
    for name in ("time_s", "lat", "lon", *READINGS):
        digest.update(np.nan_to_num(history[name]).tobytes())
    return digest.hexdigest()


def _read_history(folders: Folders) -> _History:
    return _History.model_validate_json((folders.deviations / "history.json").read_bytes())


def _write(record: BaseModel, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(record.model_dump_json(), "utf-8")

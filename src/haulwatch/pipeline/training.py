"""Learn a model: filter out deviating trips, train each detector, and calibrate them.

Each step leaves its result in a folder, so that it can run in a process of its own.
"""

import hashlib
import logging
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from haulwatch.detectors.protocol import CannotLearnError, Detector
from haulwatch.detectors.registry import DETECTORS, FILTER, TRAINING_ORDER
from haulwatch.model import Manifest, Model, Preprocessor
from haulwatch.params import IN_MODEL, Params
from haulwatch.pipeline import sampling, workers
from haulwatch.pipeline.folders import Folders
from haulwatch.pipeline.store import TripStore, read_trips, write_trips
from haulwatch.quality.filling import Fills
from haulwatch.report.language import in_english
from haulwatch.runtime.arrays import Bools, Floats
from haulwatch.runtime.memory import release_memory
from haulwatch.schema.columns import READINGS, LabelTable
from haulwatch.schema.messages import Message
from haulwatch.schema.trips import TripTable
from haulwatch.scoring.calibration import Calibration
from haulwatch.scoring.cases import HABITS
from haulwatch.scoring.familiarity import Familiar
from haulwatch.tracks.labels import attach
from haulwatch.tracks.trips import Trips, hash_fraction
from haulwatch.trips.sites import Sites

_DECIDED = "decided.parquet"

log = logging.getLogger(__name__)


class _History(BaseModel):
    """The part of the manifest that the deviation filter finds."""

    preprocessor: Preprocessor
    sites: Sites
    data_hash: str
    trips: int
    deviating: list[str]


class _Training(BaseModel):
    """What the calibration needs to know about the training of one detector."""

    measures: dict[str, dict[str, float]] = {}
    """What each check measured on the trips that the detector did not learn from."""
    why_absent: str | None = None


def learn(store: TripStore, labels: LabelTable | None, folders: Folders, params: Params) -> Model:
    """Run all steps of training."""
    train = partial(train_detector, store=store, labels=labels, folders=folders, params=params)
    with workers.trainers(int(store.table["fixes"].sum())) as share_out:
        log.info("Finding lanes and deviating trips")
        filter_deviations(store, labels, folders, params)
        log.info("Training detectors")
        share_out(train, TRAINING_ORDER)
    assemble(folders, params)
    return Model.read(folders.model)


def filter_deviations(
    store: TripStore, labels: LabelTable | None, folders: Folders, params: Params
) -> None:
    """Learn lanes, fill values and usual routes, and list the trips that deviate."""
    lanes, history = sampling.draw(store, labels, params)
    write_trips(history, folders.deviations)
    history = read_trips(folders.deviations)
    release_memory()
    preprocessor = Preprocessor(
        lanes=lanes,
        fills=Fills.fit(_whole(history), params.filling),
        familiar=Familiar.fit(store.table),
    )
    data_hash, history = _digest(history), preprocessor.apply(history)
    label = _labels(history, labels)
    scores = _train(FILTER, history.with_table(label=label, normal=label != 1), folders, params)
    deviating = history.table["trip_id"][(scores > params.training.deviation_score) & (label != 0)]
    _write_decided(history, labels, folders)
    record = _History(
        preprocessor=preprocessor,
        sites=store.sites,
        data_hash=data_hash,
        trips=len(history),
        deviating=sorted(deviating),
    )
    _write(record, folders.deviations / "history.json")
    release_memory()


def train_detector(
    name: str, store: TripStore, labels: LabelTable | None, folders: Folders, params: Params
) -> None:
    """Train one detector. A trip counts as normal unless it deviates or is labelled anomalous."""
    log.info("Training %s", name)
    record, history = _read_history(folders), read_trips(folders.deviations)
    history = history if DETECTORS[name].subject == "route" else _whole(history)
    history, label = record.preprocessor.apply(history), _labels(history, labels)
    normal = ~history.table["trip_id"].isin(record.deviating).to_numpy() & (label != 1)
    history = history.with_table(label=label, normal=normal)

    def beyond_the_sample(detector: Detector) -> Detector:
        detector = detector.fit_whole_history(sampling.whole_history(store, labels))
        return detector.fit_vehicle_baselines(sampling.of_every_vehicle(store, labels, params))

    is_sample = len(history) < len(store.table)
    _train(name, history, folders, params, beyond_the_sample if is_sample else None)
    release_memory()


def assemble(folders: Folders, params: Params) -> None:
    """Put the trained detectors together, and learn how rare each of their measures is."""
    log.info("Calibrating")
    trainings = {
        name: _Training.model_validate_json((folders.detector(name) / "training.json").read_bytes())
        for name in DETECTORS
    }
    absent = {name: t.why_absent for name, t in trainings.items() if t.why_absent}
    trained = {name: params.of_detector(name) for name in DETECTORS if name not in absent}
    priors = {name: DETECTORS[name].priors(own) for name, own in trained.items()}
    measures = {name: pd.DataFrame(trainings[name].measures, dtype=float) for name in trained}
    trips = pd.read_parquet(folders.deviations / _DECIDED)
    calibration = Calibration.fit(priors, measures, trips, params.verdict)
    calibration = calibration.learning_from(measures, trips, params.verdict)
    manifest = Manifest(
        haulwatch_version=version("haulwatch"),
        seed=params.training.seed,
        params=params.model_dump(mode="json", include=set(IN_MODEL)),
        calibration=calibration,
        absent=absent,
        **dict(_read_history(folders)),
    )
    margins = calibration.of_history(measures, trips)
    on_tracks = [key for key in margins.columns if DETECTORS[key[0]].subject != "waybill"]
    suspicious = trips[(margins[on_tracks] >= 0).any(axis=1) & (trips["label"] != 0)]
    detectors = {
        name: DETECTORS[name].load(folders.detector(name), own).distrusting(suspicious)
        for name, own in trained.items()
    }
    Model(manifest, detectors).write(folders.model)


def held_out(table: TripTable, params: Params) -> Bools:
    """Return which trips are kept out of training, so that it can be calibrated on them."""
    # The history is the trips with the lowest hashes, so its seed would hold out most of them.
    return np.asarray(
        hash_fraction(table, params.training.seed + 1) < params.training.held_out_share
    )


def _train(
    name: str,
    history: Trips,
    folders: Folders,
    params: Params,
    learn_more: Callable[[Detector], Detector] | None = None,
) -> Floats:
    """Save a detector, or the reason why there is none. Return its scores of the held-out trips."""
    kind, settings, seed = DETECTORS[name], params.of_detector(name), params.training.seed
    usable = history.table["normal"].to_numpy() | kind.learns_from_anomalies
    if kind.subject != "waybill":
        usable &= sampling.has_own_drive(history.table)
    scored = usable & (held_out(history.table, params) | kind.leaves_itself_out)
    taught = usable & (~scored | kind.leaves_itself_out)
    # A decided trip shows where a limit should lie, even if it teaches the detector nothing.
    scored |= history.table["label"].notna().to_numpy() & ~taught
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
        detector = learn_more(detector) if learn_more else detector
        detector.save(folders.detector(name))
        detector = detector.with_history(_whole(history))
        pieces = history.take(scored).in_pieces()
        parts = [detector.score(piece) for piece in pieces]
        scores[scored] = np.concatenate([part.values for part in parts])
        table = history.table[scored].set_index("trip_id")
        measures = pd.concat(pd.DataFrame(part.measures(name)) for part in parts).set_axis(
            table.index
        )
        training = _Training(
            measures={check: measures[check].dropna().to_dict() for check in measures.columns},
        )
    _write(training, folders.detector(name) / "training.json")
    return scores


def _whole(history: Trips) -> Trips:
    return history.take(~history.table["outline"].to_numpy())


def _labels(history: Trips, labels: LabelTable | None) -> Floats:
    if labels is None:
        return np.full(len(history), np.nan)
    return attach(history.table, labels)["label"].to_numpy()


def _write_decided(history: Trips, labels: LabelTable | None, folders: Folders) -> None:
    """Write what the calibration needs to know of each trip of the history."""
    kinds = [habit.kind for _, habit in HABITS.values()]
    on_habits = None if labels is None else labels[labels["kind"].isin(kinds)]
    trips = history.table[["trip_id", "vehicle_id", "start", "end", "for_its_label"]].assign(
        km=history.table["distance_km"],
        label=_labels(history, labels),
        clears_habit=_labels(history, on_habits) == 0,
    )
    trips.set_index("trip_id").to_parquet(folders.deviations / _DECIDED)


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

"""From trips to a model: filter deviations, train each detector, and set the thresholds."""

import hashlib
import logging
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from haulwatch.arrays import Floats
from haulwatch.cutting.lanes import Lanes
from haulwatch.detectors.protocol import CannotLearnError
from haulwatch.detectors.table import DETECTORS, FILTER
from haulwatch.model import Groundwork, Manifest, Model
from haulwatch.params import IN_MODEL, Params
from haulwatch.quality.filling import Fills
from haulwatch.stages.folders import Folders
from haulwatch.tracks.columns import READINGS
from haulwatch.tracks.labels import attach
from haulwatch.tracks.trips import Trips, lottery
from haulwatch.verdicts.fusion import Fusion

log = logging.getLogger(__name__)


class _History(BaseModel):
    """What the deviation filter hands on."""

    groundwork: Groundwork
    data_hash: str
    trips: int
    deviating: list[str]


class _Training(BaseModel):
    scores: dict[str, float] = {}
    """Of the trips that were new to the detector."""
    labels: dict[str, float] = {}
    why_absent: str | None = None


def filter_deviations(folders: Folders, params: Params) -> None:
    """Learn lanes, fill values and usual routes, and list the trips that deviate."""
    log.info("Finding lanes and deviating trips")
    history = _sample(folders, params)
    groundwork = Groundwork(
        lanes=Lanes.fit(history.table, params.lanes), fills=Fills.fit(history, params.filling)
    )
    scores = _train(
        FILTER,
        groundwork.apply(history).with_table(label=np.full(len(history), np.nan)),
        folders,
        params,
    )
    deviating = history.table["trip_id"][scores > params.training.deviation_score]
    record = _History(
        groundwork=groundwork,
        data_hash=_digest(history),
        trips=len(history),
        deviating=sorted(deviating),
    )
    _write(record, folders.deviations / "history.json")


def train_detector(
    name: str, folders: Folders, params: Params, labels: pd.DataFrame | None
) -> None:
    """A trip is normal if it neither deviates nor is labelled anomalous."""
    log.info("Training %s", name)
    record = _read_history(folders)
    history = record.groundwork.apply(_sample(folders, params))
    label = (
        np.full(len(history), np.nan)
        if labels is None
        else attach(history.table, labels)["label"].to_numpy()
    )
    normal = ~history.table["trip_id"].isin(record.deviating).to_numpy() & (label != 1)
    history = history.with_table(label=label, normal=normal)
    _train(
        name,
        history if DETECTORS[name].learns_from_anomalies else history.take(normal),
        folders,
        params,
    )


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


def _train(name: str, history: Trips, folders: Folders, params: Params) -> Floats:
    """Save a detector, or why there is none. Return its scores of the trips that are new to it."""
    kind, settings, seed = DETECTORS[name], params.of_detector(name), params.training.seed
    # Another lottery than the one that drew the history, which would leave few to hold out.
    held_out = lottery(history.table, seed + 1) < params.training.held_out_share
    scores = np.full(len(history), np.nan)
    try:
        if not settings.enabled:
            raise CannotLearnError("it is switched off")
        if lacking := [column for column in kind.needs if np.isnan(history.reported(column)).all()]:
            raise CannotLearnError(f"the history has no {' or '.join(lacking)}")
        detector = kind.fit(
            history if kind.leaves_itself_out else history.take(~held_out), settings, seed
        )
    except CannotLearnError as error:
        training = _Training(why_absent=str(error))
    else:
        detector = detector.meet(folders.store)
        detector.save(folders.detector(name))
        held_out |= kind.leaves_itself_out
        scores[held_out] = detector.score(history.take(held_out)).values
        table = history.table.assign(score=scores).set_index("trip_id")
        training = _Training(
            scores=table["score"].dropna().to_dict(), labels=table["label"].dropna().to_dict()
        )
    _write(training, folders.detector(name) / "training.json")
    return scores


def _sample(folders: Folders, params: Params) -> Trips:
    return folders.store.sample(params.training.max_fixes, params.training.seed)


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

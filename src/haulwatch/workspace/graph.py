"""The workspace's one graph of stages. `dvc.yaml` is written from it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from filelock import FileLock

from haulwatch.detectors.table import DETECTORS, FILTER
from haulwatch.errors import InputError
from haulwatch.model import Model
from haulwatch.params import IN_MODEL, Params, from_file, resolve
from haulwatch.section import unknown_name
from haulwatch.stages import concluding, ingesting, learning, preparing
from haulwatch.stages.folders import Folders
from haulwatch.walking import walk
from haulwatch.workspace import layout
from haulwatch.workspace.layout import (
    EVALUATION,
    GPS,
    HISTORY,
    INBOX,
    LABELS,
    PARAMS,
    SCORED,
    SIMULATED,
    STORED_LABELS,
    VERSION,
    WAYBILLS,
)
from haulwatch.workspace.store import history

DATA = Folders(layout.DATA)


@dataclass(frozen=True)
class Stage:
    run: Callable[[Folders, Params], object]
    deps: list[Path]
    params: list[str]
    outs: list[Path]


def _is_empty(folder: Path) -> bool:
    return not folder.is_dir() or next(walk(folder), None) is None


def _simulate(data: Folders, params: Params) -> None:
    from haulwatch.simulation.fleet import write_fleet

    SIMULATED.mkdir(parents=True)
    if _is_empty(GPS) and not layout.has_store() and params.simulation.when_inbox_is_empty:
        write_fleet(params.simulation, SIMULATED)


def _ingest(data: Folders, params: Params) -> None:
    if layout.has_store():
        history.ingest(data, params)
    elif not _is_empty(GPS):
        ingesting.ingest([GPS], None if _is_empty(WAYBILLS) else [WAYBILLS], data, params)
    elif (SIMULATED / "gps").exists():
        ingesting.ingest([SIMULATED / "gps"], [SIMULATED / "waybills.csv"], data, params)
    else:
        raise InputError(
            f"{GPS}: holds no files. Put GPS exports there or, to try the simulated fleet, set "
            f"simulation.when_inbox_is_empty to true in {PARAMS}."
        )


def _validate(data: Folders, params: Params) -> None:
    preparing.validate(data, params)
    if not layout.has_store():  # Each of its files was tried when it came.
        preparing.require_sound_feeds(data, params)


def _analyst_labels(params: Params) -> pd.DataFrame | None:
    return None if (SIMULATED / "gps").exists() else history.labels(params, LABELS, STORED_LABELS)


def _filter_deviations(data: Folders, params: Params) -> None:
    learning.filter_deviations(data, params, _analyst_labels(params))


def _train(name: str, data: Folders, params: Params) -> None:
    learning.train_detector(name, data, params, _analyst_labels(params))


def _score(data: Folders, params: Params) -> None:
    SCORED.mkdir(parents=True)
    concluding.conclude(data, params, Model.read(data.model), SCORED, _analyst_labels(params))


def _evaluate(data: Folders, params: Params) -> None:
    """The simulator's labels serve here only. No stage trains on them."""
    labels = history.labels(params, SIMULATED / "labels.csv", LABELS, STORED_LABELS)
    concluding.evaluate([SCORED], labels, EVALUATION)


# The labels are optional, so the stages that read them depend on the whole inbox.
_DETECTOR_FOLDERS = [DATA.detector(name) for name in DETECTORS]
STAGES = {
    "simulate": Stage(_simulate, [GPS, HISTORY], ["simulation"], [SIMULATED]),
    "ingest": Stage(_ingest, [GPS, WAYBILLS, HISTORY, SIMULATED], ["input"], [DATA.ingested]),
    "validate": Stage(_validate, [DATA.ingested], ["validation"], [DATA.validated]),
    "cut": Stage(
        preparing.cut_trips,
        [DATA.validated],
        ["trips", "hauls", "input.timezone"],
        [DATA.trips],
    ),
    "filter_deviations": Stage(
        _filter_deviations,
        [DATA.trips, INBOX],
        ["filling", "lanes", "training", FILTER],
        [DATA.deviations, DATA.detector(FILTER)],
    ),
    **{
        f"train_{name}": Stage(
            partial(_train, name),
            [DATA.trips, DATA.deviations, INBOX],
            ["training", name],
            [DATA.detector(name)],
        )
        for name in DETECTORS
        if name != FILTER
    },
    "assemble": Stage(
        learning.assemble,
        [DATA.deviations, *_DETECTOR_FOLDERS],
        list(IN_MODEL),
        [DATA.model],
    ),
    "score": Stage(_score, [DATA.validated, DATA.trips, DATA.model, INBOX], ["report"], [SCORED]),
    "evaluate": Stage(_evaluate, [SCORED, SIMULATED, INBOX], [], [EVALUATION]),
}


def run_stage(name: str) -> None:
    """In the current folder, which is where DVC runs a stage."""
    if name not in STAGES:
        raise InputError(unknown_name("stage", name, STAGES))
    params = resolve(from_file(PARAMS))
    if VERSION.exists() and (made_by := VERSION.read_text("utf-8").strip()) != version("haulwatch"):
        raise InputError(
            f"this workspace is set up for Haulwatch {made_by}, but {version('haulwatch')} is "
            "installed. Run `haulwatch init .` to bring it up to date."
        )
    # A stage may outlive a DVC command that was killed.
    with FileLock(layout.DATA / ".stage-lock"):
        for out in STAGES[name].outs:
            shutil.rmtree(out, ignore_errors=True)
        STAGES[name].run(Folders(layout.DATA.absolute()), params)

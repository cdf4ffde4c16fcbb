"""The workspace's one graph of stages. `dvc.yaml` is written from it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from haulwatch.detectors.table import DETECTORS, FILTER
from haulwatch.errors import InputError
from haulwatch.model import Model
from haulwatch.params import IN_MODEL, Params, from_file, resolve
from haulwatch.readers import files
from haulwatch.readers.labels import read_labels
from haulwatch.section import unknown_name
from haulwatch.stages import concluding, learning, preparing
from haulwatch.workspace.layout import (
    DATA,
    EVALUATION,
    GPS,
    INBOX,
    LABELS,
    PARAMS,
    SCORED,
    SIMULATED,
    VERSION,
    WAYBILLS,
)


@dataclass(frozen=True)
class Stage:
    run: Callable[[Params], object]
    deps: list[Path]
    params: list[str]
    outs: list[Path]


def _is_empty(folder: Path) -> bool:
    return next(files.walk(folder), None) is None


def _simulate(params: Params) -> None:
    from haulwatch.simulation.fleet import write_fleet

    SIMULATED.mkdir(parents=True)
    if _is_empty(GPS) and params.simulation.when_inbox_is_empty:
        write_fleet(params.simulation, SIMULATED)


def _ingest(params: Params) -> None:
    if not _is_empty(GPS):
        preparing.ingest([GPS], None if _is_empty(WAYBILLS) else [WAYBILLS], DATA, params)
    elif (SIMULATED / "gps").exists():
        preparing.ingest([SIMULATED / "gps"], [SIMULATED / "waybills.csv"], DATA, params)
    else:
        raise InputError(
            f"{GPS}: holds no files. Put GPS exports there or, to try the simulated fleet, set "
            f"simulation.when_inbox_is_empty to true in {PARAMS}."
        )


def _analyst_labels(params: Params) -> pd.DataFrame | None:
    return read_labels([LABELS], params.input) if LABELS.exists() and not _is_empty(GPS) else None


def _train(name: str, params: Params) -> None:
    learning.train_detector(name, DATA, params, _analyst_labels(params))


def _score(params: Params) -> None:
    SCORED.mkdir(parents=True)
    concluding.conclude(DATA, params, Model.read(DATA.model), SCORED)


def _evaluate(params: Params) -> None:
    """The simulator's labels serve here only. No stage trains on them."""
    simulated = SIMULATED / "labels.csv"
    labels = (
        read_labels([simulated], params.input) if simulated.exists() else _analyst_labels(params)
    )
    concluding.evaluate([SCORED], labels, EVALUATION)


# The labels are optional, so the stages that read them depend on the whole inbox.
_DETECTOR_FOLDERS = [DATA.detector(name) for name in DETECTORS]
STAGES = {
    "simulate": Stage(_simulate, [GPS], ["simulation"], [SIMULATED]),
    "ingest": Stage(_ingest, [GPS, WAYBILLS, SIMULATED], ["input"], [DATA.ingested]),
    "validate": Stage(
        partial(preparing.validate, DATA), [DATA.ingested], ["validation"], [DATA.validated]
    ),
    "cut": Stage(
        partial(preparing.cut_trips, DATA),
        [DATA.validated],
        ["trips", "hauls", "input.timezone"],
        [DATA.trips],
    ),
    "filter_deviations": Stage(
        partial(learning.filter_deviations, DATA),
        [DATA.trips],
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
        partial(learning.assemble, DATA),
        [DATA.deviations, *_DETECTOR_FOLDERS],
        list(IN_MODEL),
        [DATA.model],
    ),
    "score": Stage(_score, [DATA.validated, DATA.trips, DATA.model], ["report"], [SCORED]),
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
    for out in STAGES[name].outs:
        shutil.rmtree(out, ignore_errors=True)
    STAGES[name].run(params)

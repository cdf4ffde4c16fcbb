"""The workspace's one graph of stages. `dvc.yaml` is written from it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from filelock import FileLock

from haulwatch.detectors.registry import DETECTORS, FILTER
from haulwatch.model import Model
from haulwatch.params import IN_MODEL, Params, from_file, resolve
from haulwatch.pipeline import ingesting, preparing, reporting, training
from haulwatch.pipeline.folders import Folders
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.folders import walk
from haulwatch.runtime.section import unknown_name
from haulwatch.sources.labels import read_labels
from haulwatch.workspace import integrity
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store.ingesting import ingest_with_inbox
from haulwatch.workspace.store.labels import current_labels


@dataclass(frozen=True)
class Stage:
    run: Callable[[Paths, Params], object]
    deps: list[Path]
    params: list[str]
    outs: list[Path]


def _is_empty(folder: Path) -> bool:
    return not folder.is_dir() or next(walk(folder), None) is None


def _simulate(paths: Paths, params: Params) -> None:
    from haulwatch.simulation.fleet import write_fleet

    paths.simulated.mkdir(parents=True)
    if _is_empty(paths.gps) and not paths.has_store() and params.simulation.when_inbox_is_empty:
        write_fleet(params.simulation, paths.simulated)


def _ingest(paths: Paths, params: Params) -> None:
    folders, simulated = Folders(paths.data), paths.simulated
    if paths.has_store():
        integrity.inspect(paths)
        ingest_with_inbox(paths, folders, params)
    elif not _is_empty(paths.gps):
        waybills = None if _is_empty(paths.waybills) else [paths.waybills]
        ingesting.ingest([paths.gps], waybills, folders, params, root=paths.root)
    elif (simulated / "gps").exists():
        waybills = [simulated / "waybills.csv"]
        ingesting.ingest([simulated / "gps"], waybills, folders, params, root=paths.root)
    else:
        raise InputError(
            f"{RELATIVE.gps}: holds no files. Put GPS exports there or, to try the simulated "
            f"fleet, set simulation.when_inbox_is_empty to true in {RELATIVE.params}."
        )


def _validate(paths: Paths, params: Params) -> None:
    preparing.validate(Folders(paths.data), params)
    if not paths.has_store():  # Each file of a store was checked when it came.
        preparing.require_sound_feeds(Folders(paths.data), params)


def _cut(paths: Paths, params: Params) -> None:
    preparing.cut_trips(Folders(paths.data), params)


def _analyst_labels(paths: Paths, params: Params) -> pd.DataFrame | None:
    return None if (paths.simulated / "gps").exists() else current_labels(paths, params)


def _filter_deviations(paths: Paths, params: Params) -> None:
    training.filter_deviations(Folders(paths.data), params, _analyst_labels(paths, params))


def _train(name: str, paths: Paths, params: Params) -> None:
    training.train_detector(name, Folders(paths.data), params, _analyst_labels(paths, params))


def _assemble(paths: Paths, params: Params) -> None:
    training.assemble(Folders(paths.data), params)


def _score(paths: Paths, params: Params) -> None:
    folders, labels = Folders(paths.data), _analyst_labels(paths, params)
    paths.scored.mkdir(parents=True)
    reporting.conclude(folders, params, Model.read(folders.model), paths.scored, labels)


def _evaluate(paths: Paths, params: Params) -> None:
    """The simulator's labels serve here only. No stage trains on them."""
    known = paths.simulated / "labels.csv"
    labels = read_labels([known], params.input) if known.exists() else current_labels(paths, params)
    reporting.evaluate([paths.scored], labels, paths.evaluation)


# The labels are optional, so the stages that read them depend on the whole inbox.
_DATA = Folders(RELATIVE.data)
STAGES = {
    "simulate": Stage(
        _simulate, [RELATIVE.gps, RELATIVE.batch_count], ["simulation"], [RELATIVE.simulated]
    ),
    "ingest": Stage(
        _ingest,
        [RELATIVE.gps, RELATIVE.waybills, RELATIVE.batch_count, RELATIVE.simulated],
        ["input"],
        [_DATA.ingested],
    ),
    "validate": Stage(_validate, [_DATA.ingested], ["validation"], [_DATA.validated]),
    "cut": Stage(_cut, [_DATA.validated], ["trips", "hauls", "input.timezone"], [_DATA.trips]),
    "filter_deviations": Stage(
        _filter_deviations,
        [_DATA.trips, RELATIVE.inbox],
        ["filling", "lanes", "training", FILTER],
        [_DATA.deviations, _DATA.detector(FILTER)],
    ),
    **{
        f"train_{name}": Stage(
            partial(_train, name),
            [_DATA.trips, _DATA.deviations, RELATIVE.inbox],
            ["training", name],
            [_DATA.detector(name)],
        )
        for name in DETECTORS
        if name != FILTER
    },
    "assemble": Stage(
        _assemble,
        [_DATA.deviations, *map(_DATA.detector, DETECTORS)],
        list(IN_MODEL),
        [_DATA.model],
    ),
    "score": Stage(
        _score,
        [_DATA.validated, _DATA.trips, _DATA.model, RELATIVE.inbox],
        ["report"],
        [RELATIVE.scored],
    ),
    "evaluate": Stage(
        _evaluate, [RELATIVE.scored, RELATIVE.simulated, RELATIVE.inbox], [], [RELATIVE.evaluation]
    ),
}


def run_stage(paths: Paths, name: str) -> None:
    if name not in STAGES:
        raise InputError(unknown_name("stage", name, STAGES))
    params, installed = resolve(from_file(paths.params)), version("haulwatch")
    made_by = paths.version.read_text("utf-8").strip() if paths.version.exists() else installed
    if made_by != installed:
        raise InputError(
            f"this workspace is set up for Haulwatch {made_by}, but {installed} is installed. "
            "Run `haulwatch init .` to bring it up to date."
        )
    # A stage may outlive a DVC command that was killed.
    with FileLock(paths.data / ".stage-lock"):
        remove_outputs(paths, STAGES[name])
        STAGES[name].run(paths, params)


def remove_outputs(paths: Paths, stage: Stage) -> None:
    for out in stage.outs:
        shutil.rmtree(paths.root / out, ignore_errors=True)

"""The workspace's one graph of stages. `dvc.yaml` is written from it.

DVC runs one stage at a time, each in a process that takes seconds to start. So there are only
three, and the one that trains does so on every core.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from haulwatch.model import Model
from haulwatch.params import IN_MODEL, Params, from_file, resolve, with_sites
from haulwatch.pipeline import (
    evaluating,
    ingesting,
    preparing,
    reporting,
    scoring,
    stages,
    training,
)
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.ingesting import Ingested
from haulwatch.quality.summary import Quality
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.folders import walk
from haulwatch.runtime.section import unknown_name
from haulwatch.schema.columns import LabelTable
from haulwatch.sources.labels import read_labels
from haulwatch.sources.settings import InputParams
from haulwatch.sources.sites import read_sites
from haulwatch.workspace import integrity
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store.ingesting import ingest_with_inbox
from haulwatch.workspace.store.labels import current_labels
from haulwatch.workspace.store.sites import sites_in_inbox, with_current_sites

OUTPUT_FORMAT = 2
"""Raise this when a stage can no longer read what an earlier version of another one wrote."""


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


def _ingest(paths: Paths, storage: Storage, params: Params) -> tuple[Ingested, Quality]:
    simulated = paths.simulated
    if paths.has_store():
        integrity.inspect(paths)
        return ingest_with_inbox(paths, storage, params)
    if not _is_empty(paths.gps):
        waybills = None if _is_empty(paths.waybills) else [paths.waybills]
        return ingesting.ingest([paths.gps], waybills, storage, params, root=paths.root)
    if (simulated / "gps").exists():
        waybills = [simulated / "waybills.csv"]
        return ingesting.ingest([simulated / "gps"], waybills, storage, params, root=paths.root)
    raise InputError(
        f"{RELATIVE.gps}: holds no files. Put GPS exports there or, to try the simulated "
        f"fleet, set simulation.when_inbox_is_empty to true in {RELATIVE.params}."
    )


def _cut(paths: Paths, params: Params) -> None:
    """Read, validate and cut the fixes, which are simulated first if need be."""
    if not paths.has_store():  # Without a stored copy to fall back on, a broken file is an error.
        sites_in_inbox(paths, params)
    _simulate(paths, params)
    with Storage(paths.data) as storage:
        folder = storage.use_disk().trips
        ingested, quality = _ingest(paths, storage, params)
        prepared = preparing.prepare(ingested, quality.sources, storage, _with_sites(paths, params))
        if not paths.has_store():  # Each file of a store was checked when it came.
            preparing.require_sound_feeds(prepared.validation.set_aside, quality, params)
        stages.write_prepared(prepared, quality, folder)
        folder.replace(paths.stages.trips)


def _with_sites(paths: Paths, params: Params) -> Params:
    """The simulated fleet comes with sites of its own."""
    if (simulated := paths.simulated / "sites.csv").exists():
        return with_sites(params, read_sites([simulated], InputParams()))
    return with_current_sites(paths, params)


def _analyst_labels(paths: Paths, params: Params) -> LabelTable | None:
    return None if (paths.simulated / "gps").exists() else current_labels(paths, params)


def _assemble(paths: Paths, params: Params) -> None:
    """Filter out the deviating trips, train the detectors, and put the model together."""
    store, labels = stages.read_store(paths.stages.trips), _analyst_labels(paths, params)
    with Storage(paths.data) as storage:
        model = training.learn(store, labels, storage.use_disk(), _with_sites(paths, params))
        model.write(paths.stages.model)


def _score(paths: Paths, params: Params) -> None:
    """Score the trips, and measure the verdicts. Only that reads the simulator's labels."""
    prepared, quality = stages.read_prepared(paths.stages.trips)
    model, labels = Model.read(paths.stages.model), _analyst_labels(paths, params)
    params = _with_sites(paths, params)
    with Storage(paths.data) as storage:
        scored = scoring.score_all(prepared.store, model, storage, params)
    paths.scored.mkdir(parents=True)
    reporting.report(prepared, quality, params, paths.scored, model, scored, labels)
    if (known := paths.simulated / "labels.csv").exists():
        labels = read_labels([known], params.input)
    evaluating.evaluate([paths.scored], labels, paths.evaluation, params.report.language)


# The labels and the sites are optional, so each stage depends on the whole inbox.
_DATA = RELATIVE.stages
STAGES = {
    "cut": Stage(
        _cut,
        [RELATIVE.inbox, RELATIVE.batch_count],
        ["simulation", "input", "validation", "trips", "joining", "hauls", "sites"],
        [RELATIVE.simulated, _DATA.trips],
    ),
    "assemble": Stage(_assemble, [_DATA.trips, RELATIVE.inbox], list(IN_MODEL), [_DATA.model]),
    "score": Stage(
        _score,
        [RELATIVE.simulated, _DATA.trips, _DATA.model, RELATIVE.inbox],
        ["report", "sites"],
        [RELATIVE.scored, RELATIVE.evaluation],
    ),
}
_FORMAT_1_OUTPUTS = ("ingested", "validated", "deviations", "detectors")
"""The stages of format 1 also wrote these folders, which hold fixes too."""


def version_text() -> str:
    """Return the text of the file that every stage depends on. A change to it runs them again."""
    return f"{version('haulwatch')}\nThe stages write format {OUTPUT_FORMAT}.\n"


def run_stage(paths: Paths, name: str) -> None:
    params = resolve(from_file(paths.params))
    if paths.version.exists() and paths.version.read_text("utf-8") != version_text():
        raise InputError(
            f"{paths.version}: shows that another version of Haulwatch set up this workspace. "
            "Run `haulwatch init .` to bring it up to date."
        )
    if name not in STAGES:
        remedy = "If dvc.yaml names it, run `haulwatch init .` to bring that up to date."
        raise InputError(f"{unknown_name('stage', name, STAGES)} {remedy}")
    # A stage may outlive a DVC command that was killed.
    with FileLock(paths.data / ".stage-lock"):
        remove_outputs(paths, STAGES[name])
        STAGES[name].run(paths, params)


def remove_outputs(paths: Paths, stage: Stage) -> None:
    for out in (*stage.outs, *map(RELATIVE.data.joinpath, _FORMAT_1_OUTPUTS)):
        shutil.rmtree(paths.root / out, ignore_errors=True)

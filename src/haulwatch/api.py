"""The one-shot jobs, for Python and for the command line. They start no server and need no DVC.

Each job takes frames or paths and returns its results. With `out`, it also writes the result files.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from haulwatch import model
from haulwatch.params import Params, Settings, gather, resolve, with_sites
from haulwatch.pipeline import evaluating, preparing, reporting, scoring, training, workers
from haulwatch.pipeline.folders import Storage
from haulwatch.pipeline.preparing import Prepared
from haulwatch.quality import judging
from haulwatch.quality.summary import Quality
from haulwatch.report.results import Results
from haulwatch.report.writing import RESULT_FILES
from haulwatch.runtime.atomic import publishing, refuse_to_overwrite
from haulwatch.runtime.errors import InputError
from haulwatch.schema.columns import LabelTable
from haulwatch.schema.decisions import DecisionTable
from haulwatch.sources.labels import read_decisions, read_labels
from haulwatch.sources.read import Data
from haulwatch.sources.sites import read_sites
from haulwatch.tracks.decisions import standing
from haulwatch.tracks.labels import attach
from haulwatch.trips.sites import Sites

Place = str | PathLike[str]
Input = pd.DataFrame | Place | Iterable[Place]
"""A frame, or any mix of files and folders."""


class Model(model.Model):
    def score(
        self,
        fixes: Input,
        *,
        waybills: Input | None = None,
        sites: Input | None = None,
        labels: Input | None = None,
        params: Settings | Place | None = None,
        timezone: str | None = None,
        datum: str | None = None,
        out: Place | None = None,
    ) -> Results:
        """Score trips. Fixes are read and cut as in training, unless arguments say otherwise.

        `labels` has the decisions that were made so far. They change no score.
        """
        resolved = _with_sites(self.scoring_params(gather(params, timezone, datum)), sites)
        decisions = None if labels is None else read_decisions(_data(labels), resolved.input)
        if out:
            refuse_to_overwrite(Path(out), "results", RESULT_FILES)
        with _staging(out) as staging, _storage(resolved) as storage:
            prepared, quality = _prepare(
                fixes, waybills, storage, resolved, self.manifest.sites, sites, labels
            )
            scored = scoring.score_all(prepared.store, self, storage, resolved)
            return reporting.report(prepared, quality, resolved, staging, self, scored, decisions)

    def save(self, path: Place) -> None:
        with publishing(Path(path), "model") as folder:
            self.write(folder)


@dataclass(frozen=True)
class _Trained:
    """A new model, with the trips and the decisions that it learned from."""

    model: Model
    prepared: Prepared
    quality: Quality
    decisions: DecisionTable | None


def check(
    fixes: Input,
    *,
    waybills: Input | None = None,
    sites: Input | None = None,
    params: Settings | Place | None = None,
    timezone: str | None = None,
    datum: str | None = None,
    out: Place | None = None,
) -> Results:
    """Read, validate and cut into trips, without a model."""
    resolved = _with_sites(resolve(gather(params, timezone, datum)), sites)
    with _staging(out) as staging, _storage(resolved) as storage:
        prepared, quality = _prepare(fixes, waybills, storage, resolved, None, sites)
        return reporting.report(prepared, quality, resolved, staging)


def train(
    fixes: Input,
    *,
    waybills: Input | None = None,
    sites: Input | None = None,
    labels: Input | None = None,
    params: Settings | Place | None = None,
    timezone: str | None = None,
    datum: str | None = None,
) -> Model:
    """Learn a model. `params` is a YAML file, or a mapping like `{"trips": {"silence_s": 300}}`."""
    resolved = _with_sites(resolve(gather(params, timezone, datum)), sites)
    with _storage(resolved) as storage:
        return _train(fixes, waybills, labels, storage, resolved, sites).model


def load(path: Place) -> Model:
    return Model.read(Path(path))


def train_to_folder(
    fixes: Input,
    waybills: Input | None,
    labels: Input | None,
    folder: Path,
    settings: Settings,
    sites: Input | None = None,
) -> tuple[Model, Quality]:
    """Train and save a model. Return it with the account of the rows that were read."""
    params = _with_sites(resolve(settings), sites)
    refuse_to_overwrite(folder, "model", model.model_files())
    with publishing(folder, "model") as staging, _storage(params) as storage:
        trained = _train(fixes, waybills, labels, storage, params, sites)
        trained.model.write(staging)
    return trained.model, trained.quality


def run(
    fixes: Input,
    waybills: Input | None,
    labels: Input | None,
    out: Path,
    settings: Settings,
    sites: Input | None = None,
) -> tuple[Model, Results]:
    """Train a model and score the same trips. Write the results and the model to `out`."""
    params = _with_sites(resolve(settings), sites)
    _require_room_for_run(out)
    with _storage(params) as storage:
        new = _train(fixes, waybills, labels, storage, params, sites)
        with publishing(out, "results") as staging:
            scored = scoring.score_all(new.prepared.store, new.model, storage, params)
            results = reporting.report(
                new.prepared, new.quality, params, staging, new.model, scored, new.decisions
            )
    new.model.save(out / "model")
    return new.model, results


def demo(out: Path, settings: Settings) -> tuple[Model, Results, dict[str, Any]]:
    """Simulate a fleet and run the whole job on it. Its labels serve only to measure the result."""
    from haulwatch.simulation.fleet import write_fleet

    params, fleet = resolve(settings), out / "fleet"
    _require_room_for_run(out)
    with publishing(fleet, "fleet") as staging:
        write_fleet(params.simulation, staging)
    waybills, sites = fleet / "waybills.csv", fleet / "sites.csv"
    trained, results = run(fleet / "gps", waybills, None, out, settings, sites)
    return trained, results, evaluate([out], [fleet / "labels.csv"], out / "evaluation", settings)


def evaluate(
    scored: list[Path], label_files: list[Path], out: Path, settings: Settings
) -> dict[str, Any]:
    """Write metrics and plots for the pooled trips of scored folders, and return the metrics."""
    params = resolve(settings)
    labels = read_labels(label_files, params.input)
    with publishing(out, "evaluation") as staging:
        figures = evaluating.evaluate(scored, labels, staging, params.report.language)
        _require_a_match(labels, figures["labelled"])
    return figures


def _prepare(
    fixes: Input,
    waybills: Input | None,
    storage: Storage,
    params: Params,
    learned_sites: Sites | None,
    *other_inputs: Input | None,
) -> tuple[Prepared, Quality]:
    given = None if waybills is None else _data(waybills)
    # The files of waybills, labels and sites may lie in the same folder as the fixes.
    others = [_data(each) for each in (given, *other_inputs) if each is not None]
    leave = [path for data in others if isinstance(data, list) for path in data]
    return preparing.prepare_files(_data(fixes), given, storage, params, learned_sites, leave)


def _train(
    fixes: Input,
    waybills: Input | None,
    labels: Input | None,
    storage: Storage,
    params: Params,
    sites: Input | None,
) -> _Trained:
    given = None if labels is None else _data(labels)
    decisions = None if given is None else read_decisions(given, params.input)
    table = None if decisions is None else standing(decisions)
    folders = storage.use_disk()  # The processes that train share the fixes through files.
    judging.import_meanwhile("torch")
    prepared, quality = _prepare(fixes, waybills, storage, params, None, given, sites)
    if table is not None:
        _require_a_match(table, int(attach(prepared.store.table, table)["label"].count()))
    learned = training.learn(prepared.store, table, folders, params)
    return _Trained(Model(learned.manifest, learned.detectors), prepared, quality, decisions)


def _with_sites(params: Params, sites: Input | None) -> Params:
    return params if sites is None else with_sites(params, read_sites(_data(sites), params.input))


def _data(given: Input) -> Data:
    if isinstance(given, pd.DataFrame):
        return given
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(place) for place in given]


def _storage(params: Params) -> Storage:
    return Storage(workers.shared_folder(params))


def _staging(out: Place | None) -> AbstractContextManager[Path | None]:
    return publishing(Path(out), "results") if out else nullcontext()


def _require_room_for_run(out: Path) -> None:
    refuse_to_overwrite(out, "results", RESULT_FILES)
    refuse_to_overwrite(out / "model", "model", model.model_files())


def _require_a_match(labels: LabelTable, matches: int) -> None:
    if len(labels) and not matches:
        raise InputError(
            f"none of the {len(labels):,} labels names one of these trips (first: "
            f"{labels['trip_id'].iloc[0]!r}). Use the ids in trips.csv."
        )

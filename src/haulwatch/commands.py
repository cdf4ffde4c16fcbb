"""What each command does. Each returns the lines to print."""

from collections.abc import Sequence
from pathlib import Path

from haulwatch import jobs
from haulwatch.api import settings_of
from haulwatch.model import Model, model_files
from haulwatch.params import Params, Settings, from_assignments, merged, resolve
from haulwatch.pipeline import reporting
from haulwatch.quality.summary import Quality
from haulwatch.report import terminal
from haulwatch.report.writing import RESULT_FILES
from haulwatch.runtime.atomic import publishing, refuse_to_overwrite
from haulwatch.sources.labels import read_labels

Paths = list[Path] | None


def settings(
    file: Path | None,
    assignments: Sequence[str] | None,
    timezone: str | None = None,
    datum: str | None = None,
    language: str | None = None,
) -> Settings:
    worded = [f"report.language={language}"] if language else []
    assigned = from_assignments([*worded, *(assignments or ())])
    return merged(settings_of(file, timezone, datum), assigned)


def check(gps: list[Path], waybills: Paths, out: Path, given: Settings) -> list[str]:
    return _conclude(gps, waybills, out, resolve(given), None)


def score(
    gps: list[Path], waybills: Paths, model_folder: Path, out: Path, given: Settings
) -> list[str]:
    model = Model.read(model_folder)
    return _conclude(gps, waybills, out, model.scoring_params(given), model)


def train(
    gps: list[Path], waybills: Paths, model_folder: Path, labels: Paths, given: Settings
) -> list[str]:
    params = resolve(given)
    refuse_to_overwrite(model_folder, "model", model_files())
    with (
        publishing(model_folder, "model") as staging,
        jobs.trained(gps, params, waybills, labels) as (folders, model, _),
    ):
        model.write(staging)
        quality = Quality.read(folders.validated)
    return [
        *terminal.of_quality(quality),
        *terminal.of_model(model.manifest),
        f"Model: {model_folder}",
    ]


def run(gps: list[Path], waybills: Paths, out: Path, labels: Paths, given: Settings) -> list[str]:
    params = resolve(given)
    _check_room_for_run(out)
    with jobs.trained(gps, params, waybills, labels) as (folders, model, decisions):
        with publishing(out, "results") as staging:
            results = reporting.conclude(folders, params, model, staging, decisions)
        with publishing(out / "model", "model") as staging:
            model.write(staging)
    return [
        *terminal.of_results(results),
        *terminal.of_top_findings(results),
        *terminal.of_model(model.manifest),
        f"Report: {out / 'report.html'}",
    ]


def demo(out: Path, given: Settings) -> list[str]:
    from haulwatch.simulation.fleet import write_fleet

    params, fleet = resolve(given), out / "fleet"
    _check_room_for_run(out)
    with publishing(fleet, "fleet") as staging:
        write_fleet(params.simulation, staging)
    lines = run([fleet / "gps"], [fleet / "waybills.csv"], out, None, given)
    measured = evaluate([out], [fleet / "labels.csv"], out / "evaluation", given)
    return [
        "Simulated a fleet, whose labels are used only to measure the result.",
        *lines[:-1],
        *measured[:-1],
        lines[-1],
    ]


def evaluate(scored: list[Path], labels: list[Path], out: Path, given: Settings) -> list[str]:
    decisions = read_labels(labels, resolve(given).input)
    with publishing(out, "evaluation") as staging:
        figures = reporting.evaluate(scored, decisions, staging)
        jobs.require_a_match(decisions, figures["labelled"])
    return [*terminal.of_evaluation(figures), f"Plots: {out / 'evaluation.html'}"]


def _check_room_for_run(out: Path) -> None:
    refuse_to_overwrite(out, "results", RESULT_FILES)
    refuse_to_overwrite(out / "model", "model", model_files())


def _conclude(
    gps: list[Path], waybills: Paths, out: Path, params: Params, model: Model | None
) -> list[str]:
    if model:
        refuse_to_overwrite(out, "results", RESULT_FILES)
    with publishing(out, "results") as staging, jobs.prepared(gps, params, waybills) as folders:
        results = reporting.conclude(folders, params, model, staging)
    return [
        *terminal.of_results(results),
        *terminal.of_top_findings(results),
        f"Report: {out / 'report.html'}",
    ]

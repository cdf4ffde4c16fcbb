"""The flows. Each takes the path of a workspace and has DVC bring a stage up to date."""

import json
from pathlib import Path

from prefect import flow

from haulwatch.model import MANIFEST, Manifest
from haulwatch.quality.summary import Quality
from haulwatch.report import terminal
from haulwatch.workspace.paths import Paths

from .artifacts import publish
from .tasks import reproduce


@flow
def ingestion(workspace: Path) -> None:
    """One stage reads, validates and cuts, so this does the work of `validation` too."""
    reproduce(workspace, "cut")


@flow
def validation(workspace: Path) -> None:
    reproduce(workspace, "cut")
    publish("data-quality", terminal.of_quality(Quality.read(Paths(workspace).stages.trips)))


@flow
def deviation_filtering(workspace: Path) -> None:
    """One stage filters and trains, so this does the work of `training` too."""
    reproduce(workspace, "assemble")


@flow
def training(workspace: Path) -> None:
    reproduce(workspace, "assemble")
    manifest = Manifest.model_validate_json((Paths(workspace).stages.model / MANIFEST).read_bytes())
    publish("model", terminal.of_model(manifest))


@flow
def scoring(workspace: Path) -> None:
    reproduce(workspace, "score")
    figures = json.loads((Paths(workspace).evaluation / "metrics.json").read_bytes())
    publish(
        "scores", [f"{figures['suspicious']:,} suspicious trips.", *terminal.of_evaluation(figures)]
    )


@flow
def pipeline(workspace: Path) -> None:
    for step in (validation, training, scoring):
        step(workspace)


FLOWS = {
    step.name: step
    for step in (ingestion, validation, deviation_filtering, training, scoring, pipeline)
}

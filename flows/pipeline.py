"""The flows. Each takes the path of a workspace and expects those before it to have run."""

import json
from pathlib import Path

from prefect import flow

from haulwatch.model import MANIFEST, Manifest
from haulwatch.quality.summary import Quality
from haulwatch.report import terminal
from haulwatch.workspace.graph import STAGES
from haulwatch.workspace.paths import Paths

from .artifacts import publish
from .tasks import reproduce


@flow
def ingestion(workspace: Path) -> None:
    reproduce(workspace, "simulate")
    reproduce(workspace, "ingest")


@flow
def validation(workspace: Path) -> None:
    reproduce(workspace, "validate")
    publish("data-quality", terminal.of_quality(Quality.read(Paths(workspace).stages.validated)))
    reproduce(workspace, "cut")


@flow
def deviation_filtering(workspace: Path) -> None:
    reproduce(workspace, "filter_deviations")


@flow
def training(workspace: Path) -> None:
    for stage in STAGES:
        if stage.startswith("train_"):
            reproduce(workspace, stage)
    reproduce(workspace, "assemble")
    manifest = Manifest.model_validate_json((Paths(workspace).stages.model / MANIFEST).read_bytes())
    publish("model", terminal.of_model(manifest))


@flow
def scoring(workspace: Path) -> None:
    reproduce(workspace, "score")
    reproduce(workspace, "evaluate")
    figures = json.loads((Paths(workspace).evaluation / "metrics.json").read_bytes())
    publish(
        "scores", [f"{figures['suspicious']:,} suspicious trips.", *terminal.of_evaluation(figures)]
    )


_STEPS = (ingestion, validation, deviation_filtering, training, scoring)


@flow
def pipeline(workspace: Path) -> None:
    for step in _STEPS:
        step(workspace)


FLOWS = {step.name: step for step in (*_STEPS, pipeline)}

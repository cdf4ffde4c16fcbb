"""The text of `dvc.yaml`, `params.yaml` and `prefect.yaml`, made from the code."""

import os
from pathlib import Path

import yaml

from haulwatch.params import Params
from haulwatch.workspace.graph import STAGES
from haulwatch.workspace.paths import RELATIVE

GRAPH_HEADING = "# Written by `haulwatch init`, which replaces it. Settings are in params.yaml.\n"
_FLOWS = {
    "scoring": "periodic_scoring",
    "live": "live_scoring",
    "quality": "quality_report",
    "retraining": "retraining",
}
_PLOTS = {
    "roc.csv": ("ROC", "false_positive_rate", "recall"),
    "precision_recall.csv": ("Precision and recall", "recall", "precision"),
    "score_groups.csv": ("Fraud rate in ten score groups", "predicted", "actual"),
}


def graph_text(code: Path, has_store: bool = False) -> str:
    """Return `dvc.yaml`. Every stage depends on `code` as well as on its data.

    Once there is a store, DVC versions that. Caching what stages make of it would add another
    copy of its rows at each retraining.
    """
    # DVC looks for the command on PATH, which lacks the environment unless it was activated.
    path = f'PATH="{RELATIVE.launcher.parent}:.venv/bin:$PATH" ' if os.name == "posix" else ""
    stages = {
        name: {
            "cmd": f"{path}haulwatch stage {name}",
            "deps": [dep.as_posix() for dep in (*stage.deps, code)],
            **({"params": stage.params} if stage.params else {}),
            "outs": [
                {out.as_posix(): {"cache": False}} if has_store else out.as_posix()
                for out in stage.outs
            ],
        }
        for name, stage in STAGES.items()
    }
    plots = [
        {(RELATIVE.evaluation / file).as_posix(): {"title": title, "x": x, "y": y}}
        for file, (title, x, y) in _PLOTS.items()
    ]
    graph = {
        "stages": stages,
        "metrics": [(RELATIVE.evaluation / "metrics.json").as_posix()],
        "plots": plots,
    }
    return GRAPH_HEADING + yaml.safe_dump(
        graph, sort_keys=False, default_flow_style=None, width=100
    )


def deployments_text() -> str:
    """Return `prefect.yaml`, whose build step reads the path and the schedules at deployment."""
    deployments = [
        {
            "name": f"haulwatch-{key}",
            "entrypoint": f"haulwatch.flows.operations.{flow}",
            "work_pool": {"name": "haulwatch"},
            "parameters": {"workspace": "{{ plan.workspace }}"},
            "schedules": [
                {
                    "cron": f"{{{{ plan.{key} }}}}",
                    "timezone": f"{{{{ plan.{key}_zone }}}}",
                    "active": f"{{{{ plan.{key}_on }}}}",
                }
            ],
            "concurrency_limit": {"limit": 1, "collision_strategy": "CANCEL_NEW"},
        }
        for key, flow in _FLOWS.items()
    ]
    document = {
        "build": [{"haulwatch.flows.serving.plan": {"id": "plan"}}],
        "pull": [
            {
                "prefect.deployments.steps.set_working_directory": {
                    "directory": "{{ plan.workspace }}"
                }
            }
        ],
        "deployments": deployments,
    }
    heading = "# Name your work pool below, then: prefect deploy --all. Schedules: params.yaml.\n"
    return heading + yaml.safe_dump(document, sort_keys=False)


def params_text(params: Params) -> str:
    """Return `params.yaml`, with every setting under its description."""
    sections = []
    for name, section in params:
        lines = [f"# {type(section).__doc__}", f"{name}:"]
        for key, value in section.model_dump(mode="json", warnings=False).items():
            if field := type(section).model_fields.get(key):
                lines.append(f"  # {field.description}")
            lines.append(f"  {_inline(key)}: {_inline(value)}")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


def _inline(value: object) -> str:
    """Write a value on one line. It is dumped inside a list, since a bare one gets an end mark."""
    as_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1000)
    return as_list.strip()[1:-1]

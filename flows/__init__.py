"""Prefect flows, which run the stages of a workspace's `dvc.yaml` as tasks.

This is the only package that imports Prefect. It is installed as `haulwatch.flows`.
"""

import os
from pathlib import Path

from haulwatch.errors import InputError
from haulwatch.section import unknown_name
from haulwatch.workspace.runner import require_workspace

# By default, Prefect's temporary server lets any page in the user's browser call it.
os.environ.setdefault("PREFECT_SERVER_CORS_ALLOWED_ORIGINS", "http://127.0.0.1:4200")


def run_flow(name: str, workspace: Path) -> None:
    require_workspace(workspace)
    from .pipeline import FLOWS

    if name not in FLOWS:
        raise InputError(unknown_name("flow", name, FLOWS))
    FLOWS[name](workspace)

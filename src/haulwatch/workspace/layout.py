"""The places in a workspace, relative to its root."""

import logging
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from filelock import FileLock

from haulwatch.errors import InputError
from haulwatch.workspace.permissions import close_workspace

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
DEPLOYMENTS = Path("prefect.yaml")
VERSION = Path("haulwatch-version.txt")
"""Stages depend on it, so that an upgrade reruns them."""
SOURCE = Path("src/haulwatch")
"""In Haulwatch's own repository, stages depend on this instead."""
LAUNCHER = Path(".bin/haulwatch")
SERVER = Path(".prefect")

DATA = Path("data")
INBOX = DATA / "inbox"
GPS = INBOX / "gps"
WAYBILLS = INBOX / "waybills"
LABELS = INBOX / "labels.csv"
SIMULATED = DATA / "simulated"
SCORED = DATA / "scored"
EVALUATION = DATA / "evaluation"
RESULTS = DATA / "results"

STORE = DATA / "store"
BATCHES = STORE / "batches"
MODELS = STORE / "models"
JOURNAL = STORE / "journal"
REGISTER = STORE / "store.json"
STORED_LABELS = STORE / "labels.csv"
STORE_POINTER = DATA / "store.dvc"
HISTORY = DATA / "history.txt"
"""Names the last batch. Stages depend on this, since the store need not exist."""


log = logging.getLogger(__name__)


def require_workspace(root: Path) -> None:
    if not (root / GRAPH).is_file() or not (root / DATA).is_dir():
        raise InputError(f"{root}: is not a workspace. Make one with `haulwatch init DIR`.")


def has_store(root: Path = Path()) -> bool:
    """Here, or in the DVC remote."""
    return (root / BATCHES).exists() or (root / STORE_POINTER).exists()


@contextmanager
def entered(root: Path) -> Iterator[None]:
    """Work in a workspace, once no other command does."""
    require_workspace(root)
    close_workspace(root)
    log.info("Waiting for any other command in this workspace")
    with FileLock(root.absolute() / DATA / ".lock"), chdir(root):
        log.info("Starting")
        yield

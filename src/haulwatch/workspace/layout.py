"""The places in a workspace, relative to its root."""

from pathlib import Path

from haulwatch.stages.folders import Folders

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
VERSION = Path("haulwatch-version.txt")
"""Stages depend on it, so that an upgrade reruns them."""
SOURCE = Path("src/haulwatch")
"""In Haulwatch's own repository, stages depend on this instead."""
LAUNCHER = Path(".bin/haulwatch")

DATA = Folders(Path("data"))
INBOX = DATA.root / "inbox"
GPS = INBOX / "gps"
WAYBILLS = INBOX / "waybills"
LABELS = INBOX / "labels.csv"
SIMULATED = DATA.root / "simulated"
SCORED = DATA.root / "scored"
EVALUATION = DATA.root / "evaluation"

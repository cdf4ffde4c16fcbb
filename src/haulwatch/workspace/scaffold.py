"""Make a workspace, or bring one up to the installed version."""

import shutil
import subprocess
import sysconfig
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from haulwatch.errors import InputError
from haulwatch.params import from_file, resolve
from haulwatch.publishing import write_text
from haulwatch.workspace import documents, layout
from haulwatch.workspace.runner import dvc
from haulwatch.workspace.store import history

_DVC_CONFIG = """\
[core]
    analytics = false
    check_update = false
{no_scm}[studio]
    offline = true
"""
_KEPT_FROM_GIT = {
    layout.DATA: "# Tracks and results are confidential: git never sees them.\n"
    "/*\n!/.gitignore\n!/history.txt\n!/store.dvc\n"
    "!/inbox/\n/inbox/**\n!/inbox/*/\n!/inbox/*/.gitkeep\n",
    layout.LAUNCHER.parent: "*\n",
}


def create(root: Path, git: bool | None) -> None:
    """With `git` None, git is used if the folder already lies in a repository."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root}: is a file. Name a folder for the workspace.")
    graph = root / layout.GRAPH
    if graph.exists() and not graph.read_text("utf-8").startswith(documents.GRAPH_HEADING):
        raise InputError(f"{graph}: belongs to another pipeline. Name another folder.")
    _write_params(root / layout.PARAMS)
    for folder in (layout.GPS, layout.WAYBILLS):
        _write_if_absent(root / folder / ".gitkeep", "")
    for folder, patterns in _KEPT_FROM_GIT.items():
        _ignore(root / folder / ".gitignore", patterns)
    _write_if_absent(root / layout.HISTORY, history.marker(0))
    _write_if_absent(root / layout.DEPLOYMENTS, documents.deployments_text())
    if not (root / ".dvc").exists():
        _init_dvc(root, git)

    if not (root / layout.SOURCE).is_dir():
        write_text(root / layout.VERSION, version("haulwatch") + "\n")
        _link_launcher(root / layout.LAUNCHER)
    _write_graph(root)


def adopt_store() -> None:
    """In the current workspace, once: from now on DVC versions the store."""
    if layout.has_store() and "cache: false" not in layout.GRAPH.read_text("utf-8"):
        _write_graph(Path())


def _write_graph(root: Path) -> None:
    code = layout.SOURCE if (root / layout.SOURCE).is_dir() else layout.VERSION
    write_text(root / layout.GRAPH, documents.graph_text(code, layout.has_store(root)))


def _write_params(path: Path) -> None:
    """An existing file is rewritten only if it lacks a setting, which DVC would refuse."""
    settings = from_file(path) if path.exists() else {}
    params = resolve(settings)
    if any(key not in settings.get(name, {}) for name, section in params for key, _ in section):
        path.parent.mkdir(parents=True, exist_ok=True)
        if settings:
            shutil.copy(path, path.with_suffix(".yaml.old"))
        write_text(path, documents.params_text(params))


def _init_dvc(root: Path, git: bool | None) -> None:
    holder = next((p for p in (root, *root.resolve().parents) if (p / ".git").exists()), None)
    if git and not holder:
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        holder = root
    if git is False or not holder:
        dvc(root, "init", "--no-scm")
    else:
        dvc(root, "init", *["--subdir"] * (holder != root))
    no_scm = "    no_scm = true\n" * (git is False or not holder)
    (root / ".dvc" / "config").write_text(_DVC_CONFIG.format(no_scm=no_scm), "utf-8")
    # DVC leaves this out when there is no git, but a later `git init` must not take the cache.
    _ignore(root / ".dvc" / ".gitignore", "/config.local\n/tmp\n/cache\n")
    _ignore(root / ".dvcignore", "__pycache__/\n")


def _link_launcher(launcher: Path) -> None:
    if script := shutil.which("haulwatch", path=sysconfig.get_path("scripts")):
        launcher.unlink(missing_ok=True)
        # Windows needs a privilege for links, and finds the command anyway.
        with suppress(OSError):
            launcher.symlink_to(script)


def _ignore(path: Path, patterns: str) -> None:
    _write_if_absent(path, "")
    present = path.read_text("utf-8")
    if patterns not in present:
        path.write_text(f"{present.rstrip()}\n{patterns}".lstrip(), "utf-8")


def _write_if_absent(path: Path, text: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")

"""Make a workspace, or bring one up to the installed version."""

import shutil
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

from haulwatch.params import from_file, resolve
from haulwatch.runtime.atomic import write_text
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.scratch import PREFIX
from haulwatch.workspace import documents
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.graph import version_text
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.store.ingesting import write_batch_count

_DVC_CONFIG = """\
[core]
    analytics = false
    check_update = false
{no_scm}[studio]
    offline = true
"""
_FORMAT_1_STAGE = "haulwatch stage ingest"
_DATA_IGNORED = (
    "# Tracks and results are confidential: git never sees them.\n"
    "/*\n!/.gitignore\n!/history.txt\n!/store.dvc\n"
    "!/inbox/\n/inbox/**\n!/inbox/*/\n!/inbox/*/.gitkeep\n"
)


def create(paths: Paths, git: bool | None) -> None:
    """Write the files of a workspace. By default it uses git if it lies in a repository."""
    if paths.root.exists() and not paths.root.is_dir():
        raise InputError(f"{paths.root}: is a file. Name a folder for the workspace.")
    heading = documents.GRAPH_HEADING
    if not heading.startswith(_text(paths.graph)[: len(heading)]):
        raise InputError(f"{paths.graph}: belongs to another pipeline. Name another folder.")
    _write_params(paths.params)
    if not paths.batch_count.exists():
        write_batch_count(paths, 0)
    if not paths.dvc.exists():
        _init_dvc(paths, git)
    if not paths.source.is_dir():
        write_text(paths.version, version_text())
        _link_launcher(paths.launcher)
    paths.graph.unlink(missing_ok=True)
    mend(paths)


def mend(paths: Paths) -> None:
    """Write each generated file that is missing or cut short. Keep any that the user has edited."""
    for folder in (paths.gps, paths.waybills):
        _complete(folder / ".gitkeep", "")
    _ignore(paths.data / ".gitignore", _DATA_IGNORED)
    _ignore(paths.launcher.parent / ".gitignore", "*\n")
    # DVC leaves this out when there is no git, but a later `git init` must not take the cache.
    _ignore(paths.dvc / ".gitignore", "/config.local\n/tmp\n/cache\n")
    _ignore(paths.root / ".dvcignore", "__pycache__/\n")
    _ignore(paths.root / ".dvcignore", f"{PREFIX}*\n.haulwatch.lock\n")
    _complete(paths.dvc / "config", _dvc_config(has_git=_git_root(paths.root) is not None))
    _complete(paths.deployments, documents.deployments_text())
    if not paths.source.is_dir():
        _complete(paths.version, version_text())
    if "path: store\n" not in _text(paths.store_pointer):
        paths.store_pointer.unlink(missing_ok=True)  # DVC writes it again.

    code = RELATIVE.source if paths.source.is_dir() else RELATIVE.version
    graph = documents.graph_text(code, paths.has_store())
    present = _text(paths.graph)
    if _FORMAT_1_STAGE in present or (paths.has_store() and "cache: false" not in present):
        write_text(paths.graph, graph)  # Once there is a store, DVC versions that and no stage.
    _complete(paths.graph, graph)


def _write_params(path: Path) -> None:
    """Write `params.yaml`, unless it already has every setting, as DVC demands."""
    settings = from_file(path) if path.exists() else {}
    params = resolve(settings)
    if any(key not in settings.get(name, {}) for name, section in params for key, _ in section):
        path.parent.mkdir(parents=True, exist_ok=True)
        if settings:
            shutil.copy(path, path.with_suffix(".yaml.old"))
        write_text(path, documents.params_text(params))


def _init_dvc(paths: Paths, git: bool | None) -> None:
    root, holder = paths.root, None if git is False else _git_root(paths.root)
    if git and not holder:
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        holder = root
    if holder:
        dvc(root, "init", *([] if holder == root else ["--subdir"]))
    else:
        dvc(root, "init", "--no-scm")
    (paths.dvc / "config").write_text(_dvc_config(has_git=holder is not None), "utf-8")


def _git_root(root: Path) -> Path | None:
    return next(
        (path for path in (root, *root.resolve().parents) if (path / ".git").exists()), None
    )


def _dvc_config(has_git: bool) -> str:
    return _DVC_CONFIG.format(no_scm="" if has_git else "    no_scm = true\n")


def _link_launcher(launcher: Path) -> None:
    if script := shutil.which("haulwatch", path=sysconfig.get_path("scripts")):
        launcher.parent.mkdir(exist_ok=True)
        launcher.unlink(missing_ok=True)
        # Windows needs a privilege for links, and finds the command anyway.
        with suppress(OSError):
            launcher.symlink_to(script)


def _ignore(path: Path, patterns: str) -> None:
    if patterns not in (present := _text(path)):
        rest = "" if patterns.startswith(present) else present.rstrip() + "\n"
        write_text(path, rest + patterns)


def _complete(path: Path, text: str) -> None:
    present = _text(path)
    if not path.exists() or (text.startswith(present) and text != present):
        write_text(path, text)


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""

"""Signals, permissions and caches, for a job that runs with nobody watching."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import inboxes
import processes
import pytest
import samples
from samples import wait_for

import haulwatch
from haulwatch.runtime import caches
from haulwatch.workspace.paths import RELATIVE
from haulwatch.workspace.workspace import Workspace

HAULWATCH = [sys.executable, "-m", "haulwatch"]


@pytest.fixture
def umask():
    """Start from the usual umask, which an earlier command in this process may have narrowed."""
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def start(tmp_path):
    """Start a command as a service account. It is killed if it outlives the test."""
    started = []

    def run(*command, cwd=tmp_path):
        environment = processes.service_environment(tmp_path)
        started.append(subprocess.Popen(command, cwd=cwd, env=environment))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_training_processes_end_with_their_parent(start, tmp_path, number):
    samples.drive().to_csv(tmp_path / "gps.csv", index=False)
    in_parallel = (
        "from haulwatch import cli; from haulwatch.pipeline import workers; "
        "workers.PARALLEL_FROM_FIXES = 0; workers.THREADS = 3"
    )
    job = start(sys.executable, "-c", f"{in_parallel}; cli.main()", "run", "gps.csv", "--out", "o")
    wait_for(lambda: len(processes.running(job, "LokyProcess")) == 2)
    family = processes.family(job)
    assert {mode(folder) for folder in processes.scratch_folders(tmp_path)} == {0o700}
    job.send_signal(number)
    assert job.wait(30) == -number
    wait_for(lambda: not processes.alive(family), timeout_s=30)
    if number == signal.SIGTERM:
        assert list((tmp_path / "tmp").iterdir()) == processes.scratch_folders(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL])
def test_a_stage_ends_with_the_command_that_ran_dvc(start, tmp_path, number):
    """The stage is a small one that waits, so the signal always arrives in the middle of it."""
    root = inboxes.new_workspace(tmp_path / "fleet")
    samples.write(
        root / "stage.py",
        "import time\nfrom haulwatch.runtime.scratch import scratch\n"
        "with scratch() as work:\n    (work / 'tracks').touch()\n    time.sleep(100)\n",
    )
    samples.write(root / RELATIVE.graph, "stages: {wait: {cmd: python stage.py}}")
    code = (
        "import signal; from haulwatch import cli; from haulwatch.workspace.dvc import dvc\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "cli.app.command('repro')(lambda: dvc('.', 'repro')); cli.main()"
    )
    command = start(sys.executable, "-c", code, "repro", cwd=root)
    wait_for(lambda: list(tmp_path.glob("tmp/*/work/tracks")), timeout_s=60)
    family = processes.family(command)
    command.send_signal(number)
    assert command.wait(30) != 0
    if number == signal.SIGKILL:
        wait_for(lambda: not processes.alive(family), timeout_s=30)
    assert processes.alive(family) == processes.scratch_folders(tmp_path) == []


def test_a_host_program_keeps_its_signal_handlers_and_its_children(start, tmp_path):
    code = """if True:
        import os, signal, subprocess, time
        from haulwatch.runtime.scratch import scratch
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with scratch():
            os.kill(os.getpid(), signal.SIGHUP)
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        subprocess.Popen(["sleep", "100"])
        with scratch() as work:
            (work / "tracks").touch()
            time.sleep(100)
    """
    host = start(sys.executable, "-c", code)
    wait_for(lambda: list(tmp_path.glob("tmp/*/work/tracks")), timeout_s=30)
    (child,) = processes.family(host)
    host.terminate()
    assert host.wait(30) == -signal.SIGTERM
    assert processes.scratch_folders(tmp_path) == []
    assert processes.alive([child]) == [child]
    child.kill()


def test_a_read_only_installation_with_no_home_caches_its_kernels_in_private(start, tmp_path):
    site = tmp_path / "site"
    package = Path(haulwatch.__file__).parent
    shutil.copytree(package, site / "haulwatch", ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    # Root ignores permissions, unless it gives that power up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    code = "import numba, numpy, haulwatch; haulwatch.dtw_matrix([numpy.eye(2)] * 2)"
    assert start(*unprivileged, sys.executable, "-c", code, cwd=site).wait() == 0
    subprocess.run(["chmod", "-R", "u+w", site], check=True)
    (cache,) = (tmp_path / "tmp").iterdir()
    assert mode(cache) == 0o700
    assert list(cache.rglob("*.nbi"))


@pytest.mark.parametrize("trap", ["open folder", "link", "open parent"])
def test_a_cache_in_which_another_user_could_plant_files_is_not_used(tmp_path, monkeypatch, trap):
    for folder in ("caches", "tmp"):
        (tmp_path / folder).mkdir(0o700)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    usual = [tmp_path / "caches/haulwatch", tmp_path / f"tmp/haulwatch-cache-{os.geteuid()}"]
    assert caches.private_folder.__wrapped__() == usual[0]
    usual[0].rmdir()
    for folder in usual:
        if trap == "link":
            folder.symlink_to(tmp_path)
        else:
            folder.mkdir(0o700)
            (folder if trap == "open folder" else folder.parent).chmod(0o777)
    chosen = caches.private_folder.__wrapped__()
    assert chosen not in usual
    assert mode(chosen) == 0o700


@pytest.mark.parametrize("mask", [0o022, 0o002, 0o077])
def test_a_saved_model_is_closed_to_others_only(model, tmp_path, umask, mask):
    os.umask(mask)
    model.save(tmp_path / "model")
    assert os.umask(mask) == mask
    written = [tmp_path / "model", *(tmp_path / "model").rglob("[!.]*")]
    assert {mode(path) for path in written} == {0o770 & ~mask, 0o660 & ~mask}


def test_results_are_closed_to_others_in_a_folder_that_stays_as_it_was(command, tmp_path, umask):
    samples.write(tmp_path / "b.csv", samples.B_CSV)
    (tmp_path / "out").mkdir()
    assert command("check", "b.csv", "--out", "out")[0] == 0
    assert mode(tmp_path / "out") == 0o755
    assert mode(tmp_path / "out/report.html") == 0o640
    assert processes.open_to_others(tmp_path / "out") == []


def test_a_workspace_its_cache_and_its_remote_are_closed_to_others(start, tmp_path, umask):
    root, shelf = tmp_path / "fleet", tmp_path / "shelf"
    inboxes.new_workspace(root, model=haulwatch.train(samples.north((60, 0))))
    export = inboxes.drop(root, "first.csv", samples.drive())

    def dvc(*arguments):
        subprocess.run([sys.executable, "-m", "dvc", *arguments], cwd=root, check=True)

    def readable():
        folders = [root / RELATIVE.data, root / ".dvc", shelf]
        return [file for folder in folders for file in processes.open_to_others(folder)]

    dvc("remote", "add", "--default", "shelf", "../shelf")
    Workspace(root).update()
    dvc("push")
    assert len([file for file in shelf.rglob("*") if file.is_file()]) > 1
    assert readable() == []

    # Earlier versions left everything open, and so does a fresh clone.
    for arguments in (["init", "."], ["update"], ["stage", "cut"]):
        subprocess.run(["chmod", "-R", "o+rX", root, shelf], check=True)
        assert readable()
        assert start(*HAULWATCH, *arguments, cwd=root).wait() == 0
        assert readable() == []
        assert mode(root / RELATIVE.results / "report.html") == 0o640
    assert mode(export) == 0o644

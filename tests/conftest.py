import shutil
import sys

import inboxes
import pytest
import samples

import haulwatch
from haulwatch import cli
from haulwatch.workspace import updating


@pytest.fixture(scope="session")
def fleet():
    return samples.fleet()


@pytest.fixture(scope="session")
def model(fleet):
    return haulwatch.train(fleet[0])


@pytest.fixture(scope="session")
def model_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    model.save(folder)
    return folder


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in `tmp_path`. Gives the exit code and the output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["haulwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def empty_workspace(tmp_path_factory):
    model = haulwatch.train(samples.north((60, 0)))
    return inboxes.new_workspace(tmp_path_factory.mktemp("empty"), model=model)


@pytest.fixture
def root(empty_workspace, tmp_path):
    """With a model that has learned nothing."""
    return shutil.copytree(empty_workspace, tmp_path / "workspace", symlinks=True)


@pytest.fixture
def without_versioning(monkeypatch):
    """Skip `dvc add`, which takes a second."""
    monkeypatch.setattr(updating, "track_store", lambda paths: [])

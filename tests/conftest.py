import sys

import pytest
import samples

import haulwatch
from haulwatch import cli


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

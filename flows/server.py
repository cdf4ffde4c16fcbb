"""A Prefect server of the workspace's own, on loopback and behind a password.

By default Prefect's server asks for none, so any page in the user's browser could drive it.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from prefect.context import SettingsContext, get_settings_context
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import Settings, get_current_settings

from haulwatch.runtime import privacy, stopping
from haulwatch.runtime.atomic import write_text
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.memory import tune_process
from haulwatch.workspace.paths import RELATIVE

HOST = "127.0.0.1"
START_S, STOP_S = 120, 20
PASSWORD = RELATIVE.server / "password"


@contextmanager
def some_server(workspace: Path, port: int | None, keep_runs_days: int) -> Iterator[str | None]:
    """Use the user's server if Prefect is set up with one. Else start ours and yield its address.

    Port 0 stands for any free one. So does None, for a server that nobody will visit.
    """
    if get_current_settings().api.url:
        yield None
        return
    home = workspace.absolute() / RELATIVE.server
    home.mkdir(mode=0o700, exist_ok=True)
    privacy.close(home)
    (home / ".gitignore").write_text("*\n", "utf-8")
    has_visitors = port is not None
    password, port = _password(workspace / PASSWORD), _free(port or 0)
    address = f"http://{HOST}:{port}"
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "true",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": str(keep_runs_days * 86_400),
        # httpx refuses to start with some values of ALL_PROXY, even for a host that is exempt.
        "all_proxy": "",
    }
    if not has_visitors:  # Both take seconds, and the flows use neither.
        settings |= {"PREFECT_UI_ENABLED": "false", "PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
    with _applied(settings), _running(port, home / "server.log"):
        yield address


def _password(file: Path) -> str:
    """A file that a power cut left empty gets a new password, as a missing one does."""
    if not (file.exists() and file.read_text("utf-8").strip()):
        write_text(file, f"haulwatch:{secrets.token_urlsafe(18)}")
    return file.read_text("utf-8").strip()


def _free(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError):
        raise InputError(f"port {port} is not free. Name another with --port.") from None


@contextmanager
def _applied(settings: dict[str, str]) -> Iterator[None]:
    """Apply the settings in this process, and in those that it starts."""
    before = os.environ.copy()
    os.environ.update(settings)
    try:
        with SettingsContext(profile=get_settings_context().profile, settings=Settings()):
            yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _running(port: int, log: Path) -> Iterator[None]:
    """Run the server in its own session, so that Ctrl-C stops it only after the runs report."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(port)],
            env=os.environ | stopping.child_environment(),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_S
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise OSError(
                    f"the Prefect server did not start. See {log}. If its database is damaged, "
                    f"delete {log.with_name('prefect.db')}*, which holds only the history of runs."
                )
            time.sleep(0.2)
        yield
    finally:
        _deliver()
        with suppress(subprocess.TimeoutExpired):
            server.communicate(timeout=STOP_S)
        server.kill()


def _deliver() -> None:
    """Prefect sends logs and task states in the background, and would lose them with the server."""
    APILogWorker.drain_all(timeout=STOP_S)
    EventsWorker.drain_all(timeout=STOP_S)


def _answers(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://{HOST}:{port}/api/health", trust_env=False).is_success
    return False


def _serve(port: int) -> None:
    """Serve until standard input closes, which it also does if the parent is killed."""
    tune_process()
    import threading

    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(), HOST, port, log_level="warning"))

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))

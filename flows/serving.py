"""Run a flow once, or serve the scheduled ones."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import get_client
from prefect import serve as serve_deployments
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from haulwatch.params import Params, from_file, resolve
from haulwatch.runtime import stopping
from haulwatch.runtime.errors import InputError
from haulwatch.runtime.scratch import scratch
from haulwatch.runtime.section import unknown_name
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.paths import RELATIVE, Paths
from haulwatch.workspace.permissions import close_workspace
from haulwatch.workspace.workspace import Workspace

from . import recovery
from .operations import SCHEDULED
from .server import PASSWORD, some_server

_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)
_FLOW_LOCK = RELATIVE.data / ".flow-lock"
"""`haulwatch flow` holds this, which tells `serve` that its run is alive."""


def run_once(name: str, workspace: Path) -> None:
    from .pipeline import FLOWS

    Workspace(workspace).require()
    flows = FLOWS | {scheduled.name: scheduled for scheduled in SCHEDULED.values()}
    if name not in flows:
        raise InputError(unknown_name("flow", name, flows))
    keep_runs_days = _params(workspace).schedule.keep_runs_days
    with FileLock(workspace.absolute() / _FLOW_LOCK), ThreadPoolExecutor(1) as meanwhile:
        if name in FLOWS:
            meanwhile.submit(_run_first_stage, workspace)
        with some_server(workspace, None, keep_runs_days):
            flows[name](workspace.absolute())


def _run_first_stage(workspace: Path) -> None:
    """Use the seconds in which the server starts. If this fails, the task will say why."""
    with Workspace(workspace).locked():
        dvc(workspace, "repro", "cut")


def serve(workspace: Path, port: int, say: Callable[[list[str]], None]) -> None:
    """Serve until Ctrl-C, SIGTERM or SIGHUP."""
    Workspace(workspace).require()
    close_workspace(Paths(workspace))
    workspace, schedules = workspace.resolve(), _schedules(workspace)
    try:
        only_one = FileLock(workspace / RELATIVE.data / ".serve-lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"{workspace}: is being served already.") from None
    _stop_gracefully_on_signals()
    os.environ.update(stopping.child_environment())
    stops = suppress(KeyboardInterrupt, asyncio.CancelledError)
    keep_runs_days = _params(workspace).schedule.keep_runs_days
    with (
        only_one,
        stops,
        _private_temporary_folder(),
        some_server(workspace, port, keep_runs_days) as address,
        _review_desk(workspace, say),
    ):
        deployments: list[Any] = [
            flow.to_deployment(
                _deployment_name(workspace),
                schedules=[schedules[key]] if key in schedules else [],
                parameters={"workspace": str(workspace)},
                concurrency_limit=_ONE_AT_A_TIME,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for key, flow in SCHEDULED.items()
        ]
        ids = dict(zip(SCHEDULED, (deployment.apply() for deployment in deployments), strict=True))
        _recover(workspace, ids, is_own_server=address is not None)
        say([f"{SCHEDULED[key].name}: {s.cron} ({s.timezone})" for key, s in schedules.items()])
        if address:
            say([f"Prefect is at {address}. Its password is in {workspace / PASSWORD}."])
        serve_deployments(*deployments, print_starting_message=False)


@contextmanager
def _review_desk(workspace: Path, say: Callable[[list[str]], None]) -> Iterator[None]:
    """The schedules go on without the desk if that runs already, or if its port is taken."""
    from haulwatch.review.serving import running

    with ExitStack() as stack:
        try:
            stack.enter_context(running(workspace, None, say))
        except InputError as error:
            say([f"The review desk was not started: {error}"])
        yield


def plan() -> dict[str, str | bool]:
    """A build step of `prefect.yaml`: the workspace in the current folder, and its schedules."""
    workspace = Path.cwd()
    schedules, values = _schedules(workspace), dict[str, str | bool]()
    for key in SCHEDULED:
        own = schedules.get(key, Cron("0 0 1 1 *", timezone="UTC"))
        values |= {
            key: str(own.cron),
            f"{key}_zone": str(own.timezone),
            f"{key}_on": key in schedules,
        }
    return values | {"workspace": str(workspace)}


def _stop_gracefully_on_signals() -> None:
    """Prefect's runner takes over SIGTERM to cancel its runs, so SIGHUP is turned into that."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


@contextmanager
def _private_temporary_folder() -> Iterator[None]:
    """Prefect's runner works in `runner_storage` there, which must not be another user's folder."""
    before = tempfile.tempdir
    with scratch() as work:
        tempfile.tempdir = str(work)
        try:
            yield
        finally:
            tempfile.tempdir = before


def _recover(workspace: Path, ids: dict[str, UUID], is_own_server: bool) -> None:
    """Only one `serve` runs in a workspace, so the unfinished runs of its deployments are dead."""
    interrupted = recovery.crash_unfinished_runs(list(ids.values()))
    recovery.free_slots(list(ids.values()))
    if is_own_server:
        with suppress(Timeout), FileLock(workspace / _FLOW_LOCK, timeout=0):
            recovery.crash_unfinished_runs(None)
    # Retraining waits for its schedule. If it exhausted the memory, it would do so at every start.
    if ids["scoring"] in interrupted:
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(ids["scoring"])


def _params(workspace: Path) -> Params:
    return resolve(from_file(workspace / RELATIVE.params))


def _deployment_name(workspace: Path) -> str:
    """Workspaces that share a server must not take each other's deployments."""
    plain = "".join(c for c in workspace.name if c.isalnum() or c in "-_")
    return f"{plain}-{sha256(bytes(workspace)).hexdigest()[:6]}"


def _schedules(workspace: Path) -> dict[str, Schedule]:
    params, schedules = _params(workspace), {}
    for key in SCHEDULED:
        if cron := params.cron(key):
            try:
                schedules[key] = Cron(cron, timezone=params.schedule.timezone or params.input.zone)
            except ValueError:
                raise InputError(
                    f"parameter schedule.{key} is {cron!r}: expected cron, such as '0 6 * * *'."
                ) from None
    return schedules

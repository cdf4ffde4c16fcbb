"""Run a flow once, or serve the scheduled ones."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prefect import serve as serve_deployments
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from haulwatch.errors import InputError
from haulwatch.params import from_file, resolve
from haulwatch.section import unknown_name
from haulwatch.workspace import layout

from .operations import SCHEDULED
from .server import PASSWORD, some_server

_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


def run_once(name: str, workspace: Path) -> None:
    from .pipeline import FLOWS

    layout.require_workspace(workspace)
    flows = FLOWS | {scheduled.name: scheduled for scheduled in SCHEDULED.values()}
    if name not in flows:
        raise InputError(unknown_name("flow", name, flows))
    with some_server(workspace, port=0):
        flows[name](workspace.absolute())


def serve(workspace: Path, port: int, say: Callable[[list[str]], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    layout.require_workspace(workspace)
    workspace, schedules = workspace.resolve(), _schedules(workspace)
    try:
        only_one = FileLock(workspace / layout.DATA / ".serve-lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"{workspace}: is being served already.") from None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stops = suppress(KeyboardInterrupt, asyncio.CancelledError)
    with only_one, stops, some_server(workspace, port) as address:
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
        say([f"{SCHEDULED[key].name}: {s.cron} ({s.timezone})" for key, s in schedules.items()])
        if address:
            say([f"Prefect is at {address}. Its password is in {workspace / PASSWORD}."])
        serve_deployments(*deployments, print_starting_message=False)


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


def _deployment_name(workspace: Path) -> str:
    """Workspaces that share a server must not take each other's deployments."""
    plain = "".join(c for c in workspace.name if c.isalnum() or c in "-_")
    return f"{plain}-{sha256(bytes(workspace)).hexdigest()[:6]}"


def _schedules(workspace: Path) -> dict[str, Schedule]:
    params, schedules = resolve(from_file(workspace / layout.PARAMS)), {}
    for key in SCHEDULED:
        if cron := getattr(params.schedule, key):
            try:
                schedules[key] = Cron(cron, timezone=params.schedule.timezone or params.input.zone)
            except ValueError:
                raise InputError(
                    f"parameter schedule.{key} is {cron!r}: expected cron, such as '0 6 * * *'."
                ) from None
    return schedules

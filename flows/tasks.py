"""Our work as Prefect tasks."""

from pathlib import Path
from typing import Any

from prefect import State, get_run_logger, task
from prefect.cache_policies import NO_CACHE

from haulwatch.runtime.errors import InputError
from haulwatch.workspace.dvc import dvc
from haulwatch.workspace.workspace import Workspace


def _is_worth_retrying(_task: object, _run: object, state: State[Any]) -> bool:
    """A held lock or a busy disk may go away by itself, but bad input will not."""
    return not isinstance(state.result(raise_on_failure=False), InputError)


# The work itself decides whether there is anything to do, so Prefect must not cache.
retried = task(
    cache_policy=NO_CACHE,
    retries=2,
    retry_delay_seconds=[5, 30],
    retry_condition_fn=_is_worth_retrying,
)


def _reproduce(workspace: Path, stage: str) -> None:
    with Workspace(workspace).locked():
        get_run_logger().info("%s", dvc(workspace, "repro", stage).strip())


reproduce = retried(_reproduce).with_options(name="reproduce", task_run_name="{stage}")

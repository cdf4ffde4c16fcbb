"""Clear up the runs that a kill or a power cut left unfinished.

Prefect keeps such a run "Running" for ever. The run also keeps its deployment's only concurrency
slot, because the slot is in the database while the lease that would free it was in memory.
"""

from collections.abc import Sequence
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.objects import StateType
from prefect.states import Crashed

_UNFINISHED = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
_MESSAGE = "Its process ended without a result, as happens in a kill or a power cut."


def crash_unfinished_runs(deployment_ids: Sequence[UUID] | None) -> set[UUID | None]:
    """Mark the unfinished runs of these deployments as crashed, or with None those of the server.

    The caller must know that none of them is alive. Returns the deployments that had such a run.
    """
    unfinished = filters.FlowRunFilter(
        state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=_UNFINISHED))
    )
    if deployment_ids is not None:
        unfinished.deployment_id = filters.FlowRunFilterDeploymentId(any_=list(deployment_ids))
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(flow_run_filter=unfinished)
        for run in runs:
            of_run = filters.FlowRunFilter(id=filters.FlowRunFilterId(any_=[run.id]))
            for task in client.read_task_runs(flow_run_filter=of_run):
                if task.state_type in _UNFINISHED:
                    client.set_task_run_state(task.id, Crashed(message=_MESSAGE), force=True)
            client.set_flow_run_state(run.id, Crashed(message=_MESSAGE), force=True)
    return {run.deployment_id for run in runs}


def free_slots(deployment_ids: Sequence[UUID]) -> None:
    """A slot can stay taken with no run to show for it, so each count is set to zero."""
    with get_client(sync_client=True) as client:
        for deployment_id in deployment_ids:
            if limit := client.read_deployment(deployment_id).global_concurrency_limit:
                client.update_global_concurrency_limit(
                    limit.name, GlobalConcurrencyLimitUpdate(active_slots=0)
                )

"""Put the flows on their schedules and run them as they come due."""

from functools import partial
from typing import Any, cast

from prefect import serve
from prefect.deployments import run_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from db.workspace import Workspace
from flows.requested import answering_requests
from flows.scheduled import delivery_retries, health, retraining, this_week
from yieldops.config.schedule import Schedule

RETRAINING_DAYS_LATER = 3


def deployments(schedule: Schedule, name: str) -> list[RunnerDeployment]:
    crons: dict[Any, str] = {
        this_week: schedule.cron(),
        retraining: schedule.cron(RETRAINING_DAYS_LATER),
        delivery_retries: "10,40 * * * *",
        health: "25 * * * *",
    }
    return [
        cast(
            RunnerDeployment,
            flow.to_deployment(
                name,
                schedules=[Cron(cron, timezone=schedule.timezone.key)],
                entrypoint_type=EntrypointType.MODULE_PATH,
            ),
        )
        for flow, cron in crons.items()
    ]


def serve_schedules(workspace: Workspace) -> None:
    """Until stopped. A health check comes first, to catch up on a week that was missed."""
    name = workspace.home.name
    scheduled = deployments(workspace.config.schedule, name)
    for entry in scheduled:
        entry.apply()
    run_deployment(f"{health.name}/{name}", timeout=0)
    with answering_requests(
        workspace.database, partial(run_deployment, f"{this_week.name}/{name}", timeout=0)
    ):
        serve(*scheduled, pause_on_shutdown=False, print_starting_message=False, limit=3)

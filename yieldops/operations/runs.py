"""Ask for a run, and say how runs stand."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from db.engine.locks import SCHEDULE, locked_since
from db.queries.forecasts.run_requests import add_request, waiting_request
from db.queries.forecasts.runs import recent_runs
from db.queries.records.recent_edits import count_unread_edits
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.operations.changes import author

Outcome = Literal["under way", "done", "problems", "stopped", "killed"]

RUNS_SHOWN = 12
USUAL_START = timedelta(minutes=3)


@dataclass(frozen=True)
class RunStatus:
    runs: list[Any]
    """The newest rows of the table `run`, newest first."""
    is_running: bool
    waited: timedelta | None
    """For how long a request has been waiting, if one is."""
    is_scheduled: bool
    """Whether `yieldops serve` is up, and so answers requests."""
    unread_changes: int

    @property
    def current(self) -> Any:
        return next((run for run in self.runs if self.outcome(run) == "under way"), None)

    @property
    def is_starting(self) -> bool:
        return self.waited is not None and self.is_scheduled

    @property
    def is_late(self) -> bool:
        return self.waited is not None and self.waited > USUAL_START and not self.is_running

    def outcome(self, run: Any) -> Outcome:
        """A run that is killed, or loses its database, cannot record its end."""
        if run.finished_at is None:
            return "under way" if self.is_running and run.id == self.runs[0].id else "killed"
        return "stopped" if run.stopped else "problems" if run.problems else "done"


def run_status(workspace: Workspace) -> RunStatus:
    with workspace.whole.transaction() as connection:
        request, is_scheduled = waiting_request(connection), bool(locked_since(connection, SCHEDULE))
        was_running = locked_since(connection)
    with workspace.transaction() as connection:
        runs, unread = recent_runs(connection, RUNS_SHOWN), count_unread_edits(connection)
        # Asked before and after, so that a run that begins or ends just now is not taken for killed.
        is_running = bool(was_running or locked_since(connection))
    return RunStatus(list(runs), is_running, request.waited if request else None, is_scheduled, unread)


def request_run(workspace: Workspace) -> None:
    """Have `yieldops serve` do today's weekly run, for all farms, unless that is under way or asked for."""
    status = run_status(workspace)
    if not status.is_scheduled:
        raise InputError("the schedule is not running, so no run can be started from here")
    current = status.current
    if not status.is_starting and not (current and current.flow == "weekly" and current.live):
        with workspace.whole.transaction() as connection:
            add_request(connection, author(workspace))

"""How a run gives way to edits: it stops at its next transaction, and starts again from the top.

Every step skips what is already stored, so only the work in hand is lost.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import count

from db.queries.forecasts.runs import record_progress
from db.queries.records.recent_edits import Watermark, batches_after, record_edits_read, take_watermark
from db.watched_workspace import WatchedWorkspace
from tasks.run import Report, Run
from yieldops.common.progress import print_status
from yieldops.errors import EditedError
from yieldops.season.calendars import last_sunday

QUIET_S = 3
"""A run starts again once there was no edit for this long, as edits tend to come several at a time."""
THOROUGH_ATTEMPTS = 3
"""After so many, this week's reports from the field are left for the next run, so that this one ends."""
_REPORTS = ("events", "yields")
_STARTING_AGAIN = "Starting again, to take in the latest edits"


def despite_edits(run: Run, report: Report[None], work: Callable[[Run, Report[None]], None]) -> None:
    """Do some work, and again whenever an edit outdates it. Only the last attempt's problems count."""
    for attempt in count(1):
        with run.transaction() as connection:
            watermark = take_watermark(connection)
            record_edits_read(connection, run.id)
        matters = _any_edit if attempt <= THOROUGH_ATTEMPTS else partial(_changes_forecasts, run.as_of)
        try:
            work(replace(run, workspace=WatchedWorkspace(run.workspace, watermark, matters)), report)
        except EditedError:
            report.problems, report.gaps = [], []
            print_status(_STARTING_AGAIN)
            _wait_for_quiet(run)
        else:
            return


def while_fetching(run: Run) -> Run:
    """The run for steps that fetch inputs, which only an edit of units or an undo outdates."""
    assert isinstance(run.workspace, WatchedWorkspace)
    return replace(run, workspace=run.workspace.watching(lambda kind, _day: kind in ("units", "undo")))


def _any_edit(_kind: str, _first_known_on: date) -> bool:
    return True


def _changes_forecasts(as_of: date, kind: str, first_known_on: date) -> bool:
    """No forecast uses what became known after its Sunday."""
    return kind not in _REPORTS or first_known_on <= last_sunday(as_of)


def _wait_for_quiet(run: Run) -> None:
    while True:
        with run.transaction() as connection:
            watermark = take_watermark(connection)
            record_progress(connection, run.id, _STARTING_AGAIN)
        time.sleep(QUIET_S)
        if not _was_edited(run, watermark):
            return


def _was_edited(run: Run, watermark: Watermark) -> bool:
    with run.transaction() as connection:
        batches = batches_after(connection, watermark)
    return any(_changes_forecasts(run.as_of, batch.kind, batch.first_known_on) for batch in batches)

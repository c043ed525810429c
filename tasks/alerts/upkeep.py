"""What keeps an unattended season going between the weekly runs."""

from contextlib import closing, suppress
from datetime import date, datetime, timedelta

import httpx
import pandas as pd

from db.engine.locks import locked_since
from db.queries.alerts.notices import growing_fields
from db.queries.forecasts.run_requests import waiting_request
from db.queries.forecasts.runs import weekly_attempts
from db.services import outbox
from db.workspace import Workspace
from tasks.step import step
from yieldops.alerts.delivery import channels
from yieldops.alerts.messages.message import Digest, Listing
from yieldops.alerts.notices import operators
from yieldops.config.schedule import Attempt, is_due
from yieldops.config.settings import home_folder, load_config
from yieldops.errors import DeliveryError, SourceError
from yieldops.season.radar.names import GAP_DAYS

LONGEST_RUN = timedelta(days=2)
HEARTBEAT_TIMEOUT_S = 20


@step("check whether the weekly run is due")
def weekly_run_is_due() -> bool:
    """Whether no run is under way, and one was asked for, this week lacks a clean one or radar needs one.

    It also reports a lost run.
    """
    with closing(Workspace()) as workspace:
        now = workspace.config.schedule.now()
        with workspace.transaction() as connection:
            busy_since, request = locked_since(connection), waiting_request(connection)
            attempts = weekly_attempts(connection, workspace.config.schedule.last_due(now))
        if busy_since and now - busy_since > LONGEST_RUN:
            outbox.report_failed_run(workspace, now.date(), "a run has been going for over two days")
        # One lost run is simply started again, and the operators need not hear of it.
        elif not busy_since and len(attempts) > 1 and not (attempts[-1].finished or attempts[-2].finished):
            cause = "runs are being killed before they finish; is the machine short of memory?"
            outbox.report_failed_run(workspace, now.date(), cause)
        return not busy_since and (
            request is not None or is_due(attempts, now) or _radar_needs_run(workspace, attempts[-1], now)
        )


def _radar_needs_run(workspace: Workspace, last: Attempt, now: datetime) -> bool:
    """Once a day while a crop is under cloud. Radar shows a failure late, so no pass should wait for days."""
    config = workspace.config
    has_radar = any(entry.is_radar for entry in config.imagery)
    if not (has_radar and last.clean and last.started_at < config.schedule.last_daily(now)):
        return False
    checked_on = last.started_at.astimezone(config.schedule.timezone).date()
    with workspace.transaction() as connection:
        unseen_since = growing_fields(connection, checked_on)["unseen_since"]
    return bool((unseen_since <= pd.Timestamp(now.date() - timedelta(GAP_DAYS))).any())


@step("deliver waiting messages")
def deliver_waiting() -> None:
    with closing(Workspace()) as workspace:
        schedule = workspace.config.schedule
        with workspace.transaction() as connection:
            # A run sends its own digest when it ends, and sending now would split that in two.
            if locked_since(connection):
                return
            attempts = weekly_attempts(connection, schedule.last_due(schedule.now()))
        # So does the run that is about to catch up on a missed week or a killed run.
        if not any(attempt.finished for attempt in attempts):
            return
        _, failures = outbox.deliver(workspace, workspace.today())
    if failures:
        raise DeliveryError(" ".join(failures))


@step("send heartbeat", network=True)
def send_heartbeat() -> None:
    if url := load_config(home_folder()).schedule.heartbeat_url:
        try:
            httpx.get(
                url.get_secret_value(), timeout=HEARTBEAT_TIMEOUT_S, follow_redirects=True
            ).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise SourceError(f"the heartbeat URL did not answer ({type(error).__name__})") from None


@step("report the lost database")
def report_lost_database(cause: str) -> None:
    """With no database there is no outbox, so the operators are notified directly, once a day."""
    config, marker = load_config(home_folder()), home_folder() / "database-trouble-told"
    if marker.exists() and date.fromtimestamp(marker.stat().st_mtime) == date.today():
        return
    trouble = Listing("Needs attention", [("Database", cause)], "critical")
    headline = "YieldOps cannot use its database, so no field is being watched."
    digest = Digest(
        "YieldOps has stopped", headline, f"{date.today()}", "critical", config.simulated, [trouble]
    )
    mailboxes = []
    for operator in operators(config.recipients):
        with suppress(DeliveryError):
            mailboxes += channels(operator)
    for channel in mailboxes:
        with suppress(DeliveryError):
            channel.send(digest)
            # An empty file can be made even on a full disk.
            marker.touch()

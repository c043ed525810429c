"""Queueing news for recipients and delivering it. No Prefect, so commands and a failed flow can use it."""

from datetime import date

from db import alert_review, notices, outbox
from db.alerts import harvest_outcomes
from db.connection import Connection
from db.locks import locked
from db.unit_lookup import units_called
from tasks.workspace import Workspace
from yieldops.alerts.delivery import Channel, channels
from yieldops.alerts.digest import Situation, compose
from yieldops.alerts.message import Digest
from yieldops.alerts.notices import DELIVERY, ROUTING, RUN, Notice, operators, run_notices
from yieldops.alerts.recipients import Recipient
from yieldops.alerts.track_record import track_records
from yieldops.alerts.wording import Wording
from yieldops.config import Config
from yieldops.errors import DeliveryError
from yieldops.plurals import count
from yieldops.season.crops import find_crop

FAILURES_BEFORE_NOTICE = 3
"""A channel that fails once or twice and then works is nobody's concern."""


def readers(config: Config) -> list[Recipient]:
    """The recipients, with their crops under the names that alerts use."""
    return [
        recipient.model_copy(
            update={"crops": tuple(find_crop(crop, config.crops) for crop in recipient.crops)}
        )
        for recipient in config.recipients
    ]


def queue_news(connection: Connection, config: Config, day: date | None, *, send: bool) -> None:
    """Take back what no longer holds and, if sending, queue what each recipient has not been told."""
    outbox.withdraw_stale(connection, [recipient.name for recipient in config.recipients])
    if send and config.recipients:
        places, alerts = outbox.read_places(connection), outbox.tellable_alerts(connection, day)
        for recipient in readers(config):
            outbox.queue_alerts(
                connection, recipient.name, alerts["event_id"][places.routes(recipient, alerts)]
            )


def deliver(workspace: Workspace, today: date) -> tuple[list[str], list[str]]:
    """Send each recipient one digest of what waits. Gives who got one, and a line for each failure."""
    config = workspace.config
    sent, failed = [], []
    with locked(workspace.database, "outbox"):
        with workspace.transaction() as connection:
            queue_news(connection, config, today, send=False)
            notices.set_notices(connection, ROUTING, unknown_places(connection, config), today)
            notices.set_notices(connection, DELIVERY, _stuck_channels(connection), today)
            notices.queue_notices(connection, [operator.name for operator in operators(config.recipients)])
        for recipient in readers(config):
            try:
                sent += [recipient.name] if _deliver_to(workspace, recipient) else []
            except DeliveryError as error:
                failed.append(f"Not sent to {recipient.name}: {error}. It is kept and will be tried again.")
    return sent, failed


def report_failed_run(workspace: Workspace, today: date, cause: str) -> None:
    """Tell the operators of a run that broke off before `send_alerts`. `cause` must hold no secret."""
    with workspace.transaction() as connection:
        notices.raise_notices(connection, RUN, run_notices([cause]), today)
    deliver(workspace, today)


def unknown_places(connection: Connection, config: Config) -> list[Notice]:
    """A mistyped farm would otherwise silence a recipient without a sign."""
    return [
        Notice(f"Routing of {recipient.name}", f"No farm, region or field is called {', '.join(unknown)}.")
        for recipient in config.recipients
        if (unknown := [text for text in recipient.parents if not units_called(connection, text)])
    ]


def preview(workspace: Workspace, recipient: Recipient) -> tuple[Digest | None, bool]:
    """A recipient's next digest and True or, if none is due, all their open alerts as new and False."""
    with workspace.transaction() as connection, connection.begin_nested() as rehearsal:
        config = workspace.config.model_copy(update={"recipients": (recipient,)})
        queue_news(connection, config, None, send=True)
        digest, _ = _waiting(connection, config, readers(config)[0], None)
        due = digest is not None
        if not due:
            newcomer = config.model_copy(update={"recipients": (recipient.model_copy(update={"name": ""}),)})
            queue_news(connection, newcomer, None, send=True)
            digest, _ = _waiting(connection, config, readers(newcomer)[0], None)
        rehearsal.rollback()
    return digest, due


def _deliver_to(workspace: Workspace, recipient: Recipient) -> bool:
    with workspace.transaction() as connection:
        pending = alert_review.pending_ids(connection, recipient.name)
    if not pending:
        return False
    sent, errors = False, []
    try:
        mailboxes = channels(recipient)
    except DeliveryError as error:
        mailboxes, errors = [], [str(error)]
    for channel in mailboxes:
        try:
            sent |= _send(workspace, recipient, channel)
        except DeliveryError as error:
            errors.append(f"{error} for {channel.mailbox}" if len(mailboxes) > 1 else str(error))
    with workspace.transaction() as connection:
        outbox.settle(connection, pending, "; ".join(errors) or None)
    if errors:
        raise DeliveryError("; ".join(errors))
    return sent


def _send(workspace: Workspace, recipient: Recipient, channel: Channel) -> bool:
    with workspace.transaction() as connection:
        digest, delivery_ids = _waiting(connection, workspace.config, recipient, channel.mailbox)
    if digest is None:
        return False
    channel.send(digest)
    # A crash just here is the one case in which a message is sent twice.
    with workspace.transaction() as connection:
        outbox.mark_reached(connection, delivery_ids, channel.mailbox)
    return True


def _waiting(
    connection: Connection, config: Config, recipient: Recipient, mailbox: str | None
) -> tuple[Digest | None, list[int]]:
    """The digest that waits for one mailbox, or for any, and the outbox rows that it tells."""
    alerts = outbox.alerts_for(connection, recipient.name, mailbox)
    problems = outbox.notices_for(connection, recipient.name, mailbox)
    news = alerts[alerts["news"] != ""]
    delivery_ids = [*news["delivery_id"].astype(int).tolist(), *problems["delivery_id"].tolist()]
    if not delivery_ids:
        return None, []
    records = (
        track_records(harvest_outcomes(connection, news["checked_on"].max().date())) if len(news) else {}
    )
    situation = Situation(alerts, problems, outbox.watched_units(connection), outbox.read_places(connection))
    say = Wording(config.crops, recipient.units or config.units, records, config.web.url)
    return compose(situation, recipient, say, simulated=config.simulated), delivery_ids


def _stuck_channels(connection: Connection) -> list[Notice]:
    return [
        Notice(f"Messages to {row.recipient}", f"{count(row.failures, 'attempt')} failed: {row.last_error}.")
        for row in alert_review.waiting_messages(connection)
        if row.failures >= FAILURES_BEFORE_NOTICE
    ]

"""Queue alerts and notices for their recipients, and deliver them as digests."""

from collections.abc import Sequence
from datetime import date

from db.engine.connection import Connection
from db.engine.locks import OUTBOX, locked
from db.queries.alerts import notices, outbox
from db.queries.alerts import review as alert_review
from db.queries.alerts.recording import alert_outcomes
from db.queries.forecasts.forecast_changes import forecast_changes
from db.queries.records.unit_lookup import units_like
from db.services.recipients import all_recipients
from db.workspace import Workspace
from yieldops.alerts.delivery import Channel, channels
from yieldops.alerts.messages.digest import Situation, compose
from yieldops.alerts.messages.message import Digest
from yieldops.alerts.messages.wording import Wording
from yieldops.alerts.notices import DELIVERY, ROUTING, RUN, Notice, failure_notices, for_operators, operators
from yieldops.alerts.recipients import Recipient, StoredRecipient
from yieldops.alerts.track_record import track_records
from yieldops.common.plurals import count
from yieldops.config.settings import Config
from yieldops.errors import DeliveryError
from yieldops.season.crops import find_crop

FAILURES_BEFORE_NOTICE = 3
"""A channel that fails once or twice and then works is nobody's concern."""
NOWHERE = "\n"
"""The id of no unit. A recipient whose only place is unknown must not be left with none, which means all."""


def readers(connection: Connection, config: Config) -> list[Recipient]:
    """The recipients, with their places under the ids and their crops under the names that alerts use."""
    return [_as_reader(connection, config, each) for each in all_recipients(connection, config)]


def _as_reader(connection: Connection, config: Config, recipient: Recipient) -> Recipient:
    if isinstance(recipient, StoredRecipient):
        return recipient
    parents = tuple(key for text in recipient.parents for key in _keys_of(connection, text) or [NOWHERE])
    crops = tuple(find_crop(crop, config.crops) for crop in recipient.crops)
    return recipient.model_copy(update={"parents": parents, "crops": crops})


def _keys_of(connection: Connection, text: str) -> list[str]:
    """What a recipient's place means: a farm, else regions, else fields if they are all of one farm."""
    found = units_like(connection, text)
    for kind in ("farm", "region"):
        if keys := [unit.key for unit in found if unit.kind == kind]:
            return keys
    # The plain id of a field FARM/ID means it only within its farm.
    named = [unit for unit in found if (unit.local_id or "").casefold() != text.casefold()]
    found = [unit for unit in found if unit.key == text] or named
    return [unit.key for unit in found] if len({unit.farm or unit.parent for unit in found}) == 1 else []


def queue_news(connection: Connection, config: Config, day: date | None, *, send: bool) -> None:
    """Withdraw outdated messages and, if sending, queue the alerts that each recipient has not had."""
    _queue_news(connection, readers(connection, config), day, send=send)


def _queue_news(connection: Connection, recipients: list[Recipient], day: date | None, *, send: bool) -> None:
    outbox.withdraw_stale(connection, [recipient.name for recipient in recipients])
    if not recipients:
        return
    places, alerts = (
        outbox.read_places(connection),
        outbox.alerts_to_announce(connection, day) if send else None,
    )
    for recipient in recipients:
        if alerts is not None:
            outbox.queue_alerts(
                connection, recipient.name, alerts["event_id"][places.routes(recipient, alerts)]
            )
        if (
            recipient.parents or recipient.crops
        ):  # A field may have moved to another farm since it was queued.
            waiting = outbox.waiting_alerts(connection, recipient.name)
            outbox.withdraw(connection, waiting["delivery_id"][~places.covers(recipient, waiting)].tolist())


def deliver(workspace: Workspace, today: date) -> tuple[list[str], list[str]]:
    """Send each recipient one digest of what is queued. Returns who got one, and each failure."""
    config = workspace.config
    sent, failed = [], []
    with locked(workspace.database, OUTBOX):
        with workspace.transaction() as connection:
            queue_news(connection, config, today, send=False)
            everyone = all_recipients(connection, config)
            routing = for_operators(
                everyone,
                unknown_places(connection, everyone),
                lambda own: unknown_places(connection, [own]),
            )
            notices.set_notices(connection, ROUTING, routing, today)
            notices.set_notices(connection, DELIVERY, _stuck_channels(connection), today)
            notices.queue_notices(connection, operators(everyone))
            recipients = readers(connection, config)
        for recipient in recipients:
            try:
                sent += [recipient.label] if _deliver_to(workspace, recipient) else []
            except DeliveryError as error:
                failed.append(f"Not sent to {recipient.label}: {error}. It is kept and will be tried again.")
    return sent, failed


def report_failed_run(workspace: Workspace, today: date, cause: str) -> None:
    """Notify the operators of a run that stopped before `send_alerts`. `cause` must hold no secret."""
    with workspace.transaction() as connection:
        everyone = all_recipients(connection, workspace.config)
        notices.raise_notices(connection, RUN, failure_notices(everyone, [cause]), today)
    deliver(workspace, today)


def unknown_places(connection: Connection, recipients: Sequence[Recipient]) -> list[Notice]:
    """A mistyped farm would otherwise silence a recipient without a sign."""
    return [
        Notice(
            f"Routing of {recipient.name}",
            f"No farm, region or field is called {', '.join(unknown)}, or fields of several farms are.",
        )
        for recipient in recipients
        if not isinstance(recipient, StoredRecipient)
        and (unknown := [text for text in recipient.parents if not _keys_of(connection, text)])
    ]


def preview(workspace: Workspace, recipient: Recipient) -> tuple[Digest | None, bool]:
    """A recipient's next digest and True or, if none is due, all their open alerts as new and False."""
    with workspace.transaction() as connection, connection.begin_nested() as dry_run:
        reader = _as_reader(connection, workspace.config, recipient)
        _queue_news(connection, [reader], None, send=True)
        digest, _ = _waiting(connection, workspace.config, reader, None)
        due = digest is not None
        if not due:
            as_new = reader.model_copy(update={"name": ""})
            _queue_news(connection, [as_new], None, send=True)
            digest, _ = _waiting(connection, workspace.config, as_new, None)
        dry_run.rollback()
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
    with workspace.database.transaction() as connection:
        outbox.record_attempt(connection, pending, "; ".join(errors) or None)
    if errors:
        raise DeliveryError("; ".join(errors))
    return sent


def _send(workspace: Workspace, recipient: Recipient, channel: Channel) -> bool:
    with workspace.transaction() as connection:
        digest, delivery_ids = _waiting(connection, workspace.config, recipient, channel.mailbox)
    if digest is None:
        return False
    channel.send(digest)
    # A crash just here is the one case in which a message is sent twice. An edit must not stop a run
    # here either, so this goes past the run's `WatchedWorkspace`.
    with workspace.database.transaction() as connection:
        outbox.mark_reached(connection, delivery_ids, channel.mailbox)
    return True


def _waiting(
    connection: Connection, config: Config, recipient: Recipient, mailbox: str | None
) -> tuple[Digest | None, list[int]]:
    """The digest that waits for one mailbox, or for any, and the outbox rows that it covers."""
    alerts = outbox.alerts_for(connection, recipient.name, mailbox)
    problems = outbox.notices_for(connection, recipient.name, mailbox)
    news = alerts[alerts["news"] != ""]
    delivery_ids = [*news["delivery_id"].astype(int).tolist(), *problems["delivery_id"].tolist()]
    if not delivery_ids:
        return None, []
    records = track_records(alert_outcomes(connection, news["checked_on"].max().date())) if len(news) else {}
    changes = forecast_changes(connection, news["forecast_id"].dropna())
    alerts["forecast_change"] = [changes.get(forecast_id) for forecast_id in alerts["forecast_id"]]
    situation = Situation(alerts, problems, outbox.watched_units(connection), outbox.read_places(connection))
    wording = Wording(config.crops, recipient.units or config.units, records, config.web.url)
    return compose(situation, recipient, wording, simulated=config.simulated), delivery_ids


def _stuck_channels(connection: Connection) -> list[Notice]:
    return [
        Notice(f"Messages to {row.recipient}", f"{count(row.failures, 'attempt')} failed: {row.last_error}.")
        for row in alert_review.waiting_messages(connection)
        if row.failures >= FAILURES_BEFORE_NOTICE
    ]

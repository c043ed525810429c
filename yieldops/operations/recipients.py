"""Adding, removing and trying recipients. A limited workspace holds only those of its own farms."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, insert
from db.queries.alerts import recipients as stored
from db.queries.records.unit_lookup import is_farm, matching_units
from db.services.recipients import all_recipients, mail_url
from db.workspace import Workspace
from yieldops.alerts.addresses import MailServer, checked_email, checked_webhook
from yieldops.alerts.delivery import channels
from yieldops.alerts.messages.sample import sample_digest
from yieldops.alerts.notices import operators
from yieldops.alerts.recipients import Recipient, Severity, StoredRecipient
from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.operations.changes import author

LONGEST_NAME = 80


def list_all(workspace: Workspace) -> list[Recipient]:
    with workspace.transaction() as connection:
        return all_recipients(connection, workspace.config)


def add_recipient(
    workspace: Workspace,
    address: str,
    *,
    name: str = "",
    farms: Sequence[str] | None = None,
    crops: Sequence[str] = (),
    severity: Severity = "warning",
    operator: bool = False,
) -> int:
    """Store an email address or a webhook, and give its number. With `farms` None, it gets every farm."""
    is_webhook = "://" in address
    email, webhook = (None, checked_webhook(address)) if is_webhook else (checked_email(address), None)
    name = name.strip() or (email or "Webhook")[:LONGEST_NAME]
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"a name is one line of at most {LONGEST_NAME} characters")
    if operator and workspace.farm_ids is not None:
        raise InputError("only an account with all farms can choose who is told of failed runs")
    if email and not has_mail_server(workspace):
        raise InputError(
            "there is no mail server to send through"
            + hint(
                "; an admin can set one on the Recipients page, or add an email recipient to yieldops.toml",
                page=", so that has to be set first",
            )
        )
    chosen = sorted({workspace.config.crop_called(crop) for crop in crops})
    with workspace.beside_runs(), workspace.transaction() as connection:
        farm_ids = _farm_ids(connection, farms, workspace.farm_ids)
        for other in stored.read_recipients(connection):
            is_same = ((other.email or "").lower(), other.webhook) == ((email or "").lower(), webhook)
            if is_same and (other.farm_ids, other.crops) == (farm_ids, chosen):
                raise InputError(f"{other.name} has this address already, for the same farms and crops")
        routing = {"farm_ids": farm_ids, "crops": chosen, "severity": severity, "operator": operator}
        about = {"name": name, "email": email, "webhook": webhook, "added_by": author(workspace)}
        return int(insert(connection, "recipient", **about, **routing))


def remove_recipient(workspace: Workspace, number: int) -> str:
    """Give its name. What was waiting for it is not sent."""
    with workspace.transaction() as connection:
        found = _find(connection, number)
        stored.mark_removed(connection, number, author(workspace))
    return str(found.name)


def set_mail_server(workspace: Workspace, server: MailServer) -> None:
    url = server.url()
    with workspace.transaction() as connection:
        stored.store_mail_server(connection, url, author(workspace))


def has_mail_server(workspace: Workspace) -> bool:
    with workspace.whole.transaction() as connection:
        return mail_url(connection, workspace.whole.config) is not None


def send_test(recipient: Recipient, everyone: Sequence[Recipient]) -> None:
    """Send a made-up alert, or raise a `DeliveryError`."""
    for channel in channels(recipient):
        channel.send(sample_digest(recipient, operator=recipient in operators(everyone)))


def send_test_to_stored(workspace: Workspace, number: int) -> None:
    with workspace.transaction() as connection:
        name = _find(connection, number).name
    everyone = list_all(workspace.whole)
    for recipient in everyone:
        if isinstance(recipient, StoredRecipient) and recipient.id == number:
            return send_test(recipient, everyone)
    raise InputError(f"the farms of {name} are gone")


def routing_text(row: Row[Any]) -> str:
    """What a row of `read_recipients` is sent."""
    where = "every farm" if row.farm_ids is None else ", ".join(row.farm_names) or "farms that are gone"
    crops = ", ".join(row.crops).replace("_", " ") or "every crop"
    return f"{where}; {crops}; from {row.severity} up" + "; failed runs" * row.operator


def _find(connection: Connection, number: int) -> Row[Any]:
    for row in stored.read_recipients(connection):
        if row.id == number:
            return row
    raise InputError(f"there is no recipient {number}" + hint("; `yieldops recipients list` shows them"))


def _farm_ids(
    connection: Connection, farms: Sequence[str] | None, limit: Sequence[int] | None
) -> list[int] | None:
    if farms is None and limit is None:
        return None
    ids = {_farm_id(connection, farm, limit) for farm in farms} if farms is not None else set(limit or ())
    if not ids:
        raise InputError("choose at least one farm")
    return sorted(ids)


def _farm_id(connection: Connection, farm: str, limit: Sequence[int] | None) -> int:
    units = () if "\0" in farm else matching_units(connection, farm)
    found = [unit for unit in units if (limit is None or unit.id in limit) and is_farm(connection, unit.id)]
    if not found:
        raise InputError(f"there is no farm {farm}")
    if len(found) > 1:
        keys = ", ".join(unit.key for unit in found)
        raise InputError(f"several farms are called {farm}; give one of their ids: {keys}")
    return int(found[0].id)

"""All recipients: those of the settings file, and the stored ones."""

from contextlib import suppress
from typing import Any

from pydantic import SecretStr

from db.engine.connection import Connection, Row
from db.queries.alerts.recipients import read_mail_server, read_recipients
from yieldops.alerts.addresses import addressed_to, is_mail_url
from yieldops.alerts.recipients import Recipient, StoredRecipient
from yieldops.config.settings import Config
from yieldops.errors import DeliveryError


def all_recipients(connection: Connection, config: Config) -> list[Recipient]:
    """One whose farms are all gone is left out, since having no farms would mean every farm."""
    stored = [row for row in read_recipients(connection) if row.farm_ids is None or row.unit_keys]
    server = mail_url(connection, config) if stored else None
    return [*config.recipients, *(_recipient(row, server) for row in stored)]


def mail_url(connection: Connection, config: Config) -> str | None:
    """The stored mail server, or else that of the settings' first email recipient. It is a secret."""
    if stored := read_mail_server(connection):
        return str(stored.url)
    for recipient in config.recipients:
        with suppress(DeliveryError):
            if is_mail_url(recipient.address()):
                return recipient.address()
    return None


def _recipient(row: Row[Any], server: str | None) -> StoredRecipient:
    url = row.webhook or (server and addressed_to(server, row.email))
    return StoredRecipient.model_construct(
        id=row.id,
        name=f"{row.name} #{row.id}",
        url=SecretStr(url) if url else None,
        parents=tuple(row.unit_keys),
        crops=tuple(row.crops),
        severity=row.severity,
        operator=row.operator,
    )

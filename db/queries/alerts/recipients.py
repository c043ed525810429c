"""The stored recipients, and their mail server."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, execute, first_row, rows

# A parent that also holds other farms' fields would route their alerts too, so it is replaced by its own.
_RECIPIENTS = """
    SELECT recipient.*,
           ARRAY(SELECT coalesce(name, key) FROM unit WHERE id = ANY(farm_ids) ORDER BY 1) AS farm_names,
           ARRAY(
               SELECT coalesce(own.key, farm.key) FROM unit farm
               CROSS JOIN LATERAL (SELECT EXISTS (
                   SELECT FROM unit WHERE parent_id = farm.id AND farm_id <> ALL(farm_ids))) AS holds(others)
               LEFT JOIN unit own
                 ON others AND own.kind = 'field' AND coalesce(own.farm_id, own.parent_id) = farm.id
               WHERE farm.id = ANY(farm_ids) AND (own.id IS NOT NULL OR NOT others)
           ) AS unit_keys
    FROM recipient
    """


def read_recipients(connection: Connection) -> Sequence[Row[Any]]:
    """With `farm_names`, and the `unit_keys` whose alerts each gets."""
    return rows(connection, f"{_RECIPIENTS} WHERE removed_at IS NULL ORDER BY lower(name), id")


def removed_recipients(connection: Connection, limit: int) -> Sequence[Row[Any]]:
    query = "SELECT * FROM recipient WHERE removed_at IS NOT NULL ORDER BY removed_at DESC LIMIT :limit"
    return rows(connection, query, limit=limit)


def mark_removed(connection: Connection, recipient_id: int, person: str) -> None:
    statement = "UPDATE recipient SET removed_at = now(), removed_by = :person, webhook = NULL WHERE id = :id"
    execute(connection, statement, id=recipient_id, person=person)


def read_mail_server(connection: Connection) -> Row[Any] | None:
    return first_row(connection, "SELECT * FROM mail_server")


def store_mail_server(connection: Connection, url: str, person: str) -> None:
    execute(connection, "LOCK TABLE mail_server IN EXCLUSIVE MODE")
    execute(connection, "DELETE FROM mail_server")
    execute(connection, "INSERT INTO mail_server (url, set_by) VALUES (:url, :by)", url=url, by=person)

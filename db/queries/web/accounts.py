"""Web accounts and their sessions. This module loads quickly: no pandas."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from db.engine.connection import Connection, Row, execute, insert, rows, scalar


@dataclass(frozen=True)
class Account:
    id: int
    name: str
    role: str
    farm_ids: list[int] | None
    """None for every farm."""
    farms: list[str] | None
    """The keys of those that still exist."""
    farm_names: list[str]
    password_hash: str = field(repr=False)


def _accounts(connection: Connection, condition: str, **values: Any) -> list[Account]:
    farms = "FROM unit WHERE unit.id = ANY(farm_ids) ORDER BY key"
    query = f"""
        SELECT id, name, role, farm_ids, CASE WHEN farm_ids IS NOT NULL THEN ARRAY(SELECT key {farms}) END,
               ARRAY(SELECT coalesce(unit.name, key) {farms}), password_hash
        FROM account WHERE {condition} ORDER BY lower(name)
        """
    return [Account(*row) for row in rows(connection, query, **values)]


def all_accounts(connection: Connection) -> list[Account]:
    return _accounts(connection, "true")


def find_account(connection: Connection, name: str) -> Account | None:
    """In any letter case."""
    return next(iter(_accounts(connection, "lower(name) = lower(:name)", name=name)), None)


def has_admin(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT EXISTS (SELECT FROM account WHERE role = 'admin')"))


def lock_accounts(connection: Connection) -> None:
    """Keep other transactions from changing accounts until this one ends. They can still read them."""
    execute(connection, "LOCK TABLE account IN EXCLUSIVE MODE")


def store_account(
    connection: Connection, name: str, role: str, farm_ids: list[int] | None, password_hash: str
) -> None:
    insert(connection, "account", name=name, role=role, farm_ids=farm_ids, password_hash=password_hash)


def store_rights(connection: Connection, account_id: int, role: str, farm_ids: list[int] | None) -> None:
    statement = "UPDATE account SET role = :role, farm_ids = :farm_ids WHERE id = :id"
    execute(connection, statement, id=account_id, role=role, farm_ids=farm_ids)


def store_password(connection: Connection, account_id: int, password_hash: str) -> None:
    """This ends the account's sessions."""
    execute(
        connection,
        "UPDATE account SET password_hash = :hash WHERE id = :id",
        id=account_id,
        hash=password_hash,
    )
    execute(connection, "DELETE FROM web_session WHERE account_id = :id", id=account_id)


def delete_account(connection: Connection, account_id: int) -> None:
    execute(connection, "DELETE FROM account WHERE id = :id", id=account_id)


def record_event(connection: Connection, made_by: str, summary: str) -> None:
    insert(connection, "account_event", made_by=made_by, summary=summary)


def recent_events(connection: Connection, limit: int) -> Sequence[Row[Any]]:
    return rows(connection, "SELECT * FROM account_event ORDER BY id DESC LIMIT :limit", limit=limit)


def cookie_key(connection: Connection) -> str:
    return str(scalar(connection, "SELECT key FROM cookie_key"))


def store_session(connection: Connection, account: Account, token_hash: str, lifetime: timedelta) -> None:
    """Nothing is stored if the password has changed since `account` was read."""
    execute(connection, "DELETE FROM web_session WHERE expires_at < now()")
    execute(
        connection,
        """
        INSERT INTO web_session (token_hash, account_id, expires_at)
        SELECT :token_hash, id, now() + :lifetime FROM account
        WHERE id = :id AND password_hash = :password_hash FOR SHARE
        """,
        token_hash=token_hash,
        lifetime=lifetime,
        id=account.id,
        password_hash=account.password_hash,
    )


def session_account(connection: Connection, token_hash: str) -> Account | None:
    condition = "id = (SELECT account_id FROM web_session WHERE token_hash = :hash AND expires_at > now())"
    return next(iter(_accounts(connection, condition, hash=token_hash)), None)


def delete_session(connection: Connection, token_hash: str) -> None:
    execute(connection, "DELETE FROM web_session WHERE token_hash = :hash", hash=token_hash)

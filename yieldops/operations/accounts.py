"""Adding, changing and removing web accounts.

Each function takes the whole workspace and the admin who asks, `by`. On the command line there is none. An
admin who is limited to farms sees and changes only accounts that are limited to some of the same farms.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from argon2 import PasswordHasher

from db.admin.farm_limit import has_limited_views
from db.engine.connection import LIMITED_SCHEMA, Connection
from db.queries.records.unit_lookup import is_farm, matching_units
from db.queries.web import accounts as stored
from db.queries.web.accounts import Account
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.operations.changes import current_user

ROLES = {
    "viewer": "looks and downloads",
    "editor": "also imports, edits, scouts and handles alerts",
    "admin": "also manages users",
}
SHORTEST_PASSWORD, LONGEST_PASSWORD, LONGEST_NAME = 12, 200, 80

_LEGIBLE = "abcdefghjkmnpqrstuvwxyz23456789"

hasher = PasswordHasher()


def list_accounts(workspace: Workspace, by: Account | None = None) -> list[Account]:
    with workspace.transaction() as connection:
        return [account for account in stored.all_accounts(connection) if _covers(by, account.farm_ids)]


def find_account(workspace: Workspace, name: str, by: Account | None = None) -> Account:
    with workspace.transaction() as connection:
        return _find(connection, name, by)


def new_password() -> str:
    """79 random bits, without the characters that are misread for one another."""
    return "-".join("".join(secrets.choice(_LEGIBLE) for _ in range(4)) for _ in range(4))


def add_account(
    workspace: Workspace,
    name: str,
    role: str,
    farms: Sequence[str] | None,
    password: str,
    by: Account | None = None,
) -> Account:
    """`farms` are ids or names, or None for every farm."""
    password_hash = _hashed(password)
    with _editing(workspace) as connection:
        account = _add(connection, name, role, _farm_ids(connection, farms, by), password_hash)
        _record(connection, by, f"Added {account.name} as {rights(account)}")
    return account


def add_first_admin(workspace: Workspace, name: str, password: str) -> Account:
    password_hash = _hashed(password)
    with _editing(workspace) as connection:
        if stored.has_admin(connection):
            raise InputError("there is an admin already")
        account = _add(connection, name, "admin", None, password_hash)
        _record(connection, account, f"Added {account.name} as the first admin")
    return account


def set_rights(
    workspace: Workspace, name: str, role: str, farms: Sequence[str] | None, by: Account | None = None
) -> Account:
    """Give an account another role or other farms. Its next request has them."""
    with _editing(workspace) as connection:
        account, farm_ids = _find(connection, name, by), _farm_ids(connection, farms, by)
        if role != "admin" or farm_ids is not None:
            _refuse_last_admin(connection, account)
        stored.store_rights(connection, account.id, _checked_role(role), farm_ids)
        account = _find(connection, name, None)
        _record(connection, by, f"Made {account.name} {rights(account)}")
    return account


def set_password(workspace: Workspace, name: str, password: str, by: Account | None = None) -> Account:
    """This ends every session of the account."""
    password_hash = _hashed(password)
    with _editing(workspace) as connection:
        account = _find(connection, name, by)
        stored.store_password(connection, account.id, password_hash)
        _record(connection, by, f"Set a new password for {account.name}")
        return _find(connection, name, by)


def remove_account(workspace: Workspace, name: str, by: Account | None = None) -> Account:
    """The changes that it made keep its name."""
    with _editing(workspace) as connection:
        account = _find(connection, name, by)
        _refuse_last_admin(connection, account)
        stored.delete_account(connection, account.id)
        _record(connection, by, f"Removed {account.name}")
    return account


def farms_in_words(account: Account) -> str:
    return "all farms" if account.farm_ids is None else ", ".join(account.farm_names) or "no farm"


def rights(account: Account) -> str:
    """Such as "editor of Home farm"."""
    return f"{account.role} of {farms_in_words(account)}"


@contextmanager
def _editing(workspace: Workspace) -> Iterator[Connection]:
    with workspace.transaction() as connection:
        stored.lock_accounts(connection)
        yield connection


def _add(
    connection: Connection, name: str, role: str, farm_ids: list[int] | None, password_hash: str
) -> Account:
    name = name.strip()
    # HTTP Basic ends the name at its first colon.
    if not 0 < len(name) <= LONGEST_NAME or ":" in name or not name.isprintable():
        raise InputError(f"a user's name has 1 to {LONGEST_NAME} printable characters, and no colon")
    if stored.find_account(connection, name):
        raise InputError(f"the name {name} is taken")
    stored.store_account(connection, name, _checked_role(role), farm_ids, password_hash)
    return _find(connection, name, None)


def _checked_role(role: str) -> str:
    if role not in ROLES:
        raise InputError(f"there is no role {role}; the roles are {', '.join(ROLES)}")
    return role


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")
    return hasher.hash(password)


def _covers(by: Account | None, farm_ids: list[int] | None) -> bool:
    if by is None or by.farm_ids is None:
        return True
    return farm_ids is not None and set(farm_ids) <= set(by.farm_ids)


def _find(connection: Connection, name: str, by: Account | None) -> Account:
    account = stored.find_account(connection, name)
    if account is None or not _covers(by, account.farm_ids):
        raise InputError(f"there is no user {name}")
    return account


def _farm_ids(connection: Connection, farms: Sequence[str] | None, by: Account | None) -> list[int] | None:
    if farms is None and _covers(by, None):
        return None
    if not farms:
        raise InputError("choose at least one farm")
    if not has_limited_views(connection):
        raise InputError(
            f"to limit an account to farms, the database's owner must first make the schema {LIMITED_SCHEMA} "
            "for YieldOps' database user; then start YieldOps again"
        )
    ids = set()
    for farm in farms:
        units = matching_units(connection, farm)
        found = [unit for unit in units if _covers(by, [unit.id]) and is_farm(connection, unit.id)]
        if not found:
            raise InputError(f"there is no farm {farm}")
        if len(found) > 1:
            keys = ", ".join(unit.key for unit in found)
            raise InputError(f"several farms are called {farm}; give one of their ids: {keys}")
        ids.add(found[0].id)
    return sorted(ids)


def _refuse_last_admin(connection: Connection, account: Account) -> None:
    """Without an admin the pages would open again without a login."""
    others = [other for other in stored.all_accounts(connection) if other.id != account.id]
    if account.role == "admin" and not any(
        other.role == "admin" and (other.farm_ids is None or account.farm_ids is not None) for other in others
    ):
        raise InputError(f"{account.name} is the last {rights(account)}; add another admin first")


def _record(connection: Connection, by: Account | None, summary: str) -> None:
    stored.record_event(connection, by.name if by else current_user(), summary)

"""The locks that order runs and edits. Each ends with the process that holds it.

A run holds `RUN` from start to end, which only other runs wait for. `CHANGES` lets people change things one
at a time. An import, edit or undo also holds `EDITS`, and a run shares that for one transaction at a time. So
batches and boundaries commit in the order of their ids, and no transaction of a run sees half of an edit's
effects. `yieldops serve` holds `SCHEDULE`.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime

from psycopg.errors import LockNotAvailable
from sqlalchemy.exc import OperationalError

from db.engine.connection import Connection, Database, database_errors, execute, scalar
from yieldops.common.progress import print_status
from yieldops.errors import DatabaseError

RUN, CHANGES, EDITS, OUTBOX, SCHEDULE = "run", "changes", "edits", "outbox", "schedule"
PATIENCE_MS = 1500
"""How long an edit waits for a run's transaction, before it has that rolled back."""

_HOLDER = {
    RUN: "run",
    CHANGES: "import or edit",
    EDITS: "import or edit",
    OUTBOX: "delivery",
    SCHEDULE: "`yieldops serve`",
}
_KEY = "hashtext('yieldops.' || :name)"
_HELD = f"""
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
      AND objid::bigint = {_KEY}::bigint & 4294967295
    """


@contextmanager
def locked(database: Database, *names: str) -> Iterator[Connection]:
    """Hold locks for the block, and give the connection that holds them.

    It waits for another holder, but only briefly for those who share one.
    """
    with database_errors():
        connection = database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    # Closing a detached connection ends its session, which frees the lock.
    connection.detach()
    with closing(connection):
        with database_errors():
            for name in names:
                _acquire(connection, name)
        try:
            yield connection
        finally:
            # The server ends a closed session a moment later, when the next step may have looked already.
            with suppress(DatabaseError), database_errors():
                execute(connection, "SELECT pg_advisory_unlock_all()")


def _acquire(connection: Connection, name: str) -> None:
    execute(connection, f"SET lock_timeout = {PATIENCE_MS}")
    announced = False
    while True:
        try:
            execute(connection, f"SELECT pg_advisory_lock({_KEY})", name=name)
        except OperationalError as error:
            if not isinstance(error.orig, LockNotAvailable):
                raise
        else:
            return
        stop_sharers = f"SELECT pg_terminate_backend(pid) {_HELD} AND mode = 'ShareLock'"
        if not execute(connection, stop_sharers, name=name) and not announced:
            print_status(f"Waiting for another {_HOLDER[name]} to finish")
            announced = True


def share_edit_lock(connection: Connection) -> None:
    """Wait for an edit under way. The next waits for this transaction, or ends it after `PATIENCE_MS`."""
    execute(connection, f"SELECT pg_advisory_xact_lock_shared({_KEY})", name=EDITS)


def locked_since(connection: Connection, name: str = RUN) -> datetime | None:
    """When whoever holds a lock connected, or None if it is free."""
    return scalar(connection, f"SELECT coalesce(backend_start, now()) {_HELD}", name=name)

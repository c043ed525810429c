"""Every import or edit is one numbered change, stored whole or not at all."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from db.engine.connection import Connection
from db.queries.records.changes import begin_change, finish_change
from db.workspace import Workspace


@dataclass
class Change:
    """The change under way. Whoever makes it sets `summary` and `corrects`."""

    connection: Connection
    number: int
    dry_run: bool
    summary: str = ""
    corrects: bool = False
    """Whether it replaces stored values. Models trained on those are then replaced without a comparison."""
    is_empty: bool = False
    """Known once it has ended: it had nothing to store, and is not listed."""

    @property
    def receipt(self) -> str:
        """What to tell the user last."""
        if self.dry_run:
            return "This was a dry run: nothing was stored."
        if self.is_empty:
            return "Nothing was changed."
        return f"Stored as change {self.number}; `yieldops undo {self.number}` takes it back."


def current_user() -> str:
    """The account that runs this command."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "unknown"


def author(workspace: Workspace) -> str:
    """Whose name a change gets: the web account's, or else the system user's."""
    return workspace.person or current_user()


@contextmanager
def recorded_change(
    workspace: Workspace, action: str, *, dry_run: bool = False, is_remark: bool = False
) -> Iterator[Change]:
    """Open a change, in one transaction under the edit lock. A dry run is rolled back at the end.

    A remark stores only batches of the kind `NOTES`, and so need not hold up a run.
    """
    lock = workspace.beside_runs() if is_remark else workspace.alone()
    with lock, workspace.transaction() as connection, connection.begin_nested() as savepoint:
        change = Change(connection, begin_change(connection, action, author(workspace)), dry_run)
        yield change
        change.is_empty = not finish_change(
            connection, change.number, change.summary, corrects=change.corrects
        )
        if dry_run:
            savepoint.rollback()

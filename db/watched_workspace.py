"""A run's view of its workspace, which stops the run as soon as an edit has outdated what it read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date

from db.engine.connection import Connection, driver
from db.engine.locks import locked_since, share_edit_lock
from db.queries.records.recent_edits import Watermark, batches_after
from db.workspace import Workspace
from yieldops.errors import DatabaseError, EditedError

Matters = Callable[[str, date], bool]
"""Whether an edit outdates some work, from the kind of a batch that it stored and its `first_known_on`."""


class WatchedWorkspace(Workspace):
    """Each transaction raises `EditedError` if an edit that `matters` was stored after the watermark.

    So all that is read and stored through it belongs to one state of the users' records.
    """

    def __init__(self, workspace: Workspace, watermark: Watermark, matters: Matters) -> None:
        vars(self).update(vars(workspace))
        self._watermark, self._matters = watermark, matters
        self._checked = watermark

    def watching(self, matters: Matters) -> "WatchedWorkspace":
        """From the same watermark, for work that other edits outdate."""
        return WatchedWorkspace(self, self._watermark, matters)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        session = None
        try:
            with self.database.transaction() as connection:
                session = driver(connection)
                share_edit_lock(connection)
                self._check(connection)
                yield connection
        except DatabaseError:
            if session and session.closed and self._still_runs():
                raise EditedError from None
            raise

    def _check(self, connection: Connection) -> None:
        for batch in batches_after(connection, self._checked):
            if batch.is_edit and self._matters(batch.kind, batch.first_known_on):
                raise EditedError
            self._checked = self._checked._replace(batch_id=batch.id)

    def _still_runs(self) -> bool:
        """After a lost connection. An edit ends only that one, but a crash takes the run lock too."""
        with self.database.transaction() as connection:
            return locked_since(connection) is not None

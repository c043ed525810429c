"""The config and the database of one home folder."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import date
from pathlib import Path

from db.admin.schema import migrate
from db.engine.connection import Connection, Database, LimitedDatabase
from db.engine.locks import CHANGES, EDITS, locked
from yieldops.config.settings import home_folder, open_config


# Not a dataclass, whose fields Prefect would search and copy for every task.
class Workspace:
    person: str | None = None
    """The web account under whose name changes are recorded."""
    farm_ids: tuple[int, ...] | None = None
    """The only farms that this workspace holds, or None for all."""
    _whole: "Workspace | None" = None

    def __init__(self, home: Path | None = None, database: Database | None = None) -> None:
        self.home = home or home_folder()
        self.config = open_config(self.home)
        self.database = database or Database.of_home(self.home)
        migrate(self.database)

    def acting_as(self, person: str | None, farm_ids: Sequence[int] | None) -> "Workspace":
        """The same home as one account may see and change it."""
        limited = copy(self)
        limited.person = person
        if farm_ids is not None:
            limited.farm_ids, limited._whole = tuple(farm_ids), self.whole
            limited.database = LimitedDatabase(self.whole.database, farm_ids)
            limited.config = self.config.model_copy(update={"recipients": []})
        return limited

    @property
    def whole(self) -> "Workspace":
        """The home without any farm limit, for work that is done for all farms and gives nothing back."""
        return self._whole or self

    def transaction(self) -> AbstractContextManager[Connection]:
        return self.database.transaction()

    def today(self) -> date:
        """In the user's time zone."""
        return self.config.schedule.now().date()

    def close(self) -> None:
        self.database.close()

    def alone(self) -> AbstractContextManager[object]:
        """Hold the edit lock, which storing inputs needs. It waits for other edits, but not for a run."""
        return locked(self.database, CHANGES, EDITS)

    def beside_runs(self) -> AbstractContextManager[object]:
        """As `alone`, for storing what no forecast depends on. It leaves a run undisturbed."""
        return locked(self.database, CHANGES)

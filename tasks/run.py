"""What the steps of one run share."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from tasks.workspace import Workspace
from yieldops.errors import DatabaseError, YieldOpsError
from yieldops.threads import in_threads

if TYPE_CHECKING:
    from tasks.cluster import Cluster
    from tasks.groups import Seasons

P = ParamSpec("P")
R = TypeVar("R")


class Run:
    """The clock and the running account of one pass through the weekly flow."""

    def __init__(self, workspace: Workspace, run_id: int, as_of: date, *, live: bool, send: bool) -> None:
        self.workspace = workspace
        self.config = workspace.config
        self.transaction = workspace.transaction
        self.id = run_id
        self.as_of = as_of
        self.live = live
        self.send = send
        self.done: list[str] = []
        """A line for each thing that happened."""
        self.problems: list[str] = []
        """What failed. The run goes on, and ends with exit code 1."""
        self.inputs_complete = True
        """False if a source failed. The run then ends no alert, and its models are provisional."""
        self.cluster: Cluster | None = None
        self.seasons: Seasons | None = None
        """The units and their seasons, once they are opened."""

    def map(self, function: Callable[..., R], *arguments: Iterable[Any]) -> list[R]:
        """As the built-in `map`, on the cluster or in threads. `function` must not use the database."""
        return list((self.cluster.map if self.cluster else in_threads)(function, *arguments))

    @contextmanager
    def carrying_on(self, subject: str = "") -> Iterator[None]:
        """Note a failure in the block and go on. Without the database nothing can."""
        try:
            yield
        except DatabaseError:
            raise
        except YieldOpsError as error:
            self.problems.append(f"{subject}: {error}" if subject else str(error))


class PartlyFailed(YieldOpsError):
    """A run did all it could, and had problems."""

    def __init__(self, run: Run) -> None:
        super().__init__("; ".join(run.problems))
        self.run = run


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function a Prefect task. Nothing is cached, as the database says what is left to do."""
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    return task(cache_policy=NO_CACHE, persist_result=False)(function)

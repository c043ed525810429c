"""Start the weekly run when someone asks for it in the browser, which may be served by another process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from threading import Event, Thread

import httpx
from prefect.exceptions import PrefectException

from db.engine.connection import Database, database_errors
from db.engine.locks import SCHEDULE, locked, locked_since
from db.queries.forecasts.run_requests import waiting_request
from yieldops.errors import DatabaseError

POLL_S = 1
RECONNECT_S = 5
START_AGAIN_S = 300
"""A request that still waits after this long has lost its start."""


@contextmanager
def answering_requests(database: Database, start: Callable[[], object]) -> Iterator[None]:
    """During the block, call `start` whenever a request waits and no run is under way."""
    stopping = Event()

    def keep_watching() -> None:
        while not stopping.is_set():
            with suppress(DatabaseError, httpx.HTTPError, PrefectException):
                _watch(database, start, stopping)
            stopping.wait(RECONNECT_S)

    # Prefect finds its server through the context, which a new thread does not inherit.
    thread = Thread(target=copy_context().run, args=[keep_watching], name="run requests", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(RECONNECT_S)


def _watch(database: Database, start: Callable[[], object], stopping: Event) -> None:
    """The lock tells the pages that requests are answered. Asking on its connection shows if it is lost."""
    started, started_at = None, 0.0
    with locked(database, SCHEDULE) as connection, database_errors():
        while not stopping.wait(POLL_S):
            request = waiting_request(connection)
            if request is None or locked_since(connection):
                started = None
            elif request.id != started or time.monotonic() - started_at > START_AGAIN_S:
                start()
                started, started_at = request.id, time.monotonic()

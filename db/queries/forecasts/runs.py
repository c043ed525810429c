"""The record of each run."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from db.engine.connection import Connection, execute, rows, scalar
from yieldops.config.schedule import Attempt

LAST_LIVE_DAY = "(SELECT max(as_of) FROM run WHERE live AND flow = 'weekly')"
"""Of the last weekly run that was no replay. A season that ended before it has no open alert."""


def last_live_day(connection: Connection) -> date | None:
    return scalar(connection, f"SELECT {LAST_LIVE_DAY}")


def start_run(
    connection: Connection,
    flow: str,
    as_of: date,
    live: bool,
    code_version: str,
    config: Mapping[str, object],
    libraries: Mapping[str, str],
) -> int:
    return int(
        scalar(
            connection,
            """
            INSERT INTO run (flow, as_of, live, code_version, config, libraries)
            VALUES (:flow, :as_of, :live, :code_version, :config, :libraries) RETURNING id
            """,
            flow=flow,
            as_of=as_of,
            live=live,
            code_version=code_version,
            config=json.dumps(config),
            libraries=json.dumps(libraries),
        )
    )


def finish_run(
    connection: Connection, run_id: int, done: Sequence[str], problems: Sequence[str], *, stopped: bool
) -> None:
    """A run that `stopped` did not get to its end, and its last problem says why."""
    statement = """
        UPDATE run SET finished_at = now(), done = :done, problems = :problems, stopped = :stopped
        WHERE id = :id
        """
    execute(connection, statement, id=run_id, done=list(done), problems=list(problems), stopped=stopped)


def recent_runs(connection: Connection, count: int) -> Sequence[Any]:
    query = """
        SELECT id, flow, as_of, live, started_at, finished_at, stopped, requested_by, progress, done, problems
        FROM run ORDER BY id DESC LIMIT :count
        """
    return rows(connection, query, count=count)


def record_progress(connection: Connection, run_id: int, line: str | None) -> None:
    execute(connection, "UPDATE run SET progress = :line WHERE id = :id", id=run_id, line=line)


def record_preview(connection: Connection, run_id: int) -> None:
    execute(connection, "UPDATE run SET previewed_at = now() WHERE id = :id", id=run_id)


def is_preliminary(connection: Connection) -> bool:
    """Whether a run has shown preliminary forecasts, and none has since got to its end."""
    query = """
        SELECT max(id) FILTER (WHERE previewed_at IS NOT NULL)
             > coalesce(max(id) FILTER (WHERE stamp IS NOT NULL AND finished_at IS NOT NULL), 0)
        FROM run
        """
    return bool(scalar(connection, query))


def record_run_input_hash(connection: Connection, run_id: int, input_hash: str) -> bool:
    """Store a run's input hash. True if the previous run had the same, and finished without a problem."""
    execute(connection, "UPDATE run SET stamp = :stamp WHERE id = :id", id=run_id, stamp=input_hash)
    query = """
        SELECT stamp = :stamp AND finished_at IS NOT NULL AND cardinality(problems) = 0
        FROM run WHERE id < :id ORDER BY id DESC LIMIT 1
        """
    return bool(scalar(connection, query, id=run_id, stamp=input_hash))


def weekly_attempts(connection: Connection, since: datetime) -> list[Attempt]:
    query = """
        SELECT started_at, finished_at IS NOT NULL, finished_at IS NOT NULL AND cardinality(problems) = 0
        FROM run WHERE flow = 'weekly' AND live AND started_at >= :since ORDER BY id
        """
    return [Attempt(*row) for row in rows(connection, query, since=since)]

"""Requests for a run. Each waits until today's weekly run next begins, whoever starts that."""

from typing import Any

from db.engine.connection import Connection, Row, execute, first_row, insert


def add_request(connection: Connection, person: str) -> None:
    insert(connection, "run_request", requested_by=person)


def waiting_request(connection: Connection) -> Row[Any] | None:
    """The oldest: its `id`, and how long it has `waited`."""
    query = "SELECT id, now() - requested_at AS waited FROM run_request ORDER BY id LIMIT 1"
    return first_row(connection, query)


def take_requests(connection: Connection, run_id: int) -> None:
    """Let a run answer all that wait. It is recorded under the first one's name."""
    statement = """
        WITH taken AS (DELETE FROM run_request RETURNING id, requested_by)
        UPDATE run SET requested_by = (SELECT requested_by FROM taken ORDER BY id LIMIT 1) WHERE id = :id
        """
    execute(connection, statement, id=run_id)

"""Listing, acknowledging and muting alerts, and the state of the outbox. This module imports no pandas."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from db.engine.connection import Connection, Row, column, execute, rows, scalar

_BELOW = """
    WITH RECURSIVE below AS (
        SELECT id FROM unit WHERE id = ANY(:units)
        UNION SELECT unit_link.id FROM unit_link JOIN below ON above_id = below.id
    )
"""
_CHOSEN = "state = 'open' AND unit_id IN (TABLE below) AND id = coalesce(:alert, id)"


def list_alerts(
    connection: Connection, units: list[int] | None, *, ended: bool, limit: int
) -> Sequence[Row[Any]]:
    """Rows of `alert_history` at or below `units`, worst first, each with the `total` before the limit."""
    return rows(
        connection,
        f"""
        {_BELOW}
        SELECT alert_history.*, count(*) OVER () AS total FROM alert_history JOIN alert ON alert.id = alert_id
        WHERE (:ended OR alert_history.state = 'open') AND (:everywhere OR unit_id IN (TABLE below))
        ORDER BY alert_history.state <> 'open', alert.year DESC, weight DESC, alert_id LIMIT :limit
        """,
        units=units or [],
        everywhere=units is None,
        ended=ended,
        limit=limit,
    )


def acknowledge(connection: Connection, unit: int, alert: int | None = None, by: str | None = None) -> int:
    """Acknowledge the open alerts at or below a unit, or one of them, and count them."""
    query = f"""
        {_BELOW} UPDATE alert SET acknowledged_at = coalesce(acknowledged_at, now()),
            acknowledged_by = CASE WHEN acknowledged_at IS NULL THEN :by ELSE acknowledged_by END
        WHERE {_CHOSEN}
        """
    return execute(connection, query, units=[unit], alert=alert, by=by)


def unacknowledge(connection: Connection, unit: int, alert: int | None = None) -> int:
    """Take back the acknowledgements at or below a unit, or that of one alert, and count them."""
    query = f"""
        {_BELOW} UPDATE alert SET acknowledged_at = NULL, acknowledged_by = NULL
        WHERE {_CHOSEN} AND acknowledged_at IS NOT NULL
        """
    return execute(connection, query, units=[unit], alert=alert)


def season_end(connection: Connection, unit: int) -> date | None:
    """The last day of the seasons with an open alert at or below a unit."""
    return scalar(
        connection,
        f"""
        {_BELOW} SELECT max(ends_on) FROM alert JOIN alert_clock ON alert_clock.id = clock_id
        WHERE state = 'open' AND unit_id IN (TABLE below)
        """,
        units=[unit],
    )


def mute(connection: Connection, unit: int, until: date, by: str | None = None) -> None:
    execute(
        connection,
        """
        INSERT INTO alert_mute (unit_id, until, muted_by) VALUES (:unit, :until, :by)
        ON CONFLICT (unit_id) DO UPDATE SET until = :until, muted_by = :by, recorded_at = now()
        """,
        unit=unit,
        until=until,
        by=by,
    )


def unmute(connection: Connection, unit: int, *, below: bool = True) -> int:
    """Lift a unit's mute and, if `below`, those of the units in it. Counts them."""
    chosen = "TABLE below" if below else ":unit"
    query = f"{_BELOW} DELETE FROM alert_mute WHERE unit_id IN ({chosen})"
    return execute(connection, query, units=[unit], unit=unit)


def mutes_over(connection: Connection, units: list[int], day: date = date.min) -> Sequence[Row[Any]]:
    """Each mute that covers one of `units` on a day.

    It has that `unit_id`, `until` and `muted_by`, and the muted unit's `key` and `name`, and if it `is_own`.
    """
    query = """
        WITH RECURSIVE above AS (
            SELECT id AS unit_id, id FROM unnest(CAST(:units AS int[])) AS id
            UNION SELECT unit_id, above_id FROM above JOIN unit_link USING (id)
        )
        SELECT above.unit_id, key, coalesce(name, key) AS name, until, muted_by, above.unit_id = id AS is_own
        FROM above JOIN alert_mute ON alert_mute.unit_id = id JOIN unit USING (id)
        WHERE until >= :day ORDER BY is_own DESC, key
        """
    return rows(connection, query, units=units, day=day)


def pending_ids(connection: Connection, recipient: str) -> list[int]:
    query = "SELECT id FROM delivery WHERE recipient = :recipient AND state = 'pending'"
    return column(connection, query, recipient=recipient)


def waiting_messages(connection: Connection) -> Sequence[Row[Any]]:
    """By `recipient`: the pending `items`, `since` when, their `failures` and `last_error`."""
    return rows(
        connection,
        """
        SELECT recipient, count(*) AS items, min(queued_at) AS since, max(failures) AS failures,
               max(last_error) AS last_error
        FROM delivery WHERE state = 'pending' GROUP BY recipient ORDER BY recipient
        """,
    )


def open_notices(connection: Connection) -> Sequence[Row[Any]]:
    """The `topic`, `subject`, `text`, `raised_on` and `last_seen_on` of each problem that has not ended."""
    return rows(
        connection, "SELECT * FROM notice WHERE resolved_on IS NULL AND reader = '' ORDER BY topic, subject"
    )

"""What the accuracy and status pages show."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from db.engine.connection import Connection, Row, first_row, rows

Rows = Sequence[Row[Any]]


def scorecards(connection: Connection) -> Rows:
    """The models in use for each week of each group's latest season, as rows of `model_skill`."""
    query = """
        WITH latest AS (
            SELECT calendar, kind, as_of, season, year,
                   max(year) OVER (PARTITION BY calendar, kind) AS last_year
            FROM standing_issue WHERE digest <> ''
        )
        SELECT DISTINCT ON (latest.calendar, latest.kind, m.role, m.part, latest.as_of)
               s.*, latest.season, m.part
        FROM latest
        JOIN model_skill s ON (s.calendar, s.kind) = (latest.calendar, latest.kind)
             AND s.checkpoint = extract(week FROM latest.as_of) AND s.as_of <= latest.as_of
        JOIN model m ON m.id = s.model_id
        LEFT JOIN pin ON pin.model_id = m.id
        WHERE year = last_year AND (pin.model_id IS NOT NULL OR (s.promoted AND s.as_of = latest.as_of))
        ORDER BY latest.calendar, latest.kind, m.role, m.part, latest.as_of, pin.model_id IS NULL, m.id DESC
        """
    return rows(connection, query)


def scorecard(connection: Connection, validation_id: int) -> Row[Any] | None:
    query = "SELECT * FROM model_skill WHERE validation_run_id = :id"
    return first_row(connection, query, id=validation_id)


def scorecards_behind(connection: Connection, unit_ids: list[int], year: int, days: list[date]) -> Rows:
    """The rows of `model_skill` behind some units' forecasts of some days."""
    query = """
        SELECT * FROM model_skill WHERE model_id IN (
            SELECT model_id FROM forecast WHERE unit_id = ANY(:ids) AND year = :year AND as_of = ANY(:days)
              AND issue_id IN (SELECT id FROM standing_issue)
        ) ORDER BY crop, as_of
        """
    return rows(connection, query, ids=unit_ids, year=year, days=days)


def deliveries(connection: Connection) -> Rows:
    """For each `recipient`: how many items were `sent`, and when `last_sent_at`."""
    query = """
        SELECT recipient, count(*) AS sent, max(sent_at) AS last_sent_at FROM delivery
        WHERE state = 'sent' GROUP BY recipient ORDER BY recipient
        """
    return rows(connection, query)

"""Listing stored models, and pinning them."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, execute, first_row, rows, scalar

# Models `m` and `other` are for the same group, role and week of the season.
_SAME_WEEK = """
    (other.calendar, other.kind, other.part, other.role, extract(week FROM other.as_of))
    = (m.calendar, m.kind, m.part, m.role, extract(week FROM m.as_of))
    """


def list_models(connection: Connection, crop: str | None, limit: int) -> Sequence[Row[Any]]:
    query = f"""
        SELECT m.id, m.calendar, m.kind, m.as_of, m.learner, s.crop, s.checkpoint AS week,
               s.validation_seasons AS seasons, s.rmse_kg_ha, s.coverage,
               CASE
                   WHEN m.id IN (SELECT model_id FROM pin) THEN 'pinned'
                   WHEN s.retired THEN 'retired: its data was taken back'
                   WHEN NOT m.promoted THEN 'rejected: it did worse'
                   WHEN EXISTS (
                       SELECT FROM model other JOIN pin ON pin.model_id = other.id
                       WHERE {_SAME_WEEK} AND other.as_of <= m.as_of
                   ) THEN 'held back by a pin'
                   WHEN EXISTS (
                       SELECT FROM model other
                       WHERE {_SAME_WEEK} AND other.as_of = m.as_of AND other.promoted AND other.id > m.id
                   ) THEN 'replaced'
                   ELSE 'in use'
               END AS state
        FROM model m JOIN model_skill s ON s.model_id = m.id
        WHERE s.crop = coalesce(:crop, s.crop) ORDER BY m.as_of DESC, m.id DESC LIMIT :limit
        """
    return rows(connection, query, crop=crop, limit=limit)


def find_model(connection: Connection, model_id: int) -> Row[Any] | None:
    query = """
        SELECT model_id AS id, calendar, kind, as_of, checkpoint AS week, retired FROM model_skill
        WHERE model_id = :id
        """
    return first_row(connection, query, id=model_id)


def predecessor(connection: Connection, model_id: int) -> int | None:
    """The promoted model before this one for the same week: of this season, else of an earlier one."""
    query = f"""
        SELECT other.id FROM model m JOIN model other ON {_SAME_WEEK}
        WHERE m.id = :id AND other.id IN (SELECT model_id FROM model_skill WHERE promoted)
          AND (other.as_of, other.id) < (m.as_of, m.id)
        ORDER BY other.as_of DESC, other.id DESC LIMIT 1
        """
    earlier: int | None = scalar(connection, query, id=model_id)
    return earlier


def pin(connection: Connection, model_id: int) -> None:
    """Pin a model for its week of the season, in place of any other pinned for that week."""
    others = f"SELECT other.id FROM model m JOIN model other ON {_SAME_WEEK} WHERE m.id = :id"
    execute(connection, f"DELETE FROM pin WHERE model_id IN ({others})", id=model_id)
    execute(connection, "INSERT INTO pin (model_id) VALUES (:id)", id=model_id)


def unpin(connection: Connection, model_id: int) -> bool:
    return execute(connection, "DELETE FROM pin WHERE model_id = :id", id=model_id) > 0


def read_issued_skill(connection: Connection, crop: str | None, limit: int) -> Sequence[Row[Any]]:
    """Rows of `issued_skill`, newest first: issued forecasts scored against the harvests."""
    query = """
        SELECT * FROM issued_skill WHERE crop = coalesce(:crop, crop)
        ORDER BY as_of DESC, crop, season, kind, basis, live LIMIT :limit
        """
    return rows(connection, query, crop=crop, limit=limit)

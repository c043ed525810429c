"""What a form's lists offer."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, rows

MOST_OFFERED = 500


def places(connection: Connection) -> Sequence[Row[Any]]:
    """`id`, `key`, `name` and `kind` of the first farms, and then of other units that hold fields."""
    query = """
        SELECT id, key, coalesce(name, key) AS name, kind FROM unit place
        WHERE kind = 'farm' OR (kind = 'region' AND EXISTS (SELECT FROM unit WHERE parent_id = place.id))
        ORDER BY kind, lower(coalesce(name, key)) LIMIT :most
        """
    return rows(connection, query, most=MOST_OFFERED)


def farm_names(connection: Connection) -> list[str]:
    return [place.name for place in places(connection) if place.kind == "farm"]

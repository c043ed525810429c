"""What an entry in a form is checked against."""

from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, first_row
from db.engine.copy import read_frame


def ids_by_key(connection: Connection, keys: list[str]) -> pd.Series:
    """The ids of those keys that are fields'."""
    query = "SELECT key, id FROM unit WHERE kind = 'field' AND key IN (SELECT unnest(CAST(:keys AS text[])))"
    return read_frame(connection, query, keys=keys).set_index("key")["id"]


def field_outline(connection: Connection, key: str) -> Row[Any] | None:
    """A field's `outline` as WKB, and its boundary's id as `version`. Both are None if it has no shape."""
    query = """
        SELECT b.id AS version, ST_AsBinary(b.geometry) AS outline
        FROM unit u LEFT JOIN boundary b ON b.id = u.boundary_id WHERE u.key = :key AND u.kind = 'field'
        """
    return first_row(connection, query, key=key)

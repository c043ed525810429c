"""The unit that a person means by an id or a name. This module loads quickly: no pandas."""

from collections.abc import Sequence
from typing import Any

from db.connection import Connection, Row, rows
from yieldops.errors import InputError

IDS_SUGGESTED = 8


def units_called(connection: Connection, text: str) -> Sequence[Row[Any]]:
    """The unit with this id or, failing that, those with this id or name in any letter case."""
    query = "SELECT unit_id AS id, unit AS key, name, kind, parent, area_ha FROM units"
    return rows(connection, f"{query} WHERE unit = :text", text=text) or rows(
        connection, f"{query} WHERE lower(:text) IN (lower(unit), lower(name)) ORDER BY unit", text=text
    )


def unit_called(connection: Connection, text: str) -> Row[Any]:
    found = units_called(connection, text)
    if not found:
        raise InputError(
            f"no field, farm or region is called {text}; `yieldops export units FILE` lists them"
        )
    if len(found) > 1:
        keys = ", ".join(unit.key for unit in found[:IDS_SUGGESTED])
        raise InputError(f"{len(found):,} units are called {text}; give one of their ids, such as {keys}")
    return found[0]

"""The unit that a person means by an id or a name. This module loads quickly: no pandas."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, rows
from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.files.agencies.us_states import STATES

IDS_SUGGESTED = 8


_UNITS = """
    SELECT unit_id AS id, unit AS key, v.name, v.kind, parent, farm, area_ha, v.active_from, v.retired_on,
           local_id
    FROM units v JOIN unit u ON u.id = unit_id
    """


FARMS_QUERY = """
    SELECT id, key, coalesce(local_id, key) AS called, name, kind FROM unit farm WHERE kind = 'farm' OR (
        kind = 'region' AND boundary_id IS NULL AND key <> ALL(:states)
        AND (SELECT bool_and(kind = 'field' AND farm_id IS NULL) FROM unit WHERE parent_id = farm.id)
        AND NOT EXISTS (SELECT FROM yield WHERE unit_id = farm.id))
    """


def list_farms(connection: Connection, limit: int) -> list[Row[Any]]:
    """The `id`, `key` and `name` of each farm, or of any `limit` of them, by name."""
    found = rows(connection, f"{FARMS_QUERY} LIMIT :limit", states=list(STATES), limit=limit)
    return sorted(found, key=lambda farm: (farm.name or farm.key).casefold())


def is_farm(connection: Connection, unit_id: int) -> bool:
    query = f"SELECT id FROM ({FARMS_QUERY}) AS farm WHERE id = :id"
    return bool(rows(connection, query, states=list(STATES), id=unit_id))


def units_like(connection: Connection, text: str) -> Sequence[Row[Any]]:
    """The units with this id, name or FARM/ID in any letter case."""
    in_farm = "coalesce(farm, parent) || '/' || coalesce(local_id, unit)"
    spellings = f"lower(unit), lower(v.name), lower(local_id), lower({in_farm})"
    return rows(connection, f"{_UNITS} WHERE lower(:text) IN ({spellings}) ORDER BY unit", text=text)


def matching_units(connection: Connection, text: str) -> Sequence[Row[Any]]:
    """The unit with this id or, failing that, those like it."""
    return rows(connection, f"{_UNITS} WHERE unit = :text", text=text) or units_like(connection, text)


def resolve_unit(connection: Connection, text: str) -> Row[Any]:
    found = matching_units(connection, text)
    if not found:
        raise InputError(
            f"no field, farm or region is called {text}" + hint("; `yieldops export units FILE` lists them")
        )
    if len(found) > 1:
        keys = ", ".join(unit.key for unit in found[:IDS_SUGGESTED])
        raise InputError(f"{len(found):,} units are called {text}; give one of their ids, such as {keys}")
    return found[0]

"""Stores units and their boundaries. What a file leaves blank keeps its stored value."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from db.batches import add_batch
from db.connection import Connection, execute, rows, scalar
from db.copy import read_frame, stage
from yieldops.errors import InputError

BULK_UNITS = 10_000
_SAME_DEGREES = 1e-8


@dataclass(frozen=True)
class UnitChanges:
    added: int
    parents_added: list[str]
    described: int
    """Stored units with a new name, kind or parent."""
    redrawn: list[str]
    moved: list[str]
    """The fields among `redrawn` that are now somewhere else altogether."""


def store_units(connection: Connection, units: pd.DataFrame, source: str) -> UnitChanges:
    """Add or update units as the units reader gives them. A parent that is not known becomes a region."""
    described = units[["unit", "name", "parent", "kind", "latitude", "longitude", "area_ha"]].assign(
        kind_stated=units.get("kind_stated", True), geometry=shapely.to_wkb(units["geometry"].to_numpy())
    )
    stage(
        connection,
        "unit text, name text, parent text, kind text, latitude float8, longitude float8, area_ha float8, "
        "kind_stated boolean, geometry geometry",
        described.sort_values("unit"),
    )
    redrawn, moved = _redrawn(connection, units)
    parents = _add_parents(connection)
    changed = _describe(connection)
    is_bulk = len(units) >= BULK_UNITS and not scalar(connection, "SELECT true FROM boundary LIMIT 1")
    with _checked_afterwards(connection) if is_bulk else nullcontext():
        added = _add_units(connection)
    drawn = _add_boundaries(connection, redrawn)
    _refuse_cycles(connection, source)
    if added or changed or drawn:
        add_batch(connection, "units", source)
    return UnitChanges(added, parents, changed, redrawn, moved)


def _redrawn(connection: Connection, units: pd.DataFrame) -> tuple[list[str], list[str]]:
    stored = read_frame(
        connection,
        """
        SELECT s.unit, u.kind, b.geometry AS old, b.area_ha AS old_ha
        FROM staged s JOIN unit u ON u.key = s.unit JOIN boundary b ON b.id = u.boundary_id
        WHERE NOT b.geometry = ST_SetSRID(s.geometry, 4326)
           OR (ST_Dimension(s.geometry) = 0 AND s.area_ha <> coalesce(b.area_ha, 0))
        """,
    ).merge(units[["unit", "geometry", "area_ha"]], on="unit")
    old, new = shapely.from_wkb(stored["old"].to_numpy(object)), stored["geometry"].to_numpy()
    same = shapely.equals_exact(_canonical(old), _canonical(new), _SAME_DEGREES)
    same &= stored["area_ha"].isna() | np.isclose(stored["area_ha"], stored["old_ha"], rtol=1e-4)
    far = shapely.distance(shapely.envelope(old), shapely.envelope(new)) > 0.01
    return stored["unit"][~same].tolist(), stored["unit"][far & (stored["kind"] == "field")].tolist()


def _canonical(shapes: np.ndarray) -> np.ndarray:
    """Formats differ in the direction of rings, and in whether one part makes a multipolygon."""
    single = shapely.get_num_geometries(shapes) == 1
    return shapely.normalize(np.where(single, shapely.get_geometry(shapes, 0), shapes))


def _add_parents(connection: Connection) -> list[str]:
    added = rows(
        connection,
        """
        INSERT INTO unit (key, kind)
        SELECT key, 'region' FROM (
            SELECT parent AS key FROM staged WHERE parent IS NOT NULL
            EXCEPT SELECT unit FROM staged EXCEPT SELECT key FROM unit
        ) AS named ORDER BY key RETURNING key
        """,
    )
    return [row.key for row in added]


def _describe(connection: Connection) -> int:
    """A kind that the file does not state counts only for a unit that gets its first shape."""
    return execute(
        connection,
        """
        UPDATE unit SET name = new.name, kind = new.kind FROM (
            SELECT u.id, coalesce(s.name, u.name) AS name, s.parent, p.key AS old_parent,
                   CASE WHEN s.kind_stated OR (u.boundary_id IS NULL AND s.geometry IS NOT NULL
                             AND NOT EXISTS (SELECT FROM unit child WHERE child.parent_id = u.id))
                        THEN s.kind ELSE u.kind END AS kind
            FROM staged s JOIN unit u ON u.key = s.unit LEFT JOIN unit p ON p.id = u.parent_id
        ) AS new
        WHERE unit.id = new.id AND (unit.name, unit.kind, new.old_parent)
              IS DISTINCT FROM (new.name, new.kind, coalesce(new.parent, new.old_parent))
        """,
    )


@contextmanager
def _checked_afterwards(connection: Connection) -> Iterator[None]:
    """Make the indexes and check the foreign keys once, not row by row. Readers wait meanwhile."""
    query = """
        SELECT format('ALTER TABLE unit DROP CONSTRAINT %I', conname),
               format('ALTER TABLE unit ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE conrelid = 'unit'::regclass AND contype = 'f'
        UNION ALL
        SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index WHERE indrelid IN ('unit'::regclass, 'boundary'::regclass) AND NOT indisunique
        """
    drops, remakes = zip(*rows(connection, query), strict=True)
    execute(connection, ";".join(drops))
    yield
    execute(connection, ";".join(remakes))


def _add_units(connection: Connection) -> int:
    """Ids are drawn first, so that a new unit is written once and not again for its boundary."""
    added = execute(
        connection,
        """
        WITH sequences AS MATERIALIZED (
            SELECT CAST(pg_get_serial_sequence('unit', 'id') AS regclass) AS units,
                   CAST(pg_get_serial_sequence('boundary', 'id') AS regclass) AS boundaries
        ), new AS MATERIALIZED (
            SELECT s.*, nextval(units) AS id,
                   CASE WHEN geometry IS NOT NULL THEN nextval(boundaries) END AS boundary_id
            FROM sequences, staged s WHERE NOT EXISTS (SELECT FROM unit u WHERE u.key = s.unit)
        ), drawn AS (
            INSERT INTO boundary (id, unit_id, geometry, latitude, longitude, area_ha)
            SELECT boundary_id, id, ST_SetSRID(geometry, 4326), latitude, longitude, area_ha
            FROM new WHERE boundary_id IS NOT NULL
        )
        INSERT INTO unit (id, key, name, kind, parent_id, boundary_id)
        SELECT new.id, new.unit, new.name, new.kind, p.id, new.boundary_id
        FROM new LEFT JOIN unit p ON p.key = new.parent
        """,
    )
    if added:
        execute(connection, "ANALYZE unit (id, key, parent_id, boundary_id)")
    execute(
        connection,
        """
        UPDATE unit SET parent_id = p.id FROM staged s JOIN unit p ON p.key = s.parent
        WHERE unit.key = s.unit AND unit.parent_id IS DISTINCT FROM p.id
        """,
    )
    return added


def _add_boundaries(connection: Connection, redrawn: list[str]) -> int:
    return execute(
        connection,
        """
        WITH drawn AS (
            INSERT INTO boundary (unit_id, geometry, latitude, longitude, area_ha)
            SELECT u.id, ST_SetSRID(s.geometry, 4326), s.latitude, s.longitude, s.area_ha
            FROM staged s JOIN unit u ON u.key = s.unit
            WHERE s.geometry IS NOT NULL
              AND (u.boundary_id IS NULL OR s.unit IN (SELECT unnest(CAST(:redrawn AS text[]))))
            RETURNING id, unit_id
        )
        UPDATE unit SET boundary_id = drawn.id FROM drawn WHERE unit.id = drawn.unit_id
        """,
        redrawn=redrawn,
    )


def _refuse_cycles(connection: Connection, source: str) -> None:
    looped = rows(
        connection,
        """
        WITH RECURSIVE above (start, id) AS (
            SELECT id, parent_id FROM unit WHERE key IN (SELECT parent FROM staged)
            UNION SELECT above.start, unit.parent_id FROM above JOIN unit ON unit.id = above.id
        )
        SELECT key FROM above JOIN unit ON unit.id = above.start
        WHERE above.start = above.id ORDER BY key LIMIT 5
        """,
    )
    if looped:
        raise InputError(f"{source}: {', '.join(row.key for row in looped)} would be each other's parents")

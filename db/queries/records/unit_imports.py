"""Stores units and their boundaries. What a file leaves blank keeps its stored value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from db.engine.connection import SCHEMA, Connection, column, execute, rows, scalar
from db.engine.copy import read_frame, stage
from db.queries.inputs.batches import add_batch
from db.queries.records.changes import CURRENT
from yieldops.errors import InputError

SAME_GROUND = 0.1
"""Two outlines are on the same ground if they share this much of the smaller."""
_SAME_DEGREES = 1e-8
_STAGED = {
    **dict.fromkeys(("unit", "local_id", "name", "parent", "farm", "kind"), "text"),
    **dict.fromkeys(("latitude", "longitude", "area_ha", "stated_area_ha", "soil_water_mm"), "float8"),
    **dict.fromkeys(("kind_stated", "irrigated", "overlapping"), "boolean"),
    **dict.fromkeys(("active_from", "retired_on"), "date"),
    "geometry": "geometry",
}
_NEAR_DEGREES = {"field": 0.003, "region": 1.0}
"""How far a unit that is given as a point may move and be the same."""


@dataclass(frozen=True)
class UnitChanges:
    added: int
    parents_added: list[str]
    described: list[str]
    """Stored units with a new name, kind, parent, farm, irrigation, soil, stated area or dates."""
    redrawn: list[str]


def store_units(connection: Connection, units: pd.DataFrame, source: str) -> UnitChanges:
    """Add or update units, each under its key as `unit`. A parent that is not known becomes a region.

    They have the columns that the units reader gives, and any `local_id`. Their farms are stored already.
    """
    described = units.reindex(columns=list(_STAGED)).assign(
        kind_stated=units.get("kind_stated", True),
        overlapping=units.get("overlapping", False),
        stated_area_ha=lambda table: table["area_ha"].where(table["geometry"].isna()),
        geometry=shapely.to_wkb(units["geometry"].to_numpy()),
    )
    stage(connection, ", ".join(map(" ".join, _STAGED.items())), described.sort_values("unit"))
    redrawn = _redrawn(connection, units)
    parents = _add_parents(connection)
    changed = _update_details(connection)
    added = _add_units(connection)
    drawn = _add_boundaries(connection, redrawn)
    _refuse_cycles(connection, source)
    if added or changed or drawn:
        add_batch(connection, "units", source)
    return UnitChanges(added, parents, changed, redrawn)


def distances_moved(connection: Connection, shapes: pd.Series) -> pd.Series:
    """By key, the km from each shape to its stored unit, for the shapes that are on other ground."""
    _stage_shapes(connection, shapes)
    query = f"""
        SELECT s.unit, ST_DistanceSphere(ST_Centroid(s.geometry), ST_Centroid(b.geometry)) / 1000 AS km
        FROM staged s JOIN unit u ON u.key = s.unit JOIN boundary b ON b.id = u.boundary_id
        WHERE NOT b.geometry = s.geometry AND CASE
            WHEN ST_Dimension(s.geometry) = 2 AND ST_Dimension(b.geometry) = 2
            THEN {_shared("s.geometry", "b.geometry")} < :same
            ELSE ST_Distance(s.geometry, b.geometry) > CASE kind WHEN 'field' THEN :field ELSE :region END END
        """
    return read_frame(connection, query, same=SAME_GROUND, **_NEAR_DEGREES).set_index("unit")["km"]


def reshaped(connection: Connection, shapes: pd.Series) -> list[str]:
    """The keys of the polygons that are more than a correction of their stored outlines."""
    _stage_shapes(connection, shapes)
    query = """
        SELECT s.unit FROM staged s JOIN unit u ON u.key = s.unit JOIN boundary b ON b.id = u.boundary_id
        WHERE ST_Dimension(s.geometry) = 2 AND ST_Dimension(b.geometry) = 2
          AND ST_Area(ST_Intersection(s.geometry, b.geometry))
            < (1 - :same) * greatest(ST_Area(s.geometry), ST_Area(b.geometry))
        """
    return column(connection, query, same=SAME_GROUND)


def last_boundary(connection: Connection) -> int:
    return int(scalar(connection, "SELECT coalesce(max(id), 0) FROM boundary"))


def overlapped_fields(connection: Connection, after: int) -> pd.DataFrame:
    """Each field drawn `after` a boundary id, as `unit`, with each `other`, older field on its ground.

    Both have their `_id`. `share` is the part of the unit that the other covers, `retired_on` is the other's,
    `is_new` says if the change under way added the unit, and `crosses_farms` if they are of two farms. Pairs
    that overlapped before are left out.
    """
    query = f"""
        SELECT u.key AS unit, u.id AS unit_id, u.change_id IS NOT DISTINCT FROM {CURRENT} AS is_new,
               other.key AS other, other.id AS other_id, other.retired_on,
               coalesce(u.farm_id <> other.farm_id, false) AS crosses_farms,
               coalesce(ST_Area(ST_Intersection(new.geometry, old.geometry))
                        / nullif(ST_Area(new.geometry), 0), 1) AS share
        FROM boundary new JOIN unit u ON u.boundary_id = new.id AND u.kind = 'field'
        JOIN boundary old ON old.geometry && new.geometry AND old.id <= :after
        JOIN unit other ON other.boundary_id = old.id AND other.kind = 'field'
        WHERE :after > 0 AND new.id > :after
          AND CASE WHEN ST_Dimension(new.geometry) = 2 AND ST_Dimension(old.geometry) = 2
                   THEN {_shared("new.geometry", "old.geometry")} >= :same
                   -- A point has no ground, so it is the same field only if it is as large.
                   ELSE ST_Intersects(new.geometry, old.geometry)
                     AND abs(new.area_ha / old.area_ha - 1) < 0.02 END
          AND coalesce(other.retired_on > u.active_from, true)
          AND coalesce(u.retired_on > other.active_from, true)
          AND NOT EXISTS (
              SELECT FROM unit_edit JOIN boundary before ON before.id = unit_edit.boundary_id
              WHERE edited_by = {CURRENT} AND unit_edit.id = u.id
                AND {_shared("before.geometry", "old.geometry")} >= :same)
        ORDER BY u.key, share DESC
        """
    if after:  # Planned from old statistics, a large import would compare every pair.
        execute(connection, f"ANALYZE {SCHEMA}.boundary (id)")
    return read_frame(connection, query, after=after, same=SAME_GROUND)


def mark_overlapping(connection: Connection, pairs: pd.DataFrame) -> None:
    """Mark both outlines of each row of `overlapped_fields`, so that their shared area counts once."""
    query = """
        UPDATE boundary SET overlapping = true WHERE id IN (SELECT boundary_id FROM unit WHERE id = ANY(:ids))
        """
    execute(connection, query, ids=[*pairs["unit_id"].tolist(), *pairs["other_id"].tolist()])


def _shared(one: str, other: str) -> str:
    """SQL for the share of the smaller of two polygons that lies in both."""
    return f"ST_Area(ST_Intersection({one}, {other})) / nullif(least(ST_Area({one}), ST_Area({other})), 0)"


def _stage_shapes(connection: Connection, shapes: pd.Series) -> None:
    wkb = shapely.to_wkb(shapely.set_srid(shapes.to_numpy(), 4326), include_srid=True)
    stage(connection, "unit text, geometry geometry", pd.DataFrame({"unit": shapes.index, "geometry": wkb}))


def _redrawn(connection: Connection, units: pd.DataFrame) -> list[str]:
    stored = read_frame(
        connection,
        """
        SELECT s.unit, b.geometry AS old, b.area_ha AS old_ha
        FROM staged s JOIN unit u ON u.key = s.unit JOIN boundary b ON b.id = u.boundary_id
        WHERE NOT b.geometry = ST_SetSRID(s.geometry, 4326)
           OR (ST_Dimension(s.geometry) = 0 AND s.area_ha <> coalesce(b.area_ha, 0))
        """,
    ).merge(units[["unit", "geometry", "area_ha"]], on="unit")
    old, new = shapely.from_wkb(stored["old"].to_numpy(object)), stored["geometry"].to_numpy()
    same = shapely.equals_exact(_canonical(old), _canonical(new), _SAME_DEGREES)
    same &= stored["area_ha"].isna() | np.isclose(stored["area_ha"], stored["old_ha"], rtol=1e-4)
    return stored["unit"][~same].tolist()


def _canonical(shapes: np.ndarray) -> np.ndarray:
    """Formats differ in the direction of rings, and in whether one part makes a multipolygon."""
    single = shapely.get_num_geometries(shapes) == 1
    return shapely.normalize(np.where(single, shapely.get_geometry(shapes, 0), shapes))


def _add_parents(connection: Connection) -> list[str]:
    return column(
        connection,
        """
        INSERT INTO unit (key, kind)
        SELECT key, 'region' FROM (
            SELECT parent AS key FROM staged WHERE parent IS NOT NULL
            EXCEPT SELECT unit FROM staged EXCEPT SELECT key FROM unit
        ) AS named ORDER BY key RETURNING key
        """,
    )


def _update_details(connection: Connection) -> list[str]:
    """Update stored units' details, and give their keys. A guessed kind applies only with a first shape."""
    columns = "name, kind, farm_id, irrigated, soil_water_mm, stated_area_ha, active_from, retired_on"
    changed = rows(
        connection,
        f"""
        WITH new (id, {columns}, has_new_parent) AS (
            SELECT u.id, coalesce(s.name, u.name),
                   CASE WHEN u.kind <> 'farm'
                     AND (s.kind_stated OR (u.boundary_id IS NULL AND s.geometry IS NOT NULL
                             AND NOT EXISTS (SELECT FROM unit child WHERE child.parent_id = u.id)))
                        THEN s.kind ELSE u.kind END,
                   coalesce(farm.id, u.farm_id), coalesce(s.irrigated, u.irrigated),
                   coalesce(s.soil_water_mm, u.soil_water_mm), coalesce(s.stated_area_ha, u.stated_area_ha),
                   coalesce(s.active_from, u.active_from), coalesce(s.retired_on, u.retired_on),
                   s.parent IS NOT NULL AND s.parent IS DISTINCT FROM p.key
            FROM staged s JOIN unit u ON u.key = s.unit LEFT JOIN unit p ON p.id = u.parent_id
            LEFT JOIN unit farm ON farm.key = s.farm
        )
        UPDATE unit SET ({columns}) = ({_qualified("new", columns)}) FROM new
        WHERE unit.id = new.id AND (has_new_parent
          OR ({_qualified("unit", columns)}) IS DISTINCT FROM ({_qualified("new", columns)}))
        RETURNING key
        """,
    )
    return sorted(row.key for row in changed)


def _qualified(table: str, columns: str) -> str:
    return ", ".join(f"{table}.{name}" for name in columns.split(", "))


def _add_units(connection: Connection) -> int:
    """Insert the new units with their boundaries, set all parents, and count the new units."""
    added = execute(
        connection,
        f"""
        WITH sequences AS MATERIALIZED (
            SELECT CAST(pg_get_serial_sequence('{SCHEMA}.unit', 'id') AS regclass) AS units,
                   CAST(pg_get_serial_sequence('{SCHEMA}.boundary', 'id') AS regclass) AS boundaries
        ), new AS MATERIALIZED (
            SELECT s.*, nextval(units) AS id,
                   CASE WHEN geometry IS NOT NULL THEN nextval(boundaries) END AS boundary_id
            FROM sequences, staged s WHERE NOT EXISTS (SELECT FROM unit u WHERE u.key = s.unit)
        ), drawn AS (
            INSERT INTO boundary (id, unit_id, geometry, latitude, longitude, area_ha, overlapping)
            SELECT boundary_id, id, ST_SetSRID(geometry, 4326), latitude, longitude, area_ha, overlapping
            FROM new WHERE boundary_id IS NOT NULL
        )
        INSERT INTO unit (id, key, local_id, name, kind, parent_id, farm_id, boundary_id, irrigated,
                          soil_water_mm, stated_area_ha, active_from, retired_on)
        SELECT new.id, new.unit, new.local_id, new.name, new.kind, p.id, farm.id, new.boundary_id,
               new.irrigated, new.soil_water_mm, new.stated_area_ha, new.active_from, new.retired_on
        FROM new LEFT JOIN unit p ON p.key = new.parent LEFT JOIN unit farm ON farm.key = new.farm
        """,
    )
    if added:
        execute(connection, f"ANALYZE {SCHEMA}.unit (id, key, parent_id, farm_id, boundary_id, change_id)")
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
            INSERT INTO boundary (unit_id, geometry, latitude, longitude, area_ha, overlapping)
            SELECT u.id, ST_SetSRID(s.geometry, 4326), s.latitude, s.longitude, s.area_ha, s.overlapping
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

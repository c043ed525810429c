"""The days and scenes that pictures are made from."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import shapely

from db.engine.connection import Connection, Row, column, first_row, rows, scalar
from db.queries.revisions import latest_known
from yieldops.imagery.extraction import MIN_CLEAR_FRACTION
from yieldops.imagery.pictures.mosaics import COLOURS
from yieldops.imagery.scenes import Scene

NEWEST_SCENES = 60
_UNDER = "ST_Intersects(footprint, ST_GeomFromWKB(:area, 4326))"


def find_field(connection: Connection, key: str) -> Row[Any] | None:
    """A field's `id`, `boundary_id` and `outline`. The last two are NULL if it has no position."""
    query = """
        SELECT unit.id, boundary_id, ST_AsBinary(geometry) AS outline
        FROM unit LEFT JOIN boundary ON boundary.id = boundary_id WHERE key = :key AND kind = 'field'
        """
    return first_row(connection, query, key=key)


def clear_days(
    connection: Connection, field: Row[Any], day: date, only: date | None = None
) -> Sequence[Row[Any]]:
    """Each `date` on which scenes known by `day` showed a field clearly, with their `batch_id`, oldest first.

    What was read for an earlier outline or an ancestor counts too, but gives no `ndvi`.
    """
    read = f"""
        unit_id = ANY(ARRAY(SELECT ancestor_id FROM descent WHERE unit_id = :id) || CAST(:id AS int))
        AND boundary_id IS NOT NULL {"AND date = :only" if only else ""}
        """
    query = f"""
        SELECT DISTINCT ON (date) date, sensor, batch_id,
               CASE boundary_id WHEN :boundary THEN numbers[array_position(names, 'ndvi')] END AS ndvi
        FROM {latest_known("observation", "date, sensor", ":day", read)} AS latest
        JOIN layout ON layout.id = layout_id
        WHERE clear_fraction >= :least AND names @> '{{red, nir}}'
        ORDER BY date, pixels DESC, sensor
        """
    values = {"id": field.id, "boundary": field.boundary_id, "least": MIN_CLEAR_FRACTION}
    return rows(connection, query, day=day, only=only, **values)


def has_imported_observations(connection: Connection, unit_id: int, day: date) -> bool:
    query = "SELECT true FROM observation WHERE unit_id = :id AND boundary_id IS NULL AND known_on <= :day"
    return bool(scalar(connection, f"{query} LIMIT 1", id=unit_id, day=day))


def batch_scenes(connection: Connection, batch_id: int, area: shapely.Geometry) -> list[Scene]:
    """The scenes over an area that a batch of observations was read from, best first."""
    query = f"""
        SELECT description FROM batch JOIN scene ON scene.id = ANY(scene_ids)
        WHERE batch.id = :id AND {_UNDER} ORDER BY array_position(scene_ids, scene.id)
        """
    return [Scene.model_validate(each) for each in column(connection, query, id=batch_id, area=area.wkb)]


def newest_scenes(connection: Connection, area: shapely.Geometry, day: date) -> list[Scene]:
    """The newest scenes in colour over an area, as known on `day` and to the latest run."""
    query = f"""
        SELECT description FROM (
            SELECT description FROM scene
            WHERE known_on <= least(:day, (SELECT max(as_of) FROM run WHERE flow = 'weekly'))
              AND {_UNDER} AND id NOT IN (TABLE replaced_scene)
            ORDER BY acquired_on DESC, id DESC
        ) AS newest WHERE description -> 'assets' ?& CAST(:bands AS text[]) LIMIT :most
        """
    found = column(connection, query, day=day, area=area.wkb, bands=list(COLOURS), most=NEWEST_SCENES)
    return [Scene.model_validate(each) for each in found]


def has_field_within(connection: Connection, box: shapely.Geometry) -> bool:
    query = """
        SELECT true FROM boundary WHERE geometry && ST_GeomFromWKB(:box, 4326)
          AND (SELECT kind = 'field' AND boundary_id = boundary.id FROM unit WHERE id = unit_id) LIMIT 1
        """
    return bool(scalar(connection, query, box=box.wkb))

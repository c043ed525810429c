"""The fields that need a visit, and where in them to look."""

from collections.abc import Sequence
from typing import Any

from db.engine.connection import Connection, Row, rows

MAP_DAYS = 21
"""A 10 m map counts for this long, and for as long as the alert that it followed is open."""

_ACTIVE_FIELD = """
    unit.kind = 'field' AND coalesce(unit.retired_on > current_date, true)
    AND (CAST(:farm AS text) IS NULL
         OR (SELECT id FROM unit WHERE key = :farm) IN (unit.farm_id, unit.parent_id))
    """
# A home that replays a past season stands on the day of its last run.
_MAPS_FROM = f"coalesce((SELECT max(as_of) FROM run WHERE flow = 'weekly'), current_date) - {MAP_DAYS}"


def fields_to_visit(
    connection: Connection, farm: str | None, limit: int | None, offset: int = 0
) -> Sequence[Row[Any]]:
    """The fields with an open alert that is not muted, or with a weak zone in a recent map.

    Those not visited since their last check come first, then the most severe, then the greatest loss.
    Each row has the `total` number of them, a point inside the field, and its `alert_ids` and `map_id`.
    """
    query = f"""
        WITH RECURSIVE muted AS (
            SELECT unit_id, until FROM alert_mute
            UNION SELECT id, until FROM unit_link JOIN muted ON above_id = muted.unit_id
        ), alerted AS (
            SELECT unit_id, min(opened_on) AS opened_on, max(alert.checked_on) AS checked_on,
                   max(array_position(ARRAY['warning', 'serious', 'critical'], severity)) AS level,
                   max(shortfall * coalesce(area_ha, 1)) AS loss, array_agg(alert.id) AS alert_ids
            FROM alert JOIN alert_clock ON alert_clock.id = clock_id
            WHERE state = 'open'
              AND ends_on >= (
                  SELECT coalesce(max(as_of), '-infinity') FROM run WHERE live AND flow = 'weekly')
              AND NOT EXISTS (SELECT FROM muted WHERE unit_id = alert.unit_id AND until >= alert.checked_on)
            GROUP BY unit_id
        ), recent AS (
            SELECT DISTINCT ON (unit_id) id, unit_id, boundary_id, as_of FROM field_map
            WHERE as_of >= {_MAPS_FROM} ORDER BY unit_id, as_of DESC, id DESC
        ), mapped AS (
            SELECT unit_id, as_of, sum(area_ha * below_pct) / 100 AS loss
            FROM recent JOIN weak_zone ON field_map_id = recent.id
            WHERE EXISTS (SELECT FROM unit WHERE id = unit_id AND boundary_id = recent.boundary_id)
              AND NOT EXISTS (SELECT FROM muted WHERE unit_id = recent.unit_id AND until >= as_of)
            GROUP BY unit_id, as_of
        ), visits AS (
            SELECT event.unit_id, max(date) AS visited_on FROM scout_note JOIN event ON event.id = event_id
            GROUP BY event.unit_id
        ), chosen AS (
            SELECT unit_id, opened_on, checked_on, level, alert_ids, count(*) OVER () AS total,
                   coalesce(visited_on >= coalesce(checked_on, as_of), false) AS visited,
                   coalesce(alerted.loss, mapped.loss) AS loss
            FROM alerted FULL JOIN mapped USING (unit_id) JOIN unit ON unit.id = unit_id
            LEFT JOIN visits USING (unit_id) WHERE {_ACTIVE_FIELD}
            ORDER BY visited, level DESC NULLS LAST, loss DESC, unit_id LIMIT :limit OFFSET :offset
        )
        SELECT chosen.*, unit.key, coalesce(unit.name, unit.key) AS name, farm.key AS farm,
               coalesce(farm.name, farm.key) AS farm_name, b.area_ha,
               ST_Y(inside) AS latitude, ST_X(inside) AS longitude, ST_Dimension(geometry) = 2 AS has_outline,
               m.id AS map_id, m.kind AS map_kind, m.newest_scene_on
        FROM chosen JOIN unit ON unit.id = chosen.unit_id LEFT JOIN unit farm ON farm.id = unit.farm_id
        LEFT JOIN boundary b ON b.id = unit.boundary_id CROSS JOIN ST_PointOnSurface(geometry) AS inside
        LEFT JOIN LATERAL (
            SELECT id, kind, newest_scene_on FROM field_map
            WHERE unit_id = unit.id AND boundary_id = b.id AND as_of >= least(opened_on, {_MAPS_FROM})
            ORDER BY as_of DESC, id DESC LIMIT 1
        ) AS m ON true
        ORDER BY visited, level DESC NULLS LAST, loss DESC, unit_id
        """
    return rows(connection, query, farm=farm, limit=limit, offset=offset)


def alerts_with_ids(connection: Connection, ids: list[int]) -> Sequence[Row[Any]]:
    query = """
        SELECT unit_id, crop, season, rule, verdict, shortfall, reference, series, drivers
        FROM alert WHERE id = ANY(:ids) ORDER BY unit_id, rule <> 'flood', shortfall DESC
        """
    return rows(connection, query, ids=ids)


def weakest_zones(connection: Connection, map_ids: list[int], most: int) -> Sequence[Row[Any]]:
    query = """
        SELECT field_map_id AS map_id, part, area_ha, below_pct, latitude, longitude FROM weak_zone
        WHERE field_map_id = ANY(:ids) AND rank <= :most ORDER BY field_map_id, rank
        """
    return rows(connection, query, ids=map_ids, most=most)


def farms(connection: Connection, chosen: str, limit: int) -> Sequence[Row[Any]]:
    """The first farms by name, and the farm or region `chosen`."""
    query = """
        (SELECT key, coalesce(name, key) AS name FROM unit WHERE kind = 'farm' ORDER BY 2, 1 LIMIT :limit)
        UNION SELECT key, coalesce(name, key) FROM unit WHERE key = :chosen AND kind <> 'field' ORDER BY 2, 1
        """
    return rows(connection, query, chosen=chosen, limit=limit)


def some_fields(connection: Connection, farm: str | None, limit: int) -> Sequence[Row[Any]]:
    """Up to `limit` active fields, of one farm or of all."""
    query = f"""
        SELECT unit.key, coalesce(unit.name, unit.key) AS name,
               coalesce(farm.name, farm.key, '') AS farm_name
        FROM unit LEFT JOIN unit farm ON farm.id = unit.farm_id
        WHERE {_ACTIVE_FIELD} ORDER BY unit.id LIMIT :limit
        """
    return rows(connection, query, farm=farm, limit=limit)

"""What the map and its list show: places, one week's figures, and vector tiles."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, rows, scalar
from db.engine.copy import read_frame
from db.queries.web.history import NEWEST_ISSUES, OPEN_ALERTS, STATUS_ON_DAY, AsKnown
from yieldops.alerts.lifecycle import SEVERITY_FROM

EVENT_DAYS = 180
"""So long after an event, lists still name it beside its unit."""

_FORECASTS = """
    SELECT unit_id, crop, season, id AS forecast_id, as_of, forecast_kg_ha::real, low_kg_ha::real,
           high_kg_ha::real, trend_kg_ha::real, area_ha::real, validation, basis = 'baseline' AS is_baseline
    FROM forecast WHERE year = :year AND issue_id = ANY(:issues)"""


def data_version(connection: Connection) -> tuple[Any, list[Any]]:
    """Two values for caches: one changes with the units, the other with forecasts, alerts or changes."""
    query = """
        SELECT (SELECT (max(id), max(recorded_at)) FROM batch WHERE kind IN ('units', 'undo')),
               max(id), max(finished_at), (SELECT max(id) FROM issue), (SELECT max(id) FROM alert_event),
               (SELECT max(id) FROM change)
        FROM run
        """
    places, *figures = rows(connection, query)[0]
    return places, figures


def read_places(connection: Connection) -> pd.DataFrame:
    """Every unit by `unit_id`, with its centre and the box around its outline."""
    query = """
        SELECT u.id AS unit_id, key AS unit, coalesce(name, key) AS name, kind, parent_id, farm_id,
               recorded_at, active_from, retired_on, u.id IN (SELECT ancestor_id FROM descent) AS successors,
               coalesce(area_ha, stated_area_ha)::real AS outline_ha, longitude, latitude,
               ST_XMin(box)::real AS west, ST_YMin(box)::real AS south,
               ST_XMax(box)::real AS east, ST_YMax(box)::real AS north
        FROM unit u
        LEFT JOIN (
            SELECT id, area_ha, longitude, latitude, box3d(geometry) AS box FROM boundary OFFSET 0
        ) b ON b.id = u.boundary_id
        """
    return read_frame(connection, query).set_index("unit_id")


def newest_issue_ids(connection: Connection, known: AsKnown) -> list[int]:
    query = f"SELECT array_agg(id ORDER BY id) FROM {NEWEST_ISSUES} AS newest"
    return scalar(connection, query, **known._asdict()) or []


def read_forecasts(connection: Connection, year: int, issue_ids: list[int]) -> pd.DataFrame:
    return read_frame(connection, _FORECASTS, year=year, issues=issue_ids)


def read_results(connection: Connection, known: AsKnown) -> pd.DataFrame:
    """A row for each unit and crop: its forecast, canopy and open alerts on a day.

    `alarm` is the severity of its worst alert, from 1. `alerted_canopy` is the shortfall of a canopy alert.
    """
    query = f"""
        WITH forecasts AS ({_FORECASTS}), watched AS (
            SELECT unit_id, crop, season, canopy, canopy_shortfall, alert_shortfall, why_no_forecast,
                   CASE WHEN canopy <> 'normal' THEN canopy_reason END AS canopy_reason
            FROM {STATUS_ON_DAY} AS status
        ), alerted AS (
            SELECT unit_id, crop, season, max(shortfall) FILTER (WHERE rule = 'yield') AS gap,
                   max(shortfall) FILTER (WHERE rule = 'canopy') AS drift,
                   max(shortfall) FILTER (WHERE rule = 'flood') AS flood
            FROM {OPEN_ALERTS} AS open GROUP BY 1, 2, 3
        )
        SELECT unit_id, crop, season, forecast_id, as_of, forecast_kg_ha, low_kg_ha, high_kg_ha, trend_kg_ha,
               area_ha, validation, is_baseline, reported, canopy_reason, why_no_forecast, canopy_shortfall,
               alert_shortfall, alerted_canopy::real, flood IS NOT NULL AS is_flooded,
               1 + width_bucket(
                   greatest(alerted_yield, alerted_canopy, flood), CAST(:severity_from AS float8[])) AS alarm,
               coalesce(canopy, CASE WHEN drift IS NOT NULL THEN 'drift' END) AS canopy
        FROM forecasts
        FULL JOIN watched USING (unit_id, crop, season)
        FULL JOIN alerted USING (unit_id, crop, season)
        LEFT JOIN (
            SELECT unit_id, string_agg(DISTINCT event, ', ') AS reported FROM events
            WHERE date > CAST(:day AS date) - :event_days AND (:is_latest OR known_on <= :day)
            GROUP BY unit_id
        ) AS recent USING (unit_id),
        -- An open alert is as severe as this day's shortfall, or else the last that is known.
        LATERAL (SELECT
            CASE WHEN gap IS NOT NULL
                 THEN coalesce(1 - forecast_kg_ha / nullif(trend_kg_ha, 0), gap) END AS alerted_yield,
            CASE WHEN drift IS NOT NULL
                 THEN coalesce(canopy_shortfall, alert_shortfall, drift) END AS alerted_canopy
        ) AS shortfall
        """
    return read_frame(
        connection,
        query,
        **known._asdict(),
        issues=newest_issue_ids(connection, known),
        event_days=EVENT_DAYS,
        severity_from=list(SEVERITY_FROM.values()),
    )


def read_without_season(connection: Connection, year: int) -> pd.DataFrame:
    """By `unit_id`, the units that the last run saw outside `year`, with the `year` that they are in.

    It is missing where their crop was not known. Those that have since been given one are left out.
    """
    query = """
        SELECT unit_id, max(year) AS year FROM standing
        WHERE as_of = (SELECT max(as_of) FROM standing) AND year IS DISTINCT FROM :year AND NOT EXISTS (
            SELECT FROM season JOIN batch ON batch.id = batch_id WHERE season.unit_id = standing.unit_id
              AND recorded_at > (SELECT max(started_at) FROM run WHERE flow = 'weekly'))
        GROUP BY unit_id
        """
    return read_frame(connection, query, year=year).set_index("unit_id")


def open_alerts(connection: Connection, known: AsKnown, unit_ids: list[int]) -> Sequence[Row[Any]]:
    """Rows of `OPEN_ALERTS` for some units, the oldest first."""
    query = f"SELECT * FROM {OPEN_ALERTS} AS open WHERE unit_id = ANY(:ids) ORDER BY opened_on, alert_id"
    return rows(connection, query, **known._asdict(), ids=unit_ids)


def main_causes(connection: Connection, year: int, forecast_ids: list[int]) -> dict[int, str]:
    """By forecast, the driver that lowers it most, if any does."""
    query = """
        SELECT DISTINCT ON (forecast_id) forecast_id, driver FROM forecast_drivers
        WHERE forecast_id = ANY(CAST(:ids AS bigint[])) AND year = :year AND effect_kg_ha < 0
        ORDER BY forecast_id, effect_kg_ha
        """
    return {row.forecast_id: row.driver for row in rows(connection, query, ids=forecast_ids, year=year)}


def read_shapes(connection: Connection, unit_ids: list[int], tolerance_deg: float) -> pd.Series:
    """Simplified outlines as hex WKB, by `unit_id`."""
    query = """
        SELECT u.id AS unit_id, ST_Simplify(geometry, :tolerance, true) AS geometry
        FROM unit u JOIN boundary b ON b.id = u.boundary_id WHERE u.id = ANY(:ids)
        """
    return read_frame(connection, query, ids=unit_ids, tolerance=tolerance_deg).set_index("unit_id")[
        "geometry"
    ]


def vector_tile(connection: Connection, z: int, x: int, y: int, **layers: pd.DataFrame) -> bytes:
    """Three layers. `shapes` and `borders` are drawn by their outlines, and `points` at their `x` and `y`."""
    outline = """LATERAL (
        SELECT ST_Transform(ST_Simplify(geometry, :tolerance, true), 3857) AS outline
        FROM unit JOIN boundary b ON b.id = unit.boundary_id WHERE unit.id = shown.unit_id LIMIT 1
    ) AS simplified"""
    tile = "ST_TileEnvelope(:z, :x, :y), 4096, 32"
    query = f"""
        SELECT (
            SELECT ST_AsMVT(layer, 'shapes') FROM (
                SELECT unit, name, shade, pct, alerts, ST_AsMVTGeom(outline, {tile}) AS geometry
                FROM json_to_recordset(CAST(:shapes AS json))
                     AS shown (unit_id int, unit text, name text, shade int, pct int, alerts int), {outline}
            ) AS layer
        ) || (
            SELECT ST_AsMVT(layer, 'borders') FROM (
                SELECT name, ST_AsMVTGeom(ST_Boundary(outline), {tile}) AS geometry
                FROM json_to_recordset(CAST(:borders AS json)) AS shown (unit_id int, name text), {outline}
            ) AS layer
        ) || (
            SELECT ST_AsMVT(layer, 'points') FROM (
                SELECT role, unit, name, shade, pct, alerts, units, ST_Point(x, y) AS geometry
                FROM json_to_recordset(CAST(:points AS json)) AS shown (
                    role text, unit text, name text, shade int, pct int, alerts int, units int, x int, y int)
            ) AS layer
        )
        """
    listed = {name: table.to_json(orient="records") for name, table in layers.items()}
    return bytes(scalar(connection, query, z=z, x=x, y=y, tolerance=360 / 2**z / 2048, **listed))

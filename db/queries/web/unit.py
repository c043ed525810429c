"""What one unit's page shows. Every query is narrowed to the unit, however many there are."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, first_row, rows, scalar
from db.engine.copy import read_frame
from db.queries.forecasts.status import STILL_GROWN
from db.queries.inputs.units import read_descent
from db.queries.revisions import latest_issued, latest_known
from db.queries.web.history import OF_COUNTED_RUNS, STATUS_ON_DAY, AsKnown
from yieldops.season.descent import with_ancestors_values

Rows = Sequence[Row[Any]]

_STATUS_BY_WEEK = """
    standing_history JOIN standing_week USING (year) WHERE unit_id = :id AND since <= week AND until > week
    """


def find_unit(connection: Connection, key: str) -> Row[Any] | None:
    """A unit by key. `gathers` is true for a farm, or a region with units in it."""
    query = """
        SELECT u.id, u.key, coalesce(u.name, u.key) AS name, u.kind, b.latitude, b.longitude,
               coalesce(b.area_ha, u.stated_area_ha) AS area_ha,
               parent.key AS parent, coalesce(parent.name, parent.key) AS parent_name,
               farm.key AS farm, coalesce(farm.name, farm.key) AS farm_name, u.active_from, u.retired_on,
               u.kind = 'farm' OR EXISTS (SELECT FROM unit child WHERE child.parent_id = u.id) AS gathers
        FROM unit u
        LEFT JOIN unit parent ON parent.id = u.parent_id
        LEFT JOIN unit farm ON farm.id = u.farm_id
        LEFT JOIN boundary b ON b.id = u.boundary_id
        WHERE u.key = :key
        """
    return first_row(connection, query, key=key)


def seasons(connection: Connection, unit_id: int, *, corrected: bool = False) -> Rows:
    """Each `year`, `crop` and `season` with its `last_day`; first the one with the latest result.

    With `corrected`, also those whose crop the user has since changed.
    """
    query = f"""
        SELECT year, crop, season, max(as_of) AS last_day FROM (
            SELECT year, crop, season, as_of, true AS has_result FROM forecast_history WHERE unit_id = :id
            UNION ALL SELECT year, crop, season, checked_on, true FROM alert WHERE unit_id = :id
            UNION ALL SELECT year, crop, season, as_of, canopy <> 'unknown' FROM standing
                      WHERE unit_id = :id AND crop IS NOT NULL
            UNION ALL SELECT year, crop, season, as_of, canopy <> 'unknown' FROM {_STATUS_BY_WEEK}
        ) AS seen
        WHERE :corrected OR {STILL_GROWN}
        GROUP BY 1, 2, 3 ORDER BY max(as_of) FILTER (WHERE has_result) DESC NULLS LAST, 1 DESC, 2, 3
        """
    return rows(connection, query, id=unit_id, corrected=corrected)


def past_season_status(connection: Connection, unit_id: int, known: AsKnown) -> Rows:
    """A unit's season status on a day that was run. Values that change daily are NULL."""
    columns = "*, NULL AS degree_days, NULL AS last_clear_on"
    query = f"SELECT {columns} FROM {STATUS_ON_DAY} AS status WHERE unit_id = :id"
    return rows(connection, query, id=unit_id, **known._asdict())


def forecasts_then(connection: Connection, unit_id: int, known: AsKnown) -> Rows:
    """A unit's forecasts of a year as they stood, oldest first."""
    issues = latest_issued("issue", "calendar, kind, as_of", ":day", f"year = :year AND {OF_COUNTED_RUNS}")
    query = f"""
        SELECT * FROM forecast_revisions
        WHERE unit_id = :id AND year = :year AND issue_id = ANY(ARRAY(SELECT id FROM {issues} AS issues))
        ORDER BY as_of
        """
    return rows(connection, query, id=unit_id, **known._asdict())


def alerts(connection: Connection, key: str) -> Rows:
    query = "SELECT * FROM alert_history WHERE unit = :key ORDER BY state <> 'open', opened_on DESC, rule"
    return rows(connection, query, key=key)


def lineage(connection: Connection, forecast_id: int) -> Row[Any]:
    return rows(connection, "SELECT * FROM forecast_lineage WHERE forecast_id = :id", id=forecast_id)[0]


def harvests(connection: Connection, unit_id: int, crop: str, season: str, day: date) -> pd.Series:
    """Yields in kg/ha by year, as known on a day, with those inherited from the unit's ancestors."""
    descent = read_descent(connection, [unit_id])
    of_crop = "unit_id = ANY(:ids) AND crop = :crop AND season = :season"
    latest = latest_known("whole_yield", "unit_id, year", ":day", of_crop)
    query = f"SELECT unit_id, year, known_on, yield_kg_ha FROM {latest} AS latest"
    found = read_frame(
        connection, query, ids=[unit_id, *descent["ancestor_id"].tolist()], crop=crop, season=season, day=day
    )
    found = with_ancestors_values(found, descent, ["year"], ["yield_kg_ha"])
    return found[found["unit_id"] == unit_id].set_index("year")["yield_kg_ha"].sort_index()


def is_observed(connection: Connection, unit_id: int) -> bool:
    """Whether the unit has observations, or ancestors that may have."""
    query = """
        SELECT EXISTS (SELECT FROM observation WHERE unit_id = :id)
            OR EXISTS (SELECT FROM descent WHERE unit_id = :id)
        """
    return bool(scalar(connection, query, id=unit_id))


def read_heat_and_rain(connection: Connection, units: pd.DataFrame, day: date) -> pd.DataFrame:
    """The temperatures and rain of the units' cells, as `Inputs.weather`: every revision known on a day."""
    keys = units[["cell", "cell_id"]].dropna().drop_duplicates("cell_id").set_index("cell_id")["cell"]
    query = """
        SELECT cell_id, date, known_on, tmax_c, tmin_c, precip_mm FROM weather
        WHERE cell_id = ANY(CAST(:ids AS int[])) AND known_on <= :day ORDER BY batch_id
        """
    weather = read_frame(connection, query, ids=keys.index.astype(int).tolist(), day=day)
    return weather.assign(cell=weather.pop("cell_id").map(keys).astype("str"))


def nearest_growers(connection: Connection, unit: Row[Any], season: Row[Any], count: int) -> list[int]:
    """The ids of the closest other units of its kind that grow the same crop, among the 2,000 around it."""
    same = "unit_id = near.id AND crop = :crop AND season = :season AND year = :year"
    query = f"""
        SELECT near.id FROM (
            SELECT unit_id AS id, id AS boundary_id FROM boundary
            ORDER BY geometry <-> ST_Point(:longitude, :latitude, 4326) LIMIT 2000
        ) AS near
        WHERE near.id <> :id AND (
            SELECT kind = :kind AND boundary_id = near.boundary_id FROM unit WHERE unit.id = near.id
        ) AND coalesce(
            (SELECT true FROM standing_history WHERE {same} LIMIT 1),
            (SELECT true FROM season WHERE {same} LIMIT 1),
            (SELECT true FROM forecast WHERE {same} LIMIT 1))
        LIMIT :count
        """
    return [row.id for row in rows(connection, query, **unit._asdict(), **season._asdict(), count=count)]


def newest_map(connection: Connection, unit_id: int, season: Row[Any], day: date) -> Row[Any] | None:
    """A field's latest map up to `day`: of that season, or of its year from when no crop was known."""
    of_season = "unit_id = :id AND year = :year AND (crop, season) IN ((:crop, :season), ('', ''))"
    query = f"""
        SELECT m.id, m.kind, m.as_of, m.newest_scene_on, m.cell_values, ST_AsBinary(b.geometry) AS outline
        FROM {latest_issued("field_map", "unit_id", ":day", of_season)} m
        JOIN boundary b ON b.id = m.boundary_id
        """
    return first_row(connection, query, id=unit_id, day=day, **season._asdict())


def zones(connection: Connection, map_id: int) -> Rows:
    query = """
        SELECT rank, part, area_ha, below_pct, latitude, longitude, ST_AsBinary(geometry) AS outline
        FROM weak_zone WHERE field_map_id = :id ORDER BY rank
        """
    return rows(connection, query, id=map_id)

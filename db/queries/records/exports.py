"""The tables that users export, each with the latest revision of its rows."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from db.engine.connection import Connection
from db.engine.copy import read_frame
from db.queries.inputs.proposals import read_proposals
from db.queries.maps.harvest import export_points
from db.queries.records.series_imports import OF_CURRENT_BOUNDARY, read_with_members
from db.queries.revisions import latest_known
from db.queries.scouting.notes import export_notes
from yieldops.models.forecast.reported import outliers_among

_UNITS = """
    SELECT unit, v.name, parent, v.kind, latitude, longitude, area_ha, elevation_m, farm, active,
           v.active_from, v.retired_on, irrigated, u.soil_water_mm,
           soil.soil_water_mm AS mapped_soil_water_mm, soil.source AS soil_map
    FROM units v JOIN unit u ON u.id = unit_id LEFT JOIN elevation USING (boundary_id)
    LEFT JOIN mapped_soil soil USING (boundary_id)
    WHERE v.kind <> 'farm' ORDER BY unit
"""
_SEASONS = """
    SELECT unit, crop, year, season, sown_on, harvested_on, irrigated, variety, farm
    FROM given_season JOIN units USING (unit_id) ORDER BY unit, year, season, crop
"""
_PLANTED = """
    SELECT unit, crop, year, season, planted_ha, known_on, farm FROM planted_areas ORDER BY 1, 2, 3, 4
"""
_EVENTS = (
    "SELECT unit, date, event, damage_pct, note, known_on, farm FROM events ORDER BY unit, date, event, note"
)


def _yields(connection: Connection) -> pd.DataFrame:
    query = """
        SELECT unit, crop, year, season, yield_kg_ha, harvested_ha, known_on, source, practice,
               CASE WHEN practice <> '' THEN practice = 'irrigated' END AS irrigated, farm
        FROM latest_yield JOIN units USING (unit_id) ORDER BY unit, crop, year, season, practice
        """
    found = read_frame(connection, query)
    found.insert(7, "outlier", outliers_among(found))
    return found.drop(columns="practice")


def _observations(connection: Connection) -> pd.DataFrame:
    latest = latest_known("observation", "unit_id, date, sensor", where=OF_CURRENT_BOUNDARY)
    found = read_with_members(
        connection,
        "u.key AS unit, date, known_on, sensor, clear_fraction, pixels, note, farm.key AS farm",
        f"{latest} o JOIN unit u ON u.id = o.unit_id LEFT JOIN unit farm ON farm.id = u.farm_id",
        "u.id, date, sensor",
    )
    found["pixels"] = found["pixels"].astype("Int64")
    return found.assign(farm=found.pop("farm")).sort_values("unit", kind="stable")


def _forecasts(connection: Connection) -> pd.DataFrame:
    found = read_frame(connection, "SELECT * FROM forecast_history ORDER BY unit, crop, year, season, as_of")
    return found.drop(columns=["unit_id", "issue_id"])


def _totals(connection: Connection) -> pd.DataFrame:
    found = read_frame(
        connection, "SELECT * FROM total_history ORDER BY unit, crop, year, season, made_of, as_of"
    )
    return found.drop(columns=["unit_id", "total_issue_id"])


EXPORTS: dict[str, Callable[[Connection], pd.DataFrame]] = {
    "units": partial(read_frame, query=_UNITS),
    "seasons": partial(read_frame, query=_SEASONS),
    "proposals": read_proposals,
    "yields": _yields,
    "planted": partial(read_frame, query=_PLANTED),
    "events": partial(read_frame, query=_EVENTS),
    "notes": export_notes,
    "observations": _observations,
    "forecasts": _forecasts,
    "totals": _totals,
    "alerts": partial(read_frame, query="SELECT * FROM alert_history ORDER BY unit, opened_on, alert_id"),
    "harvest": export_points,
}


def read_shapes(connection: Connection, *, centres: bool) -> pd.Series:
    """By unit, its boundary or its centre as WKB."""
    shape = "ST_Point(b.longitude, b.latitude)" if centres else "ST_SetSRID(b.geometry, 0)"
    query = f"SELECT u.key, {shape} AS shape FROM unit u JOIN boundary b ON b.id = u.boundary_id"
    return read_frame(connection, query).set_index("key")["shape"].map(bytes.fromhex)

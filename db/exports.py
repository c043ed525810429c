"""The tables that users export. Of a row's revisions, each gives the one that counts."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from db.connection import Connection
from db.copy import read_frame
from db.harvest import export_points
from db.imports import with_members

_UNITS = """
    SELECT u.key AS unit, u.name, parent.key AS parent, u.kind, b.latitude, b.longitude, b.area_ha,
           elevation_m
    FROM unit u LEFT JOIN unit parent ON parent.id = u.parent_id LEFT JOIN boundary b ON b.id = u.boundary_id
    LEFT JOIN elevation ON elevation.boundary_id = b.id
    ORDER BY u.key
"""
_SEASONS = """
    SELECT DISTINCT ON (key, year, season, crop) key AS unit, crop, year, season, sown_on, harvested_on
    FROM (
        SELECT u.key, u.kind, s.*, max(batch_id) OVER (PARTITION BY unit_id, year, season) AS latest
        FROM season s JOIN unit u ON u.id = s.unit_id WHERE source = 'given'
    ) AS given
    WHERE kind = 'region' OR batch_id = latest
    ORDER BY key, year, season, crop, batch_id DESC
"""
_YIELDS = """
    SELECT DISTINCT ON (u.key, crop, year, season)
           u.key AS unit, crop, year, season, yield_kg_ha, harvested_ha, known_on, outlier
    FROM yield y JOIN unit u ON u.id = y.unit_id
    ORDER BY u.key, crop, year, season, known_on DESC, batch_id DESC
"""


def _observations(connection: Connection) -> pd.DataFrame:
    found = with_members(
        connection,
        "DISTINCT ON (u.id, date, sensor) key AS unit, date, known_on, sensor, clear_fraction, pixels, note",
        """observation o JOIN unit u ON u.id = o.unit_id
           WHERE o.boundary_id IS NULL OR o.boundary_id = u.boundary_id""",
        "u.id, date, sensor, known_on DESC, batch_id DESC",
    )
    found["pixels"] = found["pixels"].astype("Int64")
    return found.sort_values("unit", kind="stable")


def _forecasts(connection: Connection) -> pd.DataFrame:
    found = read_frame(connection, "SELECT * FROM forecast_history ORDER BY unit, crop, year, season, as_of")
    return found.drop(columns=["unit_id", "issue_id"])


EXPORTS: dict[str, Callable[[Connection], pd.DataFrame]] = {
    "units": partial(read_frame, query=_UNITS),
    "seasons": partial(read_frame, query=_SEASONS),
    "yields": partial(read_frame, query=_YIELDS),
    "observations": _observations,
    "forecasts": _forecasts,
    "alerts": partial(read_frame, query="SELECT * FROM alert_history ORDER BY unit, opened_on, alert_id"),
    "harvest": export_points,
}


def read_shapes(connection: Connection, *, centres: bool) -> pd.Series:
    """By unit, its boundary or its centre as WKB."""
    shape = "ST_Point(b.longitude, b.latitude)" if centres else "ST_SetSRID(b.geometry, 0)"
    query = f"SELECT u.key, {shape} AS shape FROM unit u JOIN boundary b ON b.id = u.boundary_id"
    return read_frame(connection, query).set_index("key")["shape"].map(bytes.fromhex)

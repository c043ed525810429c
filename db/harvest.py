"""Combine harvests and their points."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from db.connection import Connection, Row, execute, first_row, rows, scalar
from db.copy import copy_frame, read_frame
from yieldops.maps.cleaning import REASONS
from yieldops.maps.harvest import RAW_COLUMNS, Harvest

_THIS_SEASON = "unit_id = :unit_id AND year = :year AND crop = :crop AND season = :season"


def fields_near(connection: Connection, points: pd.DataFrame) -> gpd.GeoSeries:
    """The outlines of the fields in the squares of a hundredth of a degree that hold any of the points."""
    squares = np.floor(points[["longitude", "latitude"]] * 100).drop_duplicates() / 100
    found = rows(
        connection,
        """
        SELECT DISTINCT u.key, ST_AsBinary(b.geometry) AS wkb
        FROM unnest(CAST(:west AS float8[]), CAST(:south AS float8[])) AS square (west, south)
        JOIN boundary b ON b.geometry && ST_MakeEnvelope(west, south, west + 0.01, south + 0.01, 4326)
        JOIN unit u ON u.boundary_id = b.id AND u.kind = 'field'
        WHERE ST_Dimension(b.geometry) = 2
        """,
        west=squares["longitude"].tolist(),
        south=squares["latitude"].tolist(),
    )
    return gpd.GeoSeries({row.key: shapely.from_wkb(bytes(row.wkb)) for row in found}, crs=4326)


def current_harvest(connection: Connection, season: Mapping[str, Any]) -> Row[Any] | None:
    query = f"SELECT id, digest, sources FROM harvest WHERE {_THIS_SEASON} AND NOT replaced"
    return first_row(connection, query, **season)


def raw_points(connection: Connection, harvest_id: int) -> pd.DataFrame:
    query = f"SELECT {', '.join(RAW_COLUMNS)} FROM harvest_point WHERE harvest_id = :id ORDER BY position"
    return read_frame(connection, query, id=harvest_id)


def store_harvest(connection: Connection, harvest: Harvest, about: Mapping[str, Any]) -> None:
    """Store a season's harvest in place of the earlier one, and of the same points under another crop."""
    execute(
        connection,
        f"""
        WITH old AS (
            UPDATE harvest SET replaced = true
            WHERE {_THIS_SEASON}
               OR (unit_id = :unit_id AND year = :year AND positions_digest = :positions_digest)
            RETURNING id
        )
        DELETE FROM harvest_point WHERE harvest_id IN (SELECT id FROM old)
        """,
        **about,
    )
    values = dict(about) | {
        "yield_kg_ha": None if np.isnan(harvest.yield_kg_ha) else harvest.yield_kg_ha,
        "harvested_ha": harvest.harvested_ha,
        "flow_delay_s": harvest.delay_s,
        "points": len(harvest.points),
        "removed_points": harvest.removed_points,
        "cells_parquet": harvest.cells.dropna(how="all", subset=["yield_kg_ha", "elevation_m"]).to_parquet(),
    }
    names, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
    harvest_id = scalar(connection, f"INSERT INTO harvest ({names}) VALUES ({marks}) RETURNING id", **values)
    points = harvest.points[[*RAW_COLUMNS, "yield_kg_ha"]].assign(
        harvest_id=harvest_id,
        position=np.arange(len(harvest.points)),
        removed=pd.Categorical.from_codes(harvest.points["removed"], REASONS).astype("str"),
    )
    copy_frame(connection, "harvest_point", points)


def read_harvests(connection: Connection) -> pd.DataFrame:
    """Each season's current harvest."""
    return read_frame(
        connection,
        """
        SELECT u.key AS unit, crop, year, season, h.id AS harvest_id, began_on, known_on AS harvest_known_on
        FROM harvest h JOIN unit u ON u.id = h.unit_id WHERE NOT replaced ORDER BY u.key, known_on, h.id
        """,
    )


def read_harvested_cells(connection: Connection, harvest_ids: Sequence[int]) -> dict[int, pd.DataFrame]:
    found = rows(
        connection, "SELECT id, cells_parquet FROM harvest WHERE id = ANY(:ids)", ids=list(harvest_ids)
    )
    return {row.id: pd.read_parquet(io.BytesIO(row.cells_parquet)) for row in found}


def export_points(connection: Connection) -> pd.DataFrame:
    return read_frame(
        connection,
        """
        SELECT u.key AS unit, crop, year, longitude, latitude, raw_kg_ha, p.yield_kg_ha, removed,
               date, moisture_pct, swath_m, elevation_m
        FROM harvest_point p JOIN harvest h ON h.id = p.harvest_id JOIN unit u ON u.id = h.unit_id
        ORDER BY u.key, year, crop, season, position
        """,
    )

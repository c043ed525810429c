"""Reading units and what they are said to grow."""

from collections.abc import Sequence

import pandas as pd

from db.connection import Connection
from db.copy import read_frame
from db.packs import read_records


def read_units(connection: Connection, ids: list[int] | None = None) -> pd.DataFrame:
    """Every unit, or some, as `Inputs.units` with its `id`, `boundary_id` and `cell_id`."""
    units = read_frame(
        connection,
        """
        SELECT u.key AS unit, u.id, u.name, u.kind, parent.key AS parent, b.latitude, b.longitude, b.area_ha,
               cell.key AS cell, u.boundary_id, u.cell_id
        FROM unit u
        LEFT JOIN unit parent ON parent.id = u.parent_id
        LEFT JOIN boundary b ON b.id = u.boundary_id
        LEFT JOIN weather_cell cell ON cell.id = u.cell_id
        WHERE :ids IS NULL OR u.id = ANY(:ids)
        """,
        ids=ids,
    )
    return units.set_index("unit").sort_index()


def read_claims(connection: Connection, ids: list[int] | None = None) -> pd.DataFrame:
    """Every statement that a unit grows a crop, or that one of some units does, for `resolve_seasons`."""
    query = """
        SELECT u.key AS unit, crop, year, season, sown_on, harvested_on, crop_source, known_on, batch_id
        FROM (
            SELECT unit_id, crop, year, season, sown_on, harvested_on, source AS crop_source,
                   known_on, batch_id
            FROM season
            UNION ALL
            SELECT unit_id, crop, year, season, NULL, NULL, 'implied', min(known_on), 0
            FROM (SELECT unit_id, crop, year, season, known_on FROM yield
                  UNION ALL SELECT unit_id, crop, year, season, known_on FROM feature) AS reported
            GROUP BY unit_id, crop, year, season
        ) AS claim JOIN unit u ON u.id = claim.unit_id
        WHERE :ids IS NULL OR claim.unit_id = ANY(:ids)
        """
    if ids is None:
        return read_records(connection, "claims", query, ids=None)
    return read_frame(connection, query, ids=ids)


def enclosing_regions(connection: Connection, region_ids: Sequence[int]) -> pd.Series:
    """By field, the smallest of these regions that holds its centre."""
    found = read_frame(
        connection,
        """
        SELECT DISTINCT ON (field.id) field.key AS unit, region.key AS region
        FROM unit region
        JOIN boundary outline ON outline.id = region.boundary_id
        JOIN boundary b ON b.geometry && outline.geometry
             AND ST_Intersects(outline.geometry, ST_Point(b.longitude, b.latitude, 4326))
        JOIN unit field ON field.boundary_id = b.id AND field.kind = 'field'
        WHERE region.id = ANY(:ids)
        ORDER BY field.id, outline.area_ha, region.key
        """,
        ids=list(region_ids),
    )
    return found.set_index("unit")["region"]

"""`yieldops export`."""

from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from db.engine.connection import Connection
from db.queries.records.exports import EXPORTS, read_shapes
from db.services.totals import refresh_totals
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.files.export.conversions import converted, yield_measure
from yieldops.files.export.waypoints import WAYPOINT_FORMATS
from yieldops.files.export.writers import check_destination, write_table
from yieldops.operations.all_seasons import all_seasons
from yieldops.operations.spots import export_spots
from yieldops.season.quantities import UnitSystem

_MAPS = (".gpkg", ".geojson")


def export_table(
    workspace: Workspace,
    kind: str,
    path: Path,
    system: UnitSystem = "metric",
    yield_unit: str | None = None,
    *,
    estimated: bool = False,
) -> int:
    """Write one kind of table, and count its rows. `estimated` seasons join the given ones."""
    check_destination(path, WAYPOINT_FORMATS if kind == "spots" else ())
    measure = yield_measure(system, yield_unit)
    if kind == "totals":
        refresh_totals(workspace)
    if estimated and kind != "seasons":
        raise InputError("--all is for seasons only")
    if kind == "spots":
        return export_spots(workspace, path)
    seasons = all_seasons(workspace) if estimated else None
    with workspace.transaction() as connection:
        table = converted(
            EXPORTS[kind](connection) if seasons is None else seasons, system, measure, workspace.config.crops
        )
        if kind == "units" or (path.suffix.lower() in _MAPS and "longitude" not in table):
            # A polygon for each observation would make the file many times larger.
            table = _with_shapes(connection, table, centres=kind == "observations")
    write_table(table, path)
    return len(table)


def _with_shapes(connection: Connection, table: pd.DataFrame, *, centres: bool) -> gpd.GeoDataFrame:
    wkb = read_shapes(connection, centres=centres)
    shapes = gpd.GeoSeries(shapely.from_wkb(wkb.to_numpy(object)), wkb.index, crs=4326)
    return gpd.GeoDataFrame(table, geometry=shapes.reindex(table["unit"]).array)

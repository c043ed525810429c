"""Whole `yieldops import` commands on made-up files, beside ogr2ogr and a bare COPY, and their undoing."""

import shutil
from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from benchmarks.home import Home, scratch_home
from benchmarks.rows import Cost, Row, at_most, cost_rows, figure
from db.admin.binaries import installed
from db.engine.connection import driver, execute, scalar
from yieldops.files.export.writers import write_table

FIELDS, CORNERS, DAYS = 100_000, 30, 100


def fields(random: np.random.Generator) -> gpd.GeoDataFrame:
    row, column = np.divmod(np.arange(FIELDS), 316)
    centres = 400_000 + 400 * column + 1j * (4_600_000 + 400 * row)
    rays = random.uniform(150, 200, (FIELDS, CORNERS)) * np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
    corners = centres[:, None] + rays
    names = {"unit": [f"F-{n:06}" for n in range(FIELDS)], "name": [f"Field {n}" for n in range(FIELDS)]}
    shapes = shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
    return gpd.GeoDataFrame(names, geometry=shapes, crs=26915)


def observations(random: np.random.Generator, ids: pd.Series) -> pd.DataFrame:
    days = np.tile(pd.date_range("2023-01-01", periods=DAYS, freq="5D"), FIELDS)
    ndvi, lai = random.random((2, FIELDS * DAYS)).round(4)
    return pd.DataFrame({"unit": ids.repeat(DAYS).array, "date": days, "ndvi": ndvi, "lai": lai})


def measure() -> Iterator[Row]:
    random = np.random.default_rng(0)
    drawn = fields(random)
    with scratch_home() as home:
        home.stop_autovacuum()  # Or the upkeep of one side's tables would be charged to the next.
        drawn.to_file(home.path / "fields.shp")
        write_table(observations(random, drawn["unit"]), home.path / "observations.csv")
        of_fields = home("import", "units", home.path / "fields.shp")
        yield from _boundaries(home, of_fields)
        of_observations = home("import", "observations", home.path / "observations.csv")
        yield from _observations(home, of_observations)
        yield from cost_rows(f"undo of {FIELDS * DAYS:,} observations", home("undo"))
        undone = home("undo")
        _require_equal(home, "count(*) FROM unit", "0")
        yield from cost_rows(f"undo of {FIELDS:,} boundaries", undone)
        yield at_most(
            f"undo of {FIELDS:,} boundaries: wall over the import's", undone.wall_s / of_fields.wall_s, 1
        )


def _boundaries(home: Home, ours: Cost) -> Iterator[Row]:
    name, path = f"import of {FIELDS:,} boundaries", home.path / "fields.shp"
    yield from cost_rows(name, ours)
    # The ogr2ogr that comes with the embedded PostGIS has no PostgreSQL driver.
    gdal = installed("gdal", ("libgdal-pg",), "GDAL", "This benchmark needs its ogr2ogr.")
    folders = ("env", f"PROJ_DATA={gdal}/share/proj", f"GDAL_DRIVER_PATH={gdal}/lib/gdalplugins")
    options = ("-t_srs", "EPSG:4326", "-nln", "peer_field")
    theirs = home.command(*folders, gdal / "bin" / "ogr2ogr", *options, "PG:", path)
    _require_equal(
        home,
        "round(sum(ST_Area(geometry::geography)) / 1e4) FROM boundary",
        "round(sum(ST_Area(wkb_geometry::geography)) / 1e4) FROM peer_field",
    )
    yield from cost_rows(f"{name}, by ogr2ogr", theirs)
    yield at_most(f"{name}: CPU over that of ogr2ogr", ours.cpu_s / theirs.cpu_s, 2)
    yield at_most(f"{name}: wall over that of ogr2ogr", ours.wall_s / theirs.wall_s, 2)


def _observations(home: Home, ours: Cost) -> Iterator[Row]:
    name, path = f"import of {FIELDS * DAYS:,} observations", home.path / "observations.csv"
    with home.timing() as bare, home.transaction() as connection, path.open("rb") as file:
        execute(connection, "CREATE TABLE peer_rows (unit text, date date, ndvi real, lai real)")
        with driver(connection).cursor().copy("COPY peer_rows FROM STDIN (FORMAT csv, HEADER)") as copy:
            shutil.copyfileobj(file, copy)
    _require_equal(
        home,
        "sum(numbers[1]::numeric + numbers[2]::numeric) FROM observation",
        "sum(ndvi::numeric + lai::numeric) FROM peer_rows",
    )
    yield from cost_rows(name, ours)
    yield figure(f"{name}: peak GB", ours.memory_gb)
    yield from cost_rows(f"{name}, by a bare COPY", bare)
    yield at_most(f"{name}: CPU over that of a bare COPY", ours.cpu_s / bare.cpu_s, 3)
    yield at_most(f"{name}: wall over that of a bare COPY", ours.wall_s / bare.wall_s, 3)


def _require_equal(home: Home, ours: str, theirs: str) -> None:
    with home.transaction() as connection:
        if not scalar(connection, f"SELECT (SELECT {ours}) = (SELECT {theirs})"):
            raise AssertionError(f"{ours} differs from the peer's")

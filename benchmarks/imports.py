"""CPU time to read large files of made-up fields, beside ogr2ogr where it is installed.

python benchmarks/reading.py
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from yieldops.files.options import ReadOptions
from yieldops.files.readers import READERS
from yieldops.files.writers import write_table
from yieldops.season.crops import CROPS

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


def report(what: str, work: Callable[[], object]) -> None:
    before = sum(os.times()[:4])
    work()
    sys.stdout.write(f"{what:32}{sum(os.times()[:4]) - before:6.1f} s\n")


def main(folder: Path) -> None:
    random, options = np.random.default_rng(0), ReadOptions(CROPS, date.today())
    drawn = fields(random)
    for path in (folder / name for name in ("fields.shp", "fields.gpkg", "fields.geojson")):
        (drawn.to_crs(4326) if path.suffix == ".geojson" else drawn).to_file(path)
        report(path.name, partial(READERS["units"], path, options))
        if ogr2ogr := shutil.which("ogr2ogr"):
            command = [ogr2ogr, "-t_srs", "EPSG:4326", f"{path}.out.gpkg", str(path)]
            report("  ogr2ogr to GeoPackage", partial(subprocess.run, command, check=True))
    path = folder / "observations.csv"
    write_table(observations(random, drawn["unit"]), path)
    report(path.name, partial(READERS["observations"], path, options))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))

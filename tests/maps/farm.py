"""A simulated soybean farm on disk: four square fields, each with a poor patch in its north-east."""

import json

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine

from tests.maps.combine import CRS, SOUTH, WEST, as_export, drive

SIDE_M, PITCH_M = 160, 200
FIELDS = {name: WEST + place * PITCH_M for place, name in enumerate(("Ash", "Birch", "Cedar", "Dell"))}
PATCH = (120, 120)
"""Metres east and north of each field's corner."""
CANOPY = {"04-20": 0.0, "06-25": 0.4, "07-25": 0.9, "08-15": 1.0, "09-10": 0.7}
FOOTPRINT = gpd.GeoSeries([shapely.box(WEST, SOUTH, WEST + 4 * PITCH_M, SOUTH + SIDE_M)], crs=CRS).to_crs(
    4326
)[0]


def vigour(x, y):
    from_patch = np.hypot((x - WEST) % PITCH_M - PATCH[0], y - SOUTH - PATCH[1])
    level = 0.85 + 0.05 * ((x - WEST) // PITCH_M)
    return level * (1 - 0.4 * np.exp(-((from_patch / 30) ** 2)) + 0.04 * np.sin((y - SOUTH) / 17))


def write_fields(path):
    squares = [shapely.box(west, SOUTH, west + SIDE_M, SOUTH + SIDE_M) for west in FIELDS.values()]
    gpd.GeoDataFrame({"unit": list(FIELDS)}, geometry=squares, crs=CRS).to_crs(4326).to_file(path)
    return path


def harvest_table(field, year):
    points = drive(lambda x, y: 4000 * vigour(x, y), west=FIELDS[field], length_m=SIDE_M, day=f"{year}-10-10")
    return as_export(points)


def write_raster(path, layers, pixel_m):
    """`layers` are functions of x and y."""
    x, y = np.meshgrid(
        np.arange(WEST - 30 + pixel_m / 2, WEST + 4 * PITCH_M + 30, pixel_m),
        np.arange(SOUTH + SIDE_M + 30 - pixel_m / 2, SOUTH - 30, -pixel_m),
    )
    values = np.array([layer(x, y) for layer in layers])
    place = {"crs": CRS, "transform": Affine(pixel_m, 0, WEST - 30, 0, -pixel_m, SOUTH + SIDE_M + 30)}
    size = dict(zip(("count", "height", "width"), values.shape, strict=True))
    with rasterio.open(path, "w", driver="GTiff", dtype=values.dtype, **size, **place) as raster:
        raster.write(values)
    return path


def _band(soil, leaf, canopy):
    return lambda x, y: (1e4 * (soil + (leaf - soil) * canopy * vigour(x, y))).astype("uint16")


def write_planetscope(folder, years):
    """Four bands at 3 m, on five days of each year. The first is of bare soil."""
    mask = write_raster(folder / "udm2.tif", [lambda x, y: np.ones(x.shape, "uint8")], 3)
    items = []
    for day, canopy in ((f"{year}-{day}", canopy) for year in years for day, canopy in CANOPY.items()):
        bands = [_band(*ends, canopy) for ends in ((0.07, 0.02), (0.1, 0.05), (0.14, 0.02), (0.2, 0.5))]
        files = {"analytic_sr": write_raster(folder / f"{day}.tif", bands, 3), "udm2": mask}
        items.append(
            {"type": "Feature", "stac_version": "1.0.0", "id": f"planet-{day}", "collection": "PSScene"}
            | {"geometry": FOOTPRINT.__geo_interface__, "bbox": FOOTPRINT.bounds, "links": []}
            | {"properties": {"datetime": f"{day}T16:00:00Z"}}
            | {"assets": {name: {"href": f"./{file.name}"} for name, file in files.items()}}
        )
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    return folder / "items.json"

"""Simulated Sentinel-2 scenes and fields for the extraction benchmark."""

from pathlib import Path

import numpy as np
import rasterio
import shapely
from geopandas import GeoSeries
from rasterio.transform import from_origin
from scipy.ndimage import zoom

CRS = "EPSG:32615"
WEST, NORTH = 400_000, 4_700_000
# Asset: typical stored number, and pixel size in metres.
BANDS = {
    "blue": (1400, 10),
    "green": (1700, 10),
    "red": (1600, 10),
    "nir": (4500, 10),
    "rededge1": (2200, 20),
    "swir16": (3200, 20),
}


def _smooth(side: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    return zoom(rng.standard_normal((cells, cells), np.float32), side / cells, order=1)


def _write(path: Path, numbers: np.ndarray, pixel_m: int) -> None:
    height, width = numbers.shape
    grid = {
        "height": height,
        "width": width,
        "crs": CRS,
        "transform": from_origin(WEST, NORTH, pixel_m, pixel_m),
    }
    layout = {"compress": "deflate", "predictor": 2, "blocksize": 512, "overviews": "none", "level": 1}
    with rasterio.open(path, "w", "COG", count=1, dtype=numbers.dtype, nodata=0, **grid, **layout) as file:
        file.write(numbers, 1)


def write_scene(folder: Path, side: int) -> None:
    """Six bands, a clear mask and a mask with 60% cloud."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for name, (typical, pixel_m) in BANDS.items():
        size = side * 10 // pixel_m
        noise = rng.standard_normal((size, size), np.float32)
        numbers = typical + (typical - 1000) * (0.1 * _smooth(size, 128, rng) + 0.05 * noise)
        _write(folder / f"{name}.tif", numbers.astype(np.uint16), pixel_m)
    cloud = _smooth(side // 2, 6, rng) + 0.15 * _smooth(side // 2, 96, rng)
    _write(folder / "clear.tif", np.full(cloud.shape, 4, np.uint8), 20)
    _write(folder / "cloudy.tif", np.where(cloud < np.quantile(cloud, 0.6), 9, 4).astype(np.uint8), 20)


def item(location: str, side: int, sky: str) -> dict:
    outline = GeoSeries([shapely.box(WEST, NORTH - side * 10, WEST + side * 10, NORTH)], crs=CRS).to_crs(
        4326
    )[0]
    files = {name: (name, pixel_m) for name, (_, pixel_m) in BANDS.items()} | {"scl": (sky, 20)}
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": ["https://stac-extensions.github.io/projection/v1.1.0/schema.json"],
        "id": "simulated",
        "collection": "sentinel-2-c1-l2a",
        "bbox": outline.bounds,
        "geometry": shapely.geometry.mapping(outline),
        "properties": {
            "datetime": "2024-07-01T17:00:00Z",
            "s2:processing_baseline": "05.10",
            "proj:epsg": 32615,
        },
        "links": [],
        "assets": {
            name: {
                "href": f"{location}/{file}.tif",
                "type": "image/tiff; application=geotiff; profile=cloud-optimized",
                "roles": ["data"],
                "proj:shape": [side * 10 // pixel_m] * 2,
                "proj:transform": [pixel_m, 0, WEST, 0, -pixel_m, NORTH],
            }
            for name, (file, pixel_m) in files.items()
        },
    }


def fields(count: int, side: int, fill: float, ragged: bool = False) -> GeoSeries:
    """Fields on a lattice across the scene. Each spans `fill` of its cell; a ragged one has 60 corners."""
    rng = np.random.default_rng(1)
    across = int(np.ceil(np.sqrt(count)))
    cell = side * 10 / across
    row, column = np.divmod(np.arange(count), across)
    centres = np.c_[WEST + (column + 0.5) * cell, NORTH - (row + 0.5) * cell]
    centres += rng.uniform(-0.4, 0.4, (count, 2)) * (1 - fill) * cell
    corners = 60 if ragged else 4
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners + rng.uniform(-0.03, 0.03, (count, 1))
    radii = fill * cell / 2 * (rng.uniform(0.8, 1, (count, corners)) if ragged else np.sqrt(2))
    rings = centres[:, None] + np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=-1)
    return GeoSeries(shapely.polygons(rings), crs=CRS)


def shrunk(polygons: GeoSeries, metres: float) -> GeoSeries:
    """Where a square of that half-width fits inside, so that the peers leave out the same edge pixels."""
    square = metres * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])

    def shrink(polygon: shapely.Polygon) -> shapely.Geometry:
        swept = shapely.get_coordinates(polygon)[:, None] + square
        sides = shapely.convex_hull(shapely.linestrings(np.concatenate([swept[:-1], swept[1:]], axis=1)))
        return polygon.difference(shapely.union_all(sides)).simplify(1e-6)

    return GeoSeries([shrink(polygon) for polygon in polygons], crs=CRS)

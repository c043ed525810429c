"""Fields laid out on a survey grid. Positions are metres east and south of the place's corner."""

import math

import numpy as np
import pandas as pd
import shapely
from pyproj import Transformer

from yieldops.demo.simulation.places import Place
from yieldops.demo.simulation.randomness import RandomSurface, seeded_rng
from yieldops.sources.weather.power import Power

MARGIN_M = 100
FIELDS_PER_FARM = 50
_SIDE = np.linspace(-1, 1, 8, endpoint=False)
_SQUARE = np.concatenate([(_SIDE - 1j) * 1j**turn for turn in range(4)])


class Land:
    """The fields, one to a square parcel, in the order of their `unit`."""

    def __init__(self, seed: int, place: Place, fields: int, parcel_m: float) -> None:
        self._place = place
        self._to_degrees = Transformer.from_crs(place.epsg, 4326, always_xy=True)
        random = seeded_rng(seed, "land")
        self._lay_out(random, fields, parcel_m)
        self.east_m, self.south_m = shapely.get_coordinates(shapely.centroid(self.shapes)).T
        district = RandomSurface(random, 4000).at(self.east_m, self.south_m)
        self.soil = 0.5 * district + 0.85 * random.standard_normal(fields)
        """Better soil, in standard deviations, grows more and suffers less in a drought."""
        self.brightness = random.uniform(0.85, 1.2, fields)
        longitude, latitude = self.degrees(self.east_m, self.south_m)
        centres = np.column_stack(Power.grid.centres(latitude, longitude))
        self.cells, self.cell = np.unique(centres, axis=0, return_inverse=True)
        self.units = self._units(latitude, longitude)

    def _lay_out(self, random: np.random.Generator, fields: int, parcel_m: float) -> None:
        """Set the land's size, and each field's shape and farm."""
        column, row = _parcels(fields)
        self.width_m = (column.max() + 1) * parcel_m + 2 * MARGIN_M
        self.height_m = (row.max() + 1) * parcel_m + 2 * MARGIN_M
        corners = _outlines(random, fields) * parcel_m / 2
        corners += ((column + 0.5 + 1j * (row + 0.5)) * parcel_m + MARGIN_M * (1 + 1j))[:, None]
        self.shapes = shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
        farms = min(fields, max(3, fields // FIELDS_PER_FARM))
        self.farm = np.arange(fields) * farms // fields

    def degrees(self, east_m: np.ndarray, south_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes."""
        return self._to_degrees.transform(self._place.west_m + east_m, self._place.north_m - south_m)

    def in_degrees(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes in longitude and latitude, to a centimetre, with their rings anticlockwise."""
        moved = shapely.transform(shapes, lambda points: np.column_stack(self.degrees(*points.T)).round(7))
        return shapely.orient_polygons(moved)

    def _units(self, latitude: np.ndarray, longitude: np.ndarray) -> pd.DataFrame:
        fields = _numbers(np.arange(len(self.farm)), digits=3)
        return pd.DataFrame(
            {
                "unit": "sim-" + fields,
                "name": "Simulated field " + fields,
                "kind": "field",
                "parent": "Simulated farm " + _numbers(self.farm, digits=1),
                "latitude": latitude,
                "longitude": longitude,
                "area_ha": shapely.area(self.shapes) / 10_000,
                "cell": self.cell,
            }
        ).set_index("unit")


def _numbers(indices: np.ndarray, digits: int) -> pd.Series:
    """Counted from 1 and padded, so that they sort as text."""
    return pd.Series(indices + 1).astype(str).str.zfill(max(digits, len(str(indices.max() + 1))))


def _parcels(fields: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows, ordered in strips so that a run of fields makes a compact farm."""
    row, column = np.divmod(np.arange(fields), math.ceil(math.sqrt(fields)))
    strip = row // 7
    order = np.lexsort((row, np.where(strip % 2, -column, column), strip))
    return column[order], row[order]


def _outlines(random: np.random.Generator, fields: int) -> np.ndarray:
    """Complex corners within ±1. They only move along rays from the centre, so no outline crosses itself."""
    radius = np.ones((fields, len(_SQUARE)))
    around = (np.arange(len(_SQUARE)) - 8 * random.integers(4, size=(fields, 1))) % len(_SQUARE)
    has_creek, has_yard, is_pivot = random.random((3, fields, 1)) < np.reshape([0.55, 0.4, 0.08], (3, 1, 1))
    bends = np.sin(around * random.uniform(0.6, 1.3, (fields, 1)) + random.uniform(0, 6, (fields, 1)))
    radius -= (has_creek & (around <= 9)) * (0.2 + 0.13 * bends + random.uniform(-0.04, 0.04, radius.shape))
    radius -= (has_yard & (around == 16)) * 0.25
    radius = np.where(is_pivot, 1 / np.abs(_SQUARE), radius)
    size = np.where(is_pivot, 0.94, np.minimum(random.uniform(0.55, 1.4, (2, fields, 1)), 0.95))
    shift = (0.95 - size).clip(0) * random.choice([-1, 1], (2, fields, 1))
    east, south = np.stack([(_SQUARE * radius).real, (_SQUARE * radius).imag]) * size + shift
    return east + 1j * south

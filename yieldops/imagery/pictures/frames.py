"""The piece of land that a picture shows."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine

from yieldops.imagery.pixels import LON_LAT, transformer

MERCATOR = "EPSG:3857"
EARTH_RADIUS_M = 6_378_137
TILE_PX = 512
FIELD_WIDTH_PX, FIELD_HEIGHT_PX = 560, 420
FIELD_SHARE = 0.8
"""Of its picture's width or height."""
NARROWEST_M = 400


class Frame(NamedTuple):
    """Its corner and `step`, the side of a pixel, are in Web Mercator's metres."""

    west: float
    north: float
    step: float
    width: int
    height: int

    @classmethod
    def of_tile(cls, z: int, x: int, y: int) -> "Frame":
        half = math.pi * EARTH_RADIUS_M
        side = 2 * half / 2**z
        return cls(x * side - half, half - y * side, side / TILE_PX, TILE_PX, TILE_PX)

    @classmethod
    def around(cls, outline: shapely.Geometry) -> "Frame":
        """For a field, given in longitude and latitude."""
        west, south, east, north = _projected(outline, LON_LAT, MERCATOR).bounds
        width, height = FIELD_WIDTH_PX, FIELD_HEIGHT_PX
        fitted = max((east - west) / width, (north - south) / height) / FIELD_SHARE
        step = max(fitted, NARROWEST_M * math.cosh(north / EARTH_RADIUS_M) / width)
        return cls((west + east - width * step) / 2, (south + north + height * step) / 2, step, width, height)

    @property
    def transform(self) -> Affine:
        return Affine(self.step, 0, self.west, 0, -self.step, self.north)

    @property
    def pixel_m(self) -> float:
        """On the ground."""
        return self.step / math.cosh((self.north - self.step * self.height / 2) / EARTH_RADIUS_M)

    @property
    def box(self) -> shapely.Geometry:
        """In longitude and latitude."""
        east, south = self.transform @ (self.width, self.height)
        return _projected(shapely.box(self.west, south, east, self.north), MERCATOR, LON_LAT)

    def in_pixels(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape given in longitude and latitude."""
        metres = _projected(shape, LON_LAT, MERCATOR)
        return shapely.transform(metres, lambda xy: np.column_stack(~self.transform @ tuple(xy.T)))


def _projected(shape: shapely.Geometry, source: str, target: str) -> shapely.Geometry:
    return shapely.transform(shape, transformer(source, target).transform, interleaved=False)

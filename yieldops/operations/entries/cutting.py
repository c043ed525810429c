"""Cuts an outline in two with a line."""

import math
from typing import NamedTuple

import numpy as np
import shapely
import shapely.ops

from yieldops.errors import InputError
from yieldops.files.kinds.shapes import centres, hectares

_NEAR_DEGREES = 1e-6
"""About 10 cm."""
_SMALLEST_HA = 0.01


class Part(NamedTuple):
    side: str
    """North, south, east or west."""
    outline: shapely.Geometry
    area_ha: float


def cut(outline: shapely.Geometry, line: shapely.LineString) -> list[Part]:
    """All the ground on each side of the line, the north or the west first."""
    if not line.is_simple:
        raise InputError("the line crosses itself")
    if shapely.intersects(outline.buffer(-_NEAR_DEGREES), line.boundary):
        raise InputError("the line ends inside the field; begin and end it outside")
    pieces = shapely.get_parts(shapely.ops.split(outline, line))
    is_left = np.array([_is_left(piece, line) for piece in pieces])
    if is_left.all() or not is_left.any():
        raise InputError("the line does not divide the field; draw it right across")
    sides = np.array([shapely.union_all(pieces[is_left]), shapely.union_all(pieces[~is_left])])
    east, north = centres(sides)
    areas = hectares(sides, north)
    if areas.min() < _SMALLEST_HA:
        raise InputError("the line only grazes the field; draw it right across")
    if abs(north[0] - north[1]) > abs(east[0] - east[1]) * math.cos(math.radians(north[0])):
        names, order = ("north", "south"), np.argsort(-north)
    else:
        names, order = ("west", "east"), np.argsort(east)
    return [Part(name, sides[at], float(areas[at])) for name, at in zip(names, order, strict=True)]


def _is_left(piece: shapely.Geometry, line: shapely.LineString) -> bool:
    """Judged beside the line where it touches the piece, since a piece may reach around the line's end."""
    beside = piece.intersection(line.buffer(_NEAR_DEGREES))
    point = (piece if beside.is_empty else beside).representative_point()
    along = line.project(point)
    start, end = (line.interpolate(max(0, along + step)) for step in (-_NEAR_DEGREES, _NEAR_DEGREES))
    return bool((end.x - start.x) * (point.y - start.y) > (end.y - start.y) * (point.x - start.x))

"""What goes into a vector tile. Units too small to see are gathered into dots, so no tile is ever large."""

import numpy as np
import pandas as pd

from db.engine.connection import Connection
from db.queries.web.map import vector_tile
from yieldops.web.map_snapshot import MapSnapshot
from yieldops.web.shades import UNJUDGED

TILE_PX, EXTENT = 512, 4096
DOTS_ACROSS, SMALLEST_NAMED_PX = 48, 40
SMALLEST_SHAPE_PX, CROWDED_FROM = 4, 1000
"""In a crowded tile, a shape has to be as large as a dot."""
MARGIN = 0.01

SMALLEST_BORDER_PX, NAMED_PLACES_PX = 24, (70, 1500)
"""A farm or region is named while its size on the screen is in this range. Its border has the name too."""

_PROPERTIES = ["unit", "name", "shade", "pct", "alerts"]
_POSITION = ["west", "south", "east", "north", "longitude", "latitude"]


def mercator(longitude: pd.Series, latitude: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Web Mercator, from 0 to 1 eastward and southward."""
    north = np.arcsinh(np.tan(np.radians(latitude.to_numpy(float).clip(-85, 85))))
    return longitude.to_numpy(float) / 360 + 0.5, 0.5 - north / (2 * np.pi)


def tile(connection: Connection, snapshot: MapSnapshot, z: int, x: int, y: int) -> bytes:
    """A point's `role` is `dot`, `label` for the middle of a shape, or `place` for a farm's or region's."""
    units = _in_tile(snapshot.table, ["unit_id", "unit", "name", "shade", "vs_trend_pct", "alarm"], z, x, y)
    units = units.assign(
        pct=units["vs_trend_pct"].round().astype("Int64"), alerts=units["alarm"].notna().astype(int)
    )
    is_shape = units["px"] >= (TILE_PX / DOTS_ACROSS if len(units) >= CROWDED_FROM else SMALLEST_SHAPE_PX)
    # A few alerts are marked at every size. Among many, the outlines are enough.
    is_marked = (units["alerts"] > 0) & is_shape & (len(units) < CROWDED_FROM)
    places = _in_tile(snapshot.surroundings, ["unit_id", "name", "has_outline"], z, x, y)
    points = [
        units[units["centred"] & ((units["px"] >= SMALLEST_NAMED_PX) | is_marked)].assign(role="label"),
        _dots(units[units["centred"] & ~is_shape]).assign(role="dot"),
        places[places["centred"] & places["px"].between(*NAMED_PLACES_PX)].assign(role="place"),
    ]
    whole_numbers = dict.fromkeys(["shade", "alerts", "units"], "Int64")
    return vector_tile(
        connection,
        z,
        x,
        y,
        shapes=units.loc[is_shape, ["unit_id", *_PROPERTIES]],
        borders=places.loc[places["has_outline"] & (places["px"] >= SMALLEST_BORDER_PX), ["unit_id", "name"]],
        points=pd.concat(points)[["role", *_PROPERTIES, "units", "x", "y"]].astype(whole_numbers),
    )


def _in_tile(units: pd.DataFrame, columns: list[str], z: int, x: int, y: int) -> pd.DataFrame:
    """Those that touch a tile, with their size in `px`, their `x` and `y`, and if that is `centred` in it."""
    units = units.loc[_touches(units, z, x, y), [*columns, *_POSITION]]
    (left, top), (right, bottom), (across, down) = (
        mercator(units[longitude], units[latitude])
        for longitude, latitude in (("west", "north"), ("east", "south"), ("longitude", "latitude"))
    )
    units = units[columns].assign(
        px=np.maximum(right - left, bottom - top) * 2**z * TILE_PX,
        x=np.floor((across * 2**z - x) * EXTENT).astype(int),
        y=np.floor((down * 2**z - y) * EXTENT).astype(int),
    )
    return units.assign(centred=units["x"].between(0, EXTENT - 1) & units["y"].between(0, EXTENT - 1))


def _touches(units: pd.DataFrame, z: int, x: int, y: int) -> np.ndarray:
    sides = np.array([-MARGIN, 1 + MARGIN])
    west, east = (x + sides) / 2**z * 360 - 180
    north, south = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * (y + sides) / 2**z))))
    box = {side: units[side].to_numpy() for side in ("west", "south", "east", "north")}
    return (box["east"] >= west) & (box["west"] <= east) & (box["north"] >= south) & (box["south"] <= north)


def _dots(units: pd.DataFrame) -> pd.DataFrame:
    """One dot for each cell of a grid, with the median shade of its units and their number of alerts."""
    column, row = (units[axis].to_numpy() * DOTS_ACROSS // EXTENT for axis in "xy")
    cell = row * DOTS_ACROSS + column
    _, dot, counts = np.unique(cell, return_inverse=True, return_counts=True)
    judged = np.bincount(dot, units["shade"] < UNJUDGED).astype(int)
    middle = np.lexsort((units["shade"], dot))[counts.cumsum() - counts + np.maximum(judged - 1, 0) // 2]
    centres = {axis: (np.bincount(dot, units[axis]) / counts).astype(int) for axis in "xy"}
    dots = units.iloc[middle].assign(
        units=counts, alerts=np.bincount(dot, units["alerts"]).astype(int), **centres
    )
    return dots.assign(unit=dots["unit"].where(counts == 1), name=dots["name"].where(counts == 1))

"""The outlines and combine points of a preview, as SVG paths."""

import numpy as np
import pandas as pd
import shapely
from pydantic import BaseModel

from yieldops.maps.harvest.cleaning import KEPT
from yieldops.web.plots import outline_path
from yieldops.web.tiles import mercator

WIDTH, HEIGHT, MARGIN = 560, 400, 24
SMALLEST_SHAPE, NAMED_FROM, MOST_NAMES, NAME_LENGTH = 4, 44, 30, 16
YIELD_CLASSES = 5
ROLES = {"stored": "Already there", "retired": "Former outline", "changed": "Changed", "new": "New"}


class Sketch(BaseModel):
    width: int
    height: int
    outlines: dict[str, str]
    """A path for each of `ROLES` that has any."""
    dots: dict[str, str]
    """The same for the units that are too small to outline."""
    points: dict[str, str]
    """Combine points: `removed`, and `yield-0` to `yield-4` for each fifth from the lowest."""
    names: list[tuple[float, float, str]]


def sketch(outlines: pd.DataFrame, points: pd.DataFrame | None) -> Sketch | None:
    """For an `ImportReport`. None if it has no shapes."""
    if outlines.empty:
        return None
    shapes = shapely.transform(shapely.from_wkb(outlines["shape"].to_numpy(object)), _projected)
    left, top, right, bottom = shapely.total_bounds(shapes)
    scale = 1 / max((right - left) / WIDTH, (bottom - top) / HEIGHT, 1e-9)
    origin = [(WIDTH - (right - left) * scale) / 2 + MARGIN, MARGIN]

    def placed(xy: np.ndarray) -> np.ndarray:
        return (xy - [left, top]) * scale + origin

    shapes = shapely.simplify(shapely.transform(shapes, placed), 0.4)
    west, north, east, south = shapely.bounds(shapes).T
    centres = shapely.get_coordinates(shapely.point_on_surface(shapes))
    is_large = np.maximum(east - west, south - north) >= SMALLEST_SHAPE
    roles = {role: (outlines["role"] == role).to_numpy() for role in ROLES}
    named = np.flatnonzero((east - west >= NAMED_FROM) & ~roles["retired"])[:MOST_NAMES]
    return Sketch(
        width=WIDTH + 2 * MARGIN,
        height=round((bottom - top) * scale) + 2 * MARGIN,
        outlines={
            role: "".join(map(outline_path, shapes[rows & is_large]))
            for role, rows in roles.items()
            if rows.any()
        },
        dots={role: _dots(centres[rows & ~is_large]) for role, rows in roles.items() if rows.any()},
        points={}
        if points is None
        else _by_yield(points, placed(_projected(points[["longitude", "latitude"]].to_numpy()))),
        names=[(*centres[at].round(1), outlines["name"].iloc[at][:NAME_LENGTH]) for at in named],
    )


def _projected(lon_lat: np.ndarray) -> np.ndarray:
    return np.column_stack(mercator(pd.Series(lon_lat[:, 0]), pd.Series(lon_lat[:, 1])))


def _dots(xy: np.ndarray) -> str:
    return "".join(f"M{x:.0f} {y:.0f}h0" for x, y in np.unique(xy.round(), axis=0))


def _by_yield(points: pd.DataFrame, xy: np.ndarray) -> dict[str, str]:
    is_kept = (points["removed"] == KEPT).to_numpy()
    fifths = np.ceil(points["yield_kg_ha"].where(is_kept).rank(pct=True).to_numpy() * YIELD_CLASSES) - 1
    return {"removed": _dots(xy[~is_kept])} | {
        f"yield-{fifth}": _dots(xy[fifths == fifth]) for fifth in range(YIELD_CLASSES)
    }

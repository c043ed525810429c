"""Brings shapes from their CRS to longitude and latitude."""

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from yieldops.common.hints import hint
from yieldops.common.threads import in_blocks
from yieldops.files import limits
from yieldops.files.formats import crs_links
from yieldops.files.formats.layer import Layer
from yieldops.files.table import quoted

_DEGREES = "OGC:CRS84"
_FARMED_LATITUDES = (-60, 80)
_POINTS_AT_ONCE = 100_000


def to_degrees(layer: Layer, given_crs: str | None) -> None:
    """Make a layer's shapes flat and in degrees. `given_crs` overrides what the file says."""
    table = layer.table
    counts = shapely.get_num_coordinates(layer.shapes)
    limits.enforce(table.source, counts.sum(), limits.VERTICES, "vertices")
    table.refuse(
        layer.by_row(counts > limits.VERTICES_PER_FEATURE),
        lambda i: f"{counts[i]:,} vertices is over the limit of {limits.VERTICES_PER_FEATURE:,}",
    )
    if not counts.any():
        return
    crs = _crs(layer, given_crs)
    points = original = shapely.get_coordinates(layer.shapes)
    owners = np.repeat(np.arange(len(counts)), counts)
    if crs is None or crs.is_geographic:
        points = _longitude_first(layer, points, owners, stated=crs is not None)
    if crs is not None and not crs.equals(_DEGREES, ignore_axis_order=True):
        points = _transform(layer, crs, points, owners)
    if (shapely.get_coordinate_dimension(layer.shapes) > 2).any():
        layer.shapes = shapely.force_2d(layer.shapes)
    if points is not original:
        layer.shapes = shapely.set_coordinates(layer.shapes.copy(), points)
    layer.crs = _DEGREES


def _crs(layer: Layer, given: str | None) -> CRS | None:
    if not (given or layer.crs):
        return None
    if not given:
        crs_links.check_unparsed(layer.crs, layer.table.source)
    try:
        crs = CRS.from_user_input(given or layer.crs)
    except ProjError as error:
        raise layer.table.error(
            f"the CRS {quoted(given or layer.crs)} is not known"
            + hint("; give one such as --crs EPSG:32615", "crs")
        ) from error
    if not given:
        crs_links.check_parsed(crs.to_wkt(), layer.table.source)
    # GeoPackage has placeholders for an undefined CRS.
    return crs if (crs.is_geographic or crs.is_projected) and not crs.name.startswith("Undefined") else None


def _refuse(layer: Layer, bad: np.ndarray, points: np.ndarray, owners: np.ndarray, cause: str) -> None:
    if bad.any():
        x, y = points[bad.argmax()]
        rows = np.bincount(owners[bad], minlength=len(layer.shapes)) > 0
        layer.table.refuse(layer.by_row(rows), lambda _: f"the position {x:.8g}, {y:.8g} " + cause)


def _on_farmed_earth(points: np.ndarray) -> np.ndarray:
    south, north = _FARMED_LATITUDES
    return (np.abs(points[:, 0]) <= 180.001) & (points[:, 1] >= south) & (points[:, 1] <= north)


def _longitude_first(layer: Layer, points: np.ndarray, owners: np.ndarray, *, stated: bool) -> np.ndarray:
    """Geographic points as longitude (±180) and latitude. `owners` gives each point's feature."""
    advice = hint("give the CRS, such as --crs EPSG:32615", "crs", page="say which coordinate system it uses")
    why = "is not in degrees, as the file says" if stated else "is not in degrees, and the file has no CRS"
    _refuse(layer, ~(np.abs(points) <= 360).all(axis=1), points, owners, f"{why}; " + advice)
    if not stated:
        west, _, east, _ = shapely.bounds(layer.shapes).T
        if np.nanmedian(east - west) > 9:
            raise layer.table.error(
                "there is no CRS, and the shapes are too large to be in degrees; " + advice
            )
    fits, fits_swapped = _on_farmed_earth(points), _on_farmed_earth(points[:, ::-1])
    if fits.all():
        return points
    if fits_swapped.all() and fits.mean() < 0.9:
        layer.table.note("latitude and longitude were swapped, and have been put right")
        return points[:, ::-1]
    if points[:, 0].min() >= 0 and (np.abs(points[:, 1]) <= 90).all() and points[:, 0].max() > 181 and stated:
        return np.column_stack([(points[:, 0] + 180) % 360 - 180, points[:, 1]])
    polar = (np.abs(points) <= [180.001, 90]).all(axis=1) & (shapely.area(layer.shapes)[owners] > 0.1)
    cause = "is not on farmland; its latitude and longitude may be swapped"
    _refuse(layer, ~fits & ~polar, points, owners, cause)
    return points


def _transform(layer: Layer, crs: CRS, points: np.ndarray, owners: np.ndarray) -> np.ndarray:
    if crs.is_projected and points.max() <= 180 and points.min() >= -180:
        raise layer.table.error(
            f"the CRS is {crs.name}, but the positions look like degrees"
            + hint("; give --crs EPSG:4326", "crs", page=", which is EPSG:4326")
        )
    try:
        transform = Transformer.from_crs(crs, _DEGREES, always_xy=True).transform
        x, y = np.hstack(in_blocks(lambda block: transform(*block.T), points, _POINTS_AT_ONCE))
    except ProjError as error:
        raise layer.table.error(
            f"the CRS {quoted(crs.name)} cannot be converted" + hint("; give another with --crs", "crs")
        ) from error
    outside = ~(np.isfinite(x) & np.isfinite(y))
    if crs.is_projected and (area := crs.area_of_use) and area.west < area.east:
        margin = 15
        beside = (x < area.west - margin) | (x > area.east + margin)
        outside |= (beside | (y < area.south - margin) | (y > area.north + margin)).all()
    cause = f"lies outside {crs.name}; its axes may be swapped" + hint(
        ", or give the right CRS with --crs", "crs", page=", or its coordinate system is another"
    )
    _refuse(layer, outside, points, owners, cause)
    return np.column_stack([x, y])

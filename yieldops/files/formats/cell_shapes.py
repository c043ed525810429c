"""Shapes that a table holds in its cells: WKT, WKB, GeoJSON, or a latitude and a longitude."""

import re

import numpy as np
import pandas as pd
import shapely

from yieldops.files import limits
from yieldops.files.formats.coordinates import to_degrees
from yieldops.files.formats.layer import Layer
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import MISSING, is_text, numbers, per_value
from yieldops.files.table import quoted

_SHAPE = (
    r'(?i)(SRID=\d+;)?(MULTI)?(POLYGON|POINT)[ ZM]*\([ (]*-?\d[\d.]* |\{.*"coordinates"|0[01][0-9a-f]{40}'
)
_ANGLE = re.compile(
    r"([NSEW-]?) ?(\d+(?:[.,]\d+)?) ?[°º]? ?(?:(\d+(?:[.,]\d+)?) ?['\u2032\u2019] ?)?"
    r"(?:(\d+(?:[.,]\d+)?) ?(?:[\"\u2033\u201d]|'') ?)?([NSEW]?)"
)


def table_layer(columns: Columns, name: str, opened: Layer | None) -> Layer:
    """The `opened` layer, or a new one, with missing shapes filled from the table's own columns."""
    table = columns.table
    layer = opened or Layer(name, table, np.full(len(table.cells), None, object))
    if opened is None and (header := _shape_header(columns)):
        layer.shapes, layer.crs = _parse(columns, header)
        to_degrees(layer, columns.options.crs)
    absent = shapely.is_missing(layer.shapes)
    latitude, longitude = columns.find("latitude"), columns.find("longitude")
    if absent.any() and (latitude or longitude):
        if not (latitude and longitude):
            raise columns.missing("longitude" if latitude else "latitude")
        x, y = _angles(columns, longitude), _angles(columns, latitude)
        table.refuse(
            absent & (x.isna() != y.isna()), lambda _: f"only one of {latitude} and {longitude} is given"
        )
        table.refuse(absent & (x == 0) & (y == 0), lambda _: "the position is 0, 0, which is in the ocean")
        points = Layer(name, table, shapely.points(x.fillna(0), y.fillna(0)))
        points.shapes[~absent | x.isna()] = None
        to_degrees(points, columns.options.crs)
        layer.shapes = np.where(absent, points.shapes, layer.shapes)
    return layer


def _shape_header(columns: Columns) -> str | None:
    """The column of shapes, known by its first value or else by its name."""
    if "geometry" in columns.named:
        return columns.find("geometry")
    for header in columns.free:
        for first in columns.table.cells[header].dropna().head(1):
            if isinstance(first, bytes) or re.match(_SHAPE, str(first)):
                return columns.take(header)
    return next(map(columns.take, columns.matching(["geometry", "wkt", "geom"])), None)


@np.errstate(invalid="ignore")
def _parse(columns: Columns, header: str) -> tuple[np.ndarray, str | None]:
    table, cells = columns.table, columns.table.cells[header]
    crs = set()
    if is_text(cells):
        cells = cells.mask(cells.str.lower().isin(MISSING))
        crs = set(cells[cells.str.startswith("SRID=")].str.extract(r"^SRID=(\d+)")[0].dropna().astype(int))
        cells = cells.str.replace(r"^SRID=\d+;", "", regex=True)
        table.refuse(cells.str.count("(?i)COLLECTION") > 10, lambda _: f"{header} nests too many collections")
        is_json, is_wkb = cells.str.startswith("{"), cells.str.startswith("0")
    else:
        is_json, is_wkb = cells.isna() & False, cells.map(lambda cell: isinstance(cell, bytes))
    limits.enforce(table.source, len(cells), limits.FEATURES, "shapes")
    shapes = np.full(len(cells), None, object)
    is_wkt = cells.notna() & ~is_json & ~is_wkb & is_text(cells)
    try:
        shapes[is_json] = shapely.from_geojson(cells[is_json].to_numpy(object), on_invalid="ignore")
        shapes[is_wkb] = shapely.from_wkb(cells[is_wkb].to_numpy(object), on_invalid="fix")
        shapes[is_wkt] = shapely.from_wkt(cells[is_wkt].to_numpy(object), on_invalid="fix")
    except NotImplementedError as error:
        raise table.error(f"{header} holds curves; save them as plain polygons") from error
    table.refuse(
        cells.notna() & shapely.is_missing(shapes),
        lambda i: (
            f"{header} is {quoted(cells.iloc[i])}, which is not a complete shape"
            + "; Excel cuts cells at 32,767 characters" * (len(str(cells.iloc[i])) > 32_000)
        ),
    )
    crs |= set(np.unique(shapely.get_srid(shapes))) - {0, -1}
    if len(crs) > 1:
        raise table.error(f"{header} mixes the SRIDs {sorted(map(int, crs))}")
    return shapes, f"EPSG:{crs.pop()}" if crs else None


def _angles(columns: Columns, header: str) -> pd.Series:
    """Decimal degrees, or degrees, minutes and seconds with a compass point."""
    cells = columns.table.cells[header]
    if is_text(cells) and cells.str.contains("[°ºNSW]|E$").any():
        cells = per_value(cells, decimal_degrees)
    decimal = columns.options.decimal
    if is_text(cells) and not columns.options.crs:  # Degrees have no thousands.
        cells, decimal = cells.str.replace(",", "."), "point"
    return numbers(columns.table, header, decimal, cells)


def decimal_degrees(cell: str) -> str:
    """An angle in any usual spelling, as signed decimal degrees. Other text stays as it is."""
    found = _ANGLE.fullmatch(cell)
    if not found:
        return cell
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in found.groups()[1:4])
    sign = -1 if {found[1], found[5]} & {"-", "S", "W"} else 1
    return f"{sign * (degrees + minutes / 60 + seconds / 3600):.9f}"

"""Opens boundaries and points, in any supported format and packaging, in longitude and latitude."""

import re
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from yieldops.common.hints import Question, hint
from yieldops.errors import InputError
from yieldops.files.formats import gdal_formats
from yieldops.files.formats.archives import check_file, unpacked
from yieldops.files.formats.coordinates import to_degrees
from yieldops.files.formats.geojson import read_geojson
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.markup import read_markup
from yieldops.files.formats.tables import TABLE_SUFFIXES, open_table, read_parquet, read_table
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.layout import HeaderTest
from yieldops.files.publishers import own_format
from yieldops.files.table import Table, listed, quoted

FILE_NAME = "file name"
"""The added column that names each feature's file, where several files were joined."""


_SUFFIXES = {".shp", ".gpkg", ".geojson", ".geojsonl", ".json", ".kml", ".parquet", ".geoparquet"}
_FORMATS = "GeoJSON, a shapefile, KML, GeoPackage, a file geodatabase, GeoParquet, ISOXML or a table"


def open_features(path: Path, options: ReadOptions, known: HeaderTest) -> Layer | Table:
    """A file's features in degrees, or its table if it is not a vector format."""
    found = _open(path, options)
    if found is None:
        return _only_table(path, options, known)
    for layer in found:
        to_degrees(layer, options.crs)
    return _joined(found, str(path))


def open_attributes(path: Path, options: ReadOptions, known: HeaderTest) -> Table:
    """The table in any file, without the shapes that a vector format has beside it."""
    is_table = path.suffix.lower() in TABLE_SUFFIXES or (path.is_file() and own_format(check_file(path)))
    found = None if is_table else _open(path, options)
    return _joined(found, str(path)).table if found else open_table(path, options, known)


def _only_table(path: Path, options: ReadOptions, known: HeaderTest) -> Table:
    with unpacked(path) as files:
        tables = [(s, f) for s, f in files.items() if f == path or f.suffix.lower() in TABLE_SUFFIXES]
        if len(tables) != 1:
            names = listed(file.name for file in files.values()) or "nothing"
            raise InputError(f"{path}: it holds {names}, and not {_FORMATS}")
        return read_table(tables[0][1], tables[0][0], options, known)


def _open(path: Path, options: ReadOptions) -> list[Layer] | None:
    if path.suffix.lower() in gdal_formats.SIDECARS:
        check_file(path)
        path = path.with_suffix(".SHP" if path.suffix.isupper() else ".shp")
    with unpacked(path) as files:
        layers = []
        for source, file in files.items():
            if file.name.lower() == "a00000001.gdbtable":
                layers += gdal_formats.read_geodatabase(file.parent, source.rpartition("/")[0], options.layer)
            elif file == path or file.suffix.lower() in _SUFFIXES or file.name.upper() == "TASKDATA.XML":
                layers += _layers(file, source, options, alone=file == path)
    return _choose(layers, path, options.layer) if layers else None


def _layers(path: Path, source: str, options: ReadOptions, *, alone: bool) -> list[Layer]:
    start = check_file(path, source=source)
    if path.suffix.lower() == ".shp":
        return gdal_formats.read_shapefile(path, source, options.encoding)
    if start.startswith(gdal_formats.SQLITE_START):
        return gdal_formats.read_geopackage(path, source, options.layer)
    if start.startswith(b"PAR1"):
        return _geoparquet(path, source)
    opening = re.match(rb"[\s\0\x1e\xef\xbb\xbf\xff\xfe]*([<{\[])", start)
    if opening is None or path.suffix.lower() in TABLE_SUFFIXES:
        if path.suffix.lower() in _SUFFIXES:
            raise InputError(f"{source}: its content is not what {path.suffix} stands for")
        return []
    layers = (read_markup if opening[1] == b"<" else read_geojson)(path, source, options.encoding)
    if alone and not layers:
        raise InputError(f"{source}: this is not {_FORMATS}")
    return layers


def _geoparquet(path: Path, source: str) -> list[Layer]:
    data = read_parquet(path, source)
    if b"geo" not in (data.schema.metadata or {}):
        return []
    try:
        geo = orjson.loads(data.schema.metadata[b"geo"])
        column = geo["primary_column"]
        about = geo["columns"][column]
        if about["encoding"] != "WKB":
            raise InputError(f"{source}: its shapes are GeoArrow; save it with WKB encoding")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{source}: its GeoParquet metadata is damaged") from error
    return [gdal_formats.wkb_layer(path.stem, source, data, column, about.get("crs", "OGC:CRS84"))]


def _choose(layers: list[Layer], path: Path, wanted: str | None) -> list[Layer]:
    """The named layer; else the polygons, which may be spread over files that are alike."""
    names = listed(dict.fromkeys(layer.name for layer in layers), 20)
    if wanted:
        layers = [layer for layer in layers if layer.name.casefold() == wanted.casefold()]
        if not layers:
            raise InputError(f"{path}: there is no layer {quoted(wanted)}, only {names}")
    best = max(layer.dimension for layer in layers)
    chosen = [layer for layer in layers if layer.dimension == best]
    alike = len({frozenset(layer.table.cells.columns) for layer in chosen}) == 1
    one_file = any(", layer " in layer.table.source for layer in chosen)
    if len(chosen) > 1 and (one_file or not alike):
        raise InputError(
            f"{path}: it has the layers {names}"
            + hint(
                "; pick one with --layer", Question("layer", choices=tuple(layer.name for layer in chosen))
            )
        )
    if len(chosen) < len(layers):
        chosen[0].table.note(f"read {listed(layer.name for layer in chosen)} of the layers {names}")
    return chosen


def _joined(layers: list[Layer], source: str) -> Layer:
    if len(layers) == 1:
        return layers[0]
    cells = pd.concat(
        [layer.table.cells.assign(**{FILE_NAME: layer.name}) for layer in layers], ignore_index=True
    )
    cells.index += 1
    notes = [f"{layer.name}: " + note for layer in layers for note in layer.table.notes]
    notes.append(
        f"joined {len(layers)} files, numbering their features in order: {listed(x.name for x in layers)}"
    )
    shapes = np.concatenate([layer.shapes for layer in layers])
    return Layer(Path(source).stem, Table(source, cells, "feature", notes=notes), shapes, layers[0].crs)

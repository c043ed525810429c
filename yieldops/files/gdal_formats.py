"""Shapefiles, GeoPackages and file geodatabases: the only files that GDAL is given, once they prove to be so."""

import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyogrio
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.archives import check_file
from yieldops.files.delimited import decode
from yieldops.files.layer import Layer
from yieldops.files.tables import arrow_table

SHAPEFILE_START = b"\0\0\x27\x0a"
SQLITE_START = b"SQLite format 3\0"


def read_shapefile(path: Path, source: str, encoding: str | None) -> list[Layer]:
    if not check_file(path, source=source).startswith(SHAPEFILE_START):
        raise InputError(f"{source}: this is not a shapefile")
    beside = {file.suffix.lower(): file for file in path.parent.iterdir() if file.stem == path.stem}
    if ".shx" not in beside:
        raise InputError(
            f"{source}: its .shx file is missing; a shapefile is .shp, .shx, .dbf and .prj together"
        )
    if encoding is None and ".dbf" in beside and ".cpg" not in beside:
        # Without a .cpg file GDAL passes bytes through. The header and its binary numbers are skipped.
        records = beside[".dbf"].read_bytes()
        encoding = decode(records[int.from_bytes(records[8:10], "little") :])[1]
    layers = _read(path, source, [None], encoding)
    if ".dbf" not in beside:
        layers[0].table.note("the .dbf file is missing, and with it the names")
    return layers


def read_geopackage(path: Path, source: str, wanted: str | None) -> list[Layer]:
    """Its plain tables. Views and virtual tables can run code or open other files."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            entries = database.execute("SELECT type, name, rootpage, sql FROM sqlite_master").fetchall()
    except sqlite3.Error as error:
        raise InputError(f"{source}: the GeoPackage is damaged ({error})") from error
    plain = {name for kind, name, page, _ in entries if kind == "table" and page}
    virtual = [sql for kind, _, page, sql in entries if kind == "table" and not page]
    if "gpkg_contents" not in plain or any(
        "virtualogr" in sql.lower() or "rtree" not in sql.lower() for sql in virtual
    ):
        raise InputError(f"{source}: this is not a GeoPackage of plain tables; save the layer again as one")
    return _read(path, source, [name for name in _names(path, source, wanted) if name in plain])


def read_geodatabase(path: Path, source: str, wanted: str | None) -> list[Layer]:
    return _read(path, source, list(_names(path, source, wanted)))


def _names(path: Path, source: str, wanted: str | None) -> list[str | None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = pyogrio.list_layers(path.resolve())
    except (DataSourceError, DataLayerError) as error:
        raise _unreadable(path, source, error) from error
    named = [name for name, _ in layers if wanted and name.casefold() == wanted.casefold()]
    return named or [name for name, shape in layers if shape] or [name for name, _ in layers]


def _read(path: Path, source: str, names: list[str | None], encoding: str | None = None) -> list[Layer]:
    layers = []
    for name in names:
        try:
            with warnings.catch_warnings(action="ignore"):
                meta, data = pyogrio.raw.read_arrow(
                    path.resolve(), layer=name, encoding=encoding, max_features=limits.FEATURES + 1
                )
            data.validate(full=True)
        except (DataSourceError, DataLayerError, pa.ArrowException, OSError, UnicodeError) as error:
            raise _unreadable(path, source, error) from error
        limits.enforce(source, data.num_rows, limits.FEATURES, "features")
        label = f"{source}, layer {name}" if len(names) > 1 else source
        layers.append(
            wkb_layer(name or path.stem, label, data, meta["geometry_name"] or "wkb_geometry", meta["crs"])
        )
    return layers


def wkb_layer(name: str, source: str, data: pa.Table, column: str, crs: object) -> Layer:
    """A layer from Arrow columns, one of which may hold shapes as WKB."""
    has_shapes = column in data.column_names
    wkb = data[column].to_numpy() if has_shapes else [None] * data.num_rows
    table = arrow_table(source, data.drop_columns([column] * has_shapes), "feature")
    try:
        layer = Layer(name, table, shapely.from_wkb(wkb, on_invalid="fix"), crs)
    except (NotImplementedError, TypeError) as error:
        raise table.error("its shapes are curves or surfaces; save them as plain polygons") from error
    if has_shapes:
        table.refuse(
            layer.marked(shapely.is_missing(layer.shapes) & data[column].is_valid().to_numpy()),
            lambda _: "its shape cannot be read",
        )
    return layer


def _unreadable(path: Path, source: str, error: Exception) -> InputError:
    cause = str(error).replace(str(path.resolve()), path.name).split(";")[0]
    return InputError(f"{source}: the file is damaged or incomplete ({cause})")

"""Shapefiles, GeoPackages and file geodatabases. GDAL opens a file only after its type has been checked."""

import shutil
import sqlite3
import struct
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyogrio
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.formats import crs_links
from yieldops.files.formats.archives import check_file
from yieldops.files.formats.delimited import decode
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.tables import arrow_table

_GDAL_ERRORS = (DataSourceError, DataLayerError)
_CRS_BYTES = 1_000_000
"""How far into a .prj file, or a geodatabase's table, the CRS can lie."""
_CRS_TABLE = "gpkg_spatial_ref_sys"
SIDECARS = {".dbf", ".shx", ".prj", ".cpg"}
SHAPEFILE_START = b"\0\0\x27\x0a"
SQLITE_START = b"SQLite format 3\0"


def read_shapefile(path: Path, source: str, encoding: str | None) -> list[Layer]:
    start = check_file(path, source=source)
    if not start.startswith(SHAPEFILE_START):
        raise InputError(f"{source}: this is not a shapefile")
    if path.stat().st_size < 2 * int.from_bytes(start[24:28], "big"):
        raise InputError(f"{source}: the file is damaged or incomplete (it is shorter than it says)")
    parts = {
        f"layer{f.suffix.lower()}": f for f in path.parent.iterdir() if f.stem.lower() == path.stem.lower()
    }
    parts = {name: file for name, file in parts.items() if name[5:] in SIDECARS} | {"layer.shp": path}
    if "layer.shx" not in parts:
        raise InputError(f"{source}: its .shx file is missing; bring the .shp, .shx, .dbf and .prj together")
    if "layer.dbf" in parts:
        _check_dbf(parts["layer.dbf"], source)
    if "layer.prj" in parts:
        _check_crs(parts["layer.prj"], source)
    with _copies(parts, source) as folder:
        if encoding is None and "layer.dbf" in parts and "layer.cpg" not in parts:
            encoding = _dbf_encoding(parts["layer.dbf"].read_bytes())
        layer = _layer(folder / "layer.shp", source, None, encoding)
    layer.name = path.stem
    if "layer.dbf" not in parts:
        layer.table.note("the .dbf file is missing, and with it the names")
    return [layer]


def _check_crs(path: Path, source: str) -> None:
    with path.open("rb") as stream:
        crs_links.check_unparsed(stream.read(_CRS_BYTES), source)


def _check_dbf(path: Path, source: str) -> None:
    """Refuse a truncated .dbf file, whose missing features GDAL would drop silently."""
    records, header, width = struct.unpack("<4xIHH", check_file(path, source=source)[:12].ljust(12, b"\xff"))
    if path.stat().st_size < header + records * width:
        raise InputError(f"{source}: its .dbf file is damaged or incomplete")


def _dbf_encoding(raw: bytes) -> str | None:
    """The encoding of the records, unless the header names a code page for GDAL to use."""
    return decode(raw[int.from_bytes(raw[8:10], "little") :])[1] if raw[29:30] in (b"\0", b"\x57") else None


@contextmanager
def _copies(files: dict[str, Path], source: str) -> Iterator[Path]:
    """A temporary folder of copies under safe names: pyogrio treats `!` and `;` in a path as syntax."""
    with TemporaryDirectory(prefix="yieldops-") as folder:
        try:
            limits.enforce(
                source, sum(f.stat().st_size for f in files.values()), limits.UNPACKED_BYTES, "bytes"
            )
            for name, file in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, Path(folder, name))
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}") from error
        yield Path(folder)


def read_geopackage(path: Path, source: str, wanted: str | None) -> list[Layer]:
    """The layers that are plain tables. Views and virtual tables could run code or open other files."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            entries = database.execute("SELECT type, name, rootpage, sql FROM sqlite_master").fetchall()
            for kind, _, page, _ in [entry for entry in entries if entry[1].lower() == _CRS_TABLE]:
                if kind != "table" or not page:
                    raise sqlite3.DataError(f"{_CRS_TABLE} is not a plain table")
                for definition in database.execute(f"SELECT * FROM {_CRS_TABLE}"):
                    crs_links.check_unparsed(" ".join(map(str, definition)), source)
    except sqlite3.Error as error:
        raise InputError(f"{source}: the GeoPackage is damaged ({error})") from error
    plain = {name for kind, name, page, _ in entries if kind == "table" and page}
    virtual = [sql for kind, _, page, sql in entries if kind == "table" and not page]
    if "gpkg_contents" not in plain or any(
        "virtualogr" in sql.lower() or "rtree" not in sql.lower() for sql in virtual
    ):
        raise InputError(f"{source}: this is not a GeoPackage of plain tables; save the layer again as one")
    with _copies({"layer.gpkg": path}, source) as folder:
        copy = folder / "layer.gpkg"
        return _layers(copy, source, [name for name in _names(copy, source, wanted) if name in plain])


def read_geodatabase(path: Path, source: str, wanted: str | None) -> list[Layer]:
    files = {f"layer.gdb/{file.name.lower()}": file for file in path.glob("[aA]0*") if file.is_file()}
    for file in files.values():
        _check_crs(file, source)
    with _copies(files, source) as folder:
        return _layers(folder / "layer.gdb", source, _names(folder / "layer.gdb", source, wanted))


@contextmanager
def _without_repair_warnings() -> Iterator[None]:
    """GDAL warns of faults that are common in farm software's files, and that reading puts right."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Measured \(M\) geometry types are not supported", UserWarning)
        warnings.filterwarnings("ignore", "Non closed ring detected", RuntimeWarning)
        warnings.filterwarnings("ignore", ".* rings with invalid winding order", RuntimeWarning)
        yield


def _names(path: Path, source: str, wanted: str | None) -> list[str]:
    try:
        with _without_repair_warnings():
            layers = pyogrio.list_layers(path)
    except _GDAL_ERRORS as error:
        raise _unreadable(path, source, error) from error
    named = [name for name, _ in layers if wanted and name.casefold() == wanted.casefold()]
    return named or [name for name, shape in layers if shape] or [name for name, _ in layers]


def _layers(path: Path, source: str, names: list[str]) -> list[Layer]:
    if not names:
        raise InputError(f"{source}: it has no layer that is a plain table")
    return [_layer(path, f"{source}, layer {name}" if len(names) > 1 else source, name) for name in names]


def _layer(path: Path, source: str, name: str | None, encoding: str | None = None) -> Layer:
    try:
        with _without_repair_warnings():
            meta, data = pyogrio.raw.read_arrow(
                path, layer=name, encoding=encoding, max_features=limits.FEATURES + 1
            )
        data.validate(full=True)
    except (*_GDAL_ERRORS, pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(path, source, error) from error
    limits.enforce(source, data.num_rows, limits.FEATURES, "features")
    return wkb_layer(name or "", source, data, meta["geometry_name"] or "wkb_geometry", meta["crs"])


@np.errstate(invalid="ignore")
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
            layer.by_row(shapely.is_missing(layer.shapes) & data[column].is_valid().to_numpy()),
            lambda _: "its shape cannot be read",
        )
    return layer


def _unreadable(path: Path, source: str, error: Exception) -> InputError:
    cause = str(error).replace(str(path), "the file").split(";")[0]
    return InputError(f"{source}: the file is damaged or incomplete ({cause})")

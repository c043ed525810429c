"""Writes exports atomically, with text escaped so that no spreadsheet runs it as a formula."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from yieldops.errors import InputError
from yieldops.files.parsing.values import is_text, without_formulas

FORMATS = (".csv", ".xlsx", ".parquet", ".gpkg", ".geojson")
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TEXT_FORMAT = "@"
_WIDTHS = (12, 40)


def check_destination(path: Path, also: Iterable[str] = ()) -> None:
    """Refuse a path that cannot be exported to, before any work is done for it. `also` are more endings."""
    if path.suffix.lower() not in (formats := (*FORMATS, *also)):
        raise InputError(f"{path}: the name must end in {', '.join(formats[:-1])} or {formats[-1]}")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table in the format that the path's ending names."""
    check_destination(path)
    table = table.reset_index(drop=True)
    with drafting(path) as draft:
        if draft.suffix == ".csv":
            _write_csv(_plain(table), draft)
        elif draft.suffix == ".xlsx":
            _write_workbook(_plain(table), draft, path)
        elif draft.suffix == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            _write_layer(table, draft, path.stem)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is complete."""
    try:
        with TemporaryDirectory(prefix=".yieldops-", dir=path.parent) as folder:
            draft = Path(folder) / f"draft{path.suffix.lower()}"
            yield draft
            draft.replace(path)
    except (OSError, DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path}: cannot be written ({getattr(error, 'strerror', None) or error})"
        ) from error


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.to_wkt(rounding_precision=-1) if isinstance(table, gpd.GeoDataFrame) else table)


def _write_csv(plain: pd.DataFrame, path: Path) -> None:
    columns = [_csv_column(column) for _, column in plain.items()]
    names = list(without_formulas(pd.Series(plain.columns, dtype="str")))
    # Excel needs the byte-order mark to read other scripts; plain ASCII stays plain.
    texts = [pa.array(names), *(column for column in columns if pa.types.is_large_string(column.type))]
    plain_ascii = all(pa.compute.all(pa.compute.string_is_ascii(text), min_count=0).as_py() for text in texts)
    quote = any(
        pa.compute.any(pa.compute.match_substring_regex(text, '[",;\t\r\n]')).as_py() for text in texts
    )
    style = "needed" if quote else "none"
    with path.open("wb") as stream:
        stream.write(b"" if plain_ascii else b"\xef\xbb\xbf")
        options = pyarrow.csv.WriteOptions(quoting_style=style, quoting_header=style)
        pyarrow.csv.write_csv(pa.table(columns, names), stream, options)


def _csv_column(column: pd.Series) -> pa.Array:
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype == "float64":  # Converting units leaves 6.840000000000001 for 6.84.
        short = column.clip(-1e9, 1e9).round(6)
        column = column.mask((short - column).abs() < 1e-15 * short.abs(), short)
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    if _holds_days(column):
        return pa.array(column).cast(pa.date32())
    if pd.api.types.is_datetime64_any_dtype(column):
        # Printing a time is slow, and most rows share theirs.
        codes, times = column.factorize(use_na_sentinel=False)
        return pa.array(times.astype("str"), pa.large_string()).take(codes)
    return pa.array(without_formulas(column if is_text(column) else column.astype("str")), pa.large_string())


def _holds_days(column: pd.Series) -> bool:
    return pd.api.types.is_datetime64_dtype(column) and column.dt.normalize().equals(column)


def _write_layer(table: pd.DataFrame, path: Path, name: str) -> None:
    if not isinstance(table, gpd.GeoDataFrame):
        points = gpd.GeoSeries([None] * len(table))
        if {"longitude", "latitude"} <= set(table.columns):
            located = table["longitude"].notna() & table["latitude"].notna()
            points = gpd.GeoSeries.from_xy(table["longitude"], table["latitude"]).where(located)
        table = gpd.GeoDataFrame(table, geometry=points, crs=4326)
    days = {h: c.astype(pd.ArrowDtype(pa.date32())) for h, c in table.items() if _holds_days(c)}
    # Through memory, since pyogrio reads `!` in a path as the way into an archive.
    content, driver = io.BytesIO(), "GPKG" if path.suffix == ".gpkg" else "GeoJSON"
    with warnings.catch_warnings():
        # GeoJSON has no such numbers, so GDAL leaves the property out.
        warnings.filterwarnings("ignore", "NaN o[fr] Infinity value found", RuntimeWarning)
        pyogrio.write_dataframe(
            table.assign(**days), content, name, driver, promote_to_multi=False, use_arrow=True
        )
    path.write_bytes(content.getbuffer())


def _write_workbook(table: pd.DataFrame, path: Path, shown_as: Path) -> None:
    """Write one sheet, keeping text as text. What Excel would cut short is refused, naming `shown_as`."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(table) >= _SHEET_ROWS:
        raise InputError(f"{shown_as}: {len(table):,} rows do not fit on a sheet; export as .csv or .parquet")
    columns = [_excel_values(column, shown_as) for _, column in table.items()]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("YieldOps")
    sheet.freeze_panes = "A2"
    for position, header in enumerate(table.columns, 1):
        width = min(max(len(str(header)) + 2, _WIDTHS[0]), _WIDTHS[1])
        sheet.column_dimensions[get_column_letter(position)].width = width

    def cell(value: object) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type, text.number_format = "s", _TEXT_FORMAT
        return text

    sheet.append([cell(str(header)) for header in table.columns])
    for row in zip(*columns, strict=True):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _excel_values(column: pd.Series, shown_as: Path) -> list[object]:
    """A column as Excel's kinds of value: numbers, days, times in UTC, text and blanks."""
    if pd.api.types.is_datetime64_any_dtype(column):
        times = column.dt.tz_convert(None) if column.dt.tz else column
        column = times.dt.date if times.dt.normalize().equals(times) else times
    elif column.dtype == "float32":  # Its shortest spelling, and not 0.8100000024.
        column = column.astype("str").astype(float)
    values = [_excel_value(value) for value in column.astype(object).where(column.notna(), None)]
    for row, value in enumerate(values, 2):
        if isinstance(value, str) and len(value) > _CELL_CHARACTERS:
            raise InputError(
                f"{shown_as}, row {row}: {column.name} has {len(value):,} characters, and a cell holds "
                f"{_CELL_CHARACTERS:,}; export as .gpkg or .csv"
            )
    return values


def _excel_value(value: object) -> object:
    if value is None or isinstance(value, int | float | date):
        return value
    return CONTROL_CHARACTERS.sub(" ", str(value))

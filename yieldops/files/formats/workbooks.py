"""Excel and OpenDocument workbooks, as text."""

import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat
from xml.parsers.expat import ExpatError

import numpy as np
import pandas as pd
import pyarrow as pa

from yieldops.common.hints import Question, hint
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.formats.archives import ZIP_ERRORS
from yieldops.files.parsing.header_blocks import header_block
from yieldops.files.parsing.layout import HEAD_ROWS, HeaderTest, frame, header_position, tidy
from yieldops.files.parsing.values import TYPED
from yieldops.files.table import Table, listed, quoted

Row = dict[int, str]
"""The cells that are not blank, by position. One stray cell can make a sheet billions of cells large."""
Sheets = dict[str, Callable[[], Iterable[Row]]]
_SHEET_ROWS = 1_048_576
_FORMATTING_WARNINGS = (
    "Workbook contains no (default style|stylesheet)",
    ".* extension is not supported and will be removed",
    "Failed to load a conditional formatting rule",
    "Print area cannot be set",
    "Cannot parse header or footer",
)
"""What openpyxl says of parts that hold no values."""


def read_workbook(path: Path, source: str, known: HeaderTest, sheet: str | None) -> Table:
    """The table on the named sheet, or on the one whose headers fit best."""
    from python_calamine import CalamineError

    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            for message in _FORMATTING_WARNINGS:
                warnings.filterwarnings("ignore", message, UserWarning)
            sheets = _xlsx(stream) if _is_xlsx(path, source) else _other(stream)
            name = _choose(sheets, source, known, sheet)
            rows = {number: row for number, row in enumerate(islice(sheets[name](), _SHEET_ROWS), 1) if row}
    except (*ZIP_ERRORS, CalamineError, ExpatError, KeyError, IndexError, TypeError, SyntaxError) as error:
        raise InputError(f"{source}: the workbook is damaged or has a password ({error})") from error
    table = _table(f"{source}, sheet {quoted(name)}" if len(sheets) > 1 else source, rows, known)
    if len(sheets) > 1 and not sheet:
        table.note(
            f"read the sheet {quoted(name)}"
            + hint("; --sheet picks another", Question("sheet", choices=tuple(sheets)))
        )
    return tidy(table)


def _table(source: str, rows: dict[int, Row], known: HeaderTest) -> Table:
    """The table in a sheet's non-blank rows, which are keyed by row number."""
    if not rows:
        raise InputError(f"{source}: the file holds no table")
    head = _head(rows.values())
    position = header_position(head, known)
    first = list(rows)[position]
    headers = rows[first]
    body = {number: row for number, row in rows.items() if number > first}
    # The first row of a header block may be narrower than the table.
    block = header_block(head) or [position]
    last = max(max(row) for row in islice(rows.values(), position, block[-1] + 1))
    strays = [number for number, row in body.items() if min(row) > last]
    for number in strays:
        del body[number]
    positions = sorted(set(headers).union(*body.values()))
    limits.enforce(source, len(positions) * len(body), limits.CELLS, "cells")
    values = [pa.array([row.get(at) for row in body.values()], pa.large_string()) for at in positions]
    # A column without a header is named by its place on the sheet.
    names = [headers.get(at, f"unnamed {at + 1}") for at in positions]
    table = Table(source, frame(source, names, values, 0).set_axis(pd.Index(list(body), dtype="int64")))
    table.preamble = [" ".join(row).strip() for row in head[:position]]
    table.note("left out cells that lie beside the table", pd.Series(True, strays, dtype=bool))
    return table


def _head(rows: Iterable[Row]) -> list[list[str]]:
    head = list(islice(filter(None, rows), HEAD_ROWS))
    positions = sorted(set().union(*head))
    return [[row.get(at, "") for at in positions] for row in head]


def _filled(cells: Iterable[tuple[int, str]]) -> Row:
    return {position: text for position, text in cells if text.strip()}


def _is_xlsx(path: Path, source: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.enforce(source, size, limits.MARKUP_BYTES, "unpacked bytes")
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as content:
                _check_extent(content, source)
        return "xl/workbook.xml" in archive.namelist()


def _xlsx(stream: Any) -> Sheets:
    """The visible sheets. Only openpyxl gives the number formats that hold ids' leading zeros."""
    from openpyxl import load_workbook

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs declare a wrong size.
        for row in sheet.iter_rows():
            # Rows are padded up to their last cell. That one is enough to show a table that is too wide.
            cells = [cell for cell in (*row[: limits.COLUMNS], *row[-1:]) if cell.value is not None]
            yield _filled((cell.column - 1, _text(cell.value, cell.number_format)) for cell in cells)

    book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    return {sheet.title: partial(rows, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _other(stream: Any) -> Sheets:
    from python_calamine import CalamineWorkbook

    def rows(name: str) -> Iterator[Row]:
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
            yield _filled((at, _text(cell)) for at, cell in enumerate(row) if cell != "")

    book = CalamineWorkbook.from_filelike(stream)
    return {name: partial(rows, name) for name in book.sheet_names}


def _text(value: object, number_format: str | None = None) -> str:
    if isinstance(value, date):
        return value.isoformat()[:10]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if number_format and number_format.endswith("%"):
        return f"{value * 100:.12g}%"
    if float(value).is_integer():
        digits = len(number_format) if number_format and not number_format.strip("0") else 0
        return str(int(value)).zfill(digits)
    return np.format_float_positional(value) + TYPED


def _choose(sheets: Sheets, source: str, known: HeaderTest, wanted: str | None) -> str:
    if wanted:
        for name in sheets:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise InputError(f"{source}: there is no sheet {quoted(wanted)}, only {listed(sheets, 20)}")
    scores = {}
    for name, rows in sheets.items():
        if head := _head(islice(rows(), HEAD_ROWS)):
            scores[name] = (len(head) > 1, sum(map(known, head[header_position(head, known)])))
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        raise InputError(f"{source}: the workbook is empty")
    if len(best) > 1:
        raise InputError(
            f"{source}: the sheets {listed(best, 20)} fit equally well"
            + hint("; pick one with --sheet", Question("sheet", choices=tuple(sheets)))
        )
    return best[0]


def _check_extent(content: IO[bytes], source: str) -> None:
    """Refuse too large an OpenDocument sheet: its reader sets aside memory for every cell up to the last."""
    parser = expat.ParserCreate()
    parser.StartElementHandler = _Extent(source).add
    parser.ParseFile(content)


@dataclass
class _Extent:
    source: str
    row: int = 0
    column: int = 0
    width: int = 0

    def add(self, tag: str, attributes: dict[str, str]) -> None:
        match tag:
            case "table:table":
                self.row = self.width = 0
            case "table:table-row":
                self.row += int(attributes.get("table:number-rows-repeated", 1))
                self.column = 0
            case "table:table-cell" | "table:covered-table-cell":
                self.column += int(attributes.get("table:number-columns-repeated", 1))
                if "office:value-type" in attributes:
                    self._reach_cell()

    def _reach_cell(self) -> None:
        self.width = max(self.width, self.column)
        if self.row * self.width > limits.CELLS:
            raise InputError(
                f"{self.source}, row {self.row}: with column {self.width:,} the sheet is over the limit of "
                f"{limits.CELLS:,} cells; delete any stray cell outside the table"
            )

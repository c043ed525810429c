"""Excel and OpenDocument workbooks, as text."""

import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.archives import ZIP_ERRORS
from yieldops.files.layout import HEAD_ROWS, Known, frame, header_position, tidy
from yieldops.files.table import Table, listed, quoted
from yieldops.files.values import TYPED

Sheets = dict[str, Callable[[], Iterable[list[str]]]]
_SHEET_ROWS = 1_048_576


def read_workbook(path: Path, source: str, known: Known, sheet: str | None) -> Table:
    """The table on the named sheet, or on the one whose headers fit best."""
    from python_calamine import CalamineError

    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
            sheets = _xlsx(stream) if _is_xlsx(path, source) else _other(stream)
            name = _choose(sheets, source, known, sheet)
            rows = list(islice(sheets[name](), _SHEET_ROWS)) or [[]]
    except (*ZIP_ERRORS, CalamineError, KeyError, IndexError, TypeError, SyntaxError) as error:
        raise InputError(f"{source}: the workbook is damaged or has a password ({error})") from error
    if len(sheets) > 1:
        source = f"{source}, sheet {quoted(name)}"
    position = header_position(rows[:HEAD_ROWS], known)
    columns = list(zip_longest(*rows[position:], fillvalue=""))
    values = [pa.array(column[1:], pa.large_string()) for column in columns]
    table = Table(source, frame(source, [column[0] for column in columns], values, position + 2))
    if len(sheets) > 1 and not sheet:
        table.note(f"read the sheet {quoted(name)}; --sheet picks another")
    return tidy(table)


def _is_xlsx(path: Path, source: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.enforce(source, size, limits.MARKUP_BYTES, "unpacked bytes")
        return "xl/workbook.xml" in archive.namelist()


def _xlsx(stream: Any) -> Sheets:
    """Through openpyxl, which alone gives the number formats that hold ids' leading zeros."""
    from openpyxl import load_workbook

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs declare a wrong size.
        for row in sheet.iter_rows():
            yield [_text(cell.value, cell.number_format) for cell in row[: limits.COLUMNS]]

    book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    return {sheet.title: partial(rows, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _other(stream: Any) -> Sheets:
    from python_calamine import CalamineWorkbook

    def rows(name: str) -> Iterator[list[str]]:
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
            yield [_text(cell) for cell in row]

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
        return str(int(value)).zfill(
            len(number_format) if number_format and not number_format.strip("0") else 0
        )
    return np.format_float_positional(value) + TYPED


def _choose(sheets: Sheets, source: str, known: Known, wanted: str | None) -> str:
    if wanted:
        for name in sheets:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise InputError(f"{source}: there is no sheet {quoted(wanted)}, only {listed(sheets, 20)}")
    scores = {}
    for name, rows in sheets.items():
        if head := [row for row in islice(rows(), HEAD_ROWS) if any(row)]:
            scores[name] = (len(head) > 1, sum(map(known, head[header_position(head, known)])))
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        raise InputError(f"{source}: the workbook is empty")
    if len(best) > 1:
        raise InputError(f"{source}: the sheets {listed(best, 20)} fit equally well; pick one with --sheet")
    return best[0]

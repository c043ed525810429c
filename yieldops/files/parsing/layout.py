"""Finds the table among the titles, units, totals and footnotes that people put around it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yieldops.files import limits
from yieldops.files.parsing.header_blocks import NUMBER, header_block, join_header_blocks
from yieldops.files.parsing.vocabulary import is_unit_of_measure, key
from yieldops.files.table import REPEATED, Table, quoted

HeaderTest = Callable[[str], bool]
"""Says whether a cell is a header that the caller understands."""

HEAD_ROWS = 100
_TOTAL = re.compile(r"(?i)((grand|sub) ?)?(totals?|totale|sum|summe|gesamt|average|mean|合计|总计)\W*")
_FOOTNOTE = re.compile(r"(?i)[#*©]|```|(sources?|notes?|generated|exported|printed|page|end of)\b")


def header_position(rows: Sequence[Sequence[str]], known: HeaderTest) -> int:
    """The header's row: the top of a block, else the one with most known headers, else the first full one."""
    if block := header_block(rows):
        return block.start
    scores = [len({cell for cell in row if known(cell)}) for row in rows]
    # Words such as COUNTY and YEAR are values too, but among numbers.
    scores = [score * (not any(map(NUMBER.fullmatch, row))) for score, row in zip(scores, rows, strict=True)]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(width for width in widths if width).most_common(1)
    full = next((i for i, width in enumerate(widths) if usual and width >= usual[0][0]), 0)
    # One known word may be a title or a value, so it takes two to outweigh the table's shape.
    return scores.index(max(scores)) if max(scores, default=0) > 1 or 1 in scores[full : full + 1] else full


def trimmed(column: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without its padding, and null where nothing is left."""
    padding = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
    text = pc.utf8_trim(column, padding)
    return pc.if_else(pc.equal(text, ""), None, text)


def frame(source: str, headers: Sequence[str], columns: Sequence[pa.Array], first_row: int) -> pd.DataFrame:
    """Columns as a data frame with distinct headers, indexed by row number."""
    limits.enforce(source, len(columns), limits.COLUMNS, "columns")
    cells: dict[str, pd.Series] = {}
    for position, (header, column) in enumerate(zip(headers, columns, strict=True), 1):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_integer(column.type) and column.null_count:
            column = column.cast(pa.string())  # As floats, long ids would lose digits.
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = trimmed(column)
        name = " ".join(header.strip("\ufeff").split())
        if name or column.null_count < len(column):
            name = name or f"unnamed {position}"
            while name in cells:
                name += REPEATED
            cells[name] = column.to_pandas(date_as_object=False)
    table = pd.DataFrame(cells, index=pd.RangeIndex(len(columns[0]) if columns else 0), copy=False)
    table.index += first_row
    return table


def tidy(table: Table) -> Table:
    """Drop what is not data: blank rows, repeated headers, a row of units, totals and footnotes."""
    cells = table.cells
    if cells.columns.empty:
        raise table.error("the file holds no table")
    if join_header_blocks(table):
        return table
    _take_preamble_units(table)
    kept = cells.notna().any(axis=1)
    again = cells.iloc[:, 0] == cells.columns[0]
    if again.any():
        repeats = (cells[again] == cells.columns).sum(axis=1)
        kept.loc[repeats.index[repeats >= min(2, cells.shape[1])]] = False
    rows = cells.index[kept]
    if len(rows) and _take_units(table, cells.loc[rows[0]].dropna()):
        kept[rows[0]] = False
    for row in rows[:-21:-1]:
        filled = cells.loc[row].dropna()
        if not _is_footer(filled, cells.shape[1]):
            break
        kept[row] = False
        table.note(f"left out row {row}, {quoted(filled.iloc[0])}, as a total or footnote")
    table.cells = cells if kept.all() else cells[kept]
    return table


def _take_units(table: Table, row: pd.Series) -> bool:
    units = {str(header): cell for header, cell in row.items() if is_unit_of_measure(str(cell))}
    if not units or _has_number(row) or 2 * len(units) < len(row):
        return False
    # A field may be called C or M, so some unit must stand above numbers, and not in the first column.
    if not any(
        _has_number(table.cells[header].dropna()) for header in table.cells.columns[1:] if header in units
    ):
        return False
    table.stated_units |= units
    return True


def _has_number(cells: pd.Series) -> bool:
    return any(re.match(r"[-+.,]?\d", str(cell)) for cell in cells)


def _take_preamble_units(table: Table) -> None:
    """Lines such as `T2M_MAX  Temperature (C)` or `rain: inches` give a column's unit."""
    for line in table.preamble:
        found = re.fullmatch(
            r"\W*(\w+)\b.*?(?:[(\[]([^(\[]+)[)\]]|(?:[:=]| in) ?([^:=]+?))[\s.]*", line[:300]
        )
        if found and is_unit_of_measure(unit := found[2] or found[3]):
            named = [header for header in table.cells.columns if key(header) == key(found[1])]
            table.stated_units |= dict.fromkeys(named, unit)


def _is_footer(filled: pd.Series, width: int) -> bool:
    words = [cell for cell in map(str, filled) if not re.fullmatch(r"[-+\d.,\se]+", cell)]
    if (len(words) == 1 and _TOTAL.fullmatch(words[0])) or _TOTAL.fullmatch(str(filled.iloc[0])):
        return True
    lone = len(filled) == 1 and (width > 1 or words == ["```"])
    return lone and bool(_FOOTNOTE.match(str(filled.iloc[0])))

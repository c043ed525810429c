"""CSV in its usual dialects, as a table of text. Arrow parses it; rows count as in a spreadsheet."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit
from pyarrow import csv

from yieldops.common.arrow import arrow_reader
from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.parsing.header_blocks import header_block
from yieldops.files.parsing.layout import HEAD_ROWS, HeaderTest, frame, header_position, tidy
from yieldops.files.table import Table, quoted

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20
_LONGEST_ROW_BYTES = 1 << 27  # A boundary as WKT is one cell.

# In these patterns, a comma stands for the file's separator.
_CELL_START, _CELL_END = r"(?<![^,\r\n])", r"(?![^,\r\n])"
_QUOTED = r'(?:"[^"]*+")++'
_PARTLY_QUOTED = r'"(?:[^",\r\n]*+"|[^"\r\n]*+"(?!\w))(?:[^",\r\n]|"[^",\r\n]*+")++'  # "North" field
_SPACE_BEFORE_QUOTE = f'{_CELL_START} *+({_QUOTED}|")'
_QUOTED_CELL = f"{_CELL_START}(?:{_QUOTED} *+{_CELL_END}|{_PARTLY_QUOTED}{_CELL_END})"
_CLOSED_QUOTES = f'[^"]*+(?:(?:{_QUOTED_CELL}|(?!{_CELL_START})")[^"]*+)*+'


def decode(raw: bytes, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, and the encoding that it was read in."""
    read = UnicodeDammit(raw, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"])
    return read.unicode_markup or "", read.original_encoding or "utf-8"


def read_delimited(
    raw: bytes, source: str, known: HeaderTest, encoding: str | None = None, fixed_headers: Sequence[str] = ()
) -> Table:
    """The table in a CSV file. `fixed_headers` are those of a comma-separated format that writes none."""
    text, encoding_used = decode(raw, encoding)
    if encoding and encoding_used != encoding.lower():
        raise InputError(
            f"{source}: it cannot be read as {quoted(encoding)}"
            + hint(", which --encoding names", "encoding")
        )
    text = text.lstrip("\ufeff")
    head = text[:_HEAD_CHARACTERS]
    if _is_binary(head) or re.match(r"\s*(<[?!a-zA-Z]|[{\[]\s*[\"{]|%PDF)", head):
        raise InputError(f"{source}: this is not a CSV, Excel or Parquet table")
    separator, above, headers = (",", [], list(fixed_headers)) if fixed_headers else _dialect(head, known)
    skip = 0 if fixed_headers else len(above) + 1
    limits.enforce(source, len(headers), limits.COLUMNS, "columns")
    limits.enforce(source, raw.count(b"\n"), limits.ROWS, "rows")
    try:
        body, short = _body(_unpadded(text, separator), source, separator, skip, len(headers))
    except pa.ArrowInvalid as error:
        raise InputError(f"{source}: it cannot be read as CSV ({error})") from error
    table = Table(source, frame(source, headers, body.columns, skip + 1), separator=separator, preamble=above)
    if not encoding and not encoding_used.startswith("utf"):
        table.note(
            f"read as {encoding_used}; if names look wrong, "
            + hint("give --encoding", "encoding", page="choose another encoding")
        )
    rows = tidy(table).cells.index
    if short and headers[-1].strip():
        table.note(
            "some rows have too few cells; the last are taken as blank", pd.Series(rows.isin(short), rows)
        )
    return table


def _is_binary(head: str) -> bool:
    """A picture or other packed data has a control character in about every ten."""
    controls = len(re.findall(r"[\x01-\x08\x0e-\x1f]", head))
    return head.count("\0") > len(head) / 10 or controls > 2 + len(head) / 25


def _dialect(head: str, known: HeaderTest) -> tuple[str, list[str], list[str]]:
    """The separator that gives the best header, with the lines above that header and its cells."""
    found = []
    for separator in _SEPARATORS:
        rows = _first_rows(_unpadded(head, separator), separator)
        position = header_position(rows, known)
        headers = rows[position]
        if stacked := bool(header_block(rows)):  # Its first row may be shorter than the table.
            headers = headers + [""] * (max(map(len, rows)) - len(headers))
        whole = not any("\t" in header.strip() for header in headers)
        above = [" ".join(row) for row in rows[:position]]
        score = whole, stacked, sum(map(known, headers)), len(headers)
        found.append((score, (separator, above, headers)))
    return max(found, key=lambda option: option[0])[1]


def _unpadded(text: str, separator: str) -> str:
    """The text without spaces before opening quotation marks, which Arrow would not see as such."""
    return re.sub(_SPACE_BEFORE_QUOTE.replace(",", separator), r"\1", text) if ' "' in text else text


def _parse(text: str, separator: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows that have `width` cells as columns of text, and the ragged rows, which have more or fewer."""
    ragged = []

    def set_aside(row: csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    table = csv.read_csv(
        arrow_reader((text or "\n").encode("utf-8-sig")),
        # With threads, Arrow does not number the ragged rows.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW_BYTES),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), include_columns=names[: limits.COLUMNS + 1]
        ),
    )
    return table, ragged


def _first_rows(head: str, separator: str) -> list[list[str]]:
    """The cells of the rows among which the header is looked for."""
    single, ragged = _parse(head, separator, 1)
    rows = single[:HEAD_ROWS].to_pylist()
    for row in ragged[:HEAD_ROWS]:
        rows.insert(row.number - 1, _parse(row.text, separator, row.actual_columns)[0].to_pylist()[0])
    return [[cell.lstrip(" ") for cell in row.values()] for row in rows[:HEAD_ROWS]]


def _body(text: str, source: str, separator: str, skip: int, width: int) -> tuple[pa.Table, list[int]]:
    """The rows after the first `skip`, each with `width` cells, and the numbers of those that had fewer."""
    # Arrow would let an unclosed quotation mark swallow the rows below it.
    closed = re.match(_CLOSED_QUOTES.replace(",", separator), text) if '"' in text else None
    unclosed = closed and closed.end() < len(text)
    table, ragged = _parse(closed[0] + '""' if closed and unclosed else text, separator, width)
    if ragged:
        lines = (_fitted(row, source, separator) if row.number > skip else "" for row in ragged)
        fitted, _ = _parse("\n".join(lines) + "\n", separator, width)
        is_ragged = np.isin(np.arange(len(table) + len(ragged)) + 1, [row.number for row in ragged])
        file_order = is_ragged.argsort(kind="stable").argsort()
        table = pa.concat_tables([table, fitted]).take(file_order)
    if unclosed:
        raise InputError(f"{source}, row {len(table)}: a quotation mark is not closed properly")
    return table[skip:], [row.number for row in ragged if row.actual_columns < width]


def _fitted(row: csv.InvalidRow, source: str, separator: str) -> str:
    """A ragged row with blank cells added or removed at its end. A value beyond the header is refused."""
    surplus = row.actual_columns - row.expected_columns
    if surplus < 0:
        return row.text + separator * -surplus
    kept, *beyond = row.text.rsplit(separator, surplus)
    if extra := "".join(re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in beyond).strip():
        raise InputError(
            f"{source}, row {row.number}: {quoted(extra)} lies beyond the header's {row.expected_columns} "
            f"columns; a value that holds {separator!r} needs quotes around it"
        )
    return kept

"""Parses cells as names and numbers. An ambiguous value is refused, naming the option that resolves it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yieldops.common.hints import hint
from yieldops.files import limits
from yieldops.files.table import Table, quoted

MISSING = {
    *("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nd", "n.d.", "no data", "nodata", "missing", "m"),
    *("-", "--", "–", "—", ".", "..", "...", ":", "?", "#n/a", "<na>", "\\n"),
    *("(d)", "(z)", "(na)", "(x)", "(s)"),
}
FORMULA_START = r"'*[=+\-@\t\r]"
"""Text that starts so is exported behind an apostrophe, which reading takes off."""

TYPED = "e0"
"""Appended to a workbook's numeric cells, so that their point is never read as a thousands separator."""

MISSING_CODES = (
    *(99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999),
    *(888, 888.8, 6999, 8888, 32767, 65535),
)
"""What people and loggers write, with either sign, for a value that they lack. Each may also be real."""

_FILL_VALUES = (-999, -9999, -99999, -999.9, -9999.9, -99.9, -99.99, -999.99, -32768, -32767)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_AMBIGUOUS = r"[-+]?[1-9]\d{0,2}M\d{3}"
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:G\d{2,3})*G\d{3}(?:M\d*)?"
_DECIMAL = r"[-+]?\d*M\d+(?:[eE][-+]?\d+)?"
_PLAIN = "[A-Za-z0-9_-]+(?: [A-Za-z0-9_-]+)*"
_OTHER = {".": ",", ",": "."}


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def per_value(column: pd.Series, convert: Callable[[Any], object], dtype: str = "str") -> pd.Series:
    """`convert` applied once to each distinct value; missing stays missing."""
    codes, distinct = column.factorize()
    converted = pd.array([convert(value) for value in distinct.tolist()], dtype=dtype)
    return pd.Series(converted.take(codes, allow_fill=True), column.index, dtype=dtype)


def texts(table: Table, header: str) -> pd.Series:
    """A column as names: one Unicode form, single spaces, and whole numbers without a point."""
    names = table.cells[header]
    if not is_text(names) or not pd.Series(names.unique()).dropna().str.fullmatch(_PLAIN).all():
        names = per_value(names, clean_text)
    table.refuse(
        names.str.len() > limits.NAME_CHARACTERS,
        lambda _: f"{header} is longer than the limit of {limits.NAME_CHARACTERS} characters",
    )
    return names


def clean_text(value: object) -> str | None:
    """A cell as a name: normalised Unicode, single spaces and no spreadsheet escapes; None if blank."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if re.fullmatch(_PLAIN, text):
        return text
    text = re.sub(r"\x1b\[[\d;]*m|[\u200b\u200e\u200f\ufeff\xad]", "", unicodedata.normalize("NFC", text))
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    # The ways in which spreadsheets are told to keep text as text.
    if found := re.fullmatch(rf"""'((?:{FORMULA_START}).*|0\d+)|="(\d+)"|(\d+\.\d+){TYPED}""", text):
        return next(filter(None, found.groups()))
    return text or None


def without_formulas(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(FORMULA_START), "'" + text)


def numbers(
    table: Table, header: str, decimal: str | None = None, cells: pd.Series | None = None
) -> pd.Series:
    """A column as floats. Blanks, words for "missing" and fill values are NaN; anything else is refused."""
    column = table.cells[header] if cells is None else cells
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype(float)
    else:
        values = _parse(table, header, column.astype("str"), decimal)
    table.refuse(np.isinf(values), lambda i: f"{header} is {quoted(column.iloc[i])}, which is not a number")
    if values.min() < -99 or values.max() > 1e19:
        filled = values.isin(_FILL_VALUES) | (values.abs() > 1e19)
        table.note(f"{header}: fill values such as -999 are taken as missing", filled)
        values = values.mask(filled)
    return values


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is one of numbers, perhaps with faults, and not one of words or dates."""
    if not is_text(column):
        return pd.api.types.is_numeric_dtype(column) or (
            column.dtype == object and holds_numbers(column.astype("str"))
        )
    sample = column.dropna().iloc[:: max(1, column.count() // 1000)]
    sample = sample[~sample.str.lower().isin(MISSING)]
    numeric = _normalised(sample).str.fullmatch(r"[-+]?[\d.,]*\d\.?(?:[eE][-+]?\d+)?(?: ?[a-zA-Z%°]\D{0,7})?")
    return bool(2 * numeric.sum() >= len(sample))


def _parse(table: Table, header: str, column: pd.Series, decimal: str | None) -> pd.Series:
    given = {"point": ".", "comma": ","}.get(decimal or "")
    if (given or _table_mark(table)) != "," and (plain := _cast(column)) is not None:
        return plain
    codes, distinct = column.factorize()
    text = _normalised(pd.Series(distinct, dtype="str"))
    text = text.mask(text.str.lower().isin(MISSING))
    if text.dropna().str.endswith("%").all():
        text = text.str.rstrip("% ")

    def by_row(marked: pd.Series) -> pd.Series:
        return pd.Series(np.append(marked.to_numpy(bool), False)[codes], column.index)

    mark = given or _decimal_mark(text) or _table_mark(table)
    if not mark and table.separator != ",":
        table.refuse(
            by_row(text.str.fullmatch(_pattern(_AMBIGUOUS, ","))),
            lambda i: (
                f"the comma in {header} {quoted(column.iloc[i])} may mark decimals or thousands"
                + hint("; give --decimal comma or --decimal point", "decimal")
            ),
        )
    mark = mark or "."
    text = text.mask(text.str.fullmatch(_pattern(_GROUPED, mark)), text.str.replace(_OTHER[mark], ""))
    stray = text.str.contains(_OTHER[mark], regex=False) & ~text.str.endswith(TYPED)
    text = text.str.replace(",", ".")
    table.refuse(
        by_row(text.notna() & ~text.str.fullmatch(_NUMBER)),
        lambda i: f"{header} is {quoted(column.iloc[i])}, which is not a number",
    )
    table.refuse(
        by_row(stray),
        lambda i: f"{header} is {quoted(column.iloc[i])}, but the decimal mark here is {mark!r}",
    )
    return pd.Series(np.append(text.astype(float), np.nan)[codes], column.index)


def _cast(column: pd.Series) -> pd.Series | None:
    try:
        return pd.Series(pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False), column.index)
    except pa.ArrowInvalid:
        return None


def _normalised(text: pd.Series) -> pd.Series:
    """Numbers with ASCII digits, a leading minus and no spaces between thousands."""
    if not text.str.contains(r"[^\d.,+\-eE]|-$").any():
        return text
    text = pd.Series(pd.array(pc.utf8_normalize(pa.array(text), "NFKC"), dtype="str"), text.index)
    text = text.str.replace("^[−–]", "-", regex=True).str.replace(r"^'([-+]?\d)", r"\1", regex=True)
    text = text.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True)
    text = text.str.replace(r"^([\d.,]*\d)-$", r"-\1", regex=True)
    spaced = text.str.fullmatch("[-+]?\\d{1,3}(?:[ '\u2019]\\d{3})+(?:[.,]\\d+)?")
    return text.mask(spaced, text.str.replace("[ '\u2019]", "", regex=True))


def _pattern(template: str, mark: str) -> str:
    return template.replace("M", f"[{mark}]").replace("G", f"[{_OTHER[mark]}]")


def _decimal_mark(text: pd.Series) -> str:
    """The mark that most values show to be the decimal one, if any; 1,234 and 1.234 show nothing."""
    unambiguous = text[~text.str.fullmatch(_AMBIGUOUS.replace("M", "[.,]")) & ~text.str.endswith(TYPED)]
    votes = {m: unambiguous.str.fullmatch(_pattern(f"(?:{_DECIMAL}|{_GROUPED})", m)).sum() for m in ".,"}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def _table_mark(table: Table) -> str:
    if table.decimal_mark is None:
        sample = table.cells.iloc[:: max(1, len(table.cells) // 2000)]
        cells = [column for _, column in sample.items() if is_text(column)]
        table.decimal_mark = _decimal_mark(pd.concat(cells)) if cells else ""
    return table.decimal_mark

"""Cells as days. A time of day is dropped: the day counts as it is written."""

import re
import unicodedata
from datetime import date, timedelta

import pandas as pd

from yieldops.common.hints import hint
from yieldops.files.parsing.values import MISSING, is_text, per_value
from yieldops.files.table import Table, quoted

DAY = "datetime64[s]"

_TIME = r"(?i)[T ,_]+\d{1,2}:\d\d.*$"
_YEAR_LAST = r"(\d{1,2})([-/. ]) ?(\d{1,2})[-/. ] ?(\d{4}|\d\d)"
_MONTHS = (
    "jan ene|feb fev|mar mrz maer|apr avr abr|may mai|jun juin|jul juil|"
    "aug aou ago|sep set|oct okt out|nov|dec dez dic"
)
_MONTH_STARTS = {start: n for n, starts in enumerate(_MONTHS.split("|"), 1) for start in starts.split()}


def dates(table: Table, header: str, order: str | None = None) -> pd.Series:
    """A column as days, NaT where blank. `order` is `dmy` or `mdy`, for when no date in the file shows it."""
    column = table.cells[header]
    if pd.api.types.is_datetime64_any_dtype(column):
        return column.dt.tz_localize(None).dt.normalize().astype(DAY)
    codes, distinct = column.factorize()
    text = pd.Series(distinct).astype("str").str.replace(_TIME, "", regex=True)
    text = text.mask(text.str.lower().isin({*MISSING, "0", "0000-00-00"}))
    if order is None and text.str.fullmatch(_YEAR_LAST).any():
        order = _order(table, header, text)
    days = per_value(text, lambda cell: _day(cell, order), DAY)
    result = pd.Series(days.array.take(codes, allow_fill=True), column.index)
    if len(bad := text.index[text.notna() & days.isna()]):
        how = {"dmy": " with the day first", "mdy": " with the month first"}.get(order or "", "")
        table.refuse(
            column.isin(distinct[bad]),
            lambda i: (
                f"{header} is {quoted(column.iloc[i])}, which is not a date{how}; write it as 2024-07-31"
            ),
        )
    return result


def _order(table: Table, header: str, text: pd.Series) -> str:
    if shown := _shown_order(text):
        return shown
    others = [column.drop_duplicates().head(5000) for _, column in table.cells.items() if is_text(column)]
    if shown := _shown_order(pd.concat(others).str.replace(_TIME, "", regex=True)):
        return shown
    parts = text.str.extract(f"^{_YEAR_LAST}$").dropna()
    unclear = parts[(parts[1] != ".") & (parts[0].astype(int) != parts[2].astype(int))]
    if unclear.empty:
        return "dmy"  # Nobody writes the month first with dots.
    example = text[unclear.index[0]]
    raise table.error(
        f"{header} {quoted(example)} may have the day or the month first"
        + hint("; give --date-order dmy or --date-order mdy", "date_order"),
        table.cells[header].str.startswith(example).idxmax(),
    )


def _shown_order(text: pd.Series) -> str | None:
    parts = text.str.extract(f"^{_YEAR_LAST}$").dropna()
    day_first, month_first = ((parts[i].astype(int) > 12).sum() for i in (0, 2))
    if not day_first and not month_first:
        return None
    return "dmy" if day_first >= month_first else "mdy"


def _day(cell: str, order: str | None) -> date | None:
    try:
        day = _parse(unicodedata.normalize("NFKD", cell).lower(), order)
    except (ValueError, OverflowError):
        return None
    return day if 1850 <= day.year <= 2200 else None


def _parse(text: str, order: str | None) -> date:
    if found := re.fullmatch(r"(\d{4})[-/._年] ?(\d\d?)[-/._月] ?(\d\d?)[日.z]?", text):
        return date(*map(int, found.groups()))
    if found := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0|t\d{6}z?)?", text):
        return date(*map(int, found.groups()))
    if found := re.fullmatch(_YEAR_LAST, text):
        day, month = (found[1], found[3]) if order == "dmy" else (found[3], found[1])
        return date(_year(found[4]), int(month), int(day))
    if found := re.fullmatch(r"a?(\d{4})-?([0-3]\d\d)", text):
        counted = date(int(found[1]), 1, 1) + timedelta(int(found[2]) - 1)
        if counted.year == int(found[1]):
            return counted
    if found := re.fullmatch(r"([2-6]\d{4})(?:[.,]\w+)?", text):  # A spreadsheet's count of days.
        return date(1899, 12, 30) + timedelta(int(found[1]))
    if found := re.fullmatch(r"(1\d{9})(?:\d{3})?(?:\.0)?", text):  # Unix seconds or milliseconds.
        return date(1970, 1, 1) + timedelta(seconds=int(found[1]))
    return _with_month_name(text)


def _with_month_name(text: str) -> date:
    words = re.findall("[a-z]+", text.encode("ascii", "ignore").decode())
    months = [n for word in words for start, n in _MONTH_STARTS.items() if word.startswith(start)]
    first, second = re.findall(r"\d+", text)
    day, year = (second, first) if len(first) == 4 else (first, second)
    if not months or len(year) == 1:
        raise ValueError(text)
    return date(_year(year), months[-1], int(day))


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (2000 if year < 69 else 1900)

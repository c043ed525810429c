"""When each reading was taken, and the season that the file says it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yieldops.common.hints import Question, hint
from yieldops.files.harvest.headers import HarvestColumns
from yieldops.files.parsing.dates import DAY, dates

DAY_S = 86_400
GPS_EPOCH_S = (date(1980, 1, 6) - date(1970, 1, 1)).days * DAY_S
_COUNT = r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?|\d{1,3}(?:[,. ]\d{3})+"
_TIME_OF_DAY = r"(?P<hour>\d{1,2}):(?P<minute>\d\d):(?P<second>\d\d(?:[.,]\d+)?) ?(?P<half>[apAP][mM])?"
_YEAR = r"(?<!\d)(?:199|20\d)\d(?!\d)"
_WHOLE_DATE = rf"{_YEAR}(?:[-_.]\d\d){{2}}(?!\d)|(?<!\d)(?:\d\d?[-.]){{2}}{_YEAR}"
_LAST_LATE_MONTH = 4
"""A crop that is cut up to this month may still be named after the year before."""


def years_in_name(name: str) -> list[int]:
    """The years in a file's name, apart from whole dates, which mostly say when it was exported."""
    return [int(year) for year in re.findall(_YEAR, re.sub(_WHOLE_DATE, " ", name))]


def read_years(
    columns: HarvestColumns, days: pd.Series, described: int | None, named: list[int]
) -> pd.Series:
    """Each row's harvest year from a column, the metadata or the file's name; NaN where its dates decide."""
    years = columns.number("year").fillna(described or np.nan)
    named = [year for year in named if year <= columns.options.today.year + 1]
    if not named or years.notna().any() or columns.options.year:
        return years
    days = days.dropna().drop_duplicates()
    if days.empty:
        return years.fillna(max(named))
    late = days[days.dt.month <= _LAST_LATE_MONTH]
    if not {*days.dt.year, *(late.dt.year - 1)} & set(named):
        logged = days.median().year
        raise columns.table.error(
            f"its name says {max(named)}, but the monitor's clock says {logged}"
            + hint(
                f"; give --year {max(named)} or --year {logged}",
                Question("year", choices=(str(max(named)), str(logged))),
            )
        )
    return years


def read_times(columns: HarvestColumns, years: Sequence[int | None]) -> tuple[pd.Series, pd.Series]:
    """Each row's day and its seconds on a running clock, each missing where the file does not say.

    `years` are those in the file's name and metadata, which may show where a count of seconds starts.
    """
    days, seconds = columns.columns.constant(None, DAY), columns.columns.constant(None, "float")
    if "date" in columns:
        days, seconds = _timestamps(columns, "date", days)
    if "time" in columns:
        first = columns.cells("time").dropna().head(100).astype("str")
        if first.str.fullmatch(_COUNT).any():
            days, seconds = _numeric_times(columns, days, years)
        else:
            days, seconds = _timestamps(columns, "time", days)
    # A spreadsheet cuts times to the minute, which cannot order readings.
    if seconds.isna().any() or (seconds % 60 == 0).all():
        seconds = seconds * np.nan
    return days, seconds


def _timestamps(columns: HarvestColumns, name: str, days: pd.Series) -> tuple[pd.Series, pd.Series]:
    table, header = columns.table, columns.found[name].header
    text = columns.cells(name).astype("str")
    if days.isna().all() and not text.dropna().str.fullmatch(_TIME_OF_DAY).all():
        # Without their times, a million timestamps are a few distinct days.
        dated = table.cells.assign(**{header: text.str.replace(f"[T ,_]*{_TIME_OF_DAY}.*", "", regex=True)})
        days = dates(replace(table, cells=dated), header, columns.options.date_order)
    parts = pc.extract_regex(pa.array(text.str.replace(",", ".").str.lower()), _TIME_OF_DAY)
    hour, minute, second = (
        pc.struct_field(parts, part).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for part in ("hour", "minute", "second")
    )
    half = pc.struct_field(parts, "half").to_pandas()
    hour = np.where(half.isin(["am", "pm"]), hour % 12 + 12 * half.eq("pm"), hour)
    of_day = 3600 * hour + 60 * minute + second
    return days, (days - pd.Timestamp(0)).dt.total_seconds().fillna(0) + of_day


def _numeric_times(
    columns: HarvestColumns, days: pd.Series, years: Sequence[int | None]
) -> tuple[pd.Series, pd.Series]:
    """Days and seconds from a column of numbers: GPS or Unix time, or a spreadsheet's serial days."""
    seconds = columns.number("time")
    if seconds.median() > 1e11:
        seconds = seconds / 1000
    if 20_000 < seconds.median() < 70_000 and seconds.max() - seconds.min() < 100:
        return dates(columns.table, columns.header("time")), seconds * DAY_S  # A spreadsheet's days.
    if days.notna().any() or not 3e8 < seconds.median() < 4e9:
        return days, seconds
    unix, gps = (pd.Timestamp(seconds.median() + epoch, unit="s").year for epoch in (0, GPS_EPOCH_S))
    stated = {columns.options.year} if columns.options.year else {*years, *columns.number("year").unique()}
    if not {unix, gps} & stated and not columns.options.year and gps <= columns.options.today.year:
        columns.table.note(
            f"its times are taken as Unix seconds, which gives {unix}; "
            + hint(f"for GPS seconds give --year {gps}", "year", page=f"GPS seconds would give {gps}")
        )
    since_1970 = seconds.where(seconds.between(3e8, 4e9)) + GPS_EPOCH_S * (gps in stated)
    return pd.to_datetime(since_1970, unit="s").dt.normalize().astype(DAY), seconds

"""Tables of any numeric columns: observations by day, and features by season."""

import re

import pandas as pd

from yieldops.files.columns import Columns
from yieldops.files.crop_names import required_crops
from yieldops.files.dates import DAY
from yieldops.files.duplicates import distinct
from yieldops.files.layout import REPEATED
from yieldops.files.options import ReadOptions
from yieldops.files.table import Read, Table, listed, quoted
from yieldops.files.values import holds_numbers, numbers, texts
from yieldops.files.vocabulary import NAMES, YIELD, key
from yieldops.season.crops import plain_name

_LABELS = {
    *(
        name
        for column in ("unit", "year", "date", "crop", "parent", "season", "kind")
        for name in NAMES[column]
    ),
    *("row", "index", "fid", "objectid", "systemindex", "note", "notes", "comment", "comments"),
}
_CALENDAR = {
    name
    for column in ("month", "day_of_month", "day_of_year", "latitude", "longitude")
    for name in NAMES[column]
}
_RESERVED = ("row", "farm", "unit_id", "date", "sensor", "clear_fraction", "pixels", "note")
_RANGES = {
    "ndvi": (-1, 1),
    "ndre": (-1, 1),
    "gndvi": (-1, 1),
    "evi": (-1, 1.5),
    "fpar": (0, 1),
    "lai": (0, 15),
}
_MOST_FILL_VALUES = 7
"""MODIS LAI has this many."""
_SERIES_HEADERS = ("variable", "series", "band", "indicator", "parameter", "index", "metric")


def read_observations(table: Table, options: ReadOptions) -> Read:
    columns = Columns(table, options)
    rows = columns.owners().assign(date=days(columns), known_on=columns.day("known_on"))
    dates, known = rows["date"], rows["known_on"]
    table.refuse(dates > pd.Timestamp(options.today), lambda i: f"{dates.iloc[i]:%Y-%m-%d} is in the future")
    table.refuse(
        known < dates,
        lambda i: (
            f"what was seen on {dates.iloc[i]:%Y-%m-%d} cannot have been known on {known.iloc[i]:%Y-%m-%d}"
        ),
    )
    if header := columns.find("sensor"):
        rows["sensor"] = texts(table, header)
    keys = [name for name in rows.columns if name != "farm"]
    if "sensor" in rows:  # An export, whose notes are the product's own.
        rows["note"] = columns.text("note")
    for name in ("clear_fraction", "pixels"):
        if header := columns.find(name):
            rows[name] = columns.number(header)
    series = _series(columns, _LABELS | _CALENDAR)
    for name in series.columns.intersection(list(_RANGES)):
        series[name] = _in_range(columns, name, series[name])
    return Read(distinct(table, _with_values(table, rows, series), keys), table.notes)


def read_features(table: Table, options: ReadOptions) -> Read:
    columns = Columns(table, options)
    rows = columns.owners().assign(
        crop=required_crops(columns),
        year=columns.required_years(columns.years()),
        season=columns.seasons(),
        known_on=columns.day("known_on"),
    )
    if rows["known_on"].isna().all():
        raise columns.missing("known_on", ". It is the day on which a row's values could first have been had")
    columns.required(rows["known_on"], "known_on")
    if answers := [header for header in columns.free if YIELD.split(header)]:
        table.note(f"left out {listed(answers)}: a yield is what is forecast, so import it as yields")
        columns.free = [header for header in columns.free if header not in answers]
    keys = [name for name in rows.columns if name != "farm"]
    rows = _with_values(table, rows, _series(columns, _LABELS))
    return Read(distinct(table, rows, keys), table.notes)


def days(columns: Columns) -> pd.Series:
    """Every row's day, from one column or from a year with a month and day or a day of the year."""
    has = {name: name in columns.named or bool(columns.matching(NAMES[name])) for name in NAMES}
    whole = "date" in columns.named or any(key(h) != "day" for h in columns.matching(NAMES["date"]))
    if whole or not has["year"] or not (has["day_of_year"] or (has["month"] and has["day_of_month"])):
        if not has["date"]:
            raise columns.missing("date")
        return columns.required(columns.day("date"), "date")
    parts = ["month", "day_of_month"] if has["month"] and has["day_of_month"] else ["day_of_year"]
    text = columns.required_years(columns.years()).astype("str")
    for part in parts:
        text += "-" + columns.text(part)
    found = pd.to_datetime(text, format="%Y-%m-%d" if len(parts) == 2 else "%Y-%j", errors="coerce")
    wrong = found.dt.year.astype("Int64").astype("str") != text.str[:4]
    columns.table.refuse(
        wrong | found.isna(), lambda i: f"year and day {quoted(text.iloc[i])} are not a date"
    )
    return found.astype(DAY)


def _series(columns: Columns, labels: set[str]) -> pd.DataFrame:
    """The remaining numeric columns, under plain names."""
    table = columns.table
    names, amounts = columns.matching(_SERIES_HEADERS), columns.matching(["value"])
    if names and amounts and not holds_numbers(table.cells[names[0]]):
        table.note_ignored(header for header in columns.free if header not in (names[0], amounts[0]))
        return _from_long(columns, names[0], amounts[0])
    headers = {name: header for name, header in columns.named.items() if header}
    skipped, labelling = [], []
    for header in columns.free:
        name = plain_name(header.replace(REPEATED, ""))
        if key(header) in labels or re.match(r"unnamed_\d|index_level_\d", name) or not name:
            labelling.append(header)
        elif name not in _RANGES and not holds_numbers(table.cells[header]):
            skipped.append(header)
        elif headers.setdefault(name, header) != header:
            raise table.error(f"two columns are called {quoted(name)}; rename or remove one")
    table.note_ignored(labelling)
    if skipped:
        table.note(f"left out columns that are not numbers: {listed(skipped)}")
    series = {name: numbers(table, header, columns.options.decimal) for name, header in headers.items()}
    return pd.DataFrame({n: s for n, s in series.items() if s.notna().any()}, table.cells.index, copy=False)


def _from_long(columns: Columns, name_header: str, value_header: str) -> pd.DataFrame:
    """A column for each name in a table of names and values. Rows of one day are merged later."""
    names = columns.required(texts(columns.table, name_header), name_header)
    amounts = columns.number(value_header)
    if names.nunique() > 200:
        raise columns.table.error(f"{name_header} names {names.nunique():,} series, over the limit of 200")
    return pd.DataFrame({plain_name(name): amounts.where(names == name) for name in names.unique()})


def _with_values(table: Table, rows: pd.DataFrame, series: pd.DataFrame) -> pd.DataFrame:
    if series.columns.empty:
        raise table.error(f"there is no column of numbers among {listed(table.cells.columns, 30)}")
    if taken := list(series.columns.intersection([*rows.columns, *_RESERVED])):
        raise table.error(f"a series cannot be called {listed(taken)}")
    blank = series.isna().all(axis=1)
    table.note("rows without a value are left out", blank)
    rows = pd.concat([rows, series], axis=1)
    return rows[~blank] if blank.any() else rows


def _in_range(columns: Columns, name: str, values: pd.Series) -> pd.Series:
    if name == "fpar" and columns.is_cybench and values.max() > 1:
        values = values / 100
    low, high = _RANGES[name]
    outside = (values < low) | (values > high)
    # A fill value is one number, but scaled values are many.
    far = values[values > 5 * high]
    scaled = far.nunique() > _MOST_FILL_VALUES and len(far) > 0.01 * values.count()
    if scaled or outside.sum() > max(1, 0.2 * values.count()) or outside.sum() == values.count():
        columns.table.refuse(
            outside,
            lambda i: (
                f"{name} is {values.iloc[i]:g}, outside {low} to {high}; "
                "if it is scaled (by 100 or 10,000, say), divide it first"
            ),
        )
    columns.table.note(f"{name} outside {low} to {high} is taken as missing", outside)
    return values.mask(outside)

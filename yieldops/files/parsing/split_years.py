"""Which year of a season written as 2015-16 is that of its harvest."""

import numpy as np
import pandas as pd

from yieldops.common.hints import hint
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import per_value
from yieldops.files.publishers.publisher import matches
from yieldops.files.table import Table
from yieldops.season.local.assignment import UnitCalendars
from yieldops.season.local.estimates import LATITUDE

SPLIT_YEAR = "split_year"
"""Marks the rows that a reader leaves at their first year, for `with_harvest_years` to settle."""

_SECOND_BY_SEASON = {
    **dict.fromkeys(("kharif", "autumn", "aman"), 0.0),
    **dict.fromkeys(("rabi", "zaid", "boro", "safrinha"), 1.0),
}
_COOL_SEASON = r".*(wheat|barley|rye|oats?|triticale|canola|rapeseed|mustard|chickpeas?|lentils?)|gram"
_SOWING_TO_HARVEST = pd.Timedelta(days=120)
_EQUATORIAL_LATITUDE = 8
_MILD_WINTER_LATITUDE = 35


def resolve_split_years(
    columns: Columns, years: pd.Series, crops: pd.Series, seasons: pd.Series, sown: pd.Series, cut: pd.Series
) -> dict[str, pd.Series]:
    """The column `year` as far as the file or `--split-year` settles it, and `SPLIT_YEAR` where not."""
    split, given, early = columns.split_years, columns.options.split_year, columns.publisher.first_year_crops
    if not split.any():
        return {"year": years}
    second = columns.constant({"first": 0, "second": 1}.get(given or ""), "float")
    second = second.fillna(cut.fillna(sown + _SOWING_TO_HARVEST).dt.year - years).clip(0, 1)
    if early:
        second = second.fillna(per_value(crops, lambda crop: not matches(early, crop), "float64"))
    second = second.fillna(seasons.map(_SECOND_BY_SEASON)).where(split, 0)
    _note(columns.table, years, second.where(split), crops)
    return {"year": years + second.fillna(0)} | ({SPLIT_YEAR: second.isna()} if second.isna().any() else {})


def with_harvest_years(
    table: Table, rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars
) -> pd.DataFrame:
    """Settle `SPLIT_YEAR` by where each unit lies, for a farming year that runs from July to June."""
    if SPLIT_YEAR not in rows:
        return rows
    split = rows[SPLIT_YEAR].fillna(False).astype(bool)
    latitudes = units["latitude"].fillna(units["parent"].map(units["latitude"]))
    latitude = rows["unit"].map(latitudes).astype(float)
    numbers, options = calendars.numbers(rows, units)
    # A calendar from latitude alone is too rough to move a harvest by a year.
    seconds = [
        np.nan if source == LATITUDE else float(each.sowing >= each.harvest or each.harvest < "07")
        for each, source in options
    ]
    by_calendar = pd.Series(np.array([*seconds, np.nan])[numbers], rows.index)
    cool = rows["crop"].str.fullmatch(_COOL_SEASON)
    overwinters = cool & (rows["crop"].str.startswith("winter") | (latitude < _MILD_WINTER_LATITUDE))
    by_climate = overwinters.where(latitude > 0, ~cool).astype(float)
    second = by_calendar.fillna(by_climate.where(latitude.abs() > _EQUATORIAL_LATITUDE))
    table.refuse(
        split & second.isna(),
        lambda i: (
            f"{rows['crop'].iloc[i]} of {_written(rows['year'].iloc[i])} may be harvested in "
            "either year" + hint("; give --split-year first or --split-year second", "split_year")
        ),
    )
    _note(table, rows["year"], second.where(split), rows["crop"])
    return rows.drop(columns=SPLIT_YEAR).assign(year=rows["year"] + second.where(split, 0).astype("int64"))


def _written(first: float) -> str:
    return f"{first:.0f}-{(first + 1) % 100:02.0f}"


def _note(table: Table, years: pd.Series, second: pd.Series, crops: pd.Series) -> None:
    cases = pd.DataFrame({"crop": crops, "year": years, "second": second}).dropna()
    for case in cases.drop_duplicates(["crop", "second"]).head(6).itertuples():
        table.note(
            f"{case.crop} of {_written(case.year)} is taken as the harvest of "
            f"{case.year + case.second:.0f}"
            + hint(
                f"; --split-year {'first' if case.second else 'second'} gives the other year", "split_year"
            )
        )

"""What an import assumes where a file is silent: the current season, and when a value became known."""

from collections.abc import Callable
from datetime import date, timedelta

import pandas as pd

from yieldops.files.parsing.dates import DAY
from yieldops.season.calendars import Calendar
from yieldops.season.local.assignment import UnitCalendars

WEATHER_LAG = pd.Timedelta(days=5)
OBSERVATION_LAG = pd.Timedelta(days=3)
FIELD_YIELD_LAG = pd.Timedelta(days=30)
OFFICIAL_YIELD_LAG = pd.Timedelta(days=180)
PLANTED_SURVEY_LAG = pd.Timedelta(days=60)
"""From the usual sowing to a region's planted area, as from 1 May to USDA's survey at the end of June."""
EARLIEST_HARVEST = timedelta(days=60)
"""How long before the usual harvest a yield without a date is accepted."""


def current_seasons(
    rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars, today: date
) -> pd.DataFrame:
    """Rows of `unit` and `crop` with the `year` and `season` under way today, or else the next to come."""
    rows = rows.reset_index(drop=True)
    options = [rows.assign(season="", year=today.year, ends=date.max.toordinal())]
    seasons = dict.fromkeys(["", *(calendar.season for calendar in calendars.configured)])
    declared, is_configured = [*calendars.configured, *calendars.built_in], pd.Series(False, rows.index)
    for season in seasons:
        is_configured |= calendars.is_configured(rows.assign(season=season), units)
    for season in seasons:
        found = calendars.of(rows.assign(season=season), units).dropna()
        # The user's seasons come before one that is only found.
        found = found[per_calendar(found, declared.__contains__).astype(bool) | ~is_configured[found.index]]
        year = per_calendar(found, lambda calendar: calendar.current_year(today))
        ends = per_calendar(found, lambda calendar: calendar.end(calendar.current_year(today)).toordinal())
        options.append(rows.loc[found.index].assign(season=season, year=year, ends=ends))
    chosen = pd.concat([option for option in options if len(option)]).sort_values("ends", kind="stable")
    chosen = chosen[~chosen.index.duplicated()].sort_index().drop(columns="ends")
    return chosen.assign(sown_on=pd.Series(dtype=DAY), harvested_on=pd.Series(dtype=DAY))


def usual_harvest(rows: pd.DataFrame, calendars: pd.Series, otherwise: str | None = None) -> pd.Series:
    """The day in each row's `year`. Without a calendar it is missing, or the month and day `otherwise`."""
    day = per_calendar(calendars.dropna(), lambda each: each.harvest).reindex(rows.index).astype("str")
    return pd.to_datetime(rows["year"].astype("str") + "-" + (day.fillna(otherwise) if otherwise else day))


def yield_known_on(rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars) -> pd.Series:
    """The day on which each yield is usually known. `rows` has `kind` and `harvested_on`."""
    found = calendars.of(rows, units)
    usual = usual_harvest(rows, found, "12-31")
    on_farm = rows["kind"] == "field"
    known = (usual + OFFICIAL_YIELD_LAG).mask(on_farm & found.notna(), usual + FIELD_YIELD_LAG)
    return rows["harvested_on"].where(on_farm).fillna(known).astype(DAY)


def planted_known_on(rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars) -> pd.Series:
    """The day on which each planted area is usually known. A region's `final` one comes with its yield."""
    found = calendars.of(rows, units).dropna()
    day = per_calendar(found, lambda calendar: calendar.sowing).astype("str")
    earlier = per_calendar(found, lambda calendar: 2000 - calendar.usual_sowing(2000).year).astype("int64")
    sown = pd.to_datetime((rows["year"][found.index] - earlier).astype("str") + "-" + day).reindex(rows.index)
    is_field = rows["kind"] == "field"
    estimated = sown.where(is_field, (sown + PLANTED_SURVEY_LAG).mask(rows["final"]))
    with_yield = yield_known_on(rows.assign(harvested_on=pd.Series(dtype=DAY)), units, calendars)
    return estimated.fillna(with_yield).astype(DAY)


def before_harvest(
    rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars, today: date
) -> pd.Series:
    """A mask of the yields that cannot be harvested yet. One that is `dated` only needs its season begun."""
    recent = rows[rows["year"] >= today.year]
    early = [
        calendar is not None
        and today < (calendar.start(year) if dated else calendar.usual_harvest(year) - EARLIEST_HARVEST)
        for calendar, year, dated in zip(
            calendars.of(recent, units), recent["year"], recent["dated"], strict=True
        )
    ]
    return pd.Series(early, recent.index, dtype=bool).reindex(rows.index, fill_value=False)


def per_calendar(found: pd.Series, value: Callable[[Calendar], object]) -> pd.Series:
    """`value` of each row's calendar, computed once for each calendar."""
    identities = found.map(id)
    first = ~identities.duplicated()
    return identities.map(dict(zip(identities[first], map(value, found[first]), strict=True)))

"""Events of a season, and what they mean for its sowing date and its yield."""

from datetime import date

import pandas as pd

from yieldops.season.calendars import Calendar

NOTE, REPLANT, ABANDONED, FALSE_ALARM = "note", "replant", "abandoned", "false alarm"
EVENTS = (NOTE, "hail", "frost", "flood", "pest", REPLANT, ABANDONED, FALSE_ALARM)


def in_seasons(events: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    """The events known on `day` that fall in a season of the calendar, each with its harvest `year`."""
    known = events[events["known_on"] <= pd.Timestamp(day)]
    years = {
        moment: year
        for moment in known["date"].unique()
        if moment.date() <= calendar.end(year := calendar.year_of(moment.date()))
    }
    known = known[known["date"].isin(list(years))]
    return known.assign(year=known["date"].map(years).astype("int64"))


def with_replanting(seasons: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """`seasons`, each `sown_on` the day of its last replanting. `events` come from `in_seasons`."""
    replanted = events[events["event"] == REPLANT].groupby(["unit", "year"])["date"].max()
    if replanted.empty:
        return seasons
    days = seasons.join(replanted, on=["unit", "year"])[["sown_on", "date"]]
    return seasons.assign(sown_on=days.max(axis=1))


def damage_pct(events: pd.DataFrame) -> pd.Series:
    """Each event's stated damage. An abandonment with no figure is 100."""
    return events["damage_pct"].mask(events["damage_pct"].isna() & (events["event"] == ABANDONED), 100)


def losses(events: pd.DataFrame) -> pd.DataFrame:
    """The `events` of one season that cost yield, each with the `share` that it took, from 0 to 1.

    Damage to a stand that was then replanted no longer counts.
    """
    replanted = events["date"].where(events["event"] == REPLANT).groupby(events["unit"]).transform("max")
    counts = ~(events["date"] <= replanted) | ((events["date"] == replanted) & (events["event"] == REPLANT))
    percent = damage_pct(events)
    return events.assign(share=percent / 100)[counts & (percent > 0)]

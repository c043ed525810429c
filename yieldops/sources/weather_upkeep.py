"""Keeping a cell's weather complete: what to ask for next, and which answers are news."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import pandas as pd

from yieldops.season.inputs import WEATHER_COLUMNS
from yieldops.sources.weather import Provider

LATE_VALUES = timedelta(days=14)
REVISIONS = timedelta(days=160)
"""Providers replace preliminary values within four months, and are asked for them once a month."""


@dataclass(frozen=True)
class Coverage:
    """The days that were asked for, and the day of the latest run that asked."""

    first: date
    last: date
    checked_on: date
    asked_at: datetime
    """By the wall clock, where `checked_on` is by the run's."""
    oldest_gap: date | None = None
    """Among the days asked for, the first without temperature or rain."""
    oldest_recent_gap: date | None = None
    """The same, within `REVISIONS` of the run."""


def wanted_days(provider: Provider, years: int, as_of: date) -> tuple[date, date]:
    """Whole past years, and the autumn before them in which the first winter crop was sown."""
    first = max(date(as_of.year - years - 1, 7, 1), provider.first_day)
    return first, min(as_of - provider.lag, provider.last_day)


def days_to_ask(
    provider: Provider, years: int, as_of: date, coverage: Coverage | None
) -> tuple[date, date] | None:
    """The one span that brings a cell up to date, or None. A cell's coverage never has a hole."""
    first, last = wanted_days(provider, years, as_of)
    if first > last:
        return None
    if coverage is None:
        return first, last
    spans = []
    if first < coverage.first:
        spans.append((first, coverage.first - timedelta(1)))
    if last > coverage.last:
        spans.append((max(coverage.last - LATE_VALUES, coverage.first), last))
    if as_of >= coverage.checked_on and (doubts := _days_in_doubt(provider, coverage, as_of)):
        spans.append((max(min(doubts), coverage.first), last))
    spans = [(start, end) for start, end in spans if start <= end]
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def _days_in_doubt(provider: Provider, coverage: Coverage, as_of: date) -> list[date]:
    """Days from which stored weather may have been filled in or revised."""
    if provider.changes is not None:
        # A file's first hours finish the local day before it.
        asked_at = coverage.asked_at.timestamp()
        return [day - timedelta(1) for changed_at, day in provider.changes if changed_at > asked_at]
    first_run_of_month = as_of.replace(day=1) > coverage.checked_on
    if first_run_of_month:
        return [coverage.checked_on - REVISIONS, coverage.oldest_gap or as_of]
    return [coverage.oldest_recent_gap or as_of]


def news(answer: pd.DataFrame, stored: pd.DataFrame, coverage: Coverage | None, as_of: date) -> pd.DataFrame:
    """The rows of an answer that add or change a value. `stored` holds the latest revision of each day.

    A changed value, or a recent gap that closed, is known from `as_of`. All else is history that a live
    system could have had, and keeps its usual publication day.
    """
    columns, today = list(WEATHER_COLUMNS), pd.Timestamp(as_of)
    answer = answer.set_index("date")
    before = stored.set_index("date").reindex(answer.index)
    old, new = before[columns].astype("f4"), answer[columns].astype("f4")
    filled = (old.isna() & new.notna()).any(axis=1)
    changed = (old.notna() & new.notna() & (old != new)).any(axis=1)
    if coverage is None:
        return answer[filled].reset_index()

    asked = answer.index.to_series().between(pd.Timestamp(coverage.first), pd.Timestamp(coverage.last))
    late = changed | (asked & (answer.index >= today - REVISIONS))
    known_on = answer["known_on"].mask(late, today)
    # A value that the provider drops for a while stays as it was.
    rows = answer.fillna(before[columns]).assign(
        known_on=known_on.mask(before["known_on"] > known_on, before["known_on"])
    )
    return rows[filled | changed].reset_index()

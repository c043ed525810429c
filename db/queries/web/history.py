"""What stood on a past day: the days that can be shown, and the runs that had been made by each."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from db.engine.connection import Connection, Row, first_row, rows, scalar
from db.queries.forecasts.runs import LAST_LIVE_DAY
from db.queries.revisions import latest_issued


class AsKnown(NamedTuple):
    """A day of a season, and which revisions of its results count. Queries take these fields by name."""

    year: int
    day: date
    is_latest: bool = False
    """Then alerts are as they stand now, but for those that only the season's end has closed since."""
    run_id: int | None = None
    """The last run that counts. None takes every later revision too."""
    finished_at: datetime | None = None
    """Of that run."""
    has_later_runs: bool = False
    repeated_at: datetime | None = None
    """When the day was last run again, which replaced its season status."""
    is_back_filled: bool = False
    """The day had no run of its own."""

    def revised(self) -> "AsKnown":
        return AsKnown(self.year, self.day, self.is_latest)


OF_COUNTED_RUNS = "run_id <= coalesce(:run_id, run_id)"

NEWEST_ISSUES = latest_issued("issue", "calendar, kind", ":day", f"year = :year AND {OF_COUNTED_RUNS}")

STATUS_ON_DAY = """(
    SELECT standing_history.*, as_of FROM standing_history JOIN standing_week USING (year)
    WHERE year = :year AND as_of = :day AND since <= week AND until > week)"""

# The alerts that were open, with the `shortfall` that was last stored by then. `ended_on` is the end of
# the season, where that has closed one since. In a replay of an old season, it has closed them all.
OPEN_ALERTS = f"""(
    SELECT alert.id AS alert_id, unit_id, crop, season, rule, reference, series, opened_on, acknowledged_at,
           acknowledged_by, state = 'withdrawn' AS is_withdrawn,
           CASE WHEN state = 'open' AND ends_on < {LAST_LIVE_DAY} OR state = 'closed' AND closed_on = ends_on
                THEN ends_on END AS ended_on,
           CASE WHEN alert.checked_on <= :day THEN alert.shortfall ELSE event.shortfall END AS shortfall
    FROM alert JOIN alert_clock ON alert_clock.id = clock_id, LATERAL (
        SELECT event, shortfall FROM alert_event
        WHERE alert_id = alert.id AND (as_of <= :day OR :is_latest AND event <> 'closed')
          AND recorded_at <= coalesce(CAST(:finished_at AS timestamptz), 'infinity')
        ORDER BY id DESC LIMIT 1
    ) AS event
    WHERE alert.year = :year AND event IN ('opened', 'worsened')
      AND (CAST(:run_id AS int) IS NOT NULL OR state <> 'withdrawn')
      AND (NOT :is_latest OR state = 'open' OR state = 'closed' AND closed_on = ends_on))"""


def has_ended(connection: Connection, year: int, day: date) -> bool:
    """Whether a year's seasons, still under way on `day`, had all ended by the last run of its own day."""
    query = f"""
        SELECT :day <= max(ends_on) AND max(ends_on) < {LAST_LIVE_DAY} FROM alert_clock WHERE year = :year
        """
    return bool(scalar(connection, query, year=year, day=day))


def checked_days(connection: Connection) -> Sequence[Row[Any]]:
    """Each `year` and `day` that has results, oldest first: a run's day, or a Sunday that was back-filled.

    `telling` is true if it has any forecast, alert or canopy verdict to show.
    """
    query = """
        WITH checked AS (
            SELECT year, as_of AS day, judged AS telling FROM standing_week
            UNION ALL
            SELECT DISTINCT year, as_of, true FROM alert_event JOIN alert ON alert.id = alert_id
            WHERE event IN ('opened', 'worsened')
        ), issued AS (
            SELECT year, coalesce((
                SELECT min(day) FROM checked WHERE checked.year = issue.year AND day - as_of BETWEEN 0 AND 6
            ), as_of), true FROM standing_issue issue WHERE digest <> ''
        )
        SELECT year, day, bool_or(telling) AS telling FROM (TABLE checked UNION ALL TABLE issued) AS seen
        GROUP BY 1, 2 ORDER BY 2, 1
        """
    return rows(connection, query)


def day_shown(days: Sequence[date], asked: date) -> date:
    """Of a season's `days`, the last one by `asked`. A Sunday stands for the first of the week it begins."""
    if asked.isoweekday() == 7 and (within := [day for day in days if 0 <= (day - asked).days < 7]):
        return within[0]
    return max((day for day in days if day <= asked), default=asked)


def as_it_stood(connection: Connection, year: int, day: date) -> AsKnown:
    """A day as its own runs left it before another day was run, or else as it was first back-filled."""
    query = """
        WITH own AS (
            SELECT min(id) AS first, max(id) AS last FROM run
            WHERE flow = 'weekly' AND as_of = :day AND finished_at IS NOT NULL
        ), counted AS (
            SELECT coalesce(
                (SELECT max(id) FROM run WHERE id >= first AND finished_at IS NOT NULL AND id < coalesce(
                    (SELECT min(id) FROM run WHERE id > first AND as_of <> :day), id + 1)),
                (SELECT min(run_id) FROM issue
                 WHERE year = :year AND as_of = :day AND digest <> '' AND NOT preliminary)
            ) AS id, last FROM own
        )
        SELECT id, finished_at, id < (SELECT max(id) FROM run),
               (SELECT finished_at FROM run WHERE id = last AND last > counted.id), last IS NULL
        FROM counted JOIN run USING (id)
        """
    return AsKnown(year, day, False, *(first_row(connection, query, year=year, day=day) or ()))

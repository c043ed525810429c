"""Season status (stage, canopy and so on): the latest in `standing`, past days in `standing_history`."""

from datetime import date

import pandas as pd

from db.engine.connection import Connection, execute, rows, scalar
from db.engine.copy import copy_frame, ensure_partitions, stage
from db.tables.season_status import standing_history
from db.tables.units import standing
from yieldops.season.calendars import Calendar

_KEPT = [column.name for column in standing_history.c if column.name not in ("since", "until")]
_IS_UNCHANGED = """
    (fresh.unit_id, fresh.crop, fresh.season, fresh.year) = (kept.unit_id, kept.crop, kept.season, kept.year)
    AND ({}) IS NOT DISTINCT FROM ({})
    """.format(*(", ".join(f"{table}.{name}" for name in _KEPT) for table in ("fresh", "kept")))


def replace_season_status(connection: Connection, day: date, seasons: pd.DataFrame) -> None:
    """Store a day's season status. A replay of an earlier day keeps the last live run's rows too."""
    execute(
        connection,
        "DELETE FROM standing WHERE as_of <= :day OR as_of NOT IN (SELECT as_of FROM run WHERE live)",
        day=day,
    )
    copy_frame(connection, "standing", seasons.assign(as_of=day))


def update_season_status(
    connection: Connection, calendar: Calendar, year: int, day: date, table: pd.DataFrame
) -> None:
    """Set the columns of `table`, which has `unit_id` and any of the other columns of `standing`."""
    stage(connection, ", ".join(f"{name} {standing.c[name].type}" for name in table.columns), table)
    changes = ", ".join(f"{name} = staged.{name}" for name in table.columns if name != "unit_id")
    execute(
        connection,
        f"""
        UPDATE standing SET {changes} FROM staged
        WHERE standing.unit_id = staged.unit_id AND crop = :crop AND season = :season AND year = :year
          AND as_of = :day
        """,
        day=day,
        crop=calendar.crop,
        season=calendar.season,
        year=year,
    )


def archive_week(connection: Connection, as_of: date) -> None:
    """Copy the status of `as_of` into the history, in place of any earlier run of that day."""
    unjudged = """
        UPDATE standing SET alert_shortfall = shortfall FROM alert
        WHERE (alert.unit_id, alert.crop, alert.season, alert.year, checked_on)
            = (standing.unit_id, standing.crop, standing.season, standing.year, as_of)
          AND as_of = :as_of AND rule = 'canopy' AND state = 'open' AND canopy_shortfall IS NULL
        """
    execute(connection, unjudged, as_of=as_of)
    execute(connection, "DELETE FROM standing_week WHERE :as_of IN (week, as_of)", as_of=as_of)
    note = """
        INSERT INTO standing_week (year, week, as_of, judged)
        SELECT year, :as_of, :as_of, bool_or(canopy <> 'unknown') FROM standing
        WHERE year IS NOT NULL AND as_of = :as_of GROUP BY year RETURNING year
        """
    years = [row.year for row in rows(connection, note, as_of=as_of)]
    ensure_partitions(connection, "standing_history", years)
    for year in years:
        _archive_changes(connection, year, as_of)


def _archive_changes(connection: Connection, year: int, as_of: date) -> None:
    """A row of history covers a range of days. Cut this day out of those that changed, and add it."""
    following = "SELECT min(week) FROM standing_week WHERE year = :year AND week > :as_of"
    until = scalar(connection, following, year=year, as_of=as_of) or date.max
    columns = ", ".join(_KEPT)
    # Both tables may be new, and a plan made for empty ones would compare each row with every other.
    execute(
        connection,
        f"ANALYZE standing (unit_id, year, as_of), standing_history_{year} (unit_id, since, until)",
    )
    cut_out = f"""
        WITH outdated AS (
            DELETE FROM standing_history kept WHERE year = :year AND since < :until AND until > :as_of
            AND NOT EXISTS (SELECT FROM standing fresh WHERE as_of = :as_of AND {_IS_UNCHANGED}) RETURNING *
        )
        INSERT INTO standing_history (since, until, {columns})
        SELECT rest.*, {columns} FROM outdated,
        LATERAL (VALUES (since, CAST(:as_of AS date)), (CAST(:until AS date), until)) AS rest (since, until)
        WHERE rest.since < rest.until
        """
    fill_in = f"""
        INSERT INTO standing_history (since, until, {columns})
        SELECT :as_of, :until, {columns} FROM standing fresh
        WHERE year = :year AND as_of = :as_of AND NOT EXISTS (
            SELECT FROM standing_history kept WHERE since <= :as_of AND until > :as_of AND {_IS_UNCHANGED})
        """
    for statement in (cut_out, fill_in):
        execute(connection, statement, year=year, until=until, as_of=as_of)

"""Where each open season stands, as the latest run found it."""

import pandas as pd

from db.connection import Connection, execute
from db.copy import copy_frame, stage
from db.tables.units import standing
from yieldops.season.calendars import Calendar


def replace_standing(connection: Connection, seasons: pd.DataFrame) -> None:
    execute(connection, "DELETE FROM standing")
    copy_frame(connection, "standing", seasons)


def update_standing(connection: Connection, calendar: Calendar, year: int, table: pd.DataFrame) -> None:
    """Set the columns of `table`, which has `unit_id` and any of the other columns of `standing`."""
    stage(connection, ", ".join(f"{name} {standing.c[name].type}" for name in table.columns), table)
    changes = ", ".join(f"{name} = staged.{name}" for name in table.columns if name != "unit_id")
    execute(
        connection,
        f"""
        UPDATE standing SET {changes} FROM staged
        WHERE standing.unit_id = staged.unit_id AND crop = :crop AND season = :season AND year = :year
        """,
        crop=calendar.crop,
        season=calendar.season,
        year=year,
    )

"""Reading yields, features and weather: every revision known on a day, in the order of recording."""

from datetime import date
from typing import Any

import pandas as pd

from db.connection import Connection
from db.copy import read_frame
from db.layouts import layouts, member_columns
from yieldops.season.calendars import Calendar
from yieldops.season.inputs import WEATHER_COLUMNS

_OF_CROP = "unit_id = ANY(CAST(:ids AS int[])) AND known_on <= :day AND crop = :crop AND season = :season"


def read_yields(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    query = f"SELECT unit_id, batch_id, year, known_on, yield_kg_ha, harvested_ha FROM yield WHERE {_OF_CROP}"
    return _named(read_frame(connection, query, **_values(units, day, calendar)), units)


def read_features(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    values = _values(units, day, calendar)
    used = layouts(connection, f"SELECT layout_id FROM feature WHERE {_OF_CROP}", **values)
    members, names = member_columns(used, sorted(set().union(*used.values())))
    query = f"SELECT unit_id, batch_id, year, known_on {members} FROM feature WHERE {_OF_CROP}"
    return _named(read_frame(connection, query, **values), units).rename(columns=names)


def read_weather(connection: Connection, units: pd.DataFrame, day: date) -> pd.DataFrame:
    cells = units.dropna(subset="cell_id").drop_duplicates("cell_id").set_index("cell")["cell_id"].astype(int)
    query = f"""
        SELECT cell_id, batch_id, date, known_on, {", ".join(WEATHER_COLUMNS)}
        FROM weather WHERE cell_id = ANY(CAST(:ids AS int[])) AND known_on <= :day
        """
    table = read_frame(connection, query, ids=cells.tolist(), day=day)
    return _named(table, cells.to_frame("id"), "cell")


def _values(units: pd.DataFrame, day: date, calendar: Calendar) -> dict[str, Any]:
    return {"ids": units["id"].tolist(), "day": day, "crop": calendar.crop, "season": calendar.season}


def _named(table: pd.DataFrame, owners: pd.DataFrame, owner: str = "unit") -> pd.DataFrame:
    """Swap ids for keys. The order depends on keys and batches alone, never on how the rows lay on disk."""
    place = pd.Index(owners["id"]).get_indexer(table.pop(f"{owner}_id"))
    table.insert(0, owner, place)
    moment = "date" if "date" in table else "year"
    table = table.sort_values([owner, moment, "known_on", "batch_id"], ignore_index=True)
    return table.drop(columns="batch_id").assign(**{owner: owners.index.take(table[owner])})

"""Reading yields, features and weather: every revision known on a day, in the order of recording."""

from datetime import date

import pandas as pd

from db.connection import Connection
from db.copy import read_frame
from db.layouts import layouts, member_columns
from db.packs import read_records
from yieldops.season.calendars import Calendar
from yieldops.season.inputs import WEATHER_COLUMNS

_OF_CROP = "crop = :crop AND season = :season"


def read_yields(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    query = f"SELECT unit_id, batch_id, year, known_on, yield_kg_ha, harvested_ha FROM yield WHERE {_OF_CROP}"
    crop = _crop(calendar)
    return _named(read_records(connection, f"yields {crop}", query, **crop), units, day)


def read_features(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    crop = _crop(calendar)
    used = layouts(connection, f"SELECT layout_id FROM feature WHERE {_OF_CROP}", **crop)
    members, names = member_columns(used, sorted(set().union(*used.values())))
    query = f"SELECT unit_id, batch_id, year, known_on {members} FROM feature WHERE {_OF_CROP}"
    table = _named(read_records(connection, f"features {crop}", query, **crop), units, day)
    unknown = [member for member in names if table[member].isna().all()]
    return table.drop(columns=unknown).rename(columns=names)


def read_weather(connection: Connection, units: pd.DataFrame, day: date) -> pd.DataFrame:
    cells = units.dropna(subset="cell_id").drop_duplicates("cell_id").set_index("cell")["cell_id"].astype(int)
    query = f"""
        SELECT cell_id, batch_id, date, known_on, {", ".join(WEATHER_COLUMNS)}
        FROM weather WHERE cell_id = ANY(CAST(:ids AS int[]))
        """
    return _named(read_frame(connection, query, ids=cells.tolist()), cells.to_frame("id"), day, "cell")


def _crop(calendar: Calendar) -> dict[str, str]:
    return {"crop": calendar.crop, "season": calendar.season}


def _named(table: pd.DataFrame, owners: pd.DataFrame, day: date, owner: str = "unit") -> pd.DataFrame:
    """The owners' rows that are known on a day, with keys for ids.

    The order depends on keys and batches alone, never on how the rows lay on disk.
    """
    table.insert(0, owner, pd.Index(owners["id"]).get_indexer(table.pop(f"{owner}_id")))
    table = table[(table[owner] >= 0) & (table["known_on"] <= pd.Timestamp(day))]
    moment = "date" if "date" in table else "year"
    table = table.sort_values([owner, moment, "known_on", "batch_id"], ignore_index=True)
    return table.drop(columns="batch_id").assign(**{owner: owners.index.take(table[owner])})

"""Reading the tables of `Inputs`: every revision known on a day, in the order of recording."""

from datetime import date
from typing import Any

import pandas as pd

from db.connection import Connection
from db.copy import read_frame
from db.layouts import layouts, member_columns
from yieldops.names import among
from yieldops.season.calendars import Calendar
from yieldops.season.features import IMAGERY_SERIES
from yieldops.season.inputs import WEATHER_COLUMNS

_OF_UNITS = "unit_id = ANY(:ids) AND known_on <= :day"
_OF_CROP = f"{_OF_UNITS} AND crop = :crop AND season = :season"


def read_yields(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    query = f"SELECT unit_id, batch_id, year, known_on, yield_kg_ha, harvested_ha FROM yield WHERE {_OF_CROP}"
    return _named(read_frame(connection, query, **_values(units, day, calendar)), units)


def read_features(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    values = _values(units, day, calendar)
    used = layouts(connection, f"SELECT layout_id FROM feature WHERE {_OF_CROP}", **values)
    members, names = member_columns(used, sorted(set().union(*used.values())))
    query = f"SELECT unit_id, batch_id, year, known_on {members} FROM feature WHERE {_OF_CROP}"
    return _named(read_frame(connection, query, **values), units).rename(columns=names)


def read_observations(
    connection: Connection, units: pd.DataFrame, seasons: pd.DataFrame, calendar: Calendar, day: date
) -> pd.DataFrame:
    """Within each unit's `seasons`: every imported series, and those of the imagery that features use."""
    values = _values(units, day)
    of_units = f"SELECT layout_id FROM observation WHERE {_OF_UNITS}"
    imported = layouts(connection, f"{of_units} AND boundary_id IS NULL", **values)
    extracted = layouts(connection, "SELECT layout_id FROM batch")
    used = {
        layout: [name if name in IMAGERY_SERIES else "" for name in names]
        for layout, names in extracted.items()
    } | imported
    members, names = member_columns(used, sorted(set().union(*used.values()) - {""}))
    query = f"""
        SELECT unit_id, batch_id, date, known_on, sensor, clear_fraction, pixels {members}
        FROM observation o JOIN unit u ON u.id = o.unit_id
        WHERE {_OF_UNITS} AND date BETWEEN :first AND :last
          AND (o.boundary_id IS NULL OR o.boundary_id = u.boundary_id)
        """

    def in_season(year: int) -> pd.DataFrame:
        growing = units[among(units.index, seasons.loc[seasons["year"] == year, "unit"])]
        span = {"first": calendar.start(year), "last": calendar.end(year)}
        return read_frame(connection, query, **_values(growing, day), **span)

    years = sorted({calendar.year_of(day), *map(int, seasons["year"].unique())})
    table = _named(pd.concat(map(in_season, years), ignore_index=True), units)
    return table.drop(columns=[member for member in names if table[member].isna().all()]).rename(
        columns=names
    )


def read_weather(connection: Connection, units: pd.DataFrame, day: date) -> pd.DataFrame:
    cells = units.dropna(subset="cell_id").drop_duplicates("cell_id").set_index("cell")["cell_id"].astype(int)
    query = f"""
        SELECT cell_id, batch_id, date, known_on, {", ".join(WEATHER_COLUMNS)}
        FROM weather WHERE cell_id = ANY(:ids) AND known_on <= :day
        """
    table = read_frame(connection, query, ids=_id_array(cells), day=day)
    return _named(table, cells.to_frame("id"), "cell")


def _values(units: pd.DataFrame, day: date, calendar: Calendar | None = None) -> dict[str, Any]:
    crop = {"crop": calendar.crop, "season": calendar.season} if calendar else {}
    return {"ids": _id_array(units["id"]), "day": day} | crop


def _id_array(ids: pd.Series) -> str:
    return "{" + ",".join(ids.astype(str)) + "}"


def _named(table: pd.DataFrame, owners: pd.DataFrame, owner: str = "unit") -> pd.DataFrame:
    """Swap ids for keys. The order depends on keys and batches alone, never on how the rows lay on disk."""
    place = pd.Index(owners["id"]).get_indexer(table.pop(f"{owner}_id"))
    table.insert(0, owner, place)
    moment = "date" if "date" in table else "year"
    table = table.sort_values([owner, moment, "known_on", "batch_id"], ignore_index=True)
    return table.drop(columns="batch_id").assign(**{owner: owners.index.take(table[owner])})

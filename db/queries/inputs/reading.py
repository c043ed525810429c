"""Reading yields, features and weather: every revision known on a day, in the order of recording."""

from datetime import date

import pandas as pd

from db.engine.connection import Connection, scalar
from db.engine.copy import read_frame
from db.queries.inputs.layouts import layouts, member_columns
from db.queries.inputs.packs import read_records
from db.queries.inputs.units import own_hectares, read_descent
from db.queries.revisions import latest_known
from yieldops.season.calendars import Calendar
from yieldops.season.descent import with_ancestors_values
from yieldops.season.inputs import WEATHER_COLUMNS

_OF_CROP = "crop = :crop AND season = :season"


def read_yields(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    """`unit`, `year`, `known_on`, `yield_kg_ha` and `harvested_ha`, with those inherited from ancestors."""
    query = f"""
        SELECT unit_id, batch_id, year, known_on, yield_kg_ha, harvested_ha FROM whole_yield WHERE {_OF_CROP}
        """
    crop = _crop(calendar)
    table, descent = (
        read_records(connection, f"yields {crop}", query, **crop),
        read_descent(connection, units["id"]),
    )
    table = _known(table[table["unit_id"].isin(pd.concat([units["id"], descent["ancestor_id"]]))], day)
    if len(descent):
        own = len(table)
        table = with_ancestors_values(table, descent, ["year"], ["yield_kg_ha"])
        table.loc[own:, "harvested_ha"] = float("nan")
    return _with_keys(table, units)


def read_planted_areas(
    connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date
) -> pd.DataFrame:
    """`unit`, `year`, `known_on` and `planted_ha`."""
    query = f"SELECT unit_id, batch_id, year, known_on, planted_ha FROM planted_revision WHERE {_OF_CROP}"
    return _with_keys(_known(read_frame(connection, query, **_crop(calendar)), day), units)


def crop_hectares(
    connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date, held_on: date | None = None
) -> pd.Series:
    """Each unit's `own_hectares` on `day`, or the harvested area of its weighed yield if that is smaller.

    `held_on` is a later day, for a total that leaves out the fields retired by then.
    """
    # A combine's area is only what it logged, and a weighed yield without an area keeps that.
    weighed = f"""{_OF_CROP} AND year = :year AND source = 'weighed' AND NOT EXISTS (
        SELECT FROM yield WHERE source = 'combine'
        AND (unit_id, year, harvested_ha) = (y.unit_id, y.year, y.harvested_ha))"""
    latest = latest_known("yield_revision y", "unit_id", ":day", weighed)
    query = f"SELECT unit_id, harvested_ha FROM {latest} AS latest"
    stated = read_frame(connection, query, year=calendar.year_of(day), day=day, **_crop(calendar))
    harvested = units["id"].map(stated.set_index("unit_id")["harvested_ha"]).astype(float)
    return own_hectares(connection, units, day, held_on or day).clip(upper=harvested.where(harvested > 0))


def read_practice_yields(
    connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date
) -> pd.DataFrame:
    """The yields of units' irrigated and dryland parts, each with its `practice`."""
    query = f"""
        SELECT unit_id, batch_id, year, known_on, practice, yield_kg_ha FROM yield_revision
        WHERE {_OF_CROP} AND practice <> ''
        """
    return _with_keys(_known(read_frame(connection, query, **_crop(calendar)), day), units)


def last_harvest_known(connection: Connection, calendar: Calendar, year: int, day: date) -> date | None:
    """The last day up to `day` on which a field's yield of one season became known."""
    query = f"""
        SELECT max(known_on) FROM yield JOIN unit ON unit.id = unit_id
        WHERE {_OF_CROP} AND year = :year AND kind = 'field' AND known_on <= :day
        """
    return scalar(connection, query, year=year, day=day, **_crop(calendar))


def read_features(connection: Connection, units: pd.DataFrame, calendar: Calendar, day: date) -> pd.DataFrame:
    """`unit`, `year`, `known_on` and a column for each imported feature, with inherited rows."""
    crop = _crop(calendar)
    used = layouts(connection, f"SELECT layout_id FROM feature WHERE {_OF_CROP}", **crop)
    members, names = member_columns(used, sorted(set().union(*used.values())))
    query = f"SELECT unit_id, batch_id, year, known_on {members} FROM feature WHERE {_OF_CROP}"
    table = _known(read_records(connection, f"features {crop}", query, **crop), day)
    descent = read_descent(connection, units["id"])
    table = _with_keys(with_ancestors_values(table, descent, ["year", "known_on"], list(names)), units)
    unknown = [member for member in names if table[member].isna().all()]
    return table.drop(columns=unknown).rename(columns=names)


def read_weather(
    connection: Connection, units: pd.DataFrame, day: date, since: date = date.min
) -> pd.DataFrame:
    """Daily weather by `cell`, for `with_stations`. A station also has its grid cell's, `from_grid`."""
    cells = units.dropna(subset="cell_id").drop_duplicates("cell_id").set_index("cell")
    query = f"""
        SELECT cell_id, batch_id, date, known_on, {", ".join(WEATHER_COLUMNS)}
        FROM weather WHERE cell_id = ANY(CAST(:ids AS int[])) AND date >= :since
        """
    stations = cells[["cell_id", "grid_id"]].dropna().astype(int)
    ids = cells["cell_id"].astype(int)
    table = read_frame(connection, query, ids=[*ids.tolist(), *stations["grid_id"].tolist()], since=since)
    if len(stations):
        beneath = table.rename(columns={"cell_id": "grid_id"}).merge(stations).drop(columns="grid_id")
        table = pd.concat([table.assign(from_grid=False), beneath.assign(from_grid=True)], ignore_index=True)
    return _with_keys(table[table["known_on"] <= pd.Timestamp(day)], ids.to_frame("id"), "cell")


def _known(table: pd.DataFrame, day: date) -> pd.DataFrame:
    known = table[table["known_on"] <= pd.Timestamp(day)]
    return known.sort_values("batch_id", kind="stable", ignore_index=True)


def _crop(calendar: Calendar) -> dict[str, str]:
    return {"crop": calendar.crop, "season": calendar.season}


def _with_keys(table: pd.DataFrame, owners: pd.DataFrame, owner: str = "unit") -> pd.DataFrame:
    """The rows of the units or cells in `owners`, with keys for ids, in an order that is reproducible."""
    table.insert(0, owner, pd.Index(owners["id"]).get_indexer(table.pop(f"{owner}_id")))
    table = table[table[owner] >= 0]
    moment = "date" if "date" in table else "year"
    table = table.sort_values([owner, moment, "known_on", "batch_id"], ignore_index=True)
    return table.drop(columns="batch_id").assign(**{owner: owners.index.take(table[owner])})

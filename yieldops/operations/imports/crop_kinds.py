"""What an import makes of plain "wheat", and of a crop that follows another in the same year."""

from datetime import date, timedelta

import pandas as pd

from db.engine.connection import Connection
from db.queries.inputs.units import read_crop_records
from db.queries.records.bare_crops import recorded_kinds
from db.services.cereals import settle_cereals
from yieldops.common.hints import hint
from yieldops.files.agencies.territories import Territory
from yieldops.files.parsing import defaults
from yieldops.files.parsing.crop_names import BARE_CROP
from yieldops.files.table import Table, listed, quoted
from yieldops.season.crops import how_to_choose
from yieldops.season.local.assignment import UnitCalendars

SECOND_CROP = "second_crop"
HARVEST_BEGINS = timedelta(days=30)
"""Before the usual harvest."""
LEAST_BETWEEN_HARVESTS = timedelta(days=60)


def with_cereal_kinds(
    connection: Connection,
    file: Table,
    rows: pd.DataFrame,
    units: pd.DataFrame,
    calendars: UnitCalendars,
    today: date,
    territory: Territory | None,
) -> pd.DataFrame:
    """Settle the rows marked `BARE_CROP`: as the unit's records name the crop, else by curve or place.

    The mark stays where the kind is a guess, which the next run reviews.
    """
    if not (is_bare := rows[BARE_CROP].notna().to_numpy()).any():
        return rows
    bare = rows[is_bare].reindex(columns=["unit", "crop", "year", BARE_CROP]).reset_index(drop=True)
    bare = bare.rename(columns={BARE_CROP: "bare"}).fillna({"year": today.year})
    bare["unit_id"] = bare["unit"].map(units["id"])
    if territory:
        west, south, east, north = territory.mainland
        centre = {"latitude": (south + north) / 2, "longitude": (west + east) / 2}
        units = units.assign(**calendars.locate(units).fillna(centre))
    kinds = settle_cereals(connection, calendars, units, bare, today)
    own = recorded_kinds(connection, bare).sort_values("year")
    own = own[own["crop"].str.match("winter_|spring_")]
    own = own.assign(bare=own["crop"].str.replace(r"^\w+?_", "", regex=True))
    same_year, any_year = (
        bare[keys].merge(own.drop_duplicates(keys, keep="last"), "left", on=keys)
        for keys in (["unit_id", "bare", "year"], ["unit_id", "bare"])
    )
    seen = kinds["crop"].where(kinds["source"] == "curve")
    chosen = (
        same_year["crop"].fillna(seen).fillna(any_year["crop"]).fillna(kinds["crop"]).fillna(bare["crop"])
    )
    is_guess = (
        same_year["is_guess"].astype("boolean").fillna(any_year["is_guess"].astype("boolean")).fillna(True)
    )
    taken = bare["unit"].groupby([bare["bare"], chosen]).unique()
    for (name, crop), whose in taken.items():
        other = f"{'spring' if crop.startswith('winter') else 'winter'}_{name}"
        advice: str = hint("run `yieldops undo`, then ") + how_to_choose(other, calendars.crops)
        if (name, other) in taken.index:
            crop, advice = f"{crop} for {listed(whose, 3)}", f"write {other} in the file, and import it again"
        file.note(f"{quoted(name)} is taken as {crop}; if it is not, " + advice)
    rows = rows.copy()
    rows.loc[is_bare, "crop"] = chosen.to_numpy()
    rows.loc[is_bare, BARE_CROP] = bare["bare"].where(is_guess.astype(bool)).to_numpy()
    return rows


def this_seasons(
    connection: Connection, rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars, today: date
) -> pd.DataFrame:
    """As `current_seasons`. A `SECOND_CROP` comes after another of its year, which it does not replace."""
    given = read_crop_records(connection, rows["unit"].map(units["id"]).tolist())
    given = given[(given["crop_source"] == "given") & (given["year"] == today.year) & (given["season"] == "")]
    given = given[given["batch_id"] == given.groupby("unit")["batch_id"].transform("max")]
    given = given[given["crop"] != given["unit"].map(rows.drop_duplicates("unit").set_index("unit")["crop"])]
    harvests = _usual_harvests(given, units, calendars).groupby(given["unit"]).max()
    earlier = harvests.reindex(rows["unit"]).set_axis(rows.index)
    follows = earlier - HARVEST_BEGINS <= pd.Timestamp(today)
    seasons = defaults.current_seasons(rows.assign(follows=follows), units, calendars, today)
    is_second = seasons["follows"] & (seasons["year"] == today.year)
    gap = _usual_harvests(seasons[is_second], units, calendars) - earlier.reset_index(drop=True)
    return seasons.drop(columns="follows").assign(**{SECOND_CROP: gap >= LEAST_BETWEEN_HARVESTS})


def _usual_harvests(rows: pd.DataFrame, units: pd.DataFrame, calendars: UnitCalendars) -> pd.Series:
    days = defaults.per_calendar(calendars.of(rows, units).dropna(), lambda calendar: calendar.harvest)
    return pd.to_datetime(rows["year"].astype("str") + "-" + days.astype("str")).astype("datetime64[s]")

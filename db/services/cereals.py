"""Settle plain wheat, barley and canola at import, and again once weather and scenes have been fetched."""

from datetime import date

import pandas as pd

from db.engine.connection import Connection
from db.loaders.calendars import EvidenceLoader, load_calendars
from db.queries.inputs.units import read_units
from db.queries.records.bare_crops import correct_crops, forget_bare_crops, read_bare_crops
from yieldops.common.hints import hint
from yieldops.common.plurals import count
from yieldops.config.settings import Config
from yieldops.season.crops import crop_label
from yieldops.season.local.assignment import UnitCalendars
from yieldops.season.local.cereals import cereal_kinds


def settle_cereals(
    connection: Connection, calendars: UnitCalendars, units: pd.DataFrame, rows: pd.DataFrame, day: date
) -> pd.DataFrame:
    """The `crop` and `source` of rows with `unit`, `year` and the `bare` name, missing without a place."""
    loader = EvidenceLoader(connection, units.assign(**calendars.locate(units)), rows, day)
    placed = rows[["unit", "year", "bare"]].join(
        loader.units[["id", "latitude", "longitude", "square"]], on="unit"
    )
    parts = [
        cereal_kinds(part.assign(unit=part["id"]), bare, calendars.crops, loader.of_units(bare, part["unit"]))
        for bare, part in placed.groupby("bare")
    ]
    return pd.concat(parts).reindex(rows.index)


def review_cereals(connection: Connection, config: Config, day: date) -> list[str]:
    """Correct the fields whose kind an import could only guess, and say which. Each is reviewed once."""
    if (rows := read_bare_crops(connection)).empty:
        return []
    rows["bare"] = rows["crop"].str.partition("_")[2]
    kinds = settle_cereals(
        connection, load_calendars(connection, config, day), read_units(connection), rows, day
    )
    rows = rows.assign(found=kinds["crop"], source=kinds["source"])[
        kinds["source"].isin(["curve", "climate"])
    ]
    wrong = rows[rows["found"] != rows["crop"]]
    correct_crops(connection, wrong)
    forget_bare_crops(connection, rows)
    return [
        f"Plain {bare} is now taken as {crop_label(found)} on {count(part['unit'].nunique(), 'field')}, by "
        f"{source}; name the kind "
        + hint("with `yieldops import seasons FILE`", page="on the Fields page")
        + " if it is not"
        for (bare, found, source), part in wrong.groupby(["bare", "found", "source"])
    ]

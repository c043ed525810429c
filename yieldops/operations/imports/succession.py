"""New fields that take the place of old ones, by a split, a merge or `--supersede`."""

from datetime import date

import pandas as pd

from db.engine.connection import Connection
from db.queries.inputs.units import read_crop_records, read_units
from db.queries.records import unit_edits
from db.queries.records.changes import depend_on_batches
from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.files.table import listed
from yieldops.season.crops import crop_label
from yieldops.season.local.assignment import UnitCalendars

MINOR_SHARE = 0.1
"""Less of a new field than this may be under another crop, as where a boundary is straightened."""


def link_successors(connection: Connection, links: pd.DataFrame, day: date, calendars: UnitCalendars) -> None:
    """Retire each `ancestor_id` on a day, and make `unit_id` its successor. `share` is of the new field."""
    _refuse_mixed_crops(connection, links[links["share"] >= MINOR_SHARE], day, calendars)
    unit_edits.retire(connection, links["ancestor_id"].unique().tolist(), day)
    unit_edits.set_active_from(connection, pd.Series(pd.Timestamp(day), links["unit_id"].unique()))
    unit_edits.add_descent(connection, links)


def _refuse_mixed_crops(
    connection: Connection, links: pd.DataFrame, day: date, calendars: UnitCalendars
) -> None:
    """Refuse to merge fields that have different crops growing: one crop would leave the totals."""
    links = links[links.duplicated("unit_id", keep=False)]
    if links.empty:
        return
    ids = links["ancestor_id"].unique().tolist()
    units, given = read_units(connection, ids), read_crop_records(connection, ids)
    given = given[(given["crop_source"] == "given") & (given["year"] >= day.year)]
    given = given[given["batch_id"] == given.groupby(["unit", "year", "season"])["batch_id"].transform("max")]
    is_growing = [
        calendar is not None and calendar.start(year) <= day <= calendar.end(year)
        for calendar, year in zip(calendars.of(given, units), given["year"], strict=True)
    ]
    growing = given[pd.Series(is_growing, given.index, bool) & ~(given["harvested_on"] <= pd.Timestamp(day))]
    depend_on_batches(connection, growing["batch_id"].unique())
    growing = growing.assign(ancestor_id=growing["unit"].map(units["id"])).merge(links, on="ancestor_id")
    crops = growing.groupby(["unit_id", "ancestor_id"])["crop"].agg(frozenset)
    if len(mixed := crops[crops.groupby("unit_id").transform("nunique") > 1]):
        first = growing[growing["unit_id"] == mixed.index[0][0]]
        grown = listed(f"{row.unit} has {crop_label(row.crop, row.season)}" for row in first.itertuples())
        raise InputError(
            f"on {day}, {grown}, and one field has one crop; "
            + hint(
                "give an --on after the harvest, or correct the crop with `yieldops import seasons`",
                "on",
                page="choose a day after the harvest, or correct the crop",
            )
        )

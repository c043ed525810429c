"""`yieldops export seasons --all`: the seasons on record, and those that are estimated."""

import pandas as pd

from db.loaders.curves import load_recognised
from db.loaders.groups import form_groups, load_inputs, read_seasons
from db.queries.inputs.proposals import read_proposals
from db.workspace import Workspace
from yieldops.season.estimated_dates import estimated_dates

_YEAR, _KEY = ["unit", "year"], ["unit", "crop", "year", "season"]
_SOURCES = {"sown_on": "sowing_source", "harvested_on": "harvest_source"}
_COLUMNS = [
    *_KEY,
    *_SOURCES,
    "crop_source",
    *_SOURCES.values(),
    "probability",
    "pattern",
    "irrigated",
    "variety",
]


def all_seasons(workspace: Workspace) -> pd.DataFrame:
    """Fields' seasons from every source, and those given for regions. A date that was given always stands."""
    day = workspace.today()
    units, seasons = read_seasons(workspace, day)
    seasons = seasons[(seasons["kind"] == "field") | (seasons["crop_source"] == "given")]
    given = {
        source: seasons[name].notna().map({True: "given"}).astype("str") for name, source in _SOURCES.items()
    }
    table = seasons.assign(**given).reindex(columns=_COLUMNS).set_index(_KEY)
    is_dated = pd.Series(False, table.index)
    for group in form_groups(workspace, units, seasons[seasons["kind"] == "field"], day):
        dates = estimated_dates(load_inputs(workspace, group, day), day)
        dates = dates.assign(crop=group.calendar.crop, season=group.calendar.season).set_index(_KEY)
        table, is_dated = table.fillna(dates), is_dated | table.index.isin(dates.index)
        group.loaded.clear()
    table = table.assign(is_dated=is_dated).reset_index()
    with workspace.transaction() as connection:
        proposed = read_proposals(connection).query("contradicts.isna()")[[*_KEY, "probability"]]
        recognised = load_recognised(connection, units[units["kind"] == "field"], day)
    # A rotation is carried no further than the season under way, and gives way to what the curve shows.
    is_guess = table["crop_source"] == "assumed"
    table = table[~(is_guess & (~table["is_dated"] | _in_years_of(table, proposed)))]
    table = pd.concat([table, proposed.assign(crop_source="proposed", is_dated=False)], ignore_index=True)
    table = _with_recognised(table, recognised)[_COLUMNS].sort_values(
        ["unit", "year", "sown_on", "season", "crop"]
    )
    return table.assign(farm=table["unit"].map(units["farm"]))


def _with_recognised(table: pd.DataFrame, recognised: pd.DataFrame) -> pd.DataFrame:
    """Add each year's pattern, and a row for each crop that the curve shows where no calendar has dated one.

    A year's only crop on record takes the dates of its only crop in the curve instead.
    """
    recognised = recognised.assign(
        sowing_source=recognised["sown_on"].notna().map({True: "green-up"}).astype("str"),
        harvest_source=recognised["harvested_on"].notna().map({True: "curve"}).astype("str"),
    )
    patterns = recognised.groupby(_YEAR)["pattern"].first()
    table = table.drop(columns="pattern").join(patterns, on=_YEAR)
    recognised = recognised[~_in_years_of(recognised, table[table["is_dated"]])]
    only = table.drop_duplicates(_YEAR, keep=False)[_YEAR].reset_index()
    matched = only.merge(recognised.drop_duplicates(_YEAR, keep=False)).set_index("index")
    table = table.fillna(matched[[*_SOURCES, *_SOURCES.values()]])
    return pd.concat([table, recognised[~_in_years_of(recognised, matched)]], ignore_index=True)


def _in_years_of(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    return pd.Series(rows.set_index(_YEAR).index.isin(others.set_index(_YEAR).index), rows.index)

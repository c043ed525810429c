"""Load units and their seasons as groups, and each group's inputs."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from db.engine.connection import Connection
from db.loaders.calendars import load_calendars, with_found_calendars
from db.loaders.curves import read_with_unnamed_years
from db.queries.forecasts.models import ModelKey
from db.queries.inputs.ancestors import read_ancestors
from db.queries.inputs.observations import read_observations
from db.queries.inputs.reading import read_features, read_weather, read_yields
from db.queries.inputs.scenes import units_under
from db.queries.inputs.units import read_crop_records, read_events, read_units
from db.workspace import Workspace
from yieldops.common.names import among, positions
from yieldops.season.calendars import Calendar
from yieldops.season.descent import of_active_fields
from yieldops.season.events import in_seasons, with_replanting
from yieldops.season.gaps import Gap, Shortage, find_shortage
from yieldops.season.groups import Group
from yieldops.season.inputs import Inputs
from yieldops.season.radar.seasons import with_radar_apart
from yieldops.season.recognition import with_fitting_years
from yieldops.season.rotation import resolve_seasons, with_irrigation, without_totals
from yieldops.season.weather.daily import BALANCE_DAYS
from yieldops.season.weather.stations import with_stations

_UNIT_COLUMNS = ["name", "kind", "parent", "latitude", "longitude", "area_ha", "cell", "soil_water_mm"]
Seasons = tuple[pd.DataFrame, pd.DataFrame]
"""The units and their seasons, as `read_seasons` returns them."""


def read_crops(workspace: Workspace, day: date) -> Seasons:
    """Every unit, and every season known on a day, before any has a calendar."""
    with workspace.transaction() as connection:
        units, records = read_units(connection), read_crop_records(connection)
    return units, without_totals(with_irrigation(resolve_seasons(records, units["kind"], day), units), units)


def read_seasons(workspace: Workspace, day: date) -> Seasons:
    """Every unit, and every season known on a day, with the calendars under which that day is forecast."""
    return with_calendars(workspace, *read_crops(workspace, day), day, or_next=True)


def with_calendars(
    workspace: Workspace,
    units: pd.DataFrame,
    seasons: pd.DataFrame,
    day: date,
    find_on: date | None = None,
    *,
    or_next: bool = False,
) -> Seasons:
    """Add each season's `kind` and, if it has a calendar, the key `calendar` and that `Sourced` as `usual`.

    A calendar that no run has stored is found from what was known on `find_on` or, without that, by latitude.
    """
    with workspace.transaction() as connection:
        calendars = load_calendars(connection, workspace.config, day, or_next=or_next)
        if find_on:
            lacking = calendars.lacks(seasons, units)
            calendars = with_found_calendars(connection, calendars, units, seasons, lacking, find_on)
    seasons = calendars.with_assumed(seasons, units)
    numbers, options = calendars.numbers(seasons, units)
    keys = pd.array([each.calendar.key for each in options], "str")
    return units, seasons.assign(
        kind=units["kind"].array.take(positions(seasons["unit"], units.index)),
        calendar=keys.take(numbers, allow_fill=True),
        usual=np.fromiter([*options, None], object)[numbers],
    )


def calendars_in(seasons: pd.DataFrame) -> dict[str, Calendar]:
    """The calendars of some seasons, by key."""
    first = seasons.loc[~seasons["calendar"].duplicated() & seasons["calendar"].notna(), "usual"]
    return {each.calendar.key: each.calendar for each in first}


def under_way(units: pd.DataFrame, seasons: pd.DataFrame, day: date) -> pd.DataFrame:
    """Active units' seasons under way on a day, or else their next. Without a calendar, that year's."""
    years = {key: calendar.current_year(day) for key, calendar in calendars_in(seasons).items()}
    year_now = np.array([*years.values(), day.year])[positions(seasons["calendar"], pd.Index(list(years)))]
    return of_active_fields(seasons[seasons["year"] == year_now], units, day, 0)


def form_groups(workspace: Workspace, units: pd.DataFrame, seasons: pd.DataFrame, day: date) -> list[Group]:
    calendars = calendars_in(seasons)
    with workspace.transaction() as connection:
        events = read_events(connection)
    groups = []
    for (key, kind), rows in seasons.drop(columns="usual").groupby(["calendar", "kind"]):
        calendar, members = calendars[key], units[among(units.index, rows["unit"])]
        crop, own_events = workspace.config.crops[calendar.crop], events[among(events["unit"], members.index)]
        groups.append(Group(crop, calendar, kind, members, rows, own_events, day))
        groups[-1].named = seasons
    return groups


def read_groups(workspace: Workspace, day: date) -> list[Group]:
    """The groups as they were known on a day."""
    return form_groups(workspace, *read_seasons(workspace, day), day)


def model_key(group: Group, day: date) -> ModelKey:
    calendar = group.calendar
    year = calendar.year_of(day)
    return ModelKey(calendar.key, group.kind, calendar.crop, calendar.season, year, day, group.part)


def pack_name(group: Group) -> str:
    return f"{group.calendar.key} {group.kind} {group.part}"


def load_inputs(workspace: Workspace, group: Group, as_of: date) -> Inputs:
    """A group's inputs for `as_of`, at latest the group's day. Readers must still filter on `known_on`."""
    if None not in group.loaded:
        with workspace.transaction() as connection:
            observations, group.fitting = read_with_unnamed_years(
                connection,
                group.units,
                group.seasons,
                group.named,
                group.crop,
                group.calendar,
                group.day,
                pack_name(group),
            )
            group.loaded[None] = _read_inputs(connection, group, observations, date.min)
    inputs = _as_of(group, group.loaded[None], as_of)
    seasons = with_fitting_years(inputs.seasons, group.fitting, group.calendar.year_of(as_of), as_of)
    return replace(inputs, seasons=seasons)


def load_season(workspace: Workspace, group: Group, as_of: date) -> Inputs:
    """As `load_inputs`, with the observations and the weather of the season under way alone."""
    year, calendar = group.calendar.year_of(as_of), group.calendar
    if year not in group.loaded:
        growing = group.seasons[group.seasons["year"] == year]
        # A station is compared with its grid over all years.
        since = date.min if has_stations(group) else calendar.start(year) - timedelta(BALANCE_DAYS)
        with workspace.transaction() as connection:
            seen = read_observations(connection, group.units, growing, calendar, group.day, pack_name(group))
            group.loaded[year] = _read_inputs(connection, group, seen, since)
    return _as_of(group, group.loaded[year], as_of)


def has_stations(group: Group) -> bool:
    return bool(group.units["grid_id"].notna().any())


def _read_inputs(
    connection: Connection, group: Group, observations: pd.DataFrame, weather_since: date
) -> Inputs:
    units, calendar, day = group.units, group.calendar, group.day
    inputs = Inputs(
        group.crop,
        calendar,
        # Fields of one farm share more of their season than fields of one region.
        units[_UNIT_COLUMNS].assign(parent=units["farm"].fillna(units["parent"])),
        group.seasons,
        read_yields(connection, units, calendar, day),
        observations,
        read_weather(connection, units, day, weather_since),
        read_features(connection, units, calendar, day),
        read_ancestors(connection, units, group.seasons, calendar, day) if group.kind == "region" else None,
    )
    return with_radar_apart(inputs)


def _as_of(group: Group, loaded: Inputs, as_of: date) -> Inputs:
    year = group.calendar.year_of(as_of)
    seasons = group.seasons[
        ~(group.seasons["known_on"] > pd.Timestamp(as_of)) & (group.seasons["year"] <= year)
    ]
    seasons = of_active_fields(seasons, group.units, as_of, year)
    seasons = with_replanting(seasons, in_seasons(group.events, group.calendar, as_of))
    units = loaded.units[among(loaded.units.index, seasons["unit"])]
    if seasons["irrigated"].notna().any():
        units = units.assign(irrigated=seasons.groupby("unit")["irrigated"].last())
    return replace(
        loaded,
        units=units,
        seasons=seasons[["unit", "year", "sown_on", "harvested_on"]].reset_index(drop=True),
        weather=with_stations(loaded.weather, as_of),
    )


def load_shortage(workspace: Workspace, group: Group, gaps: Iterable[Gap]) -> Shortage:
    """What the gaps leave a group short of."""

    def under_scenes(scene_ids: list[int]) -> pd.DataFrame:
        with workspace.transaction() as connection:
            return units_under(connection, scene_ids, group.units["id"].tolist())

    return find_shortage(group, gaps, under_scenes)

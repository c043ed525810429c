"""Backtest one crop on a home's own data, and keep the result as validation runs."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import pandas as pd

from db.loaders.embeddings import NOTHING_TO_EMBED, panel_for
from db.loaders.groups import form_groups, load_inputs, model_key, read_crops, with_calendars
from db.loaders.official import load_official_yields
from db.queries.forecasts.models import add_validation
from db.queries.inputs.calendars import harvest_years
from db.workspace import Workspace
from yieldops.common.names import among
from yieldops.common.progress import print_status, track
from yieldops.errors import InputError
from yieldops.models.fields.data import FieldData
from yieldops.models.fields.official import OfficialYields
from yieldops.models.fields.training import Trainer
from yieldops.models.fields.validation import backtest_fields
from yieldops.models.learners.catalogue import AUTO, encoder_of
from yieldops.models.validation.backtest import backtest
from yieldops.models.validation.scores import VALIDATION_SEASONS, Validation
from yieldops.season.calendars import Calendar
from yieldops.season.features import build_panel
from yieldops.season.groups import Group
from yieldops.season.panel import Panel


class Scorecard(NamedTuple):
    """One group on one day of the season. `day` is that day in the last season scored."""

    group: Group
    day: date
    forward: Validation
    other: Validation


def backtest_crop(
    workspace: Workspace, crop: str, on: str | None, years: range | None, lens: str, learner: str
) -> Iterator[Scorecard]:
    """The forward lens beside `lens` (or beside `random`), on the day `on` or at every checkpoint."""
    lenses = ("forward", "random" if lens == "forward" else lens)
    groups = scorable_groups(
        workspace, crop, years, only_fields=bool(encoder_of(learner)), first_of_fields=learner == AUTO
    )
    for group, seasons in groups.items():
        days = backtest_days(group.calendar, load_inputs(workspace, group, group.day).yields, seasons[-1], on)
        for day in track(days, f"Backtesting {group.label}", len(days)):
            inputs = load_inputs(workspace, group, day)
            panel = panel_to_score(workspace, group, build_panel(inputs, day), learner)
            if group.kind == "field" and learner == AUTO:
                trainer = Trainer(
                    FieldData.simulate_seasons(inputs, panel, _official_yields(workspace, group, years, day))
                )
                forward, other = (backtest_fields(trainer, seasons, each) for each in lenses)
            else:
                forward, other = (backtest(panel, seasons, each, learner) for each in lenses)
            last_day = panel.cutoff(seasons[-1])
            with workspace.transaction() as connection:
                for validation in (forward, other):
                    add_validation(connection, model_key(group, last_day), learner, validation)
            yield Scorecard(group, last_day, forward, other)


def _official_yields(
    workspace: Workspace, fields: Group, years: range | None, day: date
) -> OfficialYields | None:
    for group in _crop_groups(workspace, fields.calendar.crop, years):
        if (group.calendar, group.kind) == (fields.calendar, "region"):
            return load_official_yields(
                workspace, group, build_panel(load_inputs(workspace, group, day), day)
            )
    return None


def panel_to_score(workspace: Workspace, group: Group, panel: Panel, learner: str) -> Panel:
    """The panel with any embeddings that the learner needs. Raises if there are none."""
    panel, ids, problems = panel_for(workspace, group, panel, learner)
    if encoder_of(learner) and ids.empty:
        raise InputError(f"{encoder_of(learner)}: {problems[0] if problems else NOTHING_TO_EMBED}")
    for problem in problems:
        print_status(problem)
    return panel


def scorable_groups(
    workspace: Workspace,
    crop: str,
    years: range | None,
    *,
    only_fields: bool = False,
    first_too: bool = False,
    first_of_fields: bool = False,
) -> dict[Group, list[int]]:
    """The crop's groups, each with the seasons to score."""
    today = workspace.today()
    groups = _crop_groups(workspace, crop, years)
    if only_fields and not (groups := [group for group in groups if group.kind == "field"]):
        raise InputError(f"embeddings are made of fields, and none grows {crop}")
    harvests = {group: load_inputs(workspace, group, today).yields for group in groups}
    scorable = {
        group: seasons
        for group in groups
        if (
            seasons := _seasons(
                harvests[group], years, first_too or (first_of_fields and group.kind == "field")
            )
        )
    }
    if not scorable:
        raise InputError(_nothing_to_score(crop, list(harvests.values())))
    return scorable


def _crop_groups(workspace: Workspace, crop: str, years: range | None) -> list[Group]:
    """Where no run has stored a calendar, one is found from what was known before the first season scored."""
    today = workspace.today()
    units, seasons = read_crops(workspace, today)
    if years is None:
        with workspace.transaction() as connection:
            harvested = harvest_years(connection, crop)
        first = min(harvested[1:][-VALIDATION_SEASONS:], default=today.year)
    else:
        first = years[0]
    grown = seasons[among(seasons["unit"], seasons.loc[seasons["crop"] == crop, "unit"])]
    # A season that is harvested in one year may be sown in August of the year before.
    units, seasons = with_calendars(workspace, units, grown, today, min(date(first - 1, 7, 31), today))
    return [group for group in form_groups(workspace, units, seasons, today) if group.calendar.crop == crop]


def _seasons(harvests: pd.DataFrame, years: range | None, first_too: bool) -> list[int]:
    """The years to score. The first has none to train on, and is left out unless `first_too`."""
    later = sorted(set(harvests["year"].tolist()))[0 if first_too else 1 :]
    return later[-VALIDATION_SEASONS:] if years is None else [year for year in later if year in years]


def backtest_days(calendar: Calendar, harvests: pd.DataFrame, last: int, on: str | None) -> list[date]:
    """The checkpoints, or the day `on`, in the first season after `last` in which its harvest was known."""
    days = [calendar.day_in(last, on)] if on else calendar.checkpoint_days(last)
    known_on = harvests.loc[harvests["year"] <= last, "known_on"].max().date()
    years = range(last + 1, max(known_on.year, last) + 3)
    return [
        next(later for year in years if (later := calendar.same_day(day, year)) >= known_on) for day in days
    ]


def _nothing_to_score(crop: str, harvests: list[pd.DataFrame]) -> str:
    known = sorted({year for table in harvests for year in table["year"].tolist()})
    if len(known) < 2:
        return (
            f"a backtest needs {crop} yields of fields, or of regions in two seasons; add them with "
            "`yieldops import yields FILE`. Units with no position also need [[calendars]] in yieldops.toml"
        )
    return f"no {crop} yields of those years can be scored; choose from {known[1]}-{known[-1]}"

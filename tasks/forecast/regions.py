"""Forecast a calendar's regions for one week."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from db.loaders.groups import load_inputs
from db.queries.forecasts.issues import ForecastBatch
from db.queries.inputs.reading import read_yields
from db.queries.inputs.units import read_units
from tasks.forecast.forecasts import (
    GroupForecast,
    Week,
    forecast_group,
    from_own_harvests,
    method_hash,
    predict,
)
from tasks.forecast.training import model_for
from tasks.run import Report, Run
from tasks.step import step
from yieldops.common.hashes import content_hash
from yieldops.models.forecast.assignment import assign_regions
from yieldops.models.forecast.training import training_hash
from yieldops.models.transfer.model import train_transfer
from yieldops.season.features import build_panel
from yieldops.season.groups import Group
from yieldops.season.panel import Panel


@step("forecast {group.title}, regions, week {week.day:%V}")
def forecast_regions(run: Run, group: Group, week: Week) -> Report[GroupForecast]:
    return forecast_group(run, group, week, partial(_for_week, run, group, week.day))


def _for_week(run: Run, group: Group, day: date, report: Report[GroupForecast]) -> list[ForecastBatch]:
    (panel,) = run.map(build_panel, [load_inputs(run.workspace, group, day)], [day])
    report.value.panel = panel
    batches = _for_regions(run, group, report, panel)
    report.value.table = pd.concat([pd.DataFrame(), *(part.forecasts.table for part in batches)])
    return batches


def _for_regions(run: Run, group: Group, report: Report[Any], panel: Panel) -> list[ForecastBatch]:
    own, new = assign_regions(panel, transfer=run.config.models.transfer)
    stored = None
    if len(new):
        input_hash = content_hash(training_hash(panel, "transfer"), method_hash())
        stored = model_for(run, group, panel.as_of, "transfer", input_hash, partial(train_transfer, panel))
    if stored is None:
        return from_own_harvests(run, report, group, panel, panel.status.index)
    with run.transaction() as connection:
        units = read_units(connection)
        parents = units[
            units.index.isin(panel.units.loc[new, "parent"]) & ~units.index.isin(panel.units.index)
        ]
        official = read_yields(connection, parents, group.calendar, panel.as_of)
    yields = pd.concat([panel.yields, official], ignore_index=True)
    made = from_own_harvests(run, report, group, panel, own)
    return made + predict(
        run, group, panel, *stored, lambda _, seen: stored[1].snapshot(replace(seen, yields=yields)), new
    )

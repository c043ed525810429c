"""Forecast a calendar's fields for one week."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from db.loaders.batches import in_batches
from db.loaders.field_past import FieldPast
from db.loaders.groups import load_inputs, model_key
from db.loaders.official import load_official_yields
from db.queries.forecasts.issues import ForecastBatch
from db.queries.forecasts.models import pinned_model
from tasks.forecast.forecasts import (
    GroupForecast,
    Week,
    forecast_group,
    method_hash,
    predict,
    season_snapshot,
)
from tasks.forecast.training import field_challenger, model_for
from tasks.run import Report, Run
from tasks.step import step
from yieldops.common.hashes import content_hash
from yieldops.common.names import among
from yieldops.models.data.leaks import refuse_leaks
from yieldops.models.fields.data import FieldData, field_panel, replayed_sample, replayed_years
from yieldops.models.fields.official import OfficialYields
from yieldops.models.fields.training import Trainer
from yieldops.models.fields.validation import train_fields
from yieldops.models.forecast.confidence import season_state
from yieldops.models.forecast.training import load_model
from yieldops.season.features import build_panel
from yieldops.season.groups import Group
from yieldops.season.growth.field_seasons import (
    EarlierSeasons,
    build_earlier_seasons,
    build_season_under_way,
    joined,
)
from yieldops.season.inputs import Inputs
from yieldops.season.panel import Panel


@step("forecast {group.title}, fields, week {week.day:%V}")
def forecast_fields(
    run: Run, group: Group, week: Week, region_group: Group | None, of_regions: GroupForecast
) -> Report[GroupForecast]:
    return forecast_group(
        run, group, week, partial(_for_fields, run, group, week.day, region_group, of_regions)
    )


def _for_fields(
    run: Run,
    group: Group,
    day: date,
    region_group: Group | None,
    of_regions: GroupForecast,
    report: Report[Any],
) -> Iterator[ForecastBatch]:
    official = None
    if region_group and of_regions.panel:
        official = load_official_yields(run.workspace, region_group, of_regions.panel)
    for batch in in_batches(run.workspace, group):
        yield from _for_batch(run, report, batch, day, official, of_regions.table)


def _for_batch(
    run: Run,
    report: Report[Any],
    batch: Group,
    day: date,
    official: OfficialYields | None,
    region_forecasts: pd.DataFrame,
) -> list[ForecastBatch]:
    past = FieldPast(run.workspace, batch, day)
    (panel,) = run.map(field_panel, [past.inputs], [day])
    units = panel.status.index[among(panel.status.index, batch.own)]
    if units.empty:
        return []
    refuse_leaks(panel)
    sample = replayed_sample(panel)
    earlier, replays = _earlier_seasons(run, batch, past, panel, sample)

    def trainer_of(inputs: Inputs) -> Trainer:
        (under_way,) = run.map(build_season_under_way, [inputs], [day], [earlier])
        return Trainer(FieldData.of(batch.crop, panel, joined(earlier, replays, under_way), official, sample))

    def snapshot_from(inputs: Inputs, seen: Panel) -> pd.DataFrame:
        source = trainer if seen is panel else trainer_of(inputs)
        snapshot = source.snapshot(model.fit, seen.year, region_forecasts)
        return snapshot.join(season_state(seen, snapshot.index))

    trainer = trainer_of(past.inputs)
    data_hash = trainer.data.input_hash()
    input_hash = content_hash(data_hash, method_hash())
    stored = model_for(
        run,
        batch,
        day,
        "field",
        input_hash,
        partial(train_fields, trainer),
        partial(past.trained, day, data_hash),
    )
    assert stored, "the field model needs no harvests"
    model_id, model = stored
    made = _by_challenger(run, report, batch, day, input_hash)
    for part in made:
        units = units.difference(part.snapshot.index)
    return made + predict(run, batch, panel, model_id, model, snapshot_from, units, past.inputs)


def _earlier_seasons(
    run: Run, batch: Group, past: FieldPast, panel: Panel, sample: pd.Index | None
) -> tuple[EarlierSeasons, pd.DataFrame]:
    """The finished seasons, and their replays for the panel's week. Only if not cached are they read."""
    day, years = panel.as_of, replayed_years(panel)
    if (replays := past.replays(day, years, sample)) is not None and (earlier := past.earlier_seasons()):
        return earlier, replays
    inputs = load_inputs(run.workspace, batch, day)
    ((earlier, (replays,)),) = run.map(build_earlier_seasons, [inputs], [[day]], [years], [sample])
    past.store_earlier_seasons(earlier)
    past.store_replays(day, years, sample, replays)
    return earlier, replays


def _by_challenger(
    run: Run, report: Report[Any], group: Group, day: date, field_hash: str
) -> list[ForecastBatch]:
    """The forecasts of a pinned or better model, which takes the fields that have harvests over."""
    with run.transaction() as connection:
        pinned = pinned_model(connection, model_key(group, day), "own")
    if not pinned and not run.config.models.challenger:
        return []
    panel = build_panel(load_inputs(run.workspace, group, day), day)
    model: Any
    if pinned:
        model_id, model = pinned.id, load_model(pinned.artifact)
    elif stored := field_challenger(run, report, group, panel, field_hash):
        model_id, model = stored
    else:
        return []
    snapshot_from = partial(season_snapshot, run, report, group, model)
    return predict(run, group, panel, model_id, model, snapshot_from, group.own)

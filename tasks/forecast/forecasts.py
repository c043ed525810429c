"""What the tasks for regions and for fields share: which weeks are due, predicting and storing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from prefect import get_run_logger

from db.loaders.embeddings import panel_for
from db.loaders.groups import load_inputs, model_key
from db.queries.forecasts.issues import (
    ForecastBatch,
    add_issue,
    newest_issue,
    outdated_days,
    set_issue_input_hash,
)
from db.queries.forecasts.models import pinned_ids
from db.queries.inputs.batches import last_batch
from db.queries.inputs.reading import crop_hectares, last_harvest_known, read_planted_areas
from tasks.forecast.training import own_model
from tasks.run import Report, Run, survivable_cause
from yieldops.common.hashes import content_hash
from yieldops.common.names import among
from yieldops.common.spool import spooled
from yieldops.config.provenance import source_hash
from yieldops.models.forecast.areas import known_areas
from yieldops.models.forecast.model import SeasonModel
from yieldops.models.forecast.reported import UNDAMAGED, reports, with_reports
from yieldops.models.forecast.training import training_hash
from yieldops.models.learners.catalogue import AUTO
from yieldops.season.calendars import Calendar, last_sunday
from yieldops.season.canopy.undamaged import undamaged
from yieldops.season.events import losses
from yieldops.season.features import build_panel
from yieldops.season.groups import Group
from yieldops.season.inputs import Inputs
from yieldops.season.panel import Panel

UNITS_PER_JOB = 2500


class Week(NamedTuple):
    """A group's week that is to be forecast."""

    day: date
    input_hash: str
    """Of everything the forecasts depend on. Empty to have the next run forecast this week again."""
    last_batch_id: int | None
    store: bool
    """False for a week that only decides alerts: its forecasts are kept on the group."""


@dataclass
class GroupForecast:
    panel: Panel | None = None
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    """These two are kept of regions, for the fields in them: their features and `Forecasts.table`."""
    stored: int = 0
    """How many forecasts are new."""
    complete: bool = False
    """Whether there was no problem at all."""
    failure: str | None = None
    """Why the group could not be forecast."""


def due_days(run: Run, calendar: Calendar) -> list[date]:
    """The weeks to forecast: the calendar's, those that a change has outdated, and that of a late harvest."""
    days, sunday = calendar.forecast_days(run.as_of), last_sunday(run.as_of)
    with run.transaction() as connection:
        due = {*days, *outdated_days(connection, calendar.key, run.as_of)}
        if days and days[-1] < sunday:
            known = last_harvest_known(connection, calendar, calendar.year_of(run.as_of), sunday)
            if known and known > days[-1]:
                due.add(last_sunday(known + timedelta(days=6)))
    return sorted(due)


def outdated_weeks(run: Run, groups: dict[str, Group], day: date, *, for_alerts: bool) -> dict[str, Week]:
    """The week of each of a calendar's groups by kind, or nothing if all their forecasts are up to date."""
    with run.transaction() as connection:
        batch_id = last_batch(connection, day)
        issues = {kind: newest_issue(connection, model_key(group, day)) for kind, group in groups.items()}
        pins = [pinned_ids(connection, model_key(group, day)) for group in groups.values()]
    hashes = {
        kind: content_hash(batch_id, pins, group.crop, group.calendar, run.config.models, method_hash())
        for kind, group in groups.items()
    }
    if all(issue and issue.stamp == hashes[kind] for kind, issue in issues.items()):
        return {}
    return {kind: Week(day, hashes[kind], batch_id, bool(issues[kind]) or not for_alerts) for kind in groups}


def forecast_group(
    run: Run, group: Group, week: Week, forecast: Callable[[Report[GroupForecast]], Iterable[ForecastBatch]]
) -> Report[GroupForecast]:
    """The body of both forecast tasks: store what `forecast` gives, and report any failure."""
    report = Report(result := GroupForecast())
    try:
        if week.store:
            result.stored = _store(run, report, group, week, forecast(report))
            get_run_logger().info("Stored %d new forecasts as of %s", result.stored, week.day)
        elif tables := [part.forecasts.table for part in forecast(report)]:
            group.unissued[week.day] = pd.concat(tables)
    except Exception as error:  # noqa: BLE001
        result.failure = survivable_cause(error)
        report.fail(f"{group.label} {group.kind}s: {result.failure}")
    result.complete = not report.problems
    return report


def _store(run: Run, report: Report[Any], group: Group, week: Week, batches: Iterable[ForecastBatch]) -> int:
    """Store a group's forecasts for a week, unless they equal its current ones. Returns how many are new."""
    key, hashes = model_key(group, week.day), []

    def hashed(batch: ForecastBatch) -> ForecastBatch:
        hashes.append(content_hash(batch.model_id, batch.snapshot, batch.forecasts.table, batch.context))
        return batch

    with spooled(map(hashed, batches)) as made, run.transaction() as connection:
        input_hash = "" if report.problems else week.input_hash
        forecasts_hash = content_hash(*hashes) if hashes else ""
        if (issue := newest_issue(connection, key)) and issue.digest == forecasts_hash:
            set_issue_input_hash(connection, issue.id, input_hash, preliminary=run.preliminary)
            return 0
        return add_issue(
            connection,
            key,
            made,
            input_hash=input_hash,
            forecasts_hash=forecasts_hash,
            live=run.live and (run.as_of - week.day).days < 7,
            run_id=run.id,
            last_batch_id=week.last_batch_id,
            preliminary=run.preliminary,
        )


def from_own_harvests(
    run: Run, report: Report[Any], group: Group, panel: Panel, units: pd.Index
) -> list[ForecastBatch]:
    """Forecast some units with the model of the group's own harvests."""
    if units.empty:
        return []
    input_hash = content_hash(training_hash(panel, AUTO), method_hash())
    if (stored := own_model(run, report, group, panel, input_hash)) is None:
        return []
    return predict(run, group, panel, *stored, partial(season_snapshot, run, report, group, stored[1]), units)


def season_snapshot(
    run: Run, report: Report[Any], group: Group, model: SeasonModel, _: Inputs, panel: Panel
) -> pd.DataFrame:
    """The model's inputs, and the id of any embedding that they came from."""
    panel, ids, problems = panel_for(run.workspace, group, panel, model.learner)
    report.problems += problems
    snapshot = model.snapshot(panel)
    if ids.empty:
        return snapshot
    return snapshot.assign(
        embedding_id=[ids.get((unit, panel.year), float("nan")) for unit in snapshot.index]
    )


def predict(
    run: Run,
    group: Group,
    panel: Panel,
    model_id: int,
    model: Any,
    snapshot_from: Callable[[Inputs, Panel], pd.DataFrame],
    units: pd.Index,
    inputs: Inputs | None = None,
) -> list[ForecastBatch]:
    """Apply a model to some units, allowing for reported damage.

    `snapshot_from` gives the model's inputs from the group's, which by default are those of all seasons.
    """
    inputs = inputs or load_inputs(run.workspace, group, panel.as_of)
    snapshot = snapshot_from(inputs, panel)
    snapshot = snapshot[among(snapshot.index, units)]
    if len(snapshot) == 0:
        return []
    lost = losses(group.season_events(panel.as_of))
    lost = lost[among(lost["unit"], snapshot.index)]
    snapshot = snapshot.join(reports(panel, lost))
    damaged_on = lost.groupby("unit")["date"].min()
    if len(lost) and among(inputs.observations["unit"], damaged_on.index).all():
        inputs = load_inputs(run.workspace, group, panel.as_of)  # Earlier seasons must show what is usual.
    if len(lost) and (restored := undamaged(inputs, damaged_on, panel.year)):
        healthy = snapshot_from(restored, build_panel(restored, panel.as_of)).loc[damaged_on.index]
        snapshot[UNDAMAGED] = model.predict(healthy).table["forecast_kg_ha"]
    growing = group.growing(panel.year, panel.as_of)
    with run.transaction() as connection:
        hectares = crop_hectares(connection, group.units.loc[growing.index], group.calendar, panel.as_of)
        planted = read_planted_areas(connection, group.units, group.calendar, panel.as_of)
    areas = known_areas(panel.units.assign(area_ha=hectares), panel.yields, panel.as_of, panel.year, planted)
    context = pd.DataFrame(
        {
            "unit_id": group.units["id"],
            "boundary_id": group.units["boundary_id"].astype("Int64"),
            "cell_id": group.units["cell_id"].astype("Int64"),
            "area_ha": areas["area_ha"],
            "kg_ha_per_bu_ac": group.crop.kg_ha_per_bu_ac,
            "crop_source": growing["crop_source"],
            "stage": panel.status["stage"],
            "newest_input_on": panel.status["newest_input_on"],
        },
        index=snapshot.index,
    )
    batches = [snapshot.iloc[at : at + UNITS_PER_JOB] for at in range(0, len(snapshot), UNITS_PER_JOB)]
    return [
        ForecastBatch(model_id, batch, with_reports(forecasts, batch), context.loc[batch.index])
        for batch, forecasts in zip(batches, run.map(model.predict, batches), strict=True)
    ]


def method_hash() -> str:
    """A hash of the code behind a forecast, so that a change to it outdates models and forecasts."""
    return source_hash("yieldops/season", "yieldops/models", "tasks/forecast")

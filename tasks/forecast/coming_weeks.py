"""Train and validate the field model for the rest of a season, so that each week only has to predict."""

from datetime import date, timedelta

from db.loaders.batches import in_batches
from db.loaders.field_past import FieldPast
from db.loaders.groups import has_stations, load_inputs
from db.loaders.official import load_official_yields
from tasks.run import Report, Run
from tasks.step import step
from yieldops.common.plurals import count
from yieldops.models.fields.data import FieldData, field_panel, replayed_sample, replayed_years
from yieldops.models.fields.official import OfficialYields
from yieldops.models.fields.weeks import train_weeks
from yieldops.season.calendars import Calendar, last_sunday
from yieldops.season.features import build_panel
from yieldops.season.groups import Group
from yieldops.season.growth.field_seasons import joined
from yieldops.season.panel import Panel

Weeks = dict[date, OfficialYields | None]


@step("train {group.title}, fields, for the coming weeks")
def train_coming_weeks(run: Run, group: Group, regions: Group | None) -> Report[None]:
    """A week uses such a model only if it would have trained the same, and otherwise trains its own."""
    report = Report[None]()
    if not (days := _coming_days(group.calendar, run.as_of)):
        return report
    weeks = {day: _official_yields(run, regions, day) for day in days}
    trained = [_train(run, batch, weeks) for batch in in_batches(run.workspace, group)]
    if any(trained):
        report.done.append(
            f"Trained the model of {group.label} fields for the next {count(len(days), 'week')}"
        )
    return report


def _coming_days(calendar: Calendar, today: date) -> list[date]:
    """The days of the season under way that are still to be forecast."""
    left = (calendar.end(calendar.year_of(today)) - last_sunday(today)).days // 7
    sundays = (last_sunday(today) + timedelta(weeks=week + 1) for week in range(left))
    return [day for day in sundays if day in calendar.forecast_days(day)]


def _official_yields(run: Run, regions: Group | None, day: date) -> OfficialYields | None:
    if regions is None:
        return None
    (panel,) = run.map(build_panel, [load_inputs(run.workspace, regions, day)], [day])
    return load_official_yields(run.workspace, regions, panel)


def _train(run: Run, batch: Group, weeks: Weeks) -> bool:
    if has_stations(batch):
        return False  # Its earlier seasons change each week.
    past = FieldPast(run.workspace, batch, run.as_of)
    (panel,) = run.map(field_panel, [past.inputs], [run.as_of])
    if panel.status.empty or _is_trained(batch, past, panel, weeks):
        return False
    past.canopies()
    inputs, years, sample = (
        load_inputs(run.workspace, batch, run.as_of),
        replayed_years(panel),
        replayed_sample(panel),
    )
    ((earlier, trained),) = run.map(train_weeks, [inputs], [panel], [weeks])
    past.store_earlier_seasons(earlier)
    for day, week in zip(weeks, trained, strict=True):
        past.store_replays(day, years, sample, week.replays)
        past.store_trained(day, week.input_hash, week.trained)
    return True


def _is_trained(batch: Group, past: FieldPast, panel: Panel, weeks: Weeks) -> bool:
    """Judged by the last week, which is stored last."""
    day, sample = max(weeks), replayed_sample(panel)
    earlier, replays = past.earlier_seasons(), past.replays(day, replayed_years(panel), sample)
    if earlier is None or replays is None:
        return False
    data = FieldData.of(batch.crop, panel, joined(earlier, replays), weeks[day], sample)
    return past.has_trained(day, data.input_hash())

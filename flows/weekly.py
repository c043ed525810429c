"""The weekly flow: scenes and weather in, forecasts and alerts out."""

from datetime import date

from prefect import flow

from tasks.alerts import raise_alerts, send_alerts
from tasks.coverage import explain_missing_forecasts, withdraw_abandoned_forecasts
from tasks.fluorescence import read_fluorescence
from tasks.extraction import extract_scenes
from tasks.forecasts import forecast_week
from tasks.groups import Group
from tasks.land import read_maps
from tasks.map_refresh import refresh_maps
from tasks.official_yields import refresh_regions
from tasks.run import PartlyFailed, Run
from tasks.runs import recorded_run
from tasks.scenes import poll_scenes
from tasks.seasons import open_seasons
from tasks.weather import fetch_weather
from yieldops.progress import track
from yieldops.season.crops import crop_label


@flow(name="yieldops-weekly", persist_result=False)
def weekly(as_of: date | None = None, send: bool = False) -> Run:
    """Bring everything up to date as of a day, by default today."""
    with recorded_run(as_of, send=send) as run:
        refresh_regions(run)
        fetch_weather(run)
        read_fluorescence(run)
        read_maps(run)
        poll_scenes(run)
        extract_scenes(run)
        groups = open_seasons(run)
        withdraw_abandoned_forecasts(run, groups)
        for calendar in dict.fromkeys(group.calendar for group in groups):
            follow_crop(run, {group.kind: group for group in groups if group.calendar == calendar})
        refresh_maps(run)
        send_alerts(run)
    if run.problems:
        raise PartlyFailed(run)
    return run


def follow_crop(run: Run, groups: dict[str, Group]) -> None:
    """Forecast and watch the regions and fields of one calendar."""
    calendar = next(iter(groups.values())).calendar
    label, days = crop_label(calendar.crop, calendar.season), calendar.forecast_days(run.as_of)
    with run.carrying_on(label):
        counts = [forecast_week(run, groups, day) for day in track(days, f"Forecasting {label}", len(days))]
        if any(counts):
            run.done.append(f"Stored {sum(counts):,} forecasts of {label}, up to {days[-1]}")
        for group in groups.values():
            explain_missing_forecasts(run, group)
    for group in groups.values():
        with run.carrying_on(label):
            raise_alerts(run, group)
        group.loaded = None

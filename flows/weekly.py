"""The weekly flow: scenes and weather in, forecasts and alerts out."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

from prefect import flow

from db.loaders.groups import read_groups
from db.queries.forecasts.runs import record_preview
from db.services.radar import update_estimates
from flows.edits import despite_edits, while_fetching
from flows.forecasting import forecast_crop
from flows.run_record import recorded_run, repeats_last_run
from tasks.alerts.check import raise_alerts
from tasks.alerts.send import send_alerts
from tasks.cluster import on_cluster
from tasks.forecast.coming_weeks import train_coming_weeks
from tasks.forecast.coverage import explain_missing_forecasts, withdraw_abandoned_forecasts
from tasks.forecast.proposals import propose_crops
from tasks.forecast.seasons import open_seasons, store_season_status
from tasks.forecast.totals import add_up_totals
from tasks.ingest.extraction import extract_scenes, show_progress
from tasks.ingest.fluorescence import read_fluorescence
from tasks.ingest.land import read_elevations, read_past_crops
from tasks.ingest.official_yields import refresh_official_yields
from tasks.ingest.radar import read_radar
from tasks.ingest.scenes import poll_scenes
from tasks.ingest.soil import read_soil
from tasks.ingest.weather import fetch_weather
from tasks.maps.refresh import refresh_maps
from tasks.run import Report, Run
from tasks.step import own_errors_only
from yieldops.common.forecast_words import PRELIMINARY
from yieldops.common.progress import print_status
from yieldops.season.gaps import Gap
from yieldops.season.groups import Group, by_calendar

INGEST_TASKS: dict[Callable[[Run], Report[None]], str] = {
    refresh_official_yields: "Fetching official yields",
    fetch_weather: "Fetching the weather",
    read_fluorescence: "Reading fluorescence",
    read_past_crops: "Looking up past crops",
    poll_scenes: "Looking for new satellite pictures",
    read_soil: "Looking up the soil",
}
"""What the first forecasts need, apart from pixels, each with its line for the status page."""
LATER_TASKS = (read_radar, read_elevations)


@flow(name="yieldops-weekly", persist_result=False)
@own_errors_only
def weekly(as_of: date | None = None, send: bool = False) -> Report[None]:
    """Bring everything up to date as of a day, by default today. With problems, raises `PartlyFailed`.

    Today's run always sends its messages. That of a past day does so only with `send`.
    """
    with recorded_run("weekly", as_of, send=send) as (run, report):
        despite_edits(run, report, _bring_up_to_date)
    return report


def _bring_up_to_date(local_run: Run, report: Report[None]) -> None:
    seasons = grown = None
    with on_cluster(local_run, report) as ingesting:
        fetching = while_fetching(ingesting)
        for ingest, stage in INGEST_TASKS.items():
            show_progress(fetching, stage)
            report.gather(ingest, fetching)
        if report.gather(extract_scenes, fetching, may_pause=True):
            preview(ingesting, report.gaps)
            report.gather(extract_scenes, fetching)
        for ingest in LATER_TASKS:
            report.gather(ingest, ingesting)
        if not repeats_last_run(ingesting):
            run = replace(ingesting, gaps=tuple(report.gaps))
            groups, seasons, grown = report.gather(open_seasons, run)
            forecast_and_alert(run, report, groups)
            show_progress(run, "Adding up totals")
            report.gather(add_up_totals, run, groups)
            with report.collect_errors("crop proposals"):
                report.gather(propose_crops, local_run, seasons)
    show_progress(local_run, "Making maps and sending alerts")
    with report.collect_errors("maps"):
        report.gather(refresh_maps, local_run, seasons)
    report.gather(send_alerts, local_run, report.problems, grown)


def forecast_and_alert(run: Run, report: Report[None], groups: list[Group]) -> None:
    """Forecast and check every season under way."""
    withdraw_abandoned_forecasts(run, groups)
    for kinds in by_calendar(groups):
        show_progress(run, f"Forecasting and checking {next(iter(kinds.values())).label}")
        failures = forecast_crop(run, report, kinds, alerting=not run.preliminary)
        for kind, group in kinds.items():
            with report.collect_errors(group.label):
                explain_missing_forecasts(run, group, failures.get(kind))
                report.gather(raise_alerts, run, group)
    store_season_status(run)


def preview(run: Run, gaps: list[Gap]) -> None:
    """Forecast and check from what is read so far. The run does it all again, and reports problems then."""
    run = replace(run, preliminary=True, send=False, gaps=(*gaps, Gap(past_only=True)))
    report = Report[None]()
    with report.collect_errors("preliminary forecasts"):
        forecast_and_alert(run, report, report.gather(open_seasons, run).groups)
        with run.transaction() as connection:
            record_preview(connection, run.id)
        report.done.append(f"This season can now be seen with `yieldops web`. {PRELIMINARY}")
    for line in [*report.problems, *report.done]:
        print_status(line)


def refresh_forecasts(as_of: date | None = None) -> None:
    """Forecast again wherever stored inputs have changed, and train for the coming weeks.

    It neither polls nor alerts.
    """
    with recorded_run("retraining", as_of) as (run, report):
        despite_edits(run, report, _retrain)


def _retrain(local_run: Run, report: Report[None]) -> None:
    with on_cluster(local_run, report) as run:
        with report.collect_errors("estimates from radar"):
            update_estimates(run.workspace)
        groups = read_groups(run.workspace, run.as_of)
        for kinds in by_calendar(groups):
            forecast_crop(run, report, kinds)
        report.gather(add_up_totals, run, groups)
        for kinds in by_calendar(groups):
            if fields := kinds.get("field"):
                with report.collect_errors(fields.label):
                    report.gather(train_coming_weeks, run, fields, kinds.get("region"))

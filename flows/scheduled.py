"""The scheduled flows. PostGIS says whether there is work, so a late or doubled start is harmless."""

from prefect import flow
from prefect.deployments import run_deployment
from prefect.runtime import deployment

from tasks.alerts.upkeep import deliver_waiting, report_lost_database, send_heartbeat, weekly_run_is_due
from tasks.run import PartlyFailed, Report
from tasks.step import own_errors_only
from yieldops.common.progress import print_status
from yieldops.config.settings import home_folder, open_config
from yieldops.errors import DatabaseError


@flow(name="yieldops-this-week", persist_result=False)
@own_errors_only
def this_week() -> None:
    """Do the weekly run, unless this week has had it and nobody has asked for another."""
    if weekly_run_is_due():
        from flows.weekly import weekly  # Slow to import, and the hourly flows do not need it.

        try:
            _log(weekly())
        except PartlyFailed as failure:
            _log(failure.report)
            raise


@flow(name="yieldops-retraining", persist_result=False)
@own_errors_only
def retraining() -> None:
    """Between weekly runs, learn from harvests and corrections that have been imported."""
    from flows.weekly import refresh_forecasts

    refresh_forecasts()


@flow(name="yieldops-delivery-retries", persist_result=False)
@own_errors_only
def delivery_retries() -> None:
    """Send what a failing channel left in the outbox."""
    deliver_waiting()


@flow(name="yieldops-health", persist_result=False)
@own_errors_only
def health() -> None:
    """Start a weekly run that was missed or failed, and show a sign of life."""
    try:
        due = weekly_run_is_due()
    except DatabaseError as error:
        report_lost_database(str(error))
        raise
    if due:
        run_deployment(f"{this_week.name}/{deployment.name}", timeout=0, as_subflow=False)
    send_heartbeat()


def _log(report: Report[None]) -> None:
    today = open_config(home_folder()).schedule.now().date()
    for line in [f"Weekly run of {today}", *report.done, *(f"Problem: {text}" for text in report.problems)]:
        print_status(line)

"""`yieldops status`."""

from typing import TYPE_CHECKING

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo, show_table
from yieldops.common.forecast_words import OTHER_CALENDAR, PRELIMINARY
from yieldops.common.plurals import count
from yieldops.common.proposal_words import counts_text

if TYPE_CHECKING:
    from db.engine.connection import Connection
    from db.queries.forecasts.status import Overview
    from yieldops.operations.runs import RunStatus

STUCK_SHOWN = 10


def status() -> None:
    """Show what is fresh, what is stuck and what is missing."""
    from db.queries.forecasts import status as queries
    from db.queries.forecasts.runs import is_preliminary
    from yieldops.operations.runs import run_status
    from yieldops.season.crops import crop_label

    workspace = open_workspace()
    runs = run_status(workspace)
    with workspace.transaction() as connection:
        overview = queries.overview(connection)
        inputs, forecasts = queries.freshness(connection), queries.latest_forecasts(connection)
        canopies, feeds = queries.canopy_counts(connection), queries.feeds(connection)
        alerts, stuck = queries.alert_counts(connection), _stuck(connection)
        proposals = counts_text(queries.proposal_counts(connection))
        calendars = queries.calendar_counts(connection)
        under_way = (
            runs.current and runs.current.progress,
            PRELIMINARY if is_preliminary(connection) else None,
        )

    echo(f"Home: {workspace.home}" + (" (SIMULATED data)" if workspace.config.simulated else ""))
    if overview.units:
        echo("Units: " + ", ".join(count(row.units, row.kind) for row in overview.units))
        _show_last_run(overview, runs)
    for line in filter(None, under_way):
        echo(line)
    for feed in feeds:
        echo(f"Newest from {feed.feed}: {feed.newest}")
    if inputs:
        echo()
        show_table(
            ["Input", "Last from", "Stored"],
            [(row.kind, row.source, f"{row.recorded_at.astimezone():%Y-%m-%d %H:%M}") for row in inputs],
        )
    if forecasts:
        echo()
        show_table(
            ["Forecasts", "For", "As of", "Against trend"],
            [
                (
                    f"{crop_label(row.crop, row.season)} {row.year}",
                    count(row.units, row.kind),
                    row.as_of,
                    "–" if row.vs_trend_pct is None else f"{row.vs_trend_pct:+.1f}%",
                )
                for row in forecasts
            ],
        )
    for row in forecasts:
        if row.baselines:
            echo(
                f"Baseline only for {row.baselines:,} of {count(row.units, row.kind)} of "
                f"{crop_label(row.crop, row.season)}: nothing of this season went in."
            )
    if calendars:
        echo()
        show_table(
            ["Crop", "Units", "Calendar", "Source"],
            [
                (crop_label(row.crop, row.season), f"{row.units:,}", row.calendar, row.calendar_source)
                for row in calendars
            ],
        )
        echo(OTHER_CALENDAR)
    if canopies:
        echo("\nCanopy: " + ", ".join(f"{row.units:,} {row.canopy}" for row in canopies))
    if alerts:
        counts = ", ".join(f"{row.alerts:,} {row.rule}" for row in alerts)
        echo(f"Open alerts: {counts}; see `yieldops alerts list`")
    if proposals:
        echo(proposals)
    for line in stuck:
        echo(line)
    show_gaps(overview)


def _stuck(connection: "Connection") -> list[str]:
    from db.queries.alerts.review import open_notices, waiting_messages
    from db.queries.inputs.failovers import recent_failovers
    from db.queries.inputs.scene_status import failing_scenes

    scenes, lines = failing_scenes(connection), recent_failovers(connection)
    for scene in scenes[:STUCK_SHOWN]:
        retry = f"set aside until {scene.retry_on}" if scene.retry_on else "tried again by the next run"
        lines.append(f"Stuck scene {scene.key}, {retry}: {scene.last_error}")
    if len(scenes) > STUCK_SHOWN:
        lines.append(f"{len(scenes):,} scenes are stuck in all.")
    for row in waiting_messages(connection):
        lines.append(f"Not yet sent to {row.recipient}: {count(row.items, 'item')}. {row.last_error or ''}")
    # A run's own problems are shown with the run.
    return lines + [f"{row.subject}: {row.text}" for row in open_notices(connection) if row.topic != "run"]


def show_gaps(overview: "Overview") -> None:
    """Which units have no yield number, and what would give them one."""
    if not overview.units:
        echo("There are no units yet. Add some with `yieldops import units FILE --crop CROP`.")
    for row in overview.without_forecast:
        examples = ", ".join(row.examples) + (", …" if row.units > len(row.examples) else "")
        echo(f"No yield number for {count(row.units, 'unit')} ({examples}): {row.reason}.")


def _show_last_run(overview: "Overview", runs: "RunStatus") -> None:
    run = overview.last_run
    if run is None:
        echo("No run yet. Start one with `yieldops run`.")
        return
    outcome = {
        "under way": "not finished: it is under way",
        "killed": "not finished: it was killed or lost its database. The next run resumes it",
        "stopped": "not finished",
        "problems": count(len(run.problems), "problem"),
        "done": "done",
    }[runs.outcome(run)]
    echo(f"Last run: as of {run.as_of}, started {run.started_at.astimezone():%Y-%m-%d %H:%M}, {outcome}")
    for problem in run.problems:
        echo(f"  {problem}")

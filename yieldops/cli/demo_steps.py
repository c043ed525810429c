"""The steps of `yieldops demo`: import the farm, play its season, and print the results."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from db.engine.connection import URL_VARIABLE
from db.queries.forecasts.demo import EXAMPLE_QUERY, forecasts_worst_first
from db.queries.inputs.scenes import add_scenes
from db.workspace import Workspace
from yieldops.cli.alerts import list_alerts
from yieldops.cli.output import echo, show_table
from yieldops.cli.serve import DEFAULT_HOST, DEFAULT_PORT
from yieldops.common.plurals import count
from yieldops.demo.district.services import write_items
from yieldops.demo.servers.services import Services
from yieldops.demo.simulation.world import World
from yieldops.errors import YieldOpsError
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files
from yieldops.sources.stac.files import read_scenes
from yieldops.web.report import outlook

FORECASTS_SHOWN = 6
ALERTS_SHOWN = 12


def import_farm(workspace: Workspace, world: World, today: date) -> None:
    folder = workspace.home / "farm"
    world.write_files(folder, today)
    echo("Importing the farms")
    for path in (folder / name for name in ("units.geojson", "seasons.csv", "yields.csv", "events.csv")):
        (imported,) = import_files(
            workspace, path.stem, [path], ReadOptions(workspace.config.crops, date.today())
        )
        echo(f"  {path.name}: {imported.summary}")


def play(days: Sequence[date], services: Services) -> None:
    from flows.weekly import weekly  # Only now, as Prefect reads its settings on import.

    for day in days:
        history = ", which first fetches past seasons" if day == days[0] else ""
        echo(f"Running the weekly flow as of {day}{history}")
        services.today = day
        for line in weekly(day, send=True).done:
            echo(f"  {line}")


def keep_scenes(workspace: Workspace, folder: Path, today: date) -> None:
    """Point the stored scenes at their files, as the server that gave them is about to stop."""
    found = read_scenes(str(write_items(folder, today)))
    with workspace.transaction() as connection:
        add_scenes(connection, found.scenes, "simulated scenes", ["field"], relink=True)


def show_demo_forecasts(workspace: Workspace) -> str:
    """Show the fields that are furthest below normal, and return the worst."""
    with workspace.transaction() as connection:
        forecasts = forecasts_worst_first(connection)
    if not forecasts:
        raise YieldOpsError("the demo's runs stored no forecast")
    config, rows = workspace.config, []
    for row in forecasts[:FORECASTS_SHOWN]:
        shown = config.yield_unit(row.crop)
        interval = f"{shown.number(row.low_kg_ha)}–{shown.number(row.high_kg_ha)}"
        figures = shown.text(row.forecast_kg_ha), interval, f"{row.vs_trend_pct:+.0f}%"
        rows.append((row.unit, row.crop, *figures, row.validation))
    echo(f"\nSIMULATED forecasts as of {forecasts[0].as_of}: the worst {len(rows)} of {len(forecasts)}\n")
    show_table(["Field", "Crop", "Forecast", "80% interval", "Against normal", "Interval is"], rows)
    return str(forecasts[0].unit)


def show_demo_alerts(services: Services) -> None:
    emails = count(len(services.mail.emails), "email")
    posts = count(len(services.slack_messages), "Slack message")
    echo(f"\nSIMULATED alerts: {emails} and {posts} arrived\n")
    for email in services.mail.emails:
        echo(f"  {email['Subject']}")
    echo()
    list_alerts(limit=ALERTS_SHOWN)


def write_outlook(workspace: Workspace) -> None:
    path = workspace.home / "outlook.html"
    path.write_text(outlook(workspace, place=None, crop=None, day=None), encoding="utf-8")
    echo(f"\nThe farms' SIMULATED outlook, to open in a browser or print: {path.as_uri()}")


def show_next_steps(home: Path, unit: str) -> None:
    command = _command()
    # An inherited database URL would win over the demo's home.
    unset = f"{URL_VARIABLE}= " if os.environ.get(URL_VARIABLE) else ""
    in_demo = f"{unset}YIELDOPS_HOME={shlex.quote(str(home))} {command}"
    echo("\nThe demo has stopped its servers and kept its simulated data.")
    echo(f"To see it on the map at http://{DEFAULT_HOST}:{DEFAULT_PORT}:\n\n  {in_demo} web")
    echo("\nTo look around:\n")
    echo(f'  {in_demo} db psql "\n    {EXAMPLE_QUERY}"')
    for arguments in (f"show {unit}", "alerts preview --html email.html", "db stop"):
        echo(f"  {in_demo} {arguments}")
    echo("\nFor your own fields:\n")
    for arguments in ("init", "import units FIELDS.zip --crop corn", "run"):
        echo(f"  {command} {arguments}")


def _command() -> str:
    """How to call this program again: it need not be on the PATH."""
    program = Path(sys.argv[0]).absolute()
    return program.name if shutil.which(program.name) == str(program) else shlex.quote(sys.argv[0])

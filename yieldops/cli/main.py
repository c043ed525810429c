"""The `yieldops` command. Each command imports what it needs when it runs, so that the rest start fast."""

import sys

import typer

from yieldops.cli import alerts, database, doctor, exports, imports, maps, regions, run, show, status
from yieldops.cli.output import warn
from yieldops.errors import YieldOpsError

app = typer.Typer(
    help="In-season crop yield forecasts and drift alerts, with their evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(database.init)
app.command("import")(imports.import_)
app.command()(run.run)
app.command()(status.status)
app.command()(show.show)
app.command()(doctor.doctor)
app.command()(exports.export)
app.command()(run.reproduce)
app.add_typer(maps.app, name="map")
app.add_typer(regions.app, name="regions")
app.add_typer(alerts.app, name="alerts")
app.add_typer(database.app, name="db")


def main() -> None:
    try:
        app(prog_name="yieldops")
    except YieldOpsError as error:
        warn(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        warn(f"Error: {error}")
        sys.exit(1)

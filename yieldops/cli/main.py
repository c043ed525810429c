"""The `yieldops` command. Each command imports what it needs when it runs, so that the rest start fast."""

import logging
import os
import sys

import typer

from yieldops.cli import (
    alerts,
    backtest,
    changes,
    compare,
    database,
    demo,
    doctor,
    events,
    exports,
    imports,
    maps,
    models,
    proposals,
    recipients,
    regions,
    report,
    risk,
    rollup,
    run,
    serve,
    show,
    status,
    units,
    users,
)
from yieldops.cli.output import warn
from yieldops.common.internal_errors import report_internal_error
from yieldops.errors import YieldOpsError

app = typer.Typer(
    help="In-season crop yield forecasts and drift alerts, with their evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(database.init)
app.command("import")(imports.import_)
app.command()(changes.changes)
app.command()(changes.undo)
app.command()(run.run)
app.command()(serve.serve)
app.command()(serve.web)
app.command()(status.status)
app.command()(show.show)
app.command()(doctor.doctor)
app.command()(exports.export)
app.command()(report.report)
app.command()(rollup.rollup)
app.command()(risk.risk)
app.command()(backtest.backtest)
app.command()(compare.compare)
app.command()(run.reproduce)
app.add_typer(units.app, name="units")
app.add_typer(events.app, name="events")
app.add_typer(proposals.app, name="proposals")
app.add_typer(models.app, name="models")
app.add_typer(maps.app, name="map")
app.add_typer(regions.app, name="regions")
app.add_typer(alerts.app, name="alerts")
app.add_typer(users.app, name="users")
app.add_typer(recipients.app, name="recipients")
app.add_typer(database.app, name="db")


def main() -> None:
    # The models' matrices are too small to gain from more threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Without a handler, Python would print libraries' log records, which may quote a URL with its key.
    logging.getLogger().addHandler(logging.NullHandler())
    try:
        app(prog_name="yieldops")
    except (YieldOpsError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(error.exit_code if isinstance(error, YieldOpsError) else 1)
    except Exception as error:  # noqa: BLE001
        warn(f"Error: {report_internal_error(error)}")
        sys.exit(1)

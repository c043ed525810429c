"""`yieldops recipients`."""

from typing import Annotated, Literal

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo, show_table

app = typer.Typer(help="Who gets alerts, beside the recipients in yieldops.toml.", no_args_is_help=True)


@app.command("list")
def list_recipients() -> None:
    """Show the recipients that were added here or in the browser."""
    from db.queries.alerts.recipients import read_recipients
    from yieldops.operations.recipients import routing_text

    with open_workspace().transaction() as connection:
        found = read_recipients(connection)
    if not found:
        return echo("No recipient has been added.")
    rows = ((row.id, row.name, row.email or "a webhook", routing_text(row), row.added_by) for row in found)
    show_table(["Id", "Name", "Address", "Gets", "Added by"], rows)


@app.command()
def add(
    address: Annotated[str, typer.Argument(help="An email address, or a Slack-style webhook's URL.")],
    name: Annotated[str, typer.Option(help="By default, the email address.", show_default=False)] = "",
    farm: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. By default, all.")
    ] = None,
    crop: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. By default, all.")
    ] = None,
    severity: Annotated[
        Literal["warning", "serious", "critical"], typer.Option(help="The mildest that is sent.")
    ] = "warning",
    operator: Annotated[bool, typer.Option("--operator", help="Also failed runs and stale sources.")] = False,
) -> None:
    """Add a recipient. The next run sends it the open alerts."""
    from yieldops.operations.recipients import add_recipient

    number = add_recipient(
        open_workspace(),
        address,
        name=name,
        farms=farm,
        crops=crop or (),
        severity=severity,
        operator=operator,
    )
    echo(f"Added recipient {number}; `yieldops alerts test` tries it.")


@app.command()
def remove(number: Annotated[int, typer.Argument(metavar="ID", help="As `list` shows it.")]) -> None:
    """Send a recipient nothing more."""
    from yieldops.operations.recipients import remove_recipient

    echo(f"Removed {remove_recipient(open_workspace(), number)}.")

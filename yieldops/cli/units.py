"""`yieldops units`."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yieldops.cli.arguments import date_option, open_workspace
from yieldops.cli.output import echo, warn
from yieldops.errors import InputError

if TYPE_CHECKING:
    from db.workspace import Workspace
    from yieldops.operations.changes import Change

app = typer.Typer(help="Rename, move, retire, split, merge and remove fields.", no_args_is_help=True)

Unit = Annotated[str, typer.Argument(metavar="UNIT", help="An id, a name or FARM/ID.")]
Units = Annotated[list[str], typer.Argument(metavar="UNIT...", help="Ids, names or FARM/ID.")]
On = Annotated[datetime | None, date_option("By default, today.")]


@app.command()
def rename(
    unit: Unit,
    new_id: Annotated[
        str | None, typer.Argument(metavar="[NEW_ID]", help="The id that files use from now on.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The name that pages and alerts show.")
    ] = None,
) -> None:
    """Give a field, farm or region another id or name. It keeps all its data."""
    from yieldops.operations import units

    if new_id is None and name is None:
        raise InputError("give a new id, or --name")
    workspace = open_workspace()
    _show_change(workspace, units.rename(workspace, unit, new_id, name))


@app.command()
def move(
    fields: Units, farm: Annotated[str, typer.Option(metavar="NAME", help="It is added if need be.")]
) -> None:
    """Give fields, or all of a farm's, to another farm. Their history goes with them."""
    from yieldops.operations import units

    workspace = open_workspace()
    _show_change(workspace, units.move(workspace, fields, farm))


@app.command()
def retire(fields: Units, on: On = None) -> None:
    """End fields, or all of a farm's. They leave forecasts, alerts and totals, and their past stays."""
    from yieldops.operations import units

    workspace = open_workspace()
    _show_change(workspace, units.retire(workspace, fields, _day(workspace, on)))


@app.command()
def split(
    unit: Unit,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The parts' boundaries, each with a new id.")],
    on: On = None,
) -> None:
    """Replace a field with its parts, which use its history."""
    from yieldops.files.options import ReadOptions
    from yieldops.operations import units

    workspace = open_workspace()
    options = ReadOptions(workspace.config.crops, workspace.today())
    _show_change(workspace, *units.split(workspace, unit, file.expanduser(), options, _day(workspace, on)))


@app.command()
def merge(
    fields: Units,
    into: Annotated[str, typer.Option(metavar="NEW_ID", help="The id of the new field.")],
    on: On = None,
) -> None:
    """Replace fields with one that covers them, and uses their history by area."""
    from yieldops.operations import units

    workspace = open_workspace()
    _show_change(workspace, units.merge(workspace, fields, into, _day(workspace, on)))


@app.command()
def remove(
    called: Units, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False
) -> None:
    """Erase fields, farms or regions for good, with all their data. This cannot be undone."""
    from yieldops.operations.removal import plan_removal, remove_units

    workspace = open_workspace()
    removal = plan_removal(workspace, called)
    echo(
        f"This erases {removal.description}. It cannot be undone; `yieldops units retire` keeps a field's "
        "past."
    )
    try:
        confirmed = yes or typer.confirm("Erase them for good?")
    except typer.Abort:
        confirmed = False
    if not confirmed:
        raise InputError("nothing was erased; answer y, or give --yes")
    for model in remove_units(workspace, removal):
        echo(f"Unpinned model {model}, which may have learned from them.")
    echo(
        "Erased. The next `yieldops run` trains the models again. Backups and exports made before still "
        "hold the data."
    )
    _warn_of_routing(workspace)


def _day(workspace: "Workspace", on: datetime | None) -> date:
    from yieldops.operations.units import effective_day

    return effective_day(workspace, on.date() if on else None)


def _show_change(workspace: "Workspace", change: "Change", notes: list[str] | None = None) -> None:
    echo(f"{change.summary}.")
    for note in notes or ():
        echo(f"  - {note}")
    echo(change.receipt)
    _warn_of_routing(workspace)


def _warn_of_routing(workspace: "Workspace") -> None:
    """A recipient's `parents` may name an id that is now gone."""
    from db.services.outbox import unknown_places

    with workspace.transaction() as connection:
        for notice in unknown_places(connection, workspace.config.recipients):
            warn(f"{notice.subject}: {notice.text} Correct `parents` in yieldops.toml.")

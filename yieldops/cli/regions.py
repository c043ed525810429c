"""`yieldops regions`."""

from math import inf
from pathlib import Path
from typing import Annotated

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo

app = typer.Typer(help="Set up regions with their official yields.", no_args_is_help=True)


@app.command()
def add(
    areas: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PLACE]...", help='Such as IA, Nebraska, "Mato Grosso", Hungary or Kenya.'),
    ] = None,
    crop: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. By default, the fields' crops.")
    ] = None,
    counties: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Census county file, in place of the download.")
    ] = None,
    wait: Annotated[
        bool,
        typer.Option("--wait", help="Wait for USDA's bulk file, which otherwise comes in the background."),
    ] = False,
) -> None:
    """Add the regions of some states or countries or, with none named, enough around your fields."""
    from yieldops.errors import SourceError
    from yieldops.operations.next_steps import next_steps
    from yieldops.operations.regions import USUAL_WAIT_S, add_regions
    from yieldops.operations.regions_summary import added_lines

    workspace = open_workspace()
    added = add_regions(workspace, areas or [], crop or [], counties, inf if wait else USUAL_WAIT_S)
    echo("\n".join(added_lines(added)))
    echo(added.change.receipt)
    if added.failures:
        raise SourceError(
            f"the rest was not added, so run this again later: {'; '.join(map(str, added.failures))}"
        )
    if not any(each.is_downloading or (each.unavailable and each.without_yields) for each in added.additions):
        echo("\n".join(next_steps(workspace)))

"""`yieldops proposals`."""

from typing import Annotated

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo, show_table
from yieldops.common.proposal_words import chance_text, counts_text

app = typer.Typer(
    help="Crops that fields' curves suggest: list, accept or refuse them.", no_args_is_help=True
)

ROWS_SHOWN = 200
Year = Annotated[int | None, typer.Option(min=1900, max=2200, help="A harvest year. By default, all.")]
_NONE = (
    "No proposals are waiting. They need curves, and at least 20 labelled seasons whose curves tell two "
    "crops apart, with 5 of each."
)


@app.command("list")
def list_proposals(year: Year = None) -> None:
    """Show the labels that curves contradict, then the crops proposed for fields with none."""
    from db.queries.forecasts.status import proposals_of
    from yieldops.season.crops import crop_label

    with open_workspace().transaction() as connection:
        rows = proposals_of(connection, None, year)
    if not rows:
        return echo(_NONE)
    show_table(
        ["Unit", "Year", "Looks like", "Probability", "Recorded as"],
        (
            (
                row.unit,
                row.year,
                crop_label(row.crop, row.season),
                chance_text(row.probability),
                crop_label(row.contradicts or ""),
            )
            for row in rows[:ROWS_SHOWN]
        ),
    )
    if len(rows) > ROWS_SHOWN:
        echo(f"`yieldops export proposals FILE` writes all {len(rows):,}.")
    echo("Take them with `yieldops proposals accept`, or correct one by adding `UNIT --crop CROP`.")


@app.command()
def update() -> None:
    """Review all curves now. A run does so only for years in which some field has no crop."""
    from db.queries.forecasts.status import proposal_counts
    from yieldops.operations.proposals import update_proposals

    workspace = open_workspace()
    update_proposals(workspace)
    with workspace.transaction() as connection:
        echo(counts_text(proposal_counts(connection)) or _NONE)


@app.command()
def accept(
    units: Annotated[
        list[str] | None, typer.Argument(metavar="[UNIT]...", help="Fields or farms. By default, all.")
    ] = None,
    year: Year = None,
    min_probability: Annotated[float, typer.Option(min=0, max=1, help="Leave the less certain ones.")] = 0,
    crop: Annotated[
        list[str] | None, typer.Option(help="Store this crop instead. Repeat it for a second crop.")
    ] = None,
) -> None:
    """Store proposed crops as seasons, so that they are forecast. Labels change only with --crop."""
    from yieldops.operations.proposals import accept_proposals

    change = accept_proposals(open_workspace(), units or [], year, min_probability, crop or [])
    echo(f"{change.summary}.\n{change.receipt}")


@app.command()
def refuse(
    units: Annotated[list[str], typer.Argument(metavar="UNIT...", help="Fields or farms.")], year: Year = None
) -> None:
    """Stop proposing these crops for these fields. Their records stay as they are."""
    from yieldops.operations.proposals import refuse_proposals

    change = refuse_proposals(open_workspace(), units, year)
    echo(f"{change.summary}.\n{change.receipt}")

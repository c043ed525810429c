"""`yieldops risk`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from yieldops.cli.arguments import date_option, named_values, open_workspace, option
from yieldops.cli.output import echo, show_table
from yieldops.errors import InputError

if TYPE_CHECKING:
    from yieldops.config.settings import Config
    from yieldops.operations.risk import Risk


def risk(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="unit, crop, guarantee_t_ha; optional area_ha, price_per_t."),
    ],
    out: Annotated[Path | None, option("Write each guarantee's chance and expected loss.", "FILE")] = None,
    as_of: Annotated[datetime | None, date_option("The newest forecasts up to this day.")] = None,
    draws: Annotated[int, typer.Option(metavar="N", help="How many seasons to draw.")] = 10_000,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same draws.")] = 0,
    draws_out: Annotated[Path | None, option("Write each unit's yield in each draw.", "FILE")] = None,
    losses_out: Annotated[Path | None, option("Write the portfolio's loss in each draw.", "FILE")] = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out units that are unknown or have no forecast.")
    ] = False,
    allow: Annotated[Literal["scale"] | None, option("Price what seems to be in a wrong unit.")] = None,
    farm: Annotated[str | None, option("The farm whose fields these are.", "NAME")] = None,
    crop: Annotated[str | None, option("The crop, where the file gives none.", "NAME")] = None,
    column: Annotated[list[str] | None, option("The header that holds a column.", "NAME=HEADER")] = None,
    yield_unit: Annotated[str | None, option("Of the guarantees, such as bu/ac.", "UNIT")] = None,
    decimal: Annotated[Literal["point", "comma"] | None, option("The decimal mark.")] = None,
    encoding: Annotated[str | None, option("Such as gb18030 or cp1251.", "NAME")] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.", "NAME")] = None,
) -> None:
    """Give yield guarantees' chances of a shortfall, their expected losses, and the portfolio's risk."""
    from yieldops.files.export.writers import check_destination, write_table
    from yieldops.files.options import ReadOptions
    from yieldops.operations.risk import assess_risk

    paths = [path for path in (out, draws_out, losses_out) if path]
    for path in paths:
        check_destination(path)
    if len({path.resolve() for path in (file, *paths)}) <= len(paths):
        raise InputError("the policies and each output need a file of their own")
    columns = dict(named_values("--column", column, "NAME=HEADER, such as guarantee=TRIGGER"))
    workspace = open_workspace()
    options = ReadOptions(
        workspace.config.crops,
        workspace.today(),
        columns,
        farm=farm,
        crop=crop,
        yield_unit=yield_unit,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        skip_unknown=skip_unknown,
    )
    day = as_of.date() if as_of else None
    found = assess_risk(
        workspace,
        file,
        options,
        as_of=day,
        draws=draws,
        seed=seed,
        keep_yields=bool(draws_out),
        allow_scale=bool(allow),
    )
    _show(found, workspace.config)
    for table, destination in (
        (found.yields, draws_out),
        (found.losses.reset_index(), losses_out),
        (found.policies, out),
    ):
        if destination:
            write_table(table, destination)
            echo(f"Wrote {destination}")


def _show(found: "Risk", config: "Config") -> None:
    from yieldops.operations.risk_summary import summarise

    summary = summarise(found, config)
    echo(summary.heading)
    show_table(*summary.portfolio)
    echo(summary.loss_range)
    echo()
    show_table(*summary.largest)
    for note in found.notes:
        echo(f"  - {note}")

"""`yieldops export`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo
from yieldops.common.plurals import count

Kind = Literal[
    "units",
    "seasons",
    "proposals",
    "yields",
    "planted",
    "events",
    "notes",
    "observations",
    "forecasts",
    "totals",
    "alerts",
    "spots",
    "harvest",
]


def export(
    what: Annotated[Kind, typer.Argument(metavar="KIND", help=", ".join(get_args(Kind)))],
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="Ends in .csv, .xlsx, .parquet, .gpkg or .geojson; for spots also .kml or .gpx.",
        ),
    ],
    units: Annotated[
        Literal["metric", "us"], typer.Option(help="With us: bu/ac, acres and feet.")
    ] = "metric",
    yield_unit: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="Yields in this unit, such as t/ha or bu/ac.", show_default=False),
    ] = None,
    estimated: Annotated[
        bool, typer.Option("--all", help="With seasons: also estimated crops and dates, and their sources.")
    ] = False,
) -> None:
    """Write a table. GeoPackage and GeoJSON come with the units' shapes."""
    from yieldops.operations.exports import export_table

    rows = export_table(open_workspace(), what, file.expanduser(), units, yield_unit, estimated=estimated)
    echo(f"Wrote {count(rows, 'row')} to {file}.")

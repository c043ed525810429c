"""`yieldops export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from yieldops.cli.output import tell
from yieldops.plurals import count


class Kind(StrEnum):
    units = "units"
    seasons = "seasons"
    yields = "yields"
    events = "events"
    observations = "observations"
    forecasts = "forecasts"
    alerts = "alerts"
    harvest = "harvest"


def export(
    what: Annotated[Kind, typer.Argument(metavar="KIND", help=", ".join(Kind))],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .csv, .parquet, .gpkg or .geojson.")],
) -> None:
    """Write a table, in metric. GeoPackage and GeoJSON come with the units' shapes."""
    from tasks.exports import export_table
    from tasks.workspace import Workspace

    rows = export_table(Workspace(), what, file.expanduser())
    tell(f"Wrote {count(rows, 'row')} to {file}.")

"""`yieldops map`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yieldops.cli.arguments import date_option, open_workspace
from yieldops.cli.backtest import parse_month_day
from yieldops.cli.output import echo, show_table, warn
from yieldops.errors import InputError

if TYPE_CHECKING:
    from yieldops.config.settings import Config
    from yieldops.maps.model.validation import MapValidation
    from yieldops.maps.output.field_map import FieldMap

app = typer.Typer(help="10 m yield maps.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def validate(
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write every cell's yields.")] = None,
    on: Annotated[
        str | None, typer.Option(metavar="MM-DD", help="Use only scenes known by this day.")
    ] = None,
    crop: Annotated[str | None, typer.Option(metavar="NAME", help="Train and score on one crop.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where pictures go; by default, beside --out.")
    ] = None,
) -> None:
    """Predict each harvested field from the others, and compare with the published single-date method."""
    from db.loaders.map_inputs import MapInputs
    from db.services.mapper import validate_maps
    from yieldops.files.export.writers import check_destination, write_table
    from yieldops.files.table import listed
    from yieldops.maps.model.cells import SEASON
    from yieldops.maps.output.pictures import draw_validation

    if out:
        check_destination(out)
    on = parse_month_day(on)
    workspace = open_workspace()
    crop = workspace.config.crop_called(crop) if crop else None
    inputs = MapInputs(workspace, workspace.today())
    validation, unused = validate_maps(inputs, on, crop)
    _show_scores(
        validation, workspace.config, f"scenes known by {on}" if on else "scenes before each harvest"
    )
    if unused:
        echo(f"Left out, with no scenes, boundary or calendar for their season: {listed(unused, 10)}.")
    folder = figures or (
        out.with_name(f"{out.stem}-figures") if out else workspace.home / "maps" / "validation"
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_table(validation.scores(SEASON), folder / "fields.csv")
    pictures = ", ".join(path.name for path in draw_validation(validation, folder))
    echo(f"Wrote {pictures} and fields.csv to {folder}.")
    if out:
        write_table(validation.cells.round(1), out)
        echo(f"Wrote {len(validation.cells):,} cells to {out}.")
    _exit_if_any(inputs.problems)


@app.command()
def predict(
    unit: Annotated[str, typer.Argument(metavar="UNIT", help="The field's id or name.")],
    as_of: Annotated[datetime | None, date_option("By default, today.")] = None,
    year: Annotated[int | None, typer.Option(help="The harvest year; by default, the latest seen.")] = None,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder, or the name of the .tif.")] = Path(),
) -> None:
    """Map a field's yield, or its relative vigour where there is no model, and find its weak zones."""
    from db.loaders.map_inputs import MapInputs
    from db.services.mapper import Mapper
    from yieldops.operations.field_maps import write_map_files

    workspace = open_workspace()
    day = as_of.date() if as_of else workspace.today()
    if day > workspace.today():
        raise InputError(f"--as-of {day} is in the future")
    inputs = MapInputs(workspace, day)
    stored = Mapper(inputs).map_of(unit, year)
    title, caption, (raster, picture, geojson, kml) = write_map_files(stored, workspace.config, out)
    echo("\n".join([f"{title}.", *caption]))
    _show_zones(stored.field_map, workspace.config)
    echo(f"Wrote {raster}, {picture.name}, {geojson.name} and {kml.name}.")
    _exit_if_any(inputs.problems)


def _exit_if_any(problems: list[str]) -> None:
    for problem in problems:
        warn(f"Left out: {problem}")
    if problems:
        raise typer.Exit(1)


def _show_scores(validation: "MapValidation", config: "Config", scenes: str) -> None:
    from yieldops.maps.model.cells import SEASON
    from yieldops.maps.model.validation import MODEL_LABELS
    from yieldops.season.crops import crop_label
    from yieldops.season.quantities import YieldUnit

    cells = validation.cells
    crops = cells["crop"].unique()
    shown = YieldUnit.of(config.crops.get(crops[0]) if len(crops) == 1 else None, config.units)
    fields = validation.scores(SEASON).pivot(index=SEASON, columns="model")
    show_table(
        ("Field", "Cells", "RMSE", *(f"R², {label.lower()}" for label in MODEL_LABELS.values())),
        (
            (
                f"{unit} {year}",
                f"{row['cells', 'default']:,.0f}",
                shown.number(row["rmse_kg_ha", "default"]),
                *(f"{row['r2', model]:.2f}" for model in MODEL_LABELS),
            )
            for (unit, year, _), row in fields.iterrows()
        ),
    )
    simulated = "SIMULATED data. " * config.simulated
    echo(
        f"\n{simulated}{cells['unit'].nunique()} fields, each left out in turn; {scenes}; "
        f"errors in {shown.label}."
    )
    pooled = validation.scores().assign(crop="all").to_dict("records")
    by_crop = validation.scores(["crop"]).to_dict("records") * (len(crops) > 1)
    show_table(
        ("Crop", "Model", "Cells", "R² cells", "R² field means", "R² within fields", "RMSE", "MAE"),
        (
            (
                crop_label(row["crop"]),
                MODEL_LABELS[row["model"]],
                f"{row['cells']:,}",
                *(f"{row[name]:.3f}" for name in ("r2", "r2_field_means", "r2_within_fields")),
                shown.number(row["rmse_kg_ha"]),
                shown.number(row["mae_kg_ha"]),
            )
            for row in pooled + by_crop
        ),
    )
    drivers = ", ".join(
        f"{name} {shown.number(kg_ha)}" for name, kg_ha in validation.importance()[:5].items()
    )
    echo(f"Mean absolute SHAP on held-out fields: {drivers}.")
    if validation.without_bare_soil:
        echo(
            f"{validation.without_bare_soil} of {len(fields)} seasons have no bare-soil scene before sowing; "
            "the soil scenario used their thinnest canopy."
        )
    if cells["year"].nunique() == 1:
        echo("All harvests are of one year, so this does not show how well a new year is predicted.")


def _show_zones(field_map: "FieldMap", config: "Config") -> None:
    from yieldops.season.quantities import HA_PER_ACRE

    area, per_ha = ("ac", 1 / HA_PER_ACRE) if config.units == "us" else ("ha", 1.0)
    if field_map.zones:
        show_table(
            ("Weak zone", f"Area, {area}", "Below median", "Walk to"),
            (
                (
                    f"{rank}, {zone.part}",
                    f"{zone.area_ha * per_ha:.2f}",
                    f"{zone.below_pct:.0f}%",
                    f"{zone.latitude:.5f}, {zone.longitude:.5f}",
                )
                for rank, zone in enumerate(field_map.zones, 1)
            ),
        )
    else:
        echo("No part stands out as weak.")

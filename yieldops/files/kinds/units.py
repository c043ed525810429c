"""Fields and regions, from boundaries, points or a plain list."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from yieldops.common.hints import hint, which_column
from yieldops.files.agencies.places import POSTAL
from yieldops.files.formats.cell_shapes import table_layer
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.vectors import FILE_NAME, open_features
from yieldops.files.kinds import shapes as geometry
from yieldops.files.kinds.seasons import irrigation, season_rows
from yieldops.files.kinds.soil import soil_water_mm
from yieldops.files.kinds.unit_ids import place_keys, unit_ids, within_farms
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import Columns, known_headers
from yieldops.files.parsing.crop_names import crop_columns, note_undeclared_crops
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.preparation import pick_rows
from yieldops.files.parsing.values import per_value
from yieldops.files.parsing.vocabulary import AREA, NAMES, key
from yieldops.files.parsing.wide import by_year
from yieldops.files.table import Read, Table, listed, quoted

REGION_HA = 5_000
_SMALL_REGION_HA = 300
_KINDS = {
    **dict.fromkeys(("field", "fields", "plot", "parcel", "paddock"), "field"),
    **dict.fromkeys(
        ("farm", "region", "regions", "county", "state", "province", "district", "country"), "region"
    ),
}


def read_units(path: Path, options: ReadOptions) -> Read:
    return units_in(open_features(path, options, known_headers(options)), path.stem, options)


def units_in(opened: Layer | Table, name: str, options: ReadOptions) -> Read:
    """`name` is that of the file, without its extension."""
    _pick_rows(opened, options)
    columns = Columns(opened if isinstance(opened, Table) else opened.table, options)
    layer = table_layer(columns, name, opened if isinstance(opened, Layer) else None)
    shapes = _without_sketches(layer, geometry.repaired(layer))
    table, index = layer.table, layer.table.cells.index
    longitudes, latitudes = geometry.centres(shapes)
    farms = columns.farms()
    ids = unit_ids(columns, layer.name, place_keys(longitudes, latitudes, index), farms)
    if options.merge_parts:
        shapes = geometry.merged(shapes, within_farms(ids, farms))
        longitudes, latitudes = geometry.centres(shapes)
    rows = pd.DataFrame(
        {
            "unit": ids,
            "name": columns.text("name"),
            "parent": _parents(columns),
            "geometry": pd.Series(shapes, index, dtype=object),
            "latitude": latitudes,
            "longitude": longitudes,
            "area_ha": geometry.hectares(shapes, latitudes),
        }
    )
    stated_kinds = columns.text("kind", options.kind)
    rows.insert(3, "kind", _kinds(table, stated_kinds, rows))
    rows["kind_stated"] = stated_kinds.notna()
    _fill_stated_area(columns, rows)
    rows = rows.assign(
        farm=farms,
        irrigated=irrigation(columns),
        soil_water_mm=soil_water_mm(columns),
        active_from=columns.day("active_from"),
        retired_on=columns.day("retired_on"),
    )
    crops, seasons = _crops(columns, rows, name)
    rows.insert(4, "crop", crops.pop("crop"))
    rows = rows.assign(**crops)
    rows["variety"] = columns.text("variety") if rows["crop"].notna().any() else None
    columns.free = [header for header in columns.free if header != FILE_NAME]
    columns.finish()
    table.refuse(rows["unit"] == rows["parent"], lambda i: f"{rows['unit'].iloc[i]} is its own parent")
    rows = _deduplicated(table, rows)
    rows["overlapping"] = _overlapping(table, rows)
    return Read(rows, table.notes, seasons)


def _pick_rows(opened: Layer | Table, options: ReadOptions) -> None:
    if isinstance(opened, Table):
        pick_rows(opened, options)
    else:
        opened.shapes = opened.shapes[pick_rows(opened.table, options)]


def _without_sketches(layer: Layer, shapes: np.ndarray) -> np.ndarray:
    """Drop the lines, and the pins among boundaries, that people draw on the same map."""
    table = layer.table
    dimensions = shapely.get_dimensions(shapes)
    sketch = (dimensions < 0) & (shapely.get_dimensions(layer.shapes) == 1)
    if sketch.all():
        raise table.error("it holds lines, and no boundaries or points")
    if table.row_word == "feature" and "kind" not in map(key, table.cells.columns):
        if (dimensions < 0).all():
            raise table.error("none of its features has a boundary or a position")
        sketch |= dimensions < dimensions.max()
    table.note("left out lines, pins and features without a boundary", layer.by_row(sketch))
    table.cells = table.cells[~sketch]
    return shapes[~sketch]


def _parents(columns: Columns) -> pd.Series:
    parents = columns.text("parent", columns.options.parent)
    keys = {key(header): header for header in columns.table.cells.columns}
    if {"statefp", "countyfp", "geoid"} <= set(keys):  # The Census Bureau's counties.
        return parents.fillna(columns.table.cells[columns.take(keys["statefp"])].map(POSTAL).astype("str"))
    return parents


def _kinds(table: Table, stated: pd.Series, rows: pd.DataFrame) -> pd.Series:
    area = rows["area_ha"]
    kinds = per_value(stated, lambda text: _KINDS.get(key(text)))
    table.refuse(
        stated.notna() & kinds.isna(), lambda i: f"kind is {quoted(stated.iloc[i])}, not field or region"
    )
    table.refuse(
        kinds.isna() & area.isna() & rows["geometry"].notna(),
        lambda _: "a point may be a field or a region" + hint("; give --kind field or --kind region", "kind"),
    )
    # Among regions, a small one is a city and not a field.
    limit = _SMALL_REGION_HA if area.notna().any() and area.median() >= REGION_HA else REGION_HA
    return kinds.fillna(pd.Series(np.where(area < limit, "field", "region"), rows.index, dtype="str"))


def _fill_stated_area(columns: Columns, rows: pd.DataFrame) -> None:
    """Fill `area_ha` from the file's area column where there is no polygon to measure."""
    for header, measure in columns.measured(AREA):
        if measure and rows["area_ha"].isna().any():
            stated = columns.amounts(header, AREA, measure)[0] * measure.factor
            rows["area_ha"] = rows["area_ha"].fillna(stated.where(stated > 0))


def _crops(
    columns: Columns, units: pd.DataFrame, file_name: str
) -> tuple[dict[str, pd.Series], pd.DataFrame | None]:
    """This season's `crop_columns`, and the seasons of those that the file gives a year."""
    table, options = columns.table, columns.options
    text, years = columns.text("crop"), columns.years()
    if years.isna().all() and text.notna().any():
        years = years.fillna(_year_in_name(table, file_name, options))
    seasons, current = [], options.crop
    owners = units[["unit", "farm"]]
    if wide := by_year(replace(table, cells=table.cells[columns.free].assign(**owners)), "crop"):
        past = Columns(wide, ReadOptions(options.crops, options.today, date_order=options.date_order))
        seasons.append(season_rows(past, wide.cells[["unit", "farm"]], past.text("crop"), past.years(), None))
        table.note_ignored(header for header in past.free if header not in (*table.cells, "unit", "farm"))
        columns.free = [header for header in columns.free if header in wide.cells]
    if options.year or (years.notna().any() and text.notna().any()):
        # Without --year, --crop is this season's and says nothing of the file's year.
        dated, current = (options.crop, None) if options.year else (None, options.crop)
        grown = owners.assign(irrigated=units["irrigated"], variety=columns.text("variety"))
        seasons.append(season_rows(columns, grown, text, years, dated))
        text = columns.constant(None, "str")
    elif columns.matching((*NAMES["sown_on"], *NAMES["harvested_on"])):
        table.note(
            "sowing and harvest dates are left out, as there is no harvest year"
            + hint("; give --year", "year")
        )
    crops = crop_columns(columns, text, current)
    note_undeclared_crops(columns, crops["crop"])
    if not (seasons := [part for part in seasons if len(part)]):
        return crops, None
    keys = ["farm", "unit", "crop", "year", "season"]
    return crops, pd.concat(seasons).drop_duplicates(keys, keep="last", ignore_index=True)


def _year_in_name(table: Table, file_name: str, options: ReadOptions) -> float:
    """The crops in `fields_2021.shp` are not this season's."""
    years = [int(year) for year in re.findall(r"(?<!\d)20\d\d(?!\d|-\d\d)", file_name)]
    if len(years) != 1 or years[0] > options.today.year + 1:
        return np.nan
    table.note(
        f"its crops are taken to be those of {years[0]}, as its name says"
        + hint("; --year gives another", "year")
    )
    return years[0]


def _deduplicated(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    ids, drawn = within_farms(rows["unit"], rows["farm"]), rows["geometry"].notna()
    for _, group in rows[ids.duplicated(keep=False) & drawn].groupby(ids, sort=False):
        differs = ~shapely.equals(group["geometry"].iloc[0], group["geometry"].to_numpy())
        if differs.any():
            raise table.error(
                f"{table.row_word}s {group.index[0]} and {group.index[differs][0]} have the duplicate "
                f"id {quoted(group['unit'].iloc[0])} and different shapes"
                + hint(
                    "; give --merge-parts if they are parts of one field, or take ids from another "
                    "column with --column unit=HEADER",
                    "merge_parts",
                    which_column("unit"),
                )
            )
    shapes = rows["geometry"].set_axis(ids)[(drawn & ~ids.where(drawn).duplicated()).to_numpy()]
    numbers = rows[["latitude", "longitude", "area_ha"]].round(9)
    once = distinct(table, rows.drop(columns="geometry").assign(**numbers), ["unit"])
    found = shapes.reindex(within_farms(once["unit"], once["farm"])).to_numpy()
    once.insert(6, "geometry", pd.Series(found, dtype=object).where(pd.notna(found), None))
    return once


def _overlapping(table: Table, rows: pd.DataFrame) -> np.ndarray:
    """Which rows are fields that share ground with another of the file. They are named in a note."""
    fields = rows[(rows["kind"] == "field") & (shapely.get_dimensions(rows["geometry"].to_numpy()) == 2)]
    pairs = geometry.overlaps(*(fields[name].to_numpy() for name in ("geometry", "longitude", "latitude")))
    if len(pairs):
        names = fields["unit"].to_numpy()[pairs]
        table.note(f"fields overlap: {listed(f'{a} with {b}' for a, b in names)}")
    return rows.index.isin(fields.index[pairs.ravel()])

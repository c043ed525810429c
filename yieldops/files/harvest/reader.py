"""Any harvest file as one table of points, in the order they were logged."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from yieldops.common.hints import hint, which_column
from yieldops.files.formats.coordinates import to_degrees
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.vectors import FILE_NAME
from yieldops.files.harvest.crops import read_crops
from yieldops.files.harvest.headers import HarvestColumns, has_harvest_readings
from yieldops.files.harvest.measures import Basis, Measures
from yieldops.files.harvest.opening import NotAHarvest, open_harvest
from yieldops.files.harvest.times import read_times, read_years, years_in_name
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import holds_numbers, per_value
from yieldops.files.table import Table, listed

_EARTH_M_PER_DEGREE = 111_200
_HEADER_UP = {"0", "0.0", "0,0", "off", "aus", "up", "oben", "no", "nein", "false", "out"}


@dataclass(frozen=True)
class HarvestFile:
    source: str
    points: pd.DataFrame
    """`longitude`, `latitude`, `logged` (the yield, on `basis`), `header_down` and `log` (one machine's
    recording); then, missing where the file lacks them, `crop`, `year`, `date`, `seconds`, `duration_s`,
    `distance_m`, `swath_m`, `moisture_pct`, `elevation_m`, `pass` and `section`.
    """
    basis: Basis
    notes: list[str]


def read_harvest(path: Path, options: ReadOptions) -> HarvestFile:
    opened, metadata = open_harvest(path, options)
    table = opened.table if isinstance(opened, Layer) else opened
    if not has_harvest_readings([*table.cells, *options.columns]):
        raise NotAHarvest(
            f"{table.source}: no column for yield among {listed(table.cells.columns, 30)}"
            + hint(
                "; name it with --column yield=HEADER, or its flow with --column flow=HEADER",
                which_column("yield"),
                which_column("flow"),
            ).with_headers(table.cells.columns)
        )
    columns = HarvestColumns(Columns(table, options), metadata.units)
    points = _positions(opened, columns)
    named_years = years_in_name(path.stem)
    points["date"], points["seconds"] = read_times(columns, [metadata.year, *named_years])
    points["log"] = _logs(columns)
    points["section"] = columns.number("section")
    order = _logged_order(points, columns)
    measures = Measures(columns, *_steps(points.loc[order]))
    points["logged"], basis = measures.yields()
    if not (points["logged"] > 0).any():
        raise table.error("no row has a yield above zero")
    for name in ("duration_s", "distance_m", "swath_m", "elevation_m"):
        points[name] = getattr(measures, name)
    points["moisture_pct"] = measures.moisture_pct()
    points["pass"] = columns.cells("pass").factorize()[0].astype(float) if "pass" in columns else np.nan
    points["header_down"] = _header_down(columns)
    layer_name = opened.name if isinstance(opened, Layer) else ""
    points["crop"] = read_crops(columns, metadata.crop, f"{path.stem} {layer_name}")
    points["year"] = read_years(columns, points["date"], metadata.year, named_years)
    placed = points["longitude"].notna()
    table.note("left out rows without a position", ~placed)
    if not placed.any():
        raise table.error("no row has a position")
    table.note_ignored(header for header in columns.unused() if header != FILE_NAME)
    return HarvestFile(table.source, points.loc[order[placed[order]]], basis, table.notes)


def _positions(opened: Layer | Table, columns: HarvestColumns) -> pd.DataFrame:
    if isinstance(opened, Layer) and opened.dimension >= 0:
        shapes = opened.shapes if opened.dimension == 0 else shapely.centroid(opened.shapes)
    else:
        for name in ("longitude", "latitude"):
            if name not in columns:
                raise columns.columns.missing(name)
        x, y = columns.number("longitude"), columns.number("latitude")
        # Receivers without a fix write zeros.
        fixed = x.notna() & y.notna() & ((x != 0) | (y != 0))
        layer = Layer("", columns.table, shapely.points(x, y))
        layer.shapes[~fixed] = None
        to_degrees(layer, columns.options.crs)
        shapes = layer.shapes
    longitude, latitude = shapely.bounds(shapes)[:, :2].T
    return pd.DataFrame({"longitude": longitude, "latitude": latitude}, columns.table.cells.index)


def _logs(columns: HarvestColumns) -> pd.Series:
    cells = columns.table.cells
    headers = [columns.header(name) for name in ("load", "machine") if name in columns]
    headers += [FILE_NAME] * (FILE_NAME in cells)
    return cells.groupby(headers, dropna=False).ngroup() if headers else pd.Series(0, cells.index)


def _logged_order(points: pd.DataFrame, columns: HarvestColumns) -> pd.Index:
    record = columns.number("record") if "record" in columns and holds_numbers(columns.cells("record")) else 0
    keys = points[["log", "seconds", "section"]].assign(record=record)
    if keys["seconds"].isna().all():
        keys = keys.drop(columns="section")
    return keys.sort_values(list(keys.columns), kind="stable").index


def _steps(ordered: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Metres and seconds since the reading before, by row."""
    change = ordered.groupby(["log", "section"], dropna=False)[["longitude", "latitude", "seconds"]].diff()
    east = change["longitude"] * np.cos(np.radians(ordered["latitude"]))
    step_m = np.hypot(east, change["latitude"]) * _EARTH_M_PER_DEGREE
    return step_m.sort_index(), change["seconds"].sort_index()


def _header_down(columns: HarvestColumns) -> pd.Series | bool:
    if "header" not in columns:
        return True
    down = per_value(columns.cells("header"), lambda cell: str(cell).lower() not in _HEADER_UP, "boolean")
    if not down.any():
        columns.table.note("the header is never marked as down, so that column is ignored")
        return True
    return down.fillna(True).astype(bool)

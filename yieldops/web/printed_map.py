"""Labelled maps as SVG, for the report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from db.engine.connection import Connection
from db.queries.web.map import read_shapes
from yieldops.common.sphere import EARTH_RADIUS_KM
from yieldops.web.plots import outline_path
from yieldops.web.shades import DARK
from yieldops.web.tiles import mercator

WIDTH, HEIGHT, MARGIN = 700, 440, 26
MAX_SHAPES, SMALLEST_SHAPE = 5000, 4
LABELS_TRIED, UNITS_LABELLED_UP_TO = 300, 150
NAME_LENGTH, NAME_END, CHARACTER_WIDTH, LABEL_HEIGHT = 22, 6, 5.0, 20
PARENT_SIZE, SMALL_MAP_SIZE = 1.6, 3
"""How much larger the style sheet writes the name of a farm or region of many units, and in a small map."""
FEW_DOTS = 150
KM_PER_MILE = 1.609344


class Label(NamedTuple):
    x: float
    y: float
    name: str
    percent: float
    """NaN where it has no figure."""
    style: str
    """`on-dark`, `parent`, `small` or empty."""


@dataclass(frozen=True)
class PrintedMap:
    """Where each unit is drawn, in SVG coordinates. Any set of shades can colour it."""

    width: float
    height: float
    km_per_pixel: float
    outlines: pd.Series
    """Paths, indexed as the table of units is."""
    centres: pd.DataFrame
    """`x` and `y` of all the units that have a place."""

    @classmethod
    def of(cls, connection: Connection, units: pd.DataFrame) -> "PrintedMap | None":
        """For a `MapSnapshot.table`. None unless several units have a place."""
        if len(units := units.dropna(subset="longitude")) < 2:
            return None
        corners = pd.Series([units["west"].min(), units["east"].max()])
        (left, right), (top, bottom) = mercator(
            corners, pd.Series([units["north"].max(), units["south"].min()])
        )
        scale = 1 / max((right - left) / WIDTH, (bottom - top) / HEIGHT, 1e-9)
        width, height = (right - left) * scale, (bottom - top) * scale
        origin = [(WIDTH - width) / 2 + MARGIN, MARGIN]

        def placed(lon_lat: np.ndarray) -> np.ndarray:
            return (np.column_stack(mercator(*map(pd.Series, lon_lat.T))) - [left, top]) * scale + origin

        across = (units["east"] - units["west"]) * scale / 360
        ids = units.loc[across[across >= SMALLEST_SHAPE].nlargest(MAX_SHAPES).index, "unit_id"]
        stored = read_shapes(connection, ids.tolist(), 360 / scale / 3).reindex(ids)
        shapes = shapely.transform(shapely.from_wkb(stored.to_numpy(object)), placed)
        centres = pd.DataFrame(placed(units[["longitude", "latitude"]].to_numpy()), units.index, ["x", "y"])
        around_km = 2 * np.pi * EARTH_RADIUS_KM * np.cos(np.radians(units["latitude"].mean()))
        outlines = pd.Series(map(outline_path, shapes), ids.index, dtype=object)
        return cls(
            WIDTH + 2 * MARGIN, height + 2 * MARGIN + LABEL_HEIGHT, around_km / scale, outlines, centres
        )

    @property
    def has_few_dots(self) -> bool:
        """Few dots are drawn large."""
        return len(self.centres) - len(self.outlines) <= FEW_DOTS

    def shapes(self, shade: pd.Series) -> dict[int, str]:
        """One path of outlines for each shade."""
        return self.outlines.groupby(shade[self.outlines.index]).agg("".join).to_dict()

    def dots(self, shade: pd.Series) -> dict[int, str]:
        """One path for each shade, of the units that are too small to outline."""
        spots = (self.centres // 3 * 3).assign(shade=shade).drop(self.outlines.index).drop_duplicates()
        return {
            int(number): "".join(f"M{x:.0f} {y:.0f}h0" for x, y in rows[["x", "y"]].to_numpy())
            for number, rows in spots.groupby("shade")
        }

    def scale_bar(self, *, in_miles: bool) -> tuple[float, str]:
        """The length in pixels of a round distance, and its label."""
        per_pixel = self.km_per_pixel / (KM_PER_MILE if in_miles else 1)
        power = 10.0 ** np.floor(np.log10(most := per_pixel * WIDTH / 5))
        length = max(size * power for size in (1, 2, 5) if size * power <= most)
        return round(length / per_pixel, 1), f"{length:,g} {'mi' if in_miles else 'km'}"

    def small_labels(self, units: pd.DataFrame) -> list[Label]:
        """For a map a third as wide, whose colours are not those of the units' figures."""
        return [label._replace(percent=np.nan, style="small") for label in self.labels(units, SMALL_MAP_SIZE)]

    def labels(self, units: pd.DataFrame, size: float = 1) -> list[Label]:
        """As many names as fit, alerts and then the largest first. Many units are named by their parents."""
        units = units.join(self.centres, how="inner")
        outlined = units.index.isin(self.outlines.index)
        units["y"] += np.where(outlined, 0, LABEL_HEIGHT - 2)
        units["style"] = np.where(outlined & units["shade"].isin(DARK), "on-dark", "")
        if len(units) > UNITS_LABELLED_UP_TO and units["farm"].nunique() > 1:
            parents = units.groupby("farm")
            units = parents[["x", "y"]].median().assign(area_ha=parents["area_ha"].sum(), vs_trend_pct=np.nan)
            units = units.assign(name=units.index, style="parent", alarm=np.nan)
            size = max(size, PARENT_SIZE)
        placed: list[Label] = []
        first = units.sort_values(["alarm", "area_ha"], ascending=False, kind="stable").head(LABELS_TRIED)
        for row in first.itertuples():
            name = _shortened(row.name)
            label = Label(round(row.x, 1), round(row.y, 1), name, row.vs_trend_pct, row.style)
            if not any(_overlap(label, other, size) for other in placed):
                placed.append(label)
        return placed


def _shortened(name: str) -> str:
    """The end stays, since that often tells two names apart."""
    return name if len(name) <= NAME_LENGTH else f"{name[: NAME_LENGTH - NAME_END - 1]}…{name[-NAME_END:]}"


def _overlap(first: Label, second: Label, size: float) -> bool:
    width = CHARACTER_WIDTH * size * (max(len(first.name), 4) + max(len(second.name), 4))
    height = LABEL_HEIGHT * max(1, size / 2)
    return abs(first.x - second.x) < width / 2 and abs(first.y - second.y) < height

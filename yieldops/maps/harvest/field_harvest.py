"""One field's harvest in one season, from its raw points to its mean yield."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import shapely

from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.maps.grid import FieldGrid, harvested_cells
from yieldops.maps.harvest.cleaning import KEPT, REASONS, at_standard_moisture, clean
from yieldops.maps.harvest.placing import in_metres
from yieldops.season.crops import Crop
from yieldops.season.quantities import crop_factor

LEAST_COVER = 0.25
"""The share of a field's area that a harvest must cover to count as the field's yield."""
CALIBRATION_RANGE = (0.7, 1.4)
RAW_COLUMNS = {
    **dict.fromkeys(("longitude", "latitude", "seconds"), "float64"),
    "log": "int64",
    "date": "datetime64[us]",
    "header_down": "bool",
    **dict.fromkeys(("pass", "section", "duration_s", "distance_m", "swath_m", "elevation_m"), "float32"),
    **dict.fromkeys(("moisture_pct", "wet_kg_ha", "raw_kg_ha"), "float32"),
}
"""In the types that they are stored in, so that stored points clean exactly as fresh ones do."""


@dataclass(frozen=True)
class Harvest:
    points: pd.DataFrame
    """The points as given, with `yield_kg_ha`, `removed` and `area_m2`."""
    cells: pd.DataFrame
    yield_kg_ha: float
    """The area-weighted mean of the cleaned points, bounded by the logged mass. NaN if none is left."""
    harvested_ha: float
    field_ha: float
    delay_s: float

    @property
    def covers_field(self) -> bool:
        return self.yield_kg_ha >= 0 and self.harvested_ha >= LEAST_COVER * self.field_ha

    @property
    def removed_points(self) -> int:
        return int((self.points["removed"] != KEPT).sum())

    @property
    def reasons(self) -> dict[str, int]:
        """How many points were removed for each reason."""
        counts = self.points["removed"].value_counts()
        return {REASONS[code]: int(count) for code, count in counts.items() if code != KEPT}

    def calibrated(self, factor: float) -> Self:
        points, cells = (
            each.assign(yield_kg_ha=each["yield_kg_ha"] * factor) for each in (self.points, self.cells)
        )
        return replace(self, points=points, cells=cells, yield_kg_ha=self.yield_kg_ha * factor)


def standardised(points: pd.DataFrame, basis: str, crop_name: str, crop: Crop | None) -> pd.DataFrame:
    """Turn `logged` into `raw_kg_ha`, at the crop's standard moisture, and `wet_kg_ha`, as it was cut."""
    standard = crop.standard_moisture_pct if crop and not crop.is_weighed_fresh else None
    unit = basis.partition("_")[2]
    if (factor := crop_factor(unit, crop_name, crop)) is None:
        raise InputError(
            f"the yields are in bushels, and the weight of a bushel of {crop_name} is not known; "
            f"set kg_ha_per_bu_ac under [crops.{crop_name}] in the config"
            if unit == "bu_ac"
            else f"bales are of cotton, not of {crop_name}"
        )
    logged = points["logged"] * factor
    ones = pd.Series(1.0, points.index)
    drying = at_standard_moisture(ones, points["moisture_pct"], standard) if standard else 1
    wet, raw = (logged, logged * drying) if basis.startswith("wet") else (logged / drying, logged)
    lowest, highest = (crop or Crop()).plausible_kg_ha
    if not lowest / 4 <= (median := raw[raw > 0].median()) <= highest * 1.25:
        raise InputError(
            f"a median yield of {median:,.0f} kg/ha is not plausible for {crop_name}; check the "
            "crop and the unit" + hint(" (--crop, --yield-unit)", "crop", "yield_unit")
        )
    return points.assign(raw_kg_ha=raw, wet_kg_ha=wet)[list(RAW_COLUMNS)].astype(RAW_COLUMNS)


def merged(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A field's stored points with new ones. A recording that is brought again replaces its old copy."""
    others = without_copies(stored, new)
    both = pd.concat([others, new.assign(log=new["log"] + others["log"].to_numpy().max(initial=-1) + 1)])
    return both.assign(log=pd.factorize(both["log"])[0]).reset_index(drop=True)


def without_copies(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The `stored` points, without the recordings that are mostly among the `new` ones."""
    stored = stored.astype(RAW_COLUMNS)
    again = pd.Series(np.isin(_positions(stored), _positions(new)), stored.index)
    return stored[again.groupby(stored["log"]).transform("mean") < 0.5]


def _positions(points: pd.DataFrame) -> np.ndarray:
    """One number for each position, to a millionth of a degree."""
    longitude, latitude = (
        (points[name] * 1e6).round().to_numpy(np.int64) for name in ("longitude", "latitude")
    )
    return longitude * 2**30 + latitude


def process(points: pd.DataFrame, boundary: shapely.Geometry) -> Harvest:
    """Clean a field's standardised points and grid them."""
    grid = FieldGrid.of(boundary)
    x, y = in_metres(points, grid.crs).T
    precise = points.astype({name: float for name, kind in RAW_COLUMNS.items() if kind == "float32"})
    cleaned = clean(precise.assign(x=x, y=y, inside=shapely.contains_xy(grid.outline, x, y)))
    points = points.assign(yield_kg_ha=cleaned.kg_ha, removed=cleaned.removed, area_m2=cleaned.area_m2)
    cut_m2 = points["area_m2"][points["header_down"] & (points["raw_kg_ha"] > 0)].sum()
    cells, field_ha = harvested_cells(grid, points), grid.outline.area / 1e4
    return Harvest(points, cells, cleaned.mean_kg_ha, min(cut_m2 / 1e4, field_ha), field_ha, cleaned.delay_s)


def calibration(harvests: list[Harvest], weighed_kg: float) -> float:
    """The factor that brings all the grain that the monitor logged to what the scale weighed."""
    logged_kg = sum((each.points["wet_kg_ha"] * each.points["area_m2"]).sum() for each in harvests) / 1e4
    factor = weighed_kg / logged_kg
    if not CALIBRATION_RANGE[0] <= factor <= CALIBRATION_RANGE[1]:
        raise InputError(
            f"the monitor logged {logged_kg / 1000:,.1f} t, too far from the weighed "
            f"{weighed_kg / 1000:,.1f} t; check its unit, and that it is for this ground"
        )
    return float(factor)

"""A field's map as of a day: yield where a model has shown skill, and relative vigour otherwise."""

from dataclasses import dataclass, fields
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from geopandas import GeoDataFrame

from yieldops.maps.grid import FieldGrid
from yieldops.maps.model.cells import cell_table
from yieldops.maps.model.map_model import MapModel
from yieldops.maps.model.observations import CellObservation
from yieldops.maps.model.predictors import FieldSeason, greenness, index_of
from yieldops.maps.output.zones import Zone, weak_zones

VIGOUR_WINDOW = timedelta(days=21)
RIPENING_STAGE = 45
"""Days before the usual harvest. Later than this, a pale canopy may only be riper."""
LEAST_CANOPY_NDVI = 0.3
LEAST_PREDICTORS = 0.5


@dataclass(frozen=True)
class FieldMap:
    kind: Literal["yield", "vigour"]
    grid: FieldGrid
    values: np.ndarray
    """By cell: kg/ha, or percent of the field's median."""
    observations: list[CellObservation]
    scale: float | None = None
    """The factor that brought the model's mean to the field's forecast."""

    @cached_property
    def zones(self) -> list[Zone]:
        return weak_zones(self.grid, self.values)

    @property
    def label(self) -> str:
        return "predicted yield" if self.kind == "yield" else "relative vigour"

    @property
    def scenes(self) -> list[str]:
        return [key for obs in self.observations for key in obs.scenes]

    def zone_table(self) -> GeoDataFrame:
        table = pd.DataFrame(map(vars, self.zones), columns=[field.name for field in fields(Zone)])
        table.insert(0, "rank", np.arange(len(table)) + 1)
        return GeoDataFrame(table.drop(columns="shape"), geometry=list(table["shape"]), crs=4326)


def yield_map(
    field: FieldSeason, as_of: date, model: MapModel, forecast_kg_ha: float | None
) -> FieldMap | None:
    """None where the model has no skill within fields, or the field lacks what the model reads."""
    observations = field.growing(as_of)
    if not observations or not model.skill["r2_within_fields"] > 0 or field.crop not in model.crop_means:
        return None
    cells = cell_table(field, as_of)
    if cells[model.predictors].iloc[0].notna().mean() < LEAST_PREDICTORS:
        return None
    values = model.predict(cells)
    scale = forecast_kg_ha / float(values.mean()) if forecast_kg_ha and values.any() else None
    return FieldMap("yield", field.grid, values * (scale or 1), field.seen(as_of), scale)


def is_green(obs: CellObservation) -> bool:
    return greenness(obs) >= LEAST_CANOPY_NDVI


def vigour_map(field: FieldSeason, as_of: date) -> FieldMap | None:
    """The canopy of the last three clear weeks before ripening, against the field's median."""
    green = [obs for obs in field.growing(as_of) if is_green(obs)]
    green = [obs for obs in green if obs.day <= field.stage_day(RIPENING_STAGE)] or green
    if not green:
        return None
    observations = [obs for obs in green if obs.day >= green[-1].day - VIGOUR_WINDOW]
    # RDVI keeps rising in a closed canopy, where NDVI levels off.
    seen = np.ma.masked_invalid([index_of(obs, "rdvi") for obs in observations])
    relative = (seen / np.ma.median(seen, axis=1, keepdims=True)).mean(axis=0)
    return FieldMap("vigour", field.grid, 100 * relative.filled(np.nan), observations)

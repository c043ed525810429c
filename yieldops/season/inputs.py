"""The tables that features, forecasts and alerts are computed from.

Units are named by their `unit` text throughout. Dates are `datetime64`; a missing number is NaN. Tables
with `known_on` hold every revision, in the order of recording; `latest_known` picks those that count.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from yieldops.season.as_of import latest_revisions
from yieldops.season.calendars import Calendar
from yieldops.season.crops import Crop

WEATHER_COLUMNS = (
    "tmax_c",
    "tmin_c",
    "precip_mm",
    "radiation_mj_m2",
    "wind_m_s",
    "humidity_pct",
    "vpd_kpa",
    "et0_mm",
    "soil_moisture_m3_m3",
)


@dataclass(frozen=True)
class Ancestors:
    """The regions above a group's units, and their series. Both tables are as those of `Inputs`."""

    units: pd.DataFrame
    observations: pd.DataFrame


@dataclass(frozen=True)
class Inputs:
    """What is known about the units of one kind that grow one crop on one calendar."""

    crop: Crop
    calendar: Calendar
    units: pd.DataFrame
    """Indexed by `unit`, sorted: `name`, `kind`, `parent`, `latitude`, `longitude`, `area_ha`, `cell`.

    A field's `parent` is its farm if it has one. If any unit's irrigation is known, there is `irrigated`.
    There may be `soil_water_mm`: the water that plants can draw from the top 1.5 m of a full soil.
    """
    seasons: pd.DataFrame
    """One row for each year in which a unit grows this crop: `unit`, `year`, `sown_on`, `harvested_on`.

    Each date is known from that day on.
    """
    yields: pd.DataFrame
    """`unit`, `year`, `known_on`, `yield_kg_ha`, `harvested_ha`."""
    observations: pd.DataFrame
    """`unit`, `date`, `known_on`, `sensor`, `clear_fraction`, `pixels`, then one column per series.

    Imported rows have the sensor `imported` and no clear fraction or pixel count. `unit` and `sensor` may
    be categories.
    """
    weather: pd.DataFrame
    """`cell`, `date`, `known_on`, then `WEATHER_COLUMNS`. Units point to their `cell`."""
    features: pd.DataFrame
    """Imported features: `unit`, `year`, `known_on`, then one column per feature."""
    ancestors: Ancestors | None = None
    """For regions, where any region above them has a series."""
    radar: pd.DataFrame | None = None
    """As `observations`: backscatter, with a sensor for each orbit, and the NDVI estimated from it."""


def with_observations_from(inputs: Inputs, year: int) -> Inputs:
    """Without the observations of the seasons before `year`."""
    is_kept = inputs.observations["date"] >= pd.Timestamp(inputs.calendar.start(year))
    return inputs if is_kept.all() else replace(inputs, observations=inputs.observations[is_kept])


def is_irrigated(units: pd.DataFrame) -> np.ndarray:
    """Which units are known to be irrigated."""
    if "irrigated" not in units:
        return np.zeros(len(units), bool)
    return units["irrigated"].to_numpy(bool, na_value=False)


def latest_known(table: pd.DataFrame, keys: list[str], day: date) -> pd.DataFrame:
    """For each value of `keys`, the row with the latest revision known on `day`, in order of `known_on`."""
    key = table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    rows = latest_revisions(key, table["known_on"].to_numpy("datetime64[us]"), np.datetime64(day))
    return table.iloc[np.sort(rows)].sort_values("known_on", kind="stable")

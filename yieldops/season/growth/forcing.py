"""A season's daily weather as the growth model needs it. Equation numbers are those of FAO-56.

Missing sunshine comes from the day's range of temperature (50), and missing reference evapotranspiration
from sunshine and temperature (Hargreaves, 52). The responses to temperature are those of Zhao et al. (2019).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from yieldops.season.crops import Crop
from yieldops.season.phenology import daily_degree_days
from yieldops.season.weather.daily import BALANCE_DAYS, DailyWeather
from yieldops.season.weather.fao56 import top_of_atmosphere_mj_m2

COLUMNS = ("tmax_c", "tmin_c", "precip_mm", "radiation_mj_m2", "et0_mm")
USUAL_CLEARNESS = 0.5
"""The share of extraterrestrial radiation that reaches the ground if the sun shines for half the day (35)."""
USUAL_EXTRATERRESTRIAL_MJ_M2 = 37.0
"""Of a growing season, for a unit with no latitude."""
FROST_C, FROST_LOSS_PER_C = -2.0, 0.1
"""An assumption: a night at the sensitive stage costs a tenth of the grain for each degree below -2 °C."""
FALLOW_COEFFICIENT = 0.5
"""The share of ET0 that bare soil loses before the season."""
COVERAGE = 0.8


class Forcing(NamedTuple):
    """Arrays of days by years by weather cells, from the season's start. NaN is unknown."""

    sunshine: np.ndarray
    """As a multiple of that under `USUAL_CLEARNESS`."""
    growth_rate: np.ndarray
    """From 0 to 1, by the day's mean temperature."""
    rain_mm: np.ndarray
    et0_mm: np.ndarray
    degree_days: np.ndarray
    heat_survival: np.ndarray
    frost_survival: np.ndarray
    """These two are the shares of the grain that the day would leave, were it a sensitive one."""
    recharge_mm: np.ndarray
    """One row: what the soil gained over the three months before the season."""

    @classmethod
    def of(cls, daily: DailyWeather, latitude: np.ndarray, crop: Crop) -> Self:
        """One year, from weather that starts `BALANCE_DAYS` before the season, and each cell's latitude."""
        tmax, tmin, rain, measured, et0 = (daily.columns[name].T for name in COLUMNS)
        top = extraterrestrial_mj_m2(latitude, daily.first, len(tmax))
        sunshine = np.where(
            np.isnan(measured), top * np.minimum(0.16 * np.sqrt(abs(tmax - tmin)), 0.75), measured
        )
        mean = (tmax + tmin) / 2
        et0 = np.where(np.isnan(et0), np.maximum(0.0135 * 0.408 * (mean + 17.8) * sunshine, 0), et0)
        gain = (rain - FALLOW_COEFFICIENT * et0)[:BALANCE_DAYS]
        is_known = np.isfinite(gain).mean(axis=0) >= COVERAGE
        days = (
            sunshine / np.maximum(USUAL_CLEARNESS * top, 0.1),
            _ramp(mean, *crop.growth_c),
            rain,
            et0,
            daily_degree_days(daily, crop).T,
            1 - _ramp(tmax, *crop.sterility_c),
            1 - np.clip((FROST_C - tmin) * FROST_LOSS_PER_C, 0, 0.9),
        )
        recharge = np.where(is_known, np.nansum(gain, axis=0), np.nan)[None]
        return cls(
            *(
                np.ascontiguousarray(each[:, None], np.float32)
                for each in (*(d[BALANCE_DAYS:] for d in days), recharge)
            )
        )

    @classmethod
    def stack(cls, years: Sequence[Self]) -> Self:
        """Several years' forcing in one."""
        return cls(*(np.concatenate(each, axis=1) for each in zip(*years, strict=True)))

    def as_array(self) -> np.ndarray:
        """The arrays, one after another."""
        return np.concatenate(self)

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        return cls._make([*np.split(array[:-1], len(cls._fields) - 1), array[-1:]])

    def of_cells(self, cell: np.ndarray) -> Self:
        """A column for each of these cells."""
        return type(self)(*(each.take(cell, axis=-1) for each in self))

    def filled(self, other: Self) -> Self:
        """With `other`'s values where this has none."""
        return type(self)(
            *(np.where(np.isnan(own), theirs, own) for own, theirs in zip(self, other, strict=True))
        )

    def is_complete(self) -> np.ndarray:
        """Years by cells: which have rain and evapotranspiration on nearly every day."""
        return np.isfinite(self.rain_mm + self.et0_mm).mean(axis=0) >= COVERAGE


def extraterrestrial_mj_m2(latitude: np.ndarray, first_day: int, days: int) -> np.ndarray:
    """Days by places."""
    degrees, place = np.unique(np.round(latitude, 1), return_inverse=True)
    day_of_year = (np.arange(first_day, first_day + days) % 365.25 + 1)[:, None]
    top = np.nan_to_num(top_of_atmosphere_mj_m2(degrees, day_of_year), nan=USUAL_EXTRATERRESTRIAL_MJ_M2)
    return top.astype(np.float32).take(place, axis=1)


def _ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((values - start) / (end - start), 0, 1)

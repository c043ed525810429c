"""A season's clear observations, and the crop's progress from sowing to maturity on each day."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from yieldops.common.names import positions
from yieldops.season.canopy.observations import (
    GREENNESS_SERIES,
    ObservationReader,
    Observations,
    last_of_each,
)
from yieldops.season.canopy.smoothing import mean_where_covered
from yieldops.season.crops import Crop
from yieldops.season.given_dates import given_harvest, given_sowing
from yieldops.season.harvest_dates import confirmed, cut_days, until_cut
from yieldops.season.inputs import Inputs
from yieldops.season.phenology import (
    GREEN_UP_LAG_DAYS,
    LATEST_GREEN_UP,
    Development,
    daily_degree_days,
    degree_days_start,
    develop,
)
from yieldops.season.radar.names import ESTIMATE
from yieldops.season.radar.seasons import Estimates, RadarSeason, read_radar_season
from yieldops.season.sowing import BARE_NDVI
from yieldops.season.span import Span
from yieldops.season.weather.daily import DailyWeather, WeatherReader

DRYING_DAYS = 20
"""From maturity to the usual harvest."""
SNOW_NDVI = 0.08
"""No crop or soil is less green than this; snow, thick cloud and water are."""
WATER_BELOW = {1: -0.1, 2: 0.0, 3: SNOW_NDVI}
"""Observations in a row → the NDVI that they must stay under to be standing water, and not cloud."""
SNOWLESS_C, SNOWLESS_DAYS = 10.0, 7
"""No snow lies after this many days whose maxima average this."""
THAW_DAYS = 45
"""Without weather, a winter crop may be under snow until this long after its spring begins."""
SHADED_NDVI, SHADED_EVI_SHARE = 0.5, 0.5
"""Shadow leaves NDVI high but takes away the brightness that EVI depends on."""


class ProgressCurve:
    """Progress from sowing (0) to maturity (1), by degree days.

    A day without weather counts as it did in the other cells or, failing that, as in a usual season.
    """

    def __init__(self, daily: DailyWeather, crop: Crop, span: Span, last: int) -> None:
        days = np.arange(daily.first, last + 1)
        rate = np.full((len(daily.columns["tmax_c"]), len(days)), np.nan)
        if crop.stages:
            warmth = daily_degree_days(daily, crop)
            rate[:, : warmth.shape[1]] = warmth / max(crop.stages.values())
        fallback = mean_where_covered(rate.T, 0)
        fallback = np.where(np.isnan(fallback), _usual_rate(days, crop, span), fallback)
        self._first = daily.first
        self._total = np.where(np.isnan(rate), fallback, rate).cumsum(axis=1)

    def at(self, cell: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        """Cumulative progress in a weather cell on a day. Subtract its value at sowing."""
        return self._total[cell, np.clip(day - self._first, 0, self._total.shape[1] - 1).astype(int)]


def _usual_rate(days: np.ndarray, crop: Crop, span: Span) -> np.ndarray:
    """Progress per day: constant for a summer crop; for a winter crop, rising from 0 at midwinter."""
    ripe = span.harvest - DRYING_DAYS
    if crop.overwinters and ripe > span.midwinter:
        return 2 * np.maximum(days - span.midwinter, 0) / (ripe - span.midwinter) ** 2
    return np.full(len(days), 1 / max(ripe - span.sowing, DRYING_DAYS))


@dataclass(frozen=True)
class CanopySeason:
    """One year of the units that grew the crop, numbered by their place in `unit_rows`."""

    span: Span
    unit_rows: np.ndarray
    """Each unit's row in `Inputs.units`."""
    observations: dict[str, Observations]
    """With radar, `radar_ndvi` is the clear NDVI together with the `estimates`."""
    development: Development
    harvested: np.ndarray
    cut_green: np.ndarray
    still_bare: np.ndarray
    """Seen bare with no sowing date, so taken to be sown as late as it may be."""
    late_by: np.ndarray
    """The progress that a winter crop lost by being sown after the usual day."""
    curve: ProgressCurve
    cell: np.ndarray
    origin: np.ndarray
    snowless: np.ndarray
    """Cells by days from the season's start."""
    radar: RadarSeason | None
    estimates: Estimates | None

    def progress(self, unit: np.ndarray, day: np.ndarray | int) -> np.ndarray:
        return self.curve.at(self.cell[unit], day) - self.origin[unit]


def read_seasons(inputs: Inputs, as_of: date, years: range, reader: ObservationReader) -> list[CanopySeason]:
    """Some years of the units that grow the crop now, as known on `as_of`. Empty past years are left out."""
    year_now = inputs.calendar.year_of(as_of)
    wanted = inputs.seasons[inputs.seasons["year"].isin([*years, year_now])]
    wanted = wanted.assign(at=positions(wanted["unit"], inputs.units.index)).sort_values("at")
    wanted = wanted[(wanted["at"] >= 0) & wanted["at"].isin(wanted.loc[wanted["year"] == year_now, "at"])]
    weather = WeatherReader(inputs)
    return [
        _read_season(grown, Span.of(inputs.calendar, year, as_of), inputs, reader, weather)
        for year in years
        if len(grown := wanted[wanted["year"] == year]) or year == year_now
    ]


def _read_season(
    grown: pd.DataFrame, span: Span, inputs: Inputs, reader: ObservationReader, weather: WeatherReader
) -> CanopySeason:
    at, crop = grown["at"].to_numpy(), inputs.crop
    cell, of_fields = weather.cell_of_unit[at], reader.is_field.all()
    rows = reader.clear_rows(span.start, span.last, span.cutoff, at)
    daily = weather.read(span.start, span.last, span.cutoff, ("tmax_c", "tmin_c"))
    snowless = _snowless(daily, crop, span)
    is_snowless = snowless[
        weather.cell_of_unit[reader.revisions.owner[rows]], reader.revisions.day[rows] - span.start
    ]
    obs = {
        series: replace(seen, value=seen.value.clip(0))
        for series, seen in reader.read_all(
            rows[~_missed_by_mask(reader, rows, is_snowless)], at, GREENNESS_SERIES
        )
    }
    given = given_sowing(grown, obs, span, of_fields=of_fields)
    harvest = given_harvest(grown, obs, np.nan_to_num(given, nan=span.sowing), span, of_fields=of_fields)
    obs = until_cut(obs, harvest)
    radar = read_radar_season(inputs, span, at)
    estimates = radar.estimates(obs) if radar else None
    filled = estimates.added_to(obs) if estimates else obs
    if inputs.radar is not None and "ndvi" in filled:
        obs[ESTIMATE] = filled["ndvi"]
    development = develop(given, filled, cell, daily, crop, span)
    bare, cut = np.zeros(len(at), bool), cut_days(obs, development.sown, span)
    if ndvi := filled.get("ndvi"):
        ndvi = ndvi.where(ndvi.day <= span.at(LATEST_GREEN_UP))
        bare = last_of_each(ndvi.unit, ndvi.value, len(at)) < BARE_NDVI

    still_bare = bare & (development.source == "calendar") & (not crop.overwinters)
    latest_sowing = max(span.sowing, min(span.last, span.at(LATEST_GREEN_UP)) - GREEN_UP_LAG_DAYS)
    sown = np.where(still_bare, latest_sowing, development.aligned)
    curve = ProgressCurve(daily, crop, span, max(span.last, span.harvest))
    late_by = np.maximum(curve.at(cell, sown) - curve.at(cell, span.sowing), 0) * crop.overwinters
    origin = curve.at(cell, degree_days_start(sown, crop, span))
    return CanopySeason(
        span,
        at,
        until_cut(obs, cut),
        development,
        harvest <= span.cutoff,
        np.isfinite(confirmed(cut, obs)),
        still_bare,
        late_by,
        curve,
        cell,
        origin,
        snowless,
        radar,
        estimates,
    )


def _snowless(daily: DailyWeather, crop: Crop, span: Span) -> np.ndarray:
    """Cells by days: whether no snow can lie, by the weather or else by the time of year."""
    recent = pd.DataFrame(daily.columns["tmax_c"].T).rolling(SNOWLESS_DAYS, min_periods=3).mean().to_numpy().T
    thaw = span.spring + THAW_DAYS if crop.overwinters else span.sowing
    return np.where(np.isnan(recent), np.arange(span.start, span.last + 1) >= thaw, recent >= SNOWLESS_C)


def _missed_by_mask(reader: ObservationReader, rows: np.ndarray, is_snowless: np.ndarray) -> np.ndarray:
    """Snow, thick cloud and shadow that the scene's own mask let through.

    Where no snow can lie, a field whose NDVI stays that low is flooded, and its observations are kept.
    """
    ndvi, evi = (
        reader.revisions.values(series, rows) if series in reader.series else np.full(len(rows), np.nan)
        for series in ("ndvi", "evi")
    )
    # A region's pixels are many and mixed: no shadow covers them, and their EVI is always low.
    of_field = reader.is_field[reader.revisions.owner[rows]]
    is_low = ndvi < SNOW_NDVI
    is_water = is_snowless & of_field & is_low
    if is_water.any():
        is_water &= _stays_low(ndvi, reader.revisions.owner[rows], reader.revisions.day[rows])
    return (is_low & ~is_water) | (of_field & (ndvi > SHADED_NDVI) & (evi < SHADED_EVI_SHARE * ndvi))


def _stays_low(ndvi: np.ndarray, owner: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Which rows, sorted by owner and day, are part of a run that `WATER_BELOW` takes for water."""
    stays = np.zeros(len(ndvi), bool)
    for days, limit in WATER_BELOW.items():
        below = ndvi < limit
        run = np.cumsum(np.append(True, (below[1:] != below[:-1]) | (owner[1:] != owner[:-1])))
        stays[below] |= pd.Series(day[below]).groupby(run[below]).transform("nunique").to_numpy() >= days
    return stays

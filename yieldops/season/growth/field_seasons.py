"""The growth model's account of every season of a group of fields, from what was known at the time.

Seasons are built oldest first. Each is built as it stood on the day of the season that is asked for, and
again once it was over. Only finished seasons add to the normals of later ones.

Columns, where "log" is a natural logarithm:

    canopy                 log of the yield in kg/ha that the canopy gives under average weather
    sunshine ... frost     logs of the weather's factors; with `canopy` they add up to the log of the yield
    normal.*               the same for the field's normal season
    assumed_canopy         `canopy` before it is observed: the normal or, in a first season, the standard one
    normal_seasons         how many of the field's own seasons its normal canopy rests on
    unobserved             the share of the season's light that falls where the canopy is assumed
    unknown_weather        the share that falls on days whose weather is not known
    assumed_weather        the same where no past year stands in either, and weather has no effect
    has_*                  1 if the field has a canopy, radar estimates, weather or imported features; if
                           any field has a canopy (neighbours); and if any has one from a finished season
    ignores_*              1 if the field was given a `sown_on` or `harvested_on` that cannot be right
    grain_filled           the share of the harvest index that the canopy lasted to fill; part of `canopy`
    peak_cover             the canopy's highest cover
    weather_variance, dry, normal, wet, stress_from (a day number): as `finish` gives them
    feature.*              other things that harvests may turn out to depend on
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from yieldops.common.names import among, positions
from yieldops.season.canopy.observations import ObservationReader
from yieldops.season.features import first_year
from yieldops.season.growth.canopy import (
    EXTINCTION,
    step_days,
)
from yieldops.season.growth.field_canopies import read_canopies
from yieldops.season.growth.finish import MOST_YEARS, PastWeather
from yieldops.season.growth.forcing import COLUMNS, Forcing
from yieldops.season.growth.normals import Normal, NormalCanopy
from yieldops.season.growth.season_columns import Columns, simulate_fields
from yieldops.season.growth.simulation import WEATHER_FACTORS, GrowingSites
from yieldops.season.inputs import Inputs, with_observations_from
from yieldops.season.span import Span
from yieldops.season.weather.daily import BALANCE_DAYS, WeatherReader

FACTORS = ("canopy", *WEATHER_FACTORS)
FEATURE = "feature."
PEAK_LEAF_AREA = f"{FEATURE}lai.peak"


class FieldSeasons(NamedTuple):
    """Both tables are indexed by `unit` and `year`."""

    finished: pd.DataFrame
    """Earlier seasons, as they were known just before the next one began."""
    under_way: pd.DataFrame
    """The season under way, and those that are replayed, each at the same point of its year."""


class EarlierSeasons(NamedTuple):
    """What finished seasons add to the one under way. It is the same in every week of that season."""

    finished: pd.DataFrame
    """As `FieldSeasons.finished`."""
    sensor_offsets: pd.DataFrame
    cover: np.ndarray
    canopy: np.ndarray
    """These two are the `sums` of the fields' normals."""
    weather: np.ndarray
    """Each year's `Forcing.as_array`."""


def build_field_seasons(inputs: Inputs, as_of: date, replayed: Container[int] = ()) -> FieldSeasons:
    """The seasons up to the one under way on `as_of`, and the years in `replayed` as they stood then."""
    earlier, (replays,) = build_earlier_seasons(inputs, [as_of], replayed)
    return joined(earlier, replays, build_season_under_way(inputs, as_of, earlier))


def build_earlier_seasons(
    inputs: Inputs, days: Sequence[date], replayed: Container[int] = (), sample: pd.Index | None = None
) -> tuple[EarlierSeasons, list[pd.DataFrame]]:
    """The seasons before that of `days`, and for each day the `replayed` years as they stood at that point.

    Years are replayed for the fields in `sample`, or without one for all.
    """
    calendar, builder, seasons = inputs.calendar, _Builder(inputs), _by_position(inputs)
    year_now = calendar.year_of(days[0])
    no_season = builder.under_way(seasons[:0], Span.of(calendar, year_now, days[0]))
    finished, replays = [no_season], [[no_season] for _ in days]
    for year in range(first_year(inputs, seasons, year_now), year_now):
        grown = seasons[seasons["year"] == year]
        wanted = grown if sample is None else grown[among(grown["unit"], sample)]
        if len(wanted) and year in replayed:
            for day, tables in zip(days, replays, strict=True):
                span = Span.of(calendar, year, calendar.same_day(day, year))
                tables.append(builder.under_way(wanted, span))
        finished += builder.finished(grown, Span.of(calendar, year, calendar.start(year + 1) - timedelta(1)))
    return builder.earlier_seasons(pd.concat(finished)), [pd.concat(tables) for tables in replays]


def build_season_under_way(inputs: Inputs, as_of: date, earlier: EarlierSeasons) -> pd.DataFrame:
    """Its table. No earlier season's observations or weather are read."""
    year = inputs.calendar.year_of(as_of)
    seasons = _by_position(replace(inputs, seasons=inputs.seasons[inputs.seasons["year"] == year]))
    builder = _Builder(with_observations_from(inputs, year), earlier)
    return builder.under_way(seasons, Span.of(inputs.calendar, year, as_of))


def joined(earlier: EarlierSeasons, *under_way: pd.DataFrame) -> FieldSeasons:
    """With every feature of the seasons under way also in the finished ones."""
    so_far = pd.concat(under_way)
    return FieldSeasons(pd.concat([so_far.iloc[:0], earlier.finished]), so_far)


def _by_position(inputs: Inputs) -> pd.DataFrame:
    """The seasons, sorted by their unit's position `at`."""
    seasons = inputs.seasons.assign(at=positions(inputs.seasons["unit"], inputs.units.index))
    return seasons[seasons["at"] >= 0].sort_values("at")


class _Builder:
    def __init__(self, inputs: Inputs, earlier: EarlierSeasons | None = None) -> None:
        self._inputs, units, calendar = inputs, inputs.units, inputs.calendar
        _, offsets, cover, canopy, weather = earlier or (None, None, None, None, ())
        self._observations, self._weather = ObservationReader(inputs, offsets), WeatherReader(inputs)
        # The longest that the season can be, so that all years have arrays of one length.
        self._days = max((calendar.end(year) - calendar.start(year)).days for year in range(2000, 2005)) + 1
        self._sites = GrowingSites.of(units, self._weather.cell_of_unit, inputs.crop)
        place = 2 * pd.factorize(units["parent"], use_na_sentinel=False)[0] + self._sites.irrigated
        self._normal_cover = Normal(place, len(step_days(0, self._days)), sums=cover)
        self._normal_canopy = NormalCanopy(place, sums=canopy)
        self._past_years = [Forcing.from_array(year) for year in weather]

    def earlier_seasons(self, finished: pd.DataFrame) -> EarlierSeasons:
        return EarlierSeasons(
            finished,
            self._observations.learned_offsets(),
            self._normal_cover.sums,
            self._normal_canopy.sums,
            np.array([year.as_array() for year in self._past_years[-MOST_YEARS:]]),
        )

    def finished(self, grown: pd.DataFrame, span: Span) -> list[pd.DataFrame]:
        """The season's table, if any field grew the crop. It then counts towards the normals."""
        weather, tables = self._forcing(span), []
        if len(grown):
            at = grown["at"].to_numpy()
            columns, cover = self._simulate(grown, span, self._observations, weather, None)
            is_seen = columns["unobserved"] < 0.5
            self._normal_cover.add(at[is_seen], cover[is_seen])
            self._normal_canopy.add(at[is_seen], np.exp(columns["canopy"][is_seen]))
            tables.append(self._table(grown, columns))
        if weather.is_complete().any():
            self._past_years.append(weather)
        return tables

    def under_way(self, grown: pd.DataFrame, span: Span) -> pd.DataFrame:
        past = PastWeather.of(self._past_years)
        columns, _ = self._simulate(grown, span, self._observations.copy(), self._forcing(span), past)
        return self._table(grown, columns)

    def _forcing(self, span: Span) -> Forcing:
        first, last = span.start - BALANCE_DAYS, span.start + self._days - 1
        days = self._weather.read_with_outlook(first, last, span.cutoff, COLUMNS)
        return Forcing.of(days, self._sites.cell_latitudes(self._weather.cells), self._inputs.crop)

    def _simulate(
        self,
        grown: pd.DataFrame,
        span: Span,
        reader: ObservationReader,
        weather: Forcing,
        past: PastWeather | None,
    ) -> tuple[Columns, np.ndarray]:
        """The season's columns, and its cover as fields by steps."""
        crop, at = self._inputs.crop, grown["at"].to_numpy()
        has_past = self._normal_canopy.has_past
        canopies = read_canopies(
            self._inputs, grown, span, self._days, reader, weather, self._sites.cell[at], self._normal_cover
        )

        columns = simulate_fields(
            crop, span, canopies, self._sites.take(at), weather, past, with_standard=not has_past
        )
        self._normal_canopy.fill(columns, at, canopies.observed.max(axis=1) > 0)
        peak = np.where(columns["has_canopy"], canopies.cover.max(axis=1), np.nan)
        columns |= {FEATURE + name: values for name, values in canopies.features.items()}
        # Leaf area goes on rising where cover and NDVI level off.
        columns |= {"peak_cover": peak, PEAK_LEAF_AREA: -np.log(1 - peak) / EXTINCTION}
        return columns | canopies.flags, canopies.cover

    def _table(self, grown: pd.DataFrame, columns: Columns) -> pd.DataFrame:
        return pd.DataFrame(columns, pd.MultiIndex.from_frame(grown[["unit", "year"]]), dtype=float)

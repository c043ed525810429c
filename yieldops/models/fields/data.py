"""All that the model learns from and forecasts from, for one group of fields on one day."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from yieldops.common.hashes import content_hash
from yieldops.common.names import among
from yieldops.models.data.history import MEMORY_YEARS, known_yields
from yieldops.models.data.outliers import flag_outliers
from yieldops.models.data.places import clusters
from yieldops.models.fields.fitting import is_weather
from yieldops.models.fields.official import OfficialYields, departure
from yieldops.models.fields.projection import Past
from yieldops.models.forecast.forecasts import HIGH
from yieldops.models.forecast.reported import known_harvests
from yieldops.models.validation.scores import VALIDATION_SEASONS
from yieldops.season.crops import Crop
from yieldops.season.features import build_panel
from yieldops.season.growth.field_seasons import FieldSeasons, build_field_seasons
from yieldops.season.inputs import Inputs, is_irrigated, with_observations_from
from yieldops.season.panel import Panel

MOST_UNITS = 1000
"""A larger group's earlier seasons are replayed for a sample of so many fields."""
AREA_DEGREES = 0.1
"""Fields in one such square of latitude and longitude tend to share soil and climate."""


def field_panel(inputs: Inputs, as_of: date) -> Panel:
    """What the field model reads of a panel: of earlier seasons, only harvests and imported features."""
    year, seasons = inputs.calendar.year_of(as_of), inputs.seasons
    needed = replace(inputs, seasons=seasons if len(inputs.features) else seasons[seasons["year"] == year])
    return build_panel(with_observations_from(needed, year), as_of)


def replayed_years(panel: Panel) -> list[int]:
    """Seasons with a harvest are replayed to test the model, and recent ones to project its inputs."""
    harvested = (int(year) for year in panel.yields["year"].unique() if year >= panel.year - MEMORY_YEARS)
    return sorted({*harvested, *range(panel.year - VALIDATION_SEASONS, panel.year)} - {panel.year})


def replayed_sample(panel: Panel) -> pd.Index | None:
    """The fields that a large group's earlier seasons are replayed for. None stands for all."""
    if len(panel.units) <= MOST_UNITS:
        return None
    harvested = among(panel.units.index, panel.yields["unit"])
    return _sample(panel.units[harvested]).union(_sample(panel.units[~harvested]))


@dataclass(frozen=True)
class FieldData:
    panel: Panel
    seasons: FieldSeasons
    official: OfficialYields | None
    physics_error: float | None
    """The crop's, or None for a generic one."""
    sample: pd.Index | None = None
    """The fields that a large group is tested on. They share their seasons with the rest anyway."""

    @classmethod
    def simulate_seasons(cls, inputs: Inputs, panel: Panel, official: OfficialYields | None = None) -> Self:
        """With every field's earlier seasons replayed."""
        seasons = build_field_seasons(inputs, panel.as_of, replayed_years(panel))
        return cls.of(inputs.crop, panel, seasons, official, None)

    @classmethod
    def of(
        cls,
        crop: Crop,
        panel: Panel,
        seasons: FieldSeasons,
        official: OfficialYields | None,
        sample: pd.Index | None,
    ) -> Self:
        seasons = FieldSeasons(*(_with_farm_weather(table, panel.units) for table in seasons))
        is_generic = None in (crop.harvest_index, crop.standard_moisture_pct)
        return cls(panel, seasons, official, None if is_generic else crop.physics_error, sample)

    def sampled(self) -> Self:
        """With the fields of `sample` alone."""
        assert self.sample is not None
        seasons = FieldSeasons(*(table[table.index.isin(self.sample, "unit")] for table in self.seasons))
        panel = replace(self.panel, yields=self.panel.yields[among(self.panel.yields["unit"], self.sample)])
        return replace(self, panel=panel, seasons=seasons, sample=None)

    def harvests(self, year: int) -> pd.Series:
        """By unit and year, the yields that season `year` could learn from, without the implausible."""
        known = known_yields(self.panel, year)
        return known[~flag_outliers(known)].set_index(["unit", "year"])["yield_kg_ha"].astype(float)

    def early_harvests(self, year: int) -> pd.Series:
        """By unit, the yields of season `year` that were known on this day of it."""
        known = self.panel.yields.iloc[self.panel.numbered_harvests(self.panel.cutoff(year)).index]
        return known_harvests(known, year)

    def past(self, year: int) -> Past:
        """The seasons before `year`, as they were known in it."""
        finished, replayed = (
            table[_years(table) < year] for table in (self.seasons.finished, self.seasons.under_way)
        )
        return Past(self._placed(finished, year), replayed, self.physics_error)

    def rows(
        self, year: int, region_forecasts: pd.DataFrame | None = None, *, finished: bool = False
    ) -> pd.DataFrame:
        """Season `year` as it stood on this day of it or, if `finished`, at its end.

        `region_forecasts` is the regions' `Forecasts.table` of that day.
        """
        table = self.seasons.finished if finished else self.seasons.under_way
        rows = self._placed(table[_years(table) == year], year).assign(region_variance=0.0)
        if region_forecasts is None or region_forecasts.empty:
            return rows
        region = (
            region_forecasts[region_forecasts["basis"] != "baseline"]
            .reindex(rows["region"])
            .set_axis(rows.index)
        )
        sd = (region["high_kg_ha"] - region["low_kg_ha"]) / (2 * ndtri(HIGH) * region["trend_kg_ha"])
        season = departure(region["forecast_kg_ha"], region["trend_kg_ha"])
        return rows.assign(region_season=season, region_variance=(sd**2).fillna(0))

    def input_hash(self) -> str:
        """Changes whenever the model of the season under way, or its validation, would."""
        panel, official = self.panel, self.official
        known = panel.yields[panel.yields["year"] < panel.year]
        if known.empty:
            return content_hash(panel.year, self.physics_error)
        # A feature that only the season under way has is no part of the past.
        earlier = (
            table[_years(table) < panel.year].dropna(axis=1, how="all").sort_index(axis=1).reset_index()
            for table in self.seasons
        )
        regions = official.input_hash() if official else None
        irrigated = panel.units.filter(["irrigated"])
        return content_hash(panel.year, self.physics_error, known, self.places, irrigated, regions, *earlier)

    def yield_counts(self) -> list[int]:
        """How many yields of each source every season could learn from, at this point of it."""
        sources = [self.panel.yields]
        if self.official:
            sources += [self.official.regions.yields, self.official.practices]
        return [
            int(((table["year"] < year) & (table["known_on"] <= pd.Timestamp(self.panel.cutoff(year)))).sum())
            for year in range(self.panel.year - 2 * VALIDATION_SEASONS, self.panel.year + 1)
            for table in sources
        ]

    @cached_property
    def places(self) -> pd.DataFrame:
        """By unit: its `farm` (or else its parent), its `area`, and 1 if it is `irrigated`."""
        units = self.panel.units
        north, east = (
            (units[name] // AREA_DEGREES).astype("Int64").astype("str").fillna("")
            for name in ("latitude", "longitude")
        )
        return pd.DataFrame(
            {
                "farm": units["parent"].fillna(""),
                "area": north + " " + east,
                "irrigated": is_irrigated(units) * 1.0,
            }
        )

    def _placed(self, seasons: pd.DataFrame, year: int) -> pd.DataFrame:
        seasons = seasons.join(self.places, on="unit")
        if self.official is None:
            return seasons.assign(region="", region_level=np.nan, region_season=np.nan)
        irrigated = self.panel.units.reindex(columns=["irrigated"])["irrigated"]
        return pd.concat([seasons, self.official.of(seasons.index, irrigated, year)], axis=1)


def _years(table: pd.DataFrame) -> pd.Index:
    return table.index.get_level_values("year")


def _with_farm_weather(seasons: pd.DataFrame, units: pd.DataFrame) -> pd.DataFrame:
    """With each weather feature as its farm's median of the season.

    Among one farm's fields it differs mostly with the dates that it was summed over. A slope learned from
    that does not hold between seasons.
    """
    if not (names := [name for name in seasons if is_weather(name)]):
        return seasons
    farm = units["parent"].fillna("").reindex(seasons.index.get_level_values("unit")).to_numpy()
    return seasons.assign(**seasons[names].groupby([farm, _years(seasons)]).transform("median"))


def _sample(units: pd.DataFrame) -> pd.Index:
    return units.index[clusters(units, MOST_UNITS)] if len(units) > MOST_UNITS else units.index

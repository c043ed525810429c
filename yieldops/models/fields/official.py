"""What the official yields of a field's region say about its level and its season."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yieldops.common.hashes import content_hash
from yieldops.models.data.history import History, known_yields
from yieldops.models.data.places import Places
from yieldops.models.data.trend import fit_trend
from yieldops.models.forecast.forward import replay
from yieldops.models.forecast.training import training_hash
from yieldops.models.learners.catalogue import AUTO
from yieldops.season.inputs import latest_known
from yieldops.season.panel import Panel

RECENT_YEARS = 10
LARGEST_DEPARTURE = 1.0
"""Of a region's season from its trend, as a logarithm."""


@dataclass(frozen=True)
class OfficialYields:
    regions: Panel
    region_of: pd.Series
    """By field."""
    practices: pd.DataFrame
    """As `Panel.yields`, for the regions' parts with each `practice`."""

    def of(self, seasons: pd.MultiIndex, irrigated: pd.Series, year: int) -> pd.DataFrame:
        """For some fields' seasons, as known in season `year`: the `region`, and two logarithms.

        `region_level` is its trend in kg/ha, for the field's irrigation practice where that is published.
        `region_season` is its yield over its trend. A region with no recent yield has neither.
        `irrigated` is by field, where it is known.
        """
        units, years = (seasons.get_level_values(name) for name in ("unit", "year"))
        table = pd.DataFrame({"region": self.region_of.reindex(units).to_numpy()}, seasons)
        if (history := History.of(self.regions, year)) is None:
            return table.assign(region_level=np.nan, region_season=np.nan)
        trend = fit_trend(history.yields, Places(history.units)).line
        row = history.units.index.get_indexer(table["region"])
        column = np.clip(years - history.years[0], 0, len(history.years) - 1)
        is_recent = np.isfinite(history.yields[:, -RECENT_YEARS - 1 :]).any(axis=1)
        level = np.where((row >= 0) & is_recent[row], trend[row, column], np.nan)
        return table.assign(
            region_level=np.log(level * self._practice_ratios(units, irrigated, year)),
            region_season=departure(
                np.where(years >= history.years[0], history.yields[row, column], np.nan), level
            ),
        )

    def input_hash(self) -> str:
        """Changes with anything of the regions that the fields' model learns from."""
        return content_hash(training_hash(self.regions, AUTO), self.region_of.reset_index(), self.practices)

    def _practice_ratios(self, units: pd.Index, irrigated: pd.Series, year: int) -> np.ndarray:
        """The yield under each field's practice over that of its whole region, in recent years."""
        if self.practices.empty:
            return np.ones(len(units))
        recent = self.practices[self.practices["year"].between(year - RECENT_YEARS, year - 1)]
        recent = latest_known(recent, ["unit", "practice", "year"], self.regions.cutoff(year))
        both = recent.merge(known_yields(self.regions, year), on=["unit", "year"], suffixes=("", "_whole"))
        sums = both.groupby(["unit", "practice"])[["yield_kg_ha", "yield_kg_ha_whole"]].sum()
        practice = irrigated.map({True: "irrigated", False: "dryland"})
        wanted = pd.MultiIndex.from_arrays([each.reindex(units) for each in (self.region_of, practice)])
        ratios = (sums["yield_kg_ha"] / sums["yield_kg_ha_whole"]).reindex(wanted)
        return ratios.where(ratios > 0).fillna(1).to_numpy(float)


def recently_reported(regions: Panel) -> pd.Index:
    """The regions with a yield in the `RECENT_YEARS` before the latest of any."""
    known = known_yields(regions, regions.year)
    return pd.Index(known.loc[known["year"] > known["year"].max() - RECENT_YEARS, "unit"].unique())


def departure(yield_kg_ha: np.ndarray, trend_kg_ha: np.ndarray) -> np.ndarray:
    """The logarithm of a yield over its trend, within `LARGEST_DEPARTURE`."""
    return np.log(np.clip(yield_kg_ha / trend_kg_ha, *np.exp([-LARGEST_DEPARTURE, LARGEST_DEPARTURE])))


def replay_regions(official: OfficialYields | None, years: Iterable[int]) -> dict[int, pd.DataFrame]:
    """By year, the regions' forecasts on this day of the season, as a run would have issued them."""
    if official is None or not official.regions.has_features.any():
        return {}
    seasons = replay(official.regions, sorted(years), AUTO, every_unit=True)
    return {season.year: season.model.numbers(season.rows)[0] for season in seasons}

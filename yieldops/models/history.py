"""A panel as it stood in one season, laid out as units by years."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from yieldops.models.outliers import flag_outliers
from yieldops.season.inputs import latest_known
from yieldops.season.panel import Panel

MEMORY_YEARS = 30
OWN_HARVESTS = 3
"""From this many harvests on, a field has a trend of its own."""


def known_yields(panel: Panel, year: int) -> pd.DataFrame:
    """The harvests of earlier seasons that were known at season `year`'s cutoff."""
    known = latest_known(panel.yields[panel.yields["year"] < year], ["unit", "year"], panel.cutoff(year))
    return known[known["yield_kg_ha"].notna() & (known["year"] >= year - MEMORY_YEARS)]


@dataclass(frozen=True)
class History:
    """Every unit with a harvest on record. Missing values are NaN."""

    units: pd.DataFrame
    years: np.ndarray
    """Consecutive, ending with the season to forecast."""
    yields: np.ndarray
    """Units by years, in kg/ha, without suspect values."""
    names: list[str]
    features: np.ndarray
    """Units by years by names. Covers only the last years: those since the first feature."""

    @classmethod
    def of(cls, panel: Panel, year: int, also: pd.Index | None = None) -> Self | None:
        """What a run in season `year` could have known, or None if that is no harvest at all.

        The units `also` are there even without a harvest.
        """
        if not (panel.yields["year"] < year).any():
            return None
        known = known_yields(panel, year)
        known = known[~flag_outliers(known)]
        units = panel.units[panel.units.index.isin(known.loc[known["yield_kg_ha"] > 0, "unit"])]
        if units.empty:
            return None
        if also is not None:
            units = panel.units[panel.units.index.isin(units.index.union(also))]
        known = known[known["unit"].isin(units.index)]
        years = np.arange(known["year"].min(), year + 1)
        yields = np.full((len(units), len(years)), np.nan)
        yields[units.index.get_indexer(known["unit"]), known["year"] - years[0]] = known["yield_kg_ha"]
        return cls(units, years, yields, *_feature_cube(panel.features, units.index, years))

    def only(self, rows: np.ndarray) -> Self:
        return replace(
            self, units=self.units.iloc[rows], yields=self.yields[rows], features=self.features[rows]
        )

    def without(self, hidden: np.ndarray) -> Self:
        """The same history with some yields unknown."""
        return replace(self, yields=np.where(hidden, np.nan, self.yields))


def _feature_cube(features: pd.DataFrame, units: pd.Index, years: np.ndarray) -> tuple[list[str], np.ndarray]:
    index = features.index
    assert isinstance(index, pd.MultiIndex)
    unit = units.get_indexer(index.levels[0])[index.codes[0]]
    year = index.get_level_values("year").to_numpy(int)
    wanted = (unit >= 0) & (year >= years[0]) & (year <= years[-1])
    values = features[wanted].to_numpy(np.float32)
    known = np.isfinite(values)
    columns = [column for column in np.argsort(features.columns) if known[:, column].any()]
    rows = known.any(axis=1)
    unit, year = unit[wanted][rows], year[wanted][rows]
    first = year.min(initial=years[-1])
    cube = np.full((len(units), years[-1] - first + 1, len(columns)), np.nan, np.float32)
    cube[unit, year - first] = np.where(known, values, np.nan)[rows][:, columns]
    return list(features.columns[columns]), cube

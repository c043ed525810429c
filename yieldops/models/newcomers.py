"""Inputs for regions that a model has no harvests of, adapted to whatever yields they do have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from yieldops.models.fit import Fit
from yieldops.models.fitting import Fitter
from yieldops.models.ground import Ground
from yieldops.models.history import History
from yieldops.models.kriging import Kriging
from yieldops.models.learners import candidates
from yieldops.models.places import evenly
from yieldops.season.panel import Panel

MOST_TEACHERS = 600
MOST_LOCAL_YIELDS = 1000
MOST_MEMBERS = 50
"""An official mean is read as the mean of so many of its units."""
SHARED_NOISE = 0.3
"""The share of a harvest's noise that its parent's other harvests of that season have too."""
LEAST_LEVEL = 0.1


def ground_without(panel: Panel, year: int, strangers: pd.Index) -> Ground | None:
    """Every unit in season `year`, as if `strangers` had never had a harvest."""
    withheld = replace(panel, yields=panel.yields[~panel.yields["unit"].isin(strangers)])
    history = History.of(withheld, year, also=strangers)
    return Ground(history) if history else None


def fit_on(ground: Ground, learner: str) -> Fit:
    return next(filter(None, map(Fitter(ground).fit, candidates(learner))))


class Newcomers:
    """The units of a ground that have no harvest. The others teach what a place like theirs yields."""

    def __init__(self, ground: Ground, fit: Fit) -> None:
        self._ground, self._units = ground, ground.history.units
        self._kriging = Kriging(self._units, ground.normals)
        harvested = np.isfinite(ground.history.yields).any(axis=1)
        self._wanted, teachers = np.flatnonzero(~harvested), np.flatnonzero(harvested)
        self._teachers = teachers[evenly(len(teachers), MOST_TEACHERS)]

        seasons = fit.rows(ground, list(range(len(ground.years))))
        self._rows, stacked = seasons[-1], pd.concat(seasons).assign(level_kg_ha=0.0)
        effects = (fit.forecast(stacked) - stacked["trend_kg_ha"]).to_numpy().reshape(len(seasons), -1).T
        self._usual_effect = effects[:, :-1].mean(axis=1)
        self._effects = effects - self._usual_effect[:, None]
        self._levels = (fit.forecast(self._rows).to_numpy() - self._effects[:, -1])[self._teachers]

        harvests = (ground.trend + ground.departures_kg_ha - self._effects)[self._teachers]
        gaps = pd.DataFrame(self._levels[:, None] - harvests)
        self._gain = gaps.mean().to_numpy()
        """From each season to this one: progress, and the luck that all units shared."""
        self._noise = float(np.fmax((gaps - self._gain).stack().var(), ground.spread.mean() ** 2 / 10))

    def rows(self, local: pd.DataFrame) -> pd.DataFrame:
        """As `Fit.rows`. `local` holds earlier yields of newcomers, or of their parents."""
        centre = self._levels.mean()
        variance = self._levels.var() + self._noise
        members, values, noise = self._evidence(local)
        seen = np.unique(np.concatenate([self._teachers, *members]))
        count = len(self._teachers)
        mix, doubt = np.zeros((count + len(members), len(seen))), np.zeros((count + len(members),) * 2)
        for row, units in enumerate([*self._teachers[:, None], *members]):
            mix[row, np.searchsorted(seen, units)] = 1 / len(units)
        doubt[count:, count:] = noise / variance
        gaps = np.r_[self._levels, values] - centre
        level, unsure = self._kriging.predict(seen, mix, gaps, doubt, self._wanted)
        trend = (centre + level).clip(LEAST_LEVEL * centre)
        rows = self._rows.iloc[self._wanted]
        return rows.assign(
            trend_kg_ha=trend,
            mean5_kg_ha=trend,
            last_kg_ha=trend,
            level_kg_ha=-self._usual_effect[self._wanted],
            spread_kg_ha=np.sqrt(rows["spread_kg_ha"] ** 2 + variance * unsure.clip(0)),
        )

    def _evidence(self, local: pd.DataFrame) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """The units that each yield speaks for, the level it implies in this season, and their noise."""
        new = self._units.iloc[self._wanted]
        speaks_for = {unit: self._wanted[[at]] for at, unit in enumerate(new.index)} | {
            parent: self._wanted[at[evenly(len(at), MOST_MEMBERS)]]
            for parent, at in new.groupby("parent").indices.items()
        }
        dated = local["year"].isin(self._ground.years[np.isfinite(self._gain)])
        local = local[dated & local["unit"].isin(list(speaks_for)) & (local["yield_kg_ha"] > 0)]
        local = local.sort_values(["year", "unit"]).tail(MOST_LOCAL_YIELDS)
        members = [speaks_for[unit] for unit in local["unit"]]
        season = local["year"].to_numpy(int) - self._ground.years[0]
        effects = [self._effects[units, at].mean() for units, at in zip(members, season, strict=True)]
        parent = pd.factorize(self._units["parent"].iloc[[units[0] for units in members]])[0]
        together = (season[:, None] == season) & (parent[:, None] == parent)
        noise = self._noise * (SHARED_NOISE * together + (1 - SHARED_NOISE) * np.eye(len(local)))
        return members, local["yield_kg_ha"].to_numpy(float) - effects + self._gain[season], noise

"""A season's model: each unit's trend, plus a learned departure from it."""

from typing import Literal

import numpy as np
import pandas as pd

from yieldops.models.forecasts import Forecasts
from yieldops.models.history import History
from yieldops.models.intervals import distribution
from yieldops.models.stored import Array, Stored
from yieldops.season.panel import Panel


def trend_of(history: History) -> np.ndarray:
    """Each unit's level, with one slope for all."""
    seen = np.isfinite(history.yields)
    time = history.years - np.nanmean(np.where(seen, history.years, np.nan), axis=1, keepdims=True)
    level = np.nanmean(history.yields, axis=1, keepdims=True)
    slope = np.nansum(time * (history.yields - level)) / ((seen * time**2).sum() + 50 * len(level))
    return np.maximum(level + slope * time, 0.2 * level)


def departures(history: History) -> np.ndarray:
    """Features as capped departures from each unit's mean."""
    seen = np.isfinite(history.features)
    normal = np.nansum(history.features, 1, keepdims=True) / seen.sum(1, keepdims=True).clip(1)
    values = np.nan_to_num(history.features - normal)
    return np.tanh(values / (2 * values.std(axis=(0, 1)) + 1e-6)).astype(float)


class SeasonModel(Stored):
    """Forecasts the units that have harvests of their own."""

    kind: Literal["season"] = "season"
    learner: str
    names: list[str]
    slopes: Array
    half_width: float
    validated: bool

    def snapshot(self, panel: Panel) -> pd.DataFrame:
        """Everything `predict` needs, one row for each unit with a harvest on record."""
        history = History.of(panel, panel.year)
        if history is None:
            return pd.DataFrame(
                columns=["trend_kg_ha", *self.names], index=panel.units.index[:0], dtype=float
            )
        rows = self.rows(history)
        return rows[rows.index.isin(panel.status.index)]

    def rows(self, history: History) -> pd.DataFrame:
        rows = pd.DataFrame(departures(history)[:, -1], index=history.units.index, columns=history.names)
        return rows.reindex(columns=self.names, fill_value=0.0).assign(trend_kg_ha=trend_of(history)[:, -1])

    def predict(self, snapshot: pd.DataFrame) -> Forecasts:
        trend = snapshot["trend_kg_ha"]
        contributions = (snapshot[self.names] * self.slopes).mul(trend, axis=0)
        table, quantiles = distribution(
            trend + contributions.sum(axis=1), trend, self.half_width * trend.to_numpy()
        )
        table = table.assign(
            confidence="early",
            basis="model" if self.slopes.any() else "baseline",
            validation="validated" if self.validated else "unvalidated",
            caveats="",
        )
        return Forecasts(table, quantiles, contributions)


def fit(history: History, learner: str) -> SeasonModel:
    """Ridge regression on the departure from trend."""
    inputs = departures(history)
    target = (history.yields / trend_of(history) - 1)[:, -inputs.shape[1] :]
    x, y = inputs[np.isfinite(target)], target[np.isfinite(target)]
    slopes = np.linalg.solve(x.T @ x + (0.02 * len(y) + 5) * np.eye(x.shape[1]), x.T @ y)
    return SeasonModel(learner=learner, names=history.names, slopes=slopes, half_width=0.25, validated=False)

"""The default map model: the yield of each 10 m cell from its indices, soil colour and terrain.

For a cell with standardised predictors x, in a field at place s that grows crop c:

    yield_kg_ha = m_c * max(0, (ridge(x) + trees(x)) / 2 + nearby(s))
    ridge(x)    = a + b'x
    nearby(s)   = sum_j w_j * exp(-distance(s, s_j) / 600 m)

m_c is the mean of the crop's field means in training, so the target is observed yield / m_c. The trees are
XGBoost's, with squared error and each cell weighted by 1 / sqrt(cells of its field and season). They also see
the `within.` predictors; the ridge does not. `nearby` is the kriged error of the training fields j.
`learners` has the equations of a, b and w.

The ridge's settings and the number of trees are chosen by five-fold cross-validation over whole fields. Those
held-out predictions also give the fields' errors and `skill`.
"""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from yieldops.maps.model.cells import SEASON, WITHIN, field_folds, score, thinned, usable_predictors
from yieldops.maps.model.learners import FieldMoments, fit_trees, kriging_weights, spatial_correlation

if TYPE_CHECKING:
    from xgboost import Booster

FEWEST_FIELDS = 3
INNER_FOLDS = 5
TRAINING_CELLS = 1000
TUNING_CELLS = 120
RIDGES = tuple(product((0.3, 1.0), (0.03, 0.1, 0.3)))
"""The weight of differences between fields, and the penalty."""
ROUNDS = (60, 120)
NEARBY_SHARES = (0.0, 0.25, 0.5)
PLACE = ["field_longitude", "field_latitude"]


@dataclass(frozen=True)
class MapModel:
    """A fitted model. Its fields are stored as JSON under these names."""

    predictors: list[str]
    centres: list[float]
    scales: list[float]
    crop_means: dict[str, float]
    slopes: list[float]
    intercept: float
    trees: str
    places: list[list[float]]
    place_weights: list[float]
    skill: dict[str, float]
    """Scores on the fields left out while tuning."""

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(**json.loads(stored))

    def predict(self, cells: pd.DataFrame) -> np.ndarray:
        """The yield in kg/ha for each row of a `cell_table`."""
        inputs = self._inputs(cells)
        linear = inputs @ self.slopes + self.intercept
        share = (linear + self._booster.inplace_predict(inputs)) / 2 + self._nearby(cells)
        return np.maximum(share, 0) * self._crop_mean(cells)

    def explain(self, cells: pd.DataFrame) -> pd.DataFrame:
        """SHAP values in kg/ha: exact for the linear half, TreeSHAP for the other."""
        from shap import TreeExplainer

        inputs = self._inputs(cells)
        of_trees = TreeExplainer(self._booster).shap_values(inputs, check_additivity=False)
        shares = pd.DataFrame((inputs * self.slopes + of_trees) / 2, cells.index, self._names)
        shares["nearby.fields"] = self._nearby(cells)
        return shares.mul(self._crop_mean(cells), axis=0)

    @cached_property
    def _booster(self) -> "Booster":
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(self.trees.encode()))

    @property
    def _names(self) -> list[str]:
        return [*self.predictors, *(f"crop.{crop}" for crop in self.crop_means)]

    def _raw_inputs(self, cells: pd.DataFrame) -> np.ndarray:
        crops = cells["crop"].to_numpy()[:, None] == np.array(list(self.crop_means))
        return np.column_stack([cells[self.predictors].to_numpy(np.float32), crops])

    def _inputs(self, cells: pd.DataFrame) -> np.ndarray:
        """Standardised, so that a missing predictor counts as an average one."""
        return np.nan_to_num((self._raw_inputs(cells) - self.centres) / self.scales).astype(np.float32)

    def _crop_mean(self, cells: pd.DataFrame) -> np.ndarray:
        return cells["crop"].map(self.crop_means).fillna(np.mean(list(self.crop_means.values()))).to_numpy()

    def _nearby(self, cells: pd.DataFrame) -> np.ndarray:
        places, of_cell = np.unique(cells[PLACE].to_numpy(), axis=0, return_inverse=True)
        return (spatial_correlation(places, np.array(self.places)) @ self.place_weights)[of_cell]


def fit(cells: pd.DataFrame) -> MapModel:
    """Learn from the harvested cells of two or more fields."""
    cells = thinned(cells, TRAINING_CELLS)
    model = _unfitted(cells)
    inputs, target = model._inputs(cells), cells["observed_kg_ha"].to_numpy() / model._crop_mean(cells)
    season = cells.groupby(SEASON).ngroup().to_numpy()
    is_linear = np.array([not name.startswith(WITHIN) for name in model._names])
    moments = FieldMoments(inputs * is_linear, target, season)
    tuning = cells.index.isin(thinned(cells, TUNING_CELLS).index)
    sample = cells[tuning]
    ridge, rounds, held_out = _tune(sample, inputs[tuning], target[tuning], season[tuning], moments)
    slopes, intercept = moments.solve(np.unique(season), *ridge)
    errors = sample[PLACE].assign(error=target[tuning] - held_out).groupby(sample["unit"]).mean()
    places = errors[PLACE].to_numpy()
    return replace(
        model,
        slopes=slopes.tolist(),
        intercept=intercept,
        trees=fit_trees(inputs, target, _weights(season), rounds).save_raw("json").decode(),
        places=places.tolist(),
        place_weights=kriging_weights(places, errors["error"].to_numpy(), NEARBY_SHARES).tolist(),
        skill=score(sample, pd.Series(held_out * model._crop_mean(sample), sample.index)),
    )


def _unfitted(cells: pd.DataFrame) -> MapModel:
    means = cells.groupby(SEASON)["observed_kg_ha"].mean().groupby("crop").mean()
    model = MapModel(usable_predictors(cells), [], [], means.to_dict(), [], 0.0, "", [], [], {})
    raw = model._raw_inputs(cells).astype(float)
    scales = np.nanstd(raw, axis=0)
    return replace(
        model, centres=np.nanmean(raw, axis=0).tolist(), scales=np.where(scales > 1e-6, scales, 1).tolist()
    )


def _weights(season: np.ndarray) -> np.ndarray:
    """Each cell's weight, 1 / sqrt(cells of its field and season), scaled to a mean of 1."""
    weights = 1 / np.sqrt(np.bincount(season)[season])
    return weights / weights.mean()


def _tune(
    cells: pd.DataFrame, inputs: np.ndarray, target: np.ndarray, season: np.ndarray, moments: FieldMoments
) -> tuple[tuple[float, float], int, np.ndarray]:
    """The best ridge and number of trees, and what the two predict for fields that they did not see."""
    linear, boosted = np.zeros((len(RIDGES), len(cells))), np.zeros((len(ROUNDS), len(cells)))
    for out in field_folds(cells, INNER_FOLDS):
        for row, ridge in zip(linear, RIDGES, strict=True):
            slopes, intercept = moments.solve(np.unique(season[~out]), *ridge)
            row[out] = inputs[out] @ slopes + intercept
        trees = fit_trees(inputs[~out], target[~out], None, max(ROUNDS))
        for row, rounds in zip(boosted, ROUNDS, strict=True):
            row[out] = trees.inplace_predict(inputs[out], iteration_range=(0, rounds))
    best_ridge, best_rounds = (((tried - target) ** 2).mean(axis=1).argmin() for tried in (linear, boosted))
    return RIDGES[best_ridge], ROUNDS[best_rounds], (linear[best_ridge] + boosted[best_rounds]) / 2

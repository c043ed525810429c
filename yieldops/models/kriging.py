"""A unit's usual yield from places like it and near it: a Gaussian process over units."""

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

VARIANCES = {"traits": 0.5, "alike": 0.3, "nearby": 0.15, "parent": 0.15, "parent's traits": 0.2, "own": 0.03}
"""As shares of the variance between units. These are stated assumptions."""
REACH_DEGREES = 2.0
TRAIT_CAP = 3.0


class Kriging:
    def __init__(self, units: pd.DataFrame, normals: np.ndarray) -> None:
        """`normals` is units by features: what each place is like in a usual season."""
        table = pd.DataFrame(normals)
        traits = ((table - table.mean()) / (table.std() + 1e-9)).fillna(0).clip(-TRAIT_CAP, TRAIT_CAP)
        self._traits = traits.to_numpy() / np.sqrt(max(table.shape[1], 1))
        self._parent = pd.factorize(units["parent"], use_na_sentinel=False)[0]
        latitude, longitude = units[["latitude", "longitude"]].to_numpy(float, na_value=np.nan).T
        self._position = np.column_stack(
            [latitude, longitude * np.cos(np.radians(pd.Series(latitude).mean()))]
        )

    def predict(
        self, seen: np.ndarray, mix: np.ndarray, values: np.ndarray, noise: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance at the units `wanted`. Each value measures a `mix` of the units `seen`."""
        factor = cho_factor(mix @ self._covariance(seen, seen) @ mix.T + noise)
        cross = self._covariance(wanted, seen) @ mix.T
        slopes = VARIANCES["traits"] + VARIANCES["parent's traits"]
        prior = sum(VARIANCES.values()) + slopes * ((self._traits[wanted] ** 2).sum(axis=1) - 1)
        return cross @ cho_solve(factor, values), prior - (cross * cho_solve(factor, cross.T).T).sum(axis=1)

    def _covariance(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        traits = self._traits[one] @ self._traits[other].T
        parent = self._parent[one, None] == self._parent[other]
        same = one[:, None] == other
        nearby = np.exp(-cdist(self._position[one], self._position[other]) / REACH_DEGREES)
        shapes = {
            "traits": traits,
            "alike": np.exp(-cdist(self._traits[one], self._traits[other], "sqeuclidean") / 2),
            "nearby": np.where(np.isnan(nearby), same, nearby),
            "parent": parent,
            "parent's traits": parent * traits,
            "own": same,
        }
        return np.sum([size * shapes[name] for name, size in VARIANCES.items()], axis=0)

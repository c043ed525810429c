"""Boosted trees on what the response leaves (see `fitting._tree_target`), with SHAP attributions.

Sources: Chen and Guestrin (2016), "XGBoost: a scalable tree boosting system", KDD; Lundberg et al. (2020),
"From local explanations to global understanding with explainable AI for trees", Nat. Mach. Intell. 2.
"""

import base64
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from yieldops.models.data.scaled_features import ScaledFeatures
from yieldops.models.learners.response import by_feature
from yieldops.models.stored import Stored

if TYPE_CHECKING:
    from xgboost import Booster

# One thread and a fixed seed give the same trees on every machine.
_FIXED = {"nthread": 1, "seed": 0, "base_score": 0.0}
_SAMPLING = {"max_bin": 32, "subsample": 0.6, "colsample_bynode": 0.3}


class BoostedTrees(Stored):
    """Trees on a table of inputs. xgboost takes seconds to load, so it loads late."""

    booster_base64: str

    @classmethod
    def train(cls, inputs: np.ndarray, target: np.ndarray, settings: dict[str, Any], rounds: int) -> Self:
        import xgboost

        booster = xgboost.train(
            _FIXED | _SAMPLING | settings, xgboost.DMatrix(inputs, target, nthread=1), rounds
        )
        return cls(booster_base64=base64.b64encode(booster.save_raw("ubj")).decode())

    @cached_property
    def _booster(self) -> "Booster":
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(base64.b64decode(self.booster_base64)))

    def output(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.inplace_predict(inputs), float)

    def shap_values(self, inputs: np.ndarray) -> np.ndarray:
        from xgboost import DMatrix

        return self._booster.predict(DMatrix(inputs, nthread=1), pred_contribs=True)[:, :-1].astype(float)


class Trees(BoostedTrees):
    """Trees on scaled features. Results are in units of `Fit.scale_kg_ha`."""

    @classmethod
    def fit(cls, scaled: ScaledFeatures, target: np.ndarray, settings: dict[str, Any], rounds: int) -> Self:
        return cls.train(_inputs(scaled), target, settings, rounds)

    def predict(self, scaled: ScaledFeatures) -> np.ndarray:
        return self.output(_inputs(scaled))

    def attributions(self, scaled: ScaledFeatures) -> np.ndarray:
        """SHAP values, rows by features."""
        return by_feature(self.shap_values(_inputs(scaled)), scaled.own.shape[-1])


def _inputs(scaled: ScaledFeatures) -> np.ndarray:
    parts = [scaled.value, scaled.own, scaled.nearby, scaled.site]
    return np.concatenate(parts, axis=-1, dtype=np.float32)

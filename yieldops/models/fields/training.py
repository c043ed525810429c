"""Training the field model for a season.

Each season is fitted to the harvests known at its cutoff. The errors of the earlier fits, on their own
finished seasons, then decide whether trees are added and how wide the interval is.
"""

from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from yieldops.models.data.places import evenly
from yieldops.models.fields.data import FieldData
from yieldops.models.fields.evidence import has_evidence
from yieldops.models.fields.fit import FieldFit
from yieldops.models.fields.fitting import Fitted, fit_fields
from yieldops.models.fields.model import FieldModel
from yieldops.models.fields.snapshot import snapshot_of, with_early_harvests
from yieldops.models.forecast.forecasts import HIGH, LOW
from yieldops.models.learners.trees import BoostedTrees
from yieldops.models.validation.scores import VALIDATION_SEASONS

TREES = {"max_depth": 3, "eta": 0.05, "min_child_weight": 20, "lambda": 20}
TREE_ROUNDS = 80
TREE_HARVESTS = (100, 20_000)
"""The fewest harvests that trees are tried on, and the most that they learn from."""
TREE_SEASONS, TREE_GAIN = 2, 0.02
"""Trees need this many tested seasons, and to have cut the squared error by this share in most of them."""
ASSUMED_SEASONS = 2
"""The fitted spread counts as much as this many seasons of errors."""
FULL_SEASON_HARVESTS = 10


class Trainer:
    """Trains for any season up to the one under way, and gives its fields' inputs on this day of it."""

    def __init__(self, data: FieldData, fits: "SeasonFits | None" = None) -> None:
        """`fits` may be those of another week with the same `FieldData.yield_counts`."""
        self.data, self.fits, self._past = data, fits or SeasonFits(data), cache(data.past)

    def __reduce__(self) -> tuple[type, tuple[FieldData]]:
        """A cluster's worker gets the data, and fits for itself."""
        return Trainer, (self.data,)

    def model(self, year: int) -> FieldModel:
        """The model that a run in season `year` would have used."""
        return self.fits.model(year)

    def on_sample(self) -> "Trainer":
        """The trainer of the fields that the model is tested on."""
        return self if self.data.sample is None else Trainer(self.data.sampled(), self.fits.of_sample)

    def snapshot(
        self, fit: FieldFit, year: int, region_forecasts: pd.DataFrame | None, *, hindsight: bool = False
    ) -> pd.DataFrame:
        """The fields of season `year` that can be forecast, on this day of it.

        With `hindsight`, for cross-validation, later seasons count among the past ones.
        """
        past = self._past(self.data.panel.year if hindsight else year)
        snapshot = snapshot_of(fit, self.data.rows(year, region_forecasts), past)
        if not hindsight and len(early := self.data.early_harvests(year)):
            snapshot = with_early_harvests(snapshot, fit, early, self.data.places["farm"])
        return snapshot[has_evidence(snapshot, fit)]


class SeasonFits:
    """The models of a group's seasons. They learn from finished seasons, so all weeks share them."""

    def __init__(self, data: FieldData) -> None:
        self.data = data
        self.model, self._past, self._fitted = cache(self._model), cache(data.past), cache(self._fit_season)
        self._trees = cache(lambda year: fit_trees(self._fitted(year)))
        self._at_harvest, self._final_forecasts = (
            cache(self._snapshot_at_harvest),
            cache(self._forecast_at_harvest),
        )

    @cached_property
    def of_sample(self) -> "SeasonFits":
        return SeasonFits(self.data.sampled())

    def _model(self, year: int) -> FieldModel:
        harvests, fit = self.data.harvests(year), self._fitted(year).fit
        tested = [
            each for each in range(year - VALIDATION_SEASONS, year) if each in harvests.index.unique("year")
        ]
        observed = {each: harvests.xs(each, level="year") for each in tested}
        learned = {each: known for each, known in observed.items() if self._fitted(each).fit.harvests}
        with_trees = self._trees_help(learned)
        errors = {
            each: self._errors(each, known, with_trees=with_trees)["z"] for each, known in learned.items()
        }
        # A fit to far fewer harvests says little about this one's errors.
        alike = [z for each, z in errors.items() if self._fitted(each).fit.harvests >= fit.harvests / 10]
        return FieldModel(
            fit=fit,
            trees=self._trees(year) if with_trees else None,
            interval_scale=_interval_scale(alike),
            is_generic=self.data.physics_error is None,
        )

    def refitted(self, model: FieldModel) -> FieldModel:
        """`model`, which may have been trained on a sample, fitted to all of these harvests."""
        year = model.fit.year
        return model.model_copy(
            update={"fit": self._fitted(year).fit, "trees": model.trees and self._trees(year)}
        )

    def _fit_season(self, year: int) -> Fitted:
        return fit_fields(self._past(year).finished, self.data.harvests(year), year, self.data.physics_error)

    def _snapshot_at_harvest(self, year: int) -> pd.DataFrame:
        past = self._past(year)
        return snapshot_of(
            self._fitted(year).fit,
            self.data.rows(year, finished=True),
            past._replace(at_this_point=past.finished),
        )

    def _forecast_at_harvest(self, year: int, with_trees: bool) -> pd.DataFrame:
        """Each field's forecast at the end of season `year`, and its standard deviation, in kg/ha."""
        model = FieldModel(fit=self._fitted(year).fit, trees=self._trees(year) if with_trees else None)
        table, _ = model.numbers(self._at_harvest(year))
        sd = (table["high_kg_ha"] - table["low_kg_ha"]) / (2 * ndtri(HIGH))
        return pd.DataFrame({"forecast": table["forecast_kg_ha"], "sd": sd})

    def _errors(self, year: int, observed: pd.Series, *, with_trees: bool) -> dict[str, np.ndarray]:
        """The `error` in kg/ha of season `year`'s fit at that season's end, and as a `z` score."""
        forecast, sd = self._final_forecasts(year, with_trees).reindex(observed.index).to_numpy().T
        error, known = forecast - observed.to_numpy(), np.isfinite(forecast)
        return {"error": error[known], "z": (error / sd)[known]}

    def _trees_help(self, observed: dict[int, pd.Series]) -> bool:
        years = [year for year in observed if self._fitted(year).fit.harvests >= TREE_HARVESTS[0]]
        if len(years) < TREE_SEASONS:
            return False
        without, with_trees = (
            np.array(
                [(self._errors(year, observed[year], with_trees=each)["error"] ** 2).sum() for year in years]
            )
            for each in (False, True)
        )
        return bool(
            (with_trees < (1 - TREE_GAIN) * without).mean() > 0.5 and with_trees.sum() < without.sum()
        )


def fit_trees(fitted: Fitted) -> BoostedTrees | None:
    """Trees on the residuals of the mixed model, as shares of its fitted yields."""
    if len(fitted.rows) < TREE_HARVESTS[0]:
        return None
    fit, rows = fitted.fit, fitted.rows.iloc[evenly(len(fitted.rows), TREE_HARVESTS[1])]
    inputs = rows.assign(
        **{name: each.bounded(rows[name], rows["physics"]) for name, each in fit.features.items()}
    )
    residual = (rows["yield_kg_ha"] / rows["fitted_kg_ha"] - 1).clip(-0.5, 0.5)
    return BoostedTrees.train(inputs[list(fit.slopes())].to_numpy(), residual.to_numpy(), TREES, TREE_ROUNDS)


def _interval_scale(errors: list[np.ndarray]) -> float:
    """What would have made the interval hold its share of the harvests, shrunk towards 1."""
    seasons = sum(min(len(each) / FULL_SEASON_HARVESTS, 1) for each in errors)
    if not seasons:
        return 1.0
    needed = np.quantile(abs(np.concatenate(errors)), HIGH - LOW) / ndtri(HIGH)
    return float(np.sqrt((seasons * needed**2 + ASSUMED_SEASONS) / (seasons + ASSUMED_SEASONS)))

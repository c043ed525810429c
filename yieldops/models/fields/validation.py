"""The field model's forecasts of past seasons, scored against their harvests."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from yieldops.models.data.leaks import refuse_leaks
from yieldops.models.data.places import evenly
from yieldops.models.fields.fitting import fit_fields
from yieldops.models.fields.model import FieldModel
from yieldops.models.fields.official import replay_regions
from yieldops.models.fields.training import FULL_SEASON_HARVESTS, Trainer
from yieldops.models.validation.backtest import EXPLAINED_ROWS, check_lens
from yieldops.models.validation.scores import (
    VALIDATED_FROM,
    VALIDATION_SEASONS,
    Trained,
    Validation,
    held_out,
)
from yieldops.models.validation.splits import fold_masks

BASELINE = "baseline"
"""The learner on record where nothing of the season was known, and the normal yield stood in."""

RIVALS = ["mean5_kg_ha", "last_kg_ha"]

RegionForecasts = dict[int, pd.DataFrame]


class _Fold(NamedTuple):
    """One season's fields to score, with the model and the harvests that it learned from."""

    number: int
    year: int
    model: FieldModel
    snapshot: pd.DataFrame
    harvests: pd.Series


def train_fields(trainer: Trainer) -> Trained[FieldModel]:
    """The model for the season under way, with the record of the seasons before it."""
    tester, year = trainer.on_sample(), trainer.data.panel.year
    validation = backtest_fields(tester, range(year - VALIDATION_SEASONS, year))
    record = validation.predictions
    if len(own := record[record["learner"] != BASELINE]):
        validation = Validation.of(validation.lens, [own], validation.scores["importance"])
    # Before the first harvest, the error of the level hides whatever skill there is.
    record = own[own["year"] > record["year"].min()]
    validated = record["year"].nunique() >= VALIDATED_FROM
    tested = {"validated": validated, "skill": _skill(record) if validated else 0.0}
    return Trained(trainer.fits.refitted(tester.model(year)).model_copy(update=tested), validation)


def _skill(record: pd.DataFrame) -> float:
    """The share of the normal's squared error that the forecasts removed, shrunk where harvests are few."""
    errors = record[["forecast_kg_ha", "trend_kg_ha"]].sub(record["observed_kg_ha"], axis=0)
    model, normal = (errors**2).groupby(record["year"]).mean().sum()
    return float((1 - model / max(normal, 1)) * len(record) / (len(record) + FULL_SEASON_HARVESTS))


def backtest_fields(trainer: Trainer, years: Iterable[int], lens: str = "forward") -> Validation:
    """Score `years` through one lens. `forward` gives what a live run would have issued."""
    check_lens(lens)
    panel = trainer.data.panel
    refuse_leaks(panel)
    scored = sorted(set(years).intersection(panel.harvests["year"].tolist()))
    regions = replay_regions(trainer.data.official, scored)
    folds = (
        _forward(trainer, scored, regions) if lens == "forward" else _hidden(trainer, scored, regions, lens)
    )
    tables, drivers = [], []
    for fold in folds:
        observed = panel.harvests[panel.harvests["year"] == fold.year].set_index("unit")["yield_kg_ha"]
        if len(rows := fold.snapshot[fold.snapshot.index.isin(observed.index)]):
            table = fold.model.numbers(rows)[0]
            table["learner"] = np.where(table["basis"] == "baseline", BASELINE, fold.model.learner)
            tables.append(
                held_out(
                    table.join(_baselines(fold.harvests, table)), observed, fold.year, fold.number, "field"
                )
            )
            drivers.append(fold.model.drivers(rows.iloc[evenly(len(rows), EXPLAINED_ROWS)]).abs().mean())
    # With no earlier harvest anywhere in the record, there is no rival but the normal.
    if all(table["last_kg_ha"].isna().all() for table in tables):
        tables = [table.drop(columns=RIVALS) for table in tables]
    else:
        tables = [table.fillna(dict.fromkeys(RIVALS, table["trend_kg_ha"])) for table in tables]
    importance = pd.DataFrame(drivers).fillna(0).mean().sort_values(ascending=False)
    return Validation.of(lens, tables, importance.to_dict())


def _forward(trainer: Trainer, years: list[int], regions: RegionForecasts) -> Iterator[_Fold]:
    for year in years:
        model = trainer.model(year)
        snapshot = trainer.snapshot(model.fit, year, regions.get(year))
        yield _Fold(year, year, model, snapshot, trainer.data.harvests(year))


def _hidden(trainer: Trainer, years: list[int], regions: RegionForecasts, lens: str) -> Iterator[_Fold]:
    """Hidden harvests, forecast by the mixed model from all the rest."""
    data, now = trainer.data, trainer.data.panel.year
    harvests, finished = data.harvests(now), data.past(now).finished
    for number, (history, hidden, scored) in enumerate(fold_masks(data.panel, years, lens)):
        unit, year = np.nonzero(hidden)
        rest = harvests[
            ~harvests.index.isin(pd.MultiIndex.from_arrays([history.units.index[unit], history.years[year]]))
        ]
        model = FieldModel(fit=fit_fields(finished, rest, now, data.physics_error).fit)
        for column in np.flatnonzero(scored.any(axis=0)):
            season = int(history.years[column])
            snapshot = trainer.snapshot(model.fit, season, regions.get(season), hindsight=True)
            yield _Fold(
                number,
                season,
                model,
                snapshot[snapshot.index.isin(history.units.index[scored[:, column]])],
                rest,
            )


def _baselines(harvests: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """Each field's last harvest and the mean of its last five. Failing that, the mean of all fields."""
    by_field = harvests.sort_index().groupby(level="unit")
    own = pd.DataFrame(
        {"mean5_kg_ha": by_field.tail(5).groupby(level="unit").mean(), "last_kg_ha": by_field.last()}
    )
    return own.reindex(table.index).fillna(harvests.mean())

"""Forecasts of past seasons, scored against their harvests."""

from collections.abc import Iterable

import pandas as pd

from yieldops.alerts.yield_drift import yield_verdicts
from yieldops.models.history import History
from yieldops.models.model import fit
from yieldops.models.validation import PREDICTION_COLUMNS, Validation
from yieldops.season.inputs import latest_known
from yieldops.season.panel import Panel


def backtest(panel: Panel, years: Iterable[int], lens: str = "forward", learner: str = "auto") -> Validation:
    """Forecast each season from the ones before it."""
    observed = latest_known(panel.yields, ["unit", "year"], panel.as_of).set_index("unit")
    seasons = []
    for year in years:
        if history := History.of(panel, year):
            model = fit(history, learner)
            table = model.predict(model.rows(history)).table
            table["alert"] = (yield_verdicts(table)["verdict"] == "drift").astype(int)
            table["observed_kg_ha"] = observed.loc[observed["year"] == year, "yield_kg_ha"]
            seasons.append(table.dropna().reset_index().assign(year=year)[PREDICTION_COLUMNS])
    rows = (
        pd.concat(seasons, ignore_index=True)
        if seasons
        else pd.DataFrame(columns=PREDICTION_COLUMNS, dtype=float)
    )
    return Validation.of(lens, rows.assign(fold=rows["year"]), {})

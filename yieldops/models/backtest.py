"""Forecasts of past seasons, scored against their harvests."""

from collections.abc import Iterable

from yieldops.models.history import History
from yieldops.models.model import fit
from yieldops.models.validation import Validation, held_out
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
            harvests = observed.loc[observed["year"] == year, "yield_kg_ha"]
            seasons.append(held_out(table, harvests, year, fold=year))
    return Validation.of(lens, seasons)

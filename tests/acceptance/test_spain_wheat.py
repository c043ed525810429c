"""Forecasts from raw time series, for a season that crosses New Year."""

import numpy as np
import pandas as pd

from tests.shared_data import shared


def test_the_2017_drought_shows_with_that_years_yields_absent(home):
    yields = pd.read_csv(shared("data/spain-wheat/yields.csv"))
    yields.query("year < 2017").to_csv(home.path / "yields.csv", index=False)
    home("import", "units", shared("data/spain-wheat/units.csv"))
    home("import", "yields", "yields.csv")
    home("import", "observations", shared("data/spain-wheat/observations.csv"))
    home("run", "--as-of", "2017-06-05")
    home("export", "forecasts", "forecasts.csv")

    forecasts = pd.read_csv(home.path / "forecasts.csv")
    assert set(forecasts["year"]) == {2017}
    assert set(forecasts["checkpoint"]) == {10, 14, 18, 22}
    scored = forecasts.query("checkpoint == 22").merge(yields, on=["unit", "year"])
    errors = scored[["forecast_kg_ha", "trend_kg_ha"]].sub(1000 * scored["yield_t_ha"], axis=0)
    rmse = np.sqrt((errors**2).mean())
    assert len(scored) >= 35
    assert rmse["forecast_kg_ha"] < 0.9 * rmse["trend_kg_ha"]

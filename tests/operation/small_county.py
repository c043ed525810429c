"""A few made-up regions with yields and one feature: the cheapest home that gives forecasts and alerts."""

from datetime import date, timedelta

import numpy as np
import pandas as pd


def fill(home, last_year=2020, seen_on=date(2020, 5, 20), regions=8):
    """Rain decides the yield, and `last_year` is dry."""
    random = np.random.default_rng(0)
    units = pd.DataFrame({"unit": [f"R{number}" for number in range(regions)], "kind": "region"})
    rows = units[["unit"]].merge(pd.DataFrame({"year": range(last_year - 14, last_year + 1)}), how="cross")
    wetness = random.normal(size=15)[rows["year"] - rows["year"].min()] + random.normal(0, 0.3, len(rows))
    wetness[rows["year"] == last_year] = -2.5
    rows["crop"] = "corn"
    tables = {
        "units": units.assign(latitude=42 + units.index / 10, longitude=-93.0),
        "yields": rows.assign(yield_t_ha=10 + wetness + random.normal(0, 0.35, len(rows))).query(
            "year < @last_year"
        ),
        "features": rows.assign(
            known_on=[seen_on - timedelta(365.25 * (last_year - year)) for year in rows["year"]],
            rain=300 + 50 * wetness,
        ),
    }
    for kind, table in tables.items():
        table.to_csv(home.path / f"{kind}.csv", index=False)
        home("import", kind, f"{kind}.csv")

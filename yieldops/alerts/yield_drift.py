"""The yield-drift rule: the harvest will probably end well under trend."""

import numpy as np
import pandas as pd

DRIFT_FROM = 0.4
WATCH_FROM = 0.25
"""Probabilities of a shortfall. The gap between them keeps an alert from opening and closing weekly."""


def yield_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Each forecast's `verdict` (drift, watch or normal), its `shortfall` and the `probability` of one."""
    probability = table["p_shortfall"]
    shortfall = 1 - table["forecast_kg_ha"] / table["trend_kg_ha"]
    # A baseline has not looked at this season, so it cannot see the season go wrong.
    drift = (probability >= DRIFT_FROM) & (shortfall > 0) & (table["basis"] != "baseline")
    verdict = np.select([drift, probability >= WATCH_FROM], ["drift", "watch"], "normal")
    return pd.DataFrame({"verdict": verdict, "shortfall": shortfall, "probability": probability})

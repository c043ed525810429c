"""From a forecast and the size of its likely error to quantiles and probabilities."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from yieldops.models.forecasts import HIGH, LOW, QUANTILE_LEVELS, SHORTFALL

TAIL_DEGREES = 5
"""Errors follow Student's t: hail, floods and droughts make large ones commoner than a normal curve says."""


def distribution(
    forecast: pd.Series, trend: pd.Series, half_width: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The numeric columns of `Forecasts.table`, and the quantiles, given half the 80% interval."""
    scale = half_width / stdtrit(TAIL_DEGREES, HIGH)
    values = forecast.to_numpy()[:, None] + scale[:, None] * stdtrit(TAIL_DEGREES, np.array(QUANTILE_LEVELS))
    quantiles = pd.DataFrame(values.clip(0), index=forecast.index, columns=list(QUANTILE_LEVELS))
    table = {
        "forecast_kg_ha": forecast,
        "low_kg_ha": quantiles[LOW],
        "high_kg_ha": quantiles[HIGH],
        "trend_kg_ha": trend,
        "p_below_trend": stdtr(TAIL_DEGREES, (trend - forecast) / scale),
        "p_shortfall": stdtr(TAIL_DEGREES, ((1 - SHORTFALL) * trend - forecast) / scale),
    }
    return pd.DataFrame(table), quantiles

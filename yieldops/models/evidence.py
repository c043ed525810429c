"""What earlier seasons' forward errors say: which learner to use, and how wide its intervals are."""

import numpy as np
import pandas as pd

from yieldops.models.forecasts import HIGH, LOW
from yieldops.models.learners import LEARNERS
from yieldops.models.validation import VALIDATED_FROM

GOOD_FAITH_SEASONS, GOOD_FAITH_RATIO = 2, 0.7
"""The preferred learner starts with this many imagined seasons at this share of its rival's squared error."""
LEAST_SKILL = 0.05
GROWTH = 0.3
"""A forecast far from trend is less sure: this share of the departure counts as spread."""
PRIOR_HALF_WIDTH = 1.5
"""In `error_size`s."""
HALF_LIFE_SEASONS = 5


def choose(errors: dict[str, pd.Series]) -> str:
    """The first learner, unless a later one has done better. Each series is indexed by year."""
    preferred, *rivals = errors
    loss = pd.DataFrame({name: (error**2).groupby(level=0).mean() for name, error in errors.items()})
    loss = loss.dropna(subset=preferred)
    if len(loss) < VALIDATED_FROM or not rivals:
        return preferred
    ratio = loss[preferred].sum() / (loss[rivals].sum().min() + 1e-9)
    ratio = (len(loss) * ratio + GOOD_FAITH_SEASONS * GOOD_FAITH_RATIO) / (len(loss) + GOOD_FAITH_SEASONS)
    if ratio < 1 - (0 if LEARNERS[preferred].is_baseline else LEAST_SKILL):
        return preferred
    return choose({name: errors[name] for name in rivals})


def error_size(rows: pd.DataFrame, forecast: pd.Series) -> pd.Series:
    """What a forecast's error is proportional to, in kg/ha."""
    return np.hypot(rows["spread_kg_ha"], GROWTH * (forecast - rows["trend_kg_ha"]))


def half_width(errors: pd.Series) -> float:
    """Half the 80% interval, from errors in `error_size`s indexed by year. Seasons count, rows do not."""
    if errors.empty:
        return PRIOR_HALF_WIDTH
    year = errors.index.to_numpy()
    weights = (
        0.5 ** ((year.max() - year) / HALF_LIFE_SEASONS)
        / errors.groupby(level=0).transform("size").to_numpy()
    )
    seen = np.quantile(errors.abs(), HIGH - LOW, weights=weights, method="inverted_cdf")
    seasons = errors.index.nunique()
    return float((seasons * seen + PRIOR_HALF_WIDTH) / (seasons + 1))

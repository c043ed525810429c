"""The colour classes of the map. Brown to blue stays apart under every common colour blindness."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Shade(NamedTuple):
    label: str
    colour: str


SHADES = (
    Shade("30% or more below trend", "#6b2509"),
    Shade("20 to 30% below trend", "#b04a12"),
    Shade("10 to 20% below trend", "#e38f3f"),
    Shade("3 to 10% below trend", "#f6d5a4"),
    Shade("within 3% of trend", "#f7f6ee"),
    Shade("3 to 10% above trend", "#a5d0e2"),
    Shade("10% or more above trend", "#2a76a8"),
    Shade("less green than expected", "#b04a12"),
    Shade("slightly less green", "#f6d5a4"),
    Shade("as green as expected", "#a5d0e2"),
    Shade("could not be checked", "#c3c7c4"),
    Shade("baseline only: nothing of this season", "#cfc6dc"),
    Shade("ripening or harvested", "#d9cf9f"),
)
FIRST_CANOPY, UNJUDGED, BASELINE, FINISHED = 7, 10, 11, 12
DARK = (0, 1, 6, 7)
"""The shades that need white lettering."""
STEPS_PCT = (-30, -20, -10, -3, 3, 10)

_CANOPY_STATES = ("drift", "watch", "normal")


def yield_shades(vs_trend_pct: np.ndarray) -> np.ndarray:
    """By the rounded figure, so that a colour never disagrees with the number beside it."""
    return np.digitize(np.round(vs_trend_pct), [step - np.copysign(0.5, step) for step in STEPS_PCT])


def shades_of(vs_trend_pct: pd.Series, canopy: pd.Series, is_baseline: pd.Series) -> np.ndarray:
    """Each unit's index in `SHADES`: by its forecast, or by its canopy where it has none of this season."""
    without = np.select(
        [*(canopy == state for state in _CANOPY_STATES), is_baseline, canopy == "finished"],
        [*range(FIRST_CANOPY, UNJUDGED), BASELINE, FINISHED],
        UNJUDGED,
    )
    return np.where(vs_trend_pct.notna(), yield_shades(vs_trend_pct.to_numpy()), without)

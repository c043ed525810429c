"""From irregular observations to an even, smooth curve for each unit.

Observations are averaged in steps of `STEP_DAYS` and interpolated linearly (`filled`). A Savitzky-Golay
filter S then fits a parabola to every five steps. Haze only lowers greenness, so vegetation gets the upper
envelope S(max(filled, S(filled))): one iteration of Chen et al. (2004), "A simple method for reconstructing
a high-quality NDVI time-series data set based on the Savitzky-Golay filter", Remote Sens. Environ. 91.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from yieldops.common.threads import in_blocks
from yieldops.season.canopy.observations import Observations

STEP_DAYS = 8
LONGEST_GAP_DAYS = 64  # Two monthly composites: a longer gap stays a gap.
_WINDOW, _DEGREE = 5, 2


@dataclass(frozen=True)
class Curves:
    """One row of values per unit, one column per day in `days`."""

    days: np.ndarray
    values: np.ndarray

    def between(self, first: float, last: float) -> np.ndarray:
        return self.values[:, np.searchsorted(self.days, first) : np.searchsorted(self.days, last, "right")]


def mean_where_covered(values: np.ndarray, coverage: float) -> np.ndarray:
    """Each row's mean, or NaN where less than this share of the row is known."""
    known = np.isfinite(values)
    count = known.sum(axis=1)
    total = np.where(known, values, 0).sum(axis=1, dtype=np.float64)
    return total / np.where(count >= max(1, coverage * values.shape[1]), count, np.nan)


def smooth(
    observations: Observations, units: int, first: int, last: int, *, upper_envelope: bool = False
) -> Curves:
    """Curves for `units` units between the day numbers `first` and `last`, which is their last point."""
    days = np.arange(last, first - STEP_DAYS, -STEP_DAYS)[::-1]
    weights = _weights(len(days))

    def fit(block: np.ndarray) -> np.ndarray:
        filled, gap = _interpolate(observations.of_block(block), len(block), days)
        values = filled @ weights
        if upper_envelope:
            values = np.maximum(filled, values) @ weights
        values[gap] = np.nan
        return values

    return Curves(days, np.vstack(in_blocks(fit, np.arange(units))))


@cache
def _weights(steps: int) -> np.ndarray:
    """The filter as a matrix that multiplies rows of `steps` values."""
    # SciPy's `savgol_filter` gives the same, but takes a second to import.
    weights = np.eye(steps, dtype=np.float32)
    powers = np.vander(np.arange(_WINDOW), _DEGREE + 1)
    fitted = powers @ np.linalg.pinv(powers)
    for step in range(steps if steps >= _WINDOW else 0):
        first = min(max(step - _WINDOW // 2, 0), steps - _WINDOW)
        weights[first : first + _WINDOW, step] = fitted[step - first]
    return weights


def _interpolate(observations: Observations, units: int, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Units by days: linear interpolation, constant past the ends; and a mask of over-long gaps."""
    shape, size = (units, len(days)), units * len(days)
    if not len(observations.day):
        return np.zeros(shape, np.float32), np.ones(shape, bool)
    offset = observations.day - days[0]
    slot = observations.unit * len(days) + (offset + STEP_DAYS - 1) // STEP_DAYS
    count = np.bincount(slot, minlength=size)
    used = np.flatnonzero(count)
    value = (np.bincount(slot, observations.value, size)[used] / count[used]).astype(np.float32)
    when = (np.bincount(slot, offset, size)[used] / count[used]).astype(np.float32)

    passed = np.cumsum(count > 0).reshape(shape)
    own_end = passed[:, -1:]
    own_start = np.vstack([[0], own_end[:-1]])
    before = np.maximum(passed - 1, own_start).clip(max=len(used) - 1)
    after = np.minimum(passed, own_end - 1)
    since, span = (days - days[0]).astype(np.float32) - when[before], when[after] - when[before]
    share = (since / np.maximum(span, 1)).clip(0, 1)
    filled = value[before] + share * (value[after] - value[before])
    far = (np.maximum(span, since) > LONGEST_GAP_DAYS) & (since >= STEP_DAYS)
    return filled, far | (since < -STEP_DAYS) | (own_start == own_end)

"""Compares each unit's latest observation with its past seasons and with its neighbours.

Progress runs from 0 at sowing to 1 at maturity. Shortfall is 1 − observed / expected.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from yieldops.alerts.rules.canopy_peers import CanopyHistory, Peers, quantile, resample
from yieldops.season.canopy.observations import Observations
from yieldops.season.crops import Crop
from yieldops.season.radar.names import ESTIMATE

CLOSED_AT, WINTER_CROP_CLOSED_AT = 0.3, 0.4
"""Before this progress, greenness mostly shows when the crop was sown."""
RIPENING_AT = 0.85
FADED = 0.85
"""Peers past mid-season that are under this share of their peak are ripening."""
STAGE_ERROR_GIVEN, STAGE_ERROR_ESTIMATED = 0.03, 0.04
"""The uncertainty of a unit's progress, with a recorded and with an estimated sowing date."""

NEIGHBOUR_LIMITS = (0.05, 0.15)
NEIGHBOUR_DEVIATIONS = 2.5
"""Against neighbours, the limit is this many of their standard deviations, within `NEIGHBOUR_LIMITS`."""
PAST_LIMIT, ONE_SEASON_LIMIT = 0.12, 0.25
SENSITIVITY = {"ndvi": 1.0, ESTIMATE: 1.0, "evi": 1.5, "fpar": 1.5, "lai": 2.5}
"""How much more than NDVI each series moves when a canopy thins."""
CONFIRM_WITHIN_DAYS = (3, 35)
CONFIRM_LEAD = 0.1
"""An observation up to this much progress before closure is not scored, but can confirm a later one."""
WATCH = 0.5
"""The share of a limit that keeps an alert open, and that an earlier observation needs to confirm drift."""
_IQR_PER_DEVIATION = 1.349


@dataclass(frozen=True)
class Comparison:
    """Observations against one reference. `limit` is the shortfall that counts as drift."""

    expected: np.ndarray
    shortfall: np.ndarray
    limit: np.ndarray
    faded: np.ndarray

    @property
    def score(self) -> np.ndarray:
        """Shortfall / limit, so 1 or more is too low. NaN where the reference is missing or ripening."""
        return np.where(self.faded, np.nan, self.shortfall / self.limit)


class References:
    """The two references for one series, such as NDVI: past seasons and neighbours."""

    def __init__(self, canopies: CanopyHistory, series: str) -> None:
        self._now, self._neighbourhood, self._series = canopies.now, canopies.neighbourhood, series
        self._past, self._neighbours = canopies.own_past(series), canopies.neighbours(series)
        # A unit that always peaks below its neighbours, such as dry land among pivots, is expected to.
        self._usual_deficit = np.fmax(
            1 - self._past.peak / _positive(self._neighbourhood.median(self._past.peak)), 0
        )
        given = self._now.development.source == "given"
        self._stage_error = np.where(given, STAGE_ERROR_GIVEN, STAGE_ERROR_ESTIMATED)

    def with_past(self, obs: Observations) -> Comparison:
        values, expected, faded = self._same_stage(self._past, obs)
        limit = np.where(np.isfinite(values).sum(axis=1) > 1, PAST_LIMIT, ONE_SEASON_LIMIT)
        return _comparison(obs, expected, limit * SENSITIVITY[self._series], faded)

    def with_neighbours(self, obs: Observations) -> Comparison:
        """Expect the lower median: at the same stage (allows for late sowing) or day (allows for haze)."""
        values, expected, faded = self._same_stage(self._neighbours, obs)
        days, column = np.unique(obs.day, return_inverse=True)
        peers = self._neighbourhood.by_day(self._series, days)
        same_day = peers.median(obs.unit, peers.at(obs.unit, column))
        spread = (quantile(values, 0.75) - quantile(values, 0.25)) / _IQR_PER_DEVIATION
        bounds = np.multiply(NEIGHBOUR_LIMITS, SENSITIVITY[self._series])
        limit = (NEIGHBOUR_DEVIATIONS * spread / _positive(expected)).clip(*bounds)
        expected = np.where(same_day < expected, same_day, expected)
        return _comparison(obs, expected * (1 - self._usual_deficit[obs.unit]), limit, faded)

    def _same_stage(self, peers: Peers, obs: Observations) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The peers' values, their lowest median within the stage's error, and whether they are ripening."""
        unit, error = obs.unit, self._stage_error[obs.unit]
        progress = self._now.progress(unit, obs.day)
        values = peers.at_stage(unit, progress)
        usual = peers.median(unit, values)
        behind = peers.median(unit, peers.at_stage(unit, progress - error - self._now.late_by[unit]))
        ahead = np.fmin(usual, peers.median(unit, peers.at_stage(unit, progress + error)))
        faded = (progress > 0.6) & (usual < FADED * peers.peak[unit])
        return values, np.minimum(usual, np.fmin(behind, ahead)), faded


def _comparison(obs: Observations, expected: np.ndarray, limit: np.ndarray, faded: np.ndarray) -> Comparison:
    return Comparison(expected, 1 - obs.value / _positive(expected), limit, faded)


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def closed_at(crop: Crop) -> float:
    return WINTER_CROP_CLOSED_AT if crop.overwinters else CLOSED_AT


def compare_latest(canopies: CanopyHistory, series: str) -> pd.DataFrame:
    """A row for each unit observed between canopy closure and ripening, on its latest such observation."""
    now, crop = canopies.now, canopies.crop
    obs = now.observations[series]
    progress = now.progress(obs.unit, obs.day)
    latest = _last_per_unit(obs.where((progress >= closed_at(crop)) & (progress <= RIPENING_AT)))
    earlier = _previous(latest, obs.where(progress >= closed_at(crop) - CONFIRM_LEAD), len(now.unit_rows))
    references = References(canopies, series)
    past, past_before = references.with_past(latest), references.with_past(earlier)
    near, near_before = references.with_neighbours(latest), references.with_neighbours(earlier)
    evi_score = _evi_score(canopies, series, latest)

    # Haze lowers neighbours too, so only against them can a single observation show drift.
    confirmed = (evi_score >= 1) | (~(evi_score < WATCH) & (near_before.score >= WATCH))
    near_drift, past_drift = (near.score >= 1) & confirmed, (past.score >= 1) & (past_before.score >= 1)
    use_past = np.where(
        near_drift == past_drift, np.isnan(near.score) | (past.score > near.score), past_drift
    )
    use_past = np.where(near_drift & past_drift, past.shortfall > near.shortfall, use_past)
    score = np.fmax(near.score, past.score)
    return pd.DataFrame(
        {
            "day": latest.day,
            "value": latest.value.astype(float),
            "expected": np.where(use_past, past.expected, near.expected),
            "shortfall": np.where(use_past, past.shortfall, near.shortfall),
            "neighbour_shortfall": near.shortfall,
            "use_past": use_past,
            "drift": near_drift | past_drift,
            "score": score,
            "faded": np.isnan(score) & (near.faded | past.faded),
        },
        index=latest.unit,
    )


def _last_per_unit(obs: Observations) -> Observations:
    return obs.where(np.diff(obs.unit, append=-1) != 0)


def _previous(latest: Observations, obs: Observations, units: int) -> Observations:
    """For each of `latest`, the unit's last observation `CONFIRM_WITHIN_DAYS` earlier, or NaN."""
    age = latest.last_days(units)[obs.unit] - obs.day
    obs = _last_per_unit(obs.where((age >= CONFIRM_WITHIN_DAYS[0]) & (age <= CONFIRM_WITHIN_DAYS[1])))
    day, value = latest.day.copy(), np.full(len(latest.day), np.nan, np.float32)
    place = np.searchsorted(latest.unit, obs.unit)
    day[place], value[place] = obs.day, obs.value
    return Observations(latest.unit, day, value)


def _evi_score(canopies: CanopyHistory, series: str, latest: Observations) -> np.ndarray:
    """The score against neighbours of EVI on the same days. Haze lowers NDVI but hardly EVI."""
    if series != "ndvi" or "evi" not in canopies.now.observations:
        return np.full(len(latest.unit), np.nan)
    evi = canopies.now.observations["evi"]
    days, column = np.unique(latest.day, return_inverse=True)
    value = resample(evi, evi.day, latest.unit, days, gap=0, hold=0.5)[np.arange(len(column)), column]
    near = References(canopies, "evi").with_neighbours(Observations(latest.unit, latest.day, value))
    return near.shortfall / near.limit

"""What a canopy is compared with: its own past seasons, and its neighbours with the same crop."""

from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from yieldops.alerts.rules.canopy_seasons import CanopySeason, read_seasons
from yieldops.common.sphere import EARTH_RADIUS_KM, on_unit_sphere, separate_marked
from yieldops.common.threads import in_blocks
from yieldops.season.canopy.observations import ObservationReader, Observations, last_of_each
from yieldops.season.inputs import Inputs, is_irrigated, with_observations_from
from yieldops.season.radar.names import ESTIMATE

PAST_YEARS = 10
NEIGHBOURS, NEIGHBOUR_KM = 20, 30.0
MIN_NEIGHBOURS, MIN_NEIGHBOURS_ACROSS_FARMS = 4, 5
STAGE_STEP = 0.02
STAGES = np.arange(66) * STAGE_STEP
"""The points of progress at which seasons are compared."""
_STAGE_GAP, _STAGE_HOLD = 0.4, 0.12
_FADING_FROM = 0.75
_DAY_GAP, _DAY_HOLD = 20, 4


def quantile(values: np.ndarray, q: float, min_count: int | np.ndarray = 1) -> np.ndarray:
    """A quantile of each row's known values, NaN with fewer than `min_count` of them."""
    ranked = np.sort(np.column_stack([values, np.full(len(values), np.nan, values.dtype)]), axis=1)
    count, row = np.isfinite(values).sum(axis=1), np.arange(len(values))
    rank = q * np.maximum(count - 1, 0)
    low, high = ranked[row, np.floor(rank).astype(int)], ranked[row, np.ceil(rank).astype(int)]
    return np.where(count >= min_count, low + (high - low) * (rank % 1), np.nan)


def resample(
    obs: Observations, time: np.ndarray, units: np.ndarray, points: np.ndarray, gap: float, hold: float
) -> np.ndarray:
    """Each of these units' values at the same points of `time`, with a last row of NaN for a missing peer.

    Observations up to `gap` apart are interpolated linearly. Elsewhere the nearest within `hold` is used.
    """
    result = np.full((len(units) + 1, len(points)), np.nan, np.float32)
    if not len(time) or not len(points):
        return result
    # All units on one axis, each too far from the next to be joined to it.
    stride = np.ptp(np.append(time, points)) + 2 * (gap + hold)
    axis = obs.unit * stride + time
    axis = np.concatenate([[axis[0] - 1e3 * stride], axis, [axis[-1] + 1e3 * stride]])
    value = np.pad(obs.value, 1, constant_values=np.nan)
    numbers = np.arange(len(axis), dtype=float)

    def values_of(block: np.ndarray) -> np.ndarray:
        wanted = (block[:, None] * stride + points).clip(axis[0], axis[-1] - stride)
        place = np.interp(wanted, axis, numbers)
        before = place.astype(int)
        since, until = wanted - axis[before], axis[before + 1] - wanted
        earlier, later = value[before], value[before + 1]
        nearest = np.where(np.minimum(since, until) <= hold, np.where(until < since, later, earlier), np.nan)
        return np.where(since + until <= gap, earlier + (place - before) * (later - earlier), nearest)

    np.concatenate(in_blocks(values_of, units), out=result[:-1])
    return result


def by_stage(season: CanopySeason, series: str, units: np.ndarray) -> np.ndarray:
    """These units' curves over `STAGES`."""
    obs = season.observations[series]
    progress = season.progress(obs.unit, obs.day)
    curves = resample(obs.where(progress > 0), progress[progress > 0], units, STAGES, _STAGE_GAP, _STAGE_HOLD)
    # A peer's last value says nothing of how it will look once it fades.
    reached = last_of_each(obs.unit, progress, len(season.unit_rows))[units]
    curves[:-1][np.maximum(reached + 2 * STAGE_STEP, _FADING_FROM)[:, None] < STAGES] = np.nan
    return curves


@dataclass(frozen=True)
class Peers:
    """`curves` has a row per peer, and `members` the rows that each unit is compared with. Row -1 is NaN."""

    curves: np.ndarray
    members: np.ndarray
    min_count: np.ndarray
    """For each unit, the fewest values that make a median."""

    def at(self, unit: np.ndarray, column: np.ndarray) -> np.ndarray:
        return self.curves[self.members[unit], column[:, None]]

    def at_stage(self, unit: np.ndarray, progress: np.ndarray) -> np.ndarray:
        """Every peer's value at each unit's progress."""
        return self.at(unit, np.rint(progress / STAGE_STEP).clip(0, len(STAGES) - 1).astype(int))

    def median(self, unit: np.ndarray, values: np.ndarray) -> np.ndarray:
        return quantile(values, 0.5, self.min_count[unit])

    @cached_property
    def peak(self) -> np.ndarray:
        """The usual highest value of each unit's peers."""
        return quantile(np.fmax.reduce(self.curves, axis=1)[self.members], 0.5, self.min_count)


class PastCanopies(NamedTuple):
    """The earlier seasons of the units that grow a crop now. They are the same in every week of a season."""

    keys: pd.DataFrame
    """Each curve's `series`, the number of its `season`, and its unit's row in `Inputs.units` as `at`."""
    curves: np.ndarray
    """Over `STAGES`."""
    sensor_offsets: pd.DataFrame

    def peers(self, unit_rows: np.ndarray, series: str) -> Peers:
        """For each of some units, its earlier seasons."""
        if series == ESTIMATE and not self.keys["series"].eq(ESTIMATE).any():
            series = "ndvi"  # Radar was first read in this season.
        rows = np.flatnonzero(self.keys["series"] == series)
        season, at = (self.keys[name].to_numpy(int)[rows] for name in ("season", "at"))
        members = np.full((len(unit_rows), season.max(initial=0) + 1), -1)
        members[np.searchsorted(unit_rows, at), season] = np.arange(len(rows))
        missing = np.full((1, len(STAGES)), np.nan, np.float32)
        return Peers(np.vstack([self.curves[rows], missing]), members, np.ones(len(unit_rows), int))


def read_past_canopies(inputs: Inputs, as_of: date) -> PastCanopies:
    year, reader = inputs.calendar.year_of(as_of), ObservationReader(inputs)
    keys = [pd.DataFrame(columns=["series", "season", "at"], dtype=int).astype({"series": "str"})]
    curves = [np.empty((0, len(STAGES)), np.float32)]
    for number, season in enumerate(read_seasons(inputs, as_of, range(year - PAST_YEARS, year), reader)):
        for series in season.observations:
            keys.append(pd.DataFrame({"series": series, "season": number, "at": season.unit_rows}))
            curves.append(by_stage(season, series, np.arange(len(season.unit_rows)))[:-1])
    return PastCanopies(pd.concat(keys, ignore_index=True), np.vstack(curves), reader.learned_offsets())


def nearest_others(units: pd.DataFrame, count: int, reach_km: float, spacings: float = 0) -> np.ndarray:
    """For each unit, the row numbers of its nearest others that are irrigated as it is, padded with -1.

    They are within `reach_km`, or within `spacings` times the median distance to the nearest unit.
    """
    members = np.full((len(units), count), -1, np.int32)
    points = separate_marked(on_unit_sphere(units), is_irrigated(units))
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(placed) > 1:
        tree = KDTree(points[placed] * EARTH_RADIUS_KM)
        km, near = tree.query(tree.data, count + 1, distance_upper_bound=EARTH_RADIUS_KM, workers=-1)
        reach_km = max(reach_km, spacings * np.median(km[:, 1].clip(max=EARTH_RADIUS_KM)))
        near = np.where(km < reach_km, np.append(placed, -1)[near], -1)
        # Where units share a point, the unit itself need not come first.
        members[placed] = np.where(near == placed[:, None], near[:, :1], near)[:, 1:]
    return members


def min_neighbours(units: pd.DataFrame, members: np.ndarray) -> np.ndarray:
    """For each unit, how many of its `nearest_others` make a median.

    A grower sees this median, so it takes more of them where one is another farm's field.
    """
    whose = units.reindex(columns=["farm", "parent", "kind"]).astype("str")
    farm, _ = whose["farm"].fillna(whose["parent"]).where(whose["kind"] == "field").factorize()
    is_foreign = (members >= 0) & (farm[members] != farm[:, None])
    return np.where(is_foreign.any(axis=1), MIN_NEIGHBOURS_ACROSS_FARMS, MIN_NEIGHBOURS)


class Neighbourhood:
    """For each unit of a season, the nearest others."""

    def __init__(self, units: pd.DataFrame, season: CanopySeason) -> None:
        self._season = season
        self._all_units = np.arange(len(season.unit_rows))
        growing = units.iloc[season.unit_rows]
        self._members = nearest_others(growing, NEIGHBOURS, NEIGHBOUR_KM)
        self._min_count = min_neighbours(growing, self._members)

    def median(self, values: np.ndarray) -> np.ndarray:
        """For each unit, the median of its neighbours' values."""
        return quantile(np.append(values, np.nan)[self._members], 0.5, self._min_count)

    def by_stage(self, series: str) -> Peers:
        return Peers(by_stage(self._season, series, self._all_units), self._members, self._min_count)

    def by_day(self, series: str, days: np.ndarray) -> Peers:
        obs = self._season.observations[series]
        curves = resample(obs, obs.day, self._all_units, days, _DAY_GAP, _DAY_HOLD)
        return Peers(curves, self._members, self._min_count)


class CanopyHistory:
    """A crop's canopy observations as known on a day, with each unit's peers: the input of the rule."""

    def __init__(self, inputs: Inputs, as_of: date, past: PastCanopies | None = None) -> None:
        """Given the `past`, it reads the observations of the season under way alone."""
        year, past = inputs.calendar.year_of(as_of), past or read_past_canopies(inputs, as_of)
        reader = ObservationReader(with_observations_from(inputs, year), past.sensor_offsets)
        self.crop, (self.now,) = inputs.crop, read_seasons(inputs, as_of, range(year, year + 1), reader)
        self.units = inputs.units.index[self.now.unit_rows]
        self.neighbourhood = Neighbourhood(inputs.units, self.now)
        self.own_past = cache(partial(past.peers, self.now.unit_rows))
        self.neighbours = cache(self.neighbourhood.by_stage)

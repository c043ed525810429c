"""Cloud-free observations of units, corrected for the offsets between sensors."""

from collections import defaultdict
from collections.abc import Container, Iterator
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from yieldops.common.names import positions
from yieldops.season.as_of import AsOfTable
from yieldops.season.canopy.successor import with_successors
from yieldops.season.inputs import Inputs

IMAGERY_SERIES = ("ndvi", "evi", "ndre", "ndmi", "lai", "fpar", "sif")
"""What is used of extracted imagery. The other indices are near copies of these."""
GREENNESS_SERIES = ("ndvi", "evi", "fpar", "lai")  # The first that is observed is the `canopy` feature.

OF_CROP = ":crop="
"""Joins a sensor's name to the crop whose pixels a region's series is of: `imported:crop=corn`."""

MIN_CLEAR_FRACTION = 0.5
COINCIDENT_DAYS = 3
MIN_PAIRS = 5
_NOT_SERIES = ("unit", "date", "known_on", "sensor", "clear_fraction", "pixels")
_LEARNED = ["series", "reference", "sensor", "other", "pairs", "excess"]


@dataclass(frozen=True)
class Observations:
    """One series: a value for some units on some days, sorted by unit and day."""

    unit: np.ndarray
    day: np.ndarray
    value: np.ndarray

    def where(self, keep: np.ndarray) -> Self:
        return type(self)(self.unit[keep], self.day[keep], self.value[keep])

    def of_block(self, units: np.ndarray) -> Self:
        """Those of some consecutive units, numbered from 0."""
        first = int(units[0]) if len(units) else 0
        rows = slice(*np.searchsorted(self.unit, np.array([first, first + len(units)], self.unit.dtype)))
        return type(self)(self.unit[rows] - first, self.day[rows], self.value[rows])

    def last_days(self, units: int) -> np.ndarray:
        """The day number of each unit's latest observation, NaN without one."""
        return last_of_each(self.unit, self.day, units)


def applies_to_crop(sensor: str, crop: str) -> bool:
    """Whether a sensor's series applies to `crop`: it names no crop, or this one. `wheat` fits both kinds."""
    _, qualified, of = sensor.rpartition(OF_CROP)
    return not qualified or crop in (of, f"winter_{of}", f"spring_{of}")


def last_of_each(owner: np.ndarray, values: np.ndarray, owners: int) -> np.ndarray:
    """Each owner's last value, where `owner` is sorted."""
    last = np.flatnonzero(np.diff(owner, append=-1))
    result = np.full(owners, np.nan)
    result[owner[last]] = values[last]
    return result


class SensorOffsets:
    """The offsets between sensors in one series, from the observations given to `learn` so far.

    The reference is the sensor most used in the first season, so a new sensor never shifts a unit's history.
    """

    def __init__(self, sensors: int) -> None:
        self.reference: int | None = None
        self.pairs = np.zeros((sensors, sensors))
        self.excess = np.zeros((sensors, sensors))

    def learn(self, observations: Observations, sensor: np.ndarray) -> None:
        """Add the differences between two sensors' observations of a unit within `COINCIDENT_DAYS`."""
        if self.reference is None:
            self.reference = int(np.bincount(sensor).argmax())
        at = np.flatnonzero(np.diff(sensor))
        same_unit = observations.unit[at + 1] == observations.unit[at]
        at = at[same_unit & (observations.day[at + 1] - observations.day[at] <= COINCIDENT_DAYS)]
        if not len(at):
            return
        earlier, later = sensor[at], sensor[at + 1]
        steps = pd.Series(observations.value[at + 1] - observations.value[at])
        for (one, other), step in steps.groupby([earlier, later]):
            self.pairs[[one, other], [other, one]] += len(step)
            self.excess[[one, other], [other, one]] += np.array([-1, 1]) * float(step.median()) * len(step)

    def offsets(self) -> np.ndarray:
        """What each sensor reads too high, by least squares over all pairs; 0 for one never paired."""
        enough = self.pairs >= MIN_PAIRS
        pairs, excess = self.pairs * enough, self.excess * enough
        links = np.diag(pairs.sum(axis=1) + 1e-6) - pairs
        links[self.reference, self.reference] += 1
        return np.linalg.solve(links, excess.sum(axis=1)).astype(np.float32)


class ObservationReader:
    """Reads observations season by season, oldest first, so that offsets only ever come from the past."""

    def __init__(self, inputs: Inputs, learned: pd.DataFrame | None = None) -> None:
        """`learned` is the `learned_offsets` of a reader of the seasons before these."""
        learned = pd.DataFrame(columns=_LEARNED) if learned is None else learned
        regions = inputs.units.index[inputs.units["kind"] == "region"]
        table = with_successors(inputs.observations, regions, MIN_CLEAR_FRACTION)
        self._sensors = sensors = pd.Index(sorted({*table["sensor"].unique(), *learned["sensor"]}), "str")
        codes = positions(table["sensor"], sensors)
        self.revisions = AsOfTable(
            table, positions(table["unit"], inputs.units.index), codes.astype(np.int16)
        )
        self.series = sorted(column for column in table if column not in _NOT_SERIES)
        self.is_field = (inputs.units["kind"] == "field").to_numpy(bool)
        self._offsets: dict[str, SensorOffsets] = defaultdict(lambda: SensorOffsets(len(sensors)))
        for row in learned.itertuples():
            scale, (one, other) = self._offsets[row.series], sensors.get_indexer([row.sensor, row.other])
            scale.reference = int(sensors.get_indexer([row.reference])[0])
            scale.pairs[one, other], scale.excess[one, other] = row.pairs, row.excess

    def learned_offsets(self) -> pd.DataFrame:
        """What the seasons read so far say of each pair of sensors, in each series."""
        names = self._sensors
        rows = [
            (series, names[scale.reference], names[one], names[other], pairs, scale.excess[one, other])
            for series, scale in self._offsets.items()
            for (one, other), pairs in np.ndenumerate(scale.pairs)
        ]
        return pd.DataFrame(rows, columns=_LEARNED)

    def copy(self) -> Self:
        """A reader that learns sensor offsets without changing this one's."""
        other = copy(self)
        other._offsets = deepcopy(self._offsets)
        return other

    def clear_rows(self, first: int, last: int, known_by: int, units: np.ndarray) -> np.ndarray:
        """The clear rows of `units` (positions) from day `first` to `last`, as known on day `known_by`."""
        rows = self.revisions.rows(first, last, known_by)
        clear = ~(self.revisions.values("clear_fraction", rows) < MIN_CLEAR_FRACTION)
        return rows[clear & np.isin(self.revisions.owner[rows], units)]

    def read_all(
        self, rows: np.ndarray, units: np.ndarray, only: Container[str] | None = None
    ) -> Iterator[tuple[str, Observations]]:
        """Each series seen in these rows, on one scale, with units numbered by their place in `units`."""
        place = np.zeros(units.max(initial=0) + 1, np.int32)
        place[units] = np.arange(len(units))
        unit, day, sensor = (
            place[self.revisions.owner[rows]],
            self.revisions.day[rows],
            self.revisions.source[rows],
        )
        for series in self.series:
            if only is not None and series not in only:
                continue
            value = self.revisions.values(series, rows)
            seen = np.isfinite(value)
            if seen.any():
                found, scale = Observations(unit, day, value).where(seen), self._offsets[series]
                scale.learn(found, sensor[seen])
                yield series, replace(found, value=found.value - scale.offsets()[sensor[seen]])

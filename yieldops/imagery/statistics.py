"""Running means and standard deviations of each unit's bands and indices."""

from collections.abc import Mapping, Sequence

import numpy as np

from yieldops.imagery.indices import INDICES, NEEDS, series_from
from yieldops.imagery.pixels import Runs
from yieldops.imagery.rasters import Raster
from yieldops.imagery.sensors import MIN_REFLECTANCE, REFLECTANCES, possible_range


class Totals:
    """Sums over each unit's clear pixels, added up across strips and scenes."""

    def __init__(self, units: int, series: Sequence[str]) -> None:
        self.pixels = np.zeros(units, np.int64)
        self.impossible = np.zeros(units, np.int64)
        """Pixels that were left out for a reflectance that no ground has."""
        self._rows = {name: row for row, name in enumerate(series)}
        # Counts, sums and sums of squares. A unit's lie together, as they are added to together.
        self._moments = np.zeros((units, 3, len(series)))

    def add(self, runs: Runs, stored: Mapping[Raster, np.ndarray]) -> None:
        """Add the pixels under some runs, leaving out any that a band has no possible measurement for."""
        gaps = [gap for raster, numbers in stored.items() for gap in raster.gaps(numbers) if gap.any()]
        if gaps:
            missing = np.logical_or.reduce(gaps)
            runs = _without(runs, missing)
            stored = {raster: numbers[~missing] for raster, numbers in stored.items()}
        if not len(runs):
            return
        bands = {raster.name: scaled(raster, numbers) for raster, numbers in stored.items()}
        faulty = np.zeros(runs.length.sum(), bool)
        for name, values in bands.items():
            lowest, highest = possible_range(name)
            if name in REFLECTANCES and (values.min() < MIN_REFLECTANCE or values.max() > highest):
                faulty |= (values < lowest) | (values > highest)
                # Ratios have no meaning at or below zero.
                values.clip(MIN_REFLECTANCE, highest, out=values)
        if faulty.any():
            np.add.at(self.impossible, runs.unit.repeat(runs.length)[faulty], 1)
            runs = _without(runs, faulty)
            bands = {name: values[~faulty] for name, values in bands.items()}
        if len(runs):
            self._add(runs, bands)

    def _add(self, runs: Runs, bands: dict[str, np.ndarray]) -> None:
        first_runs = np.append(0, np.flatnonzero(runs.unit[1:] != runs.unit[:-1]) + 1)
        counts = np.add.reduceat(runs.length, first_runs, dtype=np.int64)
        starts = np.cumsum(counts) - counts
        sizes = counts.astype(np.float32)
        seen, sums, squares = moments = np.zeros((3, len(self._rows), len(starts)), np.float32)
        for name in series_from(bands):
            row = self._rows[name]
            seen[row] = sizes
            values = bands[name] if name in bands else INDICES[name](*(bands[band] for band in NEEDS[name]))
            np.add.reduceat(values, starts, out=sums[row])
            if name not in REFLECTANCES:
                # Squares of raw values would lose a small spread to rounding.
                departures = (sums[row] / sizes).repeat(counts)
                departures -= values
                departures *= departures
                np.add.reduceat(departures, starts, out=squares[row])
        units = runs.unit[first_runs]
        exact = moments.astype(float)
        exact[2] += exact[1] ** 2 / counts
        self.pixels[units] += counts
        self._moments[units] += exact.transpose(2, 0, 1)

    def columns(self) -> dict[str, np.ndarray]:
        """Each series' mean and, except for reflectances, its standard deviation."""
        counts, sums, squares = self._moments.transpose(1, 2, 0)
        counts = np.where(counts > 0, counts, np.nan)
        means = sums / counts
        deviations = np.sqrt(np.maximum(squares / counts - means**2, 0))
        columns = {}
        for name, row in self._rows.items():
            columns[name] = means[row]
            if name not in REFLECTANCES:
                columns[f"{name}_sd"] = deviations[row]
        return columns


def _without(runs: Runs, pixels: np.ndarray) -> Runs:
    pieces, is_left_out = runs.split(pixels)
    return pieces[~is_left_out]


def scaled(raster: Raster, numbers: np.ndarray) -> np.ndarray:
    """The values that stored numbers stand for."""
    values = numbers.astype(np.float32)
    values *= raster.asset.scale
    if raster.asset.offset:
        values += raster.asset.offset
    return values

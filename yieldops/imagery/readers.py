"""Read one scene: its cloud mask first, then its bands."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from yieldops.errors import SceneError
from yieldops.imagery.margins import CloudMargin
from yieldops.imagery.pixels import Grid, Runs
from yieldops.imagery.rasters import Raster, open_all
from yieldops.imagery.sampling import sample, within
from yieldops.imagery.scaling import correct_scaling, looks_faulty, refuse_faulty
from yieldops.imagery.scenes import Scene
from yieldops.imagery.sensors import Flags
from yieldops.imagery.statistics import Totals, scaled

CLEAR, MASKED, UNSEEN = range(3)


class SceneReader:
    """Opens each file of a scene only when it is needed."""

    def __init__(self, scene: Scene, resolution_m: float = 0) -> None:
        self.scene, self._resolution_m = scene, resolution_m
        self._bands = [Raster(scene.key, name, asset) for name, asset in scene.assets.items()]
        self._main = next((band for band in self._bands if band.name == "red"), self._bands[0])
        self._mask = [Raster(scene.key, "the cloud mask", scene.quality)] if scene.quality else []
        self._grid: Grid | None = None

    def close(self) -> None:
        for raster in self._bands + self._mask:
            raster.close()

    # Before Python 3.12, `cached_property` would let only one of all readers wait for a server at a time.
    @property
    def grid(self) -> Grid:
        """The red or first band's grid, coarsened by a power of two to at most `resolution_m`."""
        if self._grid is None:
            open_all([self._main, *self._mask])
            doublings = np.log2(max(1, self._resolution_m / self._main.grid.pixel_m))
            self._main.coarsen(2 ** int(doublings + 0.01))
            self._match_resolution(self._mask)
            self._grid = self._main.grid
        return self._grid

    @property
    def may_use_overviews(self) -> bool:
        """Whether an overview could save a download, and a margin keeps clouds out of its larger pixels."""
        return self._main.remote and CloudMargin.of(self.scene.sensor, self.grid.pixel_m) is not None

    def _match_resolution(self, rasters: list[Raster]) -> None:
        for raster in rasters:
            raster.coarsen(round(self._main.grid.pixel_m / raster.grid.pixel_m))

    def classify(self, runs: Runs) -> tuple[Runs, Runs, Runs]:
        """The clear pixels, those under snow or in or near cloud or shadow, and those not seen."""
        inside, outside = within([self._main, *self._mask], self.grid, runs)
        parts: tuple[list[Runs], ...] = [], [], [outside]
        for pieces, states in self._split_by_state(inside):
            for state, part in enumerate(parts):
                part.append(pieces[states == state])
        return Runs.join(parts[CLEAR]), Runs.join(parts[MASKED]), Runs.join(parts[UNSEEN])

    def _split_by_state(self, runs: Runs) -> Iterator[tuple[Runs, np.ndarray]]:
        if len(runs) and any(mask.dtype.kind == "f" for mask in self._mask):
            raise SceneError(self.scene.key, "the cloud mask does not hold whole numbers")
        if self._mask and self.scene.flags.fill:
            margin = CloudMargin.of(self.scene.sensor, self._mask[0].grid.pixel_m)
            for chunk, (flags,) in sample(self._mask, self.grid, runs, margin):
                yield chunk.split(self._states(flags))
            return
        # Where the mask has no value for the outside of the swath, a band's gaps show it.
        for chunk, (*mask, main) in sample([*self._mask, self._main], self.grid, runs):
            states = self._states(mask[0]) if mask else np.full(len(main), CLEAR, np.uint8)
            for gap in self._main.gaps(main):
                states[gap] = UNSEEN
            yield chunk.split(states)

    def _states(self, flags: np.ndarray) -> np.ndarray:
        return _state_table(self.scene.flags).take(flags, mode="wrap")

    def measure(self, runs: Runs, totals: Totals, wide: np.ndarray | None = None) -> None:
        """Read every band under the runs, and add the values to `totals`. `wide` is as in `sample`."""
        for chunk, stored in self._stored(runs, wide):
            totals.add(chunk, stored)

    def values(self, runs: Runs) -> Iterator[tuple[Runs, dict[str, np.ndarray]]]:
        """Each band's value in every pixel, or NaN where it has none, a few runs at a time."""
        for chunk, stored in self._stored(runs):
            values = {band.name: scaled(band, numbers) for band, numbers in stored.items()}
            for band, numbers in stored.items():
                for gap in band.gaps(numbers):
                    values[band.name][gap] = np.nan
            yield chunk, values

    def _stored(
        self, runs: Runs, wide: np.ndarray | None = None
    ) -> Iterator[tuple[Runs, dict[Raster, np.ndarray]]]:
        if not len(runs):
            return
        open_all(self._bands)
        self._match_resolution(self._bands)
        correct_scaling(self.scene, self._bands)
        inside, _ = within(self._bands, self.grid, runs)
        checked = False
        for chunk, numbers in sample(self._bands, self.grid, inside, wide=wide):
            stored = dict(zip(self._bands, numbers, strict=True))
            if not checked and looks_faulty(stored):
                refuse_faulty(self.scene, self._bands)
                checked = True
            yield chunk, stored

    def classes(self, runs: Runs) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The unit and the class of each pixel that a map covers, a few units at a time."""
        inside, _ = within(self._bands, self.grid, runs)
        for chunk, (numbers,) in sample(self._bands, self.grid, inside):
            mapped = numbers != self._main.nodata
            yield np.repeat(chunk.unit, chunk.length)[mapped], numbers[mapped]


@lru_cache(maxsize=32)
def _state_table(flags: Flags) -> np.ndarray:
    """The state of every 16-bit value of a quality layer."""
    values = np.arange(2**16)
    clear = (values & sum(1 << bit for bit in set(flags.reject_bits))) == 0
    if flags.clear is not None:
        clear &= np.isin(values, flags.clear)
    table = np.where(clear, CLEAR, MASKED).astype(np.uint8)
    table.put(flags.fill, UNSEEN, mode="wrap")
    return table

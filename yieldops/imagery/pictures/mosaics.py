"""Reflectances in a frame, each pixel from the first scene that saw it clearly."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import date
from threading import Lock

import numpy as np
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.warp import reproject
from shapely.geometry import shape

from yieldops.errors import SceneError
from yieldops.imagery.pictures.frames import MERCATOR, Frame
from yieldops.imagery.pixels import LON_LAT, Grid, Runs, concat_ranges, to_pixels
from yieldops.imagery.rasters import Span
from yieldops.imagery.readers import SceneReader
from yieldops.imagery.scenes import Scene
from yieldops.imagery.sensors import PRODUCTS

COLOURS = ("red", "green", "blue")
BANDS = (*COLOURS, "nir")
UNSEEN, CLOUDED, CLEAR = range(3)
SMALL_SHARE = 0.01
"""Of a frame. Less cloud than this is not worth reading another scene for."""
SCENES_PER_PLACE = 3
CLOUD_PCT_PER_DAY, COARSE_DAYS = 2, 45
"""In choosing scenes, one that is all cloud counts as 50 days older, and a coarse one as 45."""

_COARSE = {product.sensor for product in PRODUCTS if product.pixel_m > 10}
_WARPING = Lock()
"""`reproject` silences a warning of its own by changing the filters that all threads share."""


class Mosaic:
    """`bands` are NaN where no scene saw the ground. Where none saw it clearly, they show the cloud."""

    def __init__(self, frame: Frame, scenes: Iterable[Scene]) -> None:
        """Read scenes, given best first. One that fails is left out, and its error kept in `failures`."""
        self.frame = frame
        self.state = np.full((frame.height, frame.width), UNSEEN, np.uint8)
        self.bands = {name: np.full(self.state.shape, np.nan, np.float32) for name in BANDS}
        self._day = np.zeros(self.state.shape, np.int32)
        self.failures: list[SceneError] = []
        for scene in scenes:
            if self.state.all() and (self.state == CLOUDED).mean() < SMALL_SHARE:
                break
            assets = {name: asset for name, asset in scene.assets.items() if name in BANDS}
            needed = scene.model_copy(update={"assets": assets})
            try:
                with closing(SceneReader(needed, frame.pixel_m)) as reader:
                    self._add(reader)
            except SceneError as error:
                self.failures.append(error)

    @property
    def days(self) -> list[date]:
        """The days of the scenes that show in it."""
        return [date.fromordinal(day) for day in np.unique(self._day).tolist() if day]

    def _add(self, reader: SceneReader) -> None:
        if (window := _Window.under(self.frame, reader.grid)) is None:
            return
        clear, clouded, _ = reader.classify(window.runs)
        state = window.warped([(clouded, CLOUDED), (clear, CLEAR)], np.uint8(UNSEEN), Resampling.nearest)
        better = state > self.state
        if better.mean() < SMALL_SHARE and self.state[better].all():
            return
        chunks = list(reader.values(Runs.join([clear, clouded])))
        bands = {
            name: window.warped(
                [(runs, values[name]) for runs, values in chunks], np.float32("nan"), Resampling.bilinear
            )
            for name in reader.scene.assets
        }
        better &= np.isfinite(list(bands.values())).all(axis=0)
        self._day[better] = reader.scene.acquired_on.toordinal()
        self.state[better] = state[better]
        for name, values in self.bands.items():
            values[better] = bands[name][better] if name in bands else np.nan


class _Window:
    """The pixels of a scene that lie under a frame."""

    def __init__(self, frame: Frame, grid: Grid, span: Span) -> None:
        self.frame, self.grid, self.span = frame, grid, span
        self.height, self.width = span.bottom - span.top, span.right - span.left
        rows = np.arange(span.top, span.bottom, dtype=np.int32)
        self.runs = Runs(0 * rows, rows, np.full_like(rows, span.left), np.full_like(rows, self.width))

    @classmethod
    def under(cls, frame: Frame, grid: Grid) -> "_Window | None":
        edge = shapely.get_coordinates(shapely.segmentize(frame.box, frame.box.length / 32))
        columns, rows = to_pixels(edge[:, 0], edge[:, 1], LON_LAT, grid).astype(int).tolist()
        span = Span(min(rows) - 2, min(columns) - 2, max(rows) + 3, max(columns) + 3)
        span = span.within(Span(0, 0, grid.height, grid.width))
        return cls(frame, grid, span) if span.top < span.bottom and span.left < span.right else None

    def warped(
        self, parts: Sequence[tuple[Runs, np.ndarray | int]], missing: np.generic, resampling: Resampling
    ) -> np.ndarray:
        """The values of some runs, on the frame's pixels."""
        top, left, _, _ = self.span
        source = np.full((self.height, self.width), missing)
        for runs, values in parts:
            starts = (runs.row - top) * self.width + runs.column - left
            source.flat[concat_ranges(starts, runs.length)] = values
        with _WARPING:
            target, _ = reproject(
                source,
                np.full((self.frame.height, self.frame.width), missing),
                src_transform=self.grid.transform @ Affine.translation(left, top),
                src_crs=self.grid.crs,
                src_nodata=missing,
                dst_transform=self.frame.transform,
                dst_crs=MERCATOR,
                resampling=resampling,
            )
        return target


def latest_clear(scenes: Iterable[Scene], frame: Frame) -> list[Scene]:
    """The few scenes in colour, best first, that give the latest picture of a frame with little cloud."""

    def rank(scene: Scene) -> tuple[float, str, str]:
        older_days = (scene.hidden_pct or 0) / CLOUD_PCT_PER_DAY + COARSE_DAYS * (scene.sensor in _COARSE)
        return scene.acquired_on.toordinal() - older_days, scene.version, scene.key

    chosen, box = [], frame.box
    uncovered = [box] * SCENES_PER_PLACE
    for scene in sorted((each for each in scenes if has_colours(each)), key=rank, reverse=True):
        if uncovered[-1].is_empty:
            break
        footprint = shapely.make_valid(shape(scene.footprint))
        for depth, land in enumerate(uncovered):
            if land.intersection(footprint).area > (SMALL_SHARE / 10) * box.area:
                uncovered[depth] = land - footprint
                chosen.append(scene)
                break
    return chosen


def has_colours(scene: Scene) -> bool:
    return scene.assets.keys() >= set(COLOURS)


def covers(scenes: Iterable[Scene], frame: Frame) -> bool:
    seen = shapely.union_all([shapely.make_valid(shape(scene.footprint)) for scene in scenes])
    return bool(seen.covers(frame.box))

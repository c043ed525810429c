"""Read chosen pixels of GeoTIFFs, on disk or over HTTP, and only the blocks that hold them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import rasterio
from affine import Affine
from rasterio.errors import RasterioError
from rasterio.windows import Window

from yieldops.errors import SceneError, SourceError
from yieldops.imagery.pixels import Grid, Runs, ramps
from yieldops.imagery.scenes import Asset
from yieldops.sources.signing import is_remote, sign, without_secrets

GDAL_OPTIONS = {
    # Without this, GDAL follows side files, which may point anywhere.
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_INGESTED_BYTES_AT_OPEN": 16384,
    "GDAL_HTTP_CONNECTTIMEOUT": 20,
    "GDAL_HTTP_TIMEOUT": 300,
    "GDAL_HTTP_LOW_SPEED_TIME": 30,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1000,
    "GDAL_HTTP_MAX_RETRY": 3,
    "GDAL_HTTP_RETRY_DELAY": 0.5,
    # Parallel ranges are not retried (github.com/OSGeo/gdal/issues/12933).
    "GDAL_HTTP_MULTIRANGE": "SERIAL",
    # A failure would be remembered for the life of the process (github.com/OSGeo/gdal/issues/8922).
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
}
MOST_PIXELS_IN_A_BLOCK = 2**27
STRIP_ROWS = 1024
CHUNK_PIXELS = 2**16

_downloads = ThreadPoolExecutor(32, thread_name_prefix="imagery")

T = TypeVar("T")


def _hide_tokens(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_secrets(record.getMessage()), ()
    return True


for _name in ("rasterio._env", "rasterio._err", "rasterio._base", "rasterio._io"):
    logging.getLogger(_name).addFilter(_hide_tokens)


class Raster:
    """One layer of a scene. Any failure to read it is a `SceneError`."""

    def __init__(self, scene_key: str, name: str, asset: Asset) -> None:
        self.scene_key, self.name, self.asset = scene_key, name, asset
        self.remote = is_remote(asset.href)
        self._dataset: rasterio.DatasetReader = None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with rasterio.Env(**GDAL_OPTIONS):
                yield
        except (RasterioError, SourceError, ValueError) as error:
            cause = without_secrets(str(error.__cause__ or error))
            raise SceneError(self.scene_key, f"{self.name} could not be read: {cause}") from None

    def open(self) -> None:
        if self._dataset is not None:
            return
        with self._reading():
            path = f"/vsicurl/{sign(self.asset.href)}" if self.remote else self.asset.href
            dataset = self._dataset = rasterio.open(path, driver="GTiff")
            if dataset.crs is None:
                raise ValueError("it has no coordinate system")
            if self.asset.layer > dataset.count:
                raise ValueError(f"it has no layer {self.asset.layer}")
            if dataset.tags(ns="OVERVIEWS"):
                raise ValueError("it points to another file for its overviews")
            height, width = dataset.block_shapes[self.asset.layer - 1]
            if height * width > MOST_PIXELS_IN_A_BLOCK:
                raise ValueError("its blocks are too large; save it as a cloud-optimised GeoTIFF")
            self.grid = Grid(dataset.crs.to_wkt(), dataset.transform, dataset.height, dataset.width)
            # Files stored row by row are read in bands of rows.
            self.block = (height * -(-64 // height), width)
            self.dtype = np.dtype(dataset.dtypes[self.asset.layer - 1])
            self.nodata = dataset.nodata if self.asset.nodata is None else self.asset.nodata

    def coarsen(self, factor: int) -> None:
        """From now on, read every so many pixels, from an overview where the file has one."""
        if factor > 1:
            height, width = -(-self.grid.height // factor), -(-self.grid.width // factor)
            scale = Affine.scale(self.grid.width / width, self.grid.height / height)
            self.grid = Grid(self.grid.crs, self.grid.transform * scale, height, width)

    def thumbnail(self) -> np.ndarray:
        shape = min(self._dataset.height, 256), min(self._dataset.width, 256)
        with self._reading():
            return self._dataset.read(self.asset.layer, out_shape=shape)

    def close(self) -> None:
        if self._dataset is not None:
            self._dataset.close()

    def read(self, blocks: "Blocks") -> np.ndarray:
        """The window around some blocks, flattened, with only those blocks filled."""
        canvas = np.empty((blocks.height, blocks.width), self.dtype)
        tall, wide = self._dataset.height / self.grid.height, self._dataset.width / self.grid.width
        with self._reading():
            for top, left, bottom, right in blocks.spans:
                rows = slice(top - blocks.top, bottom - blocks.top)
                columns = slice(left - blocks.left, right - blocks.left)
                window = Window(left * wide, top * tall, (right - left) * wide, (bottom - top) * tall)
                self._dataset.read(self.asset.layer, window=window, out=canvas[rows, columns])
        return canvas.ravel()


def each(rasters: Sequence[Raster], work: Callable[[Raster], T]) -> list[T]:
    """Work on several rasters, side by side where that hides the wait for a server."""
    if len(rasters) < 2 or not any(raster.remote for raster in rasters):
        return [work(raster) for raster in rasters]
    futures = [_downloads.submit(work, raster) for raster in rasters]
    wait(futures)
    return [future.result() for future in futures]


class Blocks(NamedTuple):
    """Where some runs lie in one raster."""

    top: int
    left: int
    height: int
    width: int
    spans: list[tuple[int, int, int, int]]
    """Neighbouring blocks to read in one go: top, left, bottom, right."""
    starts: np.ndarray
    """Where each run starts in the flattened window, times `factor`."""
    factor: int
    """Pixels of the runs' grid in one of the raster's, along each axis."""

    def positions(self, runs: Runs, chunk: slice) -> np.ndarray:
        positions = ramps(self.starts[chunk], runs.length[chunk])
        if self.factor > 1:
            positions //= self.factor
        return positions


class Alignment(NamedTuple):
    """How a raster lies on a grid whose pixels fit a whole number of times into its own."""

    factor: int
    down: int
    across: int
    height: int
    width: int
    block: tuple[int, int]

    @classmethod
    def of(cls, raster: Raster, grid: Grid) -> "Alignment":
        shift = ~grid.transform * raster.grid.transform
        factor = round(shift.a)
        drift = max(abs(shift.a - factor), abs(shift.e - factor), abs(shift.b), abs(shift.d))
        if (
            raster.grid.crs != grid.crs
            or factor < 1
            or drift * max(raster.grid.height, raster.grid.width) > 2
        ):
            raise SceneError(raster.scene_key, f"{raster.name} is not on the grid of the other bands")
        return cls(
            factor, round(shift.f), round(shift.c), raster.grid.height, raster.grid.width, raster.block
        )

    @property
    def extent(self) -> tuple[int, int, int, int]:
        bottom, right = self.down + self.height * self.factor, self.across + self.width * self.factor
        return self.down, self.across, bottom, right

    def blocks(self, runs: Runs) -> Blocks:
        tall, wide = self.block
        row = (runs.row - self.down) // self.factor
        column = runs.column - self.across
        block_row = row // tall
        first, last = column // (self.factor * wide), (column + runs.length - 1) // (self.factor * wide)
        # Count the runs that start and end in each block; a spare column parts the rows.
        across = int(last.max()) + 2
        size = (int(block_row.max()) + 1) * across
        line = block_row * across
        held = np.cumsum(
            np.bincount(line + first, minlength=size) - np.bincount(line + last + 1, minlength=size)
        )
        spans = [
            (
                start // across * tall,
                start % across * wide,
                min((start // across + 1) * tall, self.height),
                min(stop % across * wide, self.width),
            )
            for start, stop in np.flatnonzero(np.diff(held > 0, prepend=False)).reshape(-1, 2).tolist()
        ]
        top, left = spans[0][0], min(span[1] for span in spans)
        height, width = spans[-1][2] - top, max(span[3] for span in spans) - left
        starts = ((row - top).astype(np.int64) * width - left) * self.factor + column
        return Blocks(top, left, height, width, spans, starts, self.factor)


def within(rasters: Sequence[Raster], grid: Grid, runs: Runs) -> tuple[Runs, Runs]:
    """The runs that every raster covers, and the rest."""
    extents = np.array([Alignment.of(raster, grid).extent for raster in rasters])
    return runs.clip(*extents[:, :2].max(axis=0).tolist(), *extents[:, 2:].min(axis=0).tolist())


def sample(rasters: Sequence[Raster], grid: Grid, runs: Runs) -> Iterator[tuple[Runs, list[np.ndarray]]]:
    """The stored numbers under runs that lie `within` the rasters, a few units at a time.

    A unit is cut only between strips of rows, which are fixed, so its sums do not depend on other units.
    """
    alignments = {raster: Alignment.of(raster, grid) for raster in rasters}
    tallest = max(alignment.block[0] * alignment.factor for alignment in alignments.values())
    for strip in _strips(runs, tallest * -(-STRIP_ROWS // tallest)):
        blocks = {alignment: alignment.blocks(strip) for alignment in set(alignments.values())}
        wanted = {raster: blocks[alignment] for raster, alignment in alignments.items()}
        canvases = each(rasters, lambda raster, wanted=wanted: raster.read(wanted[raster]))
        for chunk in _chunks(strip):
            positions = {alignment: held.positions(strip, chunk) for alignment, held in blocks.items()}
            yield (
                strip[chunk],
                [
                    canvas.take(positions[alignment], mode="clip")
                    for canvas, alignment in zip(canvases, alignments.values(), strict=True)
                ],
            )


def _strips(runs: Runs, rows: int) -> Iterator[Runs]:
    strip = runs.row // rows
    for number in np.flatnonzero(np.bincount(strip)):
        yield runs[strip == number]


def _chunks(runs: Runs) -> list[slice]:
    """Slices of whole units that are small enough to stay in the processor's cache."""
    ends = np.cumsum(runs.length)
    marks = np.searchsorted(ends, np.arange(CHUNK_PIXELS, ends[-1], CHUNK_PIXELS))
    cuts = np.unique([0, *np.searchsorted(runs.unit, runs.unit[marks]), len(runs)]).tolist()
    return [slice(start, stop) for start, stop in pairwise(cuts)]

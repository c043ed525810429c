"""Each unit's clear fraction, band means and indices from one satellite pass."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
from geopandas import GeoSeries
from shapely.geometry import shape

from yieldops.imagery.footprints import POINT_SIDE_M, Fit, Outlines, footprints_on
from yieldops.imagery.indices import series_from
from yieldops.imagery.pixels import Runs
from yieldops.imagery.readers import SceneReader
from yieldops.imagery.scenes import Scene
from yieldops.imagery.statistics import Totals

LEAST_CLEAR = 0.5


def extract_pass(scenes: Sequence[Scene], units: GeoSeries) -> pd.DataFrame:
    """One row for each unit under one sensor's scenes of one day, which come best first.

    Each pixel is taken from the first scene that saw it. Raises `SceneError` rather than give partial values.
    """
    outlines = Outlines(units.to_numpy())
    count = len(outlines)
    under = [outlines.touching(shape(scene.footprint)) for scene in scenes]
    bands = dict.fromkeys(name for scene in scenes for name in scene.assets)
    totals = Totals(count, series_from(bands))
    with ExitStack() as stack:
        readers = [stack.enter_context(closing(SceneReader(scene))) for scene in scenes]
        survey = Survey(outlines)
        for reader, covered in zip(readers, under, strict=True):
            survey.look(reader, covered)
        worth_reading = survey.clear >= LEAST_CLEAR * survey.pixels
        for reader, runs in survey.clear_runs:
            reader.measure(runs[worth_reading[runs.unit]], totals)
    survey.clear[worth_reading] = totals.pixels[worth_reading]
    covered = np.logical_or.reduce([np.zeros(count, bool), *under])
    return _table(survey, totals, units.index, covered)


class Survey:
    """What the cloud masks say about each unit, before any band is fetched."""

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self.pixels, self.seen, self.clear = np.zeros((3, len(outlines)), np.int64)
        self.fit = np.zeros(len(outlines), np.int8)
        self.clear_runs: list[tuple[SceneReader, Runs]] = []
        self._unseen: list[tuple[SceneReader, Runs]] = []

    def look(self, reader: SceneReader, covered: np.ndarray) -> None:
        """Add what one more scene saw of the pixels that no earlier scene did."""
        if not (covered & ((self.seen == 0) | (self.seen < self.pixels))).any():
            return
        count = len(self.outlines)
        footprints = footprints_on(self.outlines, reader.grid)
        fresh = covered & (self.seen == 0)
        own = footprints.runs[fresh[footprints.runs.unit]]
        self.pixels[fresh], self.fit[fresh] = own.count(count)[fresh], footprints.fit[fresh]
        # A unit that is partly seen keeps its first grid's pixels, so that no ground counts twice.
        rest = [
            runs[(covered & ~fresh)[runs.unit]].onto(earlier.grid, reader.grid)
            for earlier, runs in self._unseen
        ]
        clear, hidden, unseen = reader.classify(Runs.join([own, *rest]))
        self._unseen = [(earlier, runs[~covered[runs.unit]]) for earlier, runs in self._unseen]
        self._unseen.append((reader, unseen))
        clear_count = clear.count(count)
        self.clear += clear_count
        self.seen += clear_count + hidden.count(count)
        self.clear_runs.append((reader, clear))


def _table(survey: Survey, totals: Totals, index: pd.Index, covered: np.ndarray) -> pd.DataFrame:
    columns = totals.columns()
    pixels = np.maximum(survey.pixels, 1)
    snow = _looks_like_snow(columns, len(index))
    clear = np.where(snow, 0, survey.clear / pixels)
    unusable = clear < LEAST_CLEAR
    notes = {
        "snow or cloud that the mask missed": snow,
        "outside the image": survey.seen < LEAST_CLEAR * pixels,
        "cloud, shadow or snow": unusable,
        "smaller than a pixel": survey.fit == Fit.SINGLE,
        f"read as a {POINT_SIDE_M} m square around the point": survey.outlines.is_point,
        "too narrow to leave out edge pixels": survey.fit == Fit.MIXED,
        "partly outside the image": survey.seen < pixels,
    }
    note = np.array([*notes, None], object)[np.argmax([*notes.values(), np.ones_like(snow)], axis=0)]
    values = np.array(list(columns.values()), np.float32).reshape(len(columns), len(index))
    values[:, unusable] = np.nan
    table = pd.DataFrame(values[:, covered].T, index=index[covered], columns=list(columns))
    table.insert(0, "pixels", survey.pixels[covered])
    table.insert(1, "clear_fraction", clear[covered])
    table.insert(2, "note", pd.Series(note[covered], table.index, dtype=object))
    return table


def _looks_like_snow(columns: dict[str, np.ndarray], count: int) -> np.ndarray:
    """Bright in green, yet no brighter in the short-wave infrared: true of no crop or soil."""
    if "green" not in columns or "swir16" not in columns:
        return np.zeros(count, bool)
    return (columns["green"] > 0.1) & (columns["green"] > columns["swir16"])

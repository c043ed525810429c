"""Splitting a large group of fields into batches of neighbours, so that memory does not grow with it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

MOST_FIELDS = 25_000
_STEPS_PER_DEGREE = 2**20


def spatial_batches(fields: pd.DataFrame, most: int) -> list[pd.Index]:
    """Batches of a third of `most` fields or more. `fields` has `latitude`, `longitude` and `farm`.

    Cuts fall on round coordinates, so a new field seldom changes any batch but its own. They pass between
    farms, unless a farm is a large part of a batch.
    """
    degrees = fields[["latitude", "longitude"]].astype(float)
    farm, _ = pd.factorize(fields["farm"])
    farms = degrees.groupby(farm)
    is_kept_whole = (farms["latitude"].transform("size") <= most / 4) & (farm >= 0)
    degrees = degrees.mask(is_kept_whole, farms.transform("median"), axis=0).fillna(0)
    points = ((degrees.to_numpy() + 360) * _STEPS_PER_DEGREE).astype(np.int64)
    return [fields.index[np.sort(rows)] for rows in _split(points, np.arange(len(points)), most)]


def _split(points: np.ndarray, rows: np.ndarray, most: int) -> Iterator[np.ndarray]:
    if len(rows) <= most:
        yield rows
        return
    along = points[:, np.ptp(points[rows], axis=0).argmax()]
    rows, third = rows[np.argsort(along[rows], kind="stable")], len(rows) // 3
    middle = along[rows[third : len(rows) - third]]
    # The higher the bit in which two neighbours differ, the rounder is the coordinate between them.
    cut = third + 1 + int(np.argmax(middle[1:] ^ middle[:-1]))
    for half in (rows[:cut], rows[cut:]):
        yield from _split(points, half, most)

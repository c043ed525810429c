"""Vegetation indices. Each is one function, whose parameters name the bands it needs."""

import inspect
from collections.abc import Callable, Iterable, Mapping

import numpy as np


def _contrast(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    return (high - low) / (high + low)


INDICES: dict[str, Callable[..., np.ndarray]] = {
    "ndvi": lambda nir, red: _contrast(nir, red),
    "gndvi": lambda nir, green: _contrast(nir, green),
    "savi": lambda nir, red: 1.5 * (nir - red) / (nir + red + 0.5),
    # The usual form, rearranged so that the root's argument cannot round below zero.
    "msavi2": lambda nir, red: nir + 0.5 - np.sqrt((nir - 0.5) ** 2 + 2 * red),
    "dvi": lambda nir, red: nir - red,
    "rdvi": lambda nir, red: (nir - red) / np.sqrt(nir + red),
    "rvi": lambda nir, red: nir / red,
    "gci": lambda nir, green: nir / green - 1,
    "tgi": lambda green, red, blue: green - 0.39 * red - 0.61 * blue,
    "gli": lambda green, red, blue: _contrast(2 * green, red + blue),
    "ndwi": lambda green, nir: _contrast(green, nir),
    # Over haze the denominator can pass through zero.
    "evi": lambda nir, red, blue: 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1).clip(0.25, np.inf),
    "ndre": lambda nir, rededge: _contrast(nir, rededge),
    "ndmi": lambda nir, swir16: _contrast(nir, swir16),
}

NEEDS = {name: tuple(inspect.signature(formula).parameters) for name, formula in INDICES.items()}


def series_from(bands: Iterable[str]) -> list[str]:
    """The bands, then every index that they allow."""
    bands = list(bands)
    return bands + [name for name, needs in NEEDS.items() if name not in bands and set(needs) <= set(bands)]


def looks_like_snow(bands: Mapping[str, np.ndarray], count: int) -> np.ndarray:
    """Bright in green, yet darker in the short-wave infrared: true of no crop or soil.

    Muddy water is so too. It is dark in the near infrared: darker than shaded snow, or else brown.
    """
    if not {"green", "red", "nir", "swir16"} <= set(bands):
        return np.zeros(count, bool)
    green, red, nir = bands["green"], bands["red"], bands["nir"]
    water = (nir < 0.15) & ((red > green) | (nir < 0.6 * green))
    return (green > 0.1) & (green > bands["swir16"]) & ~water

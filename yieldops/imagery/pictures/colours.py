"""A mosaic as a WebP image. The colours are fixed, so that any two dates can be compared."""

import io

import numpy as np
from PIL import Image, ImageColor

from yieldops.imagery.indices import INDICES
from yieldops.imagery.pictures.mosaics import CLEAR, COLOURS, UNSEEN, Mosaic
from yieldops.imagery.sensors import MIN_REFLECTANCE

NDVI_COLOURS = {0.1: "#8c510a", 0.3: "#d8b365", 0.5: "#f3efb4", 0.7: "#62b36e", 0.9: "#00473a"}
CLOUD_COLOUR = "#b4b9c2"
MID_REFLECTANCE, GAMMA = 0.13, 0.9
"""They spread the dark tones of crops and soil, and leave some detail in roofs and clouds."""


def true_colour(mosaic: Mosaic) -> bytes:
    reflectances = np.dstack([mosaic.bands[name] for name in COLOURS])
    tones = (1 - np.exp(-np.nan_to_num(reflectances).clip(0) / MID_REFLECTANCE)) ** GAMMA
    return _webp(255 * tones, np.isfinite(reflectances.sum(axis=2)), quality=88)


def ndvi(mosaic: Mosaic) -> bytes:
    """Without loss, so that each colour is exactly the legend's."""
    nir, red = (mosaic.bands[name].clip(MIN_REFLECTANCE) for name in ("nir", "red"))
    values = np.nan_to_num(INDICES["ndvi"](nir, red))
    channels = np.transpose([ImageColor.getrgb(colour) for colour in NDVI_COLOURS.values()])
    colours = np.dstack([np.interp(values, list(NDVI_COLOURS), channel) for channel in channels])
    colours[mosaic.state != CLEAR] = ImageColor.getrgb(CLOUD_COLOUR)
    return _webp(colours, mosaic.state != UNSEEN, lossless=True, quality=20)


def _webp(colours: np.ndarray, seen: np.ndarray, **options: int) -> bytes:
    image = Image.fromarray(np.dstack([colours.round(), 255 * seen]).astype(np.uint8))
    image.save(file := io.BytesIO(), "webp", method=2, **options)
    return file.getvalue()

"""Simulated series. They prove mechanisms, never accuracy."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from tests.models.panels import simulated

needs_torch = pytest.mark.skipif(
    not all(map(find_spec, ["torch", "safetensors"])), reason="PyTorch is not installed: run `make deep`"
)
STEPS = 6


def with_series(units=24, seasons=5):
    """Rain shows in three steps of NDVI, a fifth of whose values are missing. SIF is noise."""
    panel, rng = simulated(units, seasons), np.random.default_rng(1)
    rain = (panel.features["rain"] - 400) / 80
    columns = {"ndvi.season": 0.6 + 0.05 * rain}
    for back in range(STEPS):
        ndvi = 0.6 + 0.05 * rain * (back < 3) + 0.01 * rng.normal(size=len(rain))
        columns[f"ndvi.back{back}"] = ndvi.mask(rng.random(len(rain)) < 0.2)
        columns[f"sif.back{back}"] = rng.random(len(rain))
    return replace(panel, features=pd.DataFrame(columns))

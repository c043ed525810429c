"""A simulated combine, whose true yields are known. It proves the cleaning's logic, never its accuracy."""

import numpy as np
import pandas as pd
from pyproj import Transformer

CRS = "EPSG:32615"
WEST, SOUTH = 440_000, 4_650_000
SWATH_M, SPEED_M_S = 8.0, 2.0


def rolling_yield(x, y):
    """kg/ha, with waves along and across the passes."""
    return 3500 + 500 * np.cos((y - SOUTH) / 19) + 300 * np.cos((x - WEST) / 31)


def drive(
    truth=rolling_yield, *, west=WEST, passes=20, length_m=240, delay_s=0, noise=0.02, day="2022-10-10"
):
    """Passes north and south in turn, as the cleaning takes them, with each reading's `true_kg_ha`."""
    along = np.arange(SPEED_M_S / 2, length_m, SPEED_M_S)
    number = np.repeat(np.arange(passes), len(along))
    tick = np.tile(np.arange(len(along)), passes)
    x = west + (number + 0.5) * SWATH_M
    y = SOUTH + np.where(number % 2, along[::-1][tick], along[tick])
    true = truth(x, y)
    sensed = np.where(tick >= delay_s, np.roll(true, delay_s), 0)
    longitude, latitude = Transformer.from_crs(CRS, 4326, always_xy=True).transform(x, y)
    noon = pd.Timestamp(f"{day} 12:00").timestamp()
    return pd.DataFrame(
        {"x": x, "y": y, "longitude": longitude, "latitude": latitude, "true_kg_ha": true}
        | {"raw_kg_ha": sensed * np.random.default_rng(0).normal(1, noise, len(x))}
        | {"seconds": noon + np.arange(len(x)) + 20.0 * number, "pass": number.astype(float), "log": 0}
        | {"duration_s": 1.0, "distance_m": SPEED_M_S, "swath_m": SWATH_M, "section": np.nan}
        | {"inside": True, "header_down": True}
    )


def as_export(points):
    """The table that a monitor's desktop program would write."""
    return pd.DataFrame(
        {
            "Longitude": points["longitude"].round(8),
            "Latitude": points["latitude"].round(8),
            "Time": pd.to_datetime(points["seconds"], unit="s").dt.strftime("%Y-%m-%d %H:%M:%S"),
            "Product": "Soybeans",
            "Distance(m)": points["distance_m"],
            "Swath Width(m)": points["swath_m"],
            "Moisture(%)": 13.0,
            "Yld Mass(Wet)(kg/ha)": points["raw_kg_ha"].round(1),
        }
    )

"""Find haze in imported observations that have a blue and a red band."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint
from yieldops.files.table import Table
from yieldops.season.canopy.haze import looks_like_haze

_STORED_SCALE = 0.0001
_MOST_REFLECTANCE = 5
"""Bright cloud reaches 2. A larger number is scaled."""
_MOST_BLUE_TO_RED, _MOST_RED_TO_BLUE = 5, 30
"""Of a file's medians. Blue can be near zero after atmospheric correction, so red has more room."""
_DARKEST_BLUE = 0.06
"""Crops are darker on any clear day, unless the air's own light or Sentinel-2's offset is in the numbers."""
_DAYS_WITH_A_CLEAR_ONE = 5


def hazy_rows(
    table: Table, series: Mapping[str, pd.Series], keys: pd.DataFrame, *, spread: bool
) -> pd.Series:
    """A mask of the hazy rows, which are noted. With `spread`, each band of a day has a row of its own."""
    hazy = pd.Series(False, keys.index)
    # Sentinel-2's names. In MODIS, which has no B8 among its land bands, B2 is the near infrared.
    numbered = [("b2", "b4"), ("b02", "b04")] if {"b8", "b08", "b8a"} & set(series) else []
    pairs = [("blue", "red"), ("blue_mean", "red_mean"), *numbered]
    names = next((pair for pair in pairs if set(pair) <= set(series)), None)
    if names is None:
        return hazy
    bands = pd.DataFrame({"blue": series[names[0]], "red": series[names[1]]})
    if spread:
        bands = bands.groupby([keys[name] for name in keys], dropna=False).transform("mean")
    _check_same_scale(table, bands, names)
    bands = _as_reflectance(table, bands)
    days = keys.loc[bands["blue"].notna(), "date"].nunique()
    hazy[:] = looks_like_haze({name: bands[name].to_numpy(float) for name in bands}, len(bands))
    if hazy.any() and days >= _DAYS_WITH_A_CLEAR_ONE and bands["blue"].quantile(0.02) > _DARKEST_BLUE:
        table.note(f"haze is not looked for: {names[0]} is always too bright for surface reflectance")
        return pd.Series(False, keys.index)
    table.note(f"{names[0]} shows haze, so the optical values are left out", hazy)
    return hazy


def _check_same_scale(table: Table, bands: pd.DataFrame, names: tuple[str, str]) -> None:
    blue, red = bands[(bands > 0).all(axis=1)].median()
    too_blue = blue > _MOST_BLUE_TO_RED * max(red, _DARKEST_BLUE / 2)
    if too_blue or red > _MOST_RED_TO_BLUE * max(blue, _DARKEST_BLUE):
        factor = 10 ** -np.round(abs(np.log10(blue / red)))
        raise table.error(
            f"{names[0]} is about {blue:.4g} and {names[1]} about {red:.4g}, which are different "
            "scales"
            + hint(
                f"; give the factor, such as --scale {names[0 if too_blue else 1]}={factor:g}",
                Question("scale", names[0 if too_blue else 1]),
                page=f"; the factor may be {factor:g}",
            )
        )


def _as_reflectance(table: Table, bands: pd.DataFrame) -> pd.DataFrame:
    """Each row at its own scale, since a file may join two exports. NaN where its two bands disagree."""
    bands = bands.where(bands.notna().all(axis=1), axis=0)
    is_scaled = bands.abs() > _MOST_REFLECTANCE
    mixed = is_scaled["blue"] != is_scaled["red"]
    table.note("haze is not looked for where blue and red are on different scales", mixed)
    return bands.mask(is_scaled, bands * _STORED_SCALE).mask(mixed, axis=0)

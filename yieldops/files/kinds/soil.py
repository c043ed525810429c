"""The column of a units file that gives the soil's water capacity."""

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, which_column
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.vocabulary import SOIL_WATER
from yieldops.files.table import quoted

PLAUSIBLE_MM = 20, 900
"""From a thin sand over rock to a deep peat."""
_ADVICE = hint(
    "name its unit with --column soil_water_mm=HEADER, or _cm, _in, _mm_per_m or "
    "_cm_per_cm; --column soil_water_mm= ignores it",
    *map(which_column, ("soil_water_mm", "soil_water_cm", "soil_water_in")),
    page="say its unit",
)


def soil_water_mm(columns: Columns) -> pd.Series:
    """The plant-available water in the top 1.5 m, to a tenth of a mm; NaN where a row does not say."""
    found = columns.constant(np.nan, "float")
    for header, stated in columns.measured(SOIL_WATER):
        numbers, measure = columns.amounts(header, SOIL_WATER, stated)
        if numbers.isna().all():
            continue
        if measure is None:
            raise columns.table.error(
                f"{quoted(header)} does not say its unit; " + _ADVICE, numbers.first_valid_index()
            )
        mm = (numbers * measure.factor).round(1)
        _check_plausible(columns, header, mm)
        columns.table.refuse(
            (mm - found).abs() > 0.02 * mm, lambda _: "two columns give different soil water; remove one"
        )
        found = found.fillna(mm)
        span = f"{mm.min():g}" + (f" to {mm.max():g}" if mm.max() > mm.min() else "")
        columns.table.note(f"soil water is {quoted(header)}, in {measure.label}: {span} mm in the top 1.5 m")
    return found


def _check_plausible(columns: Columns, header: str, mm: pd.Series) -> None:
    low, high = PLAUSIBLE_MM
    columns.table.refuse(
        (mm < low) | (mm > high),
        lambda i: (
            f"{header} is {quoted(columns.table.cells[header].iloc[i])}, or {mm.iloc[i]:g} mm, "
            f"and the top 1.5 m of a soil holds {low} to {high} mm; leave it blank if it is not "
            "known, or " + _ADVICE
        ),
    )

"""Yields that are more likely a slip of the pen than a harvest."""

import pandas as pd

TOO_HIGH = 3.0
TOO_LOW = 0.15
"""Times the unit's usual yield. A lost decimal place falls outside; nearly every drought stays inside."""
HARVESTS_FOR_USUAL = 4


def flag_outliers(yields: pd.DataFrame) -> pd.Series:
    """Which rows of `unit`, `year` and `yield_kg_ha` (one crop) are suspect. A zero is a loss, not a slip."""
    values = yields["yield_kg_ha"].where(yields["yield_kg_ha"] > 0)
    by_unit = values.groupby(yields["unit"])
    known = by_unit.transform("count") >= HARVESTS_FOR_USUAL
    usual = by_unit.transform("median").where(known, values.median())
    # Units differ more than one unit's seasons do, so a short history gets more room.
    room = pd.Series(2.0, index=yields.index).mask(known, 1.0)
    return (values > usual * TOO_HIGH * room) | (values < usual * TOO_LOW / room)

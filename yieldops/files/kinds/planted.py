"""Planted areas, in hectares. A table of yields or of seasons may have them."""

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, what_column
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.duplicates import distinct, identifying
from yieldops.files.parsing.split_years import SPLIT_YEAR
from yieldops.files.parsing.values import MISSING_CODES, holds_numbers
from yieldops.files.parsing.vocabulary import PLANTED
from yieldops.files.table import Table, quoted

_KEYS = ["unit", "crop", "year", "season", "known_on"]


def planted_hectares(columns: Columns) -> pd.Series:
    """Each row's planted area, or NaN. A column that is just called `planted` may be a date, and is left."""
    table, hectares = columns.table, columns.constant(np.nan, "float")
    for header, stated in columns.measured(PLANTED):
        if measure := stated or columns.publisher.measure(header, PLANTED):
            amounts, _ = columns.amounts(header, PLANTED, measure)
            coded = (amounts < 0) & amounts.abs().isin(MISSING_CODES)
            table.note("codes for a missing planted area are left out", coded)
            hectares = hectares.fillna(amounts.mask(coded) * measure.factor)
            continue
        columns.free.append(header)
        if holds_numbers(table.cells[header]):
            table.note(
                f"{quoted(header)} states no unit"
                + hint(
                    "; if it is a planted area, name it with --column planted_ha=HEADER or planted_ac=HEADER",
                    what_column(header, "planted_ha", "planted_ac"),
                )
            )
    return hectares


def planted_rows(table: Table, rows: pd.DataFrame) -> pd.DataFrame | None:
    """The `rows` that have a `planted_ha`, as `Read.planted`. Irrigated and dryland parts are added up."""
    rows = rows[rows["planted_ha"].notna()]
    if rows.empty:
        return None
    table.refuse(rows["planted_ha"] < 0, lambda _: "the planted area is negative")
    table.refuse(
        ~rows["known_on"].isna() & (rows["known_on"].dt.year < rows["year"] - 1),
        lambda i: (
            f"the area planted for {rows['year'].iloc[i]} cannot have been known on "
            f"{rows['known_on'].iloc[i]:%Y-%m-%d}"
        ),
    )
    keys = identifying(rows, [*_KEYS, *rows.columns.intersection([SPLIT_YEAR])])
    rows = distinct(table, rows[[*keys, "irrigated", "planted_ha", "final"]], [*keys, "irrigated", "final"])
    # An estimate comes before the final figure, and parts count only where there is no whole.
    keys, is_whole = [*keys, "final"], rows["irrigated"].isna()
    rows = rows[is_whole | ~is_whole.groupby([rows[name] for name in keys], dropna=False).transform("any")]
    return rows.groupby(keys, dropna=False, as_index=False).agg({"row": "first", "planted_ha": "sum"})

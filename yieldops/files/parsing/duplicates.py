"""Merges repeated rows, and refuses contradictory ones."""

import pandas as pd

from yieldops.files.table import Table, shortened


def distinct(table: Table, rows: pd.DataFrame, keys: list[str], advice: str = "") -> pd.DataFrame:
    """One row for each key, with its number in the file as `row`. Rows that disagree are refused."""
    rows = rows.rename_axis("row").reset_index()
    keys = identifying(rows, keys)
    shared = rows[rows.duplicated(keys, keep=False)]
    if shared.empty:
        return rows
    groups = shared.groupby(keys, dropna=False, sort=False)
    for name in rows.columns.difference([*keys, "row"], sort=False):
        # A blank contradicts nothing: the rows complete each other.
        first = groups[name].transform("first")
        clash = shared[name].notna() & (shared[name] != first)
        if clash.any():
            at = clash.idxmax()
            same_key = groups.ngroup() == groups.ngroup()[at]
            earlier = shared[same_key & shared[name].notna()].iloc[0]
            what = " ".join(filter(None, (_shown(shared.at[at, key]) for key in keys)))
            raise table.error(
                f"{table.row_word}s {earlier['row']} and {shared.at[at, 'row']} are both for {what}, "
                f"but {name} is {_shown(earlier[name])} in one and {_shown(shared.at[at, name])} in "
                "the other" + advice
            )
        rows.loc[shared.index, name] = first
    again = rows.duplicated(keys)
    table.note("repeated rows are read once", again.set_axis(rows["row"]))
    return rows[~again].reset_index(drop=True)


def identifying(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    """`keys`, plus `farm` and `state` if present: two farms may use one id, and two states one name."""
    return [*(name for name in ("farm", "state") if name in rows and name not in keys), *keys]


def _shown(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    if pd.isna(value):
        return ""
    return f"{value:.8g}" if isinstance(value, float) else shortened(value)

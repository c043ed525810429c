"""Decides which rows of an import say something new."""

import numpy as np
import pandas as pd

from yieldops.files.duplicates import may_repeat

_SEASON = ["unit_id", "year", "season"]
_DAYS = ["sown_on", "harvested_on"]


def new_revisions(rows: pd.DataFrame, stored: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """What must be added to `stored`, which is in the order of recording, for `rows` to count.

    A revision replaces a whole row, so a blank takes the value that was known before it: a file of LAI
    does not erase the NDVI of the same days.
    """
    if stored.empty and not may_repeat(rows, keys):
        return rows
    moment = list(dict.fromkeys([*keys, "known_on"]))
    stored = stored.merge(rows[keys].drop_duplicates(), on=keys).drop_duplicates(moment, keep="last")
    both = pd.concat([stored.assign(_stored=True), rows.assign(_stored=False)], ignore_index=True)
    both = both.sort_values(moment, kind="stable", ignore_index=True)
    names = [name for name in both.columns if name not in (*moment, "_stored")]
    thing = _differs(both[keys], both[keys].shift()).cumsum()
    filled = both[names].groupby(thing).ffill()
    last = _differs(both[moment], both[moment].shift(-1))
    first = _differs(both[moment], both[moment].shift())
    # What would count without the import: the row stored for that day, or else the state before it.
    on_record = both["_stored"][first].to_numpy()
    wanted = filled[last].reset_index(drop=True)
    before = wanted.groupby(thing[last]).shift()
    before[on_record] = both.loc[first, names].reset_index(drop=True)[on_record]
    result = pd.concat([both.loc[last, moment].reset_index(drop=True), wanted], axis=1)
    return result[_differs(wanted, before)]


def replacements(rows: pd.DataFrame, stored: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """What must be added to `stored` so that, on any day, `rows` are all that is known of their things."""
    moment = [*keys, "known_on"]
    stored = stored.astype(rows.dtypes[moment]).merge(rows[keys].drop_duplicates(), on=keys)
    days = pd.concat([rows[moment], stored[moment]]).drop_duplicates().sort_values("known_on")
    wanted = pd.merge_asof(days, rows.sort_values("known_on"), on="known_on", by=keys)
    before = days.merge(stored.drop_duplicates(moment, keep="last"), "left", on=moment)
    return wanted[_differs(*wanted.align(before, axis=1))]


def new_seasons(rows: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The seasons to add. A field's crops of one season replace those before, so they go in together.

    `rows` has `kind`, and `stored` has `batch_id` and is in its order.
    """
    keys = [*_SEASON, "crop"]
    stored = stored.merge(rows[[*_SEASON, "kind"]].drop_duplicates(), on=_SEASON)
    rows = rows.merge(stored.groupby(keys)[_DAYS].last(), "left", on=keys, suffixes=("", "_before"))
    for day in _DAYS:
        rows[day] = rows[day].fillna(rows.pop(f"{day}_before"))
    stored = stored.drop_duplicates(keys, keep="last")
    latest = stored["batch_id"] == stored.groupby(_SEASON)["batch_id"].transform("max")
    counting = stored[latest | (stored["kind"] != "field")]
    compared = rows.merge(counting[[*keys, *_DAYS]], "left", on=[*keys, *_DAYS], indicator=True)
    new = compared["_merge"] == "left_only"
    whole = new.groupby([rows[key] for key in _SEASON]).transform("any") & (rows["kind"] == "field")
    return rows[new | whole]


def _differs(a: pd.DataFrame, b: pd.DataFrame) -> np.ndarray:
    differs = np.zeros(len(a), bool)
    for name in a.columns:
        differs |= ((a[name] != b[name]) & (a[name].notna() | b[name].notna())).to_numpy()
    return differs

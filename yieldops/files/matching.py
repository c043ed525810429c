"""Finds the stored units that a file's rows mean."""

from difflib import get_close_matches

import pandas as pd

from yieldops.files.table import Table, listed, quoted
from yieldops.names import among


def match_units(table: Table, named: pd.Series, names: pd.Series, *, skip_unknown: bool) -> pd.Series:
    """The stored id for each of `named`, which is indexed by row. `names` has the stored units' names by id.

    An id that is not stored may differ in case or leading zeros, or be a name, if only one unit fits.
    """
    distinct = pd.Series(named.unique())
    strange = distinct[~among(distinct, names.index)]
    if strange.empty:
        return named
    ids = pd.Series(names.index, names.index)
    loose = _loose(strange)
    found = loose.map(_lookup(ids)).fillna(loose.map(_lookup(names.dropna()))).astype("str").set_axis(strange)
    if len(matched := found.dropna()):
        table.note(f"matched by name or spelling: {listed((f'{a} is {b}' for a, b in matched.items()), 3)}")
    unknown = pd.Series(among(named, found.index[found.isna()]), named.index)
    if not skip_unknown or unknown.all():
        table.refuse(unknown, lambda i: _why_unknown(named.iloc[i], names))
    table.note(f"left out units that are not known: {listed(found.index[found.isna()])}", unknown)
    return named.mask(among(named, strange), named.map(found).astype("str"))


def _loose(text: pd.Series) -> pd.Series:
    plain = text.astype("str").str.normalize("NFKC").str.casefold()
    return plain.str.replace(r"^0*(\d+?)(?:\.0)?$", r"\1", regex=True)


def _lookup(spellings: pd.Series) -> pd.Series:
    loose = _loose(spellings).drop_duplicates(keep=False)
    return pd.Series(loose.index, loose.to_numpy(), dtype="str")


def _why_unknown(unit: str, names: pd.Series) -> str:
    if names.empty:
        return f"the unit {quoted(unit)} is not known; run `yieldops import units FILE` first"
    if len(namesakes := names.index[names.str.casefold() == unit.casefold()]):
        return f"several units are named {quoted(unit)}; give one of their ids: {listed(namesakes)}"
    close = get_close_matches(unit, names.index[:5000].tolist(), 1, 0.85) if not unit.isdigit() else []
    hint = f" (is it {quoted(close[0])}?)" if close else ""
    return f"the unit {quoted(unit)} is not known{hint}; import it as a unit first, or give --skip-unknown"

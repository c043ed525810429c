"""Matches the unit ids and names in a file to stored units.

`units` is indexed by key, with `name`, `kind`, `farm`, `parent` and `local_id`. `farms` is as `read_farms`
gives it.
"""

from difflib import get_close_matches

import pandas as pd

from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.files.agencies.places import Places, loose
from yieldops.files.agencies.us_states import STATES
from yieldops.files.parsing.duplicates import identifying
from yieldops.files.table import Table, listed, quoted

_THE_UNIT = hint("the unit", page="the field or region")


def farm_keys(named: pd.Series, farms: pd.DataFrame) -> pd.Series:
    """The stored farm that each text names, by its id or name in any letter case; missing if none does."""
    return _find(named, farms.index.to_series(), farms["called"], farms["name"])


def owners(units: pd.DataFrame, farms: pd.DataFrame) -> pd.Series:
    """Each unit's farm or, failing that, its parent if the parent is a farm."""
    return units["farm"].fillna(units["parent"].where(among(units["parent"], farms.index)))


def local_ids(units: pd.DataFrame) -> pd.Series:
    """The id of each unit in its own farm's files."""
    return units["local_id"].fillna(units.index.to_series())


def labelled(units: pd.DataFrame, keys: pd.Series) -> pd.Series:
    """Keys for a message, each with its farm if other farms use the same id."""
    farm = keys.map(units["farm"]).astype("str")
    return keys.mask(among(keys, units["local_id"].dropna()) & farm.notna(), keys + " of " + farm)


def in_farms(
    farms: pd.Series, ids: pd.Series, units: pd.DataFrame, owner: pd.Series, *, loosely: bool
) -> pd.Series:
    """The key of the unit with each farm and id. If `loosely`, another spelling or its name matches too."""
    spellings = [local_ids(units), units.index.to_series(), *([units["name"]] if loosely else [])]
    found = pd.Series(None, ids.index, dtype="str")
    for spelling in (each[owner.notna()] for each in spellings):
        for spell in (lambda text: text.astype("str"), loose)[: 1 + loosely]:
            found = found.fillna(_look_up(farms + "\n" + spell(ids), owner.dropna() + "\n" + spell(spelling)))
    return found


def match_units(
    table: Table, rows: pd.DataFrame, units: pd.DataFrame, farms: pd.DataFrame, *, skip_unknown: bool
) -> pd.Series:
    """The key for each row's `unit` and any `farm` and `state`. Rows are indexed by their numbers.

    An id that is not stored may differ in case, accents or leading zeros, or be a name, if one unit fits.
    """
    if len(given := identifying(rows, ["unit"])) > 1:
        codes = rows.groupby(given, sort=False, dropna=False).ngroup().to_numpy()
        named = rows[given].drop_duplicates().reset_index(drop=True)
    else:
        codes, ids = rows["unit"].factorize()
        named = pd.DataFrame({"unit": ids})
    named = named.reindex(columns=["unit", "farm", "state"]).astype("str")
    found, causes = _match(table, named, units, farms)

    def marked(flags: pd.Series) -> pd.Series:
        return pd.Series(flags.to_numpy()[codes], rows.index)

    if causes.notna().any():
        table.refuse(marked(causes.notna()), lambda i: causes.iloc[codes[i]])
    if found.isna().any():
        unknown = marked(found.isna())
        if not skip_unknown or unknown.all():
            advice: str = hint(
                "import it as a unit first, or give --skip-unknown",
                "skip_unknown",
                page="import its boundary first",
            )
            advice = "no id of this file is known, so import them first" if skip_unknown else advice
            table.refuse(unknown, lambda i: _why_unknown(named.iloc[codes[i]], units, farms, advice))
        table.note(f"ignored ids that are not known: {listed(named['unit'][found.isna()])}", unknown)
    elif found.equals(named["unit"]) and found.is_unique:
        return rows["unit"]
    return pd.Series(found.array.take(codes), rows.index)


def _match(
    table: Table, named: pd.DataFrame, units: pd.DataFrame, farms: pd.DataFrame
) -> tuple[pd.Series, pd.Series]:
    """For each distinct `unit` and `farm`: its key, and an error message if the match is ambiguous."""
    units, ids = units[units["kind"] != "farm"], named["unit"]
    owner, farm = owners(units, farms), farm_keys(named["farm"], farms)
    found = ids.where(among(ids, units.index) & named["farm"].isna())
    if (rest := found.isna() & named["farm"].isna()).any():
        found = found.fillna(_us_states(named, units))
        qualified = owner.map(farms["called"]).astype("str") + "/" + local_ids(units)
        found = found.fillna(
            _find(ids[rest], qualified, units.index.to_series(), local_ids(units), units["name"])
        )
    if named["farm"].notna().any():
        found = found.fillna(in_farms(farm, ids, units, owner, loosely=True))
        # A farm's file may name a region. A farm that is not stored can only mean fields that have none.
        free = units[(units["kind"] == "region") | units["farm"].isna()]
        anywhere = _find(ids[found.isna() & named["farm"].notna()], free.index.to_series(), free["name"])
        is_region = anywhere.map(units["kind"]).eq("region").reindex(ids.index, fill_value=False)
        found = found.fillna(anywhere.reindex(ids.index).where(is_region | farm.isna()))
    if named["state"].notna().any():
        found = Places(units).in_states(named, found)
    local = found.map(local_ids(units)).astype("str")
    if (respelled := found.notna() & (found != ids) & (local != ids)).any():
        pairs = (f"{a} is {b}" for a, b in zip(ids[respelled], found[respelled], strict=True))
        table.note(f"matched by name or spelling: {listed(pairs, 3)}")
    return found, _ambiguities(table, named, found, units)


def _us_states(named: pd.DataFrame, units: pd.DataFrame) -> pd.Series:
    """The states' keys, in a file that names only US states. Elsewhere, Iowa may be a county."""
    codes = _find(named["unit"], pd.Series({code: state.name for code, state in STATES.items()}))
    are_states = codes.notna().all() and named["state"].isna().all()
    return codes.where(among(codes, units.index[units["kind"] == "region"]) & are_states)


def _ambiguities(table: Table, named: pd.DataFrame, found: pd.Series, units: pd.DataFrame) -> pd.Series:
    """A plain id that several farms use needs its farm, unless the file writes the others as FARM/ID."""
    later = units["local_id"].dropna()
    shared = named["farm"].isna() & among(found, later) & ~among(named["unit"], later.index).any()
    shared[shared] = loose(named["unit"][shared]) == loose(found[shared])
    has_farm = found.map(units["farm"]).notna()
    if (shared & ~has_farm).any():
        table.note(
            "taken as the fields that have no farm, though farms use these ids too: "
            f"{listed(found[shared & ~has_farm])}"
        )
    causes = pd.Series(None, named.index, dtype=object)
    for at, key in found[shared & has_farm].head(1).items():
        whose = listed(units.loc[[key, *later.index[later == key]], "farm"])
        causes[shared & has_farm] = (
            f"several farms have a field {quoted(named.at[at, 'unit'])} ({whose})"
            + hint("; give --farm NAME", "farm")
        )
    return causes


def _find(texts: pd.Series, *spellings: pd.Series) -> pd.Series:
    """For each text, the key of the one unit that has it, trying each spelling exactly, then loosely."""
    found = pd.Series(None, texts.index, dtype="str")
    for spelling in spellings if texts.notna().any() else ():
        found = found.fillna(_look_up(texts, spelling)).fillna(_look_up(loose(texts), loose(spelling)))
    return found


def _look_up(texts: pd.Series, spellings: pd.Series) -> pd.Series:
    once = spellings.dropna().drop_duplicates(keep=False)
    return texts.map(pd.Series(once.index, once.to_numpy(), dtype="str")).astype("str")


def _why_unknown(named: pd.Series, units: pd.DataFrame, farms: pd.DataFrame, advice: str) -> str:
    unit, farm, names = named["unit"], named["farm"], units["name"]
    if names.empty:
        return (
            _THE_UNIT
            + f" {quoted(unit)} is not known; "
            + hint("run `yieldops import units FILE` first", page="import the field boundaries first")
        )
    if isinstance(farm, str):
        if farm_keys(pd.Series([farm]), farms).isna().all() and len(farms):
            return f"no farm is called {quoted(farm)}; there are {listed(farms['called'])}"
        return f"the farm {quoted(farm)} has no field {quoted(unit)}; " + advice
    if unit in farms.index:
        return f"{quoted(unit)} is a farm, and these rows need a field or a region"
    if isinstance(named["state"], str) and (cause := Places(units).why_not(unit, named["state"])):
        return cause
    if len(namesakes := names.index[(names.str.casefold() == unit.casefold()) | (units["local_id"] == unit)]):
        return (
            f"several units are named {quoted(unit)}; "
            + hint("give --farm,", "farm", page="choose the farm,")
            + f" or an id: {listed(namesakes)}"
        )
    close = get_close_matches(unit, names.index[:5000].tolist(), 1, 0.85) if not unit.isdigit() else []
    guess = f" (is it {quoted(close[0])}?)" if close else ""
    return _THE_UNIT + f" {quoted(unit)} is not known{guess}; " + advice

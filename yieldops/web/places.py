"""Every unit's name and position, and the farms and regions around it: what the map searches and orders."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yieldops.files.agencies.us_states import STATES

NUMBER_WIDTH = 12
_SPELLINGS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "æ": "ae", "ß": "ss", "ł": "l", "đ": "d"}
_EXTENT = {"west": "min", "south": "min", "east": "max", "north": "max"}


class Places:
    def __init__(self, units: pd.DataFrame) -> None:
        """`units` is as `read_places` gives it."""
        is_region, name = units["kind"] == "region", units["name"]
        states = units.loc[is_region & (name == units["unit"]), "unit"]
        name = name.mask(name.index.isin(states.index), states.map(_state_name).astype("str"))
        region = name.reindex(units["parent_id"]).set_axis(units.index)
        is_ambiguous = name[is_region].duplicated(keep=False).reindex(units.index, fill_value=False)
        is_ambiguous &= region.notna()
        self.table = units.assign(
            name=name.mask(is_ambiguous, name + ", " + region),
            farm=name.reindex(units["farm_id"].fillna(units["parent_id"])).array,
            is_parent=units.index.isin(units["parent_id"].dropna().unique()) | (units["kind"] == "farm"),
        )

    @cached_property
    def name_order(self) -> pd.Series:
        """Each unit's position by name, with Field 2 before Field 10."""
        padded = self._plain_names.str.replace(r"(\d+)", "0" * NUMBER_WIDTH + r"\1", regex=True)
        keys = padded.str.replace(rf"0+(\d{{{NUMBER_WIDTH}}})", r"\1", regex=True)
        return pd.Series(np.arange(len(keys)), keys.sort_values(kind="stable").index)

    @cached_property
    def parent_names(self) -> list[tuple[str, str]]:
        """The id and name of each farm, and of each region that holds other units, by name."""
        parents = self._parents.loc[self.name_order[self._parents.index].sort_values().index]
        return list(zip(parents["unit"], parents["name"], strict=True))

    def parent(self, key: str | None) -> Any:
        """The row of one of those, or None."""
        return next(self._parents[self._parents["unit"] == key].itertuples(), None) if key else None

    @cached_property
    def _parents(self) -> pd.DataFrame:
        return self.table[self.table["is_parent"]]

    @cached_property
    def areas(self) -> pd.DataFrame:
        """The farms and regions. One that `has_outline` lies there, and any other around its units."""
        table = self.table
        areas = table.loc[table["kind"] != "field", ["name", *_EXTENT, "longitude", "latitude"]]
        has_outline = areas["east"] > areas["west"]
        spread = _EXTENT | {"longitude": "median", "latitude": "median"}
        for link in ("farm_id", "parent_id"):
            areas = areas.fillna(table.groupby(link).agg(spread).rename(index=int))
        return areas.assign(has_outline=has_outline).reset_index()

    def at_or_below(self, key: str) -> pd.Index:
        return self._with_those_below(self.table.index[self.table["unit"] == key])

    def search(self, text: str) -> pd.Index:
        """The units whose name or id, or that of a farm or region around them, holds the text.

        Failing that, those that have each of its words somewhere, as in "Washington Iowa".
        """
        words = _plain(pd.Series([text], dtype="str"))[0].replace(",", " ").split()
        found = self._matching(" ".join(words))
        if found.empty and len(words) > 1:
            found = self.table.index
            for word in set(words):
                if (found := found.intersection(self._matching(word))).empty:
                    break
        return found

    @cached_property
    def _plain_names(self) -> pd.Series:
        return _plain(self.table["name"])

    @cached_property
    def _searched(self) -> pd.Series:
        return self._plain_names.str.replace(",", "") + "\n" + _plain(self.table["unit"])

    def _matching(self, phrase: str) -> pd.Index:
        # An umlaut is stored as two letters, so that "muhl", "muehl" and "mühl" all find Mühlacker.
        pattern = "".join(f"{letter}e?" if letter in "aou" else re.escape(letter) for letter in phrase)
        return self._with_those_below(self.table.index[self._searched.str.contains(pattern)])

    def _with_those_below(self, found: pd.Index) -> pd.Index:
        table, level = self.table, found
        while len(level := level[table["is_parent"][level]]):
            children = table.index[table["parent_id"].isin(level) | table["farm_id"].isin(level)]
            level, found = children.difference(found), found.union(children)
        return found


def _state_name(key: str) -> str:
    return STATES[key].name if key in STATES else key


def _plain(names: pd.Series) -> pd.Series:
    """In lower case and without accents."""
    plain = names.str.lower()
    accented = pa.array(plain[~plain.str.isascii()])
    accented = pc.utf8_normalize(accented, "NFC")
    for letter, spelling in _SPELLINGS.items():
        accented = pc.replace_substring(accented, letter, spelling)
    accented = pc.replace_substring_regex(pc.utf8_normalize(accented, "NFKD"), r"[\x{300}-\x{36f}]", "")
    plain[~plain.str.isascii()] = accented.to_pylist()
    return plain

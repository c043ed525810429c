"""Regions that a file names: namesakes in different states, and US counties known by FIPS code alone."""

from collections import defaultdict
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, which_column
from yieldops.files.agencies.us_states import STATES
from yieldops.files.parsing.vocabulary import key
from yieldops.files.table import listed, quoted

_US_STATES = {
    key(spelling): postal
    for postal, state in STATES.items()
    for spelling in (postal, state.name, state.fips, state.fips.lstrip("0"))
}
_SHORT_NAMES = """\
AL ala, AZ ariz, AR ark, CA calif cal, CO colo, CT conn, DE del, FL fla, IL ill, IN ind, KS kan kans,
MA mass, MI mich, MN minn, MS miss, MT mont, NE neb nebr, NV nev, NM nmex, ND ndak, OK okla, OR ore oreg,
PA penn, SD sdak, TN tenn, TX tex, WA wash, WV wva, WI wis wisc, WY wyo"""
_ABBREVIATIONS = {
    short: postal for postal, *shorts in map(str.split, _SHORT_NAMES.split(",")) for short in shorts
}
_LONGEST_CODE = 3
POSTAL = {state.fips: postal for postal, state in STATES.items()}


def us_state(text: str) -> str | None:
    """The postal code of the state that a file means by a name, a code or an abbreviation such as Neb."""
    return _US_STATES.get(key(text)) or _ABBREVIATIONS.get(key(text))


def states_by_name(units: pd.DataFrame) -> dict[str, str]:
    """By postal code, the stored regions whose id is a state's name. One alone may be a namesake."""
    codes = {state.name.casefold(): postal for postal, state in STATES.items()}
    regions = units.index[units["kind"] == "region"]
    found = {codes[region.casefold()]: region for region in regions if region.casefold() in codes}
    return (
        found if len(found) > 1 and not units.loc[list(found.values()), "parent"].isin(STATES).any() else {}
    )


def loose(text: pd.Series) -> pd.Series:
    """Names without case, accents, leading zeros or the word "county"."""
    plain = text.astype("str").str.normalize("NFKD").str.casefold()
    plain = plain.str.replace("[\u0300-\u036f]| (county|parish)$", "", regex=True)
    return plain.str.replace(r"^0*(\d+?)(?:\.0)?$", r"\1", regex=True)


class Places:
    """Stored units, indexed by key, with `name`, `kind` and `parent`."""

    def __init__(self, units: pd.DataFrame) -> None:
        self._regions = units[units["kind"] == "region"]
        self._parents = units["parent"].dropna().to_dict()
        self._names = self._regions["name"].fillna(self._regions.index.to_series()).to_dict()

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        ids = self._regions.index.to_series()
        for region, *spellings in zip(ids, loose(ids), loose(ids.map(self._names)), strict=True):
            for spelling in set(spellings):
                found[spelling].append(region)
        return found

    def namesakes(self, names: pd.Series) -> list[list[str]]:
        """For each name, the regions that have it as their name or id."""
        return [self._by_name.get(name, []) for name in loose(names)]

    def _above(self, unit: str) -> list[str]:
        """The regions around a unit, the largest last."""
        above = []
        while unit := self._parents.get(unit, ""):
            above.append(unit)
        return [region for region in above if region in self._names]

    def _us_state(self, unit: str) -> str | None:
        """The state of a unit that is, or lies in, a county with a FIPS code."""
        regions = [region for region in (unit, *self._above(unit)) if region in self._names]
        codes = [POSTAL.get(region[:2]) for region in regions if len(region) == 5 and region.isdigit()]
        return next(filter(None, codes), None)

    def lies_in(self, unit: str, state: str) -> bool:
        """Whether a unit is in the state or province, given by any of its names or codes."""
        wanted = us_state(state)
        spellings = {
            key(text)
            for region in (unit, *self._above(unit))
            for text in (region, self._names.get(region, ""))
        }
        in_us = {self._us_state(unit), *(_US_STATES.get(text) for text in spellings if not text.isdigit())}
        return key(state) in spellings or (wanted is not None and wanted in in_us)

    def elsewhere(self, unit: str, state: str, written: str) -> str | None:
        """Where a unit lies, if that is not `state`. The file calls the unit `written`."""
        if self.lies_in(unit, state):
            return None
        above, county_of = self._above(unit), self._us_state(unit)
        states = [region for region in above if not region.isdigit() and key(region) in _US_STATES]
        if (states and county_of in states) or (us_state(state) and (states or county_of)):
            return STATES[county_of or _US_STATES[key(states[0])]].name
        # A code names one region anywhere. A name does not, but a parent that is only a code says too little.
        by_name = unit in self._names and not any(map(str.isdigit, written))
        named = [self._names[region] for region in above if len(self._names[region]) > _LONGEST_CODE]
        return named[0] if by_name and named else None

    def in_states(self, named: pd.DataFrame, found: pd.Series) -> pd.Series:
        """The keys `found` for each `unit` and `state`, without those that lie in another state."""
        stated, keys = named[named["state"].notna()], {}
        for row, namesakes in zip(stated.itertuples(), self.namesakes(stated["unit"]), strict=True):
            unit = found[row.Index]
            if pd.isna(unit) or self.elsewhere(unit, row.state, row.unit):
                fitting = [region for region in namesakes if self.lies_in(region, row.state)]
                keys[row.Index] = fitting[0] if len(fitting) == 1 else None
        return found.mask(found.index.isin(list(keys)), pd.Series(keys, dtype="str"))

    def why_not(self, written: str, state: str) -> str | None:
        """An error message if the stored units of this id or name all lie outside `state`; else None."""
        units = [written] if written in self._parents else self.namesakes(pd.Series([written]))[0]
        places = [self.elsewhere(unit, state, written) for unit in units]
        if not places or not all(places):
            return None
        return (
            f"the file puts {quoted(written)} in {state}, but the stored one lies in "
            f"{listed(places)}; "
            + hint(
                "import it as a unit first, or give --skip-unknown. --column state= ignores the "
                "file's column",
                "skip_unknown",
                which_column("state"),
                page="import it first",
            )
        )

    def stored_as(self, described: pd.DataFrame) -> pd.Series:
        """The key of the stored region for each row of `unit`, `name`, `parent` and `state`, if one fits."""
        names = described["name"].fillna(described["unit"])
        # A name alone will do if no other region of the file has it, and there is no parent to compare.
        once = ~loose(names).duplicated(keep=False) & described["parent"].isna()
        taken = set(described["unit"])
        described = described.assign(state=described["state"].fillna(described["parent"]))
        found = []
        by_name, by_code = self.namesakes(names), self.namesakes(described["unit"])
        for row, alone, *namesakes in zip(described.itertuples(), once, by_name, by_code, strict=True):
            fitting = [
                region
                for region in dict.fromkeys(chain(*namesakes))
                if region not in taken and self._may_be(region, row.unit, row.state, alone=alone)
            ]
            coded = [region for region in fitting if region.endswith(row.unit)]
            found.append(chosen[0] if len(chosen := coded or fitting) == 1 else None)
        return pd.Series(found, described.index, dtype="str")

    def _may_be(self, region: str, code: str, state: str | float, *, alone: bool) -> bool:
        if region.lstrip("0").endswith(code.lstrip("0")) and code.isdigit():  # 6623 or AR06623 for 06623.
            return True
        if region.isdigit() and code.isdigit() and len(region) == len(code):
            return False
        if not isinstance(state, str):  # Georgia the country is not the state.
            return alone and not (region in STATES and self._names[region] == STATES[region].name)
        return self.lies_in(region, state) or (alone and not self.elsewhere(region, state, ""))


def regions_without_boundary(ids: pd.Series, names: object = None) -> pd.DataFrame:
    """Rows of units without a boundary for FIPS `ids`. A county's parent is its state."""
    parents = ids.str[:2].map(POSTAL).astype("str")
    regions = pd.DataFrame({"unit": ids, "name": names, "parent": parents}).astype("str")
    return regions.assign(kind="region", geometry=None, latitude=np.nan, longitude=np.nan, area_ha=np.nan)


def former_counties(named: pd.Series, known: pd.DataFrame) -> pd.DataFrame:
    """Units for the FIPS codes in `named` that are not `known`, if at most 2% are: abolished counties."""
    ids = pd.Series(named.unique())
    is_known = ids.isin(known.index[known["kind"] == "region"])
    is_county = ids.str.fullmatch(r"\d{5}") & ids.str[:2].isin(list(POSTAL))
    few = is_county.all() and is_known.mean() >= 0.98
    return regions_without_boundary(ids[~is_known & few])

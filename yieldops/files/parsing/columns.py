"""Finds a table's columns by their standard names, whatever the file calls them."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint, which_column
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.files.parsing import values
from yieldops.files.parsing.dates import DAY, dates
from yieldops.files.parsing.layout import HeaderTest
from yieldops.files.parsing.vocabulary import (
    NAMES,
    UNIT_IDS,
    UNIT_NAMES,
    Measure,
    Quantity,
    is_known_header,
    key,
)
from yieldops.files.publishers.publisher import UNKNOWN, Publisher
from yieldops.files.table import REPEATED, Scale, Table, listed, quoted
from yieldops.season.crops import plain_name

_FIPS = {"fips", "countyfips", "fipscode", "geoid"}
_OWN_IDS = (*UNIT_IDS, *UNIT_NAMES)
_LARGEST_PLACES = ("state", "statename", "provincia", "estado", "bundesland", "country", "countryname")
_MAY_BE_UNKNOWN = ("farm", "state", "variety")
_NO_NAME = values.MISSING - {"m", "nd"}
_SPLIT_YEAR = r"(\d{4}) ?[-/–] ?(\d{4}|\d\d)"
_ONLY_SEASON = {"annual", "year", "whole_year", "all", "all_year", "total"}
_ONLY_SEASON |= {"na", "n_a", "nan", "none", "null"}


def known_headers(options: ReadOptions) -> HeaderTest:
    """Recognises the usual headers and those that the user has named."""
    named = {key(header) for header in options.columns.values() if header}
    return lambda cell: key(cell) in named or is_known_header(cell)


def named_header(table: Table, wanted: str, option: str) -> str:
    """The header that an option means."""
    headers = table.cells.columns
    if wanted in headers:
        return wanted
    for header in headers:
        if key(header) == key(wanted):
            return str(header)
    raise table.error(
        hint(option, page="an answer") + f" names {quoted(wanted)}, but the columns are {listed(headers, 30)}"
    )


class Columns:
    """Hands out each column once: by the user's `--column`, the publisher's header, or a synonym.

    `free` lists the headers not yet used, and `named` the `--column` options not yet used. A reader asks for
    its columns, and then calls `finish` to report the rest.
    """

    def __init__(self, table: Table, options: ReadOptions, publisher: Publisher = UNKNOWN) -> None:
        self.table, self.options, self.publisher = table, options, publisher
        if not len(table.cells):
            raise table.error(
                "there are no rows of data" if table.row_word == "row" else "there are no features"
            )
        self.free: list[str] = list(table.cells.columns)
        self.named = {
            plain_name(name): named_header(table, header, "--column") if header else None
            for name, header in options.columns.items()
        }
        self.free = [header for header in self.free if header not in self.named.values()]
        self._unused_scales = set(options.scales)
        self.split_years = self.constant(False, "bool")
        """The rows whose year is written as 2015-16. `years` gives the first of the two."""

    def matching(self, names: Iterable[str]) -> list[str]:
        """The free headers with these keys, in the keys' order."""
        return [header for name in dict.fromkeys(names) for header in self.free if key(header) == name]

    def take(self, header: str) -> str:
        """Mark a header as used. A second column of that name with other values is refused."""
        cells = self.table.cells
        for twin in [h for h in self.free if h != header and key(h.replace(REPEATED, "")) == key(header)]:
            if not cells[twin].equals(cells[header]):
                raise self.table.error(f"two columns are called {quoted(header)}; rename or remove one")
            self.free.remove(twin)
        self.free = [h for h in self.free if h != header]
        return header

    def peek(self, name: str) -> str | None:
        """The header that `find` would give, without marking it as used."""
        if name in self.named:
            return self.named[name]
        if name in self.publisher.columns:
            return self.publisher.header(name, self.free)
        return next(iter(self.matching(NAMES.get(name, ()))), None)

    def find(self, name: str) -> str | None:
        """The header of the column with this standard name, now marked as used; None if there is none."""
        if name in self.named:
            return self.named.pop(name)
        header = self.peek(name)
        return header and self.take(header)

    def missing(self, name: str, advice: str = "") -> InputError:
        return self.table.error(
            "no column for "
            + hint(name, page="the field's or region's id" if name == "unit" else name)
            + f" among {listed(self.table.cells.columns, 30)}"
            + hint(f"; name it with --column {name}=HEADER", which_column(name))
            + advice
        )

    def constant(self, value: object, dtype: str) -> pd.Series:
        return pd.Series(value, self.table.cells.index, dtype=dtype)

    def text(self, name: str, default: str | None = None) -> pd.Series:
        """A column of names, with `default` in its blanks."""
        header = self.find(name)
        if header is None:
            return self.constant(default, "str")
        column = self.publisher.translated(name, values.texts(self.table, header))
        if name in _MAY_BE_UNKNOWN:
            column = values.per_value(column, lambda word: None if word.lower() in _NO_NAME else word)
        return column.fillna(default) if default else column

    def ids(self, header: str) -> pd.Series:
        """A column as unit ids, undoing what spreadsheets do to numbers."""
        ids = values.texts(self.table, header)
        distinct = pd.Series(ids.unique()).dropna()
        if len(rounded := distinct[distinct.str.fullmatch(r"\d[.,]\d+E\+\d\d")]):
            self.table.refuse(
                ids.isin(rounded),
                lambda i: f"a spreadsheet has rounded the id to {ids.iloc[i]}; save it as text",
            )
        if len(distinct) and distinct.str.fullmatch(r"\d+\.0").all():
            ids = ids.str.removesuffix(".0")
        if key(header) in _FIPS:
            ids = ids.mask(ids.str.fullmatch(r"\d{4}"), "0" + ids)
        return ids

    def units(self) -> pd.Series:
        """The unit of every row."""
        if self.options.unit:
            ids = self.ids(self.take(found[0])) if (found := self.matching(["unit"])) else None
            if ids is not None and ids.nunique() > 1:
                raise self.table.error(
                    hint("--unit is for", "unit", page="a field can be chosen only for")
                    + " a file about one field or region, and this names several"
                )
            return self.constant(values.clean_text(self.options.unit), "str")
        if (counties := self.county_ids()) is not None:
            return counties
        header = self.find("unit") or self._only_place()
        if header is None:
            raise self.missing("unit", hint(", or give --unit if the file is about one unit", "unit"))
        if key(header) != "unit":
            self.table.note(f"ids are read from the column {quoted(header)}")
        return self.required(self.ids(header), header)

    def _only_place(self) -> str | None:
        """A state or country is the unit only if no other column could be."""
        places = self.matching(_LARGEST_PLACES)
        others = set(self.free) - set(places)
        is_only = places and all(map(is_known_header, others)) and not self.peek("farm")
        return self.take(places[0]) if is_only else None

    def county_ids(self) -> pd.Series | None:
        """FIPS codes from a state's and a county's, in a table that has no other id."""
        state, county = self.peek("state_code"), self.peek("county_code")
        if "unit" in self.named or not (state and county) or set(self.matching(_OWN_IDS)) - {county}:
            return None
        states, counties = (values.texts(self.table, h).str.removesuffix(".0") for h in (state, county))
        if not (
            states.dropna().str.fullmatch(r"\d\d?").all()
            and counties.dropna().str.fullmatch(r"\d{1,3}").all()
        ):
            return None
        self.find("state_code"), self.find("county_code")
        self.table.note(f"ids are the FIPS codes of {quoted(state)} and {quoted(county)}")
        return self.required(states, state).str.zfill(2) + self.required(counties, county).str.zfill(3)

    def farms(self) -> pd.Series:
        """The farm of every row, from the file or `--farm`; missing where neither gives one."""
        given = values.clean_text(self.options.farm) if self.options.farm else None
        farms = self.text("farm", given)
        if given:
            self.table.refuse(
                farms.str.casefold() != given.casefold(),
                lambda i: (
                    f"the farm is {quoted(farms.iloc[i])}, but "
                    + hint(
                        f"--farm is {quoted(given)}; leave out --farm, or give --column farm= to ignore the "
                        "file's",
                        "farm",
                        which_column("farm"),
                        page=f"{quoted(given)} was chosen",
                    )
                ),
            )
        return farms

    def owners(self) -> pd.DataFrame:
        """The `unit` of every row and, if any row has one, its `farm` and its `state` or province."""
        owners = pd.DataFrame({"unit": self.units()})
        qualifiers = {"farm": self.farms(), "state": self.text("state")}
        return owners.assign(**{name: column for name, column in qualifiers.items() if column.notna().any()})

    def choice(self, name: str, meanings: Mapping[str, object], dtype: str) -> pd.Series:
        """A column of known words, as their `meanings`. One that holds none of them is left unused."""
        header = self.peek(name)
        words = values.texts(self.table, header) if header else self.constant(None, "str")
        keys = values.per_value(words, lambda word: None if word.lower() in values.MISSING else key(word))
        known = keys.isin(list(meanings))
        # Among other numbers, 0 and 1 are amounts and not "no" and "yes".
        fits = name in self.named or known[keys.notna()].all() or known[keys.str.isalpha()].any()
        if not fits or self.find(name) is None:
            return self.constant(None, dtype)
        self.table.refuse(
            keys.notna() & ~known,
            lambda i: (
                f"{header} is {quoted(words.iloc[i])}, and not one of {listed(meanings, 8)}"
                + hint(f"; --column {name}= ignores the column", which_column(name))
            ),
        )
        return values.per_value(keys, meanings.get, dtype)

    def required(self, column: pd.Series, name: str) -> pd.Series:
        self.table.refuse(column.isna(), lambda _: f"{name} is blank")
        return column

    def number(self, header: str, *names: str, cells: pd.Series | None = None) -> pd.Series:
        """A column's numbers, at any scale that its header or one of `names` is given."""
        stored = values.numbers(self.table, header, self.options.decimal, cells)
        scale = self.scale(header, *names) or self.table.scales.get(header)
        return scale(stored) if scale else stored

    def scale(self, *names: str) -> Scale | None:
        """What `--scale` gives under any of a column's names."""
        given = [name for name in self.options.scales if key(name) in map(key, names)]
        self._unused_scales.difference_update(given)
        return self.options.scales[given[0]] if given else None

    def day(self, name: str) -> pd.Series:
        header = self.find(name)
        return dates(self.table, header, self.options.date_order) if header else self.constant(None, DAY)

    def years(self) -> pd.Series:
        """Harvest years as floats, from the file or `--year`; NaN where neither gives one."""
        header = self.find("year")
        for season in [] if header else self.matching(NAMES["season"]):
            if self.table.cells[season].dropna().astype("str").str.match(r"\d{4}").all():
                header = self.take(season)
        if header is None:
            return self.constant(self.options.year, "float")
        text = self.table.cells[header].astype("str")
        if (split := text.str.fullmatch(_SPLIT_YEAR)).any():
            ends = text.str.extract(_SPLIT_YEAR).astype(float)
            self.table.refuse(
                split & ((ends[1] - ends[0]) % 100 != 1),
                lambda i: f"{header} {quoted(text.iloc[i])} is neither a year nor two years in a row",
            )
            self.split_years, text = split, text.mask(split, text.str[:4])
        years = values.numbers(
            self.table, header, cells=text.str.replace(r"^([12])[,.](\d{3})$", r"\1\2", regex=True)
        )
        last = self.options.today.year + 2
        self.table.refuse(
            years.notna() & ~(years.between(1850, last) & (years % 1 == 0)),
            lambda i: f"{header} is {quoted(text.iloc[i])}, which is not a year from 1850 to {last}",
        )
        return years.fillna(self.options.year or np.nan)

    def required_years(self, years: pd.Series) -> pd.Series:
        if years.isna().all():
            raise self.missing("year", hint(", or give --year", "year"))
        return self.required(years, "year").astype("int64")

    def seasons(self) -> pd.Series:
        """Each row's season name, such as `kharif`; empty for the only season of a year."""
        names = values.per_value(self.text("season"), plain_name)
        return names.mask(names.isin(_ONLY_SEASON) | names.str.fullmatch(r"[\d_]{4,}")).fillna("")

    def measured(self, quantity: Quantity) -> list[tuple[str, Measure | None]]:
        """The columns that hold a quantity under its best name, each with the unit that the file states."""
        for name, header in list(self.named.items()):
            if split := quantity.split(name):
                del self.named[name]
                if header is None:
                    return []
                said = (split[1], re.split(r"[(\[]", header)[-1], self.table.stated_units.get(header, ""))
                stated = next(filter(None, map(quantity.measure, said)), None)
                # To name "Rain (0.1 mm)" as precip_mm does not deny its tenths.
                own = filter(None, map(quantity.measure, (*said, (quantity.split(header) or (0, ""))[1])))
                return [(header, next((m for m in own if stated and m.whole == stated.label), stated))]
        splits = {header: split for header in self.free if (split := quantity.split(header))}
        best = min((rank for rank, _ in splits.values()), default=0)
        found = [header for header, (rank, _) in splits.items() if rank == best]
        return [(self.take(h), self._stated(h, quantity, splits[h][1])) for h in found if h in self.free]

    def _stated(self, header: str, quantity: Quantity, suffix: str) -> Measure | None:
        in_header, said = quantity.measure(suffix), self.table.stated_units.get(header, "")
        elsewhere = quantity.measure(said)
        if in_header and elsewhere and in_header != elsewhere and key(header) not in quantity.implied:
            raise self.table.error(f"{header} has {quoted(said)} as its unit elsewhere in the file")
        return elsewhere or in_header

    def amounts(
        self, header: str, quantity: Quantity, stated: Measure | None
    ) -> tuple[pd.Series, Measure | None]:
        """A column's numbers and their unit, which may be typed beside each."""
        cells, names = self.table.cells[header], filter(quantity.split, self.options.scales)
        if not values.is_text(cells) or not cells.str.contains(r"\d ?[^\d\s.,eE+\-]").any():
            return self.number(header, *names), stated
        suffixes = cells.str.replace(r"^.*?\d ?([^\d\s.,+\-].*)?$", r"\1", regex=True)
        found = {text: measure for text in suffixes.dropna().unique() if (measure := quantity.measure(text))}
        measure = stated or next(iter(found.values()), None)
        self.table.refuse(
            suffixes.isin([text for text in found if found[text] != measure]),
            lambda i: f"{header} is {quoted(cells.iloc[i])}, in another unit than the rest of the column",
        )
        bare = cells.mask(
            suffixes.isin(list(found)), cells.str.replace(r"(\d) ?[^\d\s.,+\-].*$", r"\1", regex=True)
        )
        return self.number(header, *names, cells=bare), measure

    def finish(self) -> None:
        """Name the columns that were not used. An option that nothing asked for is a typing mistake."""
        if self.named:
            raise self.table.error(
                hint(
                    f"--column {listed(self.named)}", *map(which_column, self.named), page=listed(self.named)
                )
                + " is not a column of this kind of table"
            )
        if unused := sorted(self._unused_scales):
            raise self.table.error(
                hint(
                    f"--scale {listed(unused)}",
                    *(Question("scale", name) for name in unused),
                    page=listed(unused),
                )
                + " is not a column of numbers that is read"
            )
        self.table.note_ignored(self.free)

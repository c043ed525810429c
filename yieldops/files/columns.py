"""A table's columns under their plain names."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from yieldops.errors import InputError
from yieldops.files import values
from yieldops.files.dates import DAY, dates
from yieldops.files.layout import REPEATED, Known
from yieldops.files.options import ReadOptions
from yieldops.files.table import Table, listed, quoted
from yieldops.files.vocabulary import NAMES, Measure, Quantity, is_known_header, key
from yieldops.season.crops import plain_name

_FIPS = {"fips", "countyfips", "fipscode", "geoid"}
_ONLY_SEASON = {"annual", "year", "all", "all_year", "total", "na", "n_a", "nan", "none", "null"}


def known_headers(options: ReadOptions) -> Known:
    """Recognises the usual headers and those that the user has named."""
    named = {key(header) for header in options.columns.values() if header}
    return lambda cell: key(cell) in named or is_known_header(cell)


class Columns:
    """Hands out each column once, by its plain name, a synonym or the user's `--column`."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        if not len(table.cells):
            raise table.error(
                "there are no rows of data" if table.row_word == "row" else "there are no features"
            )
        self.free: list[str] = list(table.cells.columns)
        self.named = {plain_name(name): self._header(header) for name, header in options.columns.items()}
        self.free = [header for header in self.free if header not in self.named.values()]
        self._keys = {key(header) for header in table.cells.columns}

    @property
    def is_cybench(self) -> bool:
        """CY-Bench's files state no units, as the data set fixes them."""
        return {"admid", "cropname"} <= self._keys

    def _header(self, wanted: str) -> str | None:
        headers = self.table.cells.columns
        if not wanted or wanted in headers:
            return wanted or None
        for header in headers:
            if key(header) == key(wanted):
                return str(header)
        raise self.table.error(f"--column names {quoted(wanted)}, but the columns are {listed(headers, 30)}")

    def matching(self, names: Iterable[str]) -> list[str]:
        """The free headers with these keys, in the keys' order."""
        return [header for name in dict.fromkeys(names) for header in self.free if key(header) == name]

    def take(self, header: str) -> str:
        """Claim a header, unless another column of that name says something else."""
        cells = self.table.cells
        for twin in [h for h in self.free if h != header and key(h.replace(REPEATED, "")) == key(header)]:
            if not cells[twin].equals(cells[header]):
                raise self.table.error(f"two columns are called {quoted(header)}; rename or remove one")
            self.free.remove(twin)
        self.free = [h for h in self.free if h != header]
        return header

    def find(self, name: str) -> str | None:
        if name in self.named:
            return self.named.pop(name)
        found = self.matching(NAMES[name])
        return self.take(found[0]) if found else None

    def missing(self, name: str, advice: str = "") -> InputError:
        return self.table.error(
            f"no column for {name} among {listed(self.table.cells.columns, 30)}; "
            f"name it with --column {name}=HEADER{advice}"
        )

    def constant(self, value: object, dtype: str) -> pd.Series:
        return pd.Series(value, self.table.cells.index, dtype=dtype)

    def text(self, name: str, default: str | None = None) -> pd.Series:
        """A column of names, with `default` in its blanks."""
        header = self.find(name)
        if header is None:
            return self.constant(default, "str")
        column = values.texts(self.table, header)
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
                raise self.table.error("--unit is for a file about one unit, and this names several")
            return self.constant(values.clean_text(self.options.unit), "str")
        header = self.find("unit")
        if header is None:
            raise self.missing("unit", ", or give --unit if the file is about one unit")
        if key(header) != "unit":
            self.table.note(f"the unit is the column {quoted(header)}")
        return self.required(self.ids(header), header)

    def farms(self) -> pd.Series:
        """The farm of every row, from the file or `--farm`; missing where neither gives one."""
        given = values.clean_text(self.options.farm) if self.options.farm else None
        farms = self.text("farm", given)
        if given:
            self.table.refuse(
                farms.str.casefold() != given.casefold(),
                lambda i: (
                    f"the farm is {quoted(farms.iloc[i])}, but --farm is {quoted(given)}; "
                    "leave out --farm, or give --column farm= to ignore the file's"
                ),
            )
        return farms

    def owners(self) -> pd.DataFrame:
        """The `unit` of every row, and its `farm` if any row has one."""
        owners = pd.DataFrame({"unit": self.units()})
        return owners.assign(farm=farms) if (farms := self.farms()).notna().any() else owners

    def choice(self, name: str, meanings: Mapping[str, object], dtype: str) -> pd.Series:
        """A column of known words, as their `meanings`. One that holds none of them is left unused."""
        header = self.named.get(name) or next(iter(self.matching(NAMES[name])), None)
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
                f"{header} is {quoted(words.iloc[i])}, and not one of {listed(meanings, 8)}; "
                f"--column {name}= ignores the column"
            ),
        )
        return values.per_value(keys, meanings.get, dtype)

    def required(self, column: pd.Series, name: str) -> pd.Series:
        self.table.refuse(column.isna(), lambda _: f"{name} is blank")
        return column

    def number(self, header: str) -> pd.Series:
        return values.numbers(self.table, header, self.options.decimal)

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
        self.table.refuse(
            text.str.fullmatch(r"\d{4} ?[-/–] ?\d{2,4}"),
            lambda i: f"{header} {quoted(text.iloc[i])} spans two years; give the year of harvest",
        )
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
            raise self.missing("year", ", or give --year")
        return self.required(years, "year").astype("int64")

    def seasons(self) -> pd.Series:
        names = values.per_value(self.text("season"), plain_name)
        return names.mask(names.isin(_ONLY_SEASON) | names.str.fullmatch(r"[\d_]{4,}")).fillna("")

    def measured(self, quantity: Quantity) -> list[tuple[str, Measure | None]]:
        """The columns that hold a quantity under its best name, each with the unit that the file states."""
        for name, header in list(self.named.items()):
            if split := quantity.split(name):
                del self.named[name]
                if header is None:
                    return []
                said = re.split(r"[(\[]", header)[-1]
                return [(header, quantity.measure(split[1]) or quantity.measure(said))]
        splits = {header: split for header in self.free if (split := quantity.split(header))}
        best = min((rank for rank, _ in splits.values()), default=0)
        found = [header for header, (rank, _) in splits.items() if rank == best]
        return [(self.take(h), self._stated(h, quantity, splits[h][1])) for h in found if h in self.free]

    def _stated(self, header: str, quantity: Quantity, suffix: str) -> Measure | None:
        in_header = quantity.measure(suffix)
        below = quantity.measure(self.table.stated_units.get(header, ""))
        if in_header and below and in_header != below:
            raise self.table.error(
                f"{header} has {quoted(self.table.stated_units[header])} as its unit below it"
            )
        return in_header or below

    def amounts(
        self, header: str, quantity: Quantity, stated: Measure | None
    ) -> tuple[pd.Series, Measure | None]:
        """A column's numbers and their unit, which may be typed beside each."""
        cells = self.table.cells[header]
        if not values.is_text(cells) or not cells.str.contains(r"\d ?[^\d\s.,eE+\-]").any():
            return self.number(header), stated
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
        return values.numbers(self.table, header, self.options.decimal, bare), measure

    def finish(self) -> None:
        """Name the columns that were not used. A `--column` that nothing asked for is a typing mistake."""
        if self.named:
            raise self.table.error(f"--column {listed(self.named)} is not a column of this kind of table")
        self.table.note_ignored(self.free)

"""Yield guarantees, one in each row. They are priced and never stored."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from yieldops.common.hints import hint, which_column
from yieldops.files import limits
from yieldops.files.formats.vectors import open_attributes
from yieldops.files.options import ReadOptions
from yieldops.files.parsing import figures
from yieldops.files.parsing.columns import Columns, known_headers
from yieldops.files.parsing.crop_names import crop_name
from yieldops.files.parsing.layout import frame
from yieldops.files.parsing.values import holds_numbers, per_value
from yieldops.files.parsing.vocabulary import GUARANTEE, INSURED_AREA, POLICY_IDS, PRICE, Quantity, key
from yieldops.files.table import Table, listed, quoted

_CURRENCY_SIGN = r"(?:[A-Z]{1,2})?[$€£¥₹]"
_TELLING_WORDS = {"area": ("area", "acre", "hectare"), "price": ("price",)}


def open_policies(source: Path | pd.DataFrame, options: ReadOptions) -> Table:
    """The cells of a file in any format that an import takes, or of a data frame."""
    if isinstance(source, pd.DataFrame):
        cells = [pa.array(column.astype("str")) for _, column in source.items()]
        return Table("the policies", frame("the policies", list(map(str, source.columns)), cells, 1))
    usual = known_headers(options)
    return open_attributes(source, options, lambda cell: usual(cell) or bool(GUARANTEE.split(cell)))


def read_policies(table: Table, options: ReadOptions, forecast_crops: Collection[str]) -> pd.DataFrame:
    """By row number: `unit` with any `farm` and `state`, `crop`, `season`, `year`, `guarantee_kg_ha`,
    `area_ha` and `price_per_t`. What the file leaves open is missing."""
    limits.enforce(table.source, len(table.cells), limits.POLICIES, "policies")
    _drop_currency_signs(table)
    columns = Columns(table, options)
    rows = columns.owners().assign(crop=_crops(columns, forecast_crops), year=columns.years())
    rows = rows.assign(
        season=columns.seasons().replace("", None),
        guarantee_kg_ha=_guarantees(columns, rows["crop"]),
        area_ha=_area_ha(columns),
        price_per_t=_price_per_t(columns, rows["crop"]),
    )
    columns.free = [header for header in columns.free if header != id_column(table.cells)]
    if amounts := [header for header in columns.free if holds_numbers(table.cells[header])]:
        table.note(f"these columns do not enter the losses: {listed(amounts, 40)}")
    columns.free = []  # They are handed back beside the results.
    columns.finish()
    return _without_repeats(table, rows)


def id_column(cells: pd.DataFrame) -> str | None:
    """The header of the policies' own numbers or names."""
    return next((header for header in cells if key(header) in POLICY_IDS), None)


def _without_repeats(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """Two equal rows may be two policies, unless they bear one policy's id."""
    repeated, header = table.cells.duplicated(), id_column(table.cells)
    again = repeated & (table.cells[header].notna() if header else False)
    table.note("repeated rows of one policy are priced once", again)
    table.note("rows that repeat an earlier one are priced as policies of their own", repeated & ~again)
    return rows[~again]


def _drop_currency_signs(table: Table) -> None:
    for header in [header for header in table.cells if "price" in key(header)]:
        cells = table.cells[header].astype("str")
        signs = cells.str.extract(f"({_CURRENCY_SIGN})", expand=False)
        if signs.nunique() > 1:
            raise table.error(f"{header} is in several currencies: {listed(signs.dropna().unique())}")
        if signs.notna().any():
            table.cells[header] = cells.str.replace(_CURRENCY_SIGN, "", regex=True).str.strip()


def _crops(columns: Columns, forecast_crops: Collection[str]) -> pd.Series:
    def named(cell: str) -> str | None:
        """A bare `wheat` is the one kind of wheat that is forecast."""
        name = crop_name(cell, columns.options.crops)
        kinds = [crop for crop in forecast_crops if crop == name or crop.endswith(f"_{name}")]
        return kinds[0] if len(kinds) == 1 and name not in columns.options.crops else name

    names = per_value(columns.text("crop", columns.options.crop), named)
    if names.isna().all():
        raise columns.missing("crop", hint(", or give --crop", "crop"))
    return columns.required(names, "crop")


def _guarantees(columns: Columns, crops: pd.Series) -> pd.Series:
    if not (found := columns.measured(GUARANTEE)):
        raise columns.missing(
            "guarantee",
            hint(" and give --yield-unit", "yield_unit", page=" and its unit")
            + ", or call it guarantee_t_ha or guarantee_bu_ac",
        )
    kg_ha = figures.yields_kg_ha(columns, found, crops, figures.measure_column(columns))
    columns.table.refuse(kg_ha < 0, lambda _: "the guarantee is negative")
    return columns.required(kg_ha, "the guarantee")


def _area_ha(columns: Columns) -> pd.Series:
    amounts, factors, _ = _amounts(columns, INSURED_AREA, "area", "area_ha or area_ac")
    return amounts * factors


def _price_per_t(columns: Columns, crops: pd.Series) -> pd.Series:
    prices, factors, labels = _amounts(columns, PRICE, "price", "price_per_t, price_per_bu or price_per_cwt")
    if prices.notna().any():
        columns.table.refuse(prices.isna(), lambda _: "the price is blank; give one in every row, or in none")
    kg = figures.with_crop_factors(columns.table, factors, labels, crops, columns.options.crops)
    columns.table.refuse(prices.notna() & kg.isna(), lambda i: f"{crops.iloc[i]} has no bushel weight")
    return prices / (kg / 1000)


def _amounts(
    columns: Columns, quantity: Quantity, name: str, examples: str
) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Each row's number, and its unit's factor and label, from the first column that gives one.

    A column that looks meant but cannot be read is refused: without it, every loss would be wrong.
    """
    table, is_off = columns.table, columns.named.get(name, "") is None
    numbers, factors, labels = (columns.constant(None, kind) for kind in ("float", "float", "str"))
    unclear = [
        header
        for header in columns.free
        if any(word in key(header) for word in _TELLING_WORDS[name])
        and not key(header).endswith(("code", "name", "id"))
        and holds_numbers(table.cells[header])
    ]
    found = columns.measured(quantity)
    for header, stated in found or ([] if is_off else [(header, None) for header in unclear]):
        amounts, measure = columns.amounts(header, quantity, stated)
        if measure is None and amounts.notna().any():
            advice = f"call it {examples}" + hint(f", or ignore it with --column {name}=", which_column(name))
            raise table.error(f"{quoted(header)} does not say its unit; " + advice)
        table.refuse(amounts < 0, lambda _: f"the {name} is negative")
        new = numbers.isna() & amounts.notna()
        numbers, factors = numbers.fillna(amounts), factors.mask(new, measure.factor if measure else np.nan)
        labels = labels.mask(new, measure and measure.label)
    return numbers, factors, labels

"""Harvested yields, in kg/ha. Their unit of measure is never guessed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from yieldops.files.columns import Columns
from yieldops.files.crop_names import required_crops
from yieldops.files.duplicates import distinct
from yieldops.files.options import ReadOptions
from yieldops.files.practices import practices
from yieldops.files.table import Read, Table, listed, quoted
from yieldops.files.values import per_value
from yieldops.files.vocabulary import BUSHELS, HARVESTED, YIELD, Measure, key
from yieldops.files.wide import by_year
from yieldops.quantities import bushel_weight
from yieldops.season.crops import Crop

_MEASURE_HEADERS = ("yieldunit", "yieldunits", "yielduom", "uom", "unitmeasure", "units", "unit", "einheit")
_SOURCES = {
    **dict.fromkeys(("weighed", "scale", "ticket", "scaleticket", "weighbridge", "elevator"), "weighed"),
    **dict.fromkeys(("combine", "monitor", "yieldmonitor", "yieldmap"), "combine"),
    **dict.fromkeys(("official", "survey", "usda", "nass"), "official"),
}
_LABELS = listed(dict.fromkeys(measure.label for measure in YIELD.measures.values()), 20)


def read_yields(table: Table, options: ReadOptions) -> Read:
    columns = Columns(by_year(table, "yield") or table, options)
    measures = _measure_column(columns)
    rows = columns.owners().assign(crop=required_crops(columns))
    harvested, years = columns.day("harvested_on"), columns.years()
    if years.isna().all():
        years = harvested.dt.year
    rows = rows.assign(
        year=columns.required_years(years),
        season=columns.seasons(),
        yield_kg_ha=_kg_ha(columns, rows["crop"], measures),
        harvested_ha=_hectares(columns),
        known_on=columns.day("known_on"),
        harvested_on=harvested,
        source=columns.choice("source", _SOURCES, "str"),
        **practices(columns),
    )
    columns.finish()
    rows = checked_yields(table, rows, options.crops)
    if rows.empty:
        raise table.error("no row has a yield")
    _check_times(table, rows.set_index("row"), options)
    return Read(rows, table.notes)


def checked_yields(table: Table, rows: pd.DataFrame, crops: Mapping[str, Crop]) -> pd.DataFrame:
    """The rows that hold a yield, once each, if they are plausible as a whole."""
    table.refuse(rows["yield_kg_ha"] < 0, lambda _: "the yield is negative")
    table.refuse(rows["harvested_ha"] < 0, lambda _: "the harvested area is negative")
    blank = rows["yield_kg_ha"].isna()
    unharvested = (rows["yield_kg_ha"] == 0) & (rows["harvested_ha"] == 0)
    table.note("rows without a yield are left out", blank)
    table.note("a yield of 0 on no harvested area is missing, and left out", unharvested)
    rows = rows[~blank & ~unharvested]
    for name, median in rows[rows["yield_kg_ha"] > 0].groupby("crop")["yield_kg_ha"].median().items():
        low, high = crops.get(name, Crop()).plausible_kg_ha
        if not low <= median <= high:
            raise table.error(
                f"the median {name} yield comes to {median:,.0f} kg/ha, outside the plausible {low:,.0f} to "
                f"{high:,.0f}; check the unit of measure, and that these are not production or area"
            )
    return distinct(table, rows, ["unit", "crop", "year", "season", "irrigated", "source", "known_on"])


def to_kg_ha(
    table: Table, amounts: pd.Series, measures: pd.Series, names: pd.Series, crops: Mapping[str, Crop]
) -> pd.Series:
    """Amounts in kg/ha, given each row's unit of measure and crop."""
    found = per_value(measures, lambda text: (measure := YIELD.measure(text)) and measure.label)
    table.refuse(
        found.isna() & amounts.notna() & names.notna(),
        lambda i: f"the yield's unit is {quoted(measures.fillna('').iloc[i])}, and not one of {_LABELS}",
    )
    factors = per_value(found, lambda label: YIELD.measures[key(label)].factor, "float64")
    bushel = per_value(names, lambda name: bushel_weight(name, crops.get(name)) or np.nan, "float64")
    in_bushels = found == BUSHELS.label
    no_weight = in_bushels & names.notna() & bushel.isna() & amounts.notna()
    advice = "has no bushel weight; set kg_ha_per_bu_ac under [crops.NAME] in the config"
    if no_weight.sum() == amounts.count():
        table.refuse(no_weight, lambda i: f"{names.iloc[i]} {advice}")
    table.note(f"left out {listed(names[no_weight].unique())}, which {advice}", no_weight)
    return amounts * factors.mask(in_bushels, bushel)


def _measure_column(columns: Columns) -> pd.Series | None:
    """A column that gives each row's unit of measure. It is often called `unit`, so it is taken first."""
    for header in columns.matching(_MEASURE_HEADERS):
        text = columns.table.cells[header].astype("str")
        if key(header) != "unit" or any(map(YIELD.measure, text.dropna().head(20))):
            columns.take(header)
            return text
    return None


def _kg_ha(columns: Columns, crops: pd.Series, by_row: pd.Series | None) -> pd.Series:
    table = columns.table
    found = columns.measured(YIELD)
    if not found:
        raise columns.missing(
            "yield", " and give its unit with --yield-unit, or call it yield_t_ha or yield_bu_ac"
        )
    result = None
    # Metric columns come first: bushels beside them are rounded.
    for header, stated in sorted([f for f in found if f[1]] or found, key=lambda f: f[1] == BUSHELS):
        amounts, stated = columns.amounts(header, YIELD, stated)
        measures = _measures(columns, header, stated, by_row)
        kg_ha = to_kg_ha(table, amounts, measures, crops, columns.options.crops)
        _check_bushels(columns, amounts.where((measures == BUSHELS.label) & (amounts > 0)), crops)
        if result is not None:
            table.refuse(
                (kg_ha - result).abs() > 0.02 * result + 50,
                lambda _: f"{listed(h for h, _ in found)} disagree; pick one with --column yield=HEADER",
            )
        result = kg_ha if result is None else result.fillna(kg_ha)
    return result


def _measures(columns: Columns, header: str, stated: Measure | None, by_row: pd.Series | None) -> pd.Series:
    table, option = columns.table, columns.options.yield_unit
    given = YIELD.measure(option or "")
    if option and not given:
        raise table.error(f"--yield-unit is {quoted(option)}, and not one of {_LABELS}")
    if given and stated and given != stated:
        raise table.error(
            f"--yield-unit is {given.label}, but the column {quoted(header)} is in {stated.label}"
        )
    if stated:
        return columns.constant(stated.label, "str")
    if by_row is not None:
        return by_row.fillna(given.label) if given else by_row
    if given or columns.is_cybench:
        return columns.constant(given.label if given else "t/ha", "str")
    raise table.error(
        f"the column {quoted(header)} does not state its unit; give --yield-unit bu/ac, t/ha or kg/ha"
    )


def _hectares(columns: Columns) -> pd.Series:
    hectares = columns.constant(np.nan, "float")
    for header, stated in columns.measured(HARVESTED):
        if stated or columns.is_cybench:
            amounts, _ = columns.amounts(header, HARVESTED, stated)
            hectares = hectares.fillna(amounts * (stated.factor if stated else 1))
        else:
            columns.table.note(
                f"left out {quoted(header)}, which states no unit; "
                "name it with --column harvested_ha=HEADER or harvested_ac=HEADER"
            )
    return hectares


def _check_times(table: Table, rows: pd.DataFrame, options: ReadOptions) -> None:
    years, known = rows["year"], rows["known_on"]
    table.refuse(years > options.today.year, lambda i: f"the harvest of {years.iloc[i]} is in the future")
    table.refuse(
        known.dt.year < years,
        lambda i: f"the yield of {years.iloc[i]} cannot have been known on {known.iloc[i]:%Y-%m-%d}",
    )
    cut = rows["harvested_on"]
    table.refuse(
        cut.notna() & ~((cut.dt.year - years).isin([0, 1]) & (cut <= pd.Timestamp(options.today))),
        lambda i: f"a harvest on {cut.iloc[i]:%Y-%m-%d} is in the future, or not that of {years.iloc[i]}",
    )


def _check_bushels(columns: Columns, bushels: pd.Series, crops: pd.Series) -> None:
    """Tonnes read as bushels give a smallholder's yield, which passes the crop's own range."""
    for name, values in bushels.groupby(crops.to_numpy()):
        crop = columns.options.crops.get(name)
        if values.count() >= 3 and crop and values.max() < 0.8 * crop.plausible_kg_ha[1] / 1000:
            raise columns.table.error(
                f"no {name} yield is above {values.max():g} bu/ac, which is implausible; they look like t/ha"
            )

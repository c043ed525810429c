"""Harvested yields, in kg/ha."""

from collections.abc import Mapping

import pandas as pd

from yieldops.common.hints import Question, hint
from yieldops.errors import InputError
from yieldops.files.agencies import official
from yieldops.files.kinds.planted import planted_hectares, planted_rows
from yieldops.files.kinds.seasons import practices
from yieldops.files.options import ReadOptions
from yieldops.files.parsing import figures
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.crop_names import required_crops
from yieldops.files.parsing.crosstabs import one_figure_a_row
from yieldops.files.parsing.dates import DAY
from yieldops.files.parsing.duplicates import distinct, identifying
from yieldops.files.parsing.preparation import prepare
from yieldops.files.parsing.split_years import resolve_split_years
from yieldops.files.parsing.wide import by_year
from yieldops.files.table import Read, Table, listed
from yieldops.season.crops import PRODUCTS, Crop, crop_label
from yieldops.season.quantities import UnitSystem, YieldUnit

_KEYS = ["unit", "crop", "year", "season", "irrigated", "source", "known_on"]
_FIGURES = ["yield_kg_ha", "harvested_ha", "production_kg"]
_SOURCES = {
    **dict.fromkeys(("weighed", "scale", "ticket", "scaleticket", "weighbridge", "elevator"), "weighed"),
    **dict.fromkeys(("combine", "monitor", "yieldmonitor", "yieldmap"), "combine"),
    **dict.fromkeys(("official", "survey", "usda", "nass"), "official"),
}


class NoYieldsError(InputError):
    """A table of yields has only blanks."""


def read_yields(table: Table, options: ReadOptions) -> Read:
    columns = _columns(table, options)
    publisher, in_rows = columns.publisher, figures.names_statistics(columns)
    measures = figures.measure_column(columns)
    describes_regions = publisher.official and not options.unit and "unit" not in columns.named
    parts = official.parts(columns)
    rows = columns.owners().assign(**required_crops(columns))
    harvested, years, seasons = columns.day("harvested_on"), columns.years(), columns.seasons()
    years = columns.required_years(harvested.dt.year if years.isna().all() else years)
    # Sub-crops and rows of statistics would each need adding up as their yields are.
    hectares = columns.constant(None, "float") if in_rows or parts else planted_hectares(columns)
    read_figures = figures.figures_in_rows if in_rows else figures.figures_in_columns
    if hectares.notna().any() and not figures.has_yields(columns):
        read_figures = _no_figures
    rows = rows.assign(
        **resolve_split_years(columns, years, rows["crop"], seasons, columns.constant(None, DAY), harvested),
        season=seasons,
        **read_figures(columns, rows["crop"], measures),
        known_on=columns.day("known_on"),
        harvested_on=harvested,
        source=columns.choice("source", _SOURCES, "str").fillna("official" if publisher.official else pd.NA),
        **practices(columns),
        **parts,
    ).astype({"year": "int64"})
    regions = official.regions(columns, rows) if describes_regions else None
    columns.finish()
    if in_rows:
        rows = _one_row_per_harvest(table, rows, [*_KEYS, *parts])
    rows = _with_derived_yields(table, rows, official=publisher.official)
    has_yield = rows["yield_kg_ha"].notna()
    planted = None
    if hectares.notna().any():
        planted = planted_rows(table, rows.assign(planted_ha=hectares.to_numpy(), final=has_yield))
        rows = rows[has_yield | hectares.isna().to_numpy()]
    if parts:
        rows = official.one_per_crop(table, rows, identifying(rows, _KEYS))
    # An agency's units are certain, and its poorest regions lie below a crop's usual range.
    rows = checked_yields(table, rows, {} if publisher.official else options.crops, options.system)
    if rows.empty and planted is None:
        raise NoYieldsError(f"{table.source}: no row has a yield, nor both an area and a production")
    _check_times(table, rows.set_index("row"), options)
    if regions is not None:
        regions = regions[regions["unit"].isin(pd.concat([rows, planted])["unit"])]
    return Read(rows, table.notes, planted=planted, regions=regions, territory=publisher.territory)


def _no_figures(columns: Columns, crops: pd.Series, measures: pd.Series | None) -> pd.DataFrame:
    return pd.DataFrame(columns=_FIGURES, index=crops.index, dtype=float)


def _columns(table: Table, options: ReadOptions) -> Columns:
    """The table with years and crops moved from its headers into its rows."""
    publisher = prepare(table, options, "yields")
    if long := one_figure_a_row(table, options):
        return Columns(long, options, publisher)
    columns = Columns(table, options, publisher)
    wide = by_year(table, "value" if figures.names_statistics(columns) else "yield")
    return Columns(wide, options, publisher) if wide else columns


def _one_row_per_harvest(table: Table, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Merge the rows that give one harvest's yield, area and production. Metric figures are preferred."""
    rows = distinct(
        table,
        rows[rows[_FIGURES].notna().any(axis=1)],
        [*keys, "measure"],
        hint("; --where picks rows", Question("where", choices=tuple(map(str, table.cells.columns)))),
    )
    rank = 2 * rows["yield_kg_ha"].isna() + rows.pop("measure").str.contains("ac|bu|lb|cwt|tons")
    ranked = rows.loc[rank.sort_values(kind="stable").index]
    merged = ranked.groupby(identifying(rows, keys), dropna=False, sort=False, as_index=False).first()
    return merged[rows.columns].sort_values("row", kind="stable").set_index("row")


def _with_derived_yields(table: Table, rows: pd.DataFrame, *, official: bool) -> pd.DataFrame:
    """Fill missing yields with production / area, and note if that disagrees with the given ones."""
    production, given = rows["production_kg"], rows["yield_kg_ha"]
    table.refuse(production < 0, lambda _: "the production is negative")
    # An agency's production of 0 is one too small for its decimals.
    derived = (production / rows["harvested_ha"]).where(
        (rows["harvested_ha"] > 0) & ((production > 0) | (not official))
    )
    ratios = (derived / given.where(given > 0)).dropna()
    if len(ratios) and not 0.8 < ratios.median() < 1.25:
        table.note(f"production over area is {ratios.median():.3g} times the yield; check their units")
    table.note("the yield is production over harvested area", given.isna() & derived.notna())
    return rows.drop(columns="production_kg").assign(yield_kg_ha=given.fillna(derived))


def checked_yields(
    table: Table, rows: pd.DataFrame, crops: Mapping[str, Crop], system: UnitSystem = "metric"
) -> pd.DataFrame:
    """The rows that hold a yield, once each, if they are plausible as a whole."""
    table.refuse(rows["yield_kg_ha"] < 0, lambda _: "the yield is negative")
    table.refuse(rows["harvested_ha"] < 0, lambda _: "the harvested area is negative")
    blank = rows["yield_kg_ha"].isna()
    unharvested = (rows["yield_kg_ha"] == 0) & (rows["harvested_ha"] == 0)
    table.note("rows without a yield are left out", blank)
    table.note("a yield of 0 on no harvested area is missing, and left out", unharvested)
    rows = rows[~blank & ~unharvested]
    medians = rows[rows["yield_kg_ha"] > 0].groupby("crop")["yield_kg_ha"].median()
    faults = {name: fault for name, kg in medians.items() if (fault := _implausible(name, kg, crops, system))}
    # Among a hundred crops, mushrooms and vanilla are no sign of a wrong unit.
    for name, fault in faults.items():
        if name in crops or len(faults) == len(medians):
            raise table.error(fault)
    for name in medians.index.intersection(list(crops)):
        if (weighed := crops[name].weighed) in PRODUCTS:
            setting = f'weighed = "{PRODUCTS[weighed][0]}"'
            table.note(f"{name} yields are taken as {weighed}; if not, set {setting} under [crops.{name}]")
    odd = rows["crop"].isin(list(faults))
    table.note(
        f"left out crops whose yields are implausible, unless they are declared: {listed(faults)}", odd
    )
    return distinct(table, rows[~odd], _KEYS)


def _implausible(name: str, median: float, crops: Mapping[str, Crop], system: UnitSystem) -> str | None:
    low, high = crops.get(name, Crop()).plausible_kg_ha
    if low <= median <= high:
        return None
    shown = YieldUnit.of(crops.get(name), system)
    return (
        f"the median {crop_label(name)} yield comes to {shown.text(median)}, outside the plausible "
        f"{shown.number(low)} to {shown.number(high)}; check the unit of measure, "
        "and that these are not production or area"
    )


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

"""The yield, harvested area and production in a table of harvests, in metric. No unit is ever guessed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, what_column, which_column
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import MISSING_CODES, per_value
from yieldops.files.parsing.vocabulary import (
    BUSHELS,
    FIGURES,
    HARVESTED,
    NAMES,
    PRODUCTION,
    YIELD,
    Measure,
    key,
)
from yieldops.files.table import Table, listed, quoted
from yieldops.season.crops import Crop
from yieldops.season.quantities import crop_factor

_LABELS = listed(dict.fromkeys(measure.label for measure in YIELD.measures.values()), 30)
_BASES = {"wet": True, "asharvested": True, "asis": True, "dry": False, "standard": False}
_STORED = {"yield": "yield_kg_ha", "harvested": "harvested_ha", "production": "production_kg"}
_MOST_MOISTURE_PCT = 60
_RECORD_RATIO = 2
"""Record yields are about twice the highest median that is plausible for a crop."""
_RECORD_GRAIN_KG_HA = 40_000


def measure_column(columns: Columns) -> pd.Series | None:
    """A column that gives each row's unit of measure. It is often called `unit`, so it is taken first."""
    cells = columns.table.cells
    if "measure" in columns.named or "measure" in columns.publisher.columns:
        return cells[header].astype("str") if (header := columns.find("measure")) else None
    for header in columns.matching(NAMES["measure"]):
        words = cells[header].dropna().head(200).astype("str").unique()
        if key(header) != "unit" or any(YIELD.measure(word) or word == "ha" for word in words):
            return cells[columns.take(header)].astype("str")
    return None


def names_statistics(columns: Columns) -> bool:
    """Whether a column says of each row if it holds a yield, an area or a production."""
    header = columns.peek("statistic")
    if not header or any(YIELD.split(name) for name in columns.named):
        return False
    words = columns.publisher.translated(
        "statistic", columns.table.cells[header].astype("str").drop_duplicates()
    )
    return any(quantity.split(word) for word in words.dropna() for quantity in FIGURES.values())


def figures_in_rows(columns: Columns, crops: pd.Series, measures: pd.Series | None) -> pd.DataFrame:
    """The figures of a table with one in each row, and that one's `measure`. Other rows are blank."""
    table, value = columns.table, columns.find("value")
    if value is None:
        raise columns.missing("value")
    statistics = columns.text("statistic").fillna("")
    units = columns.constant("", "str") if measures is None else measures.fillna("")
    codes, pairs = pd.MultiIndex.from_arrays([statistics, units]).factorize()
    meanings = pd.DataFrame(
        [_meaning(columns, *pair) for pair in pairs], columns=["figure", "measure", "factor"]
    )
    meant = meanings.take(codes).set_axis(crops.index)
    unknown, unmeasured = meant["figure"].isna(), meant["figure"].notna() & meant["measure"].isna()
    if meant["measure"].isna().all() or not columns.publisher.official:
        table.refuse(
            unmeasured,
            lambda i: (
                f"the unit of {quoted(statistics.iloc[i])} is {quoted(units.iloc[i])}, which is not "
                "known" + hint(f"; for yields, give --yield-unit with one of {_LABELS}", "yield_unit")
            ),
        )
    table.note(f"left out other statistics: {listed(statistics[unknown].unique(), 4)}", unknown)
    table.note(f"left out figures in other units: {listed(units[unmeasured].unique(), 4)}", unmeasured)
    cells = table.cells[value].where(meant["measure"].notna())
    amounts = columns.number(value, cells=cells)
    if scale := columns.scale("yield"):
        amounts = amounts.mask(meant["figure"] == "yield", scale(amounts))
    labels = meant["measure"].astype("str")
    metric = with_crop_factors(
        table, amounts * meant["factor"].astype(float), labels, crops, columns.options.crops
    )
    most = _record_kg_ha(labels, crops, columns.options.crops).where(meant["figure"] == "yield")
    metric = _without_missing_codes(table, amounts, metric, most)
    stored = {name: metric.where(meant["figure"] == figure) for figure, name in _STORED.items()}
    return pd.DataFrame(stored).assign(measure=labels)


def _meaning(columns: Columns, statistic: str, unit: str) -> tuple[str | None, str | None, float | None]:
    """Which figure a statistic is (yield, harvested or production), and its unit's label and factor."""
    for figure, quantity in FIGURES.items():
        if split := quantity.split(statistic):
            measure = quantity.measure(split[1]) or quantity.measure(unit)
            if not unit:
                assumed = _given(columns).get(figure) or columns.publisher.measure(statistic, quantity)
                measure = measure or assumed
            return figure, measure.label if measure else None, measure.factor if measure else None
    return None, None, None


def _given(columns: Columns) -> dict[str, Measure | None]:
    """The unit of measure that `--yield-unit` gives each figure."""
    if not (option := columns.options.yield_unit):
        return {}
    if not (given := YIELD.measure(option)):
        raise columns.table.error(
            hint("--yield-unit is", "yield_unit", page="the chosen unit is")
            + f" {quoted(option)}, and not one of {_LABELS}"
        )
    mass, _, area = given.label.partition("/")
    parts = {"production": PRODUCTION.measure(mass), "harvested": HARVESTED.measure(area)}
    return {"yield": given} | (parts if all(parts.values()) else {})


def has_yields(columns: Columns) -> bool:
    """Whether any column that is still unused holds a yield or a production."""
    names = [*columns.free, *(name for name, header in columns.named.items() if header)]
    return bool(columns.options.yield_unit) or any(
        each.split(name) for name in names for each in (YIELD, PRODUCTION)
    )


def figures_in_columns(columns: Columns, crops: pd.Series, measures: pd.Series | None) -> pd.DataFrame:
    """The figures of a table with a column for each."""
    yields = columns.measured(YIELD)
    # Only where yield has to be worked out does --yield-unit speak for area and production.
    given = {} if yields else _given(columns)
    hectares, in_acres = _hectares(columns, given.get("harvested"))
    production, production_header = _production(columns, crops, given.get("production"), in_acres=in_acres)
    if not yields and not (production_header and hectares.notna().any()):
        raise columns.missing(
            "yield",
            hint(
                " and give its unit with --yield-unit, or call it yield_t_ha or yield_bu_ac. Columns "
                "such as production_t and harvested_ha also do, or production and area with "
                "--yield-unit",
                "yield_unit",
            ),
        )
    kg_ha = yields_kg_ha(columns, yields, crops, measures) if yields else columns.constant(np.nan, "float")
    if yields and production_header and _is_wet(production_header) and not _is_wet(yields[0][0]):
        # A wet weight can neither check a dry yield nor fill in for it.
        columns.free.append(production_header)
        production = columns.constant(np.nan, "float")
    dry = _dry_share(columns, crops, yields[0][0] if yields else production_header or "")
    return pd.DataFrame(
        {"yield_kg_ha": kg_ha * dry, "harvested_ha": hectares, "production_kg": production * dry}
    )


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
    kg_ha = with_crop_factors(table, amounts * factors, found, names, crops)
    return _without_missing_codes(table, amounts, kg_ha, _record_kg_ha(found, names, crops))


def _record_kg_ha(labels: pd.Series, names: pd.Series, crops: Mapping[str, Crop]) -> pd.Series:
    """The most that each row's crop can yield. Whatever is counted in bushels is a grain."""
    most = _RECORD_RATIO * per_value(
        names, lambda name: crops.get(name, Crop()).plausible_kg_ha[1], "float64"
    )
    return most.mask((labels == BUSHELS.label) & (most > _RECORD_GRAIN_KG_HA), _RECORD_GRAIN_KG_HA)


def _without_missing_codes(
    table: Table, written: pd.Series, metric: pd.Series, most: pd.Series | float = np.inf
) -> pd.Series:
    """A code such as 999 or -99 is missing where it cannot be a real figure: below 0 or above `most`."""
    coded = (metric < 0) | (metric > most)
    if coded.any():
        coded &= written.abs().round(2).isin(MISSING_CODES) | written.isin([-9, -9.9, -9.99])
    if not coded.any():
        return metric
    table.note(f"codes such as {written[coded].iloc[0]:.10g} are impossible, and taken as missing", coded)
    return metric.mask(coded)


def with_crop_factors(
    table: Table, amounts: pd.Series, labels: pd.Series, names: pd.Series, crops: Mapping[str, Crop]
) -> pd.Series:
    """Amounts, with each crop's own weight applied to those in bushels, sacas or bales."""
    factors = pd.Series(1.0, amounts.index)
    for label in labels.dropna().unique():
        weights = {name: crop_factor(label, name, crops.get(name)) for name in names.dropna().unique()}
        factors = factors.mask(labels == label, names.map(weights).astype(float))
    no_weight = names.notna() & factors.isna() & amounts.notna()
    table.refuse(
        no_weight & labels.str.startswith("bales"), lambda i: f"bales are of cotton, not of {names.iloc[i]}"
    )
    advice = "has no bushel weight; set kg_ha_per_bu_ac under [crops.NAME] in the config"
    if no_weight.sum() == amounts.count():
        table.refuse(no_weight, lambda i: f"{names.iloc[i]} {advice}")
    table.note(f"left out bushels of {listed(names[no_weight].unique())}, which {advice}", no_weight)
    for name in names[labels.str.startswith("sc")].dropna().unique():
        if name in crops and (kg := crops[name].sack_kg) != Crop().sack_kg:
            table.note(f"a saca of {name} is taken as {kg:g} kg; if not, set sack_kg under [crops.{name}]")
    return amounts * factors


def yields_kg_ha(
    columns: Columns, found: list[tuple[str, Measure | None]], crops: pd.Series, by_row: pd.Series | None
) -> pd.Series:
    """The yields in the columns that `Columns.measured` found, each in its own unit or that of `by_row`."""
    table, result = columns.table, None
    # Metric columns come first: bushels beside them are rounded.
    for header, stated in sorted([f for f in found if f[1]] or found, key=lambda f: f[1] == BUSHELS):
        amounts, stated = columns.amounts(header, YIELD, stated)
        measures = _measures(columns, header, stated, by_row)
        kg_ha = to_kg_ha(table, amounts, measures, crops, columns.options.crops)
        _check_bushels(columns, amounts.where((measures == BUSHELS.label) & (kg_ha > 0)), crops)
        if result is not None:
            table.refuse(
                (kg_ha - result).abs() > 0.02 * result + 50,
                lambda _: (
                    f"{listed((h for h, _ in found))} disagree"
                    + hint("; pick one with --column yield=HEADER", which_column("yield"))
                ),
            )
        result = kg_ha if result is None else result.fillna(kg_ha)
    return result


def _measures(columns: Columns, header: str, stated: Measure | None, by_row: pd.Series | None) -> pd.Series:
    table, given = columns.table, _given(columns).get("yield")
    if given and stated and given != stated:
        raise table.error(
            hint("--yield-unit is", "yield_unit", page="the chosen unit is")
            + f" {given.label}, but the column {quoted(header)} is in {stated.label}"
        )
    if by_row is not None and not stated:
        return by_row.fillna(given.label) if given else by_row
    if measure := stated or given or columns.publisher.measure(header, YIELD):
        return columns.constant(measure.label, "str")
    raise table.error(
        f"the column {quoted(header)} does not state its unit"
        + hint("; give --yield-unit bu/ac, t/ha or kg/ha", "yield_unit")
    )


def _hectares(columns: Columns, given: Measure | None) -> tuple[pd.Series, bool]:
    """The harvested area, and whether the file gives it in acres."""
    hectares, in_acres = columns.constant(np.nan, "float"), False
    for header, stated in columns.measured(HARVESTED):
        if measure := stated or columns.publisher.measure(header, HARVESTED) or given:
            amounts, _ = columns.amounts(header, HARVESTED, measure)
            amounts = _without_missing_codes(columns.table, amounts, amounts)
            hectares, in_acres = hectares.fillna(amounts * measure.factor), measure.label.endswith("ac")
        else:
            columns.table.note(
                f"left out {quoted(header)}, which states no unit"
                + hint(
                    "; name it with --column harvested_ha=HEADER or harvested_ac=HEADER",
                    what_column(header, "harvested_ha", "harvested_ac"),
                )
            )
    return hectares, in_acres


def _production(
    columns: Columns, crops: pd.Series, given: Measure | None, *, in_acres: bool
) -> tuple[pd.Series, str | None]:
    """The production in kg, and its header."""
    found = columns.measured(PRODUCTION)
    usable = [
        (h, m) for h, stated in found if (m := stated or columns.publisher.measure(h, PRODUCTION) or given)
    ]
    columns.free += [header for header, _ in found if not usable or header != usable[0][0]]
    if not usable:
        return columns.constant(np.nan, "float"), None
    header, measure = usable[0]
    if measure.label.endswith("tons") and not in_acres:
        measure = PRODUCTION.measures[key(measure.label.replace("tons", "t"))]
    amounts, _ = columns.amounts(header, PRODUCTION, measure)
    kg = _without_missing_codes(columns.table, amounts, amounts * measure.factor)
    labels = columns.constant(measure.label, "str")
    return with_crop_factors(columns.table, kg, labels, crops, columns.options.crops), header


def _is_wet(header: str) -> bool:
    return "wet" in key(header)


def _dry_share(columns: Columns, crops: pd.Series, header: str) -> pd.Series:
    """What is left of each row's grain at its crop's standard moisture: 1 unless the file calls it wet."""
    table = columns.table
    wet = columns.choice("basis", _BASES, "boolean").fillna(_is_wet(header)).astype(bool)
    wet &= ~crops.isin([name for name, crop in columns.options.crops.items() if crop.is_weighed_fresh])
    if not wet.any():
        return columns.constant(1, "float")
    if not (named := columns.find("moisture_pct")):
        raise columns.missing("moisture_pct", f", as {quoted(header)} is wet")
    moisture = columns.number(named, "moisture_pct", "moisture")
    table.refuse(
        wet & table.cells[header].notna() & ~moisture.between(1, _MOST_MOISTURE_PCT),
        lambda i: f"the yield is wet, and {named} is not a percentage from 1 to {_MOST_MOISTURE_PCT}",
    )
    standards = {name: crop.standard_moisture_pct for name, crop in columns.options.crops.items()}
    standard = crops.map(standards).astype(float)
    table.note("wet yields are brought to the crop's standard moisture", wet & standard.notna())
    table.note("the crop has no standard_moisture_pct, so these stay wet", wet & standard.isna())
    return ((100 - moisture) / (100 - standard)).where(wet).fillna(1)


def _check_bushels(columns: Columns, bushels: pd.Series, crops: pd.Series) -> None:
    """Tonnes read as bushels give a smallholder's yield, which passes the crop's own range."""
    for name, values in bushels.groupby(crops.to_numpy()):
        crop = columns.options.crops.get(name)
        if values.count() >= 3 and crop and values.max() < 0.8 * crop.plausible_kg_ha[1] / 1000:
            raise columns.table.error(
                f"no {name} yield is above {values.max():g} bu/ac, which is implausible; they look like t/ha"
            )

"""Daily weather for each unit, in metric."""

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint, what_column, which_column
from yieldops.files.kinds import weather_checks
from yieldops.files.kinds.quality import bad_words
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.preparation import prepare
from yieldops.files.parsing.series import days
from yieldops.files.parsing.values import is_text
from yieldops.files.parsing.vocabulary import WEATHER, Measure, key
from yieldops.files.publishers.publisher import UNKNOWN
from yieldops.files.table import Read, Table, listed, quoted
from yieldops.season.inputs import WEATHER_COLUMNS
from yieldops.season.weather.fao56 import WIND_10_TO_2_M

_REQUIRED = ("tmax_c", "tmin_c", "precip_mm")
_WIND_AT_10_M = ("ws10m", "awnd")
_FLAG_ENDINGS = ("flag", "qc", "qcflag", "quality", "status")


def read_weather(table: Table, options: ReadOptions) -> Read:
    columns = Columns(table, options, prepare(table, options, "weather"))
    rows = columns.owners().assign(date=days(columns), known_on=columns.day("known_on"))
    table.refuse(
        (rows["date"] > pd.Timestamp(options.today)) & rows["known_on"].isna(),
        lambda i: (
            f"{rows['date'].iloc[i]:%Y-%m-%d} is in the future; a weather forecast needs a known_on column"
        ),
    )
    rows["tmax_c"], degrees = _column(columns, "tmax_c", rows, None)
    for name in WEATHER_COLUMNS:
        if name not in rows:
            rows[name], _ = _column(columns, name, rows, degrees)
    header = columns.peek("crop")
    crops = tuple(table.cells[header].dropna().astype("str").unique()) if header else ()
    columns.finish()
    weather_checks.check_days(table, rows)
    advice = "; weather has one row a day"
    if len(crops) > 1:
        advice += ", for all crops" + hint(
            f"; pick one with --where {quoted(f'{header}={crops[0]}')}", Question("where", str(header), crops)
        )
    return Read(distinct(table, rows, ["unit", "date", "known_on"], advice), table.notes, crops=crops)


def _column(
    columns: Columns, name: str, rows: pd.DataFrame, degrees: Measure | None
) -> tuple[pd.Series, Measure | None]:
    """One weather variable in metric units, and the file's unit for it. `degrees` is that of the maxima."""
    table, quantity = columns.table, WEATHER[name]
    named = any((split := quantity.split(given)) and split[1] for given in columns.named)
    found = columns.measured(quantity)
    if not found:
        if name in _REQUIRED:
            raise columns.missing(name)
        return columns.constant(np.nan, "float"), None
    header, stated = min(found, key=lambda column: (column[1] is None, column[1] and column[1].factor != 1))
    columns.free += [other for other, _ in found if other != header]
    if name == "precip_mm" and is_text(table.cells[header]):
        table.cells[header] = _without_gauge_flags(table, header)
    amounts, stated = columns.amounts(header, quantity, stated or columns.publisher.measure(header, quantity))
    amounts = _without_flagged(columns, header, amounts)
    measure = stated or _inferred_measure(table, name, amounts, rows, degrees)
    if measure is None:
        if name in _REQUIRED:
            raise table.error(
                f"the column {quoted(header)} does not state its unit; " + _advice(name, header)
            )
        table.note(f"left out {quoted(header)}, which does not state its unit; " + _advice(name, header))
        return columns.constant(np.nan, "float"), None
    if amounts.isna().all() and name in _REQUIRED:
        raise table.error(f"the column {quoted(header)} has no values")
    if measure.whole and columns.scale(header, *filter(quantity.split, columns.options.scales)):
        measure = quantity.measures[key(measure.whole)]  # --scale stands in for the header's tenths.
    metric = weather_checks.valid_values(
        table, name, header, amounts, (amounts + measure.shift) * measure.factor
    )
    published = bool(stated) and columns.publisher is not UNKNOWN
    # In a known publisher's unit, odd weather is just odd. But one header has several kinds of radiation.
    if named or not published or name == "radiation_mj_m2":
        reasons = weather_checks.implausible_records(name, metric, rows, stated=bool(stated))
        _refuse_implausible(table, name, header, reasons, named=named)
        if name == "precip_mm" and reasons.isna().all():
            weather_checks.note_heavy_rain(table, header, metric, rows)
    if measure.label == "w_m2" and not columns.publisher.measure(header, quantity):
        table.note(
            f"{quoted(header)} is taken as a mean over 24 hours; if it is one over daylight or a "
            "peak, "
            + hint(
                "run `yieldops undo`, then leave it out with --column radiation=",
                which_column("radiation"),
                page="leave it out",
            )
        )
    return metric * WIND_10_TO_2_M if key(header) in _WIND_AT_10_M else metric, measure


def _without_gauge_flags(table: Table, header: str) -> pd.Series:
    """Rain as numbers. T is a trace; the rain of days marked S is in a later total, marked A."""
    cells = table.cells[header].replace(["T", "Trace", "trace"], "0")
    later, totals = cells == "S", cells.str.endswith("A")
    if totals.any():
        totals &= cells.str.fullmatch(r"(?:[\d.,]+|T) ?A")
        cells = cells.mask(totals, cells.str.rstrip("A ").replace("T", "0"))
    if not totals.any():
        table.note(f"{header}: days marked S have no later total, and are taken as missing", later)
        return cells.mask(later)
    table.note(f"{header}: the rain of days marked S counts on the day marked A", later | totals)
    return cells.mask(later, "0")


def _advice(name: str, header: str) -> str:
    stem = name.split("_")[0] if name != "soil_moisture_m3_m3" else "soil_moisture"
    labels = list(dict.fromkeys(measure.label for measure in WEATHER[name].measures.values()))[:2]
    options = " or ".join(f"--column {quoted(f'{stem}_{label}={header}')}" for label in labels)
    return hint(
        f"give {options}, and --scale {stem}=0.1 if it is in tenths",
        what_column(header, *(f"{stem}_{label}" for label in labels)),
        Question("scale", stem),
        page="choose it, with a factor of 0.1 if it is in tenths",
    )


def _refuse_implausible(table: Table, name: str, header: str, reasons: pd.Series, *, named: bool) -> None:
    """Raise if a fifth of the units have `reasons` and the user has not `named` the measure; else note."""
    if len(flagged := reasons.dropna()):
        cause = f"by the column {quoted(header)}, {flagged.iloc[0]} for {listed(flagged.index, 3)}"
        if not named and len(flagged) >= 0.2 * len(reasons):
            drop = (
                hint("; --column radiation= leaves it out", which_column("radiation"))
                if name == "radiation_mj_m2"
                else ""
            )
            raise table.error(f"{cause}; to say what its unit is, " + _advice(name, header) + drop)
        table.note(f"{cause}; check its unit")


def _without_flagged(columns: Columns, header: str, amounts: pd.Series) -> pd.Series:
    """The amounts without those that a column such as `Max Temp Flag` marks as missing or suspect."""
    stem = key(header.partition("(")[0])
    for flags in columns.matching(
        name + ending for name in (stem, key(header), "", "data") for ending in _FLAG_ENDINGS
    ):
        words = columns.table.cells[flags].astype("str")
        if (bad := bad_words(words) | (words == "M")).any():
            columns.table.note(f"{header} is taken as missing where {flags} marks it", bad & amounts.notna())
            amounts = amounts.mask(bad)
            if key(flags).startswith(stem):
                columns.take(flags)
    return amounts


def _inferred_measure(
    table: Table, name: str, amounts: pd.Series, rows: pd.DataFrame, degrees: Measure | None
) -> Measure | None:
    """The unit of a column that states none, if its values show it. `degrees` is that of the maxima."""
    measures, high = WEATHER[name].measures, amounts[amounts.abs() < 900].quantile(0.9)
    if name == "tmin_c":
        return degrees
    # No farm that counts in Fahrenheit stays below 50 from May to September.
    if name == "tmax_c" and (60 < high < 135 or amounts[rows["date"].dt.month.between(5, 9)].max() < 50):
        scale = "f" if high > 60 else "c"
        table.note(f"temperatures state no unit, and are plainly °{scale.upper()}")
        return measures[scale]
    # A day has under 10 kWh/m², and a mild one a mean of over 40 W/m².
    if name == "radiation_mj_m2" and 12 < high < 36 and rows["tmax_c"].quantile(0.9) > 15:
        table.note("radiation states no unit, and is plainly MJ/m²")
        return measures["mj"]
    if "mm" in measures and degrees and degrees.label == "c":
        table.note(f"{name.removesuffix('_mm')} states no unit, and is taken as mm beside °C")
        return measures["mm"]
    return None

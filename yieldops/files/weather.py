"""Daily weather for each unit, in metric."""

import numpy as np
import pandas as pd

from yieldops.files.columns import Columns
from yieldops.files.duplicates import distinct
from yieldops.files.options import ReadOptions
from yieldops.files.series import days
from yieldops.files.table import Read, Table, quoted
from yieldops.files.values import is_text
from yieldops.files.vocabulary import WEATHER, Measure
from yieldops.season.inputs import WEATHER_COLUMNS

_REQUIRED = ("tmax_c", "tmin_c", "precip_mm")
_POSSIBLE = {
    "tmax_c": (-70, 58),
    "tmin_c": (-75, 45),
    "precip_mm": (0, 1900),
    "radiation_mj_m2": (0, 50),
    "wind_m_s": (0, 75),
    "humidity_pct": (0, 105),
    "vpd_kpa": (0, 12),
    "et0_mm": (-2, 30),
    "soil_moisture_m3_m3": (0, 1),
}
_CYBENCH = {
    "tmax_c": "c",
    "tmin_c": "c",
    "precip_mm": "mm",
    "radiation_mj_m2": "jm2",
    "et0_mm": "mm",
    "vpd_kpa": "hpa",
}


def read_weather(table: Table, options: ReadOptions) -> Read:
    columns = Columns(table, options)
    rows = columns.owners().assign(date=days(columns), known_on=columns.day("known_on"))
    table.refuse(
        (rows["date"] > pd.Timestamp(options.today)) & rows["known_on"].isna(),
        lambda i: (
            f"{rows['date'].iloc[i]:%Y-%m-%d} is in the future; a weather forecast needs a known_on column"
        ),
    )
    rows["tmax_c"], degrees = _column(columns, "tmax_c", rows["date"], None)
    for name in WEATHER_COLUMNS:
        if name not in rows:
            rows[name], _ = _column(columns, name, rows["date"], degrees)
    columns.finish()
    _check_days(table, rows)
    return Read(
        distinct(table, rows, ["unit", "date", "known_on"], "; weather has one row a day"), table.notes
    )


def _column(
    columns: Columns, name: str, dates: pd.Series, degrees: Measure | None
) -> tuple[pd.Series, Measure | None]:
    table, quantity = columns.table, WEATHER[name]
    found = columns.measured(quantity)
    if not found:
        if name in _REQUIRED:
            raise columns.missing(name)
        return columns.constant(np.nan, "float"), None
    header, stated = min(found, key=lambda column: (column[1] is None, column[1] and column[1].factor != 1))
    if name == "precip_mm" and is_text(table.cells[header]):
        table.cells[header] = table.cells[header].replace(["T", "Trace", "trace"], "0")
    amounts, measure = columns.amounts(header, quantity, stated)
    measure = measure or _evident_measure(columns, name, amounts, dates, degrees)
    if measure is None:
        stem = name.split("_")[0] if name != "soil_moisture_m3_m3" else "soil_moisture"
        labels = list(dict.fromkeys(measure.label for measure in quantity.measures.values()))[:2]
        advice = " or ".join(f"--column {quoted(f'{stem}_{label}={header}')}" for label in labels)
        if name in _REQUIRED:
            raise table.error(f"the column {quoted(header)} does not state its unit; give {advice}")
        table.note(f"left out {quoted(header)}, which does not state its unit; give {advice}")
        return columns.constant(np.nan, "float"), None
    if amounts.isna().all() and name in _REQUIRED:
        raise table.error(f"the column {quoted(header)} has no values")
    return _possible(table, name, header, (amounts + measure.shift) * measure.factor), measure


def _evident_measure(
    columns: Columns, name: str, amounts: pd.Series, dates: pd.Series, degrees: Measure | None
) -> Measure | None:
    """The unit of a column that states none, if it is plain. `degrees` is the unit of the maxima."""
    measures = WEATHER[name].measures
    if columns.is_cybench:
        return measures.get(_CYBENCH.get(name, ""))
    if name == "tmin_c":
        return degrees
    # No farm that counts in Fahrenheit stays below 50 from May to September.
    if name == "tmax_c" and (
        60 < (high := amounts.quantile(0.9)) < 135 or amounts[dates.dt.month.between(5, 9)].max() < 50
    ):
        scale = "f" if high > 60 else "c"
        columns.table.note(f"temperatures state no unit, and are plainly °{scale.upper()}")
        return measures[scale]
    if "mm" in measures and degrees and degrees.label == "c":
        columns.table.note(f"{name.removesuffix('_mm')} states no unit, and is taken as mm beside °C")
        return measures["mm"]
    return None


def _possible(table: Table, name: str, header: str, metric: pd.Series) -> pd.Series:
    low, high = _POSSIBLE[name]
    impossible = (metric < low) | (metric > high)
    if impossible.sum() > max(1, 0.05 * metric.count()):
        table.refuse(
            impossible,
            lambda i: (
                f"{header} gives {name} {metric.iloc[i]:g}, outside the possible {low} to {high}; "
                "check its unit and its mark for missing values"
            ),
        )
    table.note(f"{header}: values outside the possible {low} to {high} are taken as missing", impossible)
    return metric.mask(impossible)


def _check_days(table: Table, rows: pd.DataFrame) -> None:
    crossed = rows["tmin_c"] > rows["tmax_c"]
    if crossed.sum() > max(1, 0.2 * len(rows)):
        table.refuse(crossed, lambda _: "tmin_c is above tmax_c; the columns may be swapped")
    table.note("temperatures are taken as missing where tmin_c is above tmax_c", crossed)
    rows.loc[crossed.to_numpy(), ["tmax_c", "tmin_c"]] = np.nan
    steps = pd.Series(np.sort(rows["date"].unique())).diff().dt.days
    if len(steps) > 5 and steps.min() >= 7:
        raise table.error(
            f"the dates are {steps.median():.0f} days apart, not daily; import these as observations"
        )

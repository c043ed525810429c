"""Whether weather makes physical sense: each value, and then each unit's record as a whole."""

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint
from yieldops.files.parsing.values import MISSING_CODES
from yieldops.files.table import Table, listed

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
_ROUNDING = {"precip_mm": 0.05, "radiation_mj_m2": 0.05, "vpd_kpa": 0.005, "soil_moisture_m3_m3": 0.001}
"""How far below zero the packing of a model's grid can put a zero."""
_EXTREME_RAIN_MM = 500
_WETTEST_MM_A_DAY = 35
"""The wettest places on Earth average about 33 mm a day over a year."""
_WETTEST_MONTH_MM_A_DAY = 80
_LEAST_MM_A_WET_DAY = 1.0
"""A gauge's wet days average 3 to 15 mm, which is 0.1 to 0.6 inches."""
_MONSOON_MM_A_DAY = {28: 25, 120: 18, 365: 12}
"""Days of record → the mean above which rain is more likely to be in tenths of a millimetre."""
_CLEAR_SKY_MJ_M2 = 36
"""Four fifths of the most that reaches the top of the atmosphere over farmland (FAO-56, equations 21, 37)."""
_SUNNIEST_MJ_M2 = {28: 34, 120: 32, 365: 27}
"""Days of record → about the mean of the sunniest deserts."""
_YEAR_DAYS = 300


def valid_values(table: Table, name: str, header: str, written: pd.Series, metric: pd.Series) -> pd.Series:
    """The metric values without fill values and impossible ones. `written` is what the file says."""
    low, high = _POSSIBLE[name]
    if name in _ROUNDING and metric.min() < 0:
        metric = metric.mask(metric.between(-_ROUNDING[name], 0), 0.0)
    impossible = (metric < low) | (metric > high)
    marks = written.abs().round(2).isin(MISSING_CODES)
    filled = marks & impossible
    if name == "precip_mm":
        # 99.9 mm can fall, but not twice in a record whose other days are all far drier.
        repeated = marks.sum() > 1 and metric[marks].min() > 1.2 * metric[~marks].max()
        filled |= marks & ((metric > _EXTREME_RAIN_MM) | repeated)
    if filled.any():
        table.note(f"{header}: fill values such as {written[filled].iloc[0]:g} are taken as missing", filled)
    impossible &= ~filled
    if impossible.sum() > max(1, 0.05 * metric.count()):
        table.refuse(
            impossible,
            lambda i: (
                f"{header} gives {name} {metric.iloc[i]:g}, outside the possible {low} to {high}; "
                "check its unit, its mark for missing values, and whether it needs "
                + hint("--scale", Question("scale", name.split("_")[0]), page="a factor")
            ),
        )
    table.note(f"{header}: values outside the possible {low} to {high} are taken as missing", impossible)
    return metric.mask(impossible | filled)


def implausible_records(name: str, values: pd.Series, rows: pd.DataFrame, *, stated: bool) -> pd.Series:
    """For each unit, why its record of a variable is implausible. `stated`: the file names the measure."""
    units = values.groupby(rows["unit"])
    days, mean, most = units.count(), units.mean(), units.max()
    reasons = pd.Series(None, days.index, dtype="str")

    def flag(marked: pd.Series, template: str, figure: pd.Series) -> None:
        reasons[marked] = figure[marked].map(template.format).astype("str")

    if name == "precip_mm":
        wet = values.where(values > 0).groupby(rows["unit"])
        # A desert's grid cell has as little, so a stated unit is questioned only after a season of showers.
        scant = (wet.mean() < _LEAST_MM_A_WET_DAY) & (wet.count() >= (25 if stated else 5))
        flag(scant & (most < 10), "rain averages {:.2g} mm on a wet day, which is too little", wet.mean())
        limit = np.where(days >= _YEAR_DAYS, _WETTEST_MM_A_DAY, _WETTEST_MONTH_MM_A_DAY)
        ample = (mean > (limit if stated else 25)) & (days >= 28)
        flag(ample, "rain comes to {:,.0f} mm a year, which is too much", 365 * mean)
        steps = units.diff()
        level, rising, falling = (
            each.groupby(rows["unit"]).sum() for each in (wet.shift().eq(values), steps > 0, steps < 0)
        )
        running = (rising >= 4) & (level >= 4) & (falling <= days // 28) & (wet.count() > 0.7 * days)
        flag(running, "rain only rises, to {:,.0f} mm, like a running total and not a day's", most)
    if name == "tmax_c":
        summer = values.where(rows["date"].dt.month.between(6, 8)).groupby(rows["unit"])
        flag((summer.count() >= 20) & (most < 6), "no day is warmer than {:.0f} °C", most)
    if name == "radiation_mj_m2":
        flag((days >= _YEAR_DAYS) & (most < 12), "no day of a year has more than {:.1f} MJ/m²", most)
        bright = (days >= 28) & (mean > _limit(days, _SUNNIEST_MJ_M2))
        if most.max() > _CLEAR_SKY_MJ_M2:
            above = (values > _CLEAR_SKY_MJ_M2).groupby(rows["unit"]).sum()
            bright |= (above >= 3) & (above > 0.1 * days)
        flag(bright, "radiation averages {:.1f} MJ/m² a day, too bright for a mean over 24 hours", mean)
    return reasons


def note_heavy_rain(table: Table, header: str, values: pd.Series, rows: pd.DataFrame) -> None:
    """Name the units whose rain is possible, but more often a sign of tenths of a millimetre."""
    totals = values.groupby(rows["unit"]).agg(["count", "sum"])
    days = totals["count"]
    heavy = totals[
        (days >= min(_MONSOON_MM_A_DAY)) & (totals["sum"] > days * _limit(days, _MONSOON_MM_A_DAY))
    ]
    if len(heavy):
        table.note(
            f"{header} comes to {heavy['sum'].iloc[0]:,.0f} mm in {heavy['count'].iloc[0]:,} days "
            f"for {listed(heavy.index, 3)}, which is rare; if it is in tenths, "
            + hint("give --scale precip=0.1", Question("scale", "precip"), page="its factor is 0.1")
        )


def _limit(days: pd.Series, by_length: dict[int, int]) -> np.ndarray:
    return np.interp(days, list(by_length), list(by_length.values()))


def check_days(table: Table, rows: pd.DataFrame) -> None:
    """Blank the temperatures of days whose minimum is above their maximum; refuse many, or a weekly table."""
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

"""The charts of a unit's season and of a validation."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from yieldops.common.forecast_words import usual_yield
from yieldops.season.calendars import Calendar
from yieldops.season.inputs import latest_known
from yieldops.season.quantities import UnitSystem, YieldUnit
from yieldops.web.plots import Axis, Plot

MAX_DOTS = 2500
HARVESTS_SHOWN = 25
MIN_NORMAL_YEARS = 3
MM_PER_INCH = 25.4

DATES_NAMED = 5
"""More would collide on a phone and in a report."""


def forecast_by_week(
    forecasts: Sequence[Any], unit: YieldUnit, kind: str | None = None, official: Sequence[Any] = ()
) -> Plot:
    """`official` holds an agency's forecasts of the same place, published by the last week."""
    columns = ["forecast_kg_ha", "low_kg_ha", "high_kg_ha", "trend_kg_ha"]
    days = pd.to_datetime([row.as_of for row in forecasts])
    table = pd.DataFrame([[getattr(row, name) for name in columns] for row in forecasts], days, columns)
    table /= unit.kg_ha
    across = Axis.of_days(days[0] - timedelta(7), days[-1] + timedelta(7))
    weeks = pd.date_range(end=days[-1], periods=(days[-1] - days[0]).days // 7 + 1, freq="7D")
    named = weeks[::-1][:: (len(weeks) - 1) // DATES_NAMED + 1]
    across.ticks = {(day - pd.Timestamp(0)).days: f"{day.day} {day:%b}" for day in named}
    theirs = pd.Series(
        {
            pd.Timestamp(row.published_on): row.forecast_kg_ha / unit.kg_ha
            for row in official
            if row.published_on >= days[0].date() - timedelta(7)
        },
        dtype=float,
    )
    up = Axis.of_numbers([*table.to_numpy().ravel(), *theirs])
    plot = Plot(f"The forecast and its 80% interval by week, in {unit.label}", across, up)
    plot.ranges("range", "80% interval", table["low_kg_ha"], table["high_kg_ha"])
    ends = [days[0] - timedelta(7), days[-1] + timedelta(7)]
    trend = pd.concat([table["trend_kg_ha"], table["trend_kg_ha"].iloc[[0, -1]].set_axis(ends)]).sort_index()
    plot.line("usual", usual_yield(kind or forecasts[-1].kind).capitalize(), trend)
    plot.line("now", "Forecast", table["forecast_kg_ha"])
    plot.dots("seen", "", table["forecast_kg_ha"])
    plot.dots(
        "baseline", "Baseline only", table["forecast_kg_ha"][[row.basis == "baseline" for row in forecasts]]
    )
    if len(theirs):
        plot.dots("official", official[0].publisher, theirs)
    return plot


def harvest_history(harvests: pd.Series, forecast: Any, unit: YieldUnit) -> Plot | None:
    past = harvests[harvests.index >= forecast.year - HARVESTS_SHOWN] / unit.kg_ha
    if past.empty:
        return None
    low, middle, high = (
        pd.Series({forecast.year: kg_ha / unit.kg_ha})
        for kg_ha in (forecast.low_kg_ha, forecast.forecast_kg_ha, forecast.high_kg_ha)
    )
    years = Axis.of_numbers([*past.index, forecast.year], whole=True)
    plot = Plot(f"Harvests by year, in {unit.label}", years, Axis.of_numbers(pd.concat([past, low, high])))
    plot.ranges("range", "", low, high)
    plot.line("past", "", past)
    plot.dots("harvest", "Harvests", past)
    plot.dots("seen", f"{forecast.year} forecast", middle)
    return plot


def track_record(seasons: Sequence[Any], now: Any, unit: YieldUnit) -> Plot | None:
    """What a total's forecast was at this week of past seasons, and what followed."""
    if not seasons:
        return None
    rows, names = [*seasons, now], ("forecast", "low", "high", "observed")
    columns = {name: [getattr(row, f"{name}_kg_ha", None) for row in rows] for name in names}
    table = pd.DataFrame(columns, [row.year for row in rows], dtype=float) / unit.kg_ha
    years = Axis.of_numbers(table.index, whole=True)
    plot = Plot(f"At this week of each season, in {unit.label}", years, Axis.of_numbers(table))
    plot.ranges("range", "80% interval", table["low"], table["high"])
    plot.dots("harvest", "Harvest", table["observed"])
    plot.dots("seen", "Forecast", table["forecast"])
    return plot


def canopy_curve(curves: pd.DataFrame) -> Plot | None:
    """`curves` is one unit's rows of `season_curves`."""
    table = curves.drop(columns="unit").set_index("date").dropna(how="all")
    if table.empty:
        return None
    days = Axis.of_days(table.index[0], table.index[-1] + timedelta(1))
    plot = Plot("Greenness this season, against past seasons and neighbours", days, Axis.of_numbers(table))
    plot.band("normal", "", table["normal_low"], table["normal_high"])
    if "estimate" in table:
        plot.ranges("estimate-range", "", table["estimate_low"], table["estimate_high"])
        plot.dots("estimate", "Estimated from radar, with 80% range", table["estimate"])
        if table["neighbours_estimate"].notna().any():
            joined = table["neighbours"].fillna(table["neighbours_estimate"])
            plot.line("near-estimate", "Neighbours, estimated", joined)
    plot.line("usual", "Its past seasons", table["normal"])
    plot.line("near", "Neighbours", table["neighbours"])
    plot.line("now", "This season", table["value"])
    plot.dots("seen", "Clear views", table["observed"])
    return plot


def weather_plots(
    weather: pd.DataFrame, calendar: Calendar, day: date, system: UnitSystem
) -> dict[str, Plot]:
    """Rain and heat from the usual sowing on, against earlier years, by title."""
    year = calendar.year_of(day)
    days = pd.date_range(calendar.usual_sowing(year), calendar.usual_harvest(year))
    seen = weather.loc[weather["date"] <= weather["known_on"], ["date", "known_on", "precip_mm", "tmax_c"]]
    daily = latest_known(seen, ["date"], day).set_index("date")
    if not daily.index.isin(days).any():
        return {}
    starts = np.array(
        [calendar.usual_sowing(each) for each in range(daily.index.min().year, year + 1)], "M8[D]"
    )
    by_year = daily.reindex((np.arange(len(days))[:, None] + starts).ravel())
    rain, heat = (
        pd.DataFrame(by_year[name].to_numpy(float).reshape(len(days), -1), days)
        for name in ("precip_mm", "tmax_c")
    )
    rain, heat = rain.cumsum(skipna=False), heat.rolling(7, min_periods=4).mean().where(heat.notna())
    if system == "us":
        rain, heat = rain / MM_PER_INCH, heat * 1.8 + 32
    tables = {
        f"Rain since the usual sowing, {'inches' if system == 'us' else 'mm'}": rain,
        f"Daily high, 7-day mean, {'°F' if system == 'us' else '°C'}": heat,
    }
    return {
        title: _against_normal(title, table)
        for title, table in tables.items()
        if table.iloc[:, -1].notna().any()
    }


def _against_normal(title: str, years: pd.DataFrame) -> Plot:
    """The last column is this season. Only years without a gap make the normal."""
    now, past = years.iloc[:, -1], years.to_numpy()[3:, :-1]
    past = past[:, ~np.isnan(past).any(axis=0)]
    enough = past.shape[1] >= MIN_NORMAL_YEARS
    levels = np.quantile(past, [0.1, 0.5, 0.9], axis=1).T if enough else np.full((len(past), 3), np.nan)
    normal = pd.DataFrame(levels, years.index[3:])
    values = Axis.of_numbers(np.append(normal, now))
    plot = Plot(title, Axis.of_days(years.index[0], years.index[-1]), values, 190)
    plot.band("normal", "", normal[0], normal[2])
    plot.line("usual", f"{past.shape[1]} earlier years", normal[1])
    plot.line("now", "This season", now)
    return plot


def soil_water_plot(water: pd.DataFrame, system: UnitSystem) -> Plot:
    """`water` is as `soil_water` returns it."""
    table, label = (water / MM_PER_INCH, "inches") if system == "us" else (water, "mm")
    days = Axis.of_days(table.index[0], table.index[-1] + timedelta(1))
    plot = Plot(f"Water left in the root zone, {label}", days, Axis.of_numbers(np.append(table, 0)), 190)
    plot.band("stress", "", 0 * table["stress_below_mm"], table["stress_below_mm"])
    plot.line("usual", "Full", table["capacity_mm"])
    plot.line("limit", "Stress below this", table["stress_below_mm"])
    plot.line("water", "This season", table["available_mm"])
    return plot


def observed_against_forecast(predictions: pd.DataFrame, unit: YieldUnit) -> Plot | None:
    if predictions.empty:
        return None
    rows = predictions.sample(min(len(predictions), MAX_DOTS), random_state=0)
    inside = rows["observed_kg_ha"].between(rows["low_kg_ha"], rows["high_kg_ha"]).to_numpy()
    observed = (rows["observed_kg_ha"] / unit.kg_ha).set_axis(rows["forecast_kg_ha"] / unit.kg_ha)
    axis = Axis.of_numbers([*observed, *observed.index])
    plot = Plot(f"Harvest (up) against forecast (across), in {unit.label}", axis, axis, 440)
    plot.dots("hit", "Inside it", observed[inside])
    plot.dots("miss", "Outside its 80% interval", observed[~inside])
    plot.line("usual", "A perfect forecast", pd.Series([axis.low, axis.high], [axis.low, axis.high]))
    return plot

"""Lengths and yields in metric units. An unstated unit is inferred from the positions, or asked for."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, what_column, which_column
from yieldops.errors import InputError
from yieldops.files.harvest.headers import METRIC_LENGTHS, SPEEDS, US_LENGTHS, YIELDS, HarvestColumns
from yieldops.files.parsing.vocabulary import YIELD, Measure
from yieldops.files.table import listed, quoted
from yieldops.season.quantities import KG_PER_POUND

Basis = str
"""`wet_` or `dry_`, then `kg_ha` or a unit that awaits its `crop_factor`. Dry is at standard moisture."""
_BY_CROP = {"bu/ac": "bu_ac", "sc/ha": "sc_ha", "bales/ac": "bales_ac"}

_US_LABELS = {*US_LENGTHS, "mph", "lbs", "lbh", "bu/ac", "lb/ac"}
_WIDEST_HEADER_M = 20
_LEAST_MOISTURE_PCT = 5
"""Below it the column comes from a machine without a working sensor."""
_LEAST_DRY_MATTER_PCT = 25
"""Below it the column is a mass of dry matter, and not a share."""


class Measures:
    """The measured columns of one file. `step_m` and `gap_s` lie between successive readings."""

    def __init__(self, columns: HarvestColumns, step_m: pd.Series, gap_s: pd.Series) -> None:
        self.columns = columns
        self.duration_s = columns.number("duration").fillna(gap_s.median())
        distance, speed = columns.number("distance"), columns.number("speed")
        units = {name: found.measure for name, found in columns.found.items() if found.measure}
        inferred = {
            "distance": _inferred_unit(distance, step_m, METRIC_LENGTHS | US_LENGTHS),
            "speed": _inferred_unit(speed, step_m / self.duration_s, SPEEDS),
        }
        self.units = {name: measure for name, measure in inferred.items() if measure} | units
        by_reliability = ("swath", "distance", "speed", "flow", *YIELDS)
        self.is_us = next(
            (self.units[n].label in _US_LABELS for n in by_reliability if n in self.units), None
        )
        self.distance_m = distance * self._factor("distance")
        if self.distance_m.isna().all():
            self.distance_m = speed * self._factor("speed") * self.duration_s
        self._step_m = step_m
        self.swath_m = self._swath_m()
        usual = {True: US_LENGTHS["ft"], False: 1.0, None: np.nan}[self.is_us]
        self.elevation_m = columns.number("elevation") * self._factor("elevation", usual)

    def _factor(self, name: str, otherwise: float = np.nan) -> float:
        return self.units[name].factor if name in self.units else otherwise

    def _swath_m(self) -> pd.Series:
        """Swath in metres. An unstated unit is the largest one that gives a plausible header width."""
        swath = self.columns.number("swath")
        lengths = {True: US_LENGTHS, False: METRIC_LENGTHS, None: {}}[self.is_us]
        fitting = (factor for factor in lengths.values() if swath.median() * factor <= _WIDEST_HEADER_M)
        metres = swath * self._factor("swath", next(fitting, np.nan))
        if swath.notna().any() and metres.isna().all():
            self.columns.table.note("overlaps are not checked, as " + self._unstated("swath", "m", "ft"))
        return metres

    def _unstated(self, name: str, *examples: str) -> str:
        header = self.columns.found[name].header
        options = " or ".join(f"--column {name}_{unit}={header}" for unit in examples)
        return f"the unit of {quoted(header)} is not stated" + hint(
            f"; give {options}", what_column(header, *(f"{name}_{unit}" for unit in examples))
        )

    def moisture_pct(self) -> pd.Series:
        """From the moisture column or, where that has no readings, from the share of dry matter."""
        moisture = _in_percent(self.columns.number("moisture"))
        if "dry_matter" in self.columns and not (moisture >= _LEAST_MOISTURE_PCT).any():
            dry = _in_percent(self.columns.number("dry_matter"))
            if _LEAST_DRY_MATTER_PCT <= dry[dry > 0].median() <= 100:
                self.columns.table.note(f"moisture is 100% less {quoted(self.columns.header('dry_matter'))}")
                return 100 - dry.where(dry > 0)
        return moisture

    def yields(self) -> tuple[pd.Series, Basis]:
        """The yields and their basis. Wet mass or flow is preferred, to dry every file to one standard."""
        columns = self.columns
        can_dry = (self.moisture_pct() >= _LEAST_MOISTURE_PCT).any()
        name = min(
            (name for name in (*YIELDS, "flow") if name in columns),
            key=lambda name: (not columns.found[name].is_named, _is_wet(name) and not can_dry),
            default="flow",
        )
        if _is_wet(name) and not can_dry:
            columns.table.note(
                "it has no moisture readings, so its yields stay as wet as they were cut"
                + hint(
                    "; if a column holds them, give --column moisture=HEADER or --column dry_matter=HEADER",
                    which_column("moisture"),
                    which_column("dry_matter"),
                )
            )
        if name == "flow":
            return self._from_flow(), "wet_kg_ha"
        values = columns.number(name)
        measure = self.units.get(name) or self._yield_measure(name, values[values > 0].median())
        unit = _BY_CROP.get(measure.label, "kg_ha")
        return values * measure.factor, f"{'wet' if _is_wet(name) else 'dry'}_{unit}"

    def _yield_measure(self, name: str, median: float) -> Measure:
        table, typed = self.columns.table, self.columns.options.yield_unit
        header = self.columns.found[name].header
        if typed:
            if measure := YIELD.measure(typed):
                return measure
            raise InputError(
                hint(f"--yield-unit {quoted(typed)}", "yield_unit", page=f"the yield unit {quoted(typed)}")
                + " is not one of t/ha, kg/ha, dt/ha, bu/ac or lb/ac"
            )
        spelling = None
        if self.is_us:
            spelling = "buac" if name.endswith("yield") and median < 400 else "lbac"
        elif self.is_us is False and not 25 <= median <= 400:
            spelling = "tha" if median < 25 else "kgha"
        if spelling is None:
            raise table.error(
                f"the unit of {quoted(header)} (median {median:.4g}) is not stated"
                + hint("; give --yield-unit t/ha, kg/ha, dt/ha, bu/ac or lb/ac", "yield_unit")
            )
        measure = YIELD.measures[spelling]
        system = "US" if self.is_us else "metric"
        table.note(f"{quoted(header)} is taken as {measure.label}, as the file's lengths are {system}")
        return measure

    def _from_flow(self) -> pd.Series:
        columns = self.columns
        if "flow" not in columns:
            raise columns.columns.missing(
                "yield", hint(", or its flow with --column flow=HEADER", which_column("flow"))
            )
        needs = {"swath": self.swath_m, "duration": self.duration_s}
        if lacking := [name for name, values in needs.items() if values.isna().all()]:
            if lacking == ["swath"] and "swath" in columns:
                raise columns.table.error(self._unstated("swath", "m", "ft"))
            raise columns.table.error(f"yield cannot be worked out from flow without {listed(lacking)}")
        # US monitors all log pounds a second. Metric ones differ.
        kg_s = columns.number("flow") * self._factor("flow", KG_PER_POUND if self.is_us else np.nan)
        if kg_s.isna().all():
            raise columns.table.error(self._unstated("flow", "kg_s", "t_h"))
        distance = self._step_m if self.distance_m.isna().all() else self.distance_m
        area_ha = distance * self.swath_m / 10_000
        return kg_s * self.duration_s / area_ha.where(area_ha > 0)


def _in_percent(shares: pd.Series) -> pd.Series:
    return shares * 100 if shares.median() < 1 and shares.max() <= 1 else shares


def _is_wet(name: str) -> bool:
    return name.startswith("wet") or name == "flow"


def _inferred_unit(values: pd.Series, metric: pd.Series, factors: Mapping[str, float]) -> Measure | None:
    """The unit of `factors` in which `values` agree with `metric`, which is measured from positions."""
    ratio = (metric / values.where(values > 0)).median()
    return next((Measure(label, f) for label, f in factors.items() if 0.8 < ratio / f < 1.25), None)

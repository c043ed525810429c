"""The figures that an alert stores from its rule's latest check, so that messages need not recompute them."""

from datetime import date

import numpy as np
import pandas as pd

from yieldops.alerts.lifecycle import advance
from yieldops.alerts.rules.canopy_peers import NEIGHBOUR_KM, min_neighbours, nearest_others, quantile
from yieldops.common.names import among
from yieldops.season.crops import Crop

EVIDENCE = {
    "shortfall": "float64",
    "neighbour_shortfall": "float64",
    "value": "float64",
    "expected": "float64",
    "reference": "str",
    "area_ha": "float64",
    "at_risk_kg": "float64",
    "weight": "float64",
    "last_clear_on": "datetime64[s]",
    "series": "str",
    "stage": "str",
    "forecast_id": "Int64",
    "low": "float64",
    "high": "float64",
    "probability": "float64",
    "confidence": "str",
    "validation": "str",
    "caveats": "str",
    "backtest_precision": "float64",
}
NEIGHBOURS = 8
NEIGHBOUR_SPACINGS = 3
"""Regions are far apart, so a neighbour may also be this many times their median spacing away."""
DRIVERS = 3
SMALLEST_DRIVER = 0.1
"""As a share of the largest."""
CURVES_IN_ALL, CURVES_PER_PARENT = 100, 3


def yield_evidence(forecasts: pd.DataFrame, verdicts: pd.DataFrame, units: pd.DataFrame) -> pd.DataFrame:
    """`verdict` and `EVIDENCE` for each forecast of this season. `units` gives positions and `area_ha`."""
    known = verdicts["verdict"] != "unknown"
    forecasts, verdicts = forecasts[known], verdicts[known]
    units = units.reindex(forecasts.index)
    table = forecasts.rename(
        columns={
            "forecast_kg_ha": "value",
            "trend_kg_ha": "expected",
            "low_kg_ha": "low",
            "high_kg_ha": "high",
        }
    ).assign(**verdicts, reference="trend", area_ha=units["area_ha"])
    usual = _median_nearby(1 - table["shortfall"], units)
    table["neighbour_shortfall"] = 1 - (1 - table["shortfall"]) / usual.where(usual > 0)
    table["at_risk_kg"] = table["area_ha"] * (table["expected"] - table["value"]).clip(lower=0)
    return _evidence_columns(table.assign(weight=_weight(table, table["expected"])))


def _median_nearby(values: pd.Series, units: pd.DataFrame) -> pd.Series:
    """For each unit, the median of the values of the nearest others; NaN with too few in reach."""
    near = nearest_others(units, NEIGHBOURS, NEIGHBOUR_KM, NEIGHBOUR_SPACINGS)
    return pd.Series(
        quantile(np.append(values, np.nan)[near], 0.5, min_neighbours(units, near)), values.index
    )


def canopy_evidence(
    verdicts: pd.DataFrame, trend_kg_ha: pd.Series, units: pd.DataFrame, crop: Crop
) -> pd.DataFrame:
    """`verdict` and `EVIDENCE` for each canopy verdict.

    Lost greenness is not lost yield, so these have no `at_risk_kg`. Their `weight` only ranks them.
    """
    table = verdicts.assign(area_ha=units["area_ha"].reindex(verdicts.index))
    usual = trend_kg_ha.median() if len(trend_kg_ha) else crop.plausible_kg_ha[1] / 2
    return _evidence_columns(
        table.assign(weight=_weight(table, trend_kg_ha.reindex(table.index).fillna(usual)))
    )


def _weight(table: pd.DataFrame, normal_kg_ha: pd.Series) -> pd.Series:
    """Production at risk, where a unit of unknown area counts as one of the median area."""
    area = table["area_ha"]
    return (
        area.fillna(area.median() if area.notna().any() else 1.0)
        * normal_kg_ha
        * table["shortfall"].clip(lower=0)
    )


def _evidence_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.reindex(columns=["verdict", *EVIDENCE]).astype(EVIDENCE)


def main_drivers(contributions: pd.DataFrame) -> pd.Series:
    """For each unit, the few drivers that lower its forecast most, as [label, kg/ha]."""
    values, labels = contributions.to_numpy(float, na_value=0), contributions.columns.to_numpy()
    order = np.argsort(values, axis=1, kind="stable")[:, :DRIVERS]
    effects = np.take_along_axis(values, order, axis=1).round(1)
    drivers = [
        [
            [name, effect]
            for name, effect in zip(names, row, strict=True)
            if effect < SMALLEST_DRIVER * min(row[0], 0)
        ]
        for names, row in zip(labels[order].tolist(), effects.tolist(), strict=True)
    ]
    return pd.Series(drivers, index=contributions.index, dtype=object)


def updated_alerts(
    before: pd.DataFrame, evidence: pd.DataFrame, growing: pd.Index, day: date
) -> pd.DataFrame:
    """Each alert that is open before or after a check: its `state`, any `event`, and its evidence.

    The alert of a unit that is no longer `growing` the crop closes.
    """
    evidence = evidence.reindex(evidence.index.union(before.index)).fillna({"verdict": "unknown"})
    evidence.loc[before.index.difference(growing), "verdict"] = "finished"
    after = advance(before, evidence, day)
    ended = after.events["event"][~among(after.events.index, after.open.index)]
    state = pd.concat([after.open.assign(state="open"), before.loc[ended.index].assign(state=ended)])
    return state.join([evidence, after.events[["event"]]]).sort_index().rename_axis("unit")


def recheck_same_day(touched: pd.DataFrame, before: pd.DataFrame, day: date) -> pd.DataFrame:
    """Update, without a second message, the alerts that an earlier run of the same day announced.

    That run may have lacked a scene or some weather, so worsening is measured from the new figures.
    """
    again = touched[
        among(touched.index, before.index[before["announced_on"] == pd.Timestamp(day)])
        & touched["event"].isna()
        & touched["verdict"].ne("unknown")
    ]
    earlier = before.loc[again.index].dropna(subset="earlier_severity")
    earlier = earlier.assign(
        severity=earlier["earlier_severity"], announced_shortfall=earlier["earlier_shortfall"]
    )
    state = advance(earlier, again, day).open[["severity", "announced_shortfall"]]
    return touched.assign(
        **{name: state[name].reindex(touched.index).fillna(touched[name]) for name in state}
    )


def units_to_chart(alerts: pd.DataFrame, parents: pd.Series, announced: pd.Index) -> pd.Index:
    """The units that some digest may show a chart of: the worst alerts overall, and under each parent."""
    alerts = alerts[(alerts["state"] == "open") & alerts["value"].notna()]
    news = alerts["event"].notna() | among(alerts.index, announced)
    ranked = alerts.assign(news=news, parent=parents.reindex(alerts.index).fillna(""))
    ranked = ranked.sort_values(["news", "weight"], ascending=False)
    first = (np.arange(len(ranked)) < CURVES_IN_ALL) | (
        ranked.groupby("parent").cumcount() < CURVES_PER_PARENT
    )
    return ranked.index[first]


def curves_by_unit(points: pd.DataFrame) -> pd.Series:
    """Rows of `unit`, `date` and numbers, as each unit's `Chart.curve`."""
    numbers = points.drop(columns=["unit", "date"]).astype(float).round(3)
    table = numbers.astype(object).where(numbers.notna(), None).assign(date=points["date"].dt.strftime("%F"))
    columns = {str(name): column.to_numpy() for name, column in table.items()}
    return pd.Series(
        {
            unit: {name: values[rows].tolist() for name, values in columns.items()}
            for unit, rows in points.groupby("unit").indices.items()
        },
        dtype=object,
    )

"""How often past alerts were right, judged by the harvests that followed."""

from dataclasses import dataclass

import pandas as pd

from yieldops.models.forecasts import SHORTFALL

ENOUGH_ALERTS = 10
"""Fewer local alerts than this say less than a backtest does."""


@dataclass(frozen=True)
class TrackRecord:
    """One rule's record for one crop."""

    right: int
    alerts: int
    seasons: int


def track_records(outcomes: pd.DataFrame) -> dict[tuple[str, ...], TrackRecord]:
    """The record of each (crop, kind, rule), from one row per alerted unit, season and rule with a harvest.

    Columns: `crop`, `kind`, `year`, `rule`, `yield_kg_ha`, `trend_kg_ha`, `others_kg_ha` (the median harvest
    of that crop and year where the rule raised nothing). A harvest is held against its trend or,
    lacking one, against the others. With neither it is not counted.
    """
    outcomes = outcomes.assign(normal=outcomes["trend_kg_ha"].fillna(outcomes["others_kg_ha"]))
    judged = outcomes.dropna(subset=["normal", "yield_kg_ha"])
    judged = judged.assign(right=judged["yield_kg_ha"] <= (1 - SHORTFALL) * judged["normal"])
    return {
        tuple(map(str, key)): TrackRecord(int(rows["right"].sum()), len(rows), rows["year"].nunique())
        for key, rows in judged.groupby(["crop", "kind", "rule"])
    }

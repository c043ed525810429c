"""Forecasts against the five-year mean, last year's harvest and last month's forecast."""

from datetime import timedelta
from typing import NamedTuple

import pandas as pd

from db.engine.connection import Connection
from db.queries.web.history import AsKnown
from db.queries.web.map import newest_issue_ids, read_forecasts
from db.queries.web.report import recent_harvests
from yieldops.models.data.outliers import flag_outliers
from yieldops.web.map_snapshot import MapSnapshot

REFERENCES = {"five_years": "the five-year mean", "last_year": "last year", "last_month": "last month"}
YEARS, LEAST_HARVESTS = 5, 2
MONTH = timedelta(weeks=4)
LEAST_WEIGHT = 0.5
"""The share of a total that must have a reference before the total is compared with it."""
_SEASON = ["unit_id", "crop", "season"]


class Comparison(NamedTuple):
    """A forecast against a reference, over those of its members that have both."""

    percent: float
    reference_kg_ha: float
    share: float
    """Of the total's weight."""


def with_references(connection: Connection, snapshot: MapSnapshot) -> pd.DataFrame:
    """The snapshot's table with each of `REFERENCES` in kg/ha and as `NAME_pct`, and `last_month_on`."""
    table, year, week = snapshot.table, snapshot.choice.year, snapshot.choice.week
    assert year and week
    ids = table.loc[table["forecast_kg_ha"].notna(), "unit_id"].tolist()
    harvests = recent_harvests(connection, ids, range(year - YEARS, year), week)
    for _, rows in harvests.groupby(["crop", "season"]):
        typos = flag_outliers(rows.rename(columns={"unit_id": "unit"}))
        harvests = harvests.drop(rows.index[typos & (rows["yield_kg_ha"] > rows["yield_kg_ha"].median())])
    past = harvests.groupby(_SEASON)["yield_kg_ha"]
    earlier = read_forecasts(connection, year, newest_issue_ids(connection, AsKnown(year, week - MONTH)))
    earlier = earlier.drop_duplicates(_SEASON).set_index(_SEASON)
    references = {
        "five_years": past.mean()[past.size() >= LEAST_HARVESTS],
        "last_year": harvests[harvests["year"] == year - 1].set_index(_SEASON)["yield_kg_ha"],
        "last_month": earlier["forecast_kg_ha"],
        "last_month_on": earlier["as_of"],
    }
    wanted = pd.MultiIndex.from_frame(table[_SEASON])
    table = table.assign(**{name: each.reindex(wanted).to_numpy() for name, each in references.items()})
    # A season that ended a month ago has no newer forecast to compare.
    table["last_month"] = table["last_month"].where(table["last_month_on"] < table["as_of"])
    forecast = table["forecast_kg_ha"].mask(table["is_baseline"])
    return table.assign(
        **{f"{name}_pct": 100 * forecast / table[name].where(table[name] > 0) - 100 for name in REFERENCES}
    )


def compare(members: pd.DataFrame) -> dict[str, Comparison]:
    """Weighted means of rows of `with_references`, each with a `weight`. The weights add up to 1."""
    found = {}
    for name in REFERENCES:
        both = members.dropna(subset=["forecast_kg_ha", name])
        weight = both["weight"]
        share, reference = weight.sum(), weight @ both[name]
        if share >= LEAST_WEIGHT and reference > 0:
            percent = 100 * (weight @ both["forecast_kg_ha"]) / reference - 100
            found[name] = Comparison(percent, reference / share, share)
    return found

"""The list beside the map: each unit's findings and mutes, and what the list as a whole lacks."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from db.engine.connection import Connection
from db.queries.alerts.review import mutes_over
from db.queries.web import map as web_map
from yieldops.alerts.findings import Finding, findings
from yieldops.web.map_snapshot import MapSnapshot
from yieldops.web.reasons import Reason, canopy_words, why_no_forecast
from yieldops.web.shades import FINISHED, UNJUDGED

ROWS_PER_PAGE = 50
SORTS = {
    "worst": "Worst first",
    "risk": "Most harvest at risk",
    "best": "Best first",
    "area": "Largest first",
    "name": "By name",
}


class Entry(NamedTuple):
    row: Any
    """Of `MapSnapshot.table`."""
    findings: list[Finding]
    mutes: list[Any]


@dataclass(frozen=True)
class MapList:
    entries: list[Entry]
    page: int
    pages: int
    place: Any
    """The farm or region that the list is limited to, as a row of `Places.table`, or None."""
    place_mutes: list[Any]
    without_forecast: dict[Reason, int]
    """How many units of all pages have no forecast, for each reason."""
    unchecked: dict[str, int]
    """Likewise, those that have a crop, but neither a forecast nor a verdict on their canopy."""

    def groups(self, sort: str) -> list[tuple[bool | None, list[Entry]]]:
        """The entries with an alert and those without, where the order parts them. Else one group, None."""
        if sort != "worst" or not any(entry.findings for entry in self.entries):
            return [(None, self.entries)]
        return [(key, list(own)) for key, own in groupby(self.entries, lambda each: bool(each.findings))]


def load_map_list(connection: Connection, snapshot: MapSnapshot, sort: str, page: int) -> MapList:
    """A `page` past the end gives the last."""
    table, known = snapshot.table, snapshot.known
    pages = max(1, -(-len(table) // ROWS_PER_PAGE))
    page = min(page, pages)
    rows = table.loc[snapshot.ordered(sort)[(page - 1) * ROWS_PER_PAGE :][:ROWS_PER_PAGE]]
    alerted, place = rows[rows["alarm"].notna()], snapshot.places.parent(snapshot.choice.farm)
    alerts = _by_unit(web_map.open_alerts(connection, known, alerted["unit_id"].tolist()))
    forecast_ids = alerted["forecast_id"].dropna().astype(int).tolist()
    causes = web_map.main_causes(connection, known.year, forecast_ids)
    # A mute has no history, so a past week shows none.
    mutable = [*rows["unit_id"].tolist(), *([place.Index] if place else [])] if known.is_latest else []
    mutes = _by_unit(mutes_over(connection, mutable, known.day))
    entries = [
        Entry(row, findings(row, alerts[row.unit_id], causes.get(row.forecast_id)), mutes[row.unit_id])
        for row in rows.itertuples()
    ]
    is_unchecked = table["shade"].between(UNJUDGED, FINISHED, inclusive="left")
    return MapList(
        entries,
        page,
        pages,
        place,
        mutes[place.Index] if place else [],
        _tally(table.loc[table["forecast_kg_ha"].isna(), "why_no_forecast"], why_no_forecast),
        _tally(table.loc[is_unchecked, "canopy_reason"], canopy_words),
    )


def _by_unit(rows: Any) -> defaultdict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.unit_id].append(row)
    return grouped


def _tally(stored: pd.Series, reworded: Any) -> dict[Any, int]:
    """The commonest first. Several stored reasons may have one wording."""
    counts: Counter[Any] = Counter()
    for reason, number in stored.value_counts().items():
        counts[reworded(reason)] += number
    return dict(counts.most_common())

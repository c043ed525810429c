"""What a unit's open alerts found, in a grower's words. The map, its page and scouts' lists say the same."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from yieldops.alerts.lifecycle import SEVERITY_FROM
from yieldops.alerts.recipients import SEVERITIES
from yieldops.common.forecast_words import usual_yield
from yieldops.season.radar.names import RADAR_SERIES

_CAUSES = {
    "canopy": "weak growth",
    "water": "lack of water",
    "sunshine": "lack of sunshine",
    "temperature": "this season's temperatures",
    "sowing date": "the sowing date",
    "the region's season": "a poor season in the region",
    "this season's harvests": "low yields in the fields already harvested",
}


class Reading(NamedTuple):
    """A unit's figures on a day. A row of `MapSnapshot.table` has the same names."""

    kind: str
    crop: str
    season: str
    vs_trend_pct: float | None
    canopy: str | None = None
    canopy_shortfall: float | None = None
    alert_shortfall: float | None = None


class Finding(NamedTuple):
    alert: Any
    """A row of `open_alerts` in `db.queries.web.map`."""
    shortfall: float
    text: str

    @property
    def severity(self) -> str:
        return SEVERITIES[bisect_right(list(SEVERITY_FROM.values()), self.shortfall)]


def findings(reading: Any, alerts: Sequence[Any], driver: str | None) -> list[Finding]:
    """For a `Reading` and its unit's alerts, the worst first. `driver` lowers its forecast most."""
    found = []
    for alert in alerts:
        if (alert.crop, alert.season) != (reading.crop, reading.season):
            continue
        if alert.rule == "yield":
            shortfall = alert.shortfall if pd.isna(reading.vs_trend_pct) else -reading.vs_trend_pct / 100
            found.append(Finding(alert, shortfall, _yield_text(shortfall, reading.kind, driver)))
        elif alert.rule == "canopy":
            readings = (reading.canopy_shortfall, reading.alert_shortfall, alert.shortfall)
            shortfall = next(filter(pd.notna, readings))
            found.append(Finding(alert, shortfall, _canopy_text(shortfall, reading, alert)))
        else:
            found.append(Finding(alert, alert.shortfall, "Radar saw standing water."))
    return sorted(found, key=lambda each: (each.alert.rule != "flood", -each.shortfall))


def _yield_text(shortfall: float, kind: str, driver: str | None) -> str:
    if round(100 * shortfall) <= 0:
        return f"The yield forecast is back to {usual_yield(kind)}. The alert ends if that holds."
    cause = f", mainly from {_CAUSES.get(driver, driver)}" if driver else ""
    return f"Yield heading {shortfall:.0%} below {usual_yield(kind)}{cause}."


def _canopy_text(shortfall: float, reading: Any, alert: Any) -> str:
    if reading.canopy == "normal" or round(100 * shortfall) <= 0:
        return "It was less green, and has caught up. The alert ends if that holds."
    others = "its neighbours" if alert.reference == "neighbours" else "in its past seasons"
    if alert.series in RADAR_SERIES:
        behind = f"{shortfall:.0%} thinner than {others}, by radar"
    else:
        behind = f"{shortfall:.0%} less green than {others}"
    return f"{behind}{' when last compared' if reading.canopy in ('unknown', 'finished') else ''}."

"""What commands and pages say of a unit's alerts. An `alert` is a row of `alert_history`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from yieldops.common.forecast_words import DAMAGE_CAVEAT
from yieldops.season.events import ABANDONED, FALSE_ALARM, NOTE, REPLANT
from yieldops.season.quantities import YieldUnit
from yieldops.season.radar.names import ESTIMATE, RADAR_SERIES, VH

REPORT_LEAD = timedelta(days=28)
"""An event this long before an alert opened may be what the alert saw."""


def reading(alert: Any, unit: YieldUnit) -> str:
    """What an alert found, in a few words."""
    if alert.rule == "flood":
        return "standing water, by radar"
    side = "below" if alert.percent_below >= 0 else "above"
    gap = f"{abs(alert.percent_below):.0f}% {side} {alert.compared_with}"
    if alert.rule == "yield":
        return f"{unit.text(alert.value)}, {gap}"
    if alert.measure == VH:
        return f"canopy's radar echo {gap}"
    if alert.measure == ESTIMATE:
        return f"NDVI about {alert.value:.2f} by radar, {gap}"
    return f"{alert.measure.upper()} {alert.value:.2f}, {gap}"


def is_under_water(alerts: Sequence[Any]) -> bool:
    return any(row.rule == "flood" and row.state == "open" and row.verdict != "normal" for row in alerts)


class UncountedDamage(NamedTuple):
    warning: str
    event: str
    """The kind of event that records it."""


def uncounted_damage(forecast: Any, alerts: Sequence[Any], events: Sequence[Any]) -> UncountedDamage | None:
    """A warning that a forecast leaves out what radar saw.

    A flood counts after its water has gone. A scout's figure or a false alarm on record ends the warning.
    """
    season = forecast.year, forecast.crop, forecast.season
    # Damage that was recorded since the last run is not in the forecast yet.
    has_damage = DAMAGE_CAVEAT in (forecast.caveats or "")
    reported = [
        row.date
        for row in events
        if row.unit == forecast.unit
        and row.known_on <= forecast.as_of
        and (has_damage or not row.damage_pct)
        and (row.damage_pct is not None or row.event in (FALSE_ALARM, REPLANT, ABANDONED))
    ]
    left_out = {
        row.rule: row
        for row in alerts
        if (row.year, row.crop, row.season) == season
        and row.measure in RADAR_SERIES
        and (row.state == "open" or (row.rule, row.state) == ("flood", "recovered"))
        and not any(day >= row.opened_on - REPORT_LEAD for day in reported)
    }
    if not left_out or forecast.confidence == "final":
        return None
    if flood := left_out.get("flood"):
        # Later images may have shown some of the loss.
        allows = "does not yet allow" if flood.state == "open" else "may not allow in full"
        what, event = f"{allows} for the flood of {flood.opened_on.day} {flood.opened_on:%B}", "flood"
    else:
        what, event = "does not yet allow in full for the canopy loss that radar shows", NOTE
    warning = f"This yield {what}. Record any damage as an event, and the next run takes it off:"
    return UncountedDamage(warning, event)

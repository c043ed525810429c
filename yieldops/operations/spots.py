"""Today's weak spots: which fields to visit, why, and where in each to look."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from db.queries.scouting import notes, spots
from db.workspace import Workspace
from yieldops.alerts.findings import Reading, findings
from yieldops.alerts.messages.wording import Wording, day
from yieldops.alerts.recipients import SEVERITIES
from yieldops.files.export.waypoints import WAYPOINT_FORMATS, waypoints
from yieldops.files.export.writers import drafting, write_table
from yieldops.season.crops import crop_label

SPOTS_PER_FIELD = 3
_NO_ALERT = "No alert, but part of the field is weaker than the rest."
_COLUMNS = ["unit", "name", "spot", "severity", "why", "where", "latitude", "longitude", "farm"]


class Spot(NamedTuple):
    label: str
    description: str
    latitude: float | None
    longitude: float | None


@dataclass(frozen=True)
class Visit:
    field: Any
    """A row of `fields_to_visit`."""
    crops: list[str]
    """Those with an alert."""
    reasons: list[str]
    spots: list[Spot]
    last_note: Any

    @property
    def severity(self) -> str | None:
        return SEVERITIES[self.field.level - 1] if self.field.level else None


def plan_visits(
    workspace: Workspace, farm: str | None = None, limit: int | None = None, offset: int = 0
) -> list[Visit]:
    """The fields to visit, the most urgent first."""
    wording = Wording(workspace.config.crops, workspace.config.units, {})
    alerts, zones = defaultdict(list), defaultdict(list)
    with workspace.transaction() as connection:
        fields = spots.fields_to_visit(connection, farm, limit, offset)
        for alert in spots.alerts_with_ids(connection, [i for row in fields for i in row.alert_ids or ()]):
            alerts[alert.unit_id].append(alert)
        map_ids = [row.map_id for row in fields if row.map_id]
        for zone in spots.weakest_zones(connection, map_ids, SPOTS_PER_FIELD):
            zones[zone.map_id].append(zone)
        last_notes = notes.last_notes(connection, [row.unit_id for row in fields])
    return [
        Visit(
            row,
            sorted({crop_label(alert.crop, alert.season) for alert in alerts[row.unit_id]}),
            [_reason(alert) for alert in alerts[row.unit_id]] or [_NO_ALERT],
            [_zone_spot(row, zone, wording) for zone in zones[row.map_id]] or [_any_spot(row)],
            last_notes.get(row.unit_id),
        )
        for row in fields
    ]


def _reason(alert: Any) -> str:
    reading = Reading("field", alert.crop, alert.season, None, canopy=alert.verdict)
    (finding,) = findings(reading, [alert], alert.drivers[0][0] if alert.drivers else None)
    return finding.text


def _zone_spot(field: Any, zone: Any, wording: Wording) -> Spot:
    weak = "lower in predicted yield" if field.map_kind == "yield" else "less vigorous"
    description = (
        f"{wording.area(zone.area_ha)}, {zone.below_pct:.0f}% {weak} than is typical of the field. "
        f"Seen on {day(field.newest_scene_on)}."
    )
    return Spot(zone.part.capitalize(), description, zone.latitude, zone.longitude)


def _any_spot(field: Any) -> Spot:
    if field.latitude is None:
        return Spot("No position", "This field has no outline or coordinates.", None, None)
    if not field.has_outline:
        label, cause = "The field", "It has no outline, so this is the position that was given for it."
    elif field.map_id:
        label, cause = "Anywhere", "No part stands out on its 10 m map, so this is just a point inside it."
    else:
        label, cause = "Anywhere", "It has no recent 10 m map, so this is just a point inside it."
    return Spot(label, cause, round(field.latitude, 6), round(field.longitude, 6))


def spot_table(visits: Sequence[Visit]) -> pd.DataFrame:
    """A row for each spot, in the order of the list."""
    found = [
        (
            *(visit.field.key, visit.field.name, number, visit.severity, " ".join(visit.reasons)),
            *(f"{spot.label}: {spot.description}", spot.latitude, spot.longitude, visit.field.farm),
        )
        for visit in visits
        for number, spot in enumerate(visit.spots, 1)
    ]
    kinds = {"spot": "int64", "latitude": "float64", "longitude": "float64"}
    return pd.DataFrame(found, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS, "str") | kinds)


def spots_as_waypoints(table: pd.DataFrame, suffix: str, *, simulated: bool) -> bytes:
    """The rows of `spot_table` that have a position, as the content of a .kml or .gpx file."""
    table = table.dropna(subset="latitude")
    numbers = (", spot " + table["spot"].astype("str")).where(table["unit"].duplicated(keep=False), "")
    description = ("Simulated data. " if simulated else "") + table["why"] + " " + table["where"]
    return waypoints(table.assign(name=table["name"] + numbers, description=description), suffix, "Spots")


def export_spots(workspace: Workspace, path: Path) -> int:
    """Write every spot, as waypoints or as a table, and count them."""
    table, suffix = spot_table(plan_visits(workspace)), path.suffix.lower()
    if suffix not in WAYPOINT_FORMATS:
        write_table(table, path)
        return len(table)
    with drafting(path) as draft:
        draft.write_bytes(spots_as_waypoints(table, suffix, simulated=workspace.config.simulated))
    return int(table["latitude"].count())

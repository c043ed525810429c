"""Acknowledging and muting alerts, and taking either back.

Units are given by id or name, and a farm or region stands for everything in it. Results are by that text.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from db.queries.alerts import review
from db.queries.records.unit_lookup import resolve_unit
from db.workspace import Workspace
from yieldops.errors import InputError


class NothingToMute(InputError):
    """No open alert tells when the season ends."""


class Unmuted(NamedTuple):
    lifted: int
    muted_above: str | None
    """The key of a farm or region whose mute still covers the unit."""


def acknowledge(workspace: Workspace, units: Sequence[str], alert_id: int | None = None) -> dict[str, int]:
    """Acknowledge all their open alerts, or only one, and count them."""
    with workspace.transaction() as connection:
        return {
            text: review.acknowledge(
                connection, resolve_unit(connection, text).id, alert_id, workspace.person
            )
            for text in units
        }


def unacknowledge(workspace: Workspace, units: Sequence[str], alert_id: int | None = None) -> dict[str, int]:
    """Take back all their acknowledgements, or that of one alert, and count them."""
    with workspace.transaction() as connection:
        return {
            text: review.unacknowledge(connection, resolve_unit(connection, text).id, alert_id)
            for text in units
        }


def mute(workspace: Workspace, units: Sequence[str], until: date | None = None) -> dict[str, date]:
    """Send nothing about them up to a day, by default the end of the season. Gives that day."""
    ends = {}
    with workspace.transaction() as connection:
        for text in units:
            unit = resolve_unit(connection, text).id
            if (end := until or review.season_end(connection, unit)) is None:
                raise NothingToMute(f"{text} has no open alert")
            review.mute(connection, unit, end, workspace.person)
            ends[text] = end
    return ends


def unmute(workspace: Workspace, units: Sequence[str], *, below: bool) -> dict[str, Unmuted]:
    """Lift their mutes and, with `below`, those of the units in them."""
    with workspace.transaction() as connection:
        ids = {text: resolve_unit(connection, text).id for text in units}
        lifted = {text: review.unmute(connection, unit, below=below) for text, unit in ids.items()}
        above = {row.unit_id: row.key for row in review.mutes_over(connection, list(ids.values()))}
    return {text: Unmuted(lifted[text], above.get(unit)) for text, unit in ids.items()}

"""A scout's note: one event and one numbered change, however often it is sent."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Any

import pandas as pd
from pydantic import AwareDatetime, BaseModel, Field, field_validator

from db.queries.records.changes import depend_on_units
from db.queries.records.imports import store_events
from db.queries.scouting import notes
from db.workspace import Workspace
from yieldops.common.plurals import count
from yieldops.errors import InputError
from yieldops.files.photos import Photo
from yieldops.operations.changes import Change, author, recorded_change
from yieldops.season.events import FALSE_ALARM, NOTE

LONGEST_TEXT = 1500
CAUSES = {
    "drought": "Drought or heat",
    "flood": "Standing water",
    "hail": "Hail",
    "frost": "Frost",
    "lodging": "Wind or lodging",
    "pest": "Insects or animals",
    "disease": "Disease",
    "weeds": "Weeds",
    "nutrients": "Nutrients or soil",
    "poor stand": "Thin or uneven stand",
    "spray": "Spray or machine damage",
    "other": "Something else",
    "none": "Nothing wrong",
}
"""By the word that is stored, the label that a scout sees."""
_DAMAGE_EVENTS = ("flood", "hail", "frost", "pest")
"""Damage from any other cause is recorded with the event `note`."""
_EARLIEST_YEAR = 2020
"""A phone whose battery ran out may believe that it is 1970 or 2000."""


class Note(BaseModel, frozen=True, allow_inf_nan=False):
    token: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    """Random, and the same each time that this note is sent."""
    field: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    written_at: AwareDatetime | None = None
    """By default, now."""
    text: str = ""
    cause: str | None = None
    damage_pct: float | None = None
    alert_right: bool | None = None
    alerts_checked_on: date | None = None
    """The day of the check whose open alerts the scout was shown."""
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None

    @field_validator("text")
    @classmethod
    def _plain_lines(cls, text: str) -> str:
        return "\n".join(re.sub(r"[\x00-\x1f\x7f]", " ", line) for line in text.strip().splitlines())


def add_note(workspace: Workspace, note: Note, photos: Sequence[Photo] = ()) -> Change:
    """Store a note with its photos. The change is empty if the note had arrived before."""
    _check(note, len(photos))
    now = workspace.config.schedule.now()
    written_at = _believable(note.written_at, now).astimezone(now.tzinfo)
    with recorded_change(workspace, "scouting note", is_remark=note.damage_pct is None) as change:
        connection = change.connection
        if notes.is_stored(connection, note.token):
            return change
        if (field := notes.find_field(connection, note.field)) is None:
            raise InputError("there is no such field; it may have been renamed or removed")
        if field.retired_on and field.retired_on <= written_at.date():
            raise InputError(
                f"{field.name} was retired on {field.retired_on}; choose the field that followed"
            )
        depend_on_units(connection, [field.id])
        event = {"unit_id": field.id, "date": written_at.date(), "known_on": now.date()}
        event["note"] = _event_note(note, len(photos), author(workspace), written_at)
        notes.store_note(
            connection,
            photos,
            event_id=_store_event(change, note, event, field.farm_id),
            unit_id=field.id,
            farm_id=field.farm_id,
            written_at=written_at,
            written_by=author(workspace),
            **note.model_dump(exclude={"field", "written_at", "damage_pct"}),
        )
        damage = "" if note.damage_pct is None else f", {note.damage_pct:g}% damage"
        replaces = ", in place of what was stored" if change.corrects else ""
        change.summary = f"{field.name}: note of {written_at.date()}{damage}{replaces}"
    return change


def _check(note: Note, photos: int) -> None:
    if len(note.text) > LONGEST_TEXT:
        raise InputError(f"the note is longer than the limit of {LONGEST_TEXT:,} characters")
    if note.cause not in (None, *CAUSES):
        raise InputError(f"the cause must be one of {', '.join(CAUSES)}")
    if note.damage_pct is not None and not 0 <= note.damage_pct <= 100:
        raise InputError(f"the yield lost is {note.damage_pct:g}%, not 0 to 100")
    if note.damage_pct and note.cause == "none":
        raise InputError("with nothing wrong, no yield is lost; choose a cause or leave the loss empty")
    if note.alert_right is not None and note.alerts_checked_on is None:
        raise InputError("the field had no alert that could be right or wrong")
    if (note.latitude is None) != (note.longitude is None):
        raise InputError("a position needs both a latitude and a longitude")
    if not (note.text or note.cause or photos) and note.alert_right is None and note.damage_pct is None:
        raise InputError("the note is empty; write something, choose a cause or add a photo")


def _believable(written_at: datetime | None, now: datetime) -> datetime:
    """The phone's time, unless its clock is plainly wrong."""
    return written_at if written_at and written_at.year >= _EARLIEST_YEAR and written_at <= now else now


def _event_note(note: Note, photos: int, person: str, written_at: datetime) -> str:
    """The note as one line, for wherever events are listed.

    Its ending differs with damage, so that a remark can never be taken for the correction of a loss.
    """
    parts = [
        CAUSES.get(note.cause or ""),
        {True: "The alert was right", False: "The alert was wrong", None: None}[note.alert_right],
        " ".join(note.text.split()).rstrip("."),
        photos and count(photos, "photo"),
    ]
    did = "seen" if note.damage_pct is None else "estimated"
    return f"{'. '.join(map(str, filter(None, parts)))} ({did} by {person} at {written_at:%H:%M})".lstrip()


def _store_event(change: Change, note: Note, event: dict[str, Any], farm_id: int | None) -> int:
    """Damage counts as any event's does. Without it, the event is one that forecasts pass over."""
    if note.damage_pct is None:
        kind = FALSE_ALARM if note.alert_right is False else NOTE
        notes.add_remark(change.connection, "scouted", event=kind, farm_id=farm_id, **event)
    else:
        kind = str(note.cause) if note.cause in _DAMAGE_EVENTS else NOTE
        row = pd.DataFrame([event | {"event": kind, "damage_pct": note.damage_pct}])
        row = row.astype(dict.fromkeys(("date", "known_on"), "datetime64[s]"))
        change.corrects = not store_events(change.connection, row, "scouted").replaced.empty
    if (event_id := notes.event_of_change(change.connection, change.number)) is None:
        raise InputError("the same loss is on record already")
    return event_id

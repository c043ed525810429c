"""Scouts' notes: each is an event, with its details and photos beside it."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, first_row, insert, rows, scalar
from db.engine.copy import read_frame
from db.queries.inputs.batches import NOTES, add_batch

# The notes in force, without those that were written for a field's earlier farm.
_NOTES = """(
    SELECT note.*, event.date, event.known_on, event.damage_pct, event.batch_id, unit.key AS unit
    FROM scout_note note JOIN event ON event.id = note.event_id JOIN unit ON unit.id = note.unit_id
    WHERE coalesce(note.farm_id = unit.farm_id, true))"""

VERDICTS = """(
    SELECT alert.id AS alert_id, alert.unit_id, alert.crop, alert.year, alert.season, alert.rule,
           event.date, event.known_on, written_at, alert_right
    FROM scout_note note JOIN event ON event.id = note.event_id
    JOIN alert ON alert.unit_id = note.unit_id JOIN alert_clock ON alert_clock.id = clock_id
    WHERE alert_right IS NOT NULL AND alerts_checked_on BETWEEN opened_on AND ends_on
      AND coalesce(closed_on > alerts_checked_on, true))"""
"""Each answer to "Was the alert right?", once for each alert that was open on the scout's list."""


def is_stored(connection: Connection, token: str) -> bool:
    return bool(scalar(connection, "SELECT true FROM scout_note WHERE token = :token", token=token))


def add_remark(connection: Connection, source: str, **event: Any) -> None:
    """Store an event without damage, in a batch for which no forecast is made again."""
    insert(connection, "event", batch_id=add_batch(connection, NOTES, source, date.max), **event)


def event_of_change(connection: Connection, number: int) -> int | None:
    query = "SELECT event.id FROM event JOIN batch ON batch.id = batch_id WHERE change_id = :id"
    return scalar(connection, query, id=number)


def store_note(connection: Connection, photos: Sequence[tuple[bytes, bytes]], **note: Any) -> None:
    """`photos` are each a JPEG and its thumbnail."""
    owner = {"scout_note_id": insert(connection, "scout_note", **note), "unit_id": note["unit_id"]}
    for jpeg, thumbnail in photos:
        insert(connection, "scout_photo", jpeg=jpeg, thumbnail_jpeg=thumbnail, **owner)


def find_field(connection: Connection, key: str) -> Row[Any] | None:
    """A field, with the day on which its open alerts, if any, were `checked_on`."""
    query = """
        SELECT id, key, coalesce(name, key) AS name, farm_id, retired_on,
               (SELECT max(checked_on) FROM open_alerts WHERE unit = :key) AS checked_on
        FROM unit WHERE key = :key AND kind = 'field'
        """
    return first_row(connection, query, key=key)


def notes_of(connection: Connection, unit_id: int) -> Sequence[Row[Any]]:
    """The notes of a field and of its ancestors in the same farm, newest first, with their `photo_ids`."""
    query = f"""
        WITH RECURSIVE line AS (
            SELECT CAST(:id AS int) AS id UNION SELECT ancestor_id FROM descent JOIN line ON line.id = unit_id
        )
        SELECT note.*, (SELECT change_id FROM batch WHERE id = batch_id),
               damage_pct IS NOT NULL AND NOT EXISTS (
                   SELECT FROM events WHERE unit_id = note.unit_id AND event_id = note.event_id
               ) AS is_replaced,
               ARRAY(SELECT id FROM scout_photo WHERE scout_note_id = note.id ORDER BY id) AS photo_ids
        FROM {_NOTES} AS note
        WHERE unit_id IN (TABLE line)
          AND coalesce(farm_id = (SELECT farm_id FROM unit WHERE id = :id), true)
        ORDER BY written_at DESC, id DESC
        """
    return rows(connection, query, id=unit_id)


def last_notes(connection: Connection, unit_ids: list[int]) -> dict[int, Row[Any]]:
    query = f"""
        SELECT DISTINCT ON (unit_id) * FROM {_NOTES} AS note WHERE unit_id = ANY(:ids)
        ORDER BY unit_id, written_at DESC, id DESC
        """
    return {row.unit_id: row for row in rows(connection, query, ids=unit_ids)}


def read_photo(connection: Connection, photo_id: int, *, thumbnail: bool) -> bytes | None:
    query = f"""
        SELECT {"thumbnail_jpeg" if thumbnail else "jpeg"} FROM scout_photo photo
        JOIN {_NOTES} AS note ON note.id = scout_note_id WHERE photo.id = :id
        """
    return scalar(connection, query, id=photo_id)


def export_notes(connection: Connection) -> pd.DataFrame:
    query = f"""
        SELECT note.unit, date, written_at, written_by, cause, text AS note, alert_right, damage_pct,
               latitude, longitude,
               (SELECT count(*) FROM scout_photo WHERE scout_note_id = note.id) AS photos,
               known_on, farm.key AS farm
        FROM {_NOTES} AS note LEFT JOIN unit farm ON farm.id = note.farm_id
        ORDER BY note.unit, written_at, note.id
        """
    return read_frame(connection, query)


def scouted_alerts(connection: Connection) -> Sequence[Row[Any]]:
    """By year, crop and rule, the fields' `alerts`, and how many scouts `visited` and `confirmed`."""
    query = f"""
        WITH answer AS (
            SELECT DISTINCT ON (alert_id) alert_id, alert_right FROM {VERDICTS} AS verdict
            ORDER BY alert_id, written_at DESC
        )
        SELECT year, crop, season, rule, count(*) AS alerts, count(alert_right) AS visited,
               count(*) FILTER (WHERE alert_right) AS confirmed
        FROM alert JOIN unit ON unit.id = unit_id LEFT JOIN answer ON alert_id = alert.id
        WHERE kind = 'field' AND state <> 'withdrawn' AND EXISTS (TABLE answer)
        GROUP BY 1, 2, 3, 4 HAVING count(alert_right) > 0 ORDER BY year DESC, crop, season, rule
        """
    return rows(connection, query)

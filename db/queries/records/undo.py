"""Taking a change back. Its rows move to the `retracted_` tables, where earlier forecasts still find them."""

from datetime import date, datetime
from typing import Any

from db.engine.connection import Connection, Row, column, execute, is_limited, past_farm_limit, rows, scalar
from db.queries.inputs.batches import NOTES, add_batch
from yieldops.errors import InputError

OUTDATED = "outdated"
"""Replaces the input hash of an issue that was made from data since corrected or retracted."""
_TABLES = {
    "seasons": "season",
    "events": "event",
    NOTES: "event",
    "yields": "yield",
    "planted": "planted_area",
    "features": "feature",
    "observations": "observation",
    "weather": "weather",
    "official forecasts": "official_forecast",
}
"""By the kind of batch that fills them."""
_EDITABLE = (
    "local_id, name, kind, parent_id, farm_id, boundary_id, irrigated, soil_water_mm, active_from, "
    "retired_on, stated_area_ha"
)


def retract(connection: Connection, table: str, condition: str, by: int | None = None, **values: Any) -> int:
    """Move the rows that meet `condition` to `retracted_TABLE`. Undoing the change `by` restores them."""
    return execute(
        connection,
        f"""
        WITH gone AS (DELETE FROM {table} WHERE {condition} RETURNING *)
        INSERT INTO retracted_{table} SELECT now(), :retracted_by, * FROM gone
        """,
        retracted_by=by,
        **values,
    )


def undo_change(connection: Connection, change: Row[Any], person: str) -> list[int]:
    """Undo a change on which no other depends. Gives the ids of the models that this unpins."""
    if is_limited(connection):
        _refuse_if_partly_hidden(connection, change.id)
    _undo_inputs(connection, change.id)
    _undo_harvests(connection, change.id)
    _undo_scenes(connection, change.id)
    _undo_units(connection, change)
    execute(connection, "DELETE FROM official_feed WHERE change_id = :id", id=change.id)
    execute(
        connection,
        "UPDATE change SET undone_at = now(), undone_by = :by WHERE id = :id",
        id=change.id,
        by=person,
    )
    only_notes = "SELECT every(kind = :notes) FROM batch WHERE change_id = :id"
    if scalar(connection, only_notes, notes=NOTES, id=change.id):
        add_batch(connection, NOTES, f"undo of change {change.id}", date.max)
        return []
    add_batch(connection, "undo", f"change {change.id}")
    return retire_results(connection, since=change.made_at)


def _refuse_if_partly_hidden(connection: Connection, number: int) -> None:
    """A field may have gone to another farm since, with rows that would stay behind."""
    kinds = column(connection, "SELECT DISTINCT kind FROM batch WHERE change_id = :id", id=number)
    stored = "batch_id = ANY(ARRAY(SELECT id FROM batch WHERE change_id = :id))"
    conditions = {_TABLES[kind]: stored for kind in kinds if kind in _TABLES}
    conditions |= {"unit": "change_id = :id", "harvest": "change_id = :id", "unit_edit": "edited_by = :id"}
    counts = " + ".join(
        f"(SELECT count(*) FROM {table} WHERE {where})" for table, where in conditions.items()
    )
    with past_farm_limit(connection):
        in_all = scalar(connection, f"SELECT {counts}", id=number)
    if scalar(connection, f"SELECT {counts}", id=number) < in_all:
        raise InputError(
            f"change {number} is of a field that has left your farms, so only an account with more farms "
            "can undo it"
        )


def _undo_inputs(connection: Connection, number: int) -> None:
    query = "SELECT kind, array_agg(id) AS ids FROM batch WHERE change_id = :id GROUP BY kind"
    for kind, ids in rows(connection, query, id=number):
        if kind in _TABLES:
            retract(connection, _TABLES[kind], "batch_id = ANY(:ids)", ids=ids)
    # A harvest import is the one change that retracts rows: those of the same recording under another year.
    for table in ("season", "yield"):
        execute(
            connection,
            f"""
            WITH back AS (DELETE FROM retracted_{table} WHERE retracted_by = :id RETURNING *)
            INSERT INTO {table} SELECT (jsonb_populate_record(CAST(NULL AS {table}), to_jsonb(back))).*
            FROM back
            """,
            id=number,
        )


def _undo_harvests(connection: Connection, number: int) -> None:
    # Schema 0005 kept no points of a replaced harvest. They are the first of the one that replaced it.
    execute(
        connection,
        """
        UPDATE harvest_point SET harvest_id = old.id FROM harvest old JOIN harvest new USING (unit_id, year)
        WHERE old.replaced_by_change = :id AND new.change_id = :id AND harvest_id = new.id
          AND position < old.points AND NOT EXISTS (SELECT FROM harvest_point WHERE harvest_id = old.id)
        """,
        id=number,
    )
    execute(
        connection,
        """
        UPDATE harvest SET replaced = (change_id IS NOT DISTINCT FROM :id), replaced_by_change = NULL
        WHERE :id IN (change_id, replaced_by_change)
        """,
        id=number,
    )


def _undo_scenes(connection: Connection, number: int) -> None:
    execute(
        connection,
        """
        WITH before AS (DELETE FROM scene_edit WHERE edited_by = :id RETURNING *)
        UPDATE scene SET source = before.source, description = before.description FROM before
        WHERE scene.id = before.id
        """,
        id=number,
    )
    ((ids, keys),) = rows(
        connection, "SELECT array_agg(id), array_agg(key) FROM scene WHERE change_id = :id", id=number
    )
    if not ids:
        return
    same_passes = "(sensor, acquired_on) IN (SELECT sensor, acquired_on FROM scene WHERE id = ANY(:ids))"
    for statement in (
        "UPDATE scene_reading SET through_boundary = 0 "
        f"WHERE scene_id IN (SELECT id FROM scene WHERE {same_passes})",
        "DELETE FROM scene_reading WHERE scene_id = ANY(:ids)",
        "DELETE FROM scene_failure WHERE scene_id = ANY(:ids)",
        "DELETE FROM cell_view WHERE scene_keys && CAST(:keys AS text[])",
    ):
        execute(connection, statement, ids=ids, keys=keys)
    read_from_them = "batch_id IN (SELECT id FROM batch WHERE scene_ids && CAST(:ids AS int[]))"
    retract(connection, "observation", read_from_them, ids=ids)
    retract(connection, "scene", "id = ANY(:ids)", ids=ids)


def _undo_units(connection: Connection, change: Row[Any]) -> None:
    added = "(SELECT id FROM unit WHERE change_id = :id)"
    redrawn = scalar(
        connection,
        """
        SELECT array_agg(id) FROM unit_edit before JOIN unit USING (id)
        WHERE edited_by = :id AND before.boundary_id <> unit.boundary_id
        """,
        id=change.id,
    )
    for statement in (
        f"DELETE FROM descent WHERE unit_id IN {added}",
        f"""
        WITH withdrawn AS (
            UPDATE alert SET state = 'withdrawn', closed_on = checked_on
            WHERE state = 'open' AND unit_id IN {added} RETURNING *
        )
        INSERT INTO alert_event (alert_id, as_of, event, severity)
        SELECT id, closed_on, state, severity FROM withdrawn ORDER BY id
        """,
        f"""
        UPDATE unit SET ({_EDITABLE}) = (
            SELECT {_EDITABLE} FROM unit_edit WHERE edited_by = :id AND id = unit.id)
        WHERE id IN (SELECT id FROM unit_edit WHERE edited_by = :id)
        """,
        # A run may have made one of these the parent of a field.
        f"UPDATE unit SET parent_id = NULL WHERE parent_id IN {added} AND change_id IS DISTINCT FROM :id",
        f"UPDATE unit_edit SET parent_id = NULL WHERE parent_id IN {added}",
    ):
        execute(connection, statement, id=change.id)
    retract(connection, "unit", "change_id = :id", id=change.id)
    # Only now are the keys free that the change gave to its new units.
    restore_keys = """
        WITH before AS (DELETE FROM unit_edit WHERE edited_by = :id RETURNING *)
        UPDATE unit SET key = before.key FROM before WHERE unit.id = before.id AND unit.key <> before.key
        """
    execute(connection, restore_keys, id=change.id)
    has_run = "SELECT true FROM run WHERE coalesce(finished_at > :since, true) LIMIT 1"
    if redrawn and scalar(connection, has_run, since=change.made_at):
        _read_outlines_again(connection, redrawn)


def _read_outlines_again(connection: Connection, unit_ids: list[int]) -> None:
    """Give restored boundaries new ids, so that the next run reads the scenes that they missed."""
    execute(
        connection,
        """
        WITH again AS (
            INSERT INTO boundary (unit_id, geometry, latitude, longitude, area_ha, overlapping)
            SELECT unit_id, geometry, latitude, longitude, area_ha, overlapping
            FROM unit JOIN boundary ON boundary.id = boundary_id WHERE unit.id = ANY(:ids)
            RETURNING id, unit_id
        )
        UPDATE unit SET boundary_id = again.id FROM again WHERE unit.id = again.unit_id
        """,
        ids=unit_ids,
    )
    retract(connection, "season", "source = 'crop map' AND unit_id = ANY(:ids)", ids=unit_ids)


def retire_results(
    connection: Connection, since: datetime | None = None, crops: list[str] | None = None
) -> list[int]:
    """Retire the models and scores made since a time or of some crops, and have their forecasts made again.

    Gives the ids of the models that this unpins.
    """
    values = {"since": since, "crops": crops, "outdated": OUTDATED}
    chosen = "coalesce({} > :since, true) AND coalesce(crop = ANY(CAST(:crops AS text[])), true)"
    execute(connection, f"UPDATE issue SET stamp = :outdated WHERE {chosen.format('issued_at')}", **values)
    execute(connection, f"UPDATE total_issue SET stamp = '' WHERE {chosen.format('issued_at')}", **values)
    retire = f"""
        INSERT INTO retired_validation SELECT id FROM validation_run WHERE {chosen.format("recorded_at")}
        ON CONFLICT DO NOTHING
        """
    execute(connection, retire, **values)
    unpin = """
        DELETE FROM pin WHERE model_id IN (SELECT model_id FROM model_skill WHERE retired) RETURNING model_id
        """
    return column(connection, unpin)

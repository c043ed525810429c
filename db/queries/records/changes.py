"""The numbered record of imports and edits, and which of them needs which. This module loads without pandas.

Whatever a transaction stores after `begin_change` belongs to that change: column defaults and triggers read
its number from a setting. In a run there is no such number, and the `depend_on` functions do nothing.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from db.engine.connection import FARMS, Connection, Row, execute, first_row, rows, scalar
from db.queries.records.undo import OUTDATED

CURRENT = "CAST(nullif(current_setting('yieldops.change', true), '') AS int)"
_IS_LISTED = f"({FARMS} IS NULL OR farm_ids <@ {FARMS})"
"""Under a farm limit, other accounts' changes have no words, so they are left out."""

# Each edit of a unit, with the unit as it was before and after.
_EDITS = """
    SELECT before.*, coalesce(after.key, '') AS key_after, after.name AS name_after, after.kind AS kind_after,
           after.parent_id AS parent_after, after.farm_id AS farm_after, after.boundary_id AS boundary_after
    FROM unit_edit before, LATERAL (
        SELECT edited_by, key, name, kind, parent_id, farm_id, boundary_id FROM unit_edit
        WHERE id = before.id AND edited_by > before.edited_by
        UNION ALL SELECT NULL, key, name, kind, parent_id, farm_id, boundary_id FROM unit WHERE id = before.id
        ORDER BY edited_by LIMIT 1
    ) AS after
    """


def begin_change(connection: Connection, action: str, person: str) -> int:
    """Open a change and give its number. The edit lock keeps anyone else from taking the same."""
    number = scalar(
        connection,
        """
        INSERT INTO change (id, action, made_by) SELECT coalesce(max(id), 0) + 1, :action, :person FROM change
        RETURNING id
        """,
        action=action,
        person=person,
    )
    execute(connection, "SELECT set_config('yieldops.change', :number, true)", number=str(number))
    return int(number)


def finish_change(connection: Connection, number: int, summary: str, *, corrects: bool) -> bool:
    """Close a change, and say whether it stored anything. One that did not is not listed."""
    stored = scalar(
        connection,
        """
        SELECT EXISTS (SELECT FROM batch WHERE change_id = :id)
            OR EXISTS (SELECT FROM scene WHERE change_id = :id)
            OR EXISTS (SELECT FROM scene_edit WHERE edited_by = :id)
            OR EXISTS (SELECT FROM official_feed WHERE change_id = :id)
        """,
        id=number,
    )
    if not stored:
        execute(connection, "DELETE FROM dependency WHERE change_id = :id", id=number)
        execute(connection, "DELETE FROM change WHERE id = :id", id=number)
        return False
    _depend_on_edited_rows(connection)
    _outdate_weeks(connection, number, corrects=corrects)
    execute(
        connection,
        """
        UPDATE change SET summary = :summary, corrects = :corrects
            OR EXISTS (SELECT FROM unit_edit WHERE edited_by = :id)
        WHERE id = :id
        """,
        id=number,
        summary=summary,
        corrects=corrects,
    )
    return True


def _outdate_weeks(connection: Connection, number: int, *, corrects: bool) -> None:
    """Mark the latest season's issues as outdated, from the first day of a correction or an event."""
    query = """
        UPDATE issue SET stamp = :outdated
        WHERE as_of >= (
            SELECT min(first_known_on) FROM batch WHERE change_id = :id AND (:corrects OR kind = 'events'))
          AND (calendar, year) IN (SELECT calendar, max(year) FROM issue GROUP BY calendar)
        """
    execute(connection, query, id=number, corrects=corrects, outdated=OUTDATED)


def mark_irreversible(connection: Connection, number: int, why: str) -> None:
    """Record why a change cannot be undone."""
    execute(connection, "UPDATE change SET why_final = :why WHERE id = :id", id=number, why=why)


def depend_on(connection: Connection, changes: str, **values: Any) -> None:
    """Record that the open change depends on those whose ids the query `changes` gives."""
    execute(
        connection,
        f"""
        INSERT INTO dependency (change_id, needs_id)
        SELECT {CURRENT}, id FROM change WHERE id < {CURRENT} AND undone_at IS NULL AND id IN ({changes})
        ON CONFLICT DO NOTHING
        """,
        **values,
    )


def depend_on_batches(connection: Connection, batch_ids: Iterable[int]) -> None:
    """Depend on the changes that stored these batches, whose rows this repeats, completes or replaces."""
    depend_on(connection, "SELECT change_id FROM batch WHERE id = ANY(:ids)", ids=list(map(int, batch_ids)))


def depend_on_units(connection: Connection, unit_ids: Iterable[int], *, outlines: bool = False) -> None:
    """Depend on the changes that added or renamed these units and their farms.

    With `outlines`, for a change that read their shapes or dates, depend on every edit of them.
    """
    depend_on(
        connection,
        f"""
        WITH named AS (
            SELECT DISTINCT unnest(ARRAY[id, farm_id]) AS id FROM unit
            JOIN unnest(CAST(:ids AS int[])) AS id USING (id)
        )
        SELECT change_id FROM unit JOIN named USING (id)
        UNION SELECT edited_by FROM ({_EDITS}) AS edit JOIN named USING (id)
        WHERE :outlines OR (key, name, kind, parent_id, farm_id, boundary_id IS NULL) IS DISTINCT FROM
              (key_after, name_after, kind_after, parent_after, farm_after, boundary_after IS NULL)
        """,
        ids=list(map(int, unit_ids)),
        outlines=outlines,
    )


def depend_on_scenes(connection: Connection, keys: list[str]) -> None:
    """Depend on the changes that added or edited these scenes."""
    named = "SELECT id FROM scene WHERE key = ANY(:keys)"
    changes = f"""
        SELECT change_id FROM scene WHERE id IN ({named}) UNION SELECT edited_by FROM scene_edit
        WHERE id IN ({named})
        """
    depend_on(connection, changes, keys=keys)


def depend_on_unit_edits(connection: Connection) -> None:
    """Depend on every edit of a unit, for a change that relies on which fields a farm does not have."""
    depend_on(connection, "SELECT edited_by FROM unit_edit")


def _depend_on_edited_rows(connection: Connection) -> None:
    """Depend on earlier edits of the same units, ids or ground, since an undo restores whole rows."""
    depend_on(
        connection,
        f"""
        WITH edited AS (SELECT id FROM unit_edit WHERE edited_by = {CURRENT}),
        written AS (
            SELECT * FROM unit WHERE change_id = {CURRENT} UNION ALL SELECT unit.* FROM unit
            JOIN edited USING (id)
        ), needed AS (
            TABLE edited
            UNION SELECT parent_id FROM written UNION SELECT farm_id FROM written
            -- The unit whose id made this one's FARM/ID.
            UNION SELECT unit.id FROM unit JOIN written ON unit.key = written.local_id
        ), earlier AS (SELECT * FROM unit_edit WHERE edited_by < {CURRENT})
        SELECT change_id FROM unit JOIN needed USING (id)
        UNION SELECT edited_by FROM earlier JOIN needed USING (id)
        UNION SELECT edited_by FROM earlier WHERE key IN (SELECT key FROM written)
        UNION SELECT edited_by FROM earlier
        WHERE (farm_id, coalesce(local_id, key)) IN (SELECT farm_id, coalesce(local_id, key) FROM written)
        UNION SELECT edited_by FROM earlier JOIN boundary old ON old.id = earlier.boundary_id
        WHERE earlier.kind = 'field' AND EXISTS (
            SELECT FROM boundary new WHERE new.recorded_at = now() AND new.geometry && old.geometry
              AND ST_Relate(new.geometry, old.geometry, '2********')
              AND new.unit_id IN (SELECT id FROM written WHERE kind = 'field'))
        """,
    )


def list_changes(connection: Connection, limit: int | None, before: int | None = None) -> Sequence[Row[Any]]:
    """The newest changes, or the newest with a number below `before`. Oldest first."""
    query = f"""
        SELECT * FROM change WHERE {_IS_LISTED} AND coalesce(id < :before, true) ORDER BY id DESC LIMIT :limit
        """
    return rows(connection, query, limit=limit, before=before)[::-1]


def find_change(connection: Connection, number: int | None) -> Row[Any] | None:
    """The change with this number or, with none, the last that has not been undone."""
    query = f"""
        SELECT * FROM change WHERE coalesce(id = :id, undone_at IS NULL) AND {_IS_LISTED}
        ORDER BY id DESC LIMIT 1
        """
    return first_row(connection, query, id=number)


def later_changes(connection: Connection, number: int) -> Sequence[Row[Any]]:
    """The changes in force that depend on this one, directly or through others, newest first."""
    query = """
        WITH RECURSIVE needing AS (
            SELECT CAST(:id AS int) AS id
            UNION SELECT change_id FROM dependency JOIN needing ON needs_id = needing.id
            JOIN change ON change.id = change_id WHERE undone_at IS NULL
        )
        SELECT * FROM change JOIN needing USING (id) WHERE id <> :id ORDER BY id DESC
        """
    return rows(connection, query, id=number)

"""The imports, edits and undos that a run has not taken in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from db.engine.connection import FARMS, Connection, Row, execute, rows, scalar
from db.engine.locks import share_edit_lock
from db.queries.inputs.batches import NOTES


class Watermark(NamedTuple):
    """The newest batch and change at some moment."""

    batch_id: int
    change_id: int


def take_watermark(connection: Connection) -> Watermark:
    """Once any edit under way is stored."""
    share_edit_lock(connection)
    query = "SELECT (SELECT coalesce(max(id), 0) FROM batch), (SELECT coalesce(max(id), 0) FROM change)"
    return Watermark(*rows(connection, query)[0])


def record_edits_read(connection: Connection, run_id: int) -> None:
    """Note that a run takes in all that was stored up to now. Call it after `take_watermark`."""
    execute(connection, "UPDATE run SET edits_read_at = clock_timestamp() WHERE id = :id", id=run_id)


def batches_after(connection: Connection, watermark: Watermark) -> Sequence[Row[Any]]:
    """`id`, `kind`, `first_known_on` and whether it `is_edit`, oldest first, without scouts' notes.

    A run may add a batch to an earlier change, which is no new edit.
    """
    query = """
        SELECT id, kind, first_known_on, coalesce(change_id > :change_id, kind = 'undo') AS is_edit
        FROM batch WHERE id > :batch_id AND kind <> :notes ORDER BY id
        """
    return rows(connection, query, notes=NOTES, **watermark._asdict())


def count_unread_edits(connection: Connection) -> int:
    """The changes made or undone since the last weekly run that got to its end read them. 0 before any run.

    Left out are those that were both, scouts' notes, and what a limited account may not see.
    """
    query = f"""
        WITH last AS (
            SELECT max(coalesce(edits_read_at, started_at)) AS read_at FROM run
            WHERE flow = 'weekly' AND stamp IS NOT NULL AND finished_at IS NOT NULL AND NOT stopped
        )
        SELECT count(*) FROM change, last
        WHERE (made_at > read_at) <> coalesce(undone_at > read_at, false)
          AND ({FARMS} IS NULL OR farm_ids <@ {FARMS})
          AND id NOT IN (
              SELECT change_id FROM batch WHERE change_id IS NOT NULL GROUP BY 1 HAVING every(kind = :notes))
        """
    return int(scalar(connection, query, notes=NOTES))

"""Every stored input belongs to a batch, which says where it came from and when."""

from collections.abc import Sequence
from datetime import date

from db.engine.connection import Connection, insert, scalar

NOTES = "notes"
"""The kind of batch that holds a scout's note without damage. No forecast, alert or model depends on it."""


def add_batch(
    connection: Connection,
    kind: str,
    source: str,
    first_known_on: date = date.min,
    *,
    layout_id: int | None = None,
    scene_ids: Sequence[int] = (),
) -> int:
    """Record a batch and give its id. Forecasts from `first_known_on` on are redone, so add no empty one."""
    return insert(
        connection,
        "batch",
        kind=kind,
        source=source,
        first_known_on=first_known_on,
        layout_id=layout_id,
        scene_ids=list(scene_ids),
    )


def last_batch(connection: Connection, day: date) -> int | None:
    """The newest batch that holds anything known on `day`."""
    return scalar(connection, "SELECT max(id) FROM batch WHERE first_known_on <= :day", day=day)

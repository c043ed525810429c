"""A cache of the inputs that every run reads. A pack is an Arrow table, much quicker to read than its rows.

Observations are only added, so their packs stay valid and later batches make further packs. Triggers drop the
packs that any other change outdates. Backups leave packs out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from db.engine.connection import Connection, driver, execute, is_limited
from db.engine.copy import read_frame
from yieldops.common.hashes import content_hash

ROWS_PER_PACK = 1_000_000
_NO_YEAR = 0
"""The year of the packs that the triggers on `season`, `yield` and `feature` drop."""


class PackKey(NamedTuple):
    subject: str
    year: int
    digest: str
    """A hash of whatever else decides which rows belong."""


def packed(
    connection: Connection, key: PackKey, through: int, read_after: Callable[[int], pa.Table | None]
) -> list[pa.Table]:
    """The cached tables, and `read_after` their last batch, which is cached as complete up to `through`."""
    tables, last = _unpack(connection, key)
    if (new := read_after(last)) is None:
        return tables
    _pack(connection, key, through, new)
    return [*tables, new]


def read_records(connection: Connection, subject: str, query: str, **values: Any) -> pd.DataFrame:
    """As `read_frame`, but cached until a season, yield or feature changes."""
    key = PackKey(subject, _NO_YEAR, content_hash(query, values))
    tables, _ = _unpack(connection, key)
    if tables:
        return pa.concat_tables(tables).to_pandas()
    frame = read_frame(connection, query, **values)
    _pack(connection, key, 0, pa.Table.from_pandas(frame))
    return frame


def _unpack(connection: Connection, key: PackKey) -> tuple[list[pa.Table], int]:
    """The valid packs, and their last batch. Locks the cache until the transaction ends."""
    if is_limited(connection):  # A pack is of all farms.
        return [], 0
    execute(connection, "LOCK TABLE pack IN EXCLUSIVE MODE")
    of_subject = "FROM pack WHERE subject = %s AND year = %s"
    with driver(connection).cursor(binary=True) as cursor:
        cursor.execute(f"DELETE {of_subject} AND digest <> %s", key)
        stored = cursor.execute(f"SELECT through_batch, arrow {of_subject} ORDER BY id", key[:2]).fetchall()
    return [feather.read_table(pa.BufferReader(arrow)) for _, arrow in stored], stored[-1][0] if stored else 0


def _pack(connection: Connection, key: PackKey, through: int, table: pa.Table) -> None:
    if is_limited(connection):
        return
    for start in range(0, max(len(table), 1), ROWS_PER_PACK):
        buffer = pa.BufferOutputStream()
        feather.write_feather(table.slice(start, ROWS_PER_PACK), buffer, "lz4")
        driver(connection).execute(
            "INSERT INTO pack (subject, year, digest, through_batch, arrow) VALUES (%s, %s, %s, %s, %s)",
            (*key, through, buffer.getvalue().to_pybytes()),
        )

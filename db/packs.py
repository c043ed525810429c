"""A group's observations of one season, kept packed: rows come from PostGIS many times more slowly.

Observations are only ever added, so a pack stays true and later batches make further packs. They are
a cache: backups leave them out, and editing `observation` by hand empties them.
"""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
from pyarrow import feather

from db.connection import Connection, driver, execute

ROWS_PER_PACK = 1_000_000


class PackKey(NamedTuple):
    subject: str
    year: int
    digest: str
    """Of whatever else decides which rows belong."""


def packed(
    connection: Connection, key: PackKey, through: int, read_after: Callable[[int], pa.Table | None]
) -> list[pa.Table]:
    """The stored packs, then what `read_after` their last batch gives. That is stored up to `through`."""
    execute(connection, "LOCK TABLE observation_pack IN EXCLUSIVE MODE")
    of_season = "FROM observation_pack WHERE subject = %s AND year = %s"
    with driver(connection).cursor(binary=True) as cursor:
        cursor.execute(f"DELETE {of_season} AND digest <> %s", key)
        stored = cursor.execute(f"SELECT through_batch, arrow {of_season} ORDER BY id", key[:2]).fetchall()
        tables = [feather.read_table(pa.BufferReader(arrow)) for _, arrow in stored]
        if (new := read_after(stored[-1][0] if stored else 0)) is None:
            return tables
        for start in range(0, max(len(new), 1), ROWS_PER_PACK):
            buffer = pa.BufferOutputStream()
            feather.write_feather(new.slice(start, ROWS_PER_PACK), buffer, "lz4")
            cursor.execute(
                "INSERT INTO observation_pack (subject, year, digest, through_batch, arrow) "
                "VALUES (%s, %s, %s, %s, %s)",
                (*key, through, buffer.getvalue().to_pybytes()),
            )
    return [*tables, new]

"""A cache of what every run reads. A pack is an Arrow table, much quicker to read than its rows.

Observations are only added, so their packs stay valid and later batches make further packs. Triggers drop the
packs that any other change outdates. Backups leave packs out.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from db.engine.connection import Connection, driver, execute, is_limited, scalar
from db.engine.copy import read_frame
from yieldops.common.hashes import content_hash

ROWS_PER_PACK = 1_000_000
_NO_YEAR = 0
"""The year of the packs that the triggers on `season`, `yield` and `feature` drop."""
_PAST = -1
"""The year of the packs that are made from all earlier seasons."""

Part: TypeAlias = pd.DataFrame | np.ndarray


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


def past_key(subject: str, *determinants: object) -> PackKey:
    """The key of something made from earlier seasons. A subject holds one version at a time."""
    return PackKey(subject, _PAST, content_hash(*determinants))


def is_cached(connection: Connection, key: PackKey) -> bool:
    query = "SELECT true FROM pack WHERE (subject, year, digest) = (:subject, :year, :digest) LIMIT 1"
    return bool(scalar(connection, query, **key._asdict()))


def read_parts(connection: Connection, key: PackKey) -> list[Any]:
    """What `write_parts` has cached, if anything."""
    return [
        table[0].to_numpy().reshape(json.loads(table.schema.metadata[b"shape"]))
        if b"shape" in table.schema.metadata
        else table.to_pandas()
        for table in _unpack(connection, key)[0]
    ]


def write_parts(connection: Connection, key: PackKey, parts: Iterable[Part]) -> None:
    execute(connection, "DELETE FROM pack WHERE (subject, year) = (:subject, :year)", **key._asdict())
    for part in parts:
        if isinstance(part, np.ndarray):
            table = pa.table({"values": part.ravel()}, metadata={"shape": json.dumps(part.shape)})
        else:
            table = pa.Table.from_pandas(part)
        _insert(connection, key, 0, table)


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
        _insert(connection, key, through, table.slice(start, ROWS_PER_PACK))


def _insert(connection: Connection, key: PackKey, through: int, table: pa.Table) -> None:
    buffer = pa.BufferOutputStream()
    feather.write_feather(table, buffer, "lz4", chunksize=max(len(table), 1))
    driver(connection).execute(
        "INSERT INTO pack (subject, year, digest, through_batch, arrow) VALUES (%s, %s, %s, %s, %s)",
        (*key, through, buffer.getvalue().to_pybytes()),
    )

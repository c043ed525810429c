"""Whether the observations and the weather of earlier seasons have changed, without reading them again."""

from datetime import date

import pandas as pd
import pyarrow as pa

from db.engine.connection import Connection, scalar
from db.engine.copy import read_frame
from db.queries.inputs.batches import last_batch
from db.queries.inputs.packs import packed, past_key
from db.queries.inputs.units import read_descent
from yieldops.common.hashes import content_hash

_NEW_AND_PAST = "batch_id > :after AND batch_id <= :through AND date < :start"
_COUNTS = f"""
    SELECT known_on, max(batch_id) AS batch_id, count(*) AS rows FROM (
        SELECT known_on, batch_id FROM observation
        WHERE {_NEW_AND_PAST} AND unit_id = ANY(CAST(:units AS int[]))
        UNION ALL
        SELECT known_on, batch_id FROM weather WHERE {_NEW_AND_PAST} AND cell_id = ANY(CAST(:cells AS int[]))
    ) AS past GROUP BY known_on
    """
_SCHEMA = pa.schema({"known_on": pa.timestamp("us"), "batch_id": pa.int64(), "rows": pa.int64()})


def past_version(connection: Connection, name: str, units: pd.DataFrame, start: date, day: date) -> str:
    """Changes with the units' observations and weather before `start`, as known on `day`.

    Rows are only added, except by an undo, so each batch is counted once. The counts are cached under `name`.
    """
    ids = [*units["id"].tolist(), *read_descent(connection, units["id"])["ancestor_id"].tolist()]
    cells = sorted(
        {int(cell) for column in ("cell_id", "grid_id") for cell in units[column].dropna().unique()}
    )
    scope = content_hash(ids, cells, start, scalar(connection, "SELECT max(undone_at) FROM change"))
    through = last_batch(connection, date.max) or 0

    def count_after(after: int) -> pa.Table | None:
        if after >= through:
            return None
        new = read_frame(
            connection, _COUNTS, after=after, through=through, start=start, units=ids, cells=cells
        )
        return pa.Table.from_pandas(new, _SCHEMA, preserve_index=False)

    tables = packed(connection, past_key(f"counts of {name}", scope), through, count_after)
    counts = pa.concat_tables([_SCHEMA.empty_table(), *tables]).to_pandas()
    known = counts[counts["known_on"] <= pd.Timestamp(day)]
    return content_hash(scope, known["batch_id"].max(), known["rows"].sum())

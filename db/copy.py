"""Whole tables in and out, through COPY."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql
from pyarrow import csv
from sqlalchemy import text

from db.connection import Connection, driver, execute

ROWS_PER_CHUNK = 100_000

_ARROW_TYPES = {
    psycopg.postgres.types[name].oid: arrow_type
    for arrow_type, names in (
        (pa.bool_(), ("bool",)),
        (pa.int64(), ("int2", "int4", "int8")),
        (pa.float32(), ("float4",)),
        (pa.float64(), ("float8", "numeric")),
        (pa.timestamp("us"), ("date",)),
        (pa.timestamp("us", "UTC"), ("timestamptz",)),
    )
    for name in names
}


def read_frame(connection: Connection, query: str, **values: Any) -> pd.DataFrame:
    """The result of a query with `:name` parameters. Dates are datetime64; geometries are hex WKB."""
    with psycopg.ClientCursor(driver(connection)) as cursor:
        filled = cursor.mogrify(str(text(query).compile(connection)), values)
        columns = cursor.execute(f"SELECT * FROM ({filled}) AS result LIMIT 0").description or []
        buffer = io.BytesIO()
        with cursor.copy(f"COPY ({filled}) TO STDOUT (FORMAT csv, HEADER, NULL '\\N')") as copy:
            buffer.writelines(copy)
    return csv.read_csv(
        pa.BufferReader(buffer.getbuffer()),
        csv.ReadOptions(block_size=1 << 26),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types={column.name: _ARROW_TYPES.get(column.type_code, pa.string()) for column in columns},
            null_values=["\\N"],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    ).to_pandas()


def copy_frame(connection: Connection, table: str, frame: pd.DataFrame, **arrays: pd.DataFrame) -> None:
    """Append a frame's columns to a table, with NaN as NULL. Each of `arrays` fills one array column.

    A geometry column is given as hex WKB, from `shapely.to_wkb(shapes, hex=True)`.
    """
    names = sql.SQL(", ").join(map(sql.Identifier, [*frame.columns, *arrays]))
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(sql.Identifier(table), names)
    with driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
        for start in range(0, len(frame), ROWS_PER_CHUNK):
            part = slice(start, start + ROWS_PER_CHUNK)
            chunk = pa.Table.from_pandas(frame.iloc[part], preserve_index=False)
            for name, members in arrays.items():
                chunk = chunk.append_column(name, _array_literals(members.iloc[part].to_numpy()))
            buffer = io.BytesIO()
            csv.write_csv(chunk, buffer, csv.WriteOptions(include_header=False))
            copy.write(buffer.getbuffer())


def stage(connection: Connection, columns: str, frame: pd.DataFrame, **arrays: pd.DataFrame) -> None:
    """Load the temporary table `staged`, declared by `columns`, for the statements that follow."""
    execute(connection, "DROP TABLE IF EXISTS pg_temp.staged")
    execute(connection, f"CREATE TEMPORARY TABLE staged ({columns}) ON COMMIT DROP")
    copy_frame(connection, "staged", frame, **arrays)
    execute(connection, "ANALYZE staged")


def ensure_partitions(
    connection: Connection, table: str, years: Sequence[int], *, dated: bool = False
) -> None:
    """Give a table partitioned by year, or by date, a partition for each of `years`."""
    for year in sorted(set(map(int, years))):
        low, high = (f"'{bound:04}-01-01'" if dated else bound for bound in (year, year + 1))
        execute(
            connection,
            f"CREATE TABLE IF NOT EXISTS {table}_{year} PARTITION OF {table} "
            f"FOR VALUES FROM ({low}) TO ({high})",
        )


def _array_literals(matrix: np.ndarray) -> pa.Array:
    count, width = matrix.shape
    members = pa.array(matrix.ravel(), from_pandas=True).cast(pa.string()).fill_null("NULL")
    lists = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * width, members)
    return pc.binary_join_element_wise("{", pc.binary_join(lists, ","), "}", "")

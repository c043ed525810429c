"""Whole tables in and out, through COPY."""

import io
from collections.abc import Iterable
from typing import Any

import pandas as pd
import psycopg
import pyarrow as pa
from psycopg import sql
from pyarrow import csv
from sqlalchemy import text

from db.engine import binary_copy as binary
from db.engine.connection import SCHEMA, Connection, driver, execute, is_limited
from yieldops.common.arrow import arrow_reader
from yieldops.errors import RejectedValueError

ANALYZE_FROM_ROWS = 300
ROWS_PER_CHUNK = 50_000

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
        arrow_reader(buffer.getbuffer()),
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

    A geometry column is given as WKB, and a JSON column as text.
    """
    if not is_limited(connection):
        return _copy(connection, table, frame, arrays)
    # COPY cannot fill a view.
    names = sql.SQL(", ").join(map(sql.Identifier, [*frame.columns, *arrays]))
    parts, session = {"names": names, "table": sql.Identifier(table)}, driver(connection)
    create = "CREATE TEMPORARY TABLE copied AS SELECT {names} FROM {table} WITH NO DATA"
    session.execute(sql.SQL(create).format(**parts))
    _copy(connection, "copied", frame, arrays)
    session.execute(sql.SQL("INSERT INTO {table} ({names}) TABLE copied; DROP TABLE copied").format(**parts))


def _copy(connection: Connection, table: str, frame: pd.DataFrame, arrays: dict[str, pd.DataFrame]) -> None:
    names = sql.SQL(", ").join(map(sql.Identifier, [*frame.columns, *arrays]))
    with driver(connection).cursor() as cursor:
        empty = sql.SQL("SELECT {} FROM {} LIMIT 0").format(names, sql.Identifier(table))
        columns = {column.name: column for column in cursor.execute(empty, prepare=False).description or []}
        statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(sql.Identifier(table), names)
        with cursor.copy(statement) as copy:
            copy.write(binary.HEADER)
            for start in range(0, len(frame), ROWS_PER_CHUNK):
                part = slice(start, start + ROWS_PER_CHUNK)
                chunk = pa.Table.from_pandas(frame.iloc[part], preserve_index=False, nthreads=1)
                try:
                    fields = [
                        binary.encode_column(chunk[name].combine_chunks(), columns[name]) for name in frame
                    ]
                except pa.ArrowInvalid as error:
                    raise RejectedValueError(f"database: a value does not fit in {table}: {error}") from error
                for name, members in arrays.items():
                    fields.append(binary.encode_matrix(members.iloc[part].to_numpy(), columns[name]))
                copy.write(binary.encode_rows(fields))
            copy.write(binary.TRAILER)


def stage(connection: Connection, columns: str, frame: pd.DataFrame, **arrays: pd.DataFrame) -> None:
    """Load the temporary table `staged`, declared by `columns`, for the statements that follow."""
    execute(connection, "DROP TABLE IF EXISTS pg_temp.staged")
    execute(connection, f"CREATE TEMPORARY TABLE staged ({columns}) ON COMMIT DROP")
    _copy(connection, "staged", frame, arrays)
    # Statistics of shapes are slow to gather, and no plan needs them.
    plain = (f'"{name}"' for name in frame if name != "geometry")
    execute(connection, f"ANALYZE staged ({', '.join(plain)})")


def analyze(connection: Connection, new_rows: int, *tables: str) -> None:
    """After many new rows, refresh the planner's statistics, or the next joins can take minutes."""
    if new_rows >= ANALYZE_FROM_ROWS:
        execute(connection, f"ANALYZE {', '.join(f'{SCHEMA}.{table}' for table in tables)}")


def ensure_partitions(
    connection: Connection, table: str, years: Iterable[int], *, dated: bool = False
) -> None:
    """Give a table partitioned by year, or by date, a partition for each of `years`."""
    for year in sorted(set(map(int, years))):
        low, high = (f"'{bound:04}-01-01'" if dated else bound for bound in (year, year + 1))
        bounds = f"FOR VALUES FROM ({low}) TO ({high})"
        whole = f"{SCHEMA}.{table}"
        execute(connection, f"CREATE TABLE IF NOT EXISTS {whole}_{year} PARTITION OF {whole} {bounds}")

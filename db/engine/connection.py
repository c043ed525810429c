"""Reaching PostGIS. This module loads quickly: it imports neither pandas nor the table definitions."""

import os
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Connection, Engine, Row, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from db.admin.embedded import EmbeddedServer
from yieldops.errors import DatabaseError, InputError, RejectedValueError

SCHEMA, LIMITED_SCHEMA = "yieldops", "yieldops_limited"
FARMS = "CAST(nullif(current_setting('yieldops.farms', true), '') AS int[])"
"""SQL for the ids of the farms that a transaction is limited to. NULL without a limit."""
URL_VARIABLE = "YIELDOPS_DATABASE_URL"
BEYOND_LIMIT = "this would change something outside your own farms, which needs an account with all farms"

# A server that vanishes is noticed within two minutes, however long a healthy query takes.
_TIMEOUTS = {"connect_timeout": 15, "keepalives_idle": 60, "keepalives_interval": 10, "keepalives_count": 6}


class Database:
    """The user's PostGIS where one is named, or else the home's embedded server."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.engine = self._pool(SCHEMA)

    def _pool(self, schema: str) -> Engine:
        engine = create_engine(
            self.url.set(drivername="postgresql+psycopg"),
            connect_args=_TIMEOUTS | {"application_name": "yieldops"},
            hide_parameters=True,
            pool_pre_ping=True,
            execution_options={"is_limited": schema == LIMITED_SCHEMA},
        )
        event.listen(engine, "connect", partial(_prepare_session, schema), insert=True)
        weakref.finalize(self, engine.dispose)  # psycopg warns of a connection that is dropped open.
        return engine

    @cached_property
    def limited_engine(self) -> Engine:
        """Its connections see only the views of `db.admin.farm_limit`."""
        return self._pool(LIMITED_SCHEMA)

    @classmethod
    def of_home(cls, home: Path) -> "Database":
        address = os.environ.get(URL_VARIABLE)
        return cls(parse_url(address) if address else EmbeddedServer(home).start())

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All of the block is stored, or none of it."""
        with database_errors(), self.engine.begin() as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()
        self.limited_engine.dispose()


class LimitedDatabase(Database):
    """A database as if it held only some farms."""

    def __init__(self, whole: Database, farm_ids: Sequence[int]) -> None:
        self.url, self.engine = whole.url, whole.limited_engine
        self._farms = ",".join(str(int(farm)) for farm in farm_ids)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with super().transaction() as connection:
                # A plan that a trigger has kept holds the farms of an earlier transaction.
                execute(connection, f"DISCARD PLANS; SET LOCAL yieldops.farms = '{{{self._farms}}}'")
                yield connection
        except RejectedValueError as error:
            # A region that it may not add gets the same answer whether or not its id is in use.
            if "unit_key_key" in str(error):
                raise InputError(BEYOND_LIMIT) from error
            raise


def is_limited(connection: Connection) -> bool:
    return bool(connection.get_execution_options().get("is_limited"))


@contextmanager
def past_farm_limit(connection: Connection) -> Iterator[None]:
    """Let a block see every farm. Only what is safe to show may leave it, such as a median."""
    path = scalar(connection, "SHOW search_path") if is_limited(connection) else None
    set_path = "SELECT set_config('search_path', :path, true)"
    if path:
        execute(connection, set_path, path=path.replace(LIMITED_SCHEMA, SCHEMA, 1))
    try:
        yield
    finally:
        if path and driver(connection).info.transaction_status != TransactionStatus.INERROR:
            execute(connection, set_path, path=path)


def parse_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql") or "@" in (url.host or ""):
        raise InputError(
            f"{URL_VARIABLE} must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
            "with any @ in the password written as %40"
        )
    return url.set(drivername="postgresql")


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn a driver's error into a `DatabaseError` with the server's message, without the statement."""
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if isinstance(cause, psycopg.errors.WithCheckOptionViolation):
            raise InputError(BEYOND_LIMIT) from error
        kind = (
            RejectedValueError
            if isinstance(cause, psycopg.DataError | psycopg.IntegrityError)
            else DatabaseError
        )
        raise kind(f"database: {str(cause).strip().splitlines()[0]}") from error


def _prepare_session(schema: str, connection: psycopg.Connection, _record: object) -> None:
    """Find PostGIS in whichever schema it was installed."""
    connection.execute(
        f"""
        SELECT set_config('search_path', '{schema},' || coalesce(
                   (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis'),
                   'public'), false),
               set_config('DateStyle', 'ISO', false), set_config('extra_float_digits', '1', false)
        """
    )
    if schema == LIMITED_SCHEMA:
        # Each plan is for one account's farms, so none is kept.
        connection.prepare_threshold = None
        connection.execute("SET jit = off")
    connection.commit()


def driver(connection: Connection) -> psycopg.Connection:
    """The psycopg connection of the same transaction, for what SQLAlchemy does not offer."""
    return cast(psycopg.Connection, connection.connection.driver_connection)


def execute(connection: Connection, statement: str, **values: Any) -> int:
    """Run a statement with `:name` parameters, and count the rows it changed."""
    return connection.execute(text(statement), values).rowcount


def rows(connection: Connection, query: str, **values: Any) -> Sequence[Any]:
    return connection.execute(text(query), values).all()


def column(connection: Connection, query: str, **values: Any) -> list[Any]:
    """The first value of each row."""
    return list(connection.scalars(text(query), values))


def first_row(connection: Connection, query: str, **values: Any) -> Row[Any] | None:
    return connection.execute(text(query), values).first()


def scalar(connection: Connection, query: str, **values: Any) -> Any:
    """The first value of the first row, or None."""
    return connection.execute(text(query), values).scalar()


def insert(connection: Connection, table: str, on_conflict: str = "", /, **values: Any) -> Any:
    """Add a row with these columns, and give its id; None if the clause `on_conflict` left it out."""
    names, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
    statement = f"INSERT INTO {table} ({names}) VALUES ({marks}) {on_conflict} RETURNING id"
    return scalar(connection, statement, **values)

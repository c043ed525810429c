"""Storing and reading forecasts. An issue is one group's forecasts for one week, stored together.

Its `stamp` is a hash of its inputs, and its `digest` a hash of its forecasts, empty if it has none.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from db.engine.connection import Connection, Row, execute, first_row, rows, scalar
from db.engine.copy import analyze, copy_frame, ensure_partitions, read_frame
from db.queries.forecasts.models import ModelKey
from db.queries.inputs.layouts import layout_id
from db.queries.records.undo import OUTDATED
from db.queries.revisions import latest_issued
from db.tables.forecasts import forecast
from yieldops.models.forecast.forecasts import Forecasts

_OF_WEEK = "calendar = :calendar AND kind = :kind AND as_of = :as_of"


class ForecastBatch(NamedTuple):
    """One model's forecasts and their features. `context` fills the forecast table's other columns."""

    model_id: int
    snapshot: pd.DataFrame
    forecasts: Forecasts
    context: pd.DataFrame


def newest_issue(connection: Connection, key: ModelKey) -> Row[Any] | None:
    query = f"SELECT id, stamp, digest, live FROM standing_issue WHERE {_OF_WEEK}"
    return first_row(connection, query, **asdict(key))


def set_issue_input_hash(
    connection: Connection, issue_id: int, input_hash: str, *, preliminary: bool
) -> None:
    """Record that newer inputs gave the same forecasts, so that they are not computed again."""
    query = "UPDATE issue SET stamp = :stamp, preliminary = preliminary AND :preliminary WHERE id = :id"
    execute(connection, query, id=issue_id, stamp=input_hash, preliminary=preliminary)


def add_issue(
    connection: Connection,
    key: ModelKey,
    batches: Iterable[ForecastBatch],
    *,
    input_hash: str,
    forecasts_hash: str,
    live: bool,
    run_id: int,
    last_batch_id: int | None,
    preliminary: bool = False,
) -> int:
    """Store a week's forecasts for a group, and count them. They supersede its earlier issue."""
    issue_id = scalar(
        connection,
        """
        INSERT INTO issue (calendar, kind, crop, season, year, as_of, stamp, digest, live, run_id,
                           last_batch_id, preliminary)
        VALUES (:calendar, :kind, :crop, :season, :year, :as_of, :stamp, :digest, :live, :run_id, :batch_id,
                :preliminary)
        RETURNING id
        """,
        **asdict(key),
        stamp=input_hash,
        digest=forecasts_hash,
        live=live,
        run_id=run_id,
        batch_id=last_batch_id,
        preliminary=preliminary,
    )
    for table in ("snapshot", "forecast"):
        ensure_partitions(connection, table, [key.year])
    stored = 0
    for model_id, snapshot, forecasts, context in batches:
        stored += len(snapshot)
        keys = pd.DataFrame({"id": _new_ids(connection, len(snapshot)), "year": key.year}, snapshot.index)
        names = layout_id(connection, snapshot.columns)
        copy_frame(connection, "snapshot", keys.assign(layout_id=names), numbers=snapshot)
        arrays = {"quantiles_kg_ha": forecasts.quantiles, "drivers_kg_ha": forecasts.contributions}
        if forecasts.details is not None:
            arrays["details_kg_ha"] = forecasts.details
            keys["details_layout_id"] = layout_id(connection, forecasts.details.columns)
        numbers = forecasts.table[[name for name in forecasts.table if name in forecast.c]]
        copy_frame(
            connection,
            "forecast",
            keys.join([numbers, context]).assign(
                issue_id=issue_id,
                model_id=model_id,
                crop=key.crop,
                season=key.season,
                as_of=key.as_of,
                drivers_layout_id=layout_id(connection, forecasts.contributions.columns),
            ),
            **{name: table.loc[snapshot.index] for name, table in arrays.items()},
        )
    analyze(connection, stored, "issue", f"forecast_{key.year} (issue_id, unit_id)")
    return stored


def _new_ids(connection: Connection, count: int) -> np.ndarray:
    """A block of ids. The run lock keeps anyone else from drawing meanwhile."""
    last = scalar(
        connection, "SELECT setval('forecast_id_seq', nextval('forecast_id_seq') + :n - 1)", n=count
    )
    return np.arange(last - count + 1, last + 1)


def withdraw_forecasts(connection: Connection, run_id: int, calendar: str, kind: str, year: int) -> None:
    """Supersede a season's forecasts with empty issues, when no unit turns out to grow it."""
    execute(
        connection,
        """
        INSERT INTO issue (calendar, kind, crop, season, year, as_of, stamp, digest, live, run_id)
        SELECT calendar, kind, crop, season, year, as_of, '', '', false, :run_id FROM standing_issue
        WHERE calendar = :calendar AND kind = :kind AND year = :year AND digest <> ''
        """,
        run_id=run_id,
        calendar=calendar,
        kind=kind,
        year=year,
    )


def issued_seasons(connection: Connection) -> Sequence[Row[Any]]:
    """Each season of a group that has forecasts, with the `first_day` they were made for."""
    season = "calendar, kind, crop, season, year"
    query = f"SELECT {season}, min(as_of) AS first_day FROM standing_issue WHERE digest <> ''"
    return rows(connection, f"{query} GROUP BY {season}")


def outdated_days(connection: Connection, calendar: str, day: date) -> list[date]:
    """The weeks up to `day` whose forecasts were made from data since corrected or taken back."""
    query = """
        SELECT DISTINCT as_of FROM standing_issue
        WHERE calendar = :calendar AND as_of <= :day AND stamp = :stamp
        """
    return [row.as_of for row in rows(connection, query, calendar=calendar, day=day, stamp=OUTDATED)]


def newest_issues(connection: Connection, day: date) -> Sequence[Row[Any]]:
    """For each group, the last issue that has forecasts as of `day` or before."""
    newest = latest_issued("standing_issue", "calendar, kind", ":day", "digest <> ''")
    return rows(connection, f"SELECT id, calendar, kind, year, as_of FROM {newest} AS newest", day=day)


def forecast_unit_ids(connection: Connection, calendar: str, kind: str, day: date) -> pd.Series:
    """The ids of the units that have a forecast for a week."""
    query = f"SELECT unit_id FROM forecast WHERE issue_id = (SELECT id FROM standing_issue WHERE {_OF_WEEK})"
    return read_frame(connection, query, calendar=calendar, kind=kind, as_of=day)["unit_id"]


def forecast_with_evidence(connection: Connection, forecast_id: int) -> Row[Any] | None:
    """A stored forecast, with its snapshot's `names` and `numbers` and its model's `artifact`."""
    query = """
        SELECT f.*, u.key AS unit, layout.names, s.numbers, m.artifact, m.learner, r.code_version
        FROM forecast f
        JOIN snapshot s USING (id, year)
        JOIN layout ON layout.id = s.layout_id
        JOIN model m ON m.id = f.model_id
        JOIN every_unit u ON u.id = f.unit_id
        JOIN issue i ON i.id = f.issue_id
        JOIN run r ON r.id = i.run_id
        WHERE f.id = :id
        """
    return first_row(connection, query, id=forecast_id)

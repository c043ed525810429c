"""Stores tables of inputs. Each function takes rows with a `unit_id`, stores what is new, and counts it."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from db.batches import add_batch
from db.connection import Connection, execute
from db.copy import copy_by_date, copy_frame, read_frame, stage
from db.layouts import layout_id, layouts, member_columns
from yieldops.files.revisions import new_revisions, new_seasons, replacements
from yieldops.models.outliers import flag_outliers
from yieldops.season.inputs import WEATHER_COLUMNS

IMPORTED = "imported"
SEASON_KEY = ["unit_id", "crop", "year", "season"]
_OBSERVED = ["unit_id", "date", "sensor"]
_QUALITY = ["clear_fraction", "pixels", "note"]
_OF_UNITS = "unit_id IN (SELECT unnest(CAST(:ids AS int[])))"


def store_seasons(connection: Connection, rows: pd.DataFrame, source: str) -> int:
    """Seasons that the user gives. `rows` also has each unit's `kind`."""
    stored = read_frame(
        connection,
        f"""
        SELECT unit_id, crop, year, season, sown_on, harvested_on, batch_id FROM season
        WHERE source = 'given' AND {_OF_UNITS} ORDER BY batch_id
        """,
        ids=_ids(rows),
    )
    columns = [*SEASON_KEY, "sown_on", "harvested_on"]
    new = new_seasons(rows[[*columns, "kind"]], stored)[columns]
    if len(new):
        batch = add_batch(connection, "seasons", source)
        copy_frame(connection, "season", new.assign(source="given", batch_id=batch))
    return len(new)


def yield_dates(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """By season of these units: `harvested_on`, and `last_known_on` of the yield that is stored."""
    return read_frame(
        connection,
        f"""
        SELECT unit_id, crop, year, season, harvested_on, last_known_on
        FROM (
            SELECT DISTINCT ON (unit_id, crop, year, season) unit_id, crop, year, season, harvested_on
            FROM season WHERE source = 'given' AND {_OF_UNITS}
            ORDER BY unit_id, crop, year, season, batch_id DESC
        ) AS given FULL JOIN (
            SELECT unit_id, crop, year, season, max(known_on) AS last_known_on
            FROM yield WHERE {_OF_UNITS} GROUP BY unit_id, crop, year, season
        ) AS harvest USING (unit_id, crop, year, season)
        """,
        ids=_ids(rows),
    )


def _stored_yields(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """Every revision of the yields of the units in `rows`, in the order of recording."""
    return read_frame(
        connection,
        f"""
        SELECT unit_id, crop, year, season, known_on, yield_kg_ha, harvested_ha FROM yield
        WHERE {_OF_UNITS} ORDER BY batch_id
        """,
        ids=_ids(rows),
    )


def store_yields(connection: Connection, rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Gives the rows that were stored, each marked as an `outlier` or not."""
    stored = _stored_yields(connection, rows)
    new = new_revisions(rows[stored.columns], stored, SEASON_KEY).reset_index(drop=True)
    history = pd.concat([stored.drop_duplicates(SEASON_KEY, keep="last"), new], keys=["old", "new"])
    outlier = pd.Series(False, history.index)
    for _, harvests in history.rename(columns={"unit_id": "unit"}).groupby(["crop", "season"]):
        outlier[harvests.index] = flag_outliers(harvests)
    new["outlier"] = outlier.to_numpy()[len(history) - len(new) :]
    if len(new):
        batch = add_batch(connection, "yields", source, _earliest(new))
        copy_frame(connection, "yield", new.assign(batch_id=batch))
    return new


def store_weather(connection: Connection, rows: pd.DataFrame, source: str) -> int:
    """Units' own weather. Each unit gets a cell of its own, and is no longer fetched for."""
    stage(connection, "unit_id int", rows[["unit_id"]].drop_duplicates())
    execute(
        connection,
        """
        WITH cell AS (
            INSERT INTO weather_cell (key, provider, latitude, longitude)
            SELECT 'unit:' || u.key, :provider, b.latitude, b.longitude
            FROM staged s JOIN unit u ON u.id = s.unit_id LEFT JOIN boundary b ON b.id = u.boundary_id
            ON CONFLICT (key) DO NOTHING RETURNING id, key
        )
        UPDATE unit SET cell_id = cell.id FROM cell WHERE unit.key = substr(cell.key, 6)
        """,
        provider=IMPORTED,
    )
    cells = read_frame(connection, "SELECT id, cell_id FROM unit JOIN staged ON id = unit_id").set_index("id")
    stored = read_frame(
        connection,
        f"""
        SELECT cell_id, date, known_on, {", ".join(WEATHER_COLUMNS)} FROM weather
        WHERE cell_id IN (SELECT cell_id FROM unit JOIN staged ON id = unit_id)
          AND date BETWEEN :first AND :last ORDER BY batch_id
        """,
        **_span(rows),
    )
    rows = rows.assign(cell_id=rows["unit_id"].map(cells["cell_id"]))[stored.columns]
    new = new_revisions(rows.astype(dict.fromkeys(WEATHER_COLUMNS, "float32")), stored, ["cell_id", "date"])
    if len(new):
        batch = add_batch(connection, "weather", source, _earliest(new))
        copy_frame(connection, "weather", new.assign(batch_id=batch))
    return len(new)


def store_observations(connection: Connection, rows: pd.DataFrame, series: Sequence[str], source: str) -> int:
    """Rows of `date`, `known_on`, `series` and perhaps a `sensor`. They outlive any edit of a boundary."""
    unnamed = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([IMPORTED]))
    rows = rows.assign(sensor=rows["sensor"].fillna(IMPORTED) if "sensor" in rows else unnamed)
    fixed = [*_OBSERVED, "known_on", *_QUALITY]
    stored = with_members(
        connection,
        ", ".join(fixed),
        f"""observation WHERE {_OF_UNITS} AND date BETWEEN :first AND :last AND sensor = ANY(:sensors)
            AND (boundary_id IS NULL OR boundary_id IN (SELECT boundary_id FROM unit))""",
        "batch_id",
        ids=_ids(rows),
        sensors=rows["sensor"].unique().tolist(),
        **_span(rows),
    )
    rows = rows[[*rows.columns.intersection(fixed), *series]]
    small = [*series, *rows.columns.intersection(["clear_fraction"])]
    new = new_revisions(rows.astype(dict.fromkeys(small, "float32")), stored, _OBSERVED)
    if len(new):
        if "pixels" in new:
            new = new.assign(pixels=new["pixels"].round().astype("Int64"))
        _store_arrays(connection, "observation", new, fixed, source)
    return len(new)


def store_features(
    connection: Connection, rows: pd.DataFrame, names: Sequence[str], source: str, *, replace: bool
) -> int:
    """With `replace`, nothing that was stored for the rows' seasons counts any longer."""
    fixed = [*SEASON_KEY, "known_on"]
    stored = with_members(
        connection, ", ".join(fixed), f"feature WHERE {_OF_UNITS}", "batch_id", ids=_ids(rows)
    )
    rows = rows[[*fixed, *names]]
    new = replacements(rows, stored, SEASON_KEY) if replace else new_revisions(rows, stored, fixed)
    if len(new):
        _store_arrays(connection, "feature", new, fixed, source)
    return len(new)


def with_members(
    connection: Connection, columns: str, rows: str, order: str, **values: object
) -> pd.DataFrame:
    """`columns` of the rows that a FROM clause gives, followed by every member of their arrays."""
    used = layouts(connection, f"SELECT DISTINCT layout_id FROM {rows}", **values)
    members, names = member_columns(used, list(dict.fromkeys(n for layout in used.values() for n in layout)))
    found = read_frame(connection, f"SELECT {columns} {members} FROM {rows} ORDER BY {order}", **values)
    return found.rename(columns=names)


def _store_arrays(
    connection: Connection, table: str, new: pd.DataFrame, fixed: list[str], source: str
) -> None:
    members = new.drop(columns=fixed, errors="ignore")
    if members.notna().any(axis=None):  # Rows that only erase still need a member.
        members = members.dropna(axis=1, how="all")
    layout = layout_id(connection, members.columns)
    batch = add_batch(connection, f"{table}s", source, _earliest(new), layout_id=layout)
    plain = new[new.columns.intersection(fixed)].assign(layout_id=layout, batch_id=batch)
    (copy_by_date if "date" in new else copy_frame)(connection, table, plain, numbers=members)
    execute(connection, f"ANALYZE {table}")


def _ids(rows: pd.DataFrame) -> list[int]:
    return rows["unit_id"].unique().tolist()


def _span(rows: pd.DataFrame) -> dict[str, date]:
    return {"first": rows["date"].min().date(), "last": rows["date"].max().date()}


def _earliest(rows: pd.DataFrame) -> date:
    return rows["known_on"].min().date()

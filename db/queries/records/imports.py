"""Stores seasons, yields and events. Each function takes rows with a `unit_id`, and stores what is new."""

from dataclasses import replace
from datetime import date

import pandas as pd

from db.engine.connection import Connection, execute
from db.engine.copy import analyze, copy_frame, read_frame, stage
from db.queries.inputs.batches import add_batch
from db.queries.inputs.units import read_descent
from db.queries.records.changes import depend_on, depend_on_batches
from yieldops.files.revisions import (
    SEASON_DETAILS,
    YIELD_KEY,
    YIELD_VALUES,
    Outcome,
    new_revisions,
    new_seasons,
    new_yields,
    outcome_of,
)
from yieldops.season.descent import with_ancestors_crops
from yieldops.season.events import NOTE
from yieldops.season.inputs import latest_known

SEASON_KEY = ["unit_id", "crop", "year", "season"]
UNIT_SEASON = ["unit_id", "year", "season"]
"""A season, whatever its crop. A field grows one crop in each, unless it is said to grow two."""
OF_UNITS = "unit_id IN (SELECT unnest(CAST(:ids AS int[])))"
_DETAIL_TYPES = dict(zip(SEASON_DETAILS, ("datetime64[us]", "datetime64[us]", "boolean", "str"), strict=True))


def given_seasons(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """The seasons that the user has given for the units, years and season names of `rows`."""
    return _in_seasons_of(rows, _read_given(connection, unit_ids(rows)))


def inherited_seasons(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """As `given_seasons`, but those that fields take over from the ones they were split or merged from."""
    descent = read_descent(connection, unit_ids(rows))
    given = _read_given(connection, [*descent["unit_id"].tolist(), *descent["ancestor_id"].tolist()])
    found = with_ancestors_crops(given.assign(crop_source="given", owner_id=given["unit_id"]), descent)
    return _in_seasons_of(rows, found.loc[found["owner_id"] != found["unit_id"], given.columns])


def _read_given(connection: Connection, ids: list[int]) -> pd.DataFrame:
    query = f"SELECT {', '.join([*SEASON_KEY, *SEASON_DETAILS])}, batch_id FROM given_season WHERE {OF_UNITS}"
    return read_frame(connection, query, ids=ids).astype(_DETAIL_TYPES)


def _in_seasons_of(rows: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    return given.merge(rows[UNIT_SEASON].drop_duplicates().astype({"season": "str"}), on=UNIT_SEASON)


def _with_inherited(connection: Connection, rows: pd.DataFrame, *, adding: bool) -> pd.DataFrame:
    """A field's first own row of a season hides those that it took over, so it keeps what they said."""
    if (inherited := inherited_seasons(connection, rows)).empty:
        return rows
    depend_on_batches(connection, inherited.pop("batch_id").unique())
    kept = inherited if adding else inherited.merge(rows[SEASON_KEY])
    both = pd.concat([rows, kept.assign(kind="field")])
    return both.groupby(SEASON_KEY, as_index=False, sort=False).first()[rows.columns]


def store_seasons(
    connection: Connection, rows: pd.DataFrame, source: str, *, adding: bool = False
) -> Outcome:
    """`rows` also has each unit's `kind`. With `adding`, they join a field's other crops of the season."""
    columns = [*SEASON_KEY, *SEASON_DETAILS]
    stored = given_seasons(connection, rows)
    rows = rows.reindex(columns=[*columns, "kind"]).astype(_DETAIL_TYPES)
    rows = _with_inherited(connection, rows, adding=adding)
    depend_on_batches(connection, stored.pop("batch_id").unique())
    others = stored.merge(rows[SEASON_KEY], "left", indicator=True).query("_merge == 'left_only'")[columns]
    others = others.merge(rows.loc[rows["kind"] == "field", [*UNIT_SEASON, "kind"]].drop_duplicates())
    new = new_seasons(pd.concat([rows, others], ignore_index=True) if adding else rows, stored)[columns]
    if len(new):
        batch = add_batch(connection, "seasons", source)
        copy_frame(connection, "season", new.assign(source="given", batch_id=batch))
        analyze(connection, len(new), "season")
    outcome = outcome_of(rows, stored, new, SEASON_KEY, SEASON_DETAILS)
    if adding or others.empty:
        return outcome
    crops = [table.groupby(UNIT_SEASON)["crop"].agg(" and ".join) for table in (stored, rows)]
    swapped = (
        pd.concat(crops, axis=1, keys=["before", "after"])
        .reset_index()
        .merge(others[UNIT_SEASON].drop_duplicates())
    )
    were_added = len(
        rows.merge(swapped[UNIT_SEASON])
        .merge(stored[SEASON_KEY], "left", indicator=True)
        .query("_merge == 'left_only'")
    )
    return replace(
        outcome,
        added=outcome.added - were_added,
        replaced=pd.concat([outcome.replaced, swapped.assign(column="crop")], ignore_index=True),
    )


def yield_dates(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """By season of these units: its given `harvested_on`, and the `last_known_on` of a stored yield.

    A combine's yield is left out, since it dates no other.
    """
    return read_frame(
        connection,
        f"""
        SELECT unit_id, crop, year, season, harvested_on, last_known_on
        FROM (SELECT * FROM given_season WHERE {OF_UNITS}) AS given FULL JOIN (
            SELECT unit_id, crop, year, season, max(known_on) AS last_known_on FROM yield_revision
            WHERE {OF_UNITS} AND source <> 'combine' GROUP BY unit_id, crop, year, season
        ) AS harvest USING (unit_id, crop, year, season)
        """,
        ids=unit_ids(rows),
    )


def depend_on_seasons(connection: Connection, rows: pd.DataFrame) -> None:
    """Depend on the given seasons that date these rows, or that corrected the crop to theirs."""
    stage(connection, "unit_id int, crop text, year int, season text", rows[SEASON_KEY].drop_duplicates())
    depend_on(
        connection,
        """
        SELECT change_id FROM staged JOIN season s USING (unit_id, crop, year, season)
        JOIN batch ON batch.id = batch_id
        WHERE s.source = 'given' AND (harvested_on IS NOT NULL OR EXISTS (
            SELECT FROM season other WHERE other.source = 'given' AND other.crop <> s.crop
            AND (other.unit_id, other.year, other.season) = (s.unit_id, s.year, s.season)))
        """,
    )


def latest_yields(connection: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """The latest revision of each yield of the units in `rows`."""
    columns = ", ".join([*SEASON_KEY, "practice", "source", "yield_kg_ha"])
    return read_frame(connection, f"SELECT {columns} FROM latest_yield WHERE {OF_UNITS}", ids=unit_ids(rows))


def store_yields(connection: Connection, rows: pd.DataFrame, source: str) -> Outcome:
    """`rows` has `source`, and may have a `practice` and say which are `dated` by the user."""
    rows = rows.assign(
        practice=rows.get("practice", ""),
        dated=rows.get("dated", False),
        of_combine=rows["source"] == "combine",
    )[[*YIELD_KEY, *YIELD_VALUES, "known_on", "source", "dated"]]
    stored = read_frame(
        connection,
        f"""
        SELECT unit_id, crop, year, season, practice, source = 'combine' AS of_combine, known_on,
               yield_kg_ha, harvested_ha, batch_id
        FROM yield WHERE {OF_UNITS} ORDER BY batch_id, known_on
        """,
        ids=unit_ids(rows),
    ).merge(rows[YIELD_KEY].drop_duplicates())
    depend_on_batches(connection, stored["batch_id"].unique())
    new = new_yields(rows, stored)
    if len(new):
        batch = add_batch(connection, "yields", source, earliest(new))
        columns = [*SEASON_KEY, "practice", "source", "known_on", *YIELD_VALUES]
        copy_frame(connection, "yield", new[columns].assign(batch_id=batch))
        analyze(connection, len(new), "yield")
    return outcome_of(rows, stored, new, YIELD_KEY, YIELD_VALUES)


def store_events(connection: Connection, rows: pd.DataFrame, source: str) -> Outcome:
    keys, values = ["unit_id", "date", "event", "subject"], ["damage_pct", "note"]
    query = f"""
        SELECT unit_id, date, event, damage_pct, note, known_on, batch_id FROM event
        WHERE {OF_UNITS} ORDER BY batch_id
        """
    # A day may have several notes, but one of any other event.
    rows, stored = (
        table.assign(subject=table["note"].where(table["event"] == NOTE, ""))
        for table in (rows, read_frame(connection, query, ids=unit_ids(rows)))
    )
    stored = stored.merge(rows[keys])
    depend_on_batches(connection, stored.pop("batch_id").unique())
    stored = latest_known(stored, keys, date.max)
    rows = rows[stored.columns].merge(stored[[*keys, "known_on"]], "left", on=keys, suffixes=("", "_before"))
    rows["known_on"] = rows.pop("known_on_before").fillna(rows["known_on"]).fillna(rows["date"])
    new = new_revisions(rows, stored, keys)
    if len(new):
        batch = add_batch(connection, "events", source, earliest(new))
        copy_frame(connection, "event", new.drop(columns="subject").assign(batch_id=batch))
        query = (
            "UPDATE event SET farm_id = unit.farm_id FROM unit WHERE unit.id = unit_id AND batch_id = :batch"
        )
        execute(connection, query, batch=batch)
    return outcome_of(rows, stored, new, keys, values)


def unit_ids(rows: pd.DataFrame) -> list[int]:
    return rows["unit_id"].unique().tolist()


def earliest(rows: pd.DataFrame) -> date:
    return rows["known_on"].min().date()

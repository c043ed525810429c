"""Recording alerts: what is open, what a check changed, and the forecasts that a check reads."""

import json
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import pandas as pd

from db.engine.connection import Connection, column, execute, scalar
from db.engine.copy import analyze, read_frame, stage
from db.queries.inputs.layouts import layouts
from db.queries.revisions import latest_issued, latest_known
from db.queries.scouting.notes import VERDICTS
from yieldops.alerts.evidence import EVIDENCE
from yieldops.alerts.track_record import CAUSE_DAYS
from yieldops.season.calendars import Calendar
from yieldops.season.events import FALSE_ALARM, NOTE

_SQL_TYPES = {"float64": "float8", "str": "text", "datetime64[s]": "date", "Int64": "bigint"}
_STATE = {
    "state": "text",
    "severity": "text",
    "verdict": "text",
    "announced_shortfall": "float8",
    "normal_since": "date",
}
_EVIDENCE = {name: _SQL_TYPES[kind] for name, kind in EVIDENCE.items()} | {
    "drivers": "jsonb",
    "curve": "jsonb",
}

_OF_SEASON = "calendar = :calendar AND kind = :kind AND year = :year"
_WEEKLY_ISSUES = latest_issued("issue", "as_of", ":day", _OF_SEASON)
_NEWEST_ISSUE = latest_issued("issue", "year", ":day", _OF_SEASON)
_INPUTS_CHANGED = """(last_batch_id IS NULL OR EXISTS (
    SELECT FROM batch WHERE batch.id > last_batch_id AND first_known_on <= alert_clock.checked_on))"""


class Clock(NamedTuple):
    """A row of `alert_clock`, which records how far one group's season has been checked."""

    id: int
    checked_on: date | None
    """As `last_check` gave it before this check."""


def _season(calendar: Calendar, kind: str, year: int, day: date) -> dict[str, object]:
    return {"calendar": calendar.key, "kind": kind, "year": year, "day": day}


def last_check(connection: Connection, calendar: Calendar, kind: str, year: int) -> date | None:
    """The day of a season's last check; None without one, or if inputs up to that day have changed."""
    query = f"""
        SELECT checked_on FROM alert_clock
        WHERE (calendar, kind, year) = (:calendar, :kind, :year) AND NOT {_INPUTS_CHANGED}
        """
    return scalar(connection, query, calendar=calendar.key, kind=kind, year=year)


def advance_checked_date(
    connection: Connection,
    calendar: Calendar,
    kind: str,
    year: int,
    day: date,
    units: pd.DataFrame,
    *,
    complete: bool,
) -> Clock | None:
    """Set the day of a season's last check to `day`. Gives None if a later day was already checked.

    `units` grow the crop, and have `parent` and `farm`. A check of inputs that are not `complete` is redone.
    """
    checked_on = last_check(connection, calendar, kind, year)
    counts = units[["parent", "farm"]].fillna("").value_counts().reset_index(name="units")
    clock = scalar(
        connection,
        """
        INSERT INTO alert_clock (calendar, kind, year, checked_on, ends_on, units_by_parent, last_batch_id)
        SELECT :calendar, :kind, :year, :day, :ends_on, CAST(:counts AS jsonb),
               CASE WHEN :complete THEN coalesce(max(id), 0) END FROM batch
        ON CONFLICT (calendar, kind, year) DO UPDATE
        SET checked_on = :day, ends_on = :ends_on, units_by_parent = excluded.units_by_parent,
            last_batch_id = excluded.last_batch_id
        WHERE alert_clock.checked_on <= :day RETURNING id
        """,
        **_season(calendar, kind, year, day),
        ends_on=calendar.end(year),
        counts=counts.to_json(orient="records"),
        complete=complete,
    )
    return None if clock is None else Clock(clock, checked_on)


def close_past_seasons(connection: Connection, day: date, grown: Collection[str] | None) -> None:
    """Close, without a message, the open alerts of seasons that ended before `day`.

    `grown` names each group that has units, as CALENDAR KIND YEAR, or is None if the run did not look. The
    alerts of any other close too or, if a correction took its units away, are withdrawn.
    """
    execute(
        connection,
        f"""
        WITH closed AS (
            UPDATE alert SET closed_on = least(ends_on, :day), curve = NULL, state = CASE
                WHEN ends_on >= :day AND {_INPUTS_CHANGED}
                     AND unit_id IN (SELECT id FROM unit WHERE retired_on IS NULL)
                THEN 'withdrawn' ELSE 'closed' END
            FROM alert_clock
            WHERE clock_id = alert_clock.id AND state = 'open'
              AND (ends_on < :day OR (alert_clock.checked_on <= :day
                   AND concat_ws(' ', calendar, kind, alert_clock.year) <> ALL(CAST(:grown AS text[]))))
            RETURNING alert.id, closed_on, state, severity
        ), stopped AS (
            UPDATE alert_clock SET checked_on = ends_on + 1 WHERE ends_on < :day AND checked_on <= ends_on
        )
        INSERT INTO alert_event (alert_id, as_of, event, severity)
        SELECT id, closed_on, state, severity FROM closed ORDER BY id
        """,
        day=day,
        grown=None if grown is None else list(grown),
    )


def drop_preliminary(connection: Connection, clock: int | None = None) -> None:
    """Delete a season's preliminary alerts, or all. Nobody was sent them, so a full check starts afresh."""
    execute(
        connection,
        """
        WITH dropped AS (
            DELETE FROM alert WHERE state = 'open' AND preliminary AND clock_id = coalesce(:clock, clock_id)
            RETURNING id
        )
        DELETE FROM alert_event USING dropped WHERE alert_id = dropped.id
        """,
        clock=clock,
    )


def open_alerts(connection: Connection, clock: int, rule: str) -> pd.DataFrame:
    """By unit: each open alert's state, the day of its last event, and the event before that day."""
    return read_frame(
        connection,
        """
        SELECT unit.key AS unit, alert.severity, announced_shortfall, normal_since, opened_on, announced_on,
               earlier.severity AS earlier_severity, earlier.shortfall AS earlier_shortfall
        FROM alert JOIN unit ON unit.id = unit_id
        CROSS JOIN LATERAL (SELECT max(as_of) AS announced_on FROM alert_event WHERE alert_id = alert.id) last
        LEFT JOIN LATERAL (
            SELECT severity, shortfall FROM alert_event WHERE alert_id = alert.id AND as_of < announced_on
            ORDER BY id DESC LIMIT 1
        ) AS earlier ON true
        WHERE clock_id = :clock AND rule = :rule AND state = 'open'
        """,
        clock=clock,
        rule=rule,
    ).set_index("unit")


def update_events_of_day(connection: Connection, clock: int, day: date) -> None:
    """Update the severity and shortfall of a day's events, after a second check of that day."""
    execute(
        connection,
        """
        UPDATE alert_event event SET severity = alert.severity, shortfall = announced_shortfall FROM alert
        WHERE alert.id = alert_id AND clock_id = :clock AND state = 'open' AND as_of = :day
          AND event.shortfall <> announced_shortfall
        """,
        clock=clock,
        day=day,
    )


def store_check(
    connection: Connection,
    clock: int,
    calendar: Calendar,
    rule: str,
    day: date,
    checked: pd.DataFrame,
    *,
    preliminary: bool = False,
) -> None:
    """Store one rule's alerts after a check. One whose verdict is unknown keeps its earlier evidence."""
    columns = {"unit": "text", "event": "text", **_STATE, **_EVIDENCE}
    table = checked.reset_index()[list(columns)]
    for name in ("drivers", "curve"):
        table[name] = table[name].map(json.dumps, na_action="ignore").astype("str")
    stage(connection, ", ".join(f"{name} {kind}" for name, kind in columns.items()), table)
    stored = [*_STATE, *_EVIDENCE]
    changes = [f"{name} = staged.{name}" for name in _STATE] + [
        f"{name} = CASE WHEN staged.value IS NULL THEN alert.{name} ELSE staged.{name} END"
        for name in _EVIDENCE
    ]
    events = execute(
        connection,
        f"""
        WITH changed AS (
            UPDATE alert SET {", ".join(changes)}, checked_on = :day,
                closed_on = CASE WHEN staged.state <> 'open' THEN CAST(:day AS date) END,
                acknowledged_at = CASE WHEN event IS DISTINCT FROM 'worsened' THEN acknowledged_at END
            FROM staged JOIN unit ON unit.key = staged.unit
            WHERE unit_id = unit.id AND clock_id = :clock AND rule = :rule AND alert.state = 'open'
            RETURNING alert.id, unit_id
        ), opened AS (
            INSERT INTO alert (unit_id, crop, season, year, rule, clock_id, opened_on, checked_on,
                               preliminary, {", ".join(stored)})
            SELECT unit.id, :crop, :season, (SELECT year FROM alert_clock WHERE id = :clock), :rule, :clock,
                   :day, :day, :preliminary, {", ".join(stored)}
            FROM staged JOIN unit ON unit.key = staged.unit WHERE event = 'opened' ORDER BY unit.key
            RETURNING id, unit_id
        )
        INSERT INTO alert_event (alert_id, as_of, event, severity, shortfall, forecast_id)
        SELECT touched.id, :day, event, severity, shortfall, forecast_id
        FROM (TABLE changed UNION ALL TABLE opened) AS touched
        JOIN unit ON unit.id = unit_id JOIN staged ON staged.unit = unit.key
        WHERE event IS NOT NULL ORDER BY touched.id
        """,
        clock=clock,
        rule=rule,
        day=day,
        crop=calendar.crop,
        season=calendar.season,
        preliminary=preliminary,
    )
    analyze(connection, events, "alert", "alert_event", "alert_clock")


def forecast_weeks(connection: Connection, calendar: Calendar, kind: str, year: int, day: date) -> list[date]:
    """The weeks of one group's season that have been forecast, up to a day, in order."""
    query = f"SELECT as_of FROM {_WEEKLY_ISSUES} AS weeks ORDER BY as_of"
    return column(connection, query, **_season(calendar, kind, year, day))


def latest_forecasts(
    connection: Connection, calendar: Calendar, kind: str, year: int, day: date
) -> pd.DataFrame:
    """The newest week's forecasts of one group, indexed by unit."""
    newest = f"year = :year AND issue_id = (SELECT id FROM {_NEWEST_ISSUE} AS newest)"
    # Each model's scores are unpacked once, and not for every forecast.
    return read_frame(
        connection,
        f"""
        WITH record AS MATERIALIZED (
            SELECT model.id, CAST(scores ->> 'alert_precision' AS float8) AS backtest_precision
            FROM model JOIN validation_run ON validation_run.id = validation_run_id
            WHERE model.id IN (SELECT model_id FROM forecast WHERE {newest})
        )
        SELECT unit.key AS unit, forecast.id AS forecast_id, forecast.as_of, forecast_kg_ha, low_kg_ha,
               high_kg_ha, trend_kg_ha, p_below_trend, p_shortfall, area_ha, confidence, basis, validation,
               caveats, backtest_precision
        FROM forecast JOIN unit ON unit.id = unit_id JOIN record ON record.id = model_id
        WHERE {newest}
        """,
        **_season(calendar, kind, year, day),
    ).set_index("unit")


def weekly_forecasts(
    connection: Connection, calendar: Calendar, kind: str, year: int, day: date, units: list[str]
) -> pd.DataFrame:
    """These units' forecasts week by week: `date`, and `value`, `low`, `high` and `normal` in kg/ha."""
    return read_frame(
        connection,
        f"""
        SELECT unit.key AS unit, as_of AS date, forecast_kg_ha AS value, low_kg_ha AS low,
               high_kg_ha AS high, trend_kg_ha AS normal
        FROM forecast JOIN unit ON unit.id = unit_id
        WHERE year = :year AND unit.key = ANY(:units) AND issue_id IN (SELECT id FROM {_WEEKLY_ISSUES} weeks)
        ORDER BY unit.key, as_of
        """,
        **_season(calendar, kind, year, day),
        units=units,
    )


def contributions(connection: Connection, year: int, forecast_ids: list[int]) -> pd.DataFrame:
    """These forecasts' drivers in kg/ha by unit, with a column for each `forecast_drivers.driver`."""
    chosen = "FROM forecast JOIN unit ON unit.id = unit_id WHERE year = :year AND forecast.id = ANY(:ids)"
    tables = []
    for layout, names in layouts(
        connection, f"SELECT drivers_layout_id {chosen}", year=year, ids=forecast_ids
    ).items():
        members = "".join(f", drivers_kg_ha[{place}] AS member_{place}" for place in range(1, len(names) + 1))
        query = f"SELECT unit.key AS unit {members} {chosen} AND drivers_layout_id = :layout"
        table = read_frame(connection, query, year=year, ids=forecast_ids, layout=layout)
        tables.append(table.set_index("unit").set_axis(names, axis="columns"))
    if not tables:
        return pd.DataFrame()
    effects = pd.concat(tables)
    if "water" in effects:
        query = "SELECT unit, driver FROM forecast_drivers WHERE forecast_id = ANY(:ids) AND cause = 'water'"
        dated = read_frame(connection, query, ids=forecast_ids)
        words = dated.set_index("unit")["driver"].reindex(effects.index).fillna("water")
        effects = pd.get_dummies(words).mul(effects.pop("water"), axis=0).join(effects)
    return effects


def alert_outcomes(connection: Connection, day: date) -> pd.DataFrame:
    """What `track_records` needs, from the harvests and the scouts' reports known on `day`."""
    key = "unit_id, crop, year, season"
    alerted_seasons = "(crop, year, season) IN (SELECT crop, year, season FROM alerted)"
    same_season = f"({key}) = (alerted.unit_id, alerted.crop, alerted.year, alerted.season)"
    return read_frame(
        connection,
        f"""
        WITH alerted AS (
            SELECT unit_id, crop, alert.year, season, rule, unit.kind, min(opened_on) AS opened_on,
                   max(ends_on) AS ends_on
            FROM alert JOIN unit ON unit.id = unit_id JOIN alert_clock ON alert_clock.id = clock_id
            WHERE opened_on <= :day AND state <> 'withdrawn' GROUP BY 1, 2, 3, 4, 5, 6
        ), harvest AS (
            SELECT {key}, kind, yield_kg_ha
            FROM {latest_known("whole_yield", key, ":day", alerted_seasons)} y JOIN unit ON unit.id = unit_id
        ), others AS (
            SELECT crop, year, season, kind,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY yield_kg_ha) AS others_kg_ha
            FROM harvest LEFT JOIN alerted USING (unit_id, crop, year, season, kind)
            WHERE rule IS NULL GROUP BY crop, year, season, kind
        ), reports AS (
            SELECT {key}, rule, date, CAST(NULL AS timestamptz) AS written_at,
                   event <> :false_alarm AS confirmed
            FROM alerted JOIN events USING (unit_id)
            WHERE known_on <= :day AND date <= ends_on AND (event <> :note OR damage_pct > 0)
              AND date >= opened_on - CASE event WHEN :false_alarm THEN 0 ELSE {CAUSE_DAYS} END
            UNION ALL SELECT {key}, rule, date, written_at, alert_right FROM {VERDICTS} AS verdict
            WHERE known_on <= :day
        ), scouted AS (
            SELECT DISTINCT ON ({key}, rule) {key}, rule, confirmed FROM reports
            ORDER BY {key}, rule, date DESC, written_at DESC NULLS LAST, confirmed
        )
        SELECT crop, kind, year, rule, yield_kg_ha, others_kg_ha, confirmed,
               (SELECT trend_kg_ha FROM {latest_issued("forecast", key, where=same_season)} f) AS trend_kg_ha
        FROM alerted LEFT JOIN harvest USING (unit_id, crop, year, season, kind)
        LEFT JOIN scouted USING (unit_id, crop, year, season, rule)
        LEFT JOIN others USING (crop, year, season, kind)
        WHERE yield_kg_ha IS NOT NULL OR confirmed IS NOT NULL
        """,
        day=day,
        note=NOTE,
        false_alarm=FALSE_ALARM,
    )

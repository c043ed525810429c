"""The outbox: the deliveries queued for each recipient, and which of them were sent.

Deliveries are queued from the state of alerts, not from one run's events. A recipient who missed an alert,
through a back-fill, a mute or being new in the config, therefore gets it if it is still open.
"""

import json
from datetime import date

import pandas as pd

from db.engine.connection import Connection, execute
from db.engine.copy import analyze, read_frame, stage
from yieldops.alerts.evidence import EVIDENCE
from yieldops.alerts.places import Places
from yieldops.alerts.track_record import CAUSE_DAYS

_LATEST_EVENT = "(SELECT max(id) FROM alert_event WHERE alert_id = alert.id)"
_REOPENED = """EXISTS (
    SELECT FROM alert AS later WHERE later.id > alert.id
    AND (later.unit_id, later.clock_id, later.rule) = (alert.unit_id, alert.clock_id, alert.rule))"""
_PLACES = "coalesce(farm, parent, '') AS parent, coalesce(parent, '') AS region"
"""Alerts are grouped by their farm where they have one, and routed by their region too."""
_ENDED_WITH_NEWS = "('recovered', 'withdrawn')"
_REACHED = "(cardinality(reached) > 0 AND coalesce(CAST(:mailbox AS text) = ANY(reached), true))"
_PENDING = f"recipient = :recipient AND delivery.state = 'pending' AND NOT {_REACHED}"


def read_places(connection: Connection) -> Places:
    query = """
        SELECT unit.key, coalesce(unit.name, unit.key) AS name, coalesce(above.key, '') AS parent
        FROM unit LEFT JOIN unit AS above ON above.id = unit.parent_id
        WHERE unit.id IN (SELECT above_id FROM unit_link)
    """
    return Places(read_frame(connection, query).set_index("key"))


def alerts_to_announce(connection: Connection, day: date | None) -> pd.DataFrame:
    """The unmuted open alerts checked on `day`, or of the latest seasons, with `event_id` and routing."""
    return read_frame(
        connection,
        f"""
        SELECT {_LATEST_EVENT} AS event_id, unit, {_PLACES},
               alert.crop, alert.severity
        FROM alert JOIN alert_history ON alert_id = alert.id
        JOIN alert_clock ON alert_clock.id = clock_id
        WHERE alert.state = 'open' AND coalesce(
            alert.checked_on = :day,
            alert_history.state = 'open' AND ends_on >= (SELECT max(checked_on) FROM alert))
          AND muted_until IS NULL AND normal_since IS NULL AND NOT preliminary
        """,
        day=day,
    )


def queue_alerts(connection: Connection, recipient: str, event_ids: pd.Series) -> None:
    """Queue these events, and the recovery or withdrawal of each alert that reached the recipient, once."""
    stage(connection, "event_id int", event_ids.to_frame("event_id"))
    queued = execute(
        connection,
        f"""
        INSERT INTO delivery (recipient, event_id)
        SELECT :recipient, event_id FROM (
            TABLE staged
            UNION
            SELECT recovery.id FROM alert_event AS recovery
            JOIN alert_history USING (alert_id)
            JOIN alert_event AS earlier USING (alert_id)
            JOIN delivery ON event_id = earlier.id AND recipient = :recipient AND cardinality(reached) > 0
            JOIN alert ON alert.id = recovery.alert_id JOIN alert_clock ON alert_clock.id = clock_id
            WHERE recovery.event IN {_ENDED_WITH_NEWS} AND muted_until IS NULL
              AND alert_clock.checked_on <= ends_on
              AND NOT {_REOPENED}
        ) AS due ORDER BY event_id
        ON CONFLICT (event_id, recipient) DO UPDATE SET state = 'pending' WHERE delivery.state = 'withdrawn'
        """,
        recipient=recipient,
    )
    analyze(connection, queued, "delivery")


def withdraw_stale(connection: Connection, recipients: list[str]) -> None:
    """Withdraw pending deliveries that are out of date or muted, or whose recipient left the config."""
    execute(
        connection,
        f"""
        UPDATE delivery SET state = 'withdrawn'
        WHERE state = 'pending' AND (recipient <> ALL(:recipients) OR id IN (
            SELECT delivery.id FROM delivery JOIN alert_event ON alert_event.id = event_id
            JOIN alert_history USING (alert_id) JOIN alert ON alert.id = alert_id
            WHERE delivery.state = 'pending'
              AND (muted_until IS NOT NULL OR event_id <> {_LATEST_EVENT} OR {_REOPENED})
        ))
        """,
        recipients=recipients,
    )


def waiting_alerts(connection: Connection, recipient: str) -> pd.DataFrame:
    """The `delivery_id` of each pending alert of a recipient, with the columns for routing."""
    query = f"""
        SELECT delivery.id AS delivery_id, unit, {_PLACES}, crop
        FROM delivery JOIN alert_event ON alert_event.id = event_id JOIN alert_history USING (alert_id)
        WHERE recipient = :recipient AND delivery.state = 'pending'
        """
    return read_frame(connection, query, recipient=recipient)


def withdraw(connection: Connection, delivery_ids: list[int]) -> None:
    execute(connection, "UPDATE delivery SET state = 'withdrawn' WHERE id = ANY(:ids)", ids=delivery_ids)


def alerts_for(connection: Connection, recipient: str, mailbox: str | None) -> pd.DataFrame:
    """Every open alert and pending recovery, as `Situation.alerts`, with any pending `delivery_id`."""
    table = read_frame(
        connection,
        f"""
        WITH waiting AS (
            SELECT alert_id, delivery.id AS delivery_id, event
            FROM delivery JOIN alert_event ON alert_event.id = event_id WHERE {_PENDING}
        ), announced AS (
            SELECT DISTINCT ON (alert_id) alert_id, as_of AS earlier_on, shortfall AS earlier_shortfall
            FROM delivery JOIN alert_event ON alert_event.id = event_id
            WHERE recipient = :recipient AND {_REACHED} ORDER BY alert_id, event_id DESC
        ), reported AS (
            SELECT alert_id,
                   json_agg(json_build_array(date, e.event, damage_pct, note) ORDER BY date) AS events
            FROM alert JOIN (SELECT DISTINCT alert_id FROM waiting) AS news ON alert_id = alert.id
            JOIN visible_event e ON shown_for_id = alert.unit_id
            WHERE date >= alert.opened_on - {CAUSE_DAYS} AND known_on <= alert.checked_on GROUP BY alert_id
        ), weakest AS (
            SELECT DISTINCT ON (alert_id)
                   alert_id, zone.kind AS zone_kind, part AS zone_part, zone.area_ha AS zone_ha,
                   below_pct AS zone_below_pct, latitude AS zone_latitude, longitude AS zone_longitude
            FROM waiting JOIN alert_history USING (alert_id) JOIN weak_zones AS zone USING (unit, crop, year)
            WHERE rank = 1 AND as_of BETWEEN opened_on AND checked_on ORDER BY alert_id, as_of DESC
        )
        SELECT delivery_id, unit, name, alert_history.kind, {_PLACES}, alert.crop, alert.season,
               alert.year, alert.rule, alert.severity, alert.opened_on, alert.checked_on, alert.verdict,
               alert.acknowledged_at IS NOT NULL AS acknowledged, muted_until IS NOT NULL AS muted,
               CASE WHEN event IS NULL THEN '' WHEN earlier_on IS NULL THEN 'opened' ELSE event END AS news,
               earlier_on, earlier_shortfall, drivers, curve, events,
               zone_kind, zone_part, zone_ha, zone_below_pct, zone_latitude, zone_longitude,
               {", ".join(f"alert.{name}" for name in EVIDENCE)}
        FROM alert JOIN alert_history ON alert_id = alert.id
        LEFT JOIN waiting USING (alert_id) LEFT JOIN announced USING (alert_id)
        LEFT JOIN weakest USING (alert_id) LEFT JOIN reported USING (alert_id)
        JOIN alert_clock ON alert_clock.id = clock_id
        WHERE (alert.state = 'open' OR (event IN {_ENDED_WITH_NEWS} AND earlier_on IS NOT NULL))
          AND NOT preliminary
          -- Replays leave alerts open in other seasons.
          AND (event IS NOT NULL OR coalesce(
              (SELECT max(checked_on) FROM alert JOIN waiting ON alert_id = id)
              BETWEEN alert.opened_on AND ends_on, alert_history.state = 'open'))
        """,
        recipient=recipient,
        mailbox=mailbox,
    )
    return table.assign(
        **{name: table[name].map(json.loads, na_action="ignore") for name in ("drivers", "curve", "events")}
    )


def notices_for(connection: Connection, recipient: str, mailbox: str | None) -> pd.DataFrame:
    """The pending notices, as `Situation.notices`, with `delivery_id`."""
    return read_frame(
        connection,
        f"""
        SELECT delivery.id AS delivery_id, subject, text, raised_on,
               CASE WHEN delivery.level IS NULL THEN 'resolved' ELSE 'raised' END AS news
        FROM delivery JOIN notice ON notice.id = notice_id WHERE {_PENDING} ORDER BY topic, subject
        """,
        recipient=recipient,
        mailbox=mailbox,
    )


def watched_units(connection: Connection) -> pd.DataFrame:
    """`Situation.watched`, for the seasons that have an open alert."""
    return read_frame(
        connection,
        """
        SELECT crop, season, year, kind, coalesce(nullif(farm, ''), parent) AS parent, parent AS region, units
        FROM (SELECT DISTINCT clock_id, crop, season FROM alert WHERE state = 'open') AS alerted
        JOIN alert_clock ON alert_clock.id = clock_id,
             jsonb_to_recordset(units_by_parent) AS counted (parent text, farm text, units int)
        """,
    )


def mark_reached(connection: Connection, delivery_ids: list[int], mailbox: str) -> None:
    execute(
        connection,
        "UPDATE delivery SET reached = reached || CAST(:mailbox AS text) WHERE id = ANY(:ids)",
        ids=delivery_ids,
        mailbox=mailbox,
    )


def record_attempt(connection: Connection, delivery_ids: list[int], error: str | None) -> None:
    """Record an attempt to send: the deliveries become sent or, with an error, stay pending."""
    outcome = "failures = failures + 1" if error else "state = 'sent', sent_at = now()"
    execute(
        connection,
        f"UPDATE delivery SET {outcome}, last_error = :error WHERE id = ANY(:ids) AND state = 'pending'",
        ids=delivery_ids,
        error=error,
    )

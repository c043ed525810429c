"""Alerts, their events, notices for operators, and the outbox."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Date,
    DateTime,
    Double,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

from db.tables.base import identity, link, metadata, now, optional, required, season_key

# One rule's alert for one unit's season, with the evidence of the last check that had a verdict.
alert = Table(
    "alert",
    metadata,
    identity(),
    required("unit_id", Integer, index=True),
    *season_key(),
    required("rule", Text, CheckConstraint("rule IN ('yield', 'canopy', 'flood')", name="alert_rule")),
    link("alert_clock", "clock_id"),
    required("opened_on", Date),
    required("checked_on", Date),
    optional("closed_on", Date),
    required(
        "state",
        Text,
        CheckConstraint("state IN ('open', 'recovered', 'closed', 'withdrawn')", name="alert_state"),
    ),
    required("severity", Text),
    required("verdict", Text),
    required("announced_shortfall", Double),
    optional("normal_since", Date),
    optional("acknowledged_at", DateTime(timezone=True)),
    *(required(name, Double) for name in ("shortfall", "value", "expected", "weight")),
    *(optional(name, Double) for name in ("neighbour_shortfall", "area_ha", "at_risk_kg")),
    *(optional(name, Double) for name in ("low", "high", "probability", "backtest_precision")),
    required("reference", Text),
    *(optional(name, Text) for name in ("series", "stage", "confidence", "validation", "caveats")),
    optional("last_clear_on", Date),
    optional("forecast_id", BigInteger),
    optional("drivers", JSONB),
    optional("curve", JSONB),
    # Shown while a back-fill goes on. It is never sent, and the full check deletes it.
    required("preliminary", Boolean, server_default="false"),
    optional("acknowledged_by", Text),
    Index("alert_open", "clock_id", "rule", "unit_id", unique=True, postgresql_where=text("state = 'open'")),
)

# How far one group's season has been checked. A run for an earlier day leaves its alerts alone.
alert_clock = Table(
    "alert_clock",
    metadata,
    identity(),
    required("calendar", Text),
    required("kind", Text),
    required("year", SmallInteger),
    required("checked_on", Date),
    required("ends_on", Date),
    # How many `units` grow the crop under each `parent` and `farm`, to tell when alerts are widespread.
    required("units_by_parent", JSONB),
    # The newest batch that the last check saw. Null if it lacked some inputs.
    optional("last_batch_id", Integer),
    UniqueConstraint("calendar", "kind", "year", name="alert_clock_season"),
)

alert_event = Table(
    "alert_event",
    metadata,
    identity(),
    required("alert_id", Integer, index=True),
    required("as_of", Date),
    required("event", Text),
    required("severity", Text),
    optional("shortfall", Double),
    optional("forecast_id", BigInteger),
    now(),
)

# Nothing is sent about a unit, or any below it, on checks up to this day.
alert_mute = Table(
    "alert_mute",
    metadata,
    required("unit_id", Integer, primary_key=True, autoincrement=False),
    required("until", Date),
    now(),
    optional("muted_by", Text),
)

notice = Table(
    "notice",
    metadata,
    identity(),
    required("topic", Text),
    required("subject", Text),
    required("key", Text),
    required("text", Text),
    required("level", SmallInteger),
    required("raised_on", Date),
    required("last_seen_on", Date),
    optional("resolved_on", Date),
    # The one recipient it is for, who is limited to some farms. Empty for all other operators.
    required("reader", Text, server_default=""),
    Index(
        "notice_open",
        "topic",
        "subject",
        "key",
        "reader",
        unique=True,
        postgresql_where=text("resolved_on IS NULL"),
    ),
)

# The outbox: one alert event, or one level of a notice, for one recipient.
delivery = Table(
    "delivery",
    metadata,
    identity(big=True),
    required("recipient", Text),
    optional("event_id", Integer),
    link("notice", nullable=True),
    # NULL for a notice's all-clear.
    optional("level", SmallInteger),
    required(
        "state",
        Text,
        CheckConstraint("state IN ('pending', 'sent', 'withdrawn')", name="delivery_state"),
        server_default="pending",
    ),
    # The mailboxes that have it. A service without mailboxes is one empty text.
    required("reached", ARRAY(Text), server_default="{}"),
    required("failures", Integer, server_default="0"),
    optional("last_error", Text),
    now("queued_at"),
    optional("sent_at", DateTime(timezone=True)),
    UniqueConstraint("event_id", "recipient", name="delivery_of_event"),
    Index("delivery_of_notice", "notice_id", "recipient", postgresql_where=text("notice_id IS NOT NULL")),
    Index("delivery_pending", "recipient", postgresql_where=text("state = 'pending'")),
)

"""Who may use the web app. No view shows these tables, so the read-only SQL role cannot reach them."""

from sqlalchemy import ARRAY, CheckConstraint, DateTime, ForeignKey, Index, Integer, Table, Text, text

from db.tables.base import identity, metadata, now, optional, required

account = Table(
    "account",
    metadata,
    identity(),
    required("name", Text),
    required("role", Text, CheckConstraint("role IN ('admin', 'editor', 'viewer')", name="account_role")),
    # NULL for every farm. A farm that is erased leaves its id here, so the account never gains the others.
    optional("farm_ids", ARRAY(Integer)),
    required("password_hash", Text),
    now(),
    Index("account_name", text("lower(name)"), unique=True),
)

web_session = Table(
    "web_session",
    metadata,
    required("token_hash", Text, primary_key=True),
    required("account_id", Integer, ForeignKey("account.id", ondelete="CASCADE"), index=True),
    required("expires_at", DateTime(timezone=True)),
)

# What was done to accounts, and by whom.
account_event = Table(
    "account_event",
    metadata,
    identity(),
    now("made_at"),
    required("made_by", Text),
    required("summary", Text),
)

# Its one row signs the session cookies.
cookie_key = Table("cookie_key", metadata, required("key", Text, primary_key=True))

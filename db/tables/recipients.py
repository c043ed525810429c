"""Recipients beside those of the settings file. Addresses may hold passwords, so no view shows them."""

from sqlalchemy import ARRAY, Boolean, CheckConstraint, DateTime, Integer, Table, Text

from db.tables.base import identity, metadata, now, optional, required

recipient = Table(
    "recipient",
    metadata,
    identity(),
    required("name", Text),
    # It has one of these two. Removal erases the webhook, which is a secret.
    optional("email", Text),
    optional("webhook", Text),
    # NULL for every farm.
    optional("farm_ids", ARRAY(Integer), CheckConstraint("farm_ids <> '{}'", name="recipient_farms")),
    required("crops", ARRAY(Text)),
    required("severity", Text),
    required("operator", Boolean),
    now("added_at"),
    required("added_by", Text),
    optional("removed_at", DateTime(timezone=True)),
    optional("removed_by", Text),
)

# Its one row, if any, sends the mail of the recipients above.
mail_server = Table(
    "mail_server",
    metadata,
    required("url", Text, primary_key=True),
    now("set_at"),
    required("set_by", Text),
)

"""The official yields that the weekly run keeps up to date."""

from sqlalchemy import Date, Table, Text

from db.tables.base import made_by_change, metadata, required

official_feed = Table(
    "official_feed",
    metadata,
    required("state", Text, primary_key=True),
    required("crop", Text, primary_key=True),
    required("checked_on", Date),
    made_by_change(),
)

"""What scouts record in the field."""

from sqlalchemy import Boolean, Date, DateTime, Double, ForeignKey, Integer, LargeBinary, Table, Text

from db.tables.base import identity, metadata, optional, required

# The details of an event that a scout wrote. It counts for as long as that event is not retracted.
scout_note = Table(
    "scout_note",
    metadata,
    identity(),
    # Chosen by the phone, so that a note that arrives twice is stored once, even after an undo.
    required("token", Text, unique=True),
    required("event_id", Integer, unique=True),
    required("unit_id", Integer, index=True),
    optional("farm_id", Integer),  # Whose the field was when the note was written.
    required("written_at", DateTime(timezone=True)),
    required("written_by", Text),
    optional("cause", Text),
    optional("text", Text),
    # The answer is about the field's alerts that were open after the check of `alerts_checked_on`.
    optional("alert_right", Boolean),
    optional("alerts_checked_on", Date),
    # Where the phone was.
    optional("latitude", Double),
    optional("longitude", Double),
)

scout_photo = Table(
    "scout_photo",
    metadata,
    identity(),
    required("scout_note_id", Integer, ForeignKey("scout_note.id", ondelete="CASCADE"), index=True),
    required("unit_id", Integer),
    required("jpeg", LargeBinary),
    required("thumbnail_jpeg", LargeBinary),
)

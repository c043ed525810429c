"""A model for each batch of a large group's fields, and a quick way to find newly stored weather."""

from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE model ADD COLUMN part integer NOT NULL DEFAULT 0;
        CREATE INDEX weather_batch ON weather USING brin (batch_id) WITH (autosummarize = on);
        TRUNCATE pack
        """
    )

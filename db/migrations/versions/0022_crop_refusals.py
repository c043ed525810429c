"""Proposed crops that a person has refused."""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.execute(
        """
        CREATE TABLE crop_refusal (
            unit_id integer NOT NULL,
            crop text NOT NULL,
            year smallint NOT NULL,
            season text NOT NULL,
            change_id integer DEFAULT CAST(nullif(current_setting('yieldops.change', true), '') AS int)
        );
        CREATE INDEX crop_refusal_unit ON crop_refusal (unit_id, year)
        """
    )

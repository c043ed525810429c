"""Who acknowledged or muted an alert, and how far behind an alerted canopy was on each day."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE alert ADD COLUMN acknowledged_by text;
        ALTER TABLE alert_mute ADD COLUMN muted_by text;
        ALTER TABLE standing ADD COLUMN alert_shortfall real;
        ALTER TABLE standing_history ADD COLUMN alert_shortfall real
        """
    )

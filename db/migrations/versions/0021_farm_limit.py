"""What the farm limit needs in the tables themselves. Its views are made in `db.admin.farm_limit`."""

from alembic import op

revision = "0021"
down_revision = "0020"

_FARMS = "CAST(nullif(current_setting('yieldops.farms', true), '') AS int[])"


def upgrade() -> None:
    op.execute(
        f"""
        ALTER TABLE change ADD farm_ids integer[] DEFAULT {_FARMS};
        CREATE FUNCTION refuse_beyond_limit() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE with_check_option_violation;
        END
        $$;
        CREATE TRIGGER limited AFTER UPDATE OR DELETE ON unit FOR EACH ROW
            WHEN (OLD.kind = 'region' AND OLD.id <> ALL({_FARMS}) AND OLD.farm_id IS NULL)
            EXECUTE FUNCTION refuse_beyond_limit()
        """
    )

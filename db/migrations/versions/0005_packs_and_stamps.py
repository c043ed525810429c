"""Packs of seasons, yields and features too, and a stamp of what each run judged from."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE observation_pack RENAME TO pack;
        ALTER INDEX observation_pack_pkey RENAME TO pack_pkey;
        ALTER SEQUENCE observation_pack_id_seq RENAME TO pack_id_seq;

        CREATE OR REPLACE FUNCTION forget_packs() RETURNS trigger
        LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
        BEGIN
            DELETE FROM pack WHERE (year <> 0) = (TG_TABLE_NAME = 'observation');
            RETURN NULL;
        END
        $$;

        ALTER TABLE run ADD stamp TEXT;
        """
    )
    for table in ("season", "yield", "feature"):
        op.execute(
            f"CREATE TRIGGER edited AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION forget_packs()"
        )

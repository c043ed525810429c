"""Which edits a run took in, and whether it got to its end."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute("ALTER TABLE run ADD edits_read_at timestamptz, ADD stopped boolean NOT NULL DEFAULT false")
    op.execute(
        "UPDATE run SET stopped = true "
        "WHERE problems[cardinality(problems)] SIMILAR TO '(the run stopped|The run was interrupted)%'"
    )

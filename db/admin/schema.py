"""Bringing a database to the schema that this code expects.

After the migrations, every script in db/views is applied again, in the order of their names. They are Jinja
templates, so that they can call the functions of `db.queries.revisions`.
"""

from pathlib import Path

from db.admin.farm_limit import create_limited_views, drop_limited_views, has_limited_views, may_limit
from db.admin.reader_role import grant_views
from db.engine.connection import SCHEMA, Connection, Database, execute, scalar
from db.queries.revisions import latest_issued, latest_known, newest_total_issues
from yieldops.errors import DatabaseError

MIGRATIONS = Path(__file__).parents[1] / "migrations"
VIEWS = Path(__file__).parents[1] / "views"
REVISIONS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(database: Database) -> None:
    """Apply what is missing, all or nothing. A database from a later release is refused."""
    with database.transaction() as connection:
        if _is_current(connection) and (has_limited_views(connection) or not may_limit(connection)):
            return
        execute(connection, "SELECT pg_advisory_xact_lock(hashtext('yieldops.migration'))")
        if not _is_current(connection):
            _upgrade(connection)
        if may_limit(connection) and not has_limited_views(connection):
            create_limited_views(connection, _view_script())


def _is_current(connection: Connection) -> bool:
    exists = "SELECT true FROM pg_tables WHERE schemaname = :schema AND tablename = 'alembic_version'"
    if not scalar(connection, exists, schema=SCHEMA):
        return False
    revision = scalar(connection, f"SELECT version_num FROM {SCHEMA}.alembic_version")
    if revision not in REVISIONS:
        raise DatabaseError(
            f"the database has schema {revision}, from a later YieldOps than this one; upgrade YieldOps"
        )
    return bool(revision == REVISIONS[-1])


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    # Checked first, since a role that may not create these can still use them.
    if not scalar(connection, "SELECT true FROM pg_extension WHERE extname = 'postgis'"):
        execute(connection, "CREATE EXTENSION postgis SCHEMA public")
    if not scalar(connection, "SELECT true FROM pg_namespace WHERE nspname = :schema", schema=SCHEMA):
        execute(connection, f"CREATE SCHEMA {SCHEMA}")
    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    drop_limited_views(connection)
    command.upgrade(settings, "head")
    connection.exec_driver_sql(_view_script().replace("%", "%%"))
    grant_views(connection)


def _view_script() -> str:
    from jinja2 import Template

    return "\n".join(
        Template(script.read_text(encoding="utf-8")).render(
            latest_known=latest_known, latest_issued=latest_issued, newest_total_issues=newest_total_issues
        )
        for script in sorted(VIEWS.glob("*.sql"))
    )

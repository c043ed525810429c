"""Backups: one pg_dump file with all inputs, models, forecasts and alerts."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from db.admin.binaries import program
from db.admin.reader_role import grant_views
from db.admin.schema import REVISIONS, migrate
from db.engine.connection import SCHEMA, Database, scalar
from db.engine.locks import RUN, locked
from db.workspace import Workspace
from yieldops.errors import DatabaseError, InputError

_REFUSE_LATER_SCHEMA = f"""
DO $$ BEGIN
    IF (SELECT version_num FROM {SCHEMA}.alembic_version) > '{REVISIONS[-1]}' THEN
        RAISE 'it is from a later YieldOps than this one; upgrade YieldOps';
    END IF;
END $$;
"""


def dump(database: Database, path: Path) -> None:
    """Write a consistent backup, even during a run. An existing file is replaced only on success."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        command, environment = client("pg_dump", database)
        options = ["--format=custom", f"--schema={SCHEMA}", "--no-unlogged-table-data", f"--file={draft}"]
        options.append(f"--exclude-table-data={SCHEMA}.web_session")  # Restored, ended ones would live again.
        done = subprocess.run([*command, *options], env=environment, capture_output=True, text=True)
        if done.returncode:
            raise DatabaseError(f"could not back up: {_first_line(done.stderr)}")
        draft.replace(path)


def restore_backup(workspace: Workspace, path: Path, *, replace: bool) -> None:
    """Put a backup in the place of the database, and upgrade it. Stored data goes only with `replace`."""
    with locked(workspace.database, RUN), workspace.alone():
        with workspace.transaction() as connection:
            holds_data = scalar(connection, "SELECT EXISTS (SELECT FROM unit) OR EXISTS (SELECT FROM scene)")
            if holds_data and not replace:
                raise InputError("the database is not empty; add --replace to discard what it holds")
        restore(workspace.database, path)
        migrate(workspace.database)
        with workspace.transaction() as connection:
            grant_views(connection)


def restore(database: Database, path: Path) -> None:
    """Replace the schema in one transaction, which commits only if the whole file could be read."""
    command, environment = client("psql", database)
    unpack: list[str | Path] = [program("pg_restore"), "--no-owner", "--no-acl", "--file=-", path.resolve()]
    with (
        tempfile.TemporaryFile("w+") as complaints,
        subprocess.Popen(unpack, stdout=subprocess.PIPE, stderr=complaints) as unpacking,
        subprocess.Popen(
            [*command, "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1"],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=complaints,
        ) as loading,
    ):
        assert unpacking.stdout and loading.stdin
        with suppress(BrokenPipeError), loading.stdin as statements:
            statements.write(
                f"BEGIN; SET client_min_messages = error; DROP SCHEMA {SCHEMA} CASCADE;\n".encode()
            )
            # Servers before PostgreSQL 17 do not know this setting.
            statements.write(unpacking.stdout.read(2048).replace(b"SET transaction_timeout = 0;", b""))
            shutil.copyfileobj(unpacking.stdout, statements)
            if unpacking.wait() == 0:
                statements.write(f"{_REFUSE_LATER_SCHEMA} COMMIT;".encode())
        unpacking.stdout.close()
        if loading.wait() or unpacking.wait():
            complaints.seek(0)
            raise InputError(
                f"{path}: not restored, and nothing was changed: {_first_line(complaints.read())}"
            )


def client(name: str, database: Database) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a PostgreSQL client. The password stays out of the process list."""
    url = database.url
    address = url._replace(password=None).difference_update_query(["password"])
    password = url.password or url.query.get("password")
    environment = {"PGCONNECT_TIMEOUT": "15", **os.environ} | (
        {"PGPASSWORD": str(password)} if password else {}
    )
    return [str(program(name)), f"--dbname={address.render_as_string()}"], environment


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].removeprefix("pg_restore: error: ").removeprefix("ERROR:").strip()

"""One real PostGIS and one real Prefect server for all tests; each test gets a database of its own."""

import os
import re
import secrets
import subprocess
import sys
from datetime import date
from functools import partial
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from sqlalchemy import text

from db.admin.embedded import EmbeddedServer
from db.admin.schema import migrate
from db.engine.connection import URL_VARIABLE, Database
from db.engine.copy import read_frame
from db.workspace import Workspace
from flows.server import prefect_server
from tasks.run import PartlyFailed
from tests.records.office import Office
from tests.servers import MailServer
from yieldops.config.settings import CONFIG_NAME, write_config


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YIELDOPS_HOME", str(tmp_path_factory.mktemp("unused-home")))
        for name in (URL_VARIABLE, "PREFECT_API_URL", "PREFECT_API_KEY", "YIELDOPS_WEB_PASSWORD"):
            patch.delenv(name, raising=False)
        yield


class Cluster:
    def __init__(self, url):
        self.admin = Database(url)
        template = self.create("template0", "migrated")
        migrate(template)
        template.close()

    def create(self, template="migrated", name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with self.admin.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text(f"CREATE DATABASE {name} TEMPLATE {template}"))
        return Database(self.admin.url.set(database=name))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    server = EmbeddedServer(tmp_path_factory.mktemp("cluster"))
    try:
        yield Cluster(server.start())
    finally:
        server.remove()


class Home:
    """An offline home, driven as a user would: through the `yieldops` command."""

    def __init__(self, path, database, start_prefect):
        self.path, self.database, self.start_prefect = path, database, start_prefect
        write_config(path, offline=True)
        self.env = {
            "YIELDOPS_HOME": str(path),
            URL_VARIABLE: database.url.render_as_string(hide_password=False),
        }

    def configure(self, toml):
        (self.path / CONFIG_NAME).write_text(toml)

    def __call__(self, *arguments, code=0):
        """Run a command, check its exit code, and return all it printed."""
        if arguments[0] == "run":
            self.start_prefect()
        done = subprocess.run(
            [Path(sys.executable).with_name("yieldops"), *map(str, arguments)],
            env=os.environ | self.env,
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        if crash := re.search(r"Details are in (\S+)", done.stdout):
            pytest.fail(Path(crash[1]).read_text())
        assert done.returncode == code, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def run(self, as_of=None, *, send=False):
        """The weekly flow in this process, which spares a replay the start-up of each command."""
        self.start_prefect()
        from prefect.context import root_settings_context

        from flows.weekly import weekly

        # Entered here, since another thread would get the settings of the moment Prefect was imported.
        with mock.patch.dict(os.environ, self.env), root_settings_context():
            try:
                return weekly(as_of and date.fromisoformat(str(as_of)), send)
            except PartlyFailed as failure:
                return failure.report

    @property
    def workspace(self):
        return Workspace(self.path, self.database)

    def sql(self, query, **values) -> pd.DataFrame:
        with self.database.transaction() as connection:
            return read_frame(connection, query, **values)


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    with prefect_server(tmp_path_factory.mktemp("prefect")):
        yield


@pytest.fixture(scope="session")
def new_home(request, cluster, tmp_path_factory):
    start_prefect = partial(request.getfixturevalue, "prefect")
    return lambda: Home(tmp_path_factory.mktemp("home"), cluster.create(), start_prefect)


@pytest.fixture
def home(new_home):
    made = new_home()
    yield made
    made.database.close()


@pytest.fixture
def office(home):
    return Office(home)


@pytest.fixture
def farm(office):
    office.load_farm()
    return office


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server

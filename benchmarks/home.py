"""A scratch home with its own PostGIS, and what work in it costs."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from benchmarks.rows import Cost
from db.admin.embedded import EmbeddedServer
from db.engine.connection import Database
from db.workspace import Workspace
from yieldops.config.settings import CONFIG_NAME

YIELDOPS = Path(sys.executable).with_name("yieldops")


class Home:
    def __init__(self, workspace: Workspace, server: EmbeddedServer) -> None:
        self.workspace, self.path, self._server = workspace, workspace.home, server
        self.transaction = workspace.transaction
        own = {
            name: text for name, text in os.environ.items() if not name.startswith(("YIELDOPS", "PREFECT"))
        }
        url = workspace.database.url
        self.env = own | {"YIELDOPS_HOME": str(self.path), "PGHOST": url.host, "PGPORT": str(url.port)}
        self.env |= {"PGUSER": url.username, "PGPASSWORD": url.password, "PGDATABASE": url.database}

    def __call__(self, *arguments: object) -> Cost:
        """Run a `yieldops` command, start-up included."""
        return self.command(YIELDOPS, *arguments)

    @contextmanager
    def restored(self) -> Iterator[None]:
        """After the block, the database is as it was before."""
        self._as_owner("CREATE DATABASE earlier TEMPLATE postgres STRATEGY file_copy")
        yield
        self._as_owner("DROP DATABASE postgres WITH (FORCE)", "ALTER DATABASE earlier RENAME TO postgres")

    def stop_autovacuum(self) -> None:
        self._as_owner("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")

    def _as_owner(self, *statements: str) -> None:
        self.workspace.close()
        address = self.workspace.database.url.set(database="template1").render_as_string(hide_password=False)
        with psycopg.connect(address, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def command(self, *arguments: object) -> Cost:
        ended = threading.Event()
        with (
            self.timing() as cost,
            psutil.Popen(list(map(str, arguments)), env=self.env, stdout=subprocess.DEVNULL) as process,
        ):
            threading.Thread(target=_watch_memory, args=(process, cost, ended), daemon=True).start()
        ended.set()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return cost

    @contextmanager
    def timing(self) -> Iterator[Cost]:
        cost, cpu_s, started = Cost(), self._cpu_s(), time.perf_counter()
        yield cost
        cost.wall_s, cost.cpu_s = time.perf_counter() - started, self._cpu_s() - cpu_s

    def _cpu_s(self) -> float:
        """CPU seconds so far of this process and the database server, each with its children."""
        server = self._server.process()
        while True:
            with suppress(psutil.NoSuchProcess):
                database_s = sum(sum(each.cpu_times()[:4]) for each in [server, *server.children()])
                return database_s + sum(os.times()[:4])


def _watch_memory(process: psutil.Process, cost: Cost, ended: threading.Event) -> None:
    while not ended.wait(0.25):
        with suppress(psutil.NoSuchProcess):
            held = sum(each.memory_info().rss for each in [process, *process.children()])
            cost.memory_gb = max(cost.memory_gb, held / 1e9)


@contextmanager
def scratch_home(config: str = "") -> Iterator[Home]:
    with TemporaryDirectory() as folder:
        path = Path(folder)
        path.chmod(0o711)  # Under root, the database runs as another account.
        (path / CONFIG_NAME).write_text(config)
        server = EmbeddedServer(path)
        try:
            with closing(Workspace(path, Database(server.start()))) as workspace:
                yield Home(workspace, server)
        finally:
            server.remove()

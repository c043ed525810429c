"""A simulated season replayed week by week, each run in a process that can be killed."""

import multiprocessing
import os
import re
import sys
import time
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

from db.admin.embedded import EmbeddedServer
from db.engine.connection import Database
from db.engine.copy import read_frame
from db.workspace import Workspace
from tasks.run import PartlyFailed
from yieldops.config.settings import CONFIG_NAME
from yieldops.demo.home import world_config
from yieldops.errors import YieldOpsError
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files

CRASHED = 70
DISK_MB = 400

STATE = {
    "observations": "SELECT * FROM unit_observations ORDER BY unit, date, sensor",
    "forecasts": """
        SELECT unit, crop, as_of, forecast_kg_ha, low_kg_ha, high_kg_ha, trend_kg_ha, p_below_trend
        FROM forecast_history ORDER BY unit, crop, as_of""",
    "alerts": """
        SELECT unit, rule, opened_on, closed_on, state, severity, percent_below
        FROM alert_history ORDER BY unit, rule, opened_on""",
    "unsent": "SELECT recipient FROM delivery WHERE state = 'pending'",
}

# Runs are forked from a process that has loaded the flow, so that a kill seldom lands in an import.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [__name__, "flows.weekly", "xgboost", "matplotlib.figure", "tests.operation.edits"]
)


def _weekly(environment, day):
    os.environ.update(environment)
    from prefect.context import root_settings_context

    from flows.weekly import weekly

    try:
        with root_settings_context():
            weekly(day, send=True)
    except YieldOpsError as error:
        print(error, file=sys.stderr, flush=True)
        stopped_by_bug = "fault of its own" in str(error) and not isinstance(error, PartlyFailed)
        os._exit(CRASHED if stopped_by_bug else 1)
    except Exception:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        os._exit(CRASHED)
    os._exit(0)


class Replay:
    """A home with a server of its own, and the world's farm imported."""

    def __init__(
        self, folder, world, services, first_day, *, small_disk, backfill_years=0, settings="", clock=None
    ):
        self.folder, self.services, self.small_disk = folder, services, small_disk
        self.server = EmbeddedServer(folder)
        self.server.environment |= clock.environment if clock else {}
        self.taken = len(services.mail.emails), len(services.slack_messages)
        self.names = world.units["name"].tolist()
        config = re.sub(
            r"backfill_years = \d+", f"backfill_years = {backfill_years}", world_config(world, services)
        )
        (folder / CONFIG_NAME).write_text(config + settings)
        world.write_files(folder, first_day)
        with self.workspace() as workspace:
            for name in ("units.geojson", "seasons.csv", "yields.csv"):
                options = ReadOptions(workspace.config.crops, date.today())
                import_files(workspace, Path(name).stem, [folder / name], options)

    @property
    def environment(self):
        return {**os.environ, "YIELDOPS_HOME": str(self.folder)}

    def start(self, day):
        self.services.today = day
        process = processes.Process(target=_weekly, args=(self.environment, day))
        process.start()
        return process

    def run(self, day):
        """The seconds that a run with nothing wrong took."""
        began = time.monotonic()
        assert finish(self.start(day)) == 0, self.query("SELECT problems FROM run ORDER BY id").iloc[-1, 0]
        return time.monotonic() - began

    @contextmanager
    def workspace(self):
        with closing(Workspace(self.folder, Database(self.server.start()))) as workspace:
            yield workspace

    def query(self, sql):
        with closing(Database(self.server.start())) as database, database.transaction() as connection:
            return read_frame(connection, sql)

    def state(self):
        return {name: self.query(sql) for name, sql in STATE.items()}

    def take_messages(self):
        """What has arrived since the last call, as text, by channel."""
        emails, posts = self.services.mail.emails, self.services.slack_messages
        seen, self.taken = self.taken, (len(emails), len(posts))
        return {
            "email": [email.get_body(("plain",)).get_content() for email in emails[seen[0] :]],
            "slack": [str(post) for post in posts[seen[1] :]],
        }


def finish(process):
    """The exit code of a run, which may have failed but must not have crashed or hung."""
    process.join(900)
    process.kill()
    assert process.exitcode not in (None, CRASHED), process.exitcode
    return process.exitcode


@contextmanager
def replay(world, services, first_day, **options):
    """Where this account may mount one, the home is on a disk small enough to fill."""
    with TemporaryDirectory(prefix="yieldops-faults-") as name:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m,mode=711", "tmpfs", name]
        small_disk = os.geteuid() == 0 and run(mount, capture_output=True).returncode == 0
        folder = Path(name).resolve()
        try:
            yield Replay(folder, world, services, first_day, small_disk=small_disk, **options)
        finally:
            EmbeddedServer(folder).remove()
            if small_disk:
                run(["umount", "--lazy", name], check=True)

"""`yieldops serve` on a simulated farm, under a clock that can be put forward."""

import math
import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from bs4 import BeautifulSoup

from tests.operation.processes import environment, running, wait_for
from tests.operation.replay import replay
from yieldops.common.local_servers import persistent_port

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
STARTUP = Path(__file__).parents[1] / "startup"
BUSY_TRIES = 30
"""Prefect answers 503 while its SQLite is busy."""
WEEKLY_RUNS = "SELECT * FROM run WHERE flow = 'weekly' ORDER BY id"


class Clock:
    """The time of every process that has its `environment`, by libfaketime. It goes on ticking."""

    def __init__(self, folder, moment):
        folder.chmod(0o711)  # PostgreSQL may run under another account.
        self.file = folder / "offset"
        self.environment = {
            "LD_PRELOAD": str(FAKETIME),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }
        self.set(moment)

    def set(self, moment):
        self.offset = timedelta(seconds=math.ceil(moment.timestamp() - time.time()))
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{self.offset.total_seconds():+.0f}\n")
        draft.chmod(0o644)
        draft.replace(self.file)

    def now(self):
        return datetime.now(UTC) + self.offset


class Live:
    def __init__(self, home, clock, log, site):
        self.home, self.clock, self.log, self.site = home, clock, log, site

    def runs(self):
        return self.home.query(WEEKLY_RUNS)

    def the_map(self, address="/"):
        return BeautifulSoup(self.site.get(address).raise_for_status().text, "html.parser")

    def week_shown(self, address="/"):
        return self.the_map(address).select_one("#weeks p").get_text(" ")

    def go_to(self, moment):
        """Put the clock forward, and wait for what is due in the hour before. Earlier flows are left out."""
        for skipped in self._flow_runs(moment.astimezone(UTC) - timedelta(hours=1)):
            self._prefect("DELETE", f"flow_runs/{skipped['id']}")
        self.home.services.today = moment.date()
        self.clock.set(max(moment, self.clock.now()))
        self.settle()

    def go_to_next(self, flow, by):
        """Go to a time by which a flow is due, once Prefect has scheduled it."""
        wait_for(lambda: self._flow_runs(by, flow), self.log)
        self.go_to(by)

    def settle(self):
        wait_for(lambda: not self._flow_runs(self.clock.now()), self.log)

    def _flow_runs(self, until, flow=None):
        """Those that Prefect expects to start by some time, and that have not ended."""
        unfinished = {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}
        asked = {"flow_runs": {"state": unfinished, "expected_start_time": {"before_": until.isoformat()}}}
        named = {"flows": {"name": {"any_": [f"yieldops-{flow}"]}}} if flow else {}
        return self._prefect("POST", "flow_runs/filter", json=asked | named).json()

    def _prefect(self, method, path, **arguments):
        folder = self.home.folder / "prefect" / "serve"
        url = f"http://127.0.0.1:{(folder / 'port').read_text()}/api/{path}"
        login = "yieldops", (folder / "password").read_text()
        for _ in range(BUSY_TRIES):
            reply = httpx.request(method, url, auth=login, timeout=120, trust_env=False, **arguments)
            if reply.status_code != httpx.codes.SERVICE_UNAVAILABLE:
                break
            time.sleep(1)
        return reply.raise_for_status()


@contextmanager
def live(world, services, start, settings):
    """Served from the moment `start`, and with that week caught up. `settings` go into yieldops.toml."""
    services.today = start.date()
    with TemporaryDirectory(prefix="yieldops-clock-") as name:
        folder = Path(name)
        clock, port = Clock(folder, start), persistent_port(folder / "port")
        with replay(world, services, start.date(), settings=settings, clock=clock) as home:
            path = os.pathsep.join([str(STARTUP), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
            env = environment(YIELDOPS_HOME=str(home.folder), PYTHONPATH=path, **clock.environment)
            with (
                running(["yieldops", "serve", "--port", str(port)], env, folder) as log,
                httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as site,
            ):
                wait_for(lambda: "Weekly run of" in log.read_text(), log)
                served = Live(home, clock, log, site)
                served.settle()
                yield served

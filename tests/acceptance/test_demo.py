"""`yieldops demo`, run by someone with a home, a database, a Prefect server and code of their own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from db.admin.embedded import EmbeddedServer
from db.engine.connection import Database
from db.engine.copy import read_frame
from db.workspace import Workspace
from tests.servers import serve_slack
from tests.web.conftest import serving
from tests.web.test_pictures import when_ready
from yieldops.config.settings import load_config
from yieldops.demo.district.world import DEMO_WORLD, NEW_CLIENT, TROUBLES

OWN_CODE = "raise SystemExit('the code in the working folder was imported')"


@contextmanager
def running(folder, work, env):
    command = [Path(sys.executable).with_name("yieldops"), "demo", "--folder", folder]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=work, env=env, **pipes) as process:
        yield process


def play(folder, work, env, *, interrupt=False):
    """Run the demo, and note the servers that are up once the flow starts."""
    lines, servers = [], []
    with running(folder, work, env) as process:
        for line in process.stdout:
            lines.append(line)
            if line.startswith("Running the weekly flow") and not servers:
                servers = [*psutil.Process(process.pid).children(), EmbeddedServer(folder).process()]
                if interrupt:
                    process.send_signal(signal.SIGTERM)
    _, left = psutil.wait_procs(servers, timeout=0)
    left = [server for server in left if server.status() != psutil.STATUS_ZOMBIE]
    return SimpleNamespace(code=process.returncode, output="".join(lines), servers=servers, left=left)


@pytest.fixture(scope="module")
def demo(new_home, tmp_path_factory):
    """A demo that is stopped early, and then a whole one in the same folder."""
    user, work, folder = new_home(), tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("demo")
    (work / "flows").mkdir()
    for name in ("db.py", "tasks.py", "flows/__init__.py"):
        (work / name).write_text(OWN_CODE)
    with serve_slack() as outside:
        user.configure(f'[[recipients]]\nname = "office"\nurl = "{outside.slack_url}"')
        before = {path: path.stat().st_mtime_ns for root in (user.path, work) for path in root.rglob("*")}
        env = os.environ | user.env | {"PREFECT_API_URL": f"{outside.url}/api", "http_proxy": outside.url}
        stopped, whole = play(folder, work, env, interrupt=True), play(folder, work, env)
        after = {path: path.stat().st_mtime_ns for root in (user.path, work) for path in root.rglob("*")}
    assert whole.code == 0, whole.output
    yield SimpleNamespace(
        user=user,
        folder=folder,
        work=work,
        env=os.environ | user.env,
        stopped=stopped,
        whole=whole,
        output=whole.output,
        untouched=before == after and not outside.requests,
    )
    EmbeddedServer(folder).remove()


def test_it_prints_forecasts_and_delivered_alerts_labelled_as_simulated(demo):
    assert "SIMULATED" in demo.output.splitlines()[0]
    assert len(re.findall(r"^sim-\d+ +(?:corn|soybean) +[\d.]+ bu/ac +[\d.]+–[\d.]+", demo.output, re.M)) == 6
    emails, posts = map(int, re.search(r"(\d+) emails? and (\d+) Slack", demo.output).groups())
    assert emails == posts == demo.output.count("[Simulated] YieldOps") > 0
    assert not re.search(r"Traceback|Warning|Problem", demo.output + demo.stopped.output)


def test_it_leaves_nothing_running_even_when_stopped(demo):
    assert demo.stopped.code == 128 + signal.SIGTERM
    for run in (demo.stopped, demo.whole):
        assert len(run.servers) >= 3
        assert run.left == []
    config = load_config(demo.folder)
    assert config.simulated and not (config.imagery or config.weather or config.recipients)


def test_it_touches_nothing_of_the_users(demo):
    assert demo.untouched
    assert demo.user.sql("SELECT id FROM unit UNION ALL SELECT id FROM run").empty


def test_the_commands_that_it_suggests_work(demo):
    script = re.search(r"To look around:\n(.*)\nFor your own fields:", demo.output, re.S)[1]
    done = subprocess.run(["sh", "-ec", script], cwd=demo.work, env=demo.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "(5 rows)" in done.stdout and "(SIMULATED data)" in done.stdout
    assert "Simulated data" in (demo.work / "email.html").read_text()
    assert EmbeddedServer(demo.folder).process() is None


def test_it_writes_an_outlook_and_says_how_to_open_the_map(demo):
    outlook = demo.folder / "outlook.html"
    assert outlook.as_uri() in demo.output and "Simulated data" in outlook.read_text()
    assert re.search(rf"YIELDOPS_HOME={re.escape(str(demo.folder))} \S+ web$", demo.output, re.M)


def test_most_fields_are_fine_and_those_in_trouble_are_alerted_with_their_weak_zones(demo):
    units = DEMO_WORLD.units
    with closing(Database(EmbeddedServer(demo.folder).start())) as database, database.transaction() as link:
        alerted = read_frame(link, "SELECT unit, rule FROM open_alerts")
        zones = read_frame(link, "SELECT unit FROM weak_zones")
        forecasts = read_frame(link, "SELECT unit FROM current_forecasts")
        harvested = read_frame(link, "SELECT key FROM yield JOIN unit ON unit.id = unit_id")
    assert set(units["name"][alerted.query("rule == 'canopy'")["unit"]]) == set(TROUBLES)
    assert alerted["unit"].nunique() <= len(units) / 4
    assert {"Low ground", "Crib field"} <= set(units["name"][zones["unit"]]) <= set(TROUBLES)
    assert set(forecasts["unit"]) == set(units.index)
    assert set(units["parent"]) - set(units["parent"][harvested["key"]]) == {NEW_CLIENT}


def test_its_pictures_outlast_its_servers(demo):
    database = Database(EmbeddedServer(demo.folder).start())
    with closing(database), serving(SimpleNamespace(workspace=Workspace(demo.folder, database))) as site:
        days = re.findall(r'<option value="([^"]+)"', site.get("/unit/pictures?id=sim-001").text)
        paths = [f"/unit/pictures/colour.webp?id=sim-001&taken={day}" for day in (days[0], days[-1])]
        for path in (*paths, "/tiles/ground/11/490/759.webp", "/tiles/ground/11/490/759.webp?day=2024-06-30"):
            assert when_ready(site, path).headers["content-type"] == "image/webp"


def test_a_folder_that_is_not_the_demos_is_refused(home):
    config = (home.path / "yieldops.toml").read_text()
    assert "not the demo's" in home("demo", "--folder", home.path, code=2)
    assert (home.path / "yieldops.toml").read_text() == config

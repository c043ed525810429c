"""`yieldops serve`, alone and as the compose file arranges it."""

import re
import subprocess
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import httpx
import yaml

from tests.operation import small_county
from tests.operation.processes import environment, running, wait_for
from tests.servers import serve_folder
from yieldops.common.local_servers import persistent_port
from yieldops.config.schedule import Schedule

ROOT = Path(__file__).parents[2]
FINISHED_RUNS = "SELECT id FROM run WHERE flow = 'weekly' AND live AND finished_at IS NOT NULL"


def test_serve_catches_up_once_with_one_digest_and_keeps_its_schedules(home, mail, tmp_path):
    today = date.today()
    sown, harvest = today - timedelta(days=100), today + timedelta(days=40)
    (tmp_path / "alive").touch()
    (home.path / "db.py").write_text("raise SystemExit('the user\\'s own db.py was imported')")
    with serve_folder(tmp_path) as monitor:
        home.configure(
            f"""
            [schedule]
            weekday = "Tuesday"
            at = "4:30"
            timezone = "America/Chicago"
            heartbeat_url = "{monitor.url}/alive"
            [[calendars]]
            crop = "corn"
            sowing = "{sown:%m}-{min(sown.day, 28)}"
            harvest = "{harvest:%m}-{min(harvest.day, 28)}"
            [[recipients]]
            name = "office"
            url = "{mail.url}"
            """
        )
        small_county.fill(home, harvest.year, seen_on=sown)
        command = ["yieldops", "serve", "--port", str(persistent_port(tmp_path / "port"))]
        with running(command, environment(**home.env), home.path) as log:
            wait_for(lambda: "Weekly run of" in log.read_text(), log)
            assert httpx.get(f"http://127.0.0.1:{command[-1]}/api/forecasts").is_success
        assert len(mail.emails) == 1
        beats = len(monitor.requests)

        with running(command, environment(**home.env), home.path) as log:
            wait_for(lambda: len(monitor.requests) > beats, log)
            folder = home.path / "prefect" / "serve"
            url = f"http://127.0.0.1:{(folder / 'port').read_text()}/api/deployments/filter"
            assert httpx.post(url).status_code == 401
            deployments = httpx.post(url, auth=("yieldops", (folder / "password").read_text())).json()

    schedules = {entry["entrypoint"]: entry["schedules"][0] for entry in deployments if not entry["paused"]}
    weekly = schedules["flows.scheduled.this_week"]["schedule"]
    assert (weekly["cron"], weekly["timezone"]) == ("30 4 * * 2", "America/Chicago")
    assert [schedule["active"] for schedule in schedules.values()] == [True] * 4
    assert (len(home.sql(FINISHED_RUNS)), len(mail.emails)) == (1, 1)
    records = b"".join(path.read_bytes() for path in folder.glob("prefect.db*"))
    assert home.database.url.password.encode() not in records


def test_the_compose_files_commands_work_together_as_plain_processes(home, tmp_path):
    ports = {port: str(persistent_port(tmp_path / port)) for port in ("4200", "8000")}
    here = {
        "${YIELDOPS_DB_PASSWORD:?set it in .env}": home.database.url.password,
        "${YIELDOPS_PREFECT_PASSWORD:?set it in .env}": "prefect-secret",
        "${YIELDOPS_WEB_PASSWORD:?set it in .env}": "a-long-web-secret",
        "postgis:5432/yieldops": f"127.0.0.1:{home.database.url.port}/{home.database.url.database}",
        "//prefect:": "//127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "/data/": f"{tmp_path}/",
        "4200": ports["4200"],
        "8000": ports["8000"],
    }
    text = (ROOT / "docker-compose.yml").read_text()
    for service in yaml.safe_load(text)["services"].values():
        assert service["user"].partition(":")[0] not in ("root", "0")
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    services = yaml.safe_load(re.sub("|".join(map(re.escape, here)), lambda found: here[found[0]], text))[
        "services"
    ]

    with ExitStack() as stack:
        for name in ("prefect", "worker", "web"):
            service = services[name]
            env = environment(YIELDOPS_HOME=str(home.path), **service["environment"])
            log = stack.enter_context(running(service["command"], env, tmp_path))
            check = partial(subprocess.run, service["healthcheck"]["test"][1:], env=env, capture_output=True)
            wait_for(lambda check=check: check().returncode == 0, log)
        wait_for(lambda: len(home.sql(FINISHED_RUNS)), tmp_path / "yieldops-serve.log")


def test_the_work_pool_file_has_the_default_schedules(prefect):
    from flows.deployments import deployments

    listed = yaml.safe_load((ROOT / "deploy" / "prefect.yaml").read_text())["deployments"]
    served = deployments(Schedule(), "yieldops")

    assert {each["entrypoint"]: each["schedules"][0]["cron"] for each in listed} == {
        each.entrypoint: each.schedules[0].schedule.cron for each in served
    }

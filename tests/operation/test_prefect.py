"""What someone who watches the runs in Prefect sees, read back from its real server."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date

import httpx
import pytest

from flows import history
from tasks.forecast import training
from tasks.ingest import weather
from tasks.run import Report, is_transient
from tasks.step import step
from tests.operation import small_county
from yieldops.errors import SourceError, YieldOpsError
from yieldops.http.client import RefusedError

DAY = date(2020, 7, 26)
SECRET = "hunter" + "2"


class Records:
    """The records of the newest flow run."""

    def __init__(self):
        self.flow_run = self.read("flow_runs", sort="START_TIME_DESC")[0]
        self.own = {"flow_run_id": {"any_": [self.flow_run["id"]]}}

    def read(self, table, **query):
        url, login = os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"]
        reply = httpx.post(f"{url}/{table}/filter", json=query, auth=tuple(login.split(":")), trust_env=False)
        return reply.raise_for_status().json()

    def settle(self, last_task):
        """Task runs and logs reach the server in the background."""
        deadline = time.monotonic() + 120
        while True:
            self.tasks = {each["name"]: each for each in self.read("task_runs", task_runs=self.own)}
            self.logs = self.read("logs", logs=self.own, sort="TIMESTAMP_DESC")
            logged = any(each["task_run_id"] is None and "Finished" in each["message"] for each in self.logs)
            if logged and self.tasks.get(last_task, {}).get("end_time"):
                return self
            assert time.monotonic() < deadline, list(self.tasks)
            time.sleep(0.5)

    def state(self, name):
        return self.tasks[name]["state_type"]

    def log(self, name):
        return "\n".join(
            each["message"] for each in self.logs if each["task_run_id"] == self.tasks[name]["id"]
        )

    def summary(self):
        (artifact,) = self.read("artifacts", artifacts=self.own | {"type": {"any_": ["markdown"]}})
        return artifact["data"]

    def everything(self):
        return str([self.flow_run, self.tasks, self.logs, self.summary()])


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_failed_task_is_shown_as_failed_and_the_rest_go_on(home, monkeypatch):
    small_county.fill(home)
    home.configure('[weather]\nprovider = "nasa-power"')
    monkeypatch.setattr(weather, "open_provider", raising(RefusedError("no key for <b>[x](y)")))

    report, records = home.run(DAY), Records().settle("send alerts")

    assert report.problems == ["weather: no key for <b>[x](y)"]
    assert records.flow_run["state_type"] == "FAILED"
    assert [name for name in records.tasks if records.state(name) != "COMPLETED"] == ["fetch weather"]
    assert records.tasks["fetch weather"]["run_count"] == 1
    assert "weather: no key" in records.log("fetch weather")
    assert "for regions was promoted" in records.log("train corn, US, week 30")
    assert "Stored 8 new forecasts" in records.log("forecast corn, US, regions, week 30")
    assert r"- weather\: no key for \<b\>\[x\]\(y\)" in records.summary()
    assert "forecasts of corn" in records.summary()


def test_the_text_of_a_foreign_exception_is_never_recorded(home, monkeypatch):
    small_county.fill(home)
    monkeypatch.setattr(training, "train", raising(ValueError(SECRET)))

    (problem, *_), records = home.run(DAY).problems, Records().settle("send alerts")

    assert records.state("train corn, US, week 30") == "FAILED"
    assert records.state("forecast corn, US, regions, week 30") == "FAILED"
    assert "(ValueError)" in records.everything() and SECRET not in records.everything()
    reason = home.sql("SELECT why_no_forecast FROM standing").iat[0, 0]
    assert reason.startswith("the forecast failed: YieldOps met a fault of its own")
    assert problem.startswith("corn regions: YieldOps met a fault of its own")


@pytest.mark.parametrize("where", ["tasks.forecast.seasons.read_crops", "flows.weekly.repeats_last_run"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_nor_is_it_when_it_stops_the_run(home, monkeypatch, where, wrapped):
    error = YieldOpsError("in our words") if wrapped else ValueError(SECRET)
    error.__cause__ = OSError(SECRET)
    monkeypatch.setattr(where, raising(error))

    with pytest.raises(YieldOpsError):
        home.run(DAY)
    records = Records().settle("open seasons" if "seasons" in where else "read elevations")

    assert records.flow_run["state_type"] == "FAILED"
    assert "the run stopped" in records.summary() and SECRET not in records.everything()


def test_a_failure_that_may_pass_is_retried_and_both_attempts_work_is_reported(home, monkeypatch):
    attempts = [Report(done=["some"], problems=["down"], transient=True), Report(done=["the rest"])]

    @step("flaky", network=True)
    def flaky(run):
        return attempts.pop(0)

    monkeypatch.setattr("flows.weekly.INGEST_TASKS", {flaky.with_options(retry_delay_seconds=0): ""})

    report, records = home.run(DAY), Records().settle("send alerts")

    assert (report.done, report.problems) == (["some", "the rest"], [])
    assert (records.state("flaky"), records.tasks["flaky"]["run_count"]) == ("COMPLETED", 2)


def test_a_refusal_is_not_retried_even_in_other_words():
    reworded = SourceError("the key is not accepted")
    reworded.__context__ = RefusedError("answered 401")
    assert is_transient(SourceError("did not answer")) and not is_transient(reworded)


def test_single_runs_keep_their_history_and_outlive_its_damage(home):
    def run():
        plain = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        command = [sys.executable, "-m", "yieldops", "run"]
        done = subprocess.run(command, env=plain | home.env, capture_output=True, text=True, check=True)
        assert done.stderr == ""
        with closing(sqlite3.connect(database)) as connection:
            query = "SELECT state_type FROM task_run WHERE name = 'send alerts'"
            return [state for (state,) in connection.execute(query)]

    database = home.path / "prefect" / "serve" / "prefect.db"
    assert run() == ["COMPLETED"]
    assert run() == ["COMPLETED"] * 2
    for journal in database.parent.glob("prefect.db-*"):
        journal.unlink()
    database.write_bytes(database.read_bytes()[:50_000])
    assert run() == ["COMPLETED"]


def test_a_new_home_starts_from_the_cached_database_unless_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "user_cache_path", lambda _: tmp_path / "cache")
    assert not history.prepare(tmp_path / "first.db")
    with closing(sqlite3.connect(tmp_path / "first.db")) as connection:
        connection.execute("CREATE TABLE migrated (id)")
    history.cache_empty(tmp_path / "first.db")
    assert history.prepare(tmp_path / "second.db") and b"migrated" in (tmp_path / "second.db").read_bytes()

    (template,) = (tmp_path / "cache").iterdir()
    template.write_text("not a database")
    assert not history.prepare(tmp_path / "third.db")


def test_shared_services_do_not_import_prefect():
    modules = (
        "db.services.outbox, db.services.mapper, yieldops.operations.regions, yieldops.operations.backtest"
    )
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('prefect' in sys.modules)"], check=True
    )

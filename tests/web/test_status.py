"""Starting and following a run on `/status`. tests/operation/test_serve.py does so under `yieldops serve`."""

import re
from contextlib import contextmanager
from datetime import date
from threading import Event

import pytest
from playwright.sync_api import expect

from db.engine.connection import execute
from db.engine.locks import RUN, SCHEDULE, locked
from db.queries.forecasts.runs import start_run
from flows import requested, weekly
from tests.records.office import Office, fields
from tests.web.browser import assert_accessible, visiting
from tests.web.conftest import serving
from tests.web.setting_up import words
from yieldops.operations import units

pytestmark = pytest.mark.usefixtures("prefect", "quick_hashes")


@pytest.fixture
def site(home):
    office = Office(home)
    office.bring("units", fields("AB"), farm="Home")
    office.bring("units", fields("X", row=1), farm="Hill")
    with serving(home) as client:
        yield client


@contextmanager
def unfinished_run(home):
    with locked(home.database, RUN):
        with home.database.transaction() as connection:
            start_run(connection, "weekly", date(2024, 7, 1), True, "", {}, {})
        yield


def test_an_editor_starts_a_run_and_follows_it_to_its_end(home, site, log_in, browser, device, monkeypatch):
    may_start, may_go_on = Event(), Event()
    opening = weekly.repeats_last_run
    monkeypatch.setattr(weekly, "repeats_last_run", lambda run: may_go_on.wait(60) and opening(run))
    monkeypatch.setattr(requested, "POLL_S", 0.05)
    editor = log_in(home, site)
    cookies = [
        {"name": name, "value": text, "url": str(site.base_url)} for name, text in editor.cookies.items()
    ]

    with (
        requested.answering_requests(home.database, lambda: may_start.wait(60) and home.run()),
        visiting(browser, site, device) as page,
    ):
        page.context.add_cookies(cookies)
        page.goto("/status")
        state, button = page.get_by_role("status"), page.get_by_role("button", name="Start a run")
        expect(state).to_contain_text("No run yet")
        device.activate(button)
        expect(state).to_contain_text("A run is starting")
        may_start.set()
        expect(state).to_contain_text("Looking up the soil")
        expect(button).to_be_hidden()
        assert_accessible(page)
        editor.post("/status/run")
        may_go_on.set()
        expect(state).to_contain_text("The last run is done")
        expect(page.locator("#records")).to_contain_text(f"by {editor.name}")
        expect(page.get_by_role("link", name="Set the crops")).to_be_visible()
        expect(button).to_be_visible()
        assert_accessible(page)

    assert home.sql("SELECT requested_by FROM run WHERE live")["requested_by"].tolist() == [editor.name]
    assert home.sql("SELECT id FROM run_request").empty


def test_a_run_is_offered_only_where_it_can_start(home, site, log_in):
    editor, viewer = log_in(home, site), log_in(home, site, "viewer")
    refused = editor.post("/status/run")
    assert refused.status_code == 409 and "The schedule is not running" in words(refused)
    assert '<button class="primary">' not in refused.text

    with locked(home.database, SCHEDULE):
        assert "An editor can start one" in words(viewer.get("/status"))
        assert [client.post("/status/run").status_code for client in (site, viewer)] == [403, 403]
        assert home.sql("SELECT id FROM run_request").empty
        assert [editor.post("/status/run").status_code for _ in range(2)] == [303, 303]
        assert len(home.sql("SELECT id FROM run_request")) == 1
        with home.database.transaction() as connection:
            execute(connection, "UPDATE run_request SET requested_at = now() - interval '10 minutes'")
        assert "It should have begun by now" in words(viewer.get("/status"))


def test_a_grower_sees_how_a_run_went_and_nothing_of_other_farms(home, site, log_in):
    grower = log_in(home, site, "editor", ["Home"])
    with unfinished_run(home), home.database.transaction() as connection:
        about = "requested_by = 'Hill boss', done = '{Mapped Hill}', problems = '{Hill failed}'"
        execute(connection, f"UPDATE run SET {about}, finished_at = now(), stamp = ''")
    units.rename(home.workspace, "X", None, "Far")
    units.rename(home.workspace.acting_as(grower.name, _farm_ids(home, "Home")), "A", None, "Near")

    whole, own = words(site.get("/status")), words(grower.get("/status"))

    assert all(text in whole for text in ("by Hill boss", "Mapped Hill", "Hill failed", "2 changes"))
    assert "finished with 1 problem" in own and "1 change since" in own and "Hill" not in own


def _farm_ids(home, key):
    return home.sql("SELECT id FROM unit WHERE key = :key", key=key)["id"].tolist()


def test_a_killed_run_is_called_killed(home, site):
    with unfinished_run(home):
        assert "A run is under way" in words(site.get("/status"))

    assert "The last run was killed" in words(site.get("/status"))
    assert "it was killed" in home("status")


def test_without_its_database_every_page_says_what_to_do(cluster, home, site, log_in, capfd):
    editor, name = log_in(home, site), home.database.url.database

    def allow_connections(allowed):
        with cluster.admin.transaction() as connection:
            execute(connection, f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")

    allow_connections(False)
    with cluster.admin.transaction() as connection:
        stop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = :name"
        execute(connection, stop, name=name)
    replies = [editor.get(path) for path in ("/", "/status", "/fields", "/api/units")]
    replies += [editor.post("/status/run"), site.post("/login", data={"name": "me", "password": "secret"})]
    allow_connections(True)

    for reply in replies:
        assert reply.status_code == 503 and "Try again in a few minutes" in reply.text, reply.url
        assert not re.search(r"connection|127\.0\.0\.1|FATAL", reply.text)
    assert "A page could not be served: database: " in capfd.readouterr().err
    assert editor.get("/status").status_code == 200

"""Logging in, and managing accounts in the browser and on the command line."""

import re
from unittest import mock

import httpx
import pytest
from typer.testing import CliRunner

from db.admin.backup import dump, restore_backup
from db.admin.reader_role import reader_url
from db.engine.connection import Database, execute, scalar
from tests.web.conftest import serving
from tests.web.names import HOSTILE_NAME, PASSWORD
from yieldops.cli.main import app
from yieldops.errors import DatabaseError, InputError
from yieldops.operations import accounts
from yieldops.web import passwords
from yieldops.web.guard import PASSWORD_VARIABLE

OTHER = "another password"
PAGE = {"accept": "text/html"}


@pytest.fixture
def two_farms(home, quick_hashes):
    with home.database.transaction() as connection:
        execute(connection, "INSERT INTO unit (key, kind) VALUES ('Home', 'farm'), ('Hill', 'farm')")
    return home


@pytest.fixture
def site(two_farms):
    with serving(two_farms) as client:
        yield client


def login(site, name, password=PASSWORD, **more):
    """A new browser's reply."""
    data = {"name": name, "password": password, **more}
    return httpx.post(site.base_url.join("/login"), data=data, trust_env=False)


def test_guests_keep_their_rights_until_the_first_admin(two_farms, log_in, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, OTHER)
    with serving(two_farms) as site:
        site.auth = ("anyone", OTHER)
        log_in(two_farms, site, "editor")
        assert site.post("/unit/acknowledge?id=Home").status_code == 303
        refused = site.get("/users")
        assert refused.status_code == 403 and "one-time link" in refused.text
        log_in(two_farms, site, "admin")
        assert site.get("/api/units").status_code == 401
        assert (
            site.get("/unit?id=Home", headers=PAGE).headers["location"] == "/login?next=%2Funit%3Fid%3DHome"
        )
        assert site.head("/healthz").status_code == 200


def test_a_login_leads_only_to_this_site(two_farms, site):
    accounts.add_account(two_farms.workspace, "Anna", "admin", None, PASSWORD)
    assert login(site, " anna ", next="/unit?id=Home").headers["location"] == "/unit?id=Home"
    for elsewhere in ("//other.example", "https://other.example", "/\\other.example", "/\t/other.example"):
        assert login(site, "Anna", next=elsewhere).headers["location"] == "/"
    wrong, unknown = login(site, "Anna", OTHER), login(site, "Bert\0", OTHER)
    assert wrong.status_code == 401 and wrong.text.replace("Anna", "Bert\0") == unknown.text
    assert "secure" not in login(site, "Anna").headers["set-cookie"]  # It would not work on plain HTTP.
    assert login(site, "Anna", "x" * 20_000).status_code == 413


def test_sessions_end_on_logout_a_new_password_removal_and_expiry(two_farms, site, log_in):
    admin, phone = log_in(two_farms, site, "admin"), log_in(two_farms, site, "viewer", name="Bert")

    def is_in(cookies):
        cookie = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return site.get("/api/units", headers={"cookie": cookie}).is_success

    copied, laptop = dict(phone.cookies), login(site, "Bert").cookies
    phone.post("/logout")
    assert not is_in(copied) and is_in(laptop)

    phone.post("/login", data={"name": "Bert", "password": PASSWORD})
    change = {"current": PASSWORD, "password": OTHER, "again": OTHER}
    for mistake in ({"current": OTHER}, {"again": PASSWORD}, {"password": "short", "again": "short"}):
        assert phone.post("/account/password", data=change | mistake).status_code == 400
    assert phone.post("/account/password", data=change).status_code == 303
    assert is_in(phone.cookies) and not is_in(laptop) and login(site, "Bert").status_code == 401

    reset = admin.post("/users/password", data={"name": "Bert"})
    assert not is_in(phone.cookies) and reset.headers["cache-control"] == "no-store"
    laptop = login(site, "Bert", re.search(r"<code[^>]*>([\w-]+)<", reset.text)[1]).cookies
    assert is_in(laptop)
    admin.post("/users/remove", data={"name": "Bert"})
    assert not is_in(laptop) and f"Removed Bert. <small>By {admin.name}" in admin.get("/users").text

    with two_farms.database.transaction() as connection:
        execute(connection, "UPDATE web_session SET expires_at = now()")
    assert not is_in(admin.cookies)


def test_the_api_hashes_a_password_once_and_limits_wrong_ones(two_farms, site):
    accounts.add_account(two_farms.workspace, "Anna", "admin", None, PASSWORD)
    accounts.add_account(two_farms.workspace, "Jörg", "viewer", ["Home"], PASSWORD)

    def units(password):
        return site.get("/api/units", auth=("Jörg", password))

    assert "Basic" in site.get("/api/units").headers["www-authenticate"]
    with mock.patch.object(passwords, "_matches", wraps=passwords._matches) as hashed:
        for _ in range(3):
            assert [item["unit"] for item in units(PASSWORD).json()["items"]] == ["Home"]
    assert hashed.call_count == 1
    accounts.set_password(two_farms.workspace, "Jörg", OTHER)
    # A script that repeats its old password does not lock its owner out.
    assert {units(PASSWORD).status_code for _ in range(8)} == {401} and units(OTHER).is_success
    assert [units(f"guess {n}").status_code for n in range(5)] == [401] * 4 + [429]
    assert units(OTHER).status_code == 429 and int(units(OTHER).headers["retry-after"]) <= 900
    assert login(site, "Anna").status_code == 303
    assert [login(site, f"name {n}").status_code for n in range(16)] == [401] * 15 + [429]


def test_the_last_admin_of_all_farms_stays(two_farms, site, log_in):
    admin = log_in(two_farms, site, "admin", name="Anna")
    log_in(two_farms, site, "admin", ["Home"])
    for path, rights in (
        ("remove", {}),
        ("rights", {"role": "editor", "all_farms": True}),
        ("rights", {"role": "admin", "farm": "Home"}),
    ):
        refused = admin.post(f"/users/{path}", data={"name": "Anna", **rights})
        assert refused.status_code == 400 and "last admin" in refused.text
    admin.post("/users", data={"name": "Bert", "role": "admin", "all_farms": True})
    assert admin.post("/users/remove", data={"name": "Anna"}).status_code == 303


def test_an_admin_of_one_farm_manages_only_its_users(two_farms, site, log_in):
    log_in(two_farms, site, "admin", name="Anna")
    log_in(two_farms, site, "viewer", ["Hill", "Home"], name="Bert")
    admin = log_in(two_farms, site, "admin", ["Home"], name="Carla")
    added = admin.post("/users", data={"name": HOSTILE_NAME, "role": "editor", "farm": "Home"})
    assert added.is_success and "<img src=x" not in added.text
    assert not re.search("Anna|Bert|Hill", added.text)
    for path, form in (
        ("", {"name": "Dora", "all_farms": True}),
        ("", {"name": "Dora", "farm": "Hill"}),
        ("", {"name": "Dora"}),
        ("/rights", {"name": "Carla", "role": "admin", "all_farms": True}),
        ("/rights", {"name": "Bert", "farm": "Home"}),
        ("/password", {"name": "Anna"}),
        ("/remove", {"name": "Bert"}),
    ):
        assert admin.post(f"/users{path}", data=form).status_code == 400
    assert [accounts.rights(each) for each in accounts.list_accounts(two_farms.workspace)] == [
        "editor of Home",
        "admin of all farms",
        "viewer of Hill, Home",
        "admin of Home",
    ]


def test_an_account_follows_its_farm_and_never_gains_another(two_farms, site, log_in):
    grower = log_in(two_farms, site, "viewer", ["Home"])
    for statement, seen in (
        ("UPDATE unit SET key = key || ' farm'", ["Home farm"]),
        ("DELETE FROM unit WHERE key = 'Home farm'; UPDATE unit SET key = 'Home'", []),
    ):
        with two_farms.database.transaction() as connection:
            execute(connection, statement)
        assert [item["unit"] for item in grower.get("/api/units").json()["items"]] == seen


def test_the_commands(two_farms, site):
    def users(*arguments, typed=None):
        done = CliRunner(env=two_farms.env).invoke(app, ["users", *arguments], typed, catch_exceptions=False)
        return done.output

    add = ("add", "Bert", "--role", "editor", "--password-stdin")
    for arguments, typed, cause in (
        (add, "short\n", "12 to 200"),
        (add, "", "12 to 200"),
        ((*add, "--farm", "Nowhere"), PASSWORD, "no farm Nowhere"),
        (("add", "Bert", "--role", "boss"), None, "no role boss"),
        (("add", "a:b", "--role", "viewer"), None, "no colon"),
    ):
        with pytest.raises(InputError, match=cause):
            users(*arguments, typed=typed)
    assert "editor of Hill, Home" in users(*add, "--farm", "home", "--farm", "Hill", typed=f"{PASSWORD}\n")
    assert login(site, "Bert").status_code == 303
    assert login(site, "Anna", users("add", "Anna", "--role", "admin").split()[-1]).status_code == 303
    with pytest.raises(InputError, match="is taken"):
        users("add", "ANNA", "--role", "viewer")
    users("set", "Bert", "--role", "viewer")
    assert users("list") == "Anna: admin of all farms\nBert: viewer of Hill, Home\n"
    users("reset-password", "Bert", "--password-stdin", typed=OTHER)
    assert login(site, "Bert", OTHER).status_code == 303
    users("remove", "Bert")
    assert login(site, "Bert", OTHER).status_code == 401


def test_a_backup_keeps_accounts_but_no_session_and_the_reader_role_sees_neither(two_farms, site, log_in):
    log_in(two_farms, site, "admin")
    grower, backup = log_in(two_farms, site, "viewer", ["Home"]), two_farms.path / "backup"
    reader = Database(reader_url(two_farms.database, "secret"))
    dump(two_farms.database, backup)
    restore_backup(two_farms.workspace, backup, replace=True)
    assert grower.get("/api/units").status_code == 401
    assert len(grower.get("/api/units", auth=(grower.name, PASSWORD)).json()["items"]) == 1
    for table in ("account", "web_session", "cookie_key", "yieldops_limited.account"):
        with pytest.raises(DatabaseError, match="permission denied"), reader.transaction() as connection:
            scalar(connection, f"TABLE {table}")

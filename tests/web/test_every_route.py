"""Every route of the app, called by each role, and by a grower about her own farm and about another."""

import io
import re
import secrets
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from types import SimpleNamespace
from urllib.parse import unquote_plus
from zipfile import ZipFile, is_zipfile

import httpx
import pytest

from db.admin.backup import dump, restore_backup
from db.engine.connection import execute
from tests.records.test_farm_limit import everything
from tests.web.conftest import CONFIG, logged_in, serving
from tests.web.names import MAPPED, PASSWORD
from tests.web.routes import FORMS, GROWER, SLOW, Target, calls_of, is_reading, note, right_of, routes_of
from yieldops.alerts.addresses import MailServer
from yieldops.operations import accounts
from yieldops.operations.events import add_event
from yieldops.operations.recipients import add_recipient, set_mail_server
from yieldops.web.app import create_app

OWN, OTHER, SECRET = "Home farm", "Low farm", "Zwetschge"
OPEN = {"/healthz", "/login", "/setup", "/scouting-worker.js"}
VIEWING = ["can_view", "has_account"]
OWN_ACCOUNT = {"/logout", "/account/password"}
REVIEWS = {"/unit/{action}"}
"""All that a visitor without an account may change."""
REFUSED = {
    "/regions": "it needs all farms",
    "/status/run": "no schedule is running",
    "/recipients/mail-server": "it needs all farms",
    "/downloads/map": "this home has no scenes",
    "/fields/proposals": "no crop is proposed",
    "/setup": "there is an admin already",
    "/unit/pictures/{kind}.webp": "this home's observations were imported, so it has no scenes",
}
"""The routes that refuse even a request about the grower's own farm, and why."""

# Other names, outlines, values and counts. Observations stay, as medians of neighbours may be shown.
ALTERATIONS = """
    SET LOCAL session_replication_role = replica;
    CREATE TEMPORARY TABLE theirs ON COMMIT DROP AS
        SELECT id FROM unit WHERE :farm IN (key, (SELECT key FROM unit farm WHERE farm.id = unit.parent_id));
    UPDATE unit SET name = 'renamed ' || id WHERE id IN (TABLE theirs);
    UPDATE boundary SET area_ha = 2 * area_ha, geometry = ST_Expand(geometry, 0.0002)
        WHERE unit_id IN (TABLE theirs);
    UPDATE forecast SET forecast_kg_ha = (forecast_kg_ha + low_kg_ha) / 2 WHERE unit_id IN (TABLE theirs);
    UPDATE yield SET yield_kg_ha = yield_kg_ha / 2 WHERE unit_id IN (TABLE theirs);
    UPDATE alert SET state = 'closed', closed_on = checked_on WHERE unit_id IN (TABLE theirs);
    DELETE FROM scout_note WHERE unit_id IN (TABLE theirs);
    DELETE FROM event WHERE unit_id IN (TABLE theirs);
    INSERT INTO unit (key, kind, parent_id) SELECT 'added', 'field', id FROM unit WHERE key = :farm;
    INSERT INTO unit (key, kind) VALUES ('third farm', 'farm')
    """


@pytest.fixture
def routes(home):
    return routes_of(create_app(home.workspace, None))


@pytest.fixture(scope="module")
def backup(farm, tmp_path_factory):
    dump(farm.database, path := tmp_path_factory.mktemp("backup") / "farm")
    return path


@pytest.fixture
def two_farms(home, backup, mail, quick_hashes):
    """A copy of the shared farm, served, in which each farm has a user and one of each record."""
    home.configure(CONFIG)
    restore_backup(home.workspace, backup, replace=True)
    server = MailServer(host="127.0.0.1", port=str(mail.port), security="insecure", sender="me@farm.example")
    set_mail_server(home.workspace, server)
    with ExitStack() as stack:
        site = stack.enter_context(serving(home))
        admin = stack.enter_context(logged_in(home, site, "admin", None, f"{SECRET} admin"))
        grower = stack.enter_context(logged_in(home, site, "admin", [OWN], GROWER))
        query = "SELECT unit, name, longitude, latitude FROM units WHERE parent = :farm"
        fields = home.sql(query, farm=OTHER).set_index("unit")
        alerted = home.sql(
            "SELECT key AS unit FROM alert JOIN unit ON unit.id = unit_id WHERE key = ANY(:keys)",
            keys=list(fields.index),
        )
        own = _target(home, grower, OWN, MAPPED, "worker")
        other = _target(home, admin, OTHER, alerted["unit"][0], f"{SECRET} worker")
        places = [f"{abs(degrees):.5f}"[:-1] for degrees in fields["longitude"]]
        words = [OTHER, SECRET, *fields.index, *fields["name"], *places]
        yield SimpleNamespace(
            home=home,
            admin=admin,
            grower=grower,
            own=own,
            other=other,
            secrets=re.compile(
                "|".join(rf"\b{re.escape(word)}" + r"\b" * (word not in places) for word in words)
            ),
        )


def _target(home, client, farm, field, user):
    accounts.add_account(home.workspace, user, "viewer", [farm], PASSWORD)
    query = "SELECT longitude, latitude, boundary_id FROM units JOIN unit ON id = unit_id WHERE key = :key"
    longitude, latitude, outline = home.sql(query, key=field).iloc[0]
    query = "SELECT coalesce(max(alert.id), 998) FROM alert JOIN unit ON unit.id = unit_id WHERE key = :key"
    records = {"outline": int(outline), "alert": home.sql(query, key=field).iloc[0].item()}
    target = Target(farm, field, user, longitude, latitude, records)
    change = add_event(_workspace(home, client.name), field, "note", date(2024, 8, 1), None, f"Ask {user}")
    target.records["/changes/"] = change.number
    target.records["/recipients/"] = add_recipient(home.workspace, "to@farm.example", name=user, farms=[farm])
    client.post("/scouting/note", **note(target, client.name, secrets.token_hex(16), f"Seen by {user}"))
    target.records["/scouting/photos/"] = home.sql("SELECT max(id) FROM scout_photo")["max"].item()
    for path in ("/import", "/risk"):
        reply = client.post(path, **FORMS[path](target))
        target.records[f"{path}/"] = reply.headers["location"].rpartition("/")[2]
    return target


def _workspace(home, name):
    return home.workspace.acting_as(name, accounts.find_account(home.workspace, name).farm_ids)


def answer(call, client, target):
    """All that the reply holds, without what repeats the request or differs each time."""
    reply = call.send(client)
    assert reply.status_code < 500 and reply.status_code != 401, (call, reply.text)
    body = reply.content
    if is_zipfile(io.BytesIO(body)):
        with ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(map(archive.read, archive.namelist()))
    headers = [reply.headers.get(name) for name in ("location", "content-disposition")]
    text = unquote_plus(f"{reply.status_code} {headers}\n{body.decode(errors='replace')}")
    asked = f"{call.url} {call.arguments}"
    for name in filter(asked.__contains__, target.names):
        text = text.replace(name, "ASKED")
    text = re.sub(r"(?i)(change|photo|recipient) \d+", "ASKED", text) if reply.is_error else text
    return re.sub(r"[\w-]{32,}|\d\d:\d\d[\d:.]*|\d+ (s|min\w*) ago", "VARIES", text)


def test_each_role_has_only_its_rights(routes, home, quick_hashes):
    """A role is checked before anything is looked up, so the home may be empty."""
    records = dict.fromkeys(["outline", "alert", *(route.path.partition("{")[0] for route in routes)], 1)
    calls = [(route, calls_of(route, Target(OWN, MAPPED, GROWER, 0, 0, records))[0]) for route in routes]
    assert set(FORMS) <= {route.path for route in routes}
    for route in routes:
        right = right_of(route)
        assert (right is None) == (route.path in OPEN), route.path
        assert right == "is_admin" or not route.path.startswith("/users")
        if not is_reading(route):
            weak = {None: OPEN, "can_view": OWN_ACCOUNT, "can_review": REVIEWS}
            assert right in ("can_edit", "is_admin") or route.path in weak.get(right, ()), route.path

    def assert_refused(client, status, *rights):
        for route, call in calls:
            assert right_of(route) in (None, *rights) or call.send(client).status_code == status, call

    with serving(home) as site:
        assert_refused(site, 403, "can_view", "can_review")
        with logged_in(home, site, "viewer") as viewer, logged_in(home, site, "editor") as editor:
            assert_refused(viewer, 403, *VIEWING)
            assert_refused(editor, 403, *VIEWING, "can_review", "can_edit")
        with logged_in(home, site, "admin"):
            assert_refused(site, 401)


def test_a_grower_reads_nothing_of_another_farm(routes, two_farms):
    grower, own, other = two_farms.grower, two_farms.own, two_farms.other
    unknown, before, telling = other.unknown(), [], set()
    for route in filter(is_reading, routes):
        mine, theirs, nobodys = (calls_of(route, target) for target in (own, other, unknown))
        # The admin asks first, so that any cache holds all farms.
        if route.path not in SLOW and two_farms.secrets.search(answer(theirs[0], two_farms.admin, unknown)):
            telling.add(route.path)
        found = [(call, own, answer(call, grower, own)) for call in mine]
        assert any(text < "400" for *_, text in found) or route.path in REFUSED, (route.path, found[0])
        for call, control in zip(theirs, nobodys, strict=True):
            if call not in mine:
                found.append((call, other, text := answer(call, grower, other)))
                assert call == control or text == answer(control, grower, unknown), call
        for call, _, text in found:
            assert not two_farms.secrets.findall(text), call
        before += [each for each in found if each[2] < "400"]
    assert {"/", "/unit", "/total", "/tiles/{z}/{x}/{y}.mvt", "/api/forecasts", "/users"} <= telling

    with two_farms.home.database.transaction() as connection:
        for statement in ALTERATIONS.split(";"):
            execute(connection, statement, farm=OTHER)
    with serving(two_farms.home) as restarted:  # Nothing is cached.
        restarted.cookies = grower.cookies
        for call, target, text in before:
            assert answer(call, restarted, target) == text, call


def test_a_grower_changes_her_own_farm_and_nothing_of_another(routes, two_farms):
    grower, own, other = two_farms.grower, two_farms.own, two_farms.other
    theirs = _workspace(two_farms.home, other.user)

    def their_records():
        shared = ("change", "batch", "dependency", "issue", "total_issue", "layout", "run")
        found = {name: rows for name, rows in everything(theirs).items() if name not in shared}
        return found, accounts.find_account(theirs.whole, other.user)

    before, unknown = their_records(), other.unknown()
    writing = [route for route in routes if not is_reading(route) and route.path not in OPEN]
    # She also mixes the two: their field into her farm, and her field with their farm or their alert.
    mixtures = [{}, {"farm": own.farm}, {"field": own.field}]
    for route in writing:
        sent = calls_of(route, own)
        for hers in mixtures:
            foreign, nobodys = (calls_of(route, replace(target, **hers)) for target in (other, unknown))
            for call, control in zip(foreign, nobodys, strict=True):
                if call not in sent:
                    sent.append(call)
                    text = answer(call, grower, other)
                    assert not two_farms.secrets.findall(text), call
                    assert call == control or text == answer(control, grower, unknown), call

    for route in sorted(writing, key=lambda route: list(FORMS).index(route.path)):
        with httpx.Client(
            base_url=grower.base_url, auth=(grower.name, PASSWORD), timeout=60, trust_env=False
        ) as script:
            found = [answer(call, script, own) for call in calls_of(route, own)]
        assert min(found) < "400" or route.path in REFUSED, (route.path, found)
        assert not two_farms.secrets.findall("".join(found)), route.path
    assert their_records() == before

"""Edits and undos that are killed part-way. Each must be stored whole or not at all."""

import os
import secrets
import time
from datetime import timedelta

import shapely
from fastapi.testclient import TestClient

from db.workspace import Workspace
from tests.operation.replay import finish, processes
from tests.web.names import PASSWORD
from tests.web.scouted_farm import sideways_photo
from yieldops.operations.accounts import add_account
from yieldops.operations.undo import undo
from yieldops.web.app import create_app

EDITOR = "agronomist"
KILLS_AN_EDIT = 3
RECORDS = (
    "SELECT id, action, summary, undone_at IS NULL FROM change ORDER BY id",
    "SELECT kind, count(*) FROM batch WHERE change_id IS NOT NULL OR kind = 'undo' GROUP BY 1 ORDER BY 1",
    "SELECT unit, name, area_ha FROM units ORDER BY 1",
    "SELECT unit_id, year, crop FROM given_season ORDER BY 1, 2, 3",
    "SELECT unit_id, year, crop, yield_kg_ha FROM latest_yield ORDER BY 1, 2, 3",
    "SELECT unit, event, damage_pct FROM events ORDER BY 1, 2, 3",
    "SELECT (SELECT count(*) FROM scout_note), (SELECT count(*) FROM scout_photo)",
    "SELECT count(*) FROM observation",
)


def _field(replay, number):
    query = (
        "SELECT unit, geometry, boundary_id FROM units JOIN unit ON id = unit_id WHERE unit.kind = 'field'"
    )
    return replay.query(f"{query} ORDER BY unit").iloc[number]


def _last_change(replay):
    return int(replay.query("SELECT max(id) FROM change WHERE undone_at IS NULL").iat[0, 0])


# Each edit gives a path with httpx's arguments for a POST to it, or else the number of a change to undo.
def redraw(replay, _day):
    field = _field(replay, 0)
    smaller = shapely.affinity.scale(shapely.from_wkb(field["geometry"]), 0.9, 0.9)
    corners = "\n".join(f"{north:.6f}, {east:.6f}" for east, north in shapely.get_coordinates(smaller)[:-1])
    form = {"id": field["unit"], "version": int(field["boundary_id"]), "corners": corners}
    return "/fields/outline", {"data": form}


def change_crop(replay, day):
    unit = _field(replay, 1)["unit"]
    query = (
        f"SELECT crop FROM given_season JOIN unit ON id = unit_id WHERE (key, year) = ('{unit}', {day.year})"
    )
    crop = "soybean" if replay.query(query).iat[0, 0] == "corn" else "corn"
    return "/fields/crops", {"data": {"id": unit, "year": day.year, "crop": crop}}


def enter_harvest(replay, day):
    form = {"id": _field(replay, 2)["unit"], "year": day.year - 10, "crop": "corn"}
    return "/fields/harvest", {"data": form | {"amount": 9, "measure": "t/ha"}}


def record_hail(replay, day):
    form = {"id": _field(replay, 3)["unit"], "event": "hail", "day": day - timedelta(3), "damage": 30}
    return "/fields/event", {"data": form}


def write_note(replay, _day):
    form = {
        "field": _field(replay, 4)["unit"],
        "account": EDITOR,
        "token": secrets.token_hex(16),
        "text": "Wet",
    }
    return "/scouting/note", {"data": form, "files": {"photos": ("photo.jpg", sideways_photo())}}


def undo_on_a_page(replay, _day):
    return f"/changes/{_last_change(replay)}/undo", {}


def undo_by_command(replay, _day):
    return _last_change(replay)


def _send(environment, request, timing):
    """In a process that is the web server too. It says when it begins, and then how long it took."""
    os.environ.update(environment)
    workspace = Workspace()
    if isinstance(request, int):
        timing.send(began := time.monotonic())
        undo(workspace, request)
    else:
        client = TestClient(create_app(workspace, None), "http://127.0.0.1", follow_redirects=False)
        client.post("/login", data={"name": EDITOR, "password": PASSWORD})
        timing.send(began := time.monotonic())
        reply = client.post(request[0], **request[1])
        assert reply.status_code < 400, reply.text
    timing.send(time.monotonic() - began)
    os._exit(0)


def _attempt(replay, request, kill_after_s=None):
    """The seconds that it took, or None if it was killed."""
    timing, childs_end = processes.Pipe(duplex=False)
    process = processes.Process(target=_send, args=(replay.environment, request, childs_end))
    process.start()
    childs_end.close()
    with timing:
        timing.recv()
        if kill_after_s is not None:
            process.join(kill_after_s)
            process.kill()
        code = finish(process)
        assert code <= 0, request
        return timing.recv() if code == 0 else None


def _records(replay):
    """Once the database has noticed that a killed process is gone."""
    while len(replay.query("SELECT pid FROM pg_locks WHERE relation = CAST('change' AS regclass)")):
        time.sleep(0.05)
    return [replay.query(query).to_csv() for query in RECORDS]


def add_editor(replay):
    with replay.workspace() as workspace:
        add_account(workspace, EDITOR, "editor", None, PASSWORD)


def edit_cleanly(replay, edit, day):
    """Gives the seconds that it took, and the records after it."""
    before = _records(replay)
    seconds, after = _attempt(replay, edit(replay, day)), _records(replay)
    assert after != before, f"{edit.__name__} changed nothing"
    return seconds, after


def edit_despite_kills(replay, edit, day, clean, random):
    """Try until the records are as after the `clean` edit, and count the kills that landed."""
    (seconds, after), before, request, kills = clean, _records(replay), edit(replay, day), 0
    while True:
        delay_s = random.uniform(0, seconds) if kills < KILLS_AN_EDIT else None
        was_killed = _attempt(replay, request, delay_s) is None
        kills, records = kills + was_killed, _records(replay)
        if records == after:
            return kills
        assert was_killed and records == before, f"{day}: {edit.__name__} left {records}, not {after}"

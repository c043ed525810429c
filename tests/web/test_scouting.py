"""The list of weak spots and scouts' notes, over HTTP."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import geopandas as gpd
import pandas as pd
import pytest
import shapely
from bs4 import BeautifulSoup

from db.admin.backup import dump, restore_backup
from db.engine.connection import execute
from db.queries.alerts.recording import alert_outcomes
from db.queries.inputs.batches import last_batch
from db.queries.inputs.units import read_events
from db.queries.scouting.notes import read_photo
from tests.web import scouted_farm
from tests.web.conftest import logged_in, serving
from tests.web.names import HOSTILE_NAME
from tests.web.scouted_farm import CHECKED_ON, FIELDS, assert_upright_and_plain, send_note, sideways_photo
from yieldops.operations.exports import export_table
from yieldops.operations.removal import plan_removal, remove_units
from yieldops.operations.undo import undo
from yieldops.season.events import losses
from yieldops.web import note_form

TOKEN = "0123456789abcdef" * 2
RIGHT, WRONG = ({"alert_right": answer, "alerts_checked_on": str(CHECKED_ON)} for answer in ("true", "false"))


@pytest.fixture
def site(home):
    with serving(scouted_farm.set_up(home)) as client:
        yield client


@pytest.fixture
def anna(home, site):
    with logged_in(home, site, name="anna") as client:
        yield client


def read(client, path, **query):
    reply = client.get(path, params=query)
    assert reply.status_code == 200, reply.text
    return BeautifulSoup(reply.text, "html.parser")


def words(element):
    return " ".join(element.text.split())


def listed(client, **query):
    return {card.h2.a.text: card for card in read(client, "/scouting", **query).select(".visits > li")}


def photo_paths(client, field="mapped"):
    return [link["href"] for link in read(client, "/unit", id=field).select(".photos a")]


def count_of(home, table):
    return home.sql(f"SELECT count(*) FROM {table}").iloc[0, 0]


def test_the_list_and_its_files_say_where_to_go_and_why(home, site, tmp_path):
    cards = listed(site)
    assert list(cards) == ["Long Acre", HOSTILE_NAME, "Far Meadow", "Mill Piece"]
    mapped, horseshoe, flooded, patchy = map(words, cards.values())
    assert "40% less green than its neighbours" in mapped and "from lack of water" in mapped
    assert re.search(r"North-east\. [\d.]+ ha, \d+% less vigorous", mapped)
    assert "less green than in its past seasons" in horseshoe and "no recent 10 m map" in horseshoe
    assert "standing water" in flooded and "No alert, but" in patchy
    assert list(listed(site, farm="Other")) == ["Far Meadow"]
    assert site.get("/scouting", params={"farm": "nope"}).status_code == 404

    points = []
    for card in cards.values():
        google, apple, any_app = (link["href"].replace("%2C", ",") for link in card.select(".spot a"))
        latitude, longitude = (point := google.rpartition("destination=")[2]).split(",")
        assert apple == f"https://maps.apple.com/?daddr={point}" and any_app.startswith(f"geo:{point}")
        points.append(shapely.Point(float(longitude), float(latitude)))
    assert shapely.box(-93.5976, 42.0018, -93.596, 42.003).contains(points[0])
    assert FIELDS["horseshoe"][2].contains(points[1])

    for kind, name, description in (("kml", "Name", "description"), ("gpx", "name", "desc")):
        path = tmp_path / f"spots.{kind}"
        assert export_table(home.workspace, "spots", path) == 4
        assert site.get(f"/scouting/spots.{kind}").content == path.read_bytes()
        found = gpd.read_file(path, layer=0).rename(columns={"Description": "description"})
        assert list(found[name]) == list(cards) and list(found.geometry) == points
        assert found[description][0].startswith("Simulated data. 40% less green")
    export_table(home.workspace, "spots", tmp_path / "spots.csv")
    assert list(pd.read_csv(tmp_path / "spots.csv")["unit"]) == ["mapped", "horseshoe", "theirs", "patchy"]


def test_after_a_real_run_the_list_says_what_the_map_says(farm):
    with serving(farm) as site:
        cards, rows = listed(site), read(site, "/", alerts=True).select("#list li")
    names = farm.sql("SELECT unit, name FROM units").set_index("unit")["name"]
    assert len(rows) > 1
    for row in rows:
        card = cards[names[row["data-unit"]]]
        reasons = [words(each) for each in card.select(":scope > p:not(.muted)")]
        on_map = [words(tag.next_sibling) for tag in row.select(".finding > .tag:first-child")]
        assert reasons == on_map


def test_muted_retired_recovered_and_stale_fields_leave_the_list(home, site):
    with home.database.transaction() as connection:
        for statement in (
            "INSERT INTO alert_mute SELECT id, current_date FROM unit WHERE key = 'Other'",
            "UPDATE unit SET retired_on = current_date WHERE key = 'mapped'",
            "UPDATE alert SET state = 'recovered' WHERE severity = 'serious'",
            "UPDATE field_map SET as_of = as_of - 30",
        ):
            execute(connection, statement)
    assert "No field is on the list" in read(site, "/scouting").text
    for kind in ("kml", "gpx"):
        assert f"</{kind}>" in site.get(f"/scouting/spots.{kind}").text


def test_a_note_shows_everywhere_with_its_writer_and_the_day_that_it_was_written(home, anna, tmp_path):
    written = datetime.now(UTC) - timedelta(days=2)
    place = {"latitude": "42.001", "longitude": "-93.598"}
    reply = send_note(
        anna,
        photos=[sideways_photo()],
        text=f"={HOSTILE_NAME}",
        cause="weeds",
        written_at=written.isoformat(),
        **RIGHT,
        **place,
    )
    assert reply.status_code == 200
    (note,) = read(anna, "/unit", id="mapped").select(".scout-note")
    assert f"by anna, at 42.00100, -93.59800 · change 2 Weeds. The alert was right. ={HOSTILE_NAME}" in words(
        note
    )
    assert_upright_and_plain(anna.get(*photo_paths(anna)).content, (300, 400))
    cards = listed(anna)
    assert list(cards)[-1] == "Long Acre" and "visited" in words(cards["Long Acre"].h2)
    assert "confirmed 2 of the 2 alerts" in words(read(anna, "/accuracy").select_one("#scouted"))
    assert home.sql("SELECT made_by FROM change WHERE id = 2").iloc[0, 0] == "anna"

    (event,) = home.sql("SELECT * FROM events").itertuples()
    local = written.astimezone(home.workspace.config.schedule.now().tzinfo)
    assert (event.event, event.date.date(), event.known_on.date()) == (
        "note",
        local.date(),
        home.workspace.today(),
    )
    assert event.note.endswith(f"1 photo (seen by anna at {local:%H:%M})")
    export_table(home.workspace, "notes", tmp_path / "notes.csv")
    (row,) = pd.read_csv(tmp_path / "notes.csv").itertuples()
    assert (row.unit, row.written_by, row.cause, row.alert_right, row.photos) == (
        "mapped",
        "anna",
        "weeds",
        True,
        1,
    )
    assert row.note == f"'={HOSTILE_NAME}"


def test_a_past_week_has_no_later_note(home, anna):
    send_note(anna, text="Thistles")
    with home.database.transaction() as connection:
        execute(connection, "UPDATE alert SET opened_on = opened_on - 7")
        events = "SELECT id, 'opened', opened_on, severity, shortfall FROM alert"
        execute(connection, f"INSERT INTO alert_event (alert_id, event, as_of, severity, shortfall) {events}")
    assert "Thistles" in read(anna, "/unit", id="mapped").text
    assert "Thistles" not in read(anna, "/unit", id="mapped", week=CHECKED_ON - timedelta(7)).text


def test_the_form_works_without_scripts_for_a_field_with_no_alert(anna):
    form = read(anna, "/scouting/note", id="healthy").select_one("#note")
    assert form.select_one("#verdict").has_attr("hidden")
    values = {each["name"]: each.get("value", "") for each in form.select("[type=hidden]")}
    values |= {"field": form.select_one("[selected]")["value"], "text": "Deer"}
    refused = anna.post("/scouting/note", data=values | {"damage_pct": "140"})
    assert (
        refused.status_code == 400
        and "140%, not 0 to 100" in refused.text
        and ">Deer</textarea>" in refused.text
    )
    stored = anna.post("/scouting/note", data=values, files={"photos": ("", b"")}, follow_redirects=True)
    assert "Deer" in BeautifulSoup(stored.text, "html.parser").select_one(".scout-note").text


def test_a_note_is_stored_once_and_stays_undone(home, anna):
    def send(_=None):
        return send_note(anna, photos=[sideways_photo()], token=TOKEN, cause="hail", damage_pct="30").json()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send, range(4))) == [{"stored": TOKEN}] * 4
    assert [count_of(home, table) for table in ("event", "scout_photo", "change")] == [1, 1, 2]
    (path,) = photo_paths(anna)
    undo(home.workspace)
    assert send() == {"stored": TOKEN}
    assert count_of(home, "event") == 0 and photo_paths(anna) == [] and anna.get(path).status_code == 404


def test_only_reported_damage_reaches_a_forecast(home, anna):
    def inputs():
        with home.database.transaction() as connection:
            lost = losses(read_events(connection))
            return last_batch(connection, home.workspace.today()), list(
                lost["event"] + lost["share"].astype("str")
            )

    before = inputs()
    send_note(anna, cause="hail", text="Shredded", damage_pct="30")
    send_note(anna, cause="weeds", text="Thistles", damage_pct="5")
    damaged = inputs()
    assert damaged[0] > before[0] and damaged[1] == ["hail0.3", "note0.05"]
    for values in ({"cause": "hail", "text": "Shredded"}, {"cause": "weeds", "text": "Thistles"}, WRONG):
        assert send_note(anna, **values).status_code == 200
    undo(home.workspace)
    assert inputs() == damaged

    send_note(anna, cause="hail", damage_pct="20")
    assert inputs()[1] == ["hail0.2", "note0.05"]
    assert read(anna, "/unit", id="mapped").text.count("A later entry replaces this loss") == 1


def test_the_last_answer_settles_an_alert_from_the_day_that_it_arrived(home, anna):
    def confirmed(day=None):
        with home.database.transaction() as connection:
            return sorted(alert_outcomes(connection, day or home.workspace.today())["confirmed"])

    send_note(anna, "horseshoe", **WRONG)
    send_note(anna, "horseshoe", **RIGHT)
    send_note(anna, "theirs", **WRONG)
    send_note(anna, "mapped", **RIGHT | {"alerts_checked_on": str(CHECKED_ON - timedelta(7))})
    assert confirmed() == [False, True] and confirmed(date.today() - timedelta(2)) == []
    assert "confirmed 1 of the 2 alerts" in words(read(anna, "/accuracy").select_one("#scouted"))


def test_bad_notes_are_refused_whole(home, site, anna, log_in, monkeypatch):
    for values, cause in (
        ({}, "empty"),
        ({"text": "x" * 1501}, "limit of 1,500 characters"),
        ({"cause": "gremlins"}, "must be one of"),
        ({"damage_pct": "nan"}, "finite"),
        ({"cause": "none", "damage_pct": "5"}, "no yield is lost"),
        ({"text": "x", "latitude": "42"}, "both"),
        ({"text": "x", "written_at": "yesterday"}, "Written_at"),
        ({"text": "x", "token": "short"}, "Token"),
        ({"alert_right": "true"}, "no alert"),
        ({"text": "x", "field": "Home"}, "no such field"),
        ({"photos": [sideways_photo(), b"<svg/>"]}, "Photo 2 is damaged"),
        ({"photos": [sideways_photo()] * 7}, "up to 6 photos"),
    ):
        reply = send_note(anna, **values)
        assert reply.status_code == 400 and cause in reply.json()["detail"], values
    assert send_note(anna, text="x", account="bert").status_code == 409
    assert send_note(log_in(home, site, "viewer"), text="x").status_code == 403
    assert anna.post("/scouting/note", content=iter([b"text=x"])).status_code == 411
    monkeypatch.setattr(note_form, "LARGEST_REQUEST_MB", 0.001)
    assert send_note(anna, photos=[sideways_photo()]).status_code == 413
    assert (count_of(home, "event"), count_of(home, "change")) == (0, 1)

    monkeypatch.undo()
    for clock in ("1970-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"):
        assert send_note(anna, text=f"a\0b {clock}", written_at=clock).status_code == 200
    assert set(home.sql("SELECT date FROM event")["date"].dt.date) == {home.workspace.today()}


def test_notes_and_photos_stay_with_the_farm_for_which_they_were_written(home, site, anna, log_in):
    send_note(anna, photos=[sideways_photo()], text="Ours")
    (path,) = photo_paths(anna)
    own, other = (log_in(home, site, "editor", [farm]) for farm in ("Home", "Other"))
    assert own.get(path).status_code == 200 and send_note(own, text="Mine", **RIGHT).status_code == 200
    assert other.get(path).status_code == 404 and list(listed(other)) == ["Far Meadow"]
    assert "Long Acre" not in other.get("/scouting").text + other.get("/scouting/spots.gpx").text
    assert send_note(other, text="x").json() == send_note(other, "nope", text="x").json()

    with home.database.transaction() as connection:
        execute(
            connection,
            "UPDATE unit SET farm_id = (SELECT id FROM unit WHERE key = 'Other') WHERE key = 'mapped'",
        )
    assert other.get(path).status_code == 404 and "Ours" not in read(other, "/unit", id="mapped").text


def test_photos_survive_a_backup_and_go_with_their_field(home, anna, new_home, tmp_path):
    for field in ("mapped", "theirs", "theirs"):
        send_note(anna, field, [sideways_photo()])
    undo(home.workspace)
    dump(home.database, tmp_path / "backup")
    restored = new_home()
    restore_backup(restored.workspace, tmp_path / "backup", replace=False)
    with restored.database.transaction() as connection:
        assert_upright_and_plain(read_photo(connection, 1, thumbnail=True), (240, 320))

    remove_units(home.workspace, plan_removal(home.workspace, ["theirs"]))
    assert [count_of(home, table) for table in ("scout_note", "scout_photo")] == [1, 1]
    assert anna.get(*photo_paths(anna)).status_code == 200

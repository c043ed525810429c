"""A scout's walk in Chromium, with a signal and without."""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from fastapi import HTTPException
from playwright.sync_api import expect

from db.engine.connection import execute
from tests.web import scouted_farm
from tests.web.browser import PHONE, assert_accessible, visiting
from tests.web.names import HOSTILE_NAME, PASSWORD
from tests.web.scouted_farm import assert_upright_and_plain, sideways_photo
from yieldops.operations import accounts
from yieldops.web import note_form
from yieldops.web.server import WebServer

PHOTO = {"name": "leaf.jpg", "mimeType": "image/jpeg", "buffer": sideways_photo()}
IN_THE_FIELD = {"geolocation": {"latitude": 42.001, "longitude": -93.598}, "permissions": ["geolocation"]}


@pytest.fixture
def server(home, quick_hashes):
    """Inside `out_of_reach()`, it is stopped."""
    scouted_farm.set_up(home)
    for name, role in (("anna", "admin"), ("bert", "editor")):
        accounts.add_account(home.workspace, name, role, None, PASSWORD)
    with ExitStack() as running:

        def start(port):
            return running.enter_context(WebServer(home.workspace, "127.0.0.1", port).in_background()).url

        @contextmanager
        def out_of_reach():
            running.close()
            yield
            start(int(url.rstrip("/").rpartition(":")[2]))

        url = start(0)
        yield SimpleNamespace(url=url, out_of_reach=out_of_reach)


def open_list(page, name):
    page.goto("/login?next=/scouting")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("#offline")).to_contain_text("Saved on this device")


def write_note(page, field, text, photos=()):
    page.get_by_role("link", name=f"Write a note for {field}").tap()
    page.get_by_label("What did you see?").fill(text)
    page.get_by_label("Photos", exact=True).set_input_files(list(photos))
    page.get_by_role("button", name="Save the note").tap()
    expect(page.locator("dialog")).to_be_hidden()


def outbox_says(page, words):
    expect(page.locator("#outbox [role=status]")).to_contain_text(words)


def stored_texts(home):
    return list(home.sql("SELECT text FROM scout_note ORDER BY id")["text"])


def test_a_scout_writes_a_note_at_a_spot(browser, home, server, device):
    with visiting(browser, server.url, device, **IN_THE_FIELD) as page:
        open_list(page, "anna")
        assert_accessible(page)
        device.activate(page.get_by_role("link", name="Write a note for Long Acre"))
        device.activate(page.get_by_role("button", name="Save the note"))
        expect(page.get_by_role("alert")).to_contain_text("Write something")
        page.get_by_label("Yes", exact=True).check()
        page.get_by_label("Cause").select_option("Weeds")
        page.get_by_label("What did you see?").fill(HOSTILE_NAME)
        page.get_by_label("Photos", exact=True).set_input_files([PHOTO, PHOTO])
        device.activate(page.get_by_role("button", name="Remove photo 2"))
        device.activate(page.get_by_label("Add where I am"))
        expect(page.locator("#locate")).to_contain_text("To within")
        assert_accessible(page)
        device.activate(page.get_by_role("button", name="Save the note"))
        outbox_says(page, "Sent: the note for Long Acre.")

        page.goto("/unit?id=mapped")
        note = page.locator(".scout-note")
        expect(note).to_contain_text("by anna, at 42.00100, -93.59800")
        expect(note).to_contain_text(f"Weeds. The alert was right. {HOSTILE_NAME}")
        photo = page.request.get(note.locator(".photos a").get_attribute("href"))
        assert_upright_and_plain(photo.body(), (300, 400))
        assert_accessible(page)
        device.activate(page.get_by_role("link", name="Write a note"))
        page.wait_for_url("**/scouting/note?id=mapped")
        assert_accessible(page)


def test_notes_written_without_a_signal_are_sent_later_once(browser, home, server, monkeypatch):
    add_note, arrivals = note_form.add_note, []

    def lose_the_first_reply(workspace, note, photos):
        add_note(workspace, note, photos)
        arrivals.append(note.text)
        if len(arrivals) == 1:
            raise HTTPException(504)

    monkeypatch.setattr(note_form, "add_note", lose_the_first_reply)
    with visiting(browser, server.url, PHONE, allowed=["net::ERR_", "504"]) as page:
        open_list(page, "anna")
        with server.out_of_reach():
            page.reload()
            expect(page.locator("#offline")).to_contain_text("the list that was saved on this device")
            write_note(page, "Long Acre", "Thistles", [PHOTO])
            write_note(page, "Mill Piece", "Deer")
            page.reload()
            outbox_says(page, "2 notes kept on this device, not sent yet. The server cannot be reached.")
            assert_accessible(page)
        page.goto("/scouting")
        outbox_says(page, "Sent: the note for")
        page.context.new_page().goto("/scouting")  # It sends what is left, and the first tab hears of it.
        expect(page.locator("#outbox li")).to_have_count(0)
    assert arrivals.count("Thistles") > 1 and stored_texts(home) == ["Thistles", "Deer"]
    assert len(home.sql("SELECT id FROM scout_photo")) == 1


def test_leaving_a_half_written_note_asks_first(browser, home, server):
    with visiting(browser, server.url, PHONE) as page:
        open_list(page, "anna")
        page.get_by_role("link", name="Write a note for Long Acre").tap()
        page.get_by_label("What did you see?").fill("Thistles")
        with page.expect_event("dialog") as asked:
            page.evaluate("setTimeout(() => location.reload())")
        assert asked.value.type == "beforeunload"
        asked.value.dismiss()
        expect(page.get_by_label("What did you see?")).to_have_value("Thistles")


def test_a_waiting_note_outlasts_a_logout_and_a_refusal(browser, home, server):
    with visiting(browser, server.url, PHONE, allowed=["net::ERR_", "400", "401", "409"]) as page:
        open_list(page, "anna")
        with home.database.transaction() as connection:
            execute(connection, "DELETE FROM web_session")
            execute(connection, "UPDATE unit SET retired_on = current_date - 1 WHERE key = 'mapped'")
        write_note(page, "Long Acre", "Thistles", [PHOTO])
        outbox_says(page, "Your login has ended.")

        open_list(page, "bert")
        outbox_says(page, "1 note by someone else")
        expect(page.locator("#outbox li")).to_have_count(0)
        page.locator(".menu summary").tap()
        with page.expect_navigation():
            page.get_by_role("button", name="Log out").tap()
        assert page.evaluate("caches.keys()") == []

        open_list(page, "anna")
        expect(page.locator("#outbox li")).to_contain_text("Not accepted. Long Acre was retired")
        page.get_by_role("button", name="Edit").tap()
        page.locator("[name=field]").select_option("healthy")
        page.get_by_role("button", name="Save the note").tap()
        outbox_says(page, "Sent: the note for Church Field.")
    assert stored_texts(home) == ["Thistles"] and len(home.sql("SELECT id FROM scout_photo")) == 1

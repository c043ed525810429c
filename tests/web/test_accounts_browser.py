"""From the one-time link to a grower's own password, in Chromium."""

from playwright.sync_api import expect

from db.engine.connection import execute
from tests.web.browser import assert_accessible, visiting
from tests.web.names import HOSTILE_NAME, PASSWORD
from yieldops.web.server import WebServer


def test_the_first_admin_adds_a_grower_who_logs_in(browser, home, device, quick_hashes):
    with home.database.transaction() as connection:
        farms = "('Home', 'Home farm', 'farm'), ('Hill', :name, 'farm')"
        execute(connection, f"INSERT INTO unit (key, name, kind) VALUES {farms}", name=HOSTILE_NAME)
    with (
        WebServer(home.workspace, "127.0.0.1", 0).in_background() as server,
        visiting(browser, server.url, device, allowed=["401"]) as page,
    ):

        def send(button, typed):
            for label, text in typed.items():
                page.get_by_label(label).first.fill(text)
            assert_accessible(page)
            with page.expect_navigation():
                device.activate(page.get_by_role("button", name=button))

        def choose(role, name):
            device.activate(page.locator(".menu summary"))
            with page.expect_navigation():
                device.activate(page.get_by_role(role, name=name, exact=True))

        link = server.announcements[-1].split()[-1]
        assert link.startswith(f"{server.url}/setup?")
        page.goto(link)
        send("Make the account", {"Your name": "Anna", "Password": PASSWORD, "again": PASSWORD})
        choose("link", "Users")
        device.activate(page.get_by_label("Home farm"))
        send("Add the user", {"Name": "Bert"})
        given = page.locator(".success code").inner_text()
        assert_accessible(page)
        with page.expect_navigation():
            device.activate(page.get_by_role("link", name="Bert"))
        expect(page.get_by_label(HOSTILE_NAME)).not_to_be_checked()
        send("Save the rights", {})
        choose("button", "Log out")

        page.goto("/account")
        send("Log in", {"Name": "Bert", "Password": PASSWORD})
        expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
        send("Log in", {"Password": given})
        expect(page.get_by_text("Viewer of Home farm")).to_be_visible()
        send("Change the password", {"Current": given, "New password": PASSWORD, "again": PASSWORD})
        expect(page.get_by_role("status")).to_contain_text("Your password is changed")
        assert page.locator("a[href='/users']").count() == 0

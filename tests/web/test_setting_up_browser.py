"""From an empty home to a farm with yields and a recipient, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.servers import MailServer
from tests.web.browser import assert_accessible, visiting
from tests.web.conftest import logged_in, serving
from tests.web.setting_up import HOME

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""
YIELDS = b"unit,crop,year,yield\nA1,corn,2020,95\n"


pytestmark = pytest.mark.usefixtures("mail")


@pytest.fixture(scope="module")
def mail():
    """It cannot start inside Playwright's event loop, so it comes first."""
    with MailServer() as server:
        yield server


def test_an_admin_sets_up_an_empty_home(browser, home, mail, device, quick_hashes):
    mail.emails.clear()
    with (
        serving(home) as site,
        logged_in(home, site, "admin") as admin,
        visiting(browser, site, device) as page,
    ):
        page.context.add_cookies(
            [{"name": n, "value": v, "url": str(site.base_url)} for n, v in admin.cookies.items()]
        )

        def press(name, role="button"):
            assert_accessible(page)
            with page.expect_navigation():
                device.activate(page.get_by_role(role, name=name))

        page.goto("/import")
        with page.expect_navigation():
            page.evaluate(DROP, ["fields.csv", HOME])
        expect(page.get_by_role("img", name="The outlines")).to_contain_text("Apple 1")
        page.get_by_label("Crop, where").fill("corn")
        expect(page.get_by_role("button", name="Confirm import")).to_have_count(0)
        expect(page.get_by_text("Preview your changes, then confirm.")).to_be_visible()
        press("Preview again")
        press("Confirm import")
        press("Import more", "link")

        page.get_by_label("Drop files here").set_input_files(
            {"name": "yields.csv", "mimeType": "text/csv", "buffer": YIELDS}
        )
        press("Preview")
        page.get_by_role("group", name="Questions").get_by_label("Yields are in").select_option("dt/ha")
        press("Preview again")
        press("Confirm import")

        page.goto("/downloads")
        assert_accessible(page)
        page.get_by_role("combobox", name="Table").select_option("yields")
        page.get_by_label("Format").select_option("csv")
        with page.expect_download() as download:
            device.activate(page.get_by_role("button", name="Download the table"))
        assert "A1,corn,2020,,9.5," in download.value.path().read_text()

        page.goto("/recipients")
        page.get_by_role("textbox", name="Server").fill("127.0.0.1")
        page.get_by_label("Encryption").select_option("None")
        page.get_by_role("spinbutton", name="Port").fill(str(mail.port))
        page.get_by_label("Sender's address").fill("yieldops@farm.example")
        press("Save the mail server")
        page.get_by_label("Email address").fill("anna@farm.example")
        press("Add recipient")
        press("Send a test")
        assert [email["to"] for email in mail.emails] == ["anna@farm.example"]

        for path in ("/regions", "/risk", "/changes"):
            page.goto(path)
            assert_accessible(page)
        press("Undo change 1", "link")
        press("Undo both changes")
        expect(page.get_by_role("status")).to_contain_text("This change is undone")
    assert home.sql("SELECT * FROM units").empty

"""The pages in real Chromium."""

from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from db.workspace import Workspace
from tests.sources.loopback import on_loopback
from tests.web.browser import PHONE, assert_accessible, drawn, visiting
from tests.web.conftest import serving
from tests.web.names import HOSTILE_ID, HOSTILE_NAME, MAPPED
from yieldops.config.settings import CONFIG_NAME
from yieldops.web.report import outlook
from yieldops.web.shades import SHADES

GREEN = (40, 120, 60)

pytestmark = pytest.mark.usefixtures("site")


def test_the_map_is_coloured_as_the_list_and_a_click_opens_the_unit(browser, site):
    with visiting(browser, site) as page:
        page.goto("/")
        colours = {swatch.get_attribute("fill") for swatch in page.locator("#list .swatch rect").all()}
        pixels = drawn(page)
        seen = {
            colour for _, colour in SHADES if (pixels == ImageColor.getrgb(colour)).all(axis=2).sum() > 300
        }
        assert seen == colours

        with page.expect_response("**/tiles/**q=onerror*"):
            page.get_by_label("Search").fill("onerror")
        expect(page.locator("#list li b").first).to_have_text(HOSTILE_NAME)
        drawn(page)
        page.locator("#map").hover()
        expect(page.locator(".maplibregl-popup")).to_contain_text(HOSTILE_NAME)
        page.locator("#map").click()
        expect(page.locator("h1")).to_have_text(HOSTILE_NAME)
        expect(page.locator("[data-curves] .plot")).to_have_count(4)
        assert HOSTILE_ID in page.locator(".heading").inner_text()


class GreenTiles(BaseHTTPRequestHandler):
    """Has no tiles under /gone."""

    def do_GET(self):
        self.send_response(500 if self.path.startswith("/gone") else 200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        Image.new("RGB", (256, 256), GREEN).save(self.wfile, "png")

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("folder", ["tiles", "gone"])
def test_units_are_drawn_over_a_base_map_whether_or_not_it_answers(browser, farm, tmp_path, folder):
    with on_loopback(GreenTiles) as tiles:
        (tmp_path / CONFIG_NAME).write_text(
            f'[web]\nbasemap = "{tiles}/{folder}/{{z}}/{{x}}/{{y}}.png"\nbasemap_credit = "© <b>Us</b>"'
        )
        home = SimpleNamespace(workspace=Workspace(tmp_path, farm.database))
        with serving(home) as site, visiting(browser, site, allowed=[tiles, "500"]) as page:
            page.goto("/")
            red, green, blue = drawn(page).astype(int).T
            expect(page.locator(".credit")).to_have_text("© <b>Us</b>")
    assert (((red == GREEN[0]) & (green == GREEN[1])).mean() > 0.3) == (folder == "tiles")
    assert (red > blue + 60).mean() > 0.01


def test_every_page_fits_the_screen_and_is_accessible(browser, site, device):
    with visiting(browser, site, device) as page:
        for path in ("/", f"/unit?id={MAPPED}&curves=true", "/accuracy", "/status"):
            page.goto(path)
            if path == "/":
                drawn(page)
            assert_accessible(page)
        device.activate(page.locator(".menu summary"))
        device.activate(page.get_by_role("link", name="API", exact=True))
        page.wait_for_url("/api")
        assert_accessible(page)


def test_a_report_fits_a_phone(browser, site, farm):
    with visiting(browser, site, PHONE) as page:
        page.set_content(outlook(farm.workspace, None, None, None))
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE.width

"""The pages in real Chromium."""

from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from typing import ClassVar

import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from db.workspace import Workspace
from tests.sources.loopback import on_loopback
from tests.web.browser import PHONE, assert_accessible, drawn, tab_to, visiting
from tests.web.conftest import serving
from tests.web.names import HOSTILE_ID, HOSTILE_NAME, MAPPED
from yieldops.config.settings import CONFIG_NAME
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files
from yieldops.web.report import outlook
from yieldops.web.shades import SHADES, UNJUDGED
from yieldops.web.tiles import mercator

GREEN, ALERT_RED = (40, 120, 60), (200, 16, 46)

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


def test_alerts_and_the_week_are_on_the_first_screen_and_can_be_handled_there(browser, site, farm, device):
    with visiting(browser, site, device) as page:
        page.goto("/")
        assert (drawn(page) == ALERT_RED).all(axis=2).sum() > 100
        first = page.locator("#list li").first
        for part in (page.locator("#weeks"), first, page.locator("#list li b").nth(2)):
            expect(part).to_be_in_viewport(ratio=1)
        expect(page.locator("#colours")).to_be_visible(visible=not device.touch)

        earlier = page.get_by_label("Earlier week")
        assert device.touch or tab_to(earlier) <= 12
        with page.expect_response("**/tiles/**week=2024-07-29*"):
            device.activate(earlier)
        expect(page.locator("#weeks")).to_contain_text("As it stood")
        expect(earlier).to_be_focused()
        assert_accessible(page)
        device.activate(page.get_by_label("Later week"))
        expect(page.locator("#weeks")).to_contain_text("Latest week")

        button = first.get_by_role("button").first
        for label, acknowledged in (("Undo", 1), ("Acknowledge", 0)):
            device.activate(button)
            expect(button).to_contain_text(label)
            expect(button).to_be_focused()
            assert farm.sql("SELECT count(acknowledged_at) FROM alert")["count"][0] == acknowledged


def test_a_long_farm_name_is_not_cut(browser, site, device):
    with visiting(browser, site, device) as page:
        page.goto("/?farm=Low+farm")
        if device.touch:
            page.get_by_role("button", name="Search and filter").tap()
        menu = page.get_by_label("Farm or region")
        menu.locator(":checked").evaluate("option => option.text = 'Agrargenossenschaft Mühlacker'")
        shown = menu.bounding_box()["width"]
        assert (
            shown
            >= menu.evaluate(
                "menu => (menu.style.width = 'max-content', menu.style.maxWidth = 'none', menu.offsetWidth)"
            )
            - 1
        )


def test_back_returns_to_each_filter_and_a_field_to_the_same_view(browser, site):
    with visiting(browser, site, PHONE) as page:
        page.goto("/")
        drawn(page)
        rows, scale = page.locator("#list li"), page.locator(".maplibregl-ctrl-scale")
        page.get_by_role("button", name="Search and filter").tap()
        page.get_by_label("Farm or region").select_option("Low farm")
        expect(rows).to_have_count(5)
        page.get_by_label("Search", exact=True).fill("no such field")
        expect(page.locator("h1")).to_have_text("Nothing matches")
        assert_accessible(page)
        page.go_back()
        expect(rows).to_have_count(5)
        expect(page.get_by_label("Search", exact=True)).to_be_empty()
        assert page.url.endswith("/?farm=Low+farm")  # With no year, it follows the season.

        page.get_by_role("button", name="Search and filter").tap()
        page.locator("#map").scroll_into_view_if_needed()
        for _ in range(2):
            page.get_by_label("Zoom in").tap()
            drawn(page)
        expect(page.get_by_role("button", name="Show all on the map")).to_be_visible()
        rows.last.scroll_into_view_if_needed()
        before = scale.inner_text(), page.evaluate("scrollY")
        for leave in (page.go_back, page.locator(".heading").get_by_role("link", name="Map").tap):
            rows.last.get_by_role("link").tap()
            page.wait_for_url("**/unit?*")
            leave()
            page.wait_for_selector("#map[aria-busy=false]")
            expect(rows).to_have_count(5)
            assert (scale.inner_text(), page.evaluate("scrollY")) == before and before[1] > 0


def test_an_open_map_follows_an_import_and_says_when_tiles_fail(browser, home):
    def add(*rows):
        (home.path / "units.csv").write_text("\n".join(["unit,kind,latitude,longitude", *rows]))
        options = ReadOptions(home.workspace.config.crops, home.workspace.today())
        import_files(home.workspace, "units", [home.path / "units.csv"], options)

    with serving(home) as site, visiting(browser, site, allowed=["503"]) as page:
        page.goto("/")
        drawn(page)
        page.route("**/*.mvt*", lambda route: route.fulfill(status=503))
        add("west,field,42,-94", "east,field,42,-93", "nowhere,field,,")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(page.locator("#list li")).to_have_count(3)
        expect(page.get_by_label("Search", exact=True)).to_be_visible()
        expect(page.locator("#unplaced")).to_contain_text("1 field without an outline")
        expect(page.locator("#tiles-failed")).to_be_visible()
        assert_accessible(page)

        page.unroute("**/*.mvt*")
        with page.expect_response("**/*.mvt*"):
            page.get_by_role("button", name="Try again").press("Enter")
        assert (drawn(page) == ImageColor.getrgb(SHADES[UNJUDGED].colour)).all(axis=2).sum() > 80
        expect(page.locator("#tiles-failed")).to_be_hidden()


class GreenTiles(BaseHTTPRequestHandler):
    """A base map server, which fails for the tiles under /gone."""

    requests: ClassVar[list] = []

    def do_GET(self):
        self.requests.append((self.path, self.headers))
        self.send_response(500 if self.path.startswith("/gone") else 200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        Image.new("RGB", (256, 256), GREEN).save(self.wfile, "png")

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("folder", ["tiles", "gone"])
def test_units_are_drawn_over_a_base_map_whether_or_not_it_answers(browser, farm, tmp_path, folder):
    GreenTiles.requests.clear()
    with on_loopback(GreenTiles) as tiles:
        (tmp_path / CONFIG_NAME).write_text(
            f'[web]\nbasemap = "{tiles}/{folder}/{{z}}/{{x}}/{{y}}.png"\nbasemap_credit = "© <b>Us</b>"'
        )
        home = SimpleNamespace(workspace=Workspace(tmp_path, farm.database))
        with serving(home) as site, visiting(browser, site, allowed=[tiles, "500"]) as page:
            page.goto("/?farm=Low+farm")
            red, green, blue = drawn(page).astype(int).T
            expect(page.locator(".credit")).to_have_text("© <b>Us</b>")
            expect(page.locator("#base-failed")).to_be_visible(visible=folder == "gone")
    assert (((red == GREEN[0]) & (green == GREEN[1])).mean() > 0.3) == (folder == "tiles")
    assert (red > blue + 60).mean() > 0.01

    place = farm.sql("SELECT longitude, latitude FROM units WHERE 'Low farm' IN (farm, parent)")
    across, down = (side[0] for side in mercator(place["longitude"], place["latitude"]))
    asked = {path for path, _ in GreenTiles.requests}
    assert asked & {f"/{folder}/{z}/{int(across * 2**z)}/{int(down * 2**z)}.png" for z in range(10, 19)}
    assert not any("Low" in str(headers) for _, headers in GreenTiles.requests)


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


def test_the_menu_of_an_editor_fits_a_phone_and_a_tap_beside_it_closes_it(browser, site, farm, log_in):
    editor = log_in(farm, site)
    with visiting(browser, site, PHONE) as page:
        page.context.add_cookies(
            [
                {"name": name, "value": value, "url": str(site.base_url)}
                for name, value in editor.cookies.items()
            ]
        )
        page.goto("/accuracy")
        page.locator(".menu summary").tap()
        links = page.get_by_role("navigation", name="Pages").get_by_role("link")
        assert {"Scouting", "Fields", "Status", "Import", "Downloads"} < set(links.all_inner_texts())
        for control in (*links.all(), page.get_by_role("button", name="Log out")):
            expect(control).to_be_in_viewport(ratio=1)
            assert control.bounding_box()["height"] >= 40
        assert_accessible(page)
        page.touchscreen.tap(20, PHONE.height - 20)
        expect(page.get_by_role("button", name="Log out")).to_be_hidden()


def test_a_report_fits_a_phone(browser, site, farm):
    with visiting(browser, site, PHONE) as page:
        page.set_content(outlook(farm.workspace, None, None, None))
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE.width

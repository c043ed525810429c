"""Drawing and editing fields in Chromium, by touch on a phone and by keyboard on a desktop."""

import re

import pytest
from playwright.sync_api import expect

from tests.records.office import NOW
from tests.web.browser import DESKTOP, assert_accessible, visiting
from tests.web.fields.conftest import propose, units


def opened(page, client, path):
    page.context.add_cookies(
        [
            {"name": name, "value": value, "url": str(client.base_url)}
            for name, value in client.cookies.items()
        ]
    )
    page.goto(path)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def mark(page, device, places):
    """Set corners, given in steps of 30 pixels from the middle of the map, and finish."""
    page.wait_for_selector("#map[aria-busy=false]")
    expect(button(page, "Finish")).to_be_visible()
    canvas, at = page.locator("#map canvas"), (0, 0)
    canvas.focus()
    for x, y in places:
        if device.touch:
            box = canvas.bounding_box()
            canvas.tap(position={"x": box["width"] / 2 + 30 * x, "y": box["height"] / 2 + 30 * y})
            continue
        for steps, keys in ((x - at[0], ("Left", "Right")), (y - at[1], ("Up", "Down"))):
            for _ in range(abs(steps)):
                page.keyboard.press(f"Arrow{keys[steps > 0]}")
        page.keyboard.press("Enter")
        at = (x, y)
    device.activate(button(page, "Finish"))


def test_a_field_is_drawn_and_split(browser, device, office, editor):
    with visiting(browser, editor, device) as page:
        opened(page, editor, "/fields/new?farm=Home")
        page.get_by_label("Latitude and longitude to go to").fill("42.1, -93.5")
        with page.expect_response(re.compile(r"neighbours.*north=42\.1")):
            device.activate(button(page, "Go there"))
        mark(page, device, [(-3, -2), (3, -2), (3, 2), (-3, 2)])
        expect(page.locator("#hint")).to_contain_text("4 corners")
        shown_ha = float(re.search(r"[\d.]+", page.locator("#hint").inner_text())[0])
        assert_accessible(page)
        page.get_by_label("Name", exact=True).fill("Drawn")
        device.activate(button(page, "Save the field"))
        expect(page.get_by_role("status")).to_contain_text("Drawn drawn")
        assert units(office).at["Drawn", "area_ha"] == pytest.approx(shown_ha, abs=0.1)
        assert_accessible(page)

        device.activate(page.get_by_role("link", name="Split"))
        page.get_by_text("Type or paste the points").wait_for()
        reach = 4 if device.touch else 5
        mark(page, device, [(0, -reach), (0, reach)])
        device.activate(button(page, "Show the parts"))
        expect(page.get_by_label("West part")).to_have_value("Drawn west")
        assert_accessible(page)
        device.activate(button(page, "Split the field"))
        expect(page.get_by_role("status")).to_contain_text("split into")
        halves = units(office)["area_ha"][["Drawn west", "Drawn east"]]
        assert halves.tolist() == pytest.approx([shown_ha / 2] * 2, rel=0.05)


def test_a_corner_is_dragged_and_a_hole_cut(browser, office, editor):
    with visiting(browser, editor) as page:
        opened(page, editor, "/fields/outline?id=B")
        hint, canvas = page.locator("#hint"), page.locator("#map canvas")
        expect(hint).to_contain_text("About 23.0 ha, 4 corners")
        page.wait_for_selector("#map[aria-busy=false]")
        box = canvas.bounding_box()
        # The field fills the height but for a margin, and is 0.743 as wide as it is tall.
        x, y = box["x"] + box["width"] / 2 + 0.743 * (box["height"] / 2 - 50), box["y"] + 50
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x - 30, y + 30, steps=4)
        page.mouse.up()
        expect(hint).not_to_contain_text("23.0")
        DESKTOP.activate(button(page, "Step back"))
        expect(hint).to_contain_text("About 23.0 ha, 4 corners")
        DESKTOP.activate(button(page, "Cut a hole"))
        mark(page, DESKTOP, [(-1, -1), (1, -1), (0, 1)])
        expect(hint).to_contain_text("7 corners")
        DESKTOP.activate(button(page, "Save the outline"))
        expect(page.get_by_role("status")).to_contain_text("B redrawn")
    holes = office.home.sql("SELECT ST_NRings(geometry) - 1 AS holes FROM units WHERE unit = 'B'")
    assert holes["holes"].tolist() == [1]


def test_crops_are_set_for_the_ticked_fields_and_every_form_is_accessible(browser, device, office, editor):
    propose(office, ("A", "soybean", 0.8, "corn"), ("Field 2", "corn", 0.95, None))
    with visiting(browser, editor, device) as page:
        opened(page, editor, f"/fields?farm=Home&of={NOW}")
        assert_accessible(page)
        for name in ("B", "Field 10"):
            device.activate(page.get_by_label(f"Pick {name}"))
        device.activate(button(page, "Set crop and dates"))
        page.locator("select[name=crop]").select_option("soybean")
        device.activate(button(page, "See what will change"))
        expect(button(page, "Save for 2 fields")).to_be_visible()
        assert_accessible(page)
        device.activate(button(page, "Save for 2 fields"))
        expect(page.get_by_role("row").filter(has_text="Soybean")).to_have_count(2)
        for form in ("harvest?id=A", "event?id=A", "proposals", "picked/move?id=A"):
            page.goto(f"/fields/{form}")
            assert_accessible(page)

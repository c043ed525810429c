"""Real Chromium, as a phone and as a desktop, and the checks that every screen must pass.

    def test_a_screen(browser, site, device):  # Runs once for each device.
        with visiting(browser, site, device) as page:
            page.goto("/")
            device.activate(page.get_by_role("button", name="Save"))
            assert_accessible(page)

tests/plugin.py loads the fixtures `browser` and `device`.
"""

import io
import os
import shutil
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.web import axe

PATIENCE_MS = 60_000
MOST_TABS = 150


class Device(NamedTuple):
    width: int
    height: int
    touch: bool

    def activate(self, control):
        """Tap it on a phone. On a desktop, reach it with Tab and press it."""
        if self.touch:
            control.tap()
        else:
            tab_to(control)
            is_box = control.get_attribute("type") in ("checkbox", "radio")
            control.page.keyboard.press("Space" if is_box else "Enter")


PHONE, DESKTOP = Device(360, 740, touch=True), Device(1100, 700, touch=False)


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def browser():
    """Prefect cannot run a flow inside Playwright's event loop.

    So a module names each fixture that runs one in `pytestmark = pytest.mark.usefixtures(...)`.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@contextmanager
def visiting(browser, site, device=DESKTOP, *, allowed=(), **options):
    """A page that may log no error and ask no other server for anything.

    `site` is a URL or an HTTP client. An error or address that holds a text of `allowed` is no fault.
    `options` go to Playwright's `new_context`.
    """
    origin, faults = str(getattr(site, "base_url", site)).rstrip("/"), []
    own = (origin, f"blob:{origin}")
    with browser.new_context(
        base_url=origin,
        viewport={"width": device.width, "height": device.height},
        has_touch=device.touch,
        is_mobile=device.touch,
        **options,
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda event: faults.append(event.error.message))
        yield context.new_page()
    assert [fault for fault in faults if not any(text in fault for text in allowed)] == []


def tab_to(control):
    """Press Tab until the control has the focus, and count the presses."""
    control.wait_for()
    for presses in range(MOST_TABS):
        if control.evaluate("element => element === document.activeElement"):
            return presses
        control.page.keyboard.press("Tab")
    raise AssertionError(f"{MOST_TABS} presses of Tab did not reach {control}")


def assert_accessible(page):
    """The page is no wider than its screen, and axe-core finds nothing serious or critical in it."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url
    if not axe.SCRIPT.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs axe-core: python -m tests.downloads")
    page.evaluate(axe.SCRIPT.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    serious = [
        f"{node['html']}: {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert serious == [], page.url


def drawn(page):
    """The pixels of the map `#map`, once it has loaded everything."""
    page.wait_for_selector("#map[aria-busy=false]")
    picture = page.locator("#map").screenshot(mask=[page.locator("#legend")])
    return np.array(Image.open(io.BytesIO(picture)).convert("RGB"))

"""The map, pages and views on 100,000 simulated fields, through the real `yieldops web` and Chromium."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx
import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from benchmarks.home import YIELDOPS, Home, scratch_home
from benchmarks.rows import Row, at_most, figure
from benchmarks.web_fields import (
    ACROSS,
    FARM_SIZE,
    FIELDS,
    OBSERVED_SIDE,
    PITCH_DEG,
    SOUTH,
    WEST,
    store_estate,
)
from db.engine.connection import execute, rows
from tests.alerts.farm import sunday
from yieldops.operations.accounts import add_account, new_password
from yieldops.web.tiles import mercator

NAME = f"web, {FIELDS:,} simulated fields"
ZOOMS, TILES_PER_ZOOM, SAMPLES, REPEATS = range(6, 16), 10, 60, 20
FARMS_OF_ACCOUNTS = (1, 200)
FIRST_FARM = 80
"""Its first fields have observations."""
WINDOW_DEG = 0.1
"""400 fields."""
READERS = {"for the first reader, 5 s after a run": 5, "for a reader at the instant that a run ends": 0}
LISTS = {"the map's list": "/", "the list of fields": "/fields", "the list of weak spots": "/scouting"}
UNIT_PAGES = {
    "unit pages": "/unit",
    "their canopy and weather charts": "/unit/curves",
    "their dates of pictures": "/unit/pictures",
}
IN_WINDOW = (
    "SELECT * FROM current_forecasts WHERE geometry && ST_MakeEnvelope(:w, :s, :w + :d, :s + :d, 4326)"
)
CALENDARS = """
    WITH found AS (
        INSERT INTO calendar (crop, season, area, source, found_on, last_batch_id)
        SELECT 'corn', '', 'US', 'built-in', '2024-04-01', max(id) FROM batch RETURNING id)
    INSERT INTO unit_calendar (unit_id, calendar_id, has_left, assumed)
    SELECT unit.id, found.id, false, false FROM unit, found WHERE kind = 'field'
    """
"""As a first run stores them."""
LINEAGE = "SELECT * FROM forecast_lineage WHERE unit = :unit"


def measure() -> Iterator[Row]:
    with scratch_home("simulated = true") as home:
        with home.transaction() as connection:
            store_estate(connection, FIELDS)
            execute(connection, CALENDARS)
            execute(connection, "ANALYZE calendar, unit_calendar")
        yield from measure_home(home)


def measure_home(home: Home) -> Iterator[Row]:
    random = np.random.default_rng(0)
    places = random.random((SAMPLES, 2)) * [ACROSS, FIELDS / ACROSS] * PITCH_DEG + [WEST, SOUTH]
    units = [f"f{row * ACROSS + column}" for row, column in random.integers(1, OBSERVED_SIDE, (SAMPLES, 2))]
    with home.transaction() as connection:
        windows = [partial(rows, connection, IN_WINDOW, w=w, s=s, d=WINDOW_DEG) for w, s in places.tolist()]
        yield at_most(f"{NAME}: current_forecasts in a map window, p95 ms", p95_ms(windows), 50)
        lineages = [partial(rows, connection, LINEAGE, unit=unit) for unit in units]
        yield at_most(f"{NAME}: one field's forecast_lineage, p95 ms", p95_ms(lineages), 50)
    with serving(home) as client, _chromium() as browser:
        log_in(home, client, None)
        yield from _first_view(home, client, browser, NAME)
        yield from _pages(client, NAME, places[:TILES_PER_ZOOM], units)
        p95 = partial(p95_of_paths, client)
        yield figure(f"{NAME}: a search, p95 ms", p95(f"/?q={unit}" for unit in units[:REPEATS]))
        yield figure(f"{NAME}: first step to an earlier week, ms", p95([f"/?week={sunday(8)}"]))
        yield figure(f"{NAME}: 1,000 forecasts as GeoJSON, ms", p95(["/api/forecasts?format=geojson"]))
        for farms in FARMS_OF_ACCOUNTS:
            yield from _limited(home, client, browser, farms)


@contextmanager
def serving(home: Home) -> Iterator[httpx.Client]:
    with subprocess.Popen([YIELDOPS, "web", "--port", "0"], env=home.env, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().split()[1]
            checks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=url, event_hooks=checks, timeout=60, trust_env=False) as client:
                client.get("/healthz")
                yield client
        finally:
            server.terminate()


def log_in(home: Home, client: httpx.Client, farms: list[str] | None) -> None:
    """Give the client the session of a new editor, who has these farms or else all."""
    form = {"name": f"editor of {len(farms) if farms else 'all'}", "password": new_password()}
    add_account(home.workspace, form["name"], "editor", farms, form["password"])
    login = httpx.post(client.base_url.join("/login"), data=form, trust_env=False)
    assert login.is_redirect
    client.cookies = login.cookies


def _limited(home: Home, client: httpx.Client, browser: Browser, farms: int) -> Iterator[Row]:
    """As an account that has only so many farms."""
    log_in(home, client, [f"farm {FIRST_FARM + number}" for number in range(farms)])
    name = f"{NAME}, an account with {farms * FARM_SIZE:,}"
    numbers = FIRST_FARM * FARM_SIZE + np.arange(OBSERVED_SIDE)
    places = np.column_stack([numbers % ACROSS, numbers // ACROSS]) * PITCH_DEG + [WEST, SOUTH]
    yield from _first_view(home, client, browser, name)
    yield from _pages(client, name, places[::4], [f"f{number}" for number in numbers])


def _pages(client: httpx.Client, name: str, places: np.ndarray, units: list[str]) -> Iterator[Row]:
    paths = {"tiles of zooms 6 to 15": _tiles(places)}
    paths |= {part: [page] * REPEATS for part, page in LISTS.items()}
    paths |= {part: [f"{page}?id={unit}" for unit in units] for part, page in UNIT_PAGES.items()}
    for part, each in paths.items():
        yield at_most(f"{name}: {part}, p95 ms", p95_of_paths(client, each), 200)


@contextmanager
def _chromium() -> Iterator[Browser]:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        browser.new_page().evaluate("!!document.createElement('canvas').getContext('webgl2')")
        yield browser


def _first_view(home: Home, client: httpx.Client, browser: Browser, name: str) -> Iterator[Row]:
    """In a running browser with an empty cache: the time to the list, and to the last tile drawn."""
    url = str(client.base_url)
    for state, wait_s in READERS.items():
        page = browser.new_page(viewport={"width": 1360, "height": 820})
        page.context.add_cookies([{"name": c.name, "value": c.value, "url": url} for c in client.cookies.jar])
        with home.transaction() as connection:
            execute(connection, "UPDATE run SET finished_at = now()")
        time.sleep(wait_s)
        started = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.wait_for_selector("#list li")
        yield figure(f"{name}: first list, {state}, s", time.perf_counter() - started)
        page.wait_for_selector("#map[aria-busy=false]")
        yield at_most(f"{name}: first view, {state}, s", time.perf_counter() - started, 2)
        page.close()


def _tiles(places: np.ndarray) -> list[str]:
    across, down = mercator(*map(pd.Series, places.T))
    return [
        f"/tiles/{z}/{int(x * 2**z)}/{int(y * 2**z)}.mvt"
        for z in ZOOMS
        for x, y in zip(across, down, strict=True)
    ]


def p95_of_paths(client: httpx.Client, paths: Iterable[str]) -> float:
    return p95_ms([partial(client.get, path) for path in paths])


def p95_ms(calls: list[Callable[[], Any]]) -> float:
    seconds = []
    for call in calls:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.percentile(seconds, 95))

"""The pages under /fields, and their edits, among 100,000 simulated fields."""

from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks.home import Home, scratch_home
from benchmarks.rows import Row, at_most, figure
from benchmarks.web_fields import SOUTH, WEST, store_estate
from db.engine.connection import execute
from yieldops.operations.accounts import add_account, new_password
from yieldops.web.server import WebServer

FIELDS, REPEATS = 100_000, 5
NAME = f"editing, {FIELDS:,} simulated fields"
ACCOUNTS = {"all farms": None, "one farm": ["farm 0"]}
PAGES = {
    "the list": "/fields",
    "the list's last page": "/fields?page=2000",
    "a search": "/fields?q=field+12",
    "fields of a crop": "/fields?grows=corn&of=2024",
    "fields without a crop": "/fields?grows=-&of=2025",
    "a field": "/fields/edit?id=f7",
    "drawing": "/fields/new",
    "an outline": "/fields/outline?id=f7",
    "its neighbours": f"/fields/neighbours?west={WEST}&east={WEST + 0.1}&south={SOUTH}&north={SOUTH + 0.1}",
    "crops of all fields": "/fields/crops?all=true",
    "a harvest": "/fields/harvest?id=f7",
    "proposals": "/fields/proposals",
}
_PROPOSALS = """
    WITH review AS (
        INSERT INTO crop_review (year, known_on, source, input_hash) VALUES (2025, '2025-08-03', '', '')
        RETURNING id)
    INSERT INTO crop_proposal SELECT review.id, unit.id, 'corn', '', 0.75 + random() / 4
    FROM review, unit WHERE kind = 'field' AND unit.id % 10 = 0
"""


def measure() -> Iterator[Row]:
    with scratch_home("simulated = true") as home:
        store_fields(home)
        yield from measure_home(home)


def store_fields(home: Home) -> None:
    """A tenth of them have a proposed crop."""
    with home.transaction() as connection:
        store_estate(connection, FIELDS)
        execute(connection, _PROPOSALS)
        execute(connection, "ANALYZE crop_review, crop_proposal")


def measure_home(home: Home) -> Iterator[Row]:
    with WebServer(home.workspace, "127.0.0.1", 0).in_background() as server:
        for number, (account, farms) in enumerate(ACCOUNTS.items(), 1):
            login = (f"editor of {account}", new_password())
            add_account(home.workspace, login[0], "editor", farms, login[1])
            with httpx.Client(base_url=server.url, auth=login, timeout=600, trust_env=False) as client:
                yield from _pages(home, client, f"{NAME}, {account}")
                yield from _edits(home, client, f"{NAME}, {account}", number)


def _pages(home: Home, client: httpx.Client, name: str) -> Iterator[Row]:
    for page, path in PAGES.items():
        costs = []
        for _ in range(REPEATS):
            with home.timing() as cost:
                client.get(path).raise_for_status()
            costs.append(cost.cpu_s)
        yield at_most(f"{name}: {page}, median CPU ms", 1000 * median(costs), 200)


def _edits(home: Home, client: httpx.Client, name: str, number: int) -> Iterator[Row]:
    field, south = f"f{number}", SOUTH - number / 100
    corners = f"{south:.4f}, {WEST:.4f}\n{south:.4f}, {WEST + 0.005:.4f}\n{south + 0.005:.4f}, {WEST:.4f}"
    for form, values in {
        "crops": {"id": field, "year": 2024, "crop": "corn", "sown_on": "2024-05-02"},
        "harvest": {"id": field, "year": 2024, "crop": "corn", "amount": "11", "measure": "t/ha"},
        "event": {"id": field, "event": "hail", "day": "2024-07-01"},
        "new": {"name": f"new {number}", "farm": "farm 0", "corners": corners},
        "picked/retire": {"id": field},
    }.items():
        with home.timing() as cost:
            client.post(f"/fields/{form}", data=values, follow_redirects=True).raise_for_status()
        yield figure(f"{name}: saving /fields/{form}, CPU s", cost.cpu_s)

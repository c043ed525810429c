"""One simulated farm in a drought, forecast by the real flow and served on loopback for all the tests."""

import secrets
from contextlib import ExitStack, contextmanager
from datetime import date
from types import SimpleNamespace

import geopandas as gpd
import httpx
import numpy as np
import pandas as pd
import pytest
import shapely
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST

from db.engine.connection import execute
from db.queries.maps.yield_maps import store_map
from tests.web.names import HOSTILE_ID, HOSTILE_NAME, LATEST, MAPPED, NEW_FIELD, PASSWORD, UNSEEN
from tests.world import World
from yieldops.files.options import ReadOptions
from yieldops.maps.grid import FieldGrid
from yieldops.maps.output.field_map import FieldMap
from yieldops.operations import accounts
from yieldops.operations.imports.files import import_files
from yieldops.web.server import WebServer

CONFIG = """
simulated = true
[[calendars]]
crop = "corn"
sowing = "05-01"
harvest = "10-20"
checkpoints = [30, 34]
"""


@pytest.fixture(scope="session")
def farm(new_home):
    home, world = new_home(), World(fields=16, first_year=2016, dry_years=(2018, 2021), revisit_days=10)
    home.configure(CONFIG)
    _import(home, world)
    assert home.run("2024-07-29").problems == []
    home.earlier_standing = home.sql("SELECT * FROM standing JOIN unit ON id = unit_id").set_index("key")
    assert home.run("2024-08-26").problems == []
    _map_one_field(home)
    return home


@pytest.fixture(scope="session")
def newcomer(new_home):
    """A farm with no harvests. One field is irrigated, and nothing at all is known of a soybean field."""
    home = new_home()
    home.configure('units = "us"' + CONFIG.replace("[30, 34]", "[30]"))
    _import(home, World(fields=8, first_year=2020, revisit_days=10), without="yields")
    rows = f"unit,crop,kind,latitude,longitude\n{UNSEEN},soybean,field,42.2,-93.7\n"
    (home.path / "unseen.csv").write_text(rows)
    (home.path / "pivot.csv").write_text(f"unit,crop,year,irrigated\n{NEW_FIELD},corn,2024,true\n")
    home("import", "units", "unseen.csv", "--year", "2024")
    home("import", "seasons", "pivot.csv")
    assert home.run("2024-07-29").problems == []
    return home


def _import(home, world, without=None):
    """Only corn, on fields of which one has a hostile name and one has no harvests."""
    inputs = world.inputs("corn")
    growing = inputs.seasons.query("year == 2024")["unit"].tolist()
    ids = dict(zip(growing, [HOSTILE_ID, NEW_FIELD, MAPPED, *growing[3:]], strict=True))

    def renamed(table):
        return table[table["unit"].isin(ids)].assign(unit=lambda rows: rows["unit"].map(ids))

    units = renamed(world.units[["name", "kind", "geometry"]].reset_index())
    units["name"] = units["name"].mask(units["unit"] == HOSTILE_ID, HOSTILE_NAME)
    units["parent"] = np.where(np.arange(len(units)) < 3, "Home farm", "Low farm")
    gpd.GeoDataFrame(units).to_file(home.path / "units.geojson")
    weather = inputs.weather.drop_duplicates("date")[["date", "tmax_c", "tmin_c", "precip_mm"]]
    tables = {
        "seasons": renamed(inputs.seasons).assign(crop="corn"),
        "yields": renamed(inputs.yields).query("year < 2024 and unit != @NEW_FIELD").assign(crop="corn"),
        "observations": renamed(inputs.observations)[["unit", "date", "known_on", "ndvi", "evi"]],
        "events": pd.DataFrame(
            {"unit": [NEW_FIELD], "date": "2024-07-01", "event": "note", "note": HOSTILE_NAME}
        ),
        "weather": pd.concat(weather.assign(unit=unit) for unit in ids.values()),
    }
    tables.pop(without, None)
    workspace = home.workspace
    options = ReadOptions(workspace.config.crops, workspace.today())
    import_files(workspace, "units", [home.path / "units.geojson"], options)
    for kind, table in tables.items():
        table.to_csv(home.path / f"{kind}.csv", index=False)
        import_files(workspace, kind, [home.path / f"{kind}.csv"], options)


def _map_one_field(home):
    """Its north-east is weak."""
    field = home.sql(
        "SELECT id, boundary_id, geometry FROM unit JOIN units ON unit_id = id WHERE key = :key",
        key=MAPPED,
    ).iloc[0]
    grid = FieldGrid.of(shapely.from_wkb(field["geometry"]))
    weak = (grid.xy > np.quantile(grid.xy, 0.6, axis=0)).all(axis=1)
    view = SimpleNamespace(day=date(2024, 8, 20), scenes=["simulated"])
    about = {"unit_id": int(field["id"]), "boundary_id": int(field["boundary_id"]), "digest": ""}
    about |= {"crop": "corn", "year": 2024, "season": "", "as_of": LATEST}
    with home.database.transaction() as connection:
        store_map(connection, FieldMap("vigour", grid, np.where(weak, 60.0, 100.0), [view]), about)


@contextmanager
def serving(home):
    with (
        WebServer(home.workspace, "127.0.0.1", 0).in_background() as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def site(farm):
    with serving(farm) as client:
        yield client


@contextmanager
def logged_in(home, site, role="editor", farms=None, name=None):
    """A client of the served `site` with a new account, which goes again at the end.

    The account's name is `client.name`, and its password `PASSWORD`. While an admin exists, `site` itself
    is asked to log in.
    """
    name = name or f"{role}-{secrets.token_hex(2)}"
    accounts.add_account(home.workspace, name, role, farms, PASSWORD)
    try:
        with httpx.Client(base_url=site.base_url, timeout=60, trust_env=False) as client:
            assert client.post("/login", data={"name": name, "password": PASSWORD}).status_code == 303
            client.name = name
            yield client
    finally:
        with home.database.transaction() as connection:
            execute(connection, "DELETE FROM account WHERE name = :name", name=name)


@pytest.fixture
def log_in():
    """`log_in(home, site, "editor", ["Home farm"])` gives a client, `logged_in` until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(logged_in(*arguments, **options))


@pytest.fixture
def quick_hashes(monkeypatch):
    """For a test with many logins. Each hash says how it was made, so checking it is quick too."""
    monkeypatch.setattr(accounts, "hasher", PasswordHasher.from_parameters(CHEAPEST))

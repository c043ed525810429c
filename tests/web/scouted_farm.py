"""A small home with alerts and 10 m maps, made without a run, for the tests of scouting."""

import io
import secrets
from datetime import date, timedelta
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import shapely
from PIL import Image

from db.engine.connection import insert, rows
from db.queries.maps.yield_maps import store_map
from tests.web.names import HOSTILE_NAME
from yieldops.files.options import ReadOptions
from yieldops.maps.grid import FieldGrid
from yieldops.maps.output.field_map import FieldMap
from yieldops.operations.imports.files import import_files

CHECKED_ON = date.today() - timedelta(days=5)
YEAR = CHECKED_ON.year
# The middle of this field's bounds is outside it.
HORSESHOE = shapely.box(-93.61, 42.0, -93.606, 42.003) - shapely.box(-93.6092, 42.0008, -93.6068, 42.004)
FIELDS = {
    "mapped": ("Long Acre", "Home", shapely.box(-93.6, 42.0, -93.596, 42.003)),
    "horseshoe": (HOSTILE_NAME, "Home", HORSESHOE),
    "healthy": ("Church Field", "Home", shapely.box(-93.62, 42.0, -93.616, 42.003)),
    "patchy": ("Mill Piece", "Home", shapely.box(-93.63, 42.0, -93.626, 42.003)),
    "theirs": ("Far Meadow", "Other", shapely.box(-93.64, 42.0, -93.636, 42.003)),
}
RED, BLUE = (200, 30, 30), (30, 30, 200)
ORIENTATION, MAKE = 0x0112, 0x010F


def set_up(home):
    home.configure("simulated = true")
    table = gpd.GeoDataFrame([*FIELDS.values()], columns=["name", "farm", "geometry"], crs=4326)
    table.assign(unit=list(FIELDS)).to_file(path := home.path / "fields.geojson")
    workspace = home.workspace
    import_files(workspace, "units", [path], ReadOptions(workspace.config.crops, workspace.today()))
    with home.database.transaction() as connection:
        units = {row.key: row for row in rows(connection, "SELECT * FROM unit")}
        season = {"calendar": "corn", "kind": "field", "year": YEAR, "ends_on": CHECKED_ON + timedelta(60)}
        clock = insert(connection, "alert_clock", **season, checked_on=CHECKED_ON, units_by_parent="[]")
        for key, rule, severity, shortfall, evidence in (
            ("mapped", "canopy", "critical", 0.4, {"reference": "neighbours", "series": "ndvi"}),
            ("mapped", "yield", "warning", 0.15, {"reference": "trend", "drivers": '[["water", -900]]'}),
            ("horseshoe", "canopy", "serious", 0.25, {"reference": "own past seasons", "series": "ndvi"}),
            ("theirs", "flood", "warning", 0.1, {"reference": "earlier passes", "series": "vv_db"}),
        ):
            alert = {"unit_id": units[key].id, "rule": rule, "severity": severity, "shortfall": shortfall}
            insert(connection, "alert", **_OPEN_ALERT, **alert, **evidence, clock_id=clock)
        for key in ("mapped", "patchy"):
            _map_with_weak_north_east(connection, units[key])
    return home


_SEASON = {"crop": "corn", "year": YEAR, "season": ""}
_OPEN_ALERT = _SEASON | {
    "state": "open",
    "verdict": "drift",
    "opened_on": CHECKED_ON,
    "checked_on": CHECKED_ON,
}
_OPEN_ALERT |= {"announced_shortfall": 0.2, "value": 0.5, "expected": 0.8, "weight": 1}


def _map_with_weak_north_east(connection, unit):
    grid = FieldGrid.of(FIELDS[unit.key][2])
    weak = (grid.xy > np.quantile(grid.xy, 0.6, axis=0)).all(axis=1)
    seen = SimpleNamespace(day=CHECKED_ON, scenes=["simulated"])
    about = _SEASON | {"unit_id": unit.id, "boundary_id": unit.boundary_id, "digest": "", "as_of": CHECKED_ON}
    store_map(connection, FieldMap("vigour", grid, np.where(weak, 60.0, 100.0), [seen]), about)


def sideways_photo(size=(400, 300)):
    """As a phone held upright stores it: on its side, with a tag that says so. Upright, its top is red."""
    image, tags, content = Image.new("RGB", size, BLUE), Image.Exif(), io.BytesIO()
    image.paste(RED, (0, 0, size[0] // 2, size[1]))
    tags.update({ORIENTATION: 6, MAKE: "Secret phone"})
    image.save(content, "JPEG", exif=tags, comment="Secret remark")
    return content.getvalue()


def assert_upright_and_plain(jpeg, size):
    image = Image.open(io.BytesIO(jpeg))
    assert (image.format, image.size) == ("JPEG", size)
    assert np.allclose([image.getpixel((5, 5)), image.getpixel((5, size[1] - 5))], [RED, BLUE], atol=8)
    assert b"Secret" not in jpeg and not image.getexif() and "icc_profile" not in image.info


def send_note(client, field="mapped", photos=(), **values):
    """As a phone's outbox does."""
    values = {"token": secrets.token_hex(16), "account": client.name, "field": field} | values
    files = [("photos", ("photo.jpg", photo)) for photo in photos]
    return client.post("/scouting/note", data=values, files=files, headers={"accept": "application/json"})

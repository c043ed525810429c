"""Satellite pictures, from scenes that a run has read off a catalogue on loopback."""

import io
import json
import logging
import re
import shutil
import time
from datetime import date, timedelta
from threading import Event

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from db.engine.connection import execute
from db.queries.forecasts.runs import start_run
from tests.http_faults import Fault
from tests.imagery.made import NORTH, WEST, box, units
from tests.imagery.test_steps import Site, run_on
from tests.servers import serve_folder
from tests.sources.stac_stand_in import serving as serving_catalogue
from tests.web.browser import assert_accessible, drawn, visiting
from tests.web.conftest import serving
from yieldops.files.options import ReadOptions
from yieldops.http import signing
from yieldops.imagery import rasters
from yieldops.imagery.pictures.colours import CLOUD_COLOUR, NDVI_COLOURS
from yieldops.imagery.pictures.frames import Frame
from yieldops.operations.imports.files import import_files
from yieldops.web.pictures import store
from yieldops.web.pictures.store import Made, Picture, PictureStore
from yieldops.web.tiles import mercator

ROWS, COLUMNS = np.mgrid[:128, :128]
FIELDS = {"east": box(44, 44, 84, 84), "typed": box(9000, 40, 9020, 60), "new": box(9000, 80, 9020, 99)}
FAR = 20_000
"""Pixels east of the scenes, where no field is."""
BROWN, PALE, GREEN = (ImageColor.getrgb(NDVI_COLOURS[ndvi]) for ndvi in (0.1, 0.5, 0.9))


@pytest.fixture(scope="module")
def land(new_home, tmp_path_factory):
    """On 1 June the field is bare. On 1 July its north-west is weak, and a cloud lies over its south."""
    home, folder = new_home(), tmp_path_factory.mktemp("scenes")
    with serve_folder(folder) as files, serving_catalogue([]) as api:
        home.files, home.scenes = files, Site(folder, files.url, api)
        home.scenes.scene("bare", "2021-06-01", side=128, red=1800, green=1200, nir=2200)
        home.scenes.scene("overcast", "2021-06-11", side=128, scl=9)
        home.scenes.scene("late", "2021-06-21", "2021-07-20", side=128, blue=None)
        # This baseline adds 1000 to every number.
        weak = (ROWS < 60) & (COLUMNS < 60)
        july = {"red": 1000 + np.where(weak, 1000, 200), "nir": 1000 + np.where(weak, 3000, 3800)}
        july |= {"green": 1600, "blue": 1300, "scl": np.where(ROWS > 78, 9, 4)}
        home.scenes.scene("july", "2021-07-01", baseline="04.00", side=128, **july)
        home.configure(home.scenes.config)
        table = units(**FIELDS).rename_axis("unit").to_frame("geometry").assign(farm=["Near", "Far", "Far"])
        table.to_file(home.path / "units.geojson", index=True)
        (home.path / "observations.csv").write_text("unit,date,ndvi\ntyped,2021-06-01,0.5\n")
        for name in ("units.geojson", "observations.csv"):
            options = ReadOptions(home.workspace.config.crops, home.workspace.today())
            import_files(home.workspace, name.partition(".")[0], [home.path / name], options)
        assert run_on(home, "2021-08-01").problems == []
        yield home


@pytest.fixture
def site(land):
    """A server whose cache is empty."""
    shutil.rmtree(land.path / store.FOLDER, ignore_errors=True)
    with serving(land) as client:
        yield client
    land.files.faults = []


def when_ready(site, path):
    for _ in range(1200):
        if (response := site.get(path)).status_code != 202:
            return response
        time.sleep(0.05)
    raise AssertionError(f"{path} never came")


def address(kind, taken, more=""):
    return f"/unit/pictures/{kind}.webp?id=east&taken={taken}{more}"


def tile_at(column, row, z=13):
    point = units(at=box(column, row, column + 1, row + 1).centroid)
    return z, *(int(each[0] * 2**z) for each in mercator(pd.Series(point.x), pd.Series(point.y)))


def tile_path(tile, query=""):
    return "/tiles/ground/{}/{}/{}.webp?".format(*tile) + query


def colour_at(response, frame, column, row):
    """In a picture, the colour of one of the scenes' pixels."""
    assert response.status_code == 200, response.text
    point = frame.in_pixels(units(at=box(column, row, column + 1, row + 1).centroid)["at"])
    return Image.open(io.BytesIO(response.content)).convert("RGB").getpixel((int(point.x), int(point.y)))


FRAME = Frame.around(units(**FIELDS)["east"])


def test_ndvi_has_the_legends_colours_in_the_right_places_whatever_the_baseline(site):
    june, july = (when_ready(site, address("ndvi", day)) for day in ("2021-06-01", "2021-07-01"))
    assert colour_at(june, FRAME, 50, 50) == BROWN
    assert [colour_at(july, FRAME, *at) for at in ((58, 58), (61, 58), (58, 61))] == [PALE, GREEN, GREEN]
    assert colour_at(july, FRAME, 64, 82) == ImageColor.getrgb(CLOUD_COLOUR)


def test_true_colour_is_brown_for_soil_and_green_for_a_crop_and_is_fetched_once(site, land):
    red, green, blue = colour_at(when_ready(site, address("colour", "2021-06-01")), FRAME, 64, 64)
    assert red > green > blue
    red, green, blue = colour_at(when_ready(site, address("colour", "2021-07-01")), FRAME, 64, 64)
    assert green > max(red, blue) + 20
    before = len(land.files.requests)
    with serving(land) as restarted:
        assert restarted.get(address("colour", "2021-07-01")).status_code == 200
    assert len(land.files.requests) == before


def test_only_clear_days_that_were_known_are_offered_or_given(site):
    def offered(query=""):
        card = site.get(f"/unit/pictures?id=east{query}").text
        return [day for day in ("06-01", "06-11", "06-21", "07-01") if f'value="2021-{day}"' in card]

    assert offered() == ["06-01", "06-21", "07-01"]
    assert offered("&day=2021-07-11") == ["06-01", "07-01"]
    assert site.get(address("ndvi", "2021-06-21", "&day=2021-07-11")).status_code == 404
    assert site.get(address("ndvi", "2021-06-11")).status_code == 404
    assert "id=east&amp;day=2021-06-06" in site.get("/unit?id=east&week=2021-06-06").text


def test_what_has_no_picture_says_why(site):
    assert "imported as numbers" in site.get("/unit/pictures?id=typed").text
    assert "No satellite has given" in site.get("/unit/pictures?id=new").text
    assert "lacks the bands" in site.get(address("colour", "2021-06-21")).json()["detail"]
    assert when_ready(site, address("ndvi", "2021-06-21")).status_code == 200


def test_a_tile_fills_the_latest_scenes_clouds_from_an_earlier_one_and_shows_no_future(site):
    for row, is_green in ((65, True), (100, False)):
        response = when_ready(site, tile_path(tile := tile_at(70, row)))
        red, green, _ = colour_at(response, Frame.of_tile(*tile), 70, row)
        assert (green > red) == is_green
    assert response.headers["picture-days"] == "2021-06-01/2021-07-01"
    past = when_ready(site, tile_path(tile, "day=2021-06-27"))
    assert past.headers["picture-days"] == "2021-06-01/2021-06-01"
    assert site.get(tile_path(tile, "day=2021-05-01")).status_code == 204


def test_a_replayed_season_shows_no_scene_after_its_latest_run(site, land):
    with land.database.transaction() as connection:
        start_run(connection, "weekly", date(2021, 6, 27), False, "", {}, {})
    try:
        assert when_ready(site, tile_path(tile_at(70, 65))).headers["picture-days"] == "2021-06-01/2021-06-01"
    finally:
        with land.database.transaction() as connection:
            execute(connection, "DELETE FROM run")


def test_a_grower_gets_no_picture_of_another_farm(site, land, log_in):
    assert when_ready(site, address("ndvi", "2021-06-01")).status_code == 200
    grower = log_in(land, site, "viewer", ["Far"])
    assert grower.get(address("ndvi", "2021-06-01")).status_code == 404
    assert grower.get("/unit/pictures?id=east").status_code == 404
    assert grower.get(tile_path(tile_at(70, 70), "anywhere=true")).status_code == 204


def test_only_an_editor_who_draws_gets_land_that_no_run_has_seen(site, land, log_in):
    recently = land.workspace.today() - timedelta(9)
    land.scenes.scene("far", recently, side=128, west=WEST + 10 * FAR, north=NORTH)
    tile, editor, viewer = tile_at(FAR + 64, 64), log_in(land, site), log_in(land, site, "viewer")
    before = len(land.files.requests)
    assert editor.get(tile_path(tile)).status_code == 204
    assert viewer.get(tile_path(tile, "anywhere=true")).status_code == 204
    for beyond in ((14, 0, 0), (8, 0, 0), (9, 512, 0)):
        assert editor.get(tile_path(beyond, "anywhere=true")).status_code in (404, 422)
    assert len(land.files.requests) == before
    assert (
        when_ready(editor, tile_path(tile, "anywhere=true")).headers["picture-days"].endswith(str(recently))
    )


def test_new_pictures_are_rationed_and_cached_ones_are_not(site, monkeypatch):
    monkeypatch.setattr(store, "FETCHES_PER_HOUR", 1)
    assert when_ready(site, address("ndvi", "2021-06-01")).status_code == 200
    assert site.get(address("ndvi", "2021-07-01")).status_code == 429
    assert site.get(address("ndvi", "2021-06-01")).status_code == 200


def test_a_failed_scene_gives_a_plain_message_without_its_token(site, land, monkeypatch, caplog):
    for name in ("bare", "july"):
        token = land.scenes.folder / "token/127" / name
        token.parent.mkdir(parents=True, exist_ok=True)
        token.write_text(json.dumps({"token": "sig=SECRET", "msft:expiry": "2999-01-01T00:00:00Z"}))
    monkeypatch.setenv("PC_SDK_SAS_URL", f"{land.files.url}/token")
    monkeypatch.setattr(signing, "STORAGE_DOMAIN", ".0.0.1")
    monkeypatch.setitem(rasters.GDAL_OPTIONS, "GDAL_HTTP_MAX_RETRY", 0)
    caplog.set_level(logging.INFO)
    land.files.faults = [Fault("503", "july/red")]

    failed = when_ready(site, address("colour", "2021-07-01"))

    assert (failed.status_code, "could not be fetched" in failed.text) == (503, True)
    assert "SECRET" in land.files.requests[-1].path
    assert "could not be read" in caplog.text and "SECRET" not in caplog.text + failed.text
    assert when_ready(site, tile_path(tile_at(70, 65))).headers["picture-days"] == "2021-06-01/2021-06-01"


def made(size=10):
    return Made({"colour": Picture(np.random.default_rng().bytes(size), "")}, is_complete=True)


def fetched(pictures, subject, make):
    for _ in range(6000):
        if picture := pictures.get(subject, "colour", make, None):
            return picture
        time.sleep(0.01)
    raise AssertionError(f"{subject} never came")


def test_hung_scenes_keep_no_request_waiting_and_only_so_many_are_queued(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "ABANDONED_AFTER_S", 600)
    pictures, released, started = PictureStore(tmp_path, 10), Event(), []
    cached = fetched(pictures, "cached", made)

    def hung():
        started.append(1)
        released.wait(60)
        return made()

    assert not any(pictures.get(str(number // 2), "colour", hung, None) for number in range(200))
    assert pictures.get("cached", "colour", hung, None) == cached
    assert len(started) <= store.THREADS
    released.set()
    fetched(pictures, "last", made)
    assert store.MOST_WAITING - store.THREADS <= len(started) <= store.MOST_WAITING


def test_the_cache_keeps_to_its_size_by_dropping_what_was_not_seen_for_longest(tmp_path):
    pictures = PictureStore(tmp_path, 3)
    favourite = fetched(pictures, "favourite", made)
    for number in range(50):
        fetched(pictures, str(number), lambda: made(100_000))
        assert pictures.get("favourite", "colour", made, None) == favourite
    assert 10**6 < sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 3.1 * 10**6


def test_dates_can_be_stepped_through_and_compared_and_a_failure_is_said(browser, site, land, device):
    land.files.faults = [Fault("404", "late/")]
    with visiting(browser, site, device, allowed=["404", "503"]) as page:
        page.goto("/unit?id=east")
        card = page.locator("#pictures")
        expect(card.get_by_alt_text("True colour of the field on 1 Jul 2021")).to_be_visible()
        device.activate(card.get_by_role("button", name="Earlier picture"))
        expect(card.get_by_text("could not be fetched")).to_be_visible()
        expect(card.get_by_role("button", name="Try again")).to_be_visible()
        expect(card.locator("img:visible")).to_have_count(0)
        device.activate(card.get_by_label("Compare two dates"))
        card.get_by_role("slider", name="Date, within").press("End")
        card.get_by_role("slider", name="Date to compare with").press("Home")
        for day in ("1 Jun 2021", "1 Jul 2021"):
            picture = card.get_by_alt_text(f"Greenness (NDVI) of the field on {day}")
            expect(picture).to_have_js_property("naturalWidth", FRAME.width)
        assert_accessible(page)


def test_the_map_shows_the_land_around_and_in_fields_and_says_when_it_was_seen(browser, site, device):
    def green_pixels():
        red, green, blue = drawn(page).astype(int).transpose(2, 0, 1)
        return (green > np.maximum(red, blue) + 20).sum()

    with visiting(browser, site, device) as page:
        page.goto("/?q=east")
        note, choice = page.locator(".ground-note"), page.get_by_label("Satellite picture")
        expect(note).to_have_text(re.compile(r"Satellite: 1 Jun\s–\s1 Jul 2021"))
        around = green_pixels()
        assert_accessible(page)
        choice.press("ArrowDown")
        expect(choice).to_have_value("through")
        assert green_pixels() > around > 1000
        choice.select_option(label="No satellite")
        page.reload()
        assert green_pixels() < 100
        expect(note).to_be_empty()

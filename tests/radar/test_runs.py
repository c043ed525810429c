"""Radar from the catalogue to alerts and emails, against PostGIS and the simulated services."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from inspect import unwrap

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from fastapi.testclient import TestClient
from pytest import approx
from typer.testing import CliRunner

from db.engine.connection import execute
from db.services import outbox
from tasks.alerts.upkeep import weekly_run_is_due
from tasks.ingest.radar import read_radar
from tasks.run import Report, Run
from tests.http_faults import Fault
from tests.shared_data import shared
from tests.world import World
from tests.world_services import serve
from yieldops.alerts.messages.digest import compose
from yieldops.cli.main import app
from yieldops.config.schedule import Attempt, Schedule
from yieldops.demo.simulation.radar import RadarPass
from yieldops.files.options import ReadOptions
from yieldops.imagery.passes import StoredScene
from yieldops.imagery.radar import read_radar_pass
from yieldops.operations.imports.choices import ImportChoices
from yieldops.operations.imports.files import import_files
from yieldops.operations.reproduce import reproduce
from yieldops.operations.undo import undo
from yieldops.sources.stac.catalogues import Catalogue
from yieldops.sources.stac.items import scenes_from
from yieldops.web.app import create_app

DAY = date(2024, 7, 21)
WORLD = World(
    fields=16,
    first_year=2023,
    drought=False,
    failing_share=0,
    radar_days=6,
    overcast=(date(2024, 6, 24), DAY),
    flood=(date(2024, 7, 15), DAY),
)
CALENDARS = "".join(
    f'[[calendars]]\ncrop = "{each.crop}"\nsowing = "{each.sowing}"\n'
    f'harvest = "{each.harvest}"\ncheckpoints = [29]\n'
    for each in WORLD.calendars
)
ESTIMATES = "SELECT count(series -> 'radar_ndvi') AS n FROM unit_observations WHERE sensor = 'radar-estimate'"


def recorded_item():
    items = json.loads(shared("services/replies/planetary-computer/sentinel-1-rtc_items.json").read_text())
    return (items if isinstance(items, list) else items["features"])[0]


def scenes_of(*items, base="https://example.org/search"):
    return scenes_from([(item, base) for item in items], Catalogue(sensor="sentinel-1").collections)


def test_a_recorded_item_is_a_scene_of_its_orbit_and_other_polarisations_are_left_out():
    item = recorded_item()
    found = scenes_of(item, item | {"id": item["id"].replace("1SDV", "1SDH"), "assets": {}})
    (scene,) = found.scenes

    assert (scene.orbit, scene.acquired_on, list(scene.assets)) == (80, date(2025, 3, 11), ["vv", "vh"])
    assert (scene.assets["vv"].nodata, found.skipped) == (-32768, [])
    assert "lacks the bands vh" in scenes_of(item | {"assets": {"vv": item["assets"]["vv"]}}).skipped[0]


def test_radar_is_for_fields_and_a_sensor_of_ones_own_may_keep_its_name():
    own = Catalogue(sensor="sentinel-1", collection="grd", bands={"vv": {"asset": "vv"}}, kinds=["region"])

    assert not own.is_radar
    assert list(own.collections["grd"].bands) == ["vv"]
    with pytest.raises(ValueError, match="is read for fields"):
        Catalogue(sensor="sentinel-1", kinds=["region"])


def test_real_pixels_are_averaged_as_power():
    path = min(shared("services/replies/sentinel-1").glob("*.tif"))
    with rasterio.open(path) as file:
        west, _, _, north = file.bounds
        vv, vh = file.read(window=((11, 19), (11, 19)))
        squares = [shapely.box(west + 102, north - 198, west + 198, north - 102), shapely.box(*file.bounds)]
        field, footprint = gpd.GeoSeries(squares, crs=file.crs).to_crs(4326)
    assets = {band: {"href": str(path)} for band in ("vv", "vh")}
    (scene,) = scenes_of(
        recorded_item() | {"assets": assets, "geometry": footprint.__geo_interface__}, base="/"
    ).scenes
    scene.assets["vh"] = scene.assets["vh"].model_copy(update={"layer": 2})

    (reading,) = read_radar_pass([StoredScene(1, scene, "", 0, 0)], gpd.GeoSeries([field], [1])).readings
    row = reading.table.loc[1]

    assert row["pixels"] == 64
    assert [row["vv_db"], row["vh_db"]] == approx(10 * np.log10([vv.mean(), vh.mean()]), abs=0.001)
    assert row["vh_vv_db"] == approx(row["vh_db"] - row["vv_db"])
    assert row["vv_db"] > np.mean(10 * np.log10(vv)) + 0.1


def bring(home, kind, path):
    options = ReadOptions(home.workspace.config.crops, date.today())
    import_files(home.workspace, kind, [path], options, ImportChoices())


def read_again(home):
    report = Report()
    report.gather(unwrap(read_radar.fn), Run(home.workspace, 0, DAY, live=False, send=False))
    return report


@pytest.fixture(scope="module")
def farm(new_home):
    """After a run in which one radar file was missing. Clear views are imported, and only corn is known."""
    home = new_home()
    with serve(WORLD) as services:
        services.today = DAY
        home.configure(
            f'[[imagery]]\nurl = "{services.stac_url}"\nsensor = "sentinel-1"\nbackfill_years = 1\n'
            f'[[recipients]]\nname = "office"\nurl = "{services.mail.url}"\n{CALENDARS}'
        )
        WORLD.write_files(home.path, DAY)
        WORLD.truth.query("crop == 'corn'")[["unit", "crop", "year"]].to_csv(
            home.path / "seasons.csv", index=False
        )
        clear = WORLD.observations[WORLD.observations["date"].between("2023-04-01", str(DAY))]
        clear[["unit", "date", "known_on", "ndvi"]].to_csv(home.path / "observations.csv", index=False)
        for name in ("units.geojson", "seasons.csv", "observations.csv"):
            bring(home, name.partition(".")[0], home.path / name)
        dead = next(each for each in WORLD.radar_passes if each.day >= date(2024, 7, 5))
        services.faults = [Fault("404", f"1SDV_{dead.day:%Y%m%d}")]
        report = home.run(DAY, send=True)
        services.faults = []
        yield home, services, report
    home.database.close()


def test_fields_get_each_orbits_backscatter_from_few_of_the_passes(farm):
    home, _, _ = farm
    stored = home.sql(
        "SELECT unit, date, sensor, (series ->> 'vh_db')::float8 AS vh FROM unit_observations "
        "WHERE sensor LIKE 'sentinel-1%' ORDER BY unit"
    )
    for (day, sensor), rows in stored.groupby(["date", "sensor"]):
        truth = WORLD.backscatter_db(RadarPass(day.date(), int(sensor.partition("=")[2])))[:, 1]
        error = rows["vh"] - pd.Series(truth, WORLD.units.index)[rows["unit"]].to_numpy()
        assert error.abs().max() < 0.6

    assert stored["sensor"].nunique() == 2
    assert not stored["date"].dt.month.isin([12, 1, 2, 3]).any()
    assert stored["date"].nunique() < 0.2 * home.sql("SELECT count(*) AS n FROM scene")["n"][0]


def test_a_flood_under_cloud_is_sent_with_the_estimates_drawn(farm):
    home, services, _ = farm
    (email,) = services.mail.emails

    assert home.sql("SELECT unit FROM open_alerts WHERE rule = 'flood'")["unit"].tolist() == ["sim-001"]
    assert "1 field under water" in email.get_body("plain").get_content()
    assert "Radar shows standing water on" in email.get_body("plain").get_content()
    assert "estimate_low" in home.sql("SELECT curve::text FROM alert WHERE rule = 'flood'")["curve"][0]
    assert "record any damage on the field's page" in email.get_body("plain").get_content()


def test_a_field_whose_water_has_gone_or_that_has_another_alert_is_not_back_to_normal(farm, monkeypatch):
    home, _, _ = farm

    def told(**news_by_rule):
        def with_news(situation, *others, **options):
            flood = situation.alerts.query("rule == 'flood'")
            rows = [flood.assign(rule=rule, news=news, curve=None) for rule, news in news_by_rule.items()]
            return compose(replace(situation, alerts=pd.concat(rows, ignore_index=True)), *others, **options)

        monkeypatch.setattr(outbox, "compose", with_news)
        digest, _ = outbox.preview(home.workspace, home.workspace.config.recipients[0])
        return digest.headline

    assert (
        told(flood="recovered", canopy="opened")
        == "1 field newly below normal, 1 field no longer under water"
    )
    assert told(flood="opened", canopy="recovered") == "1 field under water, 1 greenness alert ended"
    assert told(canopy="recovered") == "1 field back to normal"


def show(home):
    return CliRunner().invoke(app, ["show", "sim-001"], env=home.env, catch_exceptions=False).output


def test_a_flooded_field_is_shown_as_such_and_its_forecast_as_not_allowing_for_it(farm):
    home, _, _ = farm
    with closing(TestClient(create_app(home.workspace, None), base_url="http://127.0.0.1")) as web:
        page, text = web.get("/unit?id=sim-001").text, show(home)

    assert "Critical: standing water, by radar" in text
    assert "Canopy: under water" in text and "<b>Under water</b>" in page
    assert all("does not yet allow for the flood of 21 July" in each for each in (page, text))
    assert "estimated from radar: NDVI" in text and "radar_ndvi" not in text


@pytest.mark.parametrize(
    ("hours_later", "last_clear_on", "due"),
    [(3, "2024-06-09", False), (25, "2024-06-09", True), (25, DAY, False)],
)
def test_a_run_is_due_each_day_while_a_crop_is_under_cloud(
    farm, monkeypatch, hours_later, last_clear_on, due
):
    home, _, _ = farm
    monday = datetime(2024, 7, 22, 5, 30, tzinfo=home.workspace.config.schedule.timezone)
    with home.database.transaction() as connection:
        execute(
            connection, "UPDATE standing SET as_of = '2024-07-22', last_clear_on = :day", day=last_clear_on
        )
    monkeypatch.setattr("tasks.alerts.upkeep.Workspace", lambda: home.workspace)
    monkeypatch.setattr("tasks.alerts.upkeep.weekly_attempts", lambda *_: [Attempt(monday, True, True)])
    monkeypatch.setattr(Schedule, "now", lambda _: monday + timedelta(hours=hours_later))

    assert unwrap(weekly_run_is_due.fn)() == due


def test_a_forecast_keeps_its_radar_scenes_and_reproduces_after_its_estimates_are_undone(farm):
    home, services, first = farm
    lineage = "SELECT forecast_id, scenes::text, sources::text FROM forecast_lineage WHERE unit = 'sim-001'"
    before = home.sql(lineage).iloc[-1]
    assert "sentinel-1/S1A" in before["scenes"]
    assert "radar estimates" in before["sources"]
    assert home.sql("SELECT rests_on FROM forecast_history")["rests_on"].str.contains("from radar").any()

    assert ["1 radar scene could not be read" in problem for problem in first.problems] == [True]
    assert read_again(home).done[0] == "Read 1 radar scene"
    requests = len(services.requests)
    assert (read_again(home).done, len(services.requests)) == ([], requests)

    assert home.sql(ESTIMATES)["n"][0] > 100
    undo(home.workspace, None)
    read_again(home)
    assert home.sql(ESTIMATES)["n"][0] == 0
    assert "radar-estimate" not in show(home)
    assert home.sql(lineage).iloc[-1].equals(before)
    assert reproduce(home.workspace, int(before["forecast_id"])).same

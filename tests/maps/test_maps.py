"""From files to maps on a simulated farm, seen by PlanetScope. This proves plumbing, not accuracy."""

import io
from contextlib import chdir
from dataclasses import replace
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from typer.testing import CliRunner

from db.engine.connection import execute
from db.loaders.map_inputs import MapInputs
from db.queries.alerts.outbox import alerts_for
from db.services.mapper import Mapper
from tasks.maps.refresh import refresh_maps
from tests.maps import farm
from tests.maps.combine import CRS, SOUTH, WEST
from tests.sources.runs import run_step
from tests.web.conftest import logged_in, serving
from yieldops.cli.maps import app
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.maps.model import single_date
from yieldops.maps.model.cells import cell_table, harvested
from yieldops.maps.model.map_model import fit
from yieldops.maps.model.observations import without_snow
from yieldops.maps.model.predictors import bare_soil_observation, interpolated, predictors
from yieldops.maps.model.terrain import terrain
from yieldops.maps.model.validation import MODELS, validate
from yieldops.maps.output.field_map import yield_map
from yieldops.maps.output.products import write_geojson, write_kml
from yieldops.maps.output.zones import weak_zones
from yieldops.operations.imports.files import import_files
from yieldops.operations.imports.harvest import import_harvests
from yieldops.operations.imports.scenes import import_scenes
from yieldops.season.crops import CROPS

TODAY = date(2024, 1, 1)
ALERT_ON_DELL = """
    WITH clock AS (
        INSERT INTO alert_clock (calendar, kind, year, checked_on, ends_on, units_by_parent)
        VALUES ('soybean/US', 'field', 2023, '2023-09-12', '2023-11-29', '{}') RETURNING id, checked_on
    ), opened AS (
        INSERT INTO alert (unit_id, crop, year, season, rule, clock_id, opened_on, checked_on, state,
            severity, verdict, announced_shortfall, shortfall, value, expected, weight, reference)
        SELECT unit.id, 'soybean', 2023, '', 'canopy', clock.id, checked_on, checked_on, 'open', 'warning',
               'drift', 0.2, 0.2, 0.6, 0.75, 1, 'neighbours'
        FROM unit, clock WHERE key = 'Dell' RETURNING id, opened_on, severity
    ), event AS (
        INSERT INTO alert_event (alert_id, as_of, event, severity)
        SELECT id, opened_on, 'opened', severity FROM opened RETURNING id
    )
    INSERT INTO delivery (recipient, event_id) SELECT 'farmer', id FROM event
"""


def command(home, *arguments):
    with chdir(home.path):
        return CliRunner().invoke(app, arguments, env=home.env, catch_exceptions=False).output


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(single_date, "ROUNDS", (5, 10))
    monkeypatch.setattr("yieldops.maps.model.map_model.ROUNDS", (15, 30))


@pytest.fixture(scope="module")
def home(new_home):
    home = new_home()
    dem = farm.write_raster(home.path / "dem.tif", [lambda x, y: 300 + 0.05 * (y - SOUTH)], 10)
    home.configure(f'[elevation]\nfile = "{dem}"')
    workspace, options = home.workspace, ReadOptions(CROPS, TODAY)
    import_files(workspace, "units", [farm.write_fields(home.path / "fields.geojson")], options)
    pd.DataFrame({"unit": list(farm.FIELDS), "crop": "soybean", "year": 2023}).to_csv(
        home.path / "s.csv", index=False
    )
    import_files(workspace, "seasons", [home.path / "s.csv"], options)
    import_scenes(workspace, str(farm.write_planetscope(home.path, (2021, 2022, 2023))))
    seasons = [("Ash", 2021), *((field, 2022) for field in farm.FIELDS)]
    pd.concat(farm.harvest_table(*season) for season in seasons).to_csv(home.path / "log.csv", index=False)
    import_harvests(workspace, [home.path / "log.csv"], options)
    return home


@pytest.fixture(scope="module")
def fields(home):
    inputs = MapInputs(home.workspace, TODAY)
    return list(inputs.load(inputs.seasons.dropna(subset="harvest_id")).values())


@pytest.fixture(scope="module")
def model(fields):
    return fit(pd.concat([harvested(cell_table(field, TODAY)) for field in fields[:-1]], ignore_index=True))


def test_a_cells_yield_is_the_plain_mean_of_its_cleaned_points(home, fields):
    points = home.sql("SELECT p.* FROM harvest_point p JOIN harvest ON id = harvest_id WHERE year = 2021")
    place = gpd.GeoSeries.from_xy(points["longitude"], points["latitude"], crs=4326).to_crs(CRS)
    means = points["yield_kg_ha"].groupby([place.x // 10 * 10 + 5, place.y // 10 * 10 + 5]).mean()
    cells = harvested(cell_table(fields[0], TODAY)).set_index(["x", "y"])["observed_kg_ha"]
    assert len(cells) > 240
    assert np.allclose(cells, means[cells.index], rtol=0.02)


def test_a_held_out_fields_yields_change_none_of_its_predictions(fields):
    def spoiled(field):
        return replace(field, observed_kg_ha=field.observed_kg_ha[::-1] * 3) if field.unit == "Ash" else field

    before, after = (validate([(f, TODAY) for f in each]).cells for each in (fields, map(spoiled, fields)))
    both = before.merge(after, on=["unit", "year", "x", "y"], suffixes=("", "_after"))
    for column in MODELS.values():
        same = (both[column] == both[f"{column}_after"]).groupby(both["unit"]).all()
        assert same.to_dict() == {"Ash": True, "Birch": False, "Cedar": False, "Dell": False}


def test_validation_needs_three_fields(fields):
    with pytest.raises(InputError, match="at least 3 fields"):
        validate([(field, TODAY) for field in fields[:3]])


def test_later_scenes_and_those_from_harvest_on_change_no_predictor(fields):
    field, day = fields[1], date(2022, 8, 15)
    earlier = replace(field, observations=[view for view in field.observations if view.day < day])
    pd.testing.assert_frame_equal(predictors(field, day), predictors(earlier, day))
    pd.testing.assert_frame_equal(
        predictors(replace(field, harvested_on=day), TODAY), predictors(earlier, TODAY)
    )
    assert not predictors(field, TODAY).equals(predictors(earlier, TODAY))


def test_soil_comes_from_the_bare_scene_and_terrain_from_the_elevation_model(fields):
    assert bare_soil_observation(fields[1], TODAY).day == date(2022, 4, 20)
    cell = predictors(fields[1], TODAY).iloc[100]
    assert cell[["soil.bi", "soil.si", "soil.ci"]].tolist() == pytest.approx(
        [0.1072, 1 / 3, 1 / 6], abs=0.002
    )
    assert cell[["terrain.slope", "terrain.aspect_north"]].tolist() == pytest.approx([2.86, -1], abs=0.02)


def test_a_hollow_has_positive_curvature_and_its_east_side_faces_west(fields):
    grid = fields[0].grid
    east, north = (grid.xy - [WEST + 85, SOUTH + 85]).T
    ground = terrain(grid, (east**2 + north**2) / 1000)
    assert ground["curvature"][(east == 0) & (north == 0)] == pytest.approx(0.4, abs=0.05)
    assert ground["aspect"][(east == 30) & (north == 0)] == pytest.approx(270, abs=3)


def test_a_cloudy_cell_is_bridged_from_its_own_views():
    values = np.array([[1, 1, np.nan], [5, np.nan, np.nan], [3, 3, np.nan]])
    found = interpolated(np.array([10, 20, 30]), values, np.array([5, 15, 20, 40]))
    assert np.allclose(found.T[:2], [[1, 3, 5, 3], [1, 1.5, 2, 3]])
    assert np.isnan(found[:, 2]).all()


def test_snow_that_the_mask_missed_is_no_view():
    assert without_snow({band: np.full(9, 0.7) for band in ("blue", "green", "red", "nir")}) == {}


def test_shap_values_add_up_to_the_prediction(fields, model):
    cells = cell_table(fields[-1], TODAY)
    assert np.ptp(model.predict(cells) - model.explain(cells).sum(axis=1)) < 0.1


def test_a_map_agrees_with_the_forecast_and_needs_skill(fields, model):
    assert yield_map(fields[-1], TODAY, model, 3333).values.mean() == pytest.approx(3333)
    assert yield_map(fields[-1], TODAY, replace(model, skill={"r2_within_fields": -0.1}), 3333) is None


def test_an_even_field_has_no_weak_zone_and_its_files_still_open(fields, model, tmp_path):
    made = yield_map(fields[-1], TODAY, model, None)
    even = replace(made, values=np.random.default_rng(0).normal(3000, 150, len(made.grid)))
    assert weak_zones(even.grid, even.values) == []
    write_geojson(even, {"unit": "A", "as_of": TODAY, "map_id": 1}, tmp_path / "a.geojson")
    assert gpd.read_file(tmp_path / "a.geojson").empty
    write_kml(made, "<b>A & B</b>", tmp_path / "a.kml")
    assert gpd.read_file(tmp_path / "a.kml").geom_type.tolist() == ["Polygon", "Point"]


def test_before_any_harvest_is_known_the_map_is_vigour(home):
    made = Mapper(MapInputs(home.workspace, date(2022, 8, 20))).map_of("birch", None)
    assert (made.field_map.kind, made.model) == ("vigour", None)
    assert np.median(made.field_map.values) == pytest.approx(100, abs=1)
    assert made.field_map.zones[0].part == "north-east"


def test_a_map_is_downloaded_in_the_browser(home):
    with serving(home) as site, logged_in(home, site) as editor:
        got = editor.post("/downloads/map", data={"field": "cedar", "year": "2023"})
        refused = editor.post("/downloads/map", data={"field": "cedar", "year": "1999"})
    with ZipFile(io.BytesIO(got.content)) as archive:
        assert [Path(name).suffix for name in archive.namelist()] == [".tif", ".png", ".geojson", ".kml"]
        with rasterio.open(io.BytesIO(archive.read(archive.namelist()[0]))) as raster:
            assert (raster.tags()["unit"], raster.tags()["year"]) == ("Cedar", "2023")
    assert refused.status_code == 400 and "a run brings scenes" in refused.text


def test_predict_writes_a_cog_with_lineage_and_the_weak_zone(home):
    said = command(home, "predict", "Cedar", "--as-of", "2023-08-20", "--out", "out/cedar.tif")
    assert "soybean 2023: predicted yield" in said
    with rasterio.open(home.path / "out/cedar.tif") as raster:
        assert (raster.res, raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == ((10, 10), "COG")
        assert np.nanmean(raster.read(1)) == pytest.approx(4000 * 0.92, rel=0.06)
        assert "2023-08-15" in raster.tags()["scenes"]
        assert "2023-09-10" not in raster.tags()["scenes"]
    [zone] = gpd.read_file(home.path / "out/cedar-zones.geojson").itertuples()
    spot = gpd.GeoSeries.from_xy([zone.longitude], [zone.latitude], crs=4326)
    assert zone.geometry.contains(spot[0])
    assert spot.to_crs(CRS)[0].distance(shapely.Point(farm.FIELDS["Cedar"] + 120, SOUTH + 120)) < 12
    assert (home.path / "out/cedar.png").read_bytes().startswith(b"\x89PNG")


def test_validate_writes_every_cell_and_its_figures(home):
    assert "4 fields, each left out in turn" in command(
        home, "validate", "--on", "08-20", "--out", "cells.csv"
    )
    cells = pd.read_csv(home.path / "cells.csv")
    assert cells.groupby(["unit", "year"]).ngroups == 5
    assert cells["observed_kg_ha"].corr(cells["predicted_kg_ha"]) > 0.8
    assert len(list((home.path / "cells-figures").glob("*.png"))) == 4


def test_the_flow_maps_the_latest_checkpoint_once(home):
    first, second = (run_step(home, refresh_maps, date(2023, 8, 2)) for _ in range(2))
    assert (first.done, second.done) == (["Mapped 4 fields as of 2023-07-30"], [])
    assert set(home.sql("SELECT kind FROM field_map WHERE as_of = '2023-07-30'")["kind"]) == {"yield"}


def test_a_new_alert_gets_a_map_and_names_its_weak_part(home):
    with home.database.transaction() as connection:
        execute(connection, ALERT_ON_DELL)
    run_step(home, refresh_maps, date(2023, 9, 12))
    with home.database.transaction() as connection:
        [alert] = alerts_for(connection, "farmer", None).itertuples()
    assert (alert.unit, alert.zone_kind, alert.zone_part) == ("Dell", "yield", "north-east")
    for day in (19, 26):
        run_step(home, refresh_maps, date(2023, 9, day))
    tuesdays = home.sql("SELECT as_of FROM field_map WHERE to_char(as_of, 'YYYY Dy') = '2023 Tue' ORDER BY 1")
    assert tuesdays["as_of"].dt.day.tolist() == [12, 26]

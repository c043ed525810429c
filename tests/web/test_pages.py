"""The pages, tiles and report, against what the views say."""

import re
import threading
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from bs4 import BeautifulSoup

from db.engine.connection import execute, rows
from db.loaders.groups import load_inputs, read_groups
from db.queries.web import map as web_map
from db.queries.web import unit as web_unit
from db.services import outbox
from tests.web.conftest import serving
from tests.web.names import EARLIER, HOSTILE_ID, HOSTILE_NAME, LATEST, MAPPED, NEW_FIELD
from yieldops.alerts.canopy_drift import season_curves
from yieldops.alerts.messages import render
from yieldops.alerts.recipients import Recipient
from yieldops.errors import InputError
from yieldops.web import charts, shades
from yieldops.web.map_snapshot import Selection, SnapshotCache
from yieldops.web.reasons import canopy_words
from yieldops.web.report import outlook
from yieldops.web.tiles import mercator
from yieldops.web.unit_page import load_unit_page


def read(client, path, **query):
    return BeautifulSoup(client.get(path, params=query or None).raise_for_status().text, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def listed(page):
    return {row["data-unit"]: row for row in page.select("#list li")}


@pytest.fixture(scope="module")
def forecasts(farm):
    return farm.sql("SELECT * FROM forecast_history").set_index(["as_of", "unit"]).sort_index()


def test_the_list_has_the_worst_first_with_its_interval(site, farm, forecasts):
    rows, latest = listed(read(site, "/")), forecasts.loc[str(LATEST)]
    canopy = farm.sql(
        "SELECT key, -100 * canopy_shortfall AS pct FROM standing JOIN unit ON id = unit_id "
        "WHERE canopy = 'drift' OR why_no_forecast IS NOT NULL"
    ).set_index("key")["pct"]

    standing = pd.concat([latest["vs_trend_pct"], canopy], axis=1).min(axis=1)
    alerted = standing.index.isin(farm.sql("SELECT unit FROM open_alerts")["unit"])
    assert list(rows) == [*standing[alerted].sort_values().index, *standing[~alerted].sort_values().index]
    for unit, row in latest.iterrows():
        assert f"{row.low_kg_ha / 1000:.2f} to {row.high_kg_ha / 1000:.2f}" in words(rows[unit])


def test_filters_narrow_the_list(site):
    assert set(listed(read(site, "/", farm="Home farm"))) == {HOSTILE_ID, NEW_FIELD, MAPPED}
    assert list(listed(read(site, "/", q="ONERROR", crop="corn", year=""))) == [HOSTILE_ID]
    assert "Nothing matches" in words(read(site, "/", q="(.*"))
    names = [row.b.text.lower() for row in listed(read(site, "/", sort="name")).values()]
    assert names == sorted(names)


def test_a_past_week_shows_only_what_was_known_then(site, farm, forecasts):
    page, then = read(site, "/", week=EARLIER), forecasts.loc[str(EARLIER)]
    alerted = farm.sql("SELECT DISTINCT unit FROM alert_history WHERE opened_on < '2024-08-04'")["unit"]

    rows = listed(page)
    assert {unit for unit, row in rows.items() if row.select(".warning, .serious, .critical")} == set(alerted)
    assert all(f"{row.forecast_kg_ha / 1000:.2f} t/ha" in words(rows[unit]) for unit, row in then.iterrows())
    unit = words(read(site, "/unit", id=MAPPED, week=EARLIER, curves=True))
    assert "29 Jul 2024" in unit and "25 Aug" not in unit and "10 m map of" not in unit


def test_a_past_week_keeps_its_canopy_states_and_stages(site, farm):
    then = farm.earlier_standing
    table = SnapshotCache(farm.workspace).get(Selection(week=EARLIER)).table.set_index("unit")

    assert (then["canopy"] != "drift").any()
    for column in ("canopy", "canopy_shortfall"):
        pd.testing.assert_series_equal(table[column][then.index], then[column], check_names=False)
    facts = words(read(site, "/unit", id=NEW_FIELD, week=EARLIER).select_one(".facts")).lower()
    assert canopy_words(then.at[NEW_FIELD, "canopy_reason"]) in facts
    assert then.at[NEW_FIELD, "stage"].lower() in facts
    assert then.at[NEW_FIELD, "stage"].lower() not in words(read(site, "/unit", id=NEW_FIELD).dl).lower()


def test_the_map_is_ready_before_its_first_reader_after_a_run(farm, monkeypatch):
    def forbid(name):
        """Only on this thread, since the site's server refreshes its own snapshots meanwhile."""
        query = getattr(web_map, name)

        def guarded(*arguments):
            assert threading.current_thread() is not threading.main_thread()
            return query(*arguments)

        monkeypatch.setattr(web_map, name, guarded)

    snapshots, looks = SnapshotCache(farm.workspace), iter([False, True])
    snapshots.get(Selection())
    with farm.database.transaction() as connection:
        execute(connection, "UPDATE run SET finished_at = now()")
    forbid("read_places")

    snapshots.refresh_until(SimpleNamespace(wait=lambda _: next(looks)))
    forbid("read_results")
    assert len(snapshots.get(Selection()).table) == 8


def test_tiles_hold_outlines_up_close_and_dots_from_afar(site, farm, forecasts, tmp_path):
    def layer(zoom, name):
        centre = farm.sql("SELECT longitude, latitude FROM units WHERE unit = :unit", unit=MAPPED)
        x, y = (int(side[0] * 2**zoom) for side in mercator(centre["longitude"], centre["latitude"]))
        (tmp_path / "tile.mvt").write_bytes(site.get(f"/tiles/{zoom}/{x}/{y}.mvt").content)
        return pyogrio.read_dataframe(tmp_path / "tile.mvt", layer=name)

    field = layer(13, "shapes").set_index("unit").loc[MAPPED]
    assert field["pct"] == round(forecasts.loc[(str(LATEST), MAPPED), "vs_trend_pct"])
    assert field.geometry.area > 0
    assert layer(3, "points")["units"].tolist() == [8]
    assert site.get("/tiles/3/0/0.mvt").content == b""
    assert site.get("/tiles/3/8/0.mvt").status_code == 404


def test_a_tile_names_farms_and_draws_the_borders_of_regions(home, tmp_path):
    county, field = shapely.box(-93.9, 42.1, -93.7, 42.3), shapely.box(-93.81, 42.19, -93.8, 42.2)
    units = {"unit": ["c", "f"], "name": ["Boone", "Top"], "kind": ["region", "field"], "parent": [None, "c"]}
    gpd.GeoDataFrame(units, geometry=[county, field], crs=4326).to_file(home.path / "units.geojson")
    home("import", "units", "units.geojson")
    with serving(home) as client:
        (tmp_path / "tile.mvt").write_bytes(client.get("/tiles/9/122/189.mvt").content)
    borders, points = (pyogrio.read_dataframe(tmp_path / "tile.mvt", layer=n) for n in ("borders", "points"))
    assert borders["name"].tolist() == points.query("role == 'place'")["name"].tolist() == ["Boone"]
    assert borders.length[0] > 0


def test_pages_use_a_growers_words_with_spaces_between_sentences(site, farm):
    paths = ("/", f"/?week={EARLIER}", f"/unit?id={MAPPED}", "/total?id=Home+farm", "/accuracy")
    report = BeautifulSoup(outlook(farm.workspace, None, None, None), "html.parser")
    for page in (report, *(read(site, path) for path in paths)):
        text = "\n".join(words(part) for part in page.select("p, .finding, td"))
        assert not re.findall(r".{0,30}(?:[a-z)\d]\.[A-Z]|[Cc]onfirming| lens|on watch).{0,30}", text)
    assert all(small.select("text") for small in report.select(".small-maps svg"))


def test_a_colour_agrees_with_the_rounded_figure_beside_it():
    labels = [shades.SHADES[at].label for at in shades.yield_shades(np.array([-29.6, -29.4, -2.4, 2.6, 9.6]))]
    assert [label[:7] for label in labels] == ["30% or ", "20 to 3", "within ", "3 to 10", "10% or "]


def test_a_units_page_gives_reasons_place_and_lineage(site, farm, forecasts):
    page, forecast = read(site, "/unit", id=MAPPED, curves=True), forecasts.loc[(str(LATEST), MAPPED)]

    effects = [float(cell.text.replace("−", "-")) for cell in page.select(".drivers .n")]
    assert sum(effects) == pytest.approx((forecast.forecast_kg_ha - forecast.trend_kg_ha) / 1000, abs=0.04)
    assert "1. North-east" in words(page.select_one(".field-map"))
    assert f"yieldops reproduce {forecast.forecast_id}" in words(page.select_one("#lineage"))
    assert len(page.select(".plot")) == 6 and "nan" not in str(page.select(".plot > svg"))
    validation = read(site, page.select_one("#lineage a")["href"])
    dots = "".join(path["d"] for path in validation.select(".plot > svg :is(.hit, .miss)")).count("M")
    assert dots and f"{dots} harvests" in words(validation.select_one("#scores"))


def test_a_units_curve_is_the_one_that_its_whole_group_gives(farm):
    workspace = farm.workspace
    with workspace.transaction() as connection:
        page = load_unit_page(
            connection, workspace.config, web_unit.find_unit(connection, MAPPED), Selection(), curves=True
        )
    (group,) = read_groups(workspace, page.day)

    whole = charts.canopy_curve(season_curves(load_inputs(workspace, group, page.day), page.day, [MAPPED]))
    assert page.canopy.marks == whole.marks
    assert {"normal", "near", "now"} <= dict(whole.marks).keys()


def test_a_farms_page_is_its_map_where_it_has_no_total(site):
    answer = site.get("/unit", params={"id": "Home farm", "year": 2020})
    assert answer.headers["location"] == "/?year=2020&farm=Home+farm"


def test_alerts_link_to_pages_that_exist(site, farm):
    digest, _ = outbox.preview(farm.workspace, Recipient(name="office", url_env="UNUSED"))
    *links, footer = [link["href"] for link in BeautifulSoup(render.html(digest), "html.parser").select("a")]

    assert footer == "http://127.0.0.1:8000/"
    assert len(links) == len(digest.cards) > 0
    for card, link in zip(digest.cards, links, strict=True):
        assert f"]({link})" in render.slack(digest)
        page = read(site, link.removeprefix("http://127.0.0.1:8000"))
        assert listed(page) if card.title.startswith(("Across", "Widespread")) else page.h1.text == card.title


@pytest.mark.parametrize(
    ("path", "code", "cause"),
    [
        ("/unit?id=%3Cb%3Enobody", 404, "There is no unit <b>nobody."),
        ("/unit", 422, "id: Field required"),
        ("/?week=soon", 422, "week:"),
        ("/accuracy?validation=999", 404, "no validation run 999"),
        ("/?q=%00", 400, "NUL"),
    ],
)
def test_a_bad_address_is_explained(site, path, code, cause):
    answer = site.get(path)
    assert answer.status_code == code and cause in words(BeautifulSoup(answer.text, "html.parser"))


def test_an_empty_home_says_what_to_do_and_notices_an_import(home):
    with serving(home) as client:
        for path, advice in {
            "/": "open the one-time link",
            "/accuracy": "scored on past harvests",
            "/status": "open the one-time link",
        }.items():
            assert advice in words(read(client, path))
        with pytest.raises(InputError, match="nothing to report yet"):
            outlook(home.workspace, None, None, None)

        units = pd.DataFrame({"unit": range(120), "latitude": 42.0, "longitude": np.linspace(-94, -93, 120)})
        units.to_csv(home.path / "units.csv", index=False)
        home("import", "units", "units.csv", "--kind", "field")
        pages = [read(client, "/")]
        while following := pages[-1].select_one("[rel=next]"):
            pages.append(read(client, following["href"]))
        assert all("start a run" in words(page) for page in (pages[0], read(client, "/unit", id="7")))
        assert sorted(int(unit) for page in pages for unit in listed(page)) == list(range(120))


def test_the_report_is_one_file_about_one_farm(farm):
    assert "Wrote outlook.html" in farm("report", "home FARM", "--crop", "maize")
    html = (farm.path / "outlook.html").read_text()
    page = BeautifulSoup(html, "html.parser")

    assert page.title.text == "Home farm: 2024 outlook" and "Simulated data" in words(page)
    assert not page.select("script, link, img, [href]") and "url(" not in html
    assert HOSTILE_NAME in words(page) and "Low farm" not in html
    totals, fields = ([words(cell) for cell in table.select("td.words")] for table in page.select("table"))
    assert totals == ["Home farm", "all 3 fields"] and len(fields) == 3


def test_the_reports_headline_is_weighted_by_area_against_last_months_forecast(farm):
    page = BeautifulSoup(outlook(farm.workspace, "Home farm", "corn", None), "html.parser")
    query = """
        SELECT sum(forecast_kg_ha * area_ha) / sum(area_ha) / 1000 AS t_ha FROM forecast_history
        WHERE 'Home farm' IN (farm, parent) AND crop = 'corn' AND as_of >= :day GROUP BY as_of ORDER BY as_of
        """
    before, *_, now = farm.sql(query, day=EARLIER)["t_ha"]
    assert words(page.h1).startswith(f"Corn: {now:.2f} t/ha, ")
    month = f"Against last month{now / before - 1:+.0%} {before:.2f} t/ha on 28 Jul 2024"
    assert month.replace("-", "−") in words(page.select_one(".facts"))


def test_a_report_of_a_past_week_leaves_out_later_ones(farm):
    html = outlook(farm.workspace, None, None, EARLIER)
    assert "week ending 28 Jul 2024" in html and "25 Aug" not in html
    with pytest.raises(InputError, match="no run is as early"):
        outlook(farm.workspace, None, None, EARLIER.replace(year=2020))
    with pytest.raises(InputError, match="no unit there grows soybean"):
        outlook(farm.workspace, None, "soybean", None)


def test_a_map_belongs_to_its_own_season(farm):
    mapped = int(farm.sql("SELECT id FROM unit WHERE key = :key", key=MAPPED)["id"].item())
    with farm.database.engine.connect() as connection:
        corn, rye = rows(
            connection, "SELECT 2024 AS year, unnest(ARRAY['corn', 'rye']) AS crop, '' AS season"
        )

        assert web_unit.newest_map(connection, mapped, corn, LATEST)
        assert not web_unit.newest_map(connection, mapped, rye, LATEST)


def test_the_crop_menu_shows_a_filter_that_matches_nothing(site):
    assert read(site, "/", crop="rye").select_one("[name=crop] [selected]")["value"] == "rye"

"""The JSON API, the notebook API, and the examples in their pages of the manual."""

import re
from pathlib import Path

import geopandas as gpd
import pytest

from db.engine.connection import URL_VARIABLE
from tests.web.names import EARLIER, HOSTILE_ID, HOSTILE_NAME, LATEST, MAPPED, NEW_FIELD
from yieldops.errors import DatabaseError, InputError
from yieldops.notebook import Home

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


def items(site, subject, **query):
    return site.get(f"/api/{subject}", params=query).raise_for_status().json()["items"]


@pytest.fixture
def notebook(farm, monkeypatch):
    for name in ("YIELDOPS_HOME", URL_VARIABLE):
        monkeypatch.setenv(name, farm.env[name])
    return Home()


def test_pages_add_up_to_the_view(site, farm):
    found, path = [], "/api/forecasts?history=true&limit=4"
    while path:
        page = site.get(path).json()
        found, path = found + page["items"], page["next"]

    stored = farm.sql("SELECT forecast_id, forecast_kg_ha FROM forecast_history ORDER BY 1")
    assert len(stored) > 8
    assert [[item["forecast_id"], item["forecast_kg_ha"]] for item in found] == stored.to_numpy().tolist()


def test_filters(site):
    assert {item["as_of"] for item in items(site, "forecasts", crop="maize")} == {str(LATEST)}
    assert {item["as_of"] for item in items(site, "forecasts", as_of="2024-08-24")} == {str(EARLIER)}
    assert {item["unit"] for item in items(site, "forecasts", within="Home farm")} == {
        HOSTILE_ID,
        MAPPED,
        NEW_FIELD,
    }
    assert items(site, "forecasts", year=2023) == items(site, "units", bbox="0,0,1,1") == []
    assert [item["name"] for item in items(site, "units", unit=HOSTILE_ID)] == [HOSTILE_NAME]
    assert {item["state"] for item in items(site, "alerts")} == {"open"}


def test_geojson_opens_in_gdal_and_keeps_units_without_an_outline(site):
    answer = site.get("/api/units?format=geojson")
    units = gpd.read_file(answer.content).set_index("unit")

    assert answer.headers["content-type"] == "application/geo+json"
    assert units.geometry["Home farm"] is None
    assert units.to_crs(6933).area[MAPPED] / 1e4 == pytest.approx(units["area_ha"][MAPPED], rel=1e-3)


@pytest.mark.parametrize(
    "query", ["limit=10001", "bbox=1,2,3", "bbox=nan,0,1,1", "crop=kale", "year=1e99", "farm=x", "after=-1"]
)
def test_a_bad_parameter_is_named(site, query):
    answer = site.get(f"/api/forecasts?{query}")
    assert answer.is_client_error and query.partition("=")[0] in answer.json()["detail"]


def test_openapi_describes_every_column_that_is_sent(site):
    paths = site.get("/api/openapi.json").json()["paths"]

    subjects = ("forecasts", "totals", "official_forecasts", "units", "alerts", "events")
    assert set(paths) == {f"/api/{subject}" for subject in subjects}
    for path, operations in paths.items():
        page = operations["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        columns = page["properties"]["items"]["items"]["properties"]
        records = site.get(path).json()["items"]
        # No agency forecasts this farm.
        assert records == [] if "official" in path else list(columns) == list(records[0])
        assert all(column["description"] for column in columns.values())
        assert f"GET {path}" in site.get("/api").text


def test_a_notebook_gets_geodataframes(notebook, site):
    forecasts = notebook.forecasts(as_of=str(EARLIER))

    assert forecasts.crs == 4326 and forecasts.is_valid.all()
    for column in ("unit", "forecast_kg_ha", "quantiles_kg_ha"):
        assert forecasts[column].tolist() == [
            item[column] for item in items(site, "forecasts", as_of=EARLIER)
        ]
    assert set(notebook.units(within="Home farm")["unit"]) == {"Home farm", HOSTILE_ID, MAPPED, NEW_FIELD}
    assert len(notebook.alerts()) == len(items(site, "alerts"))
    assert notebook.forecasts(year=2001).empty


def test_a_notebook_cannot_write_or_make_a_home(notebook, tmp_path):
    with pytest.raises(DatabaseError, match="read-only"):
        notebook.sql("SELECT nextval('forecast_id_seq')")
    with pytest.raises(InputError, match="not a YieldOps home"):
        Home(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_the_manuals_python_runs(notebook, site):
    results = {}
    for example in examples("data.md", "python"):
        exec(example.replace("http://127.0.0.1:8000", str(site.base_url).rstrip("/")), results)
    assert len(results["forecasts"]) == len(results["corn"]) > 0
    assert isinstance(results["zones"], gpd.GeoDataFrame)


@pytest.mark.parametrize("query", examples("data.md", "sql"), ids=lambda query: query.splitlines()[0][3:40])
def test_the_manuals_queries_give_rows(notebook, query):
    rows = notebook.sql(query.replace("'sim-017'", f"'{MAPPED}'"))
    # This season has not been harvested.
    assert rows.empty == ("issued_skill" in query)


def test_an_unknown_unit_is_not_an_empty_list(site):
    for query in ("forecasts?unit=nope", "alerts?within=nope"):
        reply = site.get(f"/api/{query}")
        assert (reply.status_code, reply.json()) == (404, {"detail": "There is no unit nope."})
    assert site.head("/healthz").status_code == 200

"""From a zipped shapefile to field forecasts. The counties and their yields are made up."""

from datetime import date, timedelta

import geopandas as gpd
import numpy as np
import pytest
import shapely

from db.engine.connection import execute
from db.loaders.groups import load_inputs, read_groups
from tasks.ingest.official_yields import refresh_official_yields
from tests.shared_data import shared
from tests.sources.agencies import zipped
from tests.sources.runs import add_point, run_step
from tests.sources.stand_ins import PowerStandIn, QuickStatsStandIn, bulk_file, quickstats_row, serving
from tests.web.conftest import logged_in
from tests.web.conftest import serving as serving_pages
from tests.web.setting_up import words
from yieldops.errors import InputError, SourceError
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files
from yieldops.operations.next_steps import next_steps
from yieldops.operations.regions import add_regions
from yieldops.season.crops import CROPS
from yieldops.season.features import build_panel
from yieldops.season.labels import OF_PARENT

LAST_YEAR = date.today().year - 1
CORN, SOYBEANS = (f"{name} - YIELD, MEASURED IN BU / ACRE" for name in ("CORN, GRAIN", "SOYBEANS"))
IOWA = [f"19{number:03}" for number in range(1, 37)]
NEBRASKA = ["31001", "31003"]
HOME_COUNTY = "19008"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    codes = IOWA + NEBRASKA
    row, column = np.divmod(np.arange(len(codes)), 6)
    west, south = -94 + 0.2 * column, 41.8 + 0.2 * row
    census = {
        "GEOID": codes,
        "STATEFP": [c[:2] for c in codes],
        "COUNTYFP": [c[2:] for c in codes],
        "NAME": codes,
    }
    outlines = gpd.GeoDataFrame(census, geometry=shapely.box(west, south, west + 0.2, south + 0.2), crs=4269)
    plots = [shapely.box(east - 0.005, 42.1, east, 42.105) for east in (-93.7, -93.69)]
    fields = gpd.GeoDataFrame({"name": ["North", "South"]}, geometry=plots, crs=4326).to_crs(32615)
    return zipped(outlines, folder / "counties"), zipped(fields, folder / "farm")


def history():
    noise, years = np.random.default_rng(1), range(LAST_YEAR - 13, LAST_YEAR)
    august = quickstats_row("19", "IA", years[-1], CORN, "175", reference_period_desc="YEAR - AUG FORECAST")
    good = "CORN - CONDITION, MEASURED IN PCT GOOD"
    weeks = [quickstats_row("19", "IA", year, good, "60", week_ending=f"{year}-06-01") for year in years]
    return [august, *weeks] + [
        quickstats_row(unit, state, year, item, f"{level * (1 + noise.normal(0, 0.05)):.1f}")
        for item, level in ((CORN, 180), (SOYBEANS, 55))
        for state, units in (("IA", [*IOWA[:-1], "19"]), ("NE", NEBRASKA))
        for unit in units
        for year in years
    ]


@pytest.fixture
def usda(home, files, monkeypatch):
    with serving(QuickStatsStandIn(history(), files[0].read_bytes())) as server:
        server.toml = f'[usda]\nurl = "{server.url}"\ncounties_url = "{server.url}/counties.zip"\n'
        server.toml += f'bulk_url = "{server.url}/datasets"\n'
        home.configure(server.toml)
        monkeypatch.setenv("NASS_API_KEY", server.KEY)
        yield server


def test_a_zipped_shapefile_leads_to_field_forecasts(home, usda, files):
    said = home("import", "units", files[1], "--crop", "corn")
    assert "the region's corn yields, for 2 fields (North, South): `yieldops regions add`" in said
    said = home("regions", "add")
    assert "Counties in IA: 30, 30 of them new" in said
    assert "Nothing is missing" in said

    home("import", "units", files[1], "--crop", "corn", "--year", LAST_YEAR)
    with serving(PowerStandIn()) as nasa:
        home.configure(f'{usda.toml}[weather]\nurl = "{nasa.url}"\nyears = 1')
        home("run", "--as-of", f"{LAST_YEAR}-06-08")
    forecasts = home.sql("SELECT * FROM current_forecasts").set_index("unit")
    fields = forecasts.loc[["North", "South"]]
    assert fields[["parent", "basis"]].to_numpy().tolist() == [[HOME_COUNTY, "regional"]] * 2
    assert fields["forecast_kg_ha"].tolist() == pytest.approx([180 * 62.768] * 2, rel=0.1)
    assert forecasts.loc[HOME_COUNTY, "parent"] == "IA"


def test_without_a_key_or_the_bulk_file_the_export_is_described_and_then_imported(
    home, usda, files, monkeypatch
):
    monkeypatch.delenv("NASS_API_KEY")
    said = home("regions", "add", "Nebraska", "--crop", "maize", "--counties", files[0])
    assert CORN in said
    assert "yieldops import yields FILE.csv --skip-unknown" in said
    assert "USDA's bulk file answered 404" in said
    assert home.sql("SELECT * FROM official_feed").empty
    home("import", "yields", shared("data/files/quickstats/corn_yield_county_2012.csv"), "--skip-unknown")
    assert (
        home.sql("SELECT DISTINCT key FROM yield JOIN unit ON id = unit_id ORDER BY 1")["key"].tolist()
        == NEBRASKA
    )


def test_a_state_is_added_once_without_its_counties_that_grow_nothing(home, usda):
    [first] = add_regions(home.workspace, ["IA"], ["corn"], None).additions
    assert first.drawn == 35
    assert first.stored == {"yield": 36 * 13, "in-season forecast": 1, "weekly report": 13}
    batches = len(home.sql("SELECT id FROM batch"))
    [again] = add_regions(home.workspace, ["IA"], ["corn"], None).additions
    assert (again.drawn, again.stored, len(home.sql("SELECT id FROM batch"))) == (0, {}, batches)

    # The state is no unit of the group, and its counties take its condition from the Tuesday after the week.
    for day, points in ((date(LAST_YEAR - 1, 6, 2), []), (date(LAST_YEAR - 1, 6, 3), [75] * 35)):
        [group] = read_groups(home.workspace, day)
        features = build_panel(load_inputs(home.workspace, group, day), day).features
        condition = features.reindex(columns=[f"{OF_PARENT}survey.condition"]).xs(day.year, level="year")
        assert "IA" not in group.units.index
        assert condition.iloc[:, 0].dropna().tolist() == points


def test_without_a_key_the_bulk_file_comes_once_and_holds_up_nothing(home, usda, monkeypatch):
    monkeypatch.delenv("NASS_API_KEY")
    usda.bulk = bulk_file(usda.rows)
    usda.may_send_bulk.clear()
    try:
        [added] = add_regions(home.workspace, ["NE"], ["corn"], None, wait_s=0.1).additions
        assert (added.drawn, added.is_downloading) == (2, True)
        waiting = run_step(home, refresh_official_yields, date.today())
        assert "no figures yet" in waiting.done[0] and not waiting.problems
    finally:
        usda.may_send_bulk.set()
    [iowa] = add_regions(home.workspace, ["IA"], ["corn"], None, wait_s=120).additions
    assert iowa.stored == {"yield": 36 * 13, "in-season forecast": 1, "weekly report": 13}
    done = [run_step(home, refresh_official_yields, date.today()).done for _ in range(2)]
    assert done == [["USDA Quick Stats: 26 new or revised yields"], []]
    assert sum(request["path"].endswith(".gz") for request in usda.requests) == 1


def test_a_revised_report_or_forecast_counts_from_the_day_it_is_seen(home, usda):
    add_regions(home.workspace, ["IA"], ["corn"], None)
    usda.rows[0]["Value"], usda.rows[13]["Value"] = "170", "61"
    for new in ({"in-season forecast": 1, "weekly report": 1}, {}):
        assert add_regions(home.workspace, ["IA"], ["corn"], None).additions[0].stored == new
    year, today = LAST_YEAR - 1, home.workspace.today()
    weeks = home.sql("SELECT known_on FROM observation WHERE date = :day ORDER BY 1", day=date(year, 6, 1))
    assert weeks["known_on"].dt.date.tolist() == [date(year, 6, 3), today]
    published = home.sql("SELECT published_on FROM official_forecasts ORDER BY 1")["published_on"]
    assert published.dt.date.tolist() == [date(year, 8, 12), today]


def test_the_weekly_run_places_new_fields_and_stores_revisions(home, usda):
    today = date.today()
    add_regions(home.workspace, ["NE"], ["corn"], None)
    add_point(home, "later", 43.1, -93.9)
    usda.requests.clear()
    assert run_step(home, refresh_official_yields, today).done == ["Found the region of 1 field"]
    assert usda.requests == []

    revised = next(row for row in reversed(usda.rows) if row["short_desc"] == CORN)
    revised["Value"] = "190"
    with home.database.transaction() as connection:
        execute(connection, "UPDATE official_feed SET checked_on = :day", day=today - timedelta(7))
    assert run_step(home, refresh_official_yields, today).done == ["USDA Quick Stats: 1 new or revised yield"]
    query = (
        "SELECT known_on FROM yield JOIN unit ON id = unit_id WHERE key = '31003' AND year = :year ORDER BY 1"
    )
    first, second = home.sql(query, year=revised["year"])["known_on"].dt.date
    assert (first.year, second) == (LAST_YEAR, today)


def test_one_slow_reply_keeps_the_others_and_the_next_run_makes_up_for_it(home, usda, monkeypatch):
    monkeypatch.setattr("yieldops.http.client.ATTEMPTS", 1)
    monkeypatch.setattr("yieldops.sources.official.usda_api.ROWS_WAIT_S", 1)
    usda.delays_s["NE"] = 1.2
    added = add_regions(home.workspace, ["IA", "NE"], ["corn"], None)
    [addition], [failure] = added.additions, added.failures
    assert addition.stored["yield"] == 36 * 13 and "did not answer" in str(failure)
    assert not addition.is_downloading and not addition.without_yields
    usda.delays_s.clear()
    done = run_step(home, refresh_official_yields, date.today()).done
    assert done == ["USDA Quick Stats: 26 new or revised yields"]


def test_what_cannot_work_is_refused_and_stores_nothing(home, usda):
    with pytest.raises(InputError, match="name the states"):
        add_regions(home.workspace, [], [], None)
    add_point(home, "31001", 48.1, 11.6)
    with pytest.raises(InputError, match="the ids 31001 belong to fields"):
        add_regions(home.workspace, ["NE"], ["corn"], None)
    with pytest.raises(InputError, match="--crop hops is not one of"):
        add_regions(home.workspace, ["IA"], ["hops"], None)
    usda.KEY = "another"
    with pytest.raises(SourceError, match="does not accept the key"):
        add_regions(home.workspace, ["IA"], [], None)
    assert len(home.sql("SELECT id FROM unit")) == 1


def test_a_field_whose_county_reports_nothing_is_told_so(home, usda, tmp_path):
    (tmp_path / "field.csv").write_text("unit,kind,latitude,longitude,crop\nlone,field,42.9,-92.9,corn\n")
    import_files(home.workspace, "units", [tmp_path / "field.csv"], ReadOptions(CROPS, date.today()))
    assert IOWA[-1] in add_regions(home.workspace, [], [], None).additions[0].regions["unit"].tolist()
    assert "recent corn yields of the county, for 1 field (lone)" in "\n".join(next_steps(home.workspace))


def test_each_field_is_told_what_it_lacks(home, tmp_path):
    def bring(kind, text):
        (tmp_path / "table.csv").write_text(text)
        import_files(home.workspace, kind, [tmp_path / "table.csv"], ReadOptions(CROPS, date.today()))
        return "\n".join(next_steps(home.workspace))

    said = bring(
        "units",
        "unit,kind,latitude,longitude,crop,parent\n"
        "bare,field,42,-93,,\nnowhere,field,,,corn,\nbavaria,field,48.1,11.6,corn,Freising\n",
    )
    assert "this season's crop, for 1 field (bare)" in said
    assert "a calendar for corn, for 1 unit (nowhere): where is it?" in said
    needed, helpful = said.split("would narrow the range")
    assert "imagery of corn, for 1 field (bavaria)" in needed and "harvests of each" not in said
    assert "the region's corn yields, for 1 field (bavaria): `yieldops regions add`" in helpful
    said = bring("yields", f"unit,crop,year,yield_t_ha\nFreising,corn,{LAST_YEAR - 1},10\n")
    needed, helpful = said.split("would narrow the range")
    assert "bavaria" not in needed and "region's" not in helpful and "your own past corn harvests" in helpful
    assert "bavaria" not in bring("yields", f"unit,crop,year,yield_t_ha\nbavaria,corn,{LAST_YEAR - 1},9\n")


def test_one_fields_imagery_is_enough_for_a_number(home, tmp_path):
    tables = {
        "units": "unit,kind,latitude,longitude,crop\na,field,42,-93,corn\nb,field,42,-93.1,corn\n",
        "observations": f"unit,date,ndvi\na,{LAST_YEAR}-07-01,0.8\n",
    }
    for kind, text in tables.items():
        assert kind == "units" or "imagery of corn, for 2 fields" in "\n".join(next_steps(home.workspace))
        (tmp_path / "table.csv").write_text(text)
        import_files(home.workspace, kind, [tmp_path / "table.csv"], ReadOptions(CROPS, date.today()))
    assert next_steps(home.workspace)[0].startswith("Nothing is missing")


def test_an_editor_with_all_farms_adds_regions_in_the_browser(home, usda, files):
    home("import", "units", files[1], "--crop", "corn", "--farm", "Home")
    with (
        serving_pages(home) as site,
        logged_in(home, site) as editor,
        logged_in(home, site, farms=["Home"]) as grower,
    ):
        assert grower.post("/regions", data={"places": "Iowa"}).status_code == 403
        assert "Kelp is not one of" in words(editor.post("/regions", data={"crop": "kelp"}))
        said = words(editor.post("/regions", data={"places": "Nebraska\n", "crop": "corn"}))
        assert "Stored as change 2" in said and "Counties in NE: 2, 2 of them new" in said
        assert "Added regions: NE: 2 new counties" in words(editor.get("/changes"))

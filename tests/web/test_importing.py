"""Imports, changes and undo through the pages."""

import io
import os
import re
import zipfile

import geopandas as gpd
import pytest
import shapely

from tests.maps import farm as combine_farm
from tests.records.office import Office, csv, square
from tests.web.conftest import serving
from tests.web.names import HOSTILE_NAME
from tests.web.setting_up import HILL, HOME, answer, assert_nothing_of_the_other_farm, confirm, upload, words
from yieldops.files import limits

pytestmark = pytest.mark.usefixtures("quick_hashes")


@pytest.fixture(scope="module")
def office(new_home):
    office = Office(new_home())
    office.bring("units", HOME)
    office.bring("units", HILL)
    return office


@pytest.fixture(scope="module")
def site(office):
    with serving(office.home) as client:
        yield client


@pytest.fixture
def editor(office, site, log_in):
    return log_in(office.home, site)


@pytest.fixture
def grower(office, site, log_in):
    return log_in(office.home, site, farms=["Home"])


def yields(*rows, header="unit,crop,year,yield_t_ha"):
    return {"yields.csv": csv(header, rows)}


def stored_yields(office, year):
    return [row[::2] for row in office.values("yields", "unit", "year", "yield_kg_ha") if row[1] == year]


def last_change(office):
    return office.home.sql("SELECT * FROM change ORDER BY id").iloc[-1]


def test_a_preview_stores_nothing_until_it_is_confirmed_once(office, editor):
    page = upload(editor, yields(("A1", "corn", 2020, 9.5)))
    assert "1 yield of 1 field, 2020, corn; 1 new" in words(page) and "Nothing is stored yet" in words(page)
    assert stored_yields(office, 2020) == []
    done = confirm(editor, page)
    change = last_change(office)
    assert f"Stored as change {change.id}" in words(done) and "`" not in words(done)
    assert (change.made_by, stored_yields(office, 2020)) == (editor.name, [["A1", 9500]])
    assert words(confirm(editor, page)) == words(done) and last_change(office).id == change.id
    assert not list((office.home.path / "uploads").glob("*/files/yields.csv"))


def test_a_question_becomes_a_control_and_its_answer_is_used(office, editor):
    rows = ("A1", "corn", 2019, 95), ("A2", "corn", 2019, 68.4)
    page = upload(editor, yields(*rows, header="unit,crop,year,yield"))
    assert "Questions Yields are in" in words(page) and "--" not in words(page)
    wrong = words(answer(editor, page, yield_unit="bu/ac"))
    assert "Yields of corn: median 5.13 t/ha, from 4.29 t/ha to 5.96 t/ha." in wrong
    assert "corn yield comes to 81.70 t/ha" in words(answer(editor, page, yield_unit="t/ha"))
    confirm(editor, answer(editor, page, yield_unit="dt/ha"), yield_unit="dt/ha")
    assert stored_yields(office, 2019) == [["A1", 9500], ["A2", 6840]]
    assert ",6.84," in editor.get("/downloads/table?table=yields&units=t/ha").text


def test_a_refusal_names_the_file_row_and_cause_but_no_folder(office, editor):
    page = upload(editor, yields(("A1", "corn", 2018, 9), ("A2", "corn", 2018, "much")))
    assert "yields.csv, row 3" in words(page) and "much" in words(page)
    assert str(office.home.path) not in page.text and 'name="confirm"' not in page.text


def test_a_preview_that_the_records_have_outdated_is_shown_again(office, editor):
    page = upload(editor, yields(("A1", "corn", 2017, 9)))
    office.bring("yields", "unit,crop,year,yield_t_ha\nA1,corn,2017,8")
    again = confirm(editor, page)
    assert again.status_code == 409 and "This replaces stored values" in words(again)
    assert stored_yields(office, 2017) == [["A1", 8000]]


def test_a_shapefile_may_come_in_parts_or_zipped(editor, tmp_path):
    shape = shapely.from_wkt(square(7, 7).strip('"'))
    gpd.GeoDataFrame({"name": [HOSTILE_NAME]}, geometry=[shape], crs=4326).to_file(tmp_path / "a.shp")
    parts, zipped = {path.name: path.read_bytes() for path in tmp_path.iterdir()}, io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    for files in (parts, {"../../a.zip": zipped.getvalue()}):
        page = upload(editor, files)
        assert "1 field, 23.0 ha" in words(page) and 'class="outline new"' in page.text
        assert "<img src=x" not in page.text


def test_a_combine_file_is_recognised_and_drawn(office, editor, tmp_path):
    outlines = combine_farm.write_fields(tmp_path / "fields.geojson").read_bytes()
    confirm(editor, upload(editor, {"fields.geojson": outlines}))
    page = upload(editor, {"log.csv": combine_farm.harvest_table("Ash", 2022).to_csv(index=False)})
    assert 'value="harvest" selected' in page.text and 'class="point yield-4"' in page.text
    assert re.search(r"Cleaned yield .* Ash [\d.]+ t/ha [a-z ]+ 2022", words(page))
    confirm(editor, page)
    assert [unit for unit, _ in stored_yields(office, 2022)] == ["Ash"]


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("FILE_BYTES", "big.csv: it is over the limit of 500 bytes"), ("UNPACKED_BYTES", "limit of 500")],
)
def test_an_upload_past_a_limit_is_refused_and_not_kept(office, editor, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 500)
    page = upload(editor, {"big.csv": "x" * 2000})
    assert page.status_code == 400 and cause in words(page)
    assert not list((office.home.path / "uploads").rglob("big.csv"))


@pytest.mark.parametrize("name", ["a.csv", "a.zip", "a.xlsx", "a.gpkg", "a.kml", "a.parquet", "a"])
@pytest.mark.parametrize("content", [b"", b"PK\3\4\0\xff" * 40], ids=["empty", "damaged"])
def test_an_unreadable_file_is_refused_by_name(editor, name, content):
    page = upload(editor, {name: content})
    assert page.status_code == 200 and words(page).startswith(f"Not imported yet {name} {name}")


@pytest.mark.parametrize("answers", [{"year": "9" * 30}, {"crs": "+init=x"}, {"on": "soon"}, {"farm": "a\0"}])
def test_an_impossible_answer_is_refused(editor, answers):
    page = upload(editor, {"fields.csv": csv("unit,wkt", [("N1", square(9, 9))])})
    assert " is not a " in words(answer(editor, page, **answers))


def test_an_upload_is_its_senders_alone_and_goes_after_a_day(office, editor, grower):
    page = upload(editor, yields(("H1", "corn", 2016, 9)))
    assert grower.get(page.url).status_code == confirm(grower, page).status_code == 404
    assert "yields.csv" in words(editor.get("/import")) and "yields.csv" not in words(grower.get("/import"))
    (folder,) = (office.home.path / "uploads").glob(f"*{page.url.path.split('/')[-1]}")
    os.utime(folder, (0, 0))
    assert editor.get(page.url).status_code == 404 and not folder.exists()


@pytest.mark.parametrize("header", ["unit", "farm,unit"])
def test_another_farms_field_is_refused_like_one_that_does_not_exist(grower, header):
    def refusal(*names):
        row = (*names[-len(header.split(",")) :], "corn", 2015, 9)
        return words(upload(grower, yields(row, header=f"{header},crop,year,yield_t_ha")))

    assert refusal("Hill", "H1").startswith("Not imported yet")
    assert refusal("Hill", "H1") == refusal("Dale", "D7").replace("Dale", "Hill").replace("D7", "H1")


def test_a_growers_boundaries_stay_in_their_farm_and_show_no_neighbour(office, grower):
    page = upload(grower, {"new.csv": csv("unit,wkt", [("A3", square(1, 2))])})
    assert_nothing_of_the_other_farm(page)
    assert "you have no farm called Hill" in words(answer(grower, page, farm="Hill"))
    assert_nothing_of_the_other_farm(confirm(grower, answer(grower, page, farm="Home"), farm="Home"))
    assert ["Home/A3", "Home"] in office.values("units", "unit", "farm")


def test_a_growers_outline_on_another_farms_field_neither_names_nor_retires_it(office, grower):
    page = upload(grower, {"new.csv": csv("unit,wkt", [("A4", square(2, 3))])})
    answers = {"farm": "Home", "supersede": "on"}
    page = answer(grower, page, **answers)
    assert_nothing_of_the_other_farm(page)
    if 'name="confirm"' in page.text:
        confirm(grower, page, **answers)
    assert ["H2", True] in office.values("units", "unit", "active")


def test_a_grower_sees_and_undoes_only_changes_of_their_farm(office, grower, editor):
    confirm(editor, upload(editor, yields(("H1", "corn", 2014, 9))))
    others = last_change(office).id
    confirm(grower, upload(grower, yields(("A1", "corn", 2014, 8))))
    page = grower.get("/changes")
    assert f"Change {others + 1}," in words(page) and f"Change {others}," not in words(page)
    assert_nothing_of_the_other_farm(page)
    assert grower.get(f"/changes/{others}").status_code == 404
    assert grower.post(f"/changes/{others}/undo").status_code == 404
    assert grower.post(f"/changes/{others + 1}/undo").status_code == 303
    assert stored_yields(office, 2014) == [["H1", 9000]]
    assert f"by {grower.name}. Undone" in words(editor.get("/changes"))


def test_an_undo_takes_only_the_later_changes_that_were_shown(office, editor):
    confirm(editor, upload(editor, {"new.csv": csv("unit,wkt", [("N2", square(12, 12))])}))
    number = last_change(office).id
    office.bring("yields", "unit,crop,year,yield_t_ha\nN2,corn,2013,8")
    refused = editor.post(f"/changes/{number}/undo")
    assert refused.status_code == 409 and "Undo both changes" in words(refused) and "`" not in words(refused)
    assert stored_yields(office, 2013) == [["N2", 8000]]
    assert editor.post(f"/changes/{number}/undo", data={"later": number + 1}).status_code == 303
    assert stored_yields(office, 2013) == []


def test_older_changes_are_a_page_further(editor, monkeypatch):
    monkeypatch.setattr("yieldops.web.manage.changes.PER_PAGE", 1)
    assert 'href="/changes?before=2"' in editor.get("/changes?before=3").text
    last = words(editor.get("/changes?before=2"))
    assert "Imported boundaries: file.csv" in last and "Older" not in last


def test_a_viewer_only_downloads_and_a_guest_gains_nothing(office, site, log_in):
    viewer = log_in(office.home, site, "viewer")
    for path in ("/import", "/changes", "/recipients", "/regions", "/risk"):
        assert viewer.get(path).status_code == site.get(path).status_code == 403
    assert upload(viewer, yields(("A1", "corn", 2012, 9))).status_code == 403
    assert viewer.post("/changes/1/undo").status_code == 403
    assert (viewer.get("/downloads").status_code, site.get("/downloads/table").status_code) == (200, 403)

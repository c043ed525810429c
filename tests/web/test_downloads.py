"""Tables, reports and risk through the pages, for all farms and for one."""

import io

import pandas as pd
import pytest

from db.queries.records.exports import EXPORTS
from tests.web.conftest import logged_in
from tests.web.names import NEW_FIELD
from tests.web.setting_up import answer, upload, words
from yieldops.web.manage.attachments import FORMATS
from yieldops.web.manage.downloads import TABLES


@pytest.fixture(scope="module")
def editor(farm, site):
    with logged_in(farm, site) as client:
        yield client


@pytest.fixture(scope="module")
def grower(farm, site):
    with logged_in(farm, site, farms=["Home farm"]) as client:
        yield client


@pytest.fixture(scope="module")
def others(farm):
    return ["Low farm", *farm.sql("SELECT unit FROM units WHERE parent = 'Low farm'")["unit"]]


def test_every_export_is_offered():
    assert set(EXPORTS) <= set(TABLES)


def test_a_download_is_the_commands_file(farm, editor):
    farm("export", "forecasts", "us.csv", "--units", "us")
    got = editor.get("/downloads/table", params={"table": "forecasts", "format": "csv", "units": "bu/ac"})
    assert got.content == (farm.path / "us.csv").read_bytes()
    assert got.headers["content-disposition"].startswith('attachment; filename="simulated-forecasts-')


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_written(editor, format):
    got = editor.get("/downloads/table", params={"table": "yields", "format": format})
    first = {"xlsx": b"PK", "csv": b"unit,", "gpkg": b"SQLite", "geojson": b"{", "parquet": b"PAR1"}[format]
    assert first in got.content[:10]


@pytest.mark.parametrize("table", TABLES)
def test_a_growers_table_holds_no_other_farm(grower, others, table):
    got = grower.get("/downloads/table", params={"table": table})
    assert got.status_code == 200 and [name for name in others if name in got.text] == []
    if table in ("forecasts", "units", "seasons", "all-seasons", "observations", "events"):
        assert NEW_FIELD in set(pd.read_csv(io.BytesIO(got.content))["unit"])


def test_a_growers_report_holds_no_other_farm(editor, grower, others):
    assert "Low farm" in editor.get("/downloads/report?place=&crop=&as_of=").text
    own = grower.get("/downloads/report?crop=corn&as_of=2024-08-01")
    assert "28 Jul" in own.text and [name for name in others if name in own.text] == []
    assert "outlook-2024-08-01.html" in own.headers["content-disposition"]
    refused = grower.get("/downloads/report", params={"place": "Low farm"})
    assert refused.status_code == 400 and "region is called Low farm. " in words(refused)
    assert f"is called {others[1]}. " in words(grower.post("/downloads/map", data={"field": others[1]}))


@pytest.mark.parametrize(
    "query", ["table?table=account", "table?format=../x", "report?as_of=1999-01-01", "report?crop=kelp"]
)
def test_a_download_that_cannot_be_made_says_why_without_a_command(editor, query):
    refused = editor.get(f"/downloads/{query}")
    assert refused.status_code == 400 and "`" not in words(refused)


def test_guarantees_are_priced_as_by_the_command_once_their_question_is_answered(farm, editor):
    policies = f"unit,crop,guarantee_t_ha\n{NEW_FIELD},corn,9\nnowhere,corn,9\n"
    page = upload(editor, {"policies.csv": policies}, "/risk")
    assert "policies.csv, row 3" in words(page) and "Questions Leave out" in words(page)
    page = answer(editor, page, skip_unknown="on")
    assert "1 guarantee on 1 unit" in words(page) and "Loss at 1 in 100" in words(page)
    (farm.path / "policies.csv").write_text(policies)
    farm("risk", "policies.csv", "--skip-unknown", "--out", "risk.csv")
    assert editor.get(f"{page.url}/risk.csv").content == (farm.path / "risk.csv").read_bytes()
    assert "policies.csv" not in editor.get("/import").text


def test_a_grower_prices_only_their_own_fields(grower, others):
    def priced(unit):
        return words(upload(grower, {"policies.csv": f"unit,crop,guarantee_t_ha\n{unit},corn,9\n"}, "/risk"))

    assert "Expected loss" in priced(NEW_FIELD) and "Expected loss" in priced("Home farm")
    assert "is not known" in priced(others[0]) and "is not known" in priced(others[1])

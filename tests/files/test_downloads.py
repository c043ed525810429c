"""Publishers' files and the options for other files, from the command line into the database and out."""

from datetime import date

import pandas as pd
import pytest

from db.loaders.groups import load_inputs, read_groups
from tests.files.test_agencies import FAOSTAT
from tests.files.test_import_export import Farm
from yieldops.errors import InputError
from yieldops.files.options import parse_scale
from yieldops.files.table import Scale
from yieldops.season.features import build_panel

REGIONS = """unit,name,kind,parent,latitude,longitude
IA,Iowa,region,,42,-93
19015,Boone,region,IA,42,-94
19183,Washington,region,IA,41,-92
31011,Boone,region,NE,42,-98
06007,Butte,region,CA,40,-122
GA,Georgia,region,,33,-83
MH,Maharashtra,region,,19,75
MH1,Aurangabad,region,MH,20,75
ES411,Ávila,region,,40,-5
AR14007,Alfa,region,,-33,-63
"""
ARGENTINA = (
    "cultivo,campaña,provincia,departamento,iddepartamento,sup cosechada,rendimiento\nsoja,2019/20,{},9,2500"
)


@pytest.fixture
def regions(home):
    farm = Farm(home)
    farm.bring("units", REGIONS)
    return farm


def yields_of(regions, *rows, **options):
    regions.bring("yields", "\n".join(["state,county,crop,year,yield_t_ha", *rows]), **options)
    return regions.take("yields", "unit", "year", "yield_kg_ha")


def test_a_state_chooses_among_namesakes(regions):
    rows = (
        "Nebraska,Boone County,corn,2020,8",
        "IA,Boone,corn,2020,9",
        ",AVILA,corn,2020,7",
        "Iowa,007,corn,2020,10",
    )
    assert yields_of(regions, *rows) == [
        ["007", "2020", "10000"],
        ["19015", "2020", "9000"],
        ["31011", "2020", "8000"],
        ["ES411", "2020", "7000"],
    ]


def test_a_namesake_in_another_state_is_refused_or_skipped(regions):
    for place, stored in (
        ("Nebraska,Washington", "Iowa"),
        ("NE,19183", "Iowa"),
        ("Bihar,Aurangabad", "Maharashtra"),
    ):
        with pytest.raises(InputError, match=f"row 2: .*the stored one lies in {stored}"):
            yields_of(regions, f"{place},corn,2020,8")
    rows = "Bihar,Aurangabad,corn,2015-16,2", "Maharashtra,Aurangabad,corn,2015-16,3"
    assert yields_of(regions, *rows, skip_unknown=True) == [["MH1", "2015", "3000"]]


def test_an_agencys_regions_are_matched_or_added(regions):
    regions.bring("yields", ARGENTINA.format("Córdoba,ALFA,14007"), ARGENTINA.format("Córdoba,Beta,14014"))
    regions.bring("yields", FAOSTAT.replace("Arcadia", "Georgia"))
    assert regions.take("yields", "unit", "year") == [
        ["14014", "2020"],
        ["AR14007", "2020"],
        ["Georgia", "2020"],
    ]
    assert ["14014", "Beta", ""] in regions.take("units", "unit", "name", "parent")
    assert "06007 is AR-06007" in regions.bring("yields", ARGENTINA.format("Buenos Aires,Gamma,06007"))


def test_each_crop_is_forecast_from_its_own_series_under_any_sensor(regions):
    regions.bring("seasons", "unit,crop,year\n19015,corn,2024\n19015,winter_wheat,2024")
    days = pd.date_range("2023-09-01", "2024-06-30", freq="8D").strftime("%Y%m%d")
    for crop, fpar in (("wheat", 80), ("maize", 30)):
        rows = [f"{crop},19015,{day},{fpar}" for day in days]
        assert "replaced" not in regions.bring(
            "observations", "\n".join(["crop_name,adm_id,date,fpar", *rows])
        )
    regions.bring(
        "observations", "\n".join(["unit,date,sensor,vh", *(f"19015,{day},S1A,-18" for day in days)])
    )
    assert "nothing new" in regions.bring("observations", regions.take("observations"))
    day, found = date(2024, 6, 30), {}
    for group in read_groups(regions.workspace, day):
        inputs = load_inputs(regions.workspace, group, day)
        row = build_panel(inputs, day).features.loc[("19015", 2024)]
        found[inputs.calendar.crop] = [round(row["fpar.season"], 3), round(row["vh.season"], 3)]
    assert found == {"corn": [0.3, -18], "winter_wheat": [0.8, -18]}


def test_rows_are_picked_scaled_and_exported_in_bushels(home):
    source, out = home.path / "a.csv", home.path / "a.xlsx"
    source.write_text(FAOSTAT)
    home("import", "yields", str(source))  # Into an empty home.
    source.write_text("unit,status,year,yield_t_ha\nArcadia,final,2018/19,627.68\nArcadia,draft,2018/19,1")
    options = "--crop corn --where status=final --scale yield=1/100 --split-year second"
    home("import", "yields", str(source), *options.split())
    home("export", "yields", str(out), "--units", "us")
    found = pd.read_excel(out, engine="openpyxl")[["year", "yield_bu_ac", "harvested_ac"]].fillna(0).round(1)
    assert found.values.tolist() == [[2019, 100, 0], [2020, 129.1, 4942.1]]
    before = len(home.sql("SELECT 1 AS one FROM yield"))
    home("import", "yields", str(out))
    assert len(home.sql("SELECT 1 AS one FROM yield")) == before


def test_a_scale_is_a_factor_and_an_offset():
    assert parse_scale("ndvi", "1/200,-0.25") == Scale(0.005, -0.25)
    for text in ("0,1", "ten", "1/0", "1,2,3", "inf"):
        with pytest.raises(InputError, match="should be a factor"):
            parse_scale("ndvi", text)


def test_a_file_of_us_states_names_the_states_and_no_county(home):
    farm = Farm(home)
    farm.bring("units", "unit,name,kind,parent,latitude,longitude\n19095,Iowa,region,IA,42,-92\n")
    series = "unit,date,corn_good_pct\nIowa,2020-07-05,60\nOhio,2020-07-05,50\n"
    farm.bring("observations", series, skip_unknown=True)
    assert farm.take("observations", "unit", "corn_good_pct") == [["IA", "60"]]
    with pytest.raises(InputError, match="no id of this file is known"):
        farm.bring("observations", series.replace("Iowa", "Utah"), skip_unknown=True)

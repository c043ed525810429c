"""An agency's regions are those of its own territory."""

import pytest

EUROSTAT = "freq,crops,strucpro,geo\\TIME_PERIOD\t2020\nA,C1500,YI_HU_EU,DE\t9.5\nA,C1500,YI_HU_EU,FR\t8"
QUICK_STATS = "Year,Geo Level,State ANSI,County,County ANSI,Data Item,Value\n2020,{},{},160"
CORN = '"CORN, GRAIN - YIELD, MEASURED IN BU / ACRE"'
DELAWARE = QUICK_STATS.format("STATE,10,,", CORN)
KENT = QUICK_STATS.format("COUNTY,10,KENT,001", CORN)
BUTTE = QUICK_STATS.format("COUNTY,06,BUTTE,007", CORN)
ARGENTINA = (
    "cultivo,campania,departamento,departamento_id,superficie_cosechada_ha,rendimiento_kgxha\n"
    "trigo,2019/20,Adolfo Alsina,06007,1000,3000"
)


def yields(office):
    return {unit: round(kg) for unit, kg in office.values("yields", "unit", "yield_kg_ha")}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ((DELAWARE, EUROSTAT), {"DE": 10043, "EU-DE": 9500, "FR": 8000}),
        ((EUROSTAT, DELAWARE), {"US-DE": 10043, "DE": 9500, "FR": 8000}),
        ((BUTTE, ARGENTINA), {"06007": 10043, "AR-06007": 3000}),
        ((ARGENTINA, BUTTE), {"US-06007": 10043, "06007": 3000}),
    ],
)
def test_one_code_in_two_countries_is_two_regions(office, files, expected):
    office.bring("yields", files[0])
    assert "get a prefix" in office.bring("yields", files[1])
    assert all("nothing new" in office.bring("yields", content) for content in files)
    assert yields(office) == expected


def test_a_county_of_delaware_does_not_lie_in_germany(office):
    office.bring("yields", EUROSTAT)
    office.bring("yields", KENT)
    assert ["10001", "US-DE"] in office.values("units", "unit", "parent")


@pytest.mark.parametrize(("position", "unit"), [("51,10", "DE"), ("39,-75.5", "EU-DE")])
def test_a_position_says_which_country_a_stored_region_is_in(office, position, unit):
    office.bring("units", f"unit,kind,latitude,longitude\nDE,region,{position}")
    office.bring("yields", EUROSTAT)
    assert yields(office) == {unit: 9500, "FR": 8000}


@pytest.mark.parametrize(
    ("content", "known_on"),
    [
        (ARGENTINA, "2020-06-28"),
        ("Area,Item,Element,Unit,Year,Value\nAustralia,Wheat,Yield,kg/ha,2019,1700", "2020-06-28"),
        (DELAWARE, "2021-04-18"),
    ],
)
def test_a_region_with_no_position_is_not_known_by_another_countrys_harvest(office, content, known_on):
    office.bring("yields", content)
    assert office.values("yields", "known_on") == [[known_on]]

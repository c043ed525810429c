"""Files into the database and out again."""

from datetime import date

import geopandas as gpd
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db.loaders.groups import load_inputs, read_groups
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.files.revisions import new_revisions
from yieldops.operations.exports import export_table
from yieldops.operations.imports.files import import_files
from yieldops.season.crops import CROPS
from yieldops.season.inputs import latest_known

SQUARE = '"POLYGON((-93.61 42,-93.6 42,-93.6 42.01,-93.61 42.01,-93.61 42))"'
UNITS = f"unit,name,parent,wkt\n007,North,19169,{SQUARE}\n19169,Story,IA,\n"


class Farm:
    """A home with one field in one county."""

    def __init__(self, home):
        self.home, self.workspace = home, home.workspace
        self.bring("units", UNITS)

    def bring(self, table, *contents, **options):
        paths = [self.home.path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        results = import_files(self.workspace, table, paths, ReadOptions(CROPS, date(2025, 7, 1), **options))
        return "\n".join(line for result in results for line in (result.summary, *result.notes))

    def take(self, table, *columns):
        path = self.home.path / "out.csv"
        export_table(self.workspace, table, path)
        found = pd.read_csv(path, dtype=str, keep_default_na=False)
        return found[list(columns)].values.tolist() if columns else path.read_text()

    def count(self, table):
        return len(self.home.sql(f"SELECT 1 AS one FROM {table}"))


@pytest.fixture
def farm(home):
    return Farm(home)


def test_importing_a_file_or_its_export_again_changes_nothing(farm):
    files = {
        "units": UNITS,
        "seasons": "unit,crop,year,sown_on\n007,corn,2024,2024-05-01",
        "yields": "unit,crop,year,yield_bu_ac,harvested_ac\n007,corn,2024,201.3,227",
        "weather": "unit,date,tmax_f,tmin_f,precip_in\n007,2024-07-01,85,61,0.13",
        "observations": "unit,date,ndvi,lai\n007,2024-07-01,0.1234567891,",
        "features": "unit,crop,year,known_on,rain\n007,corn,2024,2024-08-01,0.1",
    }
    for table, content in files.items():
        farm.bring(table, content)
    assert farm.count("batch") == len(files)
    for table, content in files.items():
        farm.bring(table, content)
    for table in ("units", "seasons", "yields", "observations"):
        farm.bring(table, farm.take(table))
    assert farm.count("batch") == len(files)


def test_an_edit_adds_a_boundary_and_blanks_erase_nothing(farm):
    assert "1 redrawn" in farm.bring("units", f"unit,wkt\n007,{SQUARE.replace('42.01', '42.02')}")
    farm.bring("units", "unit,name\n007,")
    assert farm.count("boundary") == 2
    assert farm.take("units", "unit", "name", "parent", "kind") == [
        ["007", "North", "19169", "field"],
        ["19169", "Story", "IA", "region"],
        ["IA", "", "", "region"],
    ]


def test_parents_cannot_form_a_ring(farm):
    with pytest.raises(InputError, match="each other's parents"):
        farm.bring("units", "unit,parent\nIA,19169")


def test_a_later_crop_replaces_a_fields_and_dates_stay(farm):
    farm.bring("units", UNITS, crop="soybeans")
    farm.bring("seasons", "unit,crop,year,sown_on\n007,corn,2025,2025-05-01\n19169,corn,2025,")
    farm.bring("seasons", "unit,crop,year,harvested_on\n007,corn,2025,2025-06-30")
    assert farm.take("seasons", "unit", "crop", "year", "sown_on", "harvested_on") == [
        ["007", "corn", "2025", "2025-05-01", "2025-06-30"],
        ["19169", "corn", "2025", "", ""],
        ["19169", "soybean", "2025", "", ""],
    ]


def test_another_wheat_needs_an_undo(farm):
    told = farm.bring("yields", "unit,crop,year,yield_t_ha\n19169,wheat,2020,5")
    assert "run `yieldops undo`, then give --crop spring_wheat" in told


def test_the_current_season_may_have_a_name(home):
    calendar = '[[calendars]]\ncrop = "corn"\nseason = "{}"\nsowing = "{}"\nharvest = "{}"\n'
    home.configure(calendar.format("short", "10-15", "02-10") + calendar.format("long", "03-20", "08-10"))
    farm = Farm(home)
    assert "corn (long) 2025" in farm.bring(
        "units", "unit,lat,lon\nplot,0.3,34.7", crop="maize", kind="field"
    )


def test_when_yields_become_known_and_what_zero_means(farm):
    farm.bring("seasons", "unit,crop,year,harvested_on\n007,corn,2022,2022-09-28")
    rows = "007,2022,11\n007,2023,0\n19169,2022,11\n19169,2023,0\n19169,2025,12"
    farm.bring("yields", f"unit,year,yield_t_ha\n{rows}", crop="corn")
    assert farm.take("yields", "unit", "yield_kg_ha", "known_on") == [
        ["007", "11000", "2022-09-28"],
        ["007", "0", "2023-11-19"],
        ["19169", "11000", "2023-04-18"],
        ["19169", "12000", "2025-07-01"],
    ]


def test_an_outlier_is_named_and_its_correction_counts(farm):
    rows = "".join(
        f"007,{year},{t},2024-01-01\n"
        for year, t in zip(range(2018, 2023), (9, 10, 110, 11, 10), strict=True)
    )
    assert "007 2020 at 110.00 t/ha (row 4)" in farm.bring(
        "yields", f"unit,year,yield_t_ha,known_on\n{rows}", crop="corn"
    )
    farm.bring("yields", "unit,year,yield_t_ha\n007,2020,11", crop="corn")
    assert farm.take("yields", "year", "yield_kg_ha", "outlier")[2] == ["2020", "11000", "false"]


def test_units_are_matched_by_name_or_without_their_zeros(farm):
    farm.bring("yields", "field,crop,year,yield_t_ha\n7,corn,2020,9\nnorth,corn,2021,9")
    assert farm.take("yields", "unit", "year") == [["007", "2020"], ["007", "2021"]]


def test_an_unknown_unit_stops_every_file(farm):
    good, bad = "unit,crop,year\n007,corn,2020", "unit,crop,year\n007,corn,2021\nSouth,corn,2021"
    with pytest.raises(InputError, match=r'1\.csv, row 3: the unit "South" is not known'):
        farm.bring("seasons", good, bad)
    assert farm.count("season") == 0
    assert "South (row 3)" in farm.bring("seasons", bad, skip_unknown=True)
    assert farm.count("season") == 1


def test_quick_stats_adds_its_counties(farm):
    header = "Year,Geo Level,State ANSI,County,County ANSI,Data Item,Value"
    farm.bring("yields", f'{header}\n2020,COUNTY,8,ADAMS,1,"CORN, GRAIN - YIELD, MEASURED IN BU / ACRE",120')
    assert ["08001", "Adams", "CO"] in farm.take("units", "unit", "name", "parent")


def test_a_second_series_joins_the_first(farm):
    farm.bring("observations", "unit,date,ndvi\n007,2024-07-01,0.5")
    farm.bring("observations", "unit,date,lai\n007,2024-07-01,3")
    assert farm.take("observations", "known_on", "sensor", "ndvi", "lai") == [
        ["2024-07-04", "imported", "0.5", "3"]
    ]


def test_replacing_features_takes_back_a_column_and_an_early_row(farm):
    def known(day):
        (group,) = read_groups(farm.workspace, day)
        rows = latest_known(load_inputs(farm.workspace, group, day).features, ["unit", "year"], day)
        return {
            row.pop("year"): row.dropna().to_dict()
            for _, row in rows.drop(columns=["unit", "known_on"]).iterrows()
        }

    def bring(names, *rows, **options):
        lines = [f"unit,crop,year,known_on,{names}", *(f"007,corn,{row}" for row in rows)]
        return farm.bring("features", "\n".join(lines), **options)

    august, december, untouched = date(2024, 8, 1), date(2024, 12, 1), {2023: {"ndvi": 0.7}}
    bring("ndvi", "2023,2023-08-01,0.7", replace=True)
    bring("ndvi,production", "2024,2024-08-01,0.8,900")
    assert "nothing new" in bring("ndvi", "2024,2024-08-01,0.8")

    bring("ndvi", "2024,2024-08-01,0.8", replace=True)
    assert known(august) == untouched | {2024: {"ndvi": 0.8}}

    bring("ndvi", "2024,2024-12-01,0.8")
    bring("ndvi", "2024,2024-12-01,0.8", replace=True)
    assert [known(day) for day in (august, december)] == [
        untouched | {2024: row} for row in ({}, {"ndvi": 0.8})
    ]
    assert "nothing new" in bring("ndvi", "2024,2024-12-01,0.8", replace=True)


def test_the_commands(home):
    (home.path / "a.csv").write_text(UNITS.replace("unit,", "No,"))
    assert "should be NAME=HEADER" in home("import", "units", "a.csv", "--column", "No", code=2)
    assert "around 42.0" in home("import", "units", "a.csv", "--column", "unit=No")
    home("export", "units", "a.gpkg")
    assert gpd.read_file(home.path / "a.gpkg").geometry[0].bounds == (-93.61, 42, -93.6, 42.01)


@pytest.mark.parametrize("table", ["yields", "observations", "forecasts", "alerts"])
def test_an_empty_export_has_its_columns(farm, table):
    assert "unit," in farm.take(table)
    assert export_table(farm.workspace, table, farm.home.path / "a.geojson") == 0


REVISIONS = st.dictionaries(st.tuples(st.integers(0, 1), st.integers(0, 3)), st.integers(0, 2), min_size=1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(REVISIONS, REVISIONS)
def test_new_revisions_give_each_day_the_value_that_storing_every_row_would(before, brought):
    def table(revisions):
        return pd.DataFrame(
            [(*key, float(v)) for key, v in revisions.items()], columns=["id", "known_on", "v"]
        )

    def on_each_day(*tables):
        rows = pd.concat(tables).drop_duplicates(["id", "known_on"], keep="last")
        return rows.pivot(index="known_on", columns="id", values="v").reindex(range(4)).ffill()

    stored, rows = table(before), table(brought)
    new = new_revisions(rows, stored, ["id"])
    assert on_each_day(stored, new).equals(on_each_day(stored, rows))
    assert new_revisions(rows, pd.concat([stored, new]), ["id"]).empty

"""An import says what it does, and is checked against what is stored."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.records.office import NOW, YEARS, csv, fields, square
from tests.shared_data import shared
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.scales import on_another_scale
from yieldops.season.crops import CROPS

YIELDS = "unit,crop,year,yield_t_ha"


@pytest.fixture
def three(office):
    office.bring("units", fields("ABC"), farm="Home")
    return office


def test_an_import_counts_what_it_did_and_names_what_it_replaced_and_ignored(three):
    three.bring("yields", f"{YIELDS}\nA,corn,2024,10\nB,corn,2024,10\nC,corn,2024,10")
    told = three.bring(
        "yields",
        f"{YIELDS},harvested_ha,cause\nA,corn,2024,11,,\nB,corn,2024,10,20,hail\nC,corn,2024,10,,\nA,corn,2023,9,,",
    )
    assert "1 new, 1 changed, 1 replaced, 1 unchanged" in told
    assert "replaced A corn 2024: yield 10.00 t/ha with 11.00 t/ha" in told
    assert "ignored columns: cause" in told


def test_a_dry_run_tells_the_same_and_stores_nothing(three):
    tables = three.home.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'yieldops'")["tablename"]

    def sizes():
        return {table: len(three.home.sql(f"SELECT 1 AS one FROM {table}")) for table in tables}

    before = sizes()
    told = three.bring(
        "units", fields("AD", row=0).replace(square(1), square(5)), crop="corn", farm="Home", dry_run=True
    )
    assert sizes() == before
    assert told == three.bring("units", fields("AD").replace(square(1), square(5)), crop="corn", farm="Home")


@pytest.mark.parametrize(
    ("table", "content"),
    [
        ("yields", f"{YIELDS}\nA,corn,2024,4"),
        ("features", "unit,crop,year,known_on,x\nA,corn,2024,2024-08-01,1"),
    ],
)
def test_a_crop_that_contradicts_the_season_is_refused_unless_it_is_a_second(three, table, content):
    three.bring("seasons", "unit,crop,year\nA,soybean,2024")
    with pytest.raises(InputError, match=r"row 2: A grew soybean in 2024.*--allow second-crop"):
        three.bring(table, content)
    three.bring(table, content, allow=["second-crop"])
    assert three.values("seasons", "crop") == [["corn"], ["soybean"]]


@pytest.mark.parametrize(
    "shape", [square(0), square(0, width=0.5), square(0.1, 0.1, 0.2), square(-0.5, width=2)]
)
def test_a_new_field_on_the_ground_of_an_active_one_is_refused(three, shape):
    with pytest.raises(InputError, match=r"row 2: .*New on A.*rename.*split.*retire.*--allow overlap"):
        three.bring("units", f"unit,wkt\nNew,{shape}")
    assert len(three.export("units")) == 3


def test_a_sliver_is_no_overlap_but_a_field_redrawn_over_its_neighbour_is(three):
    three.bring("units", f"unit,wkt\nWest,{square(-0.8)}")
    with pytest.raises(InputError, match="A on B"):
        three.bring("units", f"unit,wkt\nA,{square(0, width=2.2)}")


def test_a_plot_inside_a_field_counts_once(farm):
    farm.bring(
        "units",
        f"unit,wkt\nPlot,{square(0, width=0.25)}",
        farm="Home",
        crop="corn",
        year=NOW,
        allow=["overlap"],
    )
    farm.bring("yields", csv(YIELDS, (("Plot", "corn", year, 12) for year in YEARS)))
    areas = farm.run()["area_ha"]
    assert areas["A"] == pytest.approx(0.75 * areas["B"])
    assert farm.total()["area_ha"] == pytest.approx(8 * areas["B"])


def test_an_outline_that_was_in_the_wrong_place_can_be_moved(three):
    assert "1 redrawn" in three.bring("units", f"unit,wkt\nA,{square(0, 50)}", allow=["moved"])


def test_a_list_without_a_field_names_it_and_can_retire_it(three):
    three.bring("units", fields("XY", row=1), farm="Other")
    assert "not in this file, and still active: C. " in three.bring("units", fields("AB"))
    three.bring("units", fields("AB"), retire_missing=True)
    assert three.values("units", "unit", "active") == [[unit, unit != "C"] for unit in "ABCXY"]


@pytest.mark.parametrize(
    "is_wrong", [lambda unit, year: unit in "BDF", lambda unit, year: year == 2022], ids=["fields", "a year"]
)
def test_part_of_a_file_in_another_unit_is_refused(office, is_wrong):
    office.bring("units", fields("ABCDEFGH"))
    rows = [(unit, year, 11.3 if is_wrong(unit, year) else 180) for unit in "ABCDEFGH" for year in YEARS]
    with pytest.raises(
        InputError, match=r"the yields of (B, D, F|A, B, C.*) come to about 0.71 t/ha.*--allow scale"
    ):
        office.bring("yields", csv("unit,year,yield_bu_ac", rows), crop="corn")
    office.bring("yields", csv("unit,year,yield_bu_ac", rows), crop="corn", allow=["scale"])


def test_a_year_in_another_unit_than_the_stored_ones_is_refused_and_a_drought_is_not(farm):
    with pytest.raises(InputError, match=r"rows 2, 3: the yields of A, B.*--allow scale.*crop failure"):
        farm.bring("yields", f"{YIELDS}\nA,corn,{NOW},1.1\nB,corn,{NOW},1.2")
    assert "2 new" in farm.bring("yields", f"{YIELDS}\nA,corn,{NOW},3.1\nB,corn,{NOW},0")


@pytest.mark.parametrize(
    "harvests", [(1.5, 1.2, 3, 2.5, 0), (1.5, 1.2, 3, 2.5), (1.1, 1.2, 0, 0, 10), (0.1, 0.4, 1.7, 11, 10)]
)
def test_a_crop_failure_is_not_another_unit(farm, harvests):
    rows = ((unit, "corn", NOW, harvest) for unit, harvest in zip("ABCDE", harvests, strict=False))
    assert f"{len(harvests)} new" in farm.bring("yields", csv(YIELDS, rows))


def test_one_lost_field_does_not_excuse_several_in_another_unit(farm):
    rows = zip("ABCDE", (1.1, 1.2, 1.0, 0, 11), strict=True)
    with pytest.raises(InputError, match="the yields of A, B, C come"):
        farm.bring("yields", csv("unit,yield_t_ha", rows), crop="corn", year=NOW)


def test_the_real_failures_among_kazakhstans_fields_are_stored(office):
    for table in ("units", "yields"):
        told = office.bring(table, shared(f"data/kazakhstan-wheat/{table}.csv").read_text())
    assert "380 new" in told


@pytest.mark.parametrize(("factor", "year"), [(10_000, 2024), (100, 2023), (0.001, 2024), (25.4, 2023)])
def test_a_column_whose_scale_has_changed_is_refused(three, factor, year):
    def features(years, factor):
        rows = (
            (unit, year, f"{year}-08-01", factor * (year - 2015 + at))
            for at, unit in enumerate("ABC")
            for year in years
        )
        return csv("unit,year,known_on,rain", rows)

    three.bring("features", features(range(2019, 2024), 1), crop="corn")
    with pytest.raises(InputError, match=r"rows 2, 3, 4: the scale of rain has changed.*--allow scale"):
        three.bring("features", features([year], factor), crop="corn")
    three.bring("features", features([year], 2.5), crop="corn")


def test_two_scales_in_one_file_are_refused_and_a_quantity_around_zero_is_not(three):
    days = [f"2024-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    numbers = np.random.default_rng(0)
    three.bring("observations", csv("unit,date,anomaly", (("A", day, numbers.normal()) for day in days)))
    rows = [
        (unit, day, scale * numbers.uniform(0.1, 0.4))
        for unit, scale in (("A", 1), ("B", 1), ("C", 1000))
        for day in days
    ]
    with pytest.raises(InputError, match="rows 674, 675"):
        three.bring("observations", csv("unit,date,wetness", rows))


@pytest.mark.parametrize(
    ("table", "content"),
    [
        ("yields", f"{YIELDS},known_on\nA,corn,2024,9,2062-05-01"),
        ("observations", "unit,date,ndvi,known_on\nA,2024-07-01,0.5,2062-05-01"),
        ("features", "unit,crop,year,x,known_on\nA,corn,2024,1,2062-05-01"),
        ("weather", "unit,date,tmax_c,tmin_c,precip_mm,known_on\nA,2024-07-01,25,15,0,2062-05-01"),
        ("events", "unit,date,event,known_on\nA,2024-07-01,hail,2062-05-01"),
    ],
)
def test_a_known_on_in_the_future_is_refused(three, table, content):
    with pytest.raises(InputError, match=r"row 2: known_on is in the future.*--allow future"):
        three.bring(table, content)


@pytest.mark.parametrize(
    ("stored", "extreme"),
    [([0] * 20 + [2.1, 4.2, 8.1], [28, 54, 68]), ([6, 19, 40, 98, 150, 290, 700], [1600, 3900, 6900])],
    ids=["area in drought", "hours of heat"],
)
def test_an_extreme_season_of_a_column_that_varies_manifold_is_on_its_scale(stored, extreme):
    stored, extreme = pd.Series(stored), pd.Series(extreme)
    assert on_another_scale(extreme, stored, bounded=False) is None
    assert on_another_scale(10_000 * extreme, stored, bounded=False)


def on_day(office, monkeypatch, day):
    monkeypatch.setattr(office, "options", lambda **given: ReadOptions(CROPS, day, **given))


@pytest.mark.parametrize(
    ("today", "harvested_on", "is_refused"),
    [
        (date(NOW, 1, 2), "", True),
        (date(NOW, 1, 2), f"{NOW}-01-01", True),
        (date(NOW, 7, 31), "", True),
        (date(NOW, 7, 31), f"{NOW}-07-30", False),
        (date(NOW, 9, 10), "", False),
    ],
)
def test_a_fields_yield_is_refused_before_it_can_have_been_harvested(
    three, monkeypatch, today, harvested_on, is_refused
):
    on_day(three, monkeypatch, today)
    content = f"{YIELDS},harvested_on\nA,corn,{NOW},10,{harvested_on}"
    if is_refused:
        with pytest.raises(InputError, match=r"row 2: .*cannot have been harvested yet.*--allow future"):
            three.bring("yields", content)
    assert "1 new" in three.bring("yields", content, allow=["future"] * is_refused)


def test_a_regions_early_estimate_is_stored(office, monkeypatch):
    office.bring("units", "unit,kind\nR,region")
    on_day(office, monkeypatch, date(NOW, 6, 1))
    assert "1 new" in office.bring("yields", f"{YIELDS}\nR,corn,{NOW},10")


def test_a_harvested_area_far_above_the_fields_is_refused(three):
    content = f"{YIELDS},harvested_ha\nA,corn,2024,10,25\nB,corn,2024,10,570"
    with pytest.raises(InputError, match=r"row 3: B has 23\.0 ha.*570\.0 ha.*--allow scale"):
        three.bring("yields", content)
    assert "2 new" in three.bring("yields", content, allow=["scale"])

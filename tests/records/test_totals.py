"""Stored totals and planted areas, in a real database."""

from datetime import timedelta

import pytest

from db.engine.connection import execute
from tests.records.office import AUGUST, NOW, fields
from yieldops.errors import InputError
from yieldops.operations import units
from yieldops.operations.removal import plan_removal, remove_units
from yieldops.season.quantities import HA_PER_ACRE

QUICK_STATS = "Program,Year,Period,Geo Level,State,State ANSI,Data Item,Domain,Value\n" + "\n".join(
    f'SURVEY,2020,{period},STATE,IOWA,19,CORN - ACRES PLANTED,TOTAL,"{acres}"'
    for period, acres in (
        ("YEAR", "13,600,000"),
        ("YEAR - JUN ACREAGE", "14,000,000"),
        ("YEAR - MAR ACREAGE", "14,100,000"),
    )
)


def planted(office):
    rows = office.home.sql("SELECT planted_ha, known_on FROM planted_revision ORDER BY known_on")
    return [(round(row.planted_ha, 3), f"{row.known_on:%Y-%m-%d}") for row in rows.itertuples()]


def test_a_total_is_stored_once_and_follows_areas_undo_and_erasure(farm):
    def stored():
        return farm.home.sql("SELECT * FROM total_revisions WHERE unit = 'Home' ORDER BY total_id")

    before = farm.run()
    (first,) = stored().itertuples()
    assert first.production_t == pytest.approx(before["production_t"].sum())
    drivers = farm.home.sql("SELECT * FROM total_drivers WHERE unit = 'Home'")
    assert drivers["effect_kg_ha"].sum() == pytest.approx(first.forecast_kg_ha - first.trend_kg_ha)
    members = farm.home.sql("SELECT * FROM total_members WHERE unit = 'Home' ORDER BY member")
    assert members["forecast_id"].tolist() == before["forecast_id"].tolist()
    assert members["validation_run_id"].notna().all()
    past = farm.home.sql("SELECT * FROM total_track_record WHERE unit = 'Home' AND year = 2024")
    harvests = farm.export("yields").query("year == 2024")["yield_kg_ha"]
    assert past["observed_kg_ha"].item() == pytest.approx(harvests.mean(), rel=1e-4)

    farm.bring("yields", f"unit,crop,year,planted_ha\nA,corn,{NOW},10")
    total = farm.total()
    assert total["area_ha"] == pytest.approx(before["area_ha"].drop("A").sum() + 10)
    assert total["area_source"] == "field boundaries and fields' planted area"
    farm.undo()
    assert farm.total()["production_t"] == pytest.approx(first.production_t)
    assert farm.total()["total_id"] == stored()["total_id"].iloc[2]

    units.retire(farm.workspace, ["B"], AUGUST + timedelta(2))
    assert [farm.total(day=AUGUST + timedelta(days))["units"] for days in (2, 1)] == [7, 8]
    for view, count in (("current_totals", 7), ("total_history", 8)):
        assert farm.home.sql(f"SELECT units FROM {view} WHERE unit = 'Home'")["units"].item() == count
    farm.undo()
    assert farm.home.sql("SELECT units FROM current_totals WHERE unit = 'Home'")["units"].item() == 8

    remove_units(farm.workspace, plan_removal(farm.workspace, ["C"]))
    assert farm.home.sql("SELECT * FROM total_membership").empty
    assert farm.total()["production_t"] == pytest.approx(before["production_t"].drop("C").sum())

    # As a home of the last release, which has forecasts and no totals.
    with farm.workspace.transaction() as connection:
        execute(connection, "TRUNCATE total_issue, total, total_membership, total_season")
    printed = farm.home("show", "Home")
    assert f"Total of corn {NOW}, t/ha, from all 7 fields" in printed
    assert f"Production: {before['production_t'].drop('C').sum():,.0f} t" in printed


def test_planted_areas_need_no_yield_and_are_corrected_exported_and_undone(office):
    office.bring("units", fields("AB"))
    told = office.bring(
        "yields", "Field;Crop;Year;Planted area (ac);Yield (t/ha)\nA;corn;2024;50;\nB;corn;2024;;9"
    )
    assert "1 yield of 1 field" in told
    assert "left out" not in told
    assert planted(office) == [(round(50 * HA_PER_ACRE, 3), "2024-05-01")]
    assert office.values("seasons", "unit", "crop") == [["A", "corn"]]
    assert "nothing new" in office.bring("planted", office.export("planted").to_csv(index=False))
    assert "1 replaced" in office.bring(
        "seasons", "unit,crop,year,planted,planted_ha\nA,corn,2024,2024-05-09,21"
    )
    assert planted(office) == [(21, "2024-05-01")]
    office.undo()
    assert office.values("planted", "planted_ha") == [[pytest.approx(50 * HA_PER_ACRE)]]
    for row, cause in (
        ("A,corn,2024,-3", "row 2: the planted area is negative"),
        ("A,corn,2024,57", "check the unit of measure"),
        ("A,soybean,2024,20", "A grew corn in 2024"),
        ("A,corn,2024,20\nA,corn,2024,21", "rows 2 and 3"),
    ):
        with pytest.raises(InputError, match=cause):
            office.bring("planted", f"unit,crop,year,planted_ha\n{row}")


def test_planted_areas_in_acres_or_thousands_are_refused_against_the_record(office):
    office.bring("units", "unit,kind,latitude,longitude\nR1,region,42,-93\nR2,region,43,-93")
    office.bring(
        "yields", "unit,crop,year,yield_t_ha,harvested_ha\nR1,corn,2023,9,50000\nR2,corn,2023,9,8000"
    )
    planted_2024 = "unit,crop,year,planted_ha\nR1,corn,2024,{}\nR2,corn,2024,{}".format
    for areas in ((126_000, 20_000), (20_600, 3300), (51, 8100)):
        with pytest.raises(InputError, match=r"50,000\.0 ha are on record"):
            office.bring("planted", planted_2024(*areas))
    assert "2 planted areas" in office.bring("planted", planted_2024(51_000, 20_000))


def test_usdas_planted_acres_are_known_report_by_report(office):
    assert "3 planted areas of 1 region" in office.bring("yields", QUICK_STATS)
    assert planted(office) == [
        (round(acres * HA_PER_ACRE, 3), day)
        for acres, day in ((14.1e6, "2020-03-31"), (14e6, "2020-06-30"), (13.6e6, "2021-04-18"))
    ]
    assert "nothing new" in office.bring("planted", QUICK_STATS)

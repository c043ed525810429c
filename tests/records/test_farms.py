"""Farms scope ids and recipients."""

from datetime import date

import pytest

from tests.records.office import AUGUST, CALENDARS, NOW, csv, curve, fields, square
from yieldops.errors import InputError
from yieldops.operations import units

YIELD = "unit,crop,year,yield_t_ha\n1,corn,2024,{}"


@pytest.fixture
def two_farms(office):
    office.bring("units", fields("12"), farm="Smith")
    office.bring("units", fields("12", row=1), farm="Jones")
    return office


def test_two_farms_both_have_a_field_1(two_farms):
    two_farms.bring("yields", YIELD.format(12), farm="Smith")
    two_farms.bring("yields", "farm,field,crop,year,yield_t_ha\njones,01,corn,2024,9")
    assert two_farms.values("units", "unit", "farm") == [
        ["1", "Smith"],
        ["2", "Smith"],
        ["Jones/1", "Jones"],
        ["Jones/2", "Jones"],
    ]
    assert two_farms.values("yields", "unit", "yield_kg_ha") == [["1", 12_000], ["Jones/1", 9000]]


def test_one_file_may_hold_both_farms(office):
    rows = [("Smith", 1, square(0), "corn"), ("Jones", 1, square(0, 1), "soybean")]
    office.bring("units", csv("farm,name,wkt,crop", rows), year=2024)
    assert office.values("seasons", "unit", "crop") == [["1", "corn"], ["Jones/1", "soybean"]]


@pytest.mark.parametrize(
    ("table", "content", "options", "message"),
    [
        (
            "yields",
            YIELD.format(9),
            {},
            r'row 2: several farms have a field "1" \(Smith, Jones\); give --farm',
        ),
        ("yields", YIELD.format(9), {"farm": "Jnoes"}, 'no farm is called "Jnoes"'),
        ("yields", "farm,unit,crop,year,yield_t_ha\nJones,1,corn,2024,9", {"farm": "Smith"}, "but --farm is"),
        ("yields", "farm,unit,crop,year,yield_t_ha\nJones,3,corn,2024,9", {}, 'has no field "3"'),
        ("units", fields("12", row=2), {}, "rows 2, 3: .* elsewhere.* give --farm NAME.* --allow moved"),
    ],
)
def test_rows_that_could_be_another_farms_are_refused(two_farms, table, content, options, message):
    with pytest.raises(InputError, match=message):
        two_farms.bring(table, content, **options)


def test_a_farm_that_is_not_stored_replaces_nothing(office):
    office.bring("units", fields("1"))
    office.bring("yields", "farm,unit,crop,year,yield_t_ha\nSmith,1,corn,2024,12")
    with pytest.raises(InputError, match="not known to be Jones's"):
        office.bring("yields", "farm,unit,crop,year,yield_t_ha\nJones,1,corn,2024,9")


def test_exports_of_two_farms_import_again_unchanged(two_farms):
    two_farms.bring("yields", YIELD.format(12), farm="Smith")
    two_farms.bring("seasons", "unit,crop,year,irrigated,variety\nJones/1,corn,2024,yes,P1197")
    two_farms.bring("events", "unit,date,event\nSmith/2,2024-07-01,hail")
    two_farms.bring("observations", "unit,date,ndvi\n1,2024-07-01,0.8", farm="Smith")
    units.retire(two_farms.workspace, ["Jones/2"], date(2025, 1, 1))
    for table in ("units", "seasons", "yields", "events", "observations"):
        two_farms.export(table)
        two_farms.bring(table, (two_farms.home.path / "out.csv").read_text())
        assert two_farms.change.is_empty, table


def test_a_parent_that_stood_for_a_farm_becomes_one_and_a_region_stays_apart(office):
    office.bring("units", fields("12"), parent="Smith")
    office.bring("units", fields("1", row=1), farm="Jones", parent="Story")
    office.bring("yields", YIELD.format(12), farm="Smith")
    office.bring("units", fields("1"), farm="Smith")
    assert office.values("units", "unit", "farm", "parent") == [
        ["1", "Smith", "Smith"],
        ["2", "Smith", "Smith"],
        ["Jones/1", "Jones", "Story"],
        ["Story", "", ""],
    ]


def test_a_farm_and_its_region_both_have_a_total(farm):
    farm.bring("units", "unit,parent\nA,Story\nB,Story")
    forecasts = farm.run()
    assert farm.total("Home")["production_t"] == pytest.approx(forecasts["production_t"].sum())
    assert farm.total("Story")["production_t"] == pytest.approx(forecasts["production_t"][["A", "B"]].sum())


def test_a_recipient_of_an_erased_field_does_not_get_its_namesake(office):
    office.bring("units", fields("12"), farm="Smith")
    office.bring("units", fields("12", row=1), farm="Jones")
    office.home.configure('[[recipients]]\nname = "one"\nurl = "https://x.example"\nparents = ["2"]\n')
    assert "No farm, region or field is called 2" in office.home("units", "remove", "Smith", "--yes")


def test_a_recipient_limited_to_a_farm_never_hears_of_another(office, mail):
    """Bob has a field named like Alice's farm, one unseen, one failing and one without a calendar."""
    office.load_farm("ABCDEF", "Alice")
    office.load_farm(["Bob1", "Bob2"], "Bob", row=1)
    more = f"unit,name,crop,wkt\nBob1,Alice,,\nBobUnseen,,corn,{square(3, 1)}\nBobOdd,,,{square(4, 1)}"
    office.bring("units", more, farm="Bob", year=NOW)
    office.bring("seasons", f"unit,crop,year,season\nBobOdd,corn,{NOW},north_block")
    office.bring("observations", csv("unit,date,ndvi", [*curve("Bob1", NOW, 0.5), *curve("A", NOW, 0.5)]))
    blocks = (
        f'[[recipients]]\nname = "{name}"\nurl = "{mail.url_to(f"{name}@x.example")}"\nparents = {parents}\n'
        for name, parents in (("alice", '["alice"]'), ("bob", '["Bob", "Bobb"]'))
    )
    office.home.configure(CALENDARS + "".join(blocks))
    assert "BobOdd" in office.home.run(AUGUST, send=True).problems[0]

    told = {message["To"]: message.get_body("plain").get_content() for message in mail.emails}
    assert "bob" not in told["alice@x.example"].lower()
    assert "less green than" in told["alice@x.example"]
    assert "The run had a problem" in told["alice@x.example"]
    assert "BobUnseen" in told["bob@x.example"]
    assert "Bobb" in told["bob@x.example"]

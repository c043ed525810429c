"""Two farms that both have a field called A, served for all the tests."""

from datetime import date

import pandas as pd
import pytest

from db.queries.inputs.proposals import add_review
from db.queries.records.changes import find_change
from tests.records.office import NOW, Office, csv, fields
from tests.web.conftest import logged_in, serving

SECRET = "Quagmire"
"""In the name of all that only the other farm may see."""


@pytest.fixture(scope="package")
def co_op(new_home):
    office = Office(new_home())
    office.bring("units", fields(["A", "B", "Field 10", "Field 2", "Mühlacker"]), farm="Home")
    office.bring("units", fields(["A", f"{SECRET} east", "Taken"], row=1), farm=f"{SECRET} farm")
    office.bring("seasons", csv("unit,crop,year", [("A", "corn", NOW), ("B", "corn", NOW)]), farm="Home")
    with serving(office.home) as office.site:
        yield office


@pytest.fixture
def office(co_op):
    """Every change of a test is undone, which must restore all records."""
    before, last = records(co_op), last_change(co_op).id
    yield co_op
    while (change := last_change(co_op)).id > last:
        co_op.undo(change.id)
    assert records(co_op) == before


@pytest.fixture(scope="package")
def editor(co_op):
    with logged_in(co_op.home, co_op.site) as client:
        yield client


@pytest.fixture(scope="package")
def grower(co_op):
    with logged_in(co_op.home, co_op.site, farms=["Home"], name="grower") as client:
        yield client


@pytest.fixture(params=["editor", "grower"])
def anyone(request):
    return request.getfixturevalue(request.param)


def records(office):
    queries = (
        "SELECT unit, name, farm, retired_on, area_ha FROM units",
        "SELECT unit_id, crop, year, sown_on, harvested_on, variety FROM given_season",
        "SELECT unit_id, yield_kg_ha FROM latest_yield",
        "SELECT unit_id, event FROM event",
    )
    return [office.home.sql(f"{query} ORDER BY 1, 2").to_csv() for query in queries]


def last_change(office):
    with office.workspace.transaction() as connection:
        return find_change(connection, None)


def units(office):
    return office.home.sql("SELECT * FROM units").set_index("unit")


def propose(office, *rows):
    proposals = pd.DataFrame(rows, columns=["unit", "crop", "probability", "contradicts"]).assign(season="")
    proposals["unit_id"] = proposals["unit"].map(units(office)["unit_id"])
    with office.workspace.transaction() as connection:
        add_review(connection, NOW, date(NOW, 8, 3), "a test", "", proposals)

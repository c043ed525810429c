import pytest

from tests.records.office import Office


@pytest.fixture
def office(home):
    return Office(home)


@pytest.fixture
def farm(office):
    office.load_farm()
    return office

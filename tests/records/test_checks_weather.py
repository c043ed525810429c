"""A station is checked against the fetched weather, and against what it replaces."""

import pandas as pd
import pytest

from tests.records.office import NOW, csv, fields
from tests.records.test_corrections import WEATHER, fetch_grid, inputs_on
from yieldops.errors import InputError


@pytest.fixture
def fetched(office):
    office.bring("units", fields("A"), crop="corn", year=NOW)
    fetch_grid(office)
    return office


def station(days, rain):
    return csv(
        WEATHER, (("A", day.date(), 25, 13, rain) for day in pd.date_range("2025-04-01", periods=days))
    )


def test_a_few_weeks_of_rain_in_inches_are_refused(fetched):
    with pytest.raises(InputError, match=r"0\.04 times the rain \(4 mm against 90\).*--allow scale"):
        fetched.bring("weather", station(45, 0.08), columns={"precip_mm": "precip_mm"})


def test_a_dry_spell_at_a_station_leaves_the_rain_of_other_days(fetched):
    assert "too few wet days" in fetched.bring("weather", station(21, 0))
    rain = inputs_on(fetched).weather.groupby("date")["precip_mm"].last()
    assert set(rain["2025-04-01":"2025-04-21"]) == {0}
    assert set(rain[:"2025-03-31"]) == {2}


def test_one_crops_weather_does_not_replace_anothers(office):
    header = "crop_name,adm_id,date,tmin,tmax,prec"
    maize, wheat = "maize,NL11,20200501,8,18,2", "wheat,NL11,20200501,7,17,3"
    office.bring("units", "unit,kind\nNL11,region")
    with pytest.raises(InputError, match='--where "crop_name=maize"'):
        office.bring("weather", f"{header}\n{maize}\n{wheat}")
    office.bring("weather", f"{header}\n{maize}")
    assert "nothing new" in office.bring("weather", f"{header}\n{maize}")
    with pytest.raises(InputError, match=r"this of wheat would replace.*--allow second-crop"):
        office.bring("weather", f"{header}\n{wheat}")
    assert "replaced" in office.bring("weather", f"{header}\n{wheat}", allow=["second-crop"])

"""One real season of 31 fields, replayed week by week."""

import re
from datetime import date, timedelta

import pandas as pd
import pytest

from tests.shared_data import shared
from tests.web.conftest import serving
from tests.web.test_pages import listed, read, words

MID_JUNE = date(2018, 6, 17)
WEEKS = [MID_JUNE + timedelta(weeks=week) for week in range(-17, 10)]


@pytest.fixture(scope="module", params=["with dates", "without dates"])
def season(request, new_home):
    """The home after the replay, and what a user saw in mid-June."""
    home = new_home()
    seasons = pd.read_csv(shared("data/bavaria/seasons.csv"))
    if request.param == "without dates":
        seasons = seasons.drop(columns=["sown_on", "harvested_on"])
    seasons.to_csv(home.path / "seasons.csv", index=False)
    home("import", "units", shared("data/bavaria/units.geojson"))
    home("import", "seasons", "seasons.csv")
    home("import", "weather", shared("data/bavaria/weather.csv"))
    home("import", "scenes", shared("data/bavaria/scenes/items.json"))
    for day in WEEKS:
        assert home.run(day).problems == []
        if day == MID_JUNE:
            alerted, status = home.sql("SELECT unit FROM open_alerts")["unit"], home("status")
    return home, alerted, status


def test_fields_alerted_in_mid_june_go_on_to_yield_less(season):
    _, alerted, _ = season
    yields = pd.read_csv(shared("data/bavaria/yields.csv"))
    flagged = yields["unit"].isin(alerted)
    rest = yields[~flagged].groupby("crop")["yield_t_ha"].mean()

    assert 2 <= len(alerted) <= 10
    assert (yields["yield_t_ha"] / yields["crop"].map(rest))[flagged].mean() <= 0.92


def test_nothing_is_raised_for_snow_or_harvest(season):
    home, _, _ = season
    opened = home.sql("SELECT opened_on FROM alert_history")["opened_on"]
    assert opened.between("2018-04-01", "2018-06-30").all(), opened.tolist()


def test_every_field_is_forecast_with_no_harvests(season):
    home, _, status = season
    forecasts = home.sql("SELECT * FROM forecast_history WHERE as_of = '2018-07-01'").set_index("unit")
    observed = 1000 * pd.read_csv(shared("data/bavaria/yields.csv"), index_col="unit")["yield_t_ha"]
    assert set(forecasts.index) == set(observed.index)
    assert set(forecasts["basis"]) == {"physics"}
    assert ((forecasts["forecast_kg_ha"] - observed) ** 2).mean() ** 0.5 < 0.25 * observed.mean()
    assert "No yield number" not in status


def test_the_map_leads_with_the_alerts_that_stood_in_mid_june(season):
    home, alerted, _ = season
    with serving(home) as site:
        june, august = read(site, "/", week=MID_JUNE), read(site, "/", week=date(2018, 8, 5))
    rows = listed(june)
    assert words(june.h1) == f"{alerted.nunique()} of 31 fields had an alert"
    assert set(list(rows)[: alerted.nunique()]) == set(alerted)
    assert {unit for unit, row in rows.items() if row.select(".finding")} == set(alerted)
    assert all(re.search("Ripening or harvested|Cut green", words(row)) for row in listed(august).values())


def test_a_past_week_has_the_alerts_that_were_open_then_and_no_later_one(season):
    home, _, _ = season
    alerts, days = home.sql("SELECT * FROM alert_history"), pd.date_range("2018-04-29", periods=5, freq="7D")
    assert (alerts["opened_on"] > days[1]).any()
    with serving(home) as site:
        for day in days:
            rows = listed(read(site, "/", week=day.date()))
            shown = [unit for unit, row in rows.items() for _ in row.select(".finding")]
            was_open = (alerts["opened_on"] <= day) & ~(alerts["closed_on"] <= day)
            assert sorted(shown) == sorted(alerts["unit"][was_open])

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.alerts.canopy_replay import replay, score, without_dates
from tests.season.real_fields import field_inputs
from tests.season.tables import calendar, crop_curve, make_inputs, steady_weather
from tests.world import World
from yieldops.alerts.canopy_drift import canopy_verdicts, season_curves

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CORN = calendar("corn", "US")
JULY = date(2024, 7, 28)


def farm(fields=8, years=(2024,), late=0, dates=True, weather=True):
    """Fields sown around 1 May and seen every five days. Field `a` is sown `late` days later in 2024."""
    grown = pd.MultiIndex.from_product([list("abcdefgh")[:fields], years], names=["unit", "year"])
    grown = grown.to_frame(index=False)
    delay = grown.index % 3 + late * ((grown["unit"] == "a") & (grown["year"] == 2024))
    grown["sown_on"] = pd.to_datetime(grown["year"].astype(str) + "-05-01") + pd.to_timedelta(delay, "D")
    seen = grown.merge(pd.DataFrame({"step": range(46)}), how="cross")
    seen["date"] = pd.to_datetime(seen["year"].astype(str) + "-04-03") + pd.to_timedelta(
        seen["step"] * 5, "D"
    )
    ndvi = crop_curve((seen["date"] - seen["sown_on"]).dt.days)
    inputs = make_inputs(
        CORN,
        grown,
        seen[["unit", "date"]].assign(sensor="sentinel-2", clear_fraction=1.0, ndvi=ndvi, evi=ndvi * 0.8),
        steady_weather("2020-01-01", "2024-12-31") if weather else None,
    )
    return inputs if dates else without_dates(inputs)


def dimmed(inputs, first, last="2024-12-31", units="a", ndvi=0.7, evi=0.6):
    seen = inputs.observations.copy()
    seen.loc[seen["unit"].isin(list(units)) & seen["date"].between(first, last), ["ndvi", "evi"]] *= np.array(
        [ndvi, evi]
    )
    return replace(inputs, observations=seen)


def verdict(inputs, day=JULY):
    return canopy_verdicts(inputs, day).loc["a"]


def events(inputs):
    return replay(inputs, 2024, "2024-05-15").dropna(subset="event")[["unit", "event"]].to_numpy().tolist()


def test_a_failing_field_stands_out_from_its_neighbours_at_first_sight():
    verdicts = canopy_verdicts(dimmed(farm(), "2024-07-25"), JULY)
    failing = verdicts.loc["a"]
    assert failing[["verdict", "reference", "series"]].tolist() == ["drift", "neighbours", "ndvi"]
    assert failing[["shortfall", "neighbour_shortfall"]].tolist() == pytest.approx([0.3, 0.3], abs=0.01)
    assert set(verdicts["verdict"].drop("a")) == {"normal"}


@pytest.mark.parametrize(("farms", "is_compared"), [("AAAAA", True), ("AAAAB", False), ("ABBBBB", True)])
def test_a_median_with_another_farms_field_takes_five(farms, is_compared):
    inputs = dimmed(farm(len(farms)), "2024-07-25")
    inputs = replace(inputs, units=inputs.units.assign(farm=list(farms)))
    assert pd.notna(verdict(inputs)["neighbour_shortfall"]) == is_compared
    assert season_curves(inputs, JULY, ["a"])["neighbours"].notna().any() == is_compared


def test_a_drought_shows_against_past_seasons_and_not_against_neighbours():
    found = verdict(dimmed(farm(years=(2021, 2023, 2024)), "2024-07-20", units="abcdefgh"))
    assert found[["verdict", "reference"]].tolist() == ["drift", "own past seasons"]
    assert found[["shortfall", "neighbour_shortfall"]].tolist() == pytest.approx([0.3, 0], abs=0.01)


def test_a_field_that_is_always_behind_its_neighbours_is_news_only_when_it_falls_further():
    inputs = dimmed(farm(years=(2021, 2023, 2024)), "2021-01-01", ndvi=0.85, evi=0.8)
    assert verdict(inputs)["verdict"] == "normal"
    assert verdict(dimmed(inputs, "2024-07-25", ndvi=0.9, evi=0.85))["verdict"] == "drift"


def test_one_dim_scene_over_the_whole_farm_only_waits_for_the_next():
    inputs = dimmed(farm(years=(2021, 2023, 2024)), "2024-07-25", units="abcdefgh")
    assert verdict(inputs)["verdict"] == "watch"


@pytest.mark.parametrize(
    ("ndvi", "evi"),
    [(0.75, 0.98), (0.8, 0.3), (0.02, 0.02)],
    ids=["haze", "shadow", "cloud"],
)
def test_what_the_mask_missed_twice_running_is_not_drift(ndvi, evi):
    assert verdict(dimmed(farm(), "2024-07-20", ndvi=ndvi, evi=evi))["verdict"] != "drift"


def test_without_evi_it_takes_two_views():
    inputs = dimmed(farm(), "2024-07-25")
    inputs = replace(inputs, observations=inputs.observations.drop(columns="evi"))
    assert [verdict(inputs, day)["verdict"] for day in (JULY, date(2024, 8, 4))] == ["watch", "drift"]


@pytest.mark.parametrize(
    ("late", "dates", "weather"), [(30, True, True), (30, False, False), (-20, False, True)]
)
def test_late_or_early_sowing_ripening_and_harvest_raise_nothing(late, dates, weather):
    assert events(farm(years=(2023, 2024), late=late, dates=dates, weather=weather)) == []


def test_a_field_that_never_comes_up_is_found_with_or_without_a_sowing_date():
    for dates in (True, False):
        inputs = farm(dates=dates)
        inputs.observations.loc[inputs.observations["unit"] == "a", ["ndvi", "evi"]] = 0.17, 0.12
        assert verdict(inputs, date(2024, 8, 25))["verdict"] == "drift"


def test_an_alert_holds_near_its_limit_and_then_recovers():
    inputs = dimmed(farm(), "2024-07-01", "2024-07-10")
    inputs = dimmed(inputs, "2024-07-11", "2024-07-28", ndvi=0.962, evi=0.94)
    assert verdict(inputs)["verdict"] == "watch"
    assert events(inputs) == [["a", "opened"], ["a", "recovered"]]


@pytest.mark.parametrize("typed", ["2024-05-10", "2024-07-10"])
def test_a_harvest_date_that_cannot_be_right_does_not_hide_a_weak_canopy(typed):
    inputs = dimmed(farm(), "2024-07-10", ndvi=0.8, evi=0.7)
    inputs.seasons.loc[0, "harvested_on"] = pd.Timestamp(typed)
    assert verdict(inputs, date(2024, 8, 4))["verdict"] == "drift"


def test_an_early_harvest_is_finished_from_its_date():
    inputs = dimmed(farm(), "2024-07-25", ndvi=0.3, evi=0.3)
    inputs.seasons.loc[0, "harvested_on"] = pd.Timestamp("2024-07-25")
    assert verdict(inputs)[["verdict", "reason"]].tolist() == ["finished", "harvested"]
    assert verdict(inputs, date(2024, 7, 24))["verdict"] == "normal"


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        (farm(fields=3), "nothing to compare with"),
        (dimmed(farm(), "2024-07-01", ndvi=np.nan, evi=np.nan), "no clear view for three weeks"),
        (dimmed(farm(), "2024-01-01", ndvi=np.nan, evi=np.nan), "no clear view this season"),
        (make_inputs(CORN, farm().seasons), "no clear view this season"),
        (replace(farm(), units=farm().units.assign(latitude=np.arange(8) + 35.0)), "nothing to compare with"),
        (replace(farm(), units=farm().units.assign(latitude=np.nan)), "nothing to compare with"),
    ],
)
def test_unseen_or_alone_is_unknown_and_says_why(inputs, reason):
    found = verdict(inputs)
    assert found["verdict"] == "unknown"
    assert found["reason"].startswith(reason)
    assert np.isnan(found["shortfall"])


def test_a_year_without_the_crop_has_no_verdicts_or_curves():
    assert canopy_verdicts(farm(), date(2025, 7, 1)).empty
    assert season_curves(farm(), date(2025, 7, 1), ["a"]).empty


def test_a_unit_with_only_leaf_area_is_judged_by_it():
    inputs = dimmed(farm(years=(2022, 2023, 2024)), "2024-07-15", ndvi=0.5)
    seen, own = inputs.observations, inputs.observations["unit"] == "a"
    seen = seen.assign(lai=seen["ndvi"].where(own) * 5, ndvi=seen["ndvi"].mask(own), evi=np.nan)
    verdicts = canopy_verdicts(replace(inputs, observations=seen), JULY)
    assert verdicts.loc[["a", "b"], ["verdict", "series"]].to_numpy().tolist() == [
        ["drift", "lai"],
        ["normal", "ndvi"],
    ]


def test_later_inputs_change_nothing():
    inputs, day = World(seed=2, first_year=2021).inputs("corn"), date(2023, 7, 23)
    tables = {name: getattr(inputs, name) for name in ("observations", "weather")}
    then = replace(
        inputs,
        seasons=inputs.seasons.assign(
            harvested_on=inputs.seasons["harvested_on"].where(lambda d: d < "2023")
        ),
        **{name: table[table["known_on"] <= pd.Timestamp(day)] for name, table in tables.items()},
    )
    verdicts = canopy_verdicts(inputs, day)
    assert verdicts["shortfall"].notna().any()
    pd.testing.assert_frame_equal(verdicts, canopy_verdicts(then, day))


def test_curves_show_the_season_so_far_and_the_normal_to_come():
    inputs = dimmed(farm(years=(2021, 2023, 2024)), "2024-07-10")
    curves = season_curves(inputs, JULY, ["a", "c", "elsewhere"])
    assert set(curves["unit"]) == {"a", "c"}
    curve = curves[curves["unit"] == "a"].set_index("date").drop(columns="unit")
    last = curve.loc["2024-07-27"]
    assert last[["observed", "normal", "neighbours"]].tolist() == pytest.approx([0.61, 0.87, 0.87], abs=0.01)
    assert last["value"] == pytest.approx(0.61, abs=0.04)
    ahead = curve.loc["2024-07-29":]
    assert ahead[["value", "observed", "neighbours"]].isna().all(axis=None)
    assert ahead["normal"].iloc[0] > 0.8 > 0.4 > ahead["normal"].min()


def test_failing_fields_are_found_on_simulated_farms_under_few_clouds():
    total = 0
    for seed in (1, 2):
        world = World(seed=seed, fields=400, first_year=2022, drought=False, cloud_share=0.1)
        failures = world.failures.query("year == 2024 and crop == 'corn'")
        total += score(
            replay(without_dates(world.inputs("corn")), 2024, "2024-06-01", "2024-09-22"), failures
        )
    assert total["within_21_days"] >= 0.8 * total["failing"] > 0
    assert total["false"] < 0.05 * total["fields"]


@pytest.mark.parametrize("dates", [True, False])
def test_bavarian_fields_with_an_alert_go_on_to_yield_less(dates):
    wheat = field_inputs("bavaria", "winter_wheat", dates)
    barley = field_inputs("bavaria", "winter_barley", dates)
    weeks = pd.concat([replay(inputs, 2018, "2018-02-11", "2018-08-12") for inputs in (wheat, barley)])
    alerted = weeks["unit"][weeks["open"] & (weeks["on"] == "2018-06-17")]
    yields = wheat.yields.set_index("unit")["yield_kg_ha"]
    assert 2 <= len(alerted) <= 10
    assert yields[alerted].mean() <= 0.92 * yields.drop(alerted).mean()
    # Nothing in the snow, at ripening or after harvest, and nothing that a clearer view took back.
    opened = weeks[weeks["event"] == "opened"]
    assert opened["on"].between("2018-04-15", "2018-06-17").all()
    assert set(opened["unit"]) == set(alerted)
    assert set(weeks["verdict"][weeks["on"] >= "2018-07-15"]) == {"finished"}


def test_kansas_fields_are_compared_only_with_their_own_crop():
    verdicts = canopy_verdicts(field_inputs("kansas", "corn"), date(2024, 7, 7))
    assert verdicts.loc["osm-1177630014", ["verdict", "reference"]].tolist() == ["normal", "own past seasons"]
    assert verdicts.loc["osm-1423087101", "reason"].startswith("nothing to compare with")


@pytest.mark.parametrize("weather", [True, False])
@pytest.mark.parametrize(("ndvi", "since"), [(-0.3, "2024-07-22"), (0.02, "2024-07-10")])
def test_a_field_wholly_under_water_drifts(ndvi, since, weather):
    flooded = dimmed(farm(weather=weather), since, ndvi=ndvi / 0.85, evi=0)
    assert canopy_verdicts(flooded, JULY).loc["a", ["verdict", "shortfall"]].tolist() == [
        "drift",
        pytest.approx(1, abs=0.03),
    ]


def test_the_same_values_in_a_frost_are_snow():
    covered = dimmed(farm(), "2024-07-20", ndvi=-0.2, evi=0.1)
    frozen = covered.weather.assign(
        tmax_c=covered.weather["tmax_c"].where(covered.weather["date"] < "2024-07-14", -2)
    )
    assert verdict(replace(covered, weather=frozen))["verdict"] != "drift"

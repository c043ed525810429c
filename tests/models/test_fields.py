"""The field model, on a simulated farm."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.season.simulated_fields import AUGUST, NOW, farm_inputs, with_harvests
from tests.season.tables import make_inputs
from yieldops.models.fields.data import FieldData, replayed_sample
from yieldops.models.fields.official import OfficialYields
from yieldops.models.fields.training import Trainer
from yieldops.models.fields.validation import train_fields
from yieldops.models.forecast.confidence import season_state
from yieldops.models.forecast.forecasts import calls_for_alert
from yieldops.models.forecast.training import load_model
from yieldops.season.crops import Crop
from yieldops.season.features import build_panel

FIELD, OTHER = "f000", "f001"


def trainer(inputs, day=AUGUST, official=None):
    return Trainer(FieldData.simulate_seasons(inputs, build_panel(inputs, day), official))


def forecast(inputs, day=AUGUST, official=None, regions=None):
    training = trainer(inputs, day, official)
    model = load_model(training.model(NOW).to_bytes())
    snapshot = training.snapshot(model.fit, NOW, regions)
    return model.predict(snapshot.join(season_state(training.data.panel, snapshot.index)))


def county(inputs, kg_ha, drought=None):
    years = range(NOW - 12, NOW)
    regions = make_inputs(inputs.calendar, pd.DataFrame({"unit": "county", "year": [*years, NOW]}))
    regions = with_harvests(
        regions, {("county", year): kg_ha / (2 if year == drought else 1) for year in years}
    )
    region_of = pd.Series("county", inputs.units.index)
    return OfficialYields(build_panel(regions, AUGUST), region_of, pd.DataFrame())


def width(table):
    return table["high_kg_ha"] - table["low_kg_ha"]


@pytest.mark.parametrize("years", [0, 3])
def test_with_no_harvests_a_thin_field_is_below_normal_and_alerted(years):
    forecasts = forecast(farm_inputs(years=years, peaks={(FIELD, NOW): 0.6}))
    table = forecasts.table
    assert set(table["basis"]) == {"physics"}
    assert table["rests_on"].str.endswith("no field harvests yet").all()
    assert table.at[OTHER, "narrowed_by"] == "your harvests from an earlier season"
    assert table.index[calls_for_alert(table, "field")].tolist() == [FIELD]
    assert forecasts.contributions.loc[FIELD].idxmin() == "canopy"
    assert table.at[FIELD, "forecast_kg_ha"] < 0.88 * table.at[FIELD, "trend_kg_ha"]


def test_a_field_that_is_always_thin_has_a_lower_normal_and_no_alert():
    table = forecast(
        farm_inputs(years=5, peaks={(FIELD, year): 0.65 for year in range(NOW - 5, NOW + 1)})
    ).table
    assert table.at[FIELD, "trend_kg_ha"] < 0.92 * table.at[OTHER, "trend_kg_ha"]
    assert not calls_for_alert(table, "field").any()


@pytest.mark.parametrize("month", [5, 6, 7, 9])
def test_a_normal_canopy_is_forecast_as_normal_all_season(month):
    forecasts = forecast(farm_inputs(fields=2), date(NOW, month, 26))
    assert abs(forecasts.contributions.at[FIELD, "canopy"]) < 0.025 * forecasts.table.at[FIELD, "trend_kg_ha"]


def test_each_harvest_moves_the_forecast_towards_the_truth_and_narrows_it():
    inputs = farm_inputs()
    harvests = [(f"f{number + 1:03}", NOW - 1 - number % 3) for number in range(19)]
    rows = pd.DataFrame(
        forecast(with_harvests(inputs, dict.fromkeys(harvests[:count], 8000))).table.loc[FIELD]
        for count in (0, 1, 2, 3, 19)
    )
    assert (np.diff(rows["forecast_kg_ha"]) < 0).all()
    assert (np.diff(width(rows)) < 0).all()
    assert rows["trend_kg_ha"].iloc[-1] == pytest.approx(8000, rel=0.07)
    assert rows["basis"].iloc[[0, -1]].tolist() == ["physics", "model"]


def test_farms_and_fields_have_levels_of_their_own():
    inputs = farm_inputs(fields=20)
    inputs = replace(inputs, units=inputs.units.assign(parent=["Home"] * 10 + ["Away"] * 10))
    level = pd.Series([12_000] + [10_000] * 9 + [8000] * 10, inputs.units.index)
    known = {(unit, year): level[unit] for unit in level.index[:-1] for year in range(NOW - 3, NOW)}
    normal = forecast(with_harvests(inputs, known)).table["trend_kg_ha"]
    assert normal[FIELD] > 1.05 * normal[OTHER]
    assert normal.iloc[-1] == pytest.approx(8000, rel=0.06)


@pytest.mark.parametrize("kg_ha", [3000, 10_000])
def test_the_level_is_that_of_the_region(kg_ha):
    inputs = farm_inputs()
    table = forecast(inputs, official=county(inputs, kg_ha)).table
    assert set(table["basis"]) == {"regional"}
    assert table.at[FIELD, "trend_kg_ha"] == pytest.approx(kg_ha, rel=0.06)


def test_with_no_imagery_a_field_has_its_regions_season_and_a_regional_drought_is_not_held_against_it():
    inputs = farm_inputs(years=1)
    inputs = replace(inputs, observations=inputs.observations.iloc[:0], weather=inputs.weather.iloc[:0])
    numbers = {"forecast_kg_ha": 9000.0, "trend_kg_ha": 10_000.0, "low_kg_ha": 8000.0, "high_kg_ha": 10_000.0}
    regions = pd.DataFrame(numbers | {"basis": "model"}, ["county"])
    official = county(inputs, 10_000, drought=NOW - 1)
    plain = forecast(inputs, official=official, regions=regions).table.loc[FIELD]
    assert plain["forecast_kg_ha"] == pytest.approx(0.9 * plain["trend_kg_ha"])
    after_drought = forecast(
        with_harvests(inputs, {(FIELD, NOW - 1): 5000}), official=official, regions=regions
    )
    assert after_drought.table.at[FIELD, "trend_kg_ha"] == pytest.approx(plain["trend_kg_ha"], rel=0.01)


def test_harvests_from_before_any_imagery_give_the_level():
    inputs = farm_inputs(years=4)
    inputs = replace(inputs, observations=inputs.observations[inputs.observations["date"].dt.year == NOW])
    known = {(unit, year): 5000 for unit in inputs.units.index for year in range(NOW - 4, NOW)}
    assert forecast(with_harvests(inputs, known)).table.at[FIELD, "trend_kg_ha"] == pytest.approx(
        5000, rel=0.08
    )


def test_nothing_at_all_gives_no_number():
    inputs = farm_inputs(fields=2, years=0)
    training = trainer(replace(inputs, observations=inputs.observations.iloc[:0]))
    assert training.snapshot(training.model(NOW).fit, NOW, None).empty


def test_a_declared_crop_says_that_it_is_generic_and_one_season_of_harvests_finds_its_level():
    inputs = replace(farm_inputs(years=1), crop=Crop())
    assert forecast(inputs).table["caveats"].str.contains("generic grain").all()
    table = forecast(with_harvests(inputs, {(unit, NOW - 1): 45_000 for unit in inputs.units.index})).table
    assert table.at[FIELD, "trend_kg_ha"] == pytest.approx(45_000, rel=0.12)
    assert not table["caveats"].str.contains("generic").any()


def test_one_fit_serves_every_week():
    inputs = farm_inputs()
    inputs = with_harvests(
        inputs,
        {
            (unit, year): 9000 + 300 * (year % 3)
            for unit in inputs.units.index
            for year in range(NOW - 3, NOW)
        },
    )
    june, september = (trainer(inputs, date(NOW, month, 9)).model(NOW).to_bytes() for month in (6, 9))
    assert june == september


def test_validation_starts_at_the_first_harvest_and_never_sees_its_own():
    inputs = farm_inputs(years=2)
    records = [
        train_fields(
            trainer(with_harvests(inputs, {(FIELD, NOW - 2): 9000, (FIELD, NOW - 1): last}))
        ).validation.predictions
        for last in (6000, 12_000)
    ]
    assert records[0]["year"].tolist() == [NOW - 2, NOW - 1]
    pd.testing.assert_series_equal(*(each["forecast_kg_ha"] for each in records))


@pytest.mark.parametrize(("penalty", "learner"), [(0.0, "physics"), (0.3, "physics+xgboost")])
def test_trees_join_once_they_have_earned_it_and_the_drivers_still_add_up(penalty, learner):
    random, inputs = np.random.default_rng(1), farm_inputs(fields=120, years=3, weather_years=0)
    features = inputs.seasons[["unit", "year"]].assign(soil_ph=random.uniform(5, 8, len(inputs.seasons)))
    features["known_on"] = pd.to_datetime(features["year"].astype(str) + "-04-15")
    kg_ha = 10_000 * (
        1 - penalty * (abs(features["soil_ph"] - 6.5) > 0.8) + random.normal(0, 0.03, len(features))
    )
    known = kg_ha.set_axis(pd.MultiIndex.from_frame(features[["unit", "year"]]))[
        features["year"].to_numpy() < NOW
    ]
    inputs = with_harvests(replace(inputs, features=features), known.to_dict())
    assert trainer(inputs).model(NOW).learner == learner
    forecasts = forecast(inputs)
    departure = forecasts.table["forecast_kg_ha"] - forecasts.table["trend_kg_ha"]
    for parts in (forecasts.contributions, forecasts.details):
        np.testing.assert_allclose(parts.sum(axis=1), departure, atol=0.1)


def test_this_seasons_first_harvests_move_the_fields_that_still_stand_and_never_their_own_forecast():
    inputs, october = farm_inputs(years=1), date(NOW, 10, 6)
    before = forecast(inputs, october).table
    cut = with_harvests(
        inputs, {(unit, NOW): 0.7 * before.at[unit, "forecast_kg_ha"] for unit in before.index[1:6]}
    )
    not_yet_known = forecast(cut, october).table
    after = forecast(replace(cut, yields=cut.yields.assign(known_on=pd.Timestamp(NOW, 10, 1))), october).table
    pd.testing.assert_frame_equal(not_yet_known, before)
    assert 0.7 < after.at[FIELD, "forecast_kg_ha"] / before.at[FIELD, "forecast_kg_ha"] < 0.78
    assert after.at[FIELD, "rests_on"].endswith("this season's first harvests")
    assert after.at[OTHER, "forecast_kg_ha"] == before.at[OTHER, "forecast_kg_ha"]


def test_a_large_group_is_tested_on_a_sample_and_learns_from_every_harvest(monkeypatch):
    monkeypatch.setattr("yieldops.models.fields.data.MOST_UNITS", 8)
    inputs = farm_inputs(years=2)
    inputs = with_harvests(
        inputs, {(unit, year): 9000 for unit in inputs.units.index for year in (NOW - 2, NOW - 1)}
    )
    data = trainer(inputs).data
    trained = train_fields(Trainer(replace(data, sample=replayed_sample(data.panel))))
    assert trained.validation.predictions["unit"].nunique() <= 8
    assert trained.model.fit.harvests == 40


@pytest.mark.parametrize("weather_from", [f"{NOW}-01-01", f"{NOW}-07-01", f"{NOW - 1}-01-01"])
def test_a_weather_station_that_is_new_to_one_field_does_not_move_its_normal(weather_from):
    inputs = farm_inputs()
    known = {(unit, year): 9000 for unit in inputs.units.index for year in range(NOW - 3, NOW)}
    units = inputs.units.assign(cell=inputs.units["cell"].where(inputs.units.index == FIELD))
    weather = inputs.weather[inputs.weather["date"] >= weather_from].assign(tmax_c=23.0, tmin_c=12.0)
    table = forecast(with_harvests(replace(inputs, units=units, weather=weather), known)).table
    assert table.at[FIELD, "trend_kg_ha"] == pytest.approx(table.at[OTHER, "trend_kg_ha"], rel=0.02)
    assert table.at[OTHER, "trend_kg_ha"] == pytest.approx(9000, rel=0.03)


def test_harvests_are_the_basis_of_a_field_that_is_unlike_any_harvested():
    inputs = farm_inputs(peaks={(FIELD, NOW): 0.45})
    known = {(unit, year): 9000 for unit in inputs.units.index for year in range(NOW - 3, NOW)}
    assert set(forecast(with_harvests(inputs, known)).table["basis"]) == {"model"}


@pytest.mark.parametrize("seed", range(3))
def test_a_failed_crop_is_forecast_to_fail_even_where_greenness_has_never_mattered(seed):
    random, inputs = np.random.default_rng(seed), farm_inputs()
    seasons = [(unit, year) for unit in inputs.units.index for year in range(NOW - 3, NOW)]
    peaks = dict(zip(seasons, random.normal(0.85, 0.02, len(seasons)), strict=True))
    known = dict(zip(seasons, random.normal(9000, 600, len(seasons)), strict=True))
    inputs = with_harvests(farm_inputs(peaks=peaks | {(FIELD, NOW): 0.25}), known)
    assert forecast(inputs, date(NOW, 9, 1)).table.at[FIELD, "forecast_kg_ha"] < 4500


def test_one_mistyped_first_harvest_moves_the_other_fields_little():
    inputs, october = farm_inputs(years=1), date(NOW, 10, 6)
    before = forecast(inputs, october).table.at[FIELD, "forecast_kg_ha"]
    cut = with_harvests(inputs, {(OTHER, NOW): before / 10})
    after = forecast(replace(cut, yields=cut.yields.assign(known_on=pd.Timestamp(NOW, 10, 1))), october).table
    assert after.at[FIELD, "forecast_kg_ha"] > 0.85 * before
    assert not calls_for_alert(after, "field").any()


def test_a_lone_field_in_its_first_season_is_seen_to_fail():
    table = forecast(farm_inputs(fields=1, years=0, peaks={(FIELD, NOW): 0.45}), date(NOW, 9, 1)).table
    assert calls_for_alert(table, "field").all()
    assert table["caveats"].str.contains("its normal is a guess").all()


def test_a_late_start_in_the_first_season_is_not_taken_for_low_input_farming():
    inputs = farm_inputs(years=0)
    late = replace(
        inputs, observations=inputs.observations.assign(ndvi=inputs.observations["ndvi"].shift(3).bfill())
    )
    in_june, at_harvest = (forecast(late, date(NOW, month, 23)).table["forecast_kg_ha"] for month in (6, 10))
    assert in_june.mean() == pytest.approx(at_harvest.mean(), rel=0.2)


def test_a_lone_harvest_with_a_slipped_decimal_is_not_learned_from():
    assert trainer(with_harvests(farm_inputs(), {(FIELD, NOW - 1): 1100})).model(NOW).fit.harvests == 0


def test_a_large_group_needs_no_harvests_either(monkeypatch):
    monkeypatch.setattr("yieldops.models.fields.data.MOST_UNITS", 8)
    training = trainer(farm_inputs(years=2))
    assert len(training.snapshot(train_fields(training).model.fit, NOW, None)) == 20


def test_a_first_season_has_no_rivals_that_rest_on_earlier_harvests():
    inputs = farm_inputs(fields=2, years=2)
    one, two = (
        train_fields(trainer(with_harvests(inputs, {(FIELD, year): 9000 for year in years}))).validation
        for years in ([NOW - 1], [NOW - 2, NOW - 1])
    )
    assert list(one.scores["baselines"]) == ["trend"]
    assert two.predictions["last_kg_ha"].iloc[-1] == 9000


@pytest.mark.parametrize("day", [date(NOW, 6, 25), date(NOW, 7, 10), date(NOW, 7, 25)])
def test_in_a_first_season_fields_that_are_all_alike_stand_near_their_normal(day):
    inputs = farm_inputs(fields=20, years=0)
    thin = inputs.observations.assign(ndvi=inputs.observations["ndvi"].clip(upper=0.5))
    table = forecast(replace(inputs, observations=thin), day).table
    assert (table["forecast_kg_ha"] / table["trend_kg_ha"]).median() == pytest.approx(1, abs=0.05)

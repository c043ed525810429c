"""A week takes earlier seasons and its model from the cache, and gives what it would without one."""

import os
from datetime import date, timedelta
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from db.engine.connection import execute
from db.queries.inputs.batches import add_batch
from tests.records.office import AUGUST, NOW, YEARS, csv, curve, dry_summer
from yieldops.season.batches import spatial_batches

NEXT_WEEK = AUGUST + timedelta(weeks=1)
NUMBERS = ["forecast_kg_ha", "low_kg_ha", "high_kg_ha", "trend_kg_ha"]


def train_for_next_week(farm):
    from prefect import flow
    from prefect.context import root_settings_context

    from flows.weekly import refresh_forecasts

    with (
        mock.patch.dict(os.environ, farm.home.env),
        mock.patch("tasks.forecast.coming_weeks._coming_days", return_value=[NEXT_WEEK]),
        root_settings_context(),
    ):
        flow(refresh_forecasts)(AUGUST + timedelta(3))


def results(farm, day):
    forecasts = farm.run(day)[NUMBERS]
    shortfall = farm.home.sql("SELECT canopy_shortfall FROM standing ORDER BY unit_id")
    scores = farm.home.sql("SELECT scores FROM model_skill ORDER BY model_id DESC LIMIT 1")
    return forecasts.to_dict(), shortfall.to_json(), scores.iat[0, 0]


def from_scratch(farm, day):
    """The results with no cache, no stored model and no stored forecast to go by."""
    with farm.home.database.transaction() as connection:
        execute(connection, "SET LOCAL session_replication_role = replica")  # Lets a stored model be changed.
        execute(connection, "TRUNCATE pack; UPDATE model SET training_digest = ''")
        add_batch(connection, "events", "test", day)
    return results(farm, day)


def test_a_week_that_was_trained_ahead_reads_no_earlier_season_and_trains_nothing(farm):
    farm.run()
    train_for_next_week(farm)
    with (
        mock.patch("tasks.forecast.fields.train_fields") as train,
        mock.patch("tasks.forecast.fields.build_earlier_seasons") as build,
        mock.patch("db.loaders.groups.read_with_unnamed_years") as read,
    ):
        prepared = farm.run(NEXT_WEEK)[NUMBERS]
    assert not (train.called or build.called or read.called)
    assert len(prepared) == 8
    assert results(farm, NEXT_WEEK) == from_scratch(farm, NEXT_WEEK)


def test_every_change_to_the_past_reaches_the_next_forecast(farm):
    last_year = NOW - 1
    sown = csv("unit,year,sown_on", [("B", last_year, date(last_year, 5, 25))])
    changes = {
        "a corrected image": lambda: farm.bring(
            "observations", csv("unit,date,ndvi", curve("A", last_year, 0.6))
        ),
        "an undo": farm.undo,
        "a sowing date": lambda: farm.bring("seasons", sown, crop="corn"),
        "weather": lambda: farm.bring("weather", dry_summer(*"ABCD")),
    }
    before = results(farm, AUGUST)
    for name, change in changes.items():
        change()
        after = results(farm, AUGUST)
        assert after != before, name
        assert after == from_scratch(farm, AUGUST), name
        before = after


def test_a_large_group_is_forecast_and_checked_in_batches(farm):
    farm.load_farm("IJKLMN", "North", row=400)
    farm.bring("units", "unit,kind,latitude,longitude\n" + "".join(f"{u},field,46,-93\n" for u in "STUVW"))
    farm.bring("seasons", csv("unit,year", ((unit, NOW) for unit in "STUVW")), crop="corn")
    farm.bring("observations", csv("unit,date,ndvi", (row for unit in "STUVW" for row in curve(unit, NOW))))
    farm.bring("observations", csv("unit,date,ndvi", curve("A", NOW, 0.5)))
    with mock.patch("db.loaders.batches.MOST_FIELDS", 8):
        forecasts = farm.run()
    assert forecasts.index.tolist() == list("ABCDEFGHIJKLMNSTUVW")
    assert len(farm.home.sql("SELECT DISTINCT part FROM model")) == 3
    assert "A canopy" in farm.open_alerts()
    # The fields with no harvests are a batch of their own, which learns from the others'.
    assert f"{14 * len(YEARS)} field harvests" in forecasts.at["S", "rests_on"]
    assert farm.total()["forecast_kg_ha"] > 0


@pytest.mark.parametrize("seed", range(20))
def test_batches_hold_each_field_once_and_keep_farms_whole(seed):
    random, most = np.random.default_rng(seed), 200
    farm = random.integers(0, 150, random.integers(1, 1500))
    places = random.uniform((40, -95), (44, -90), (150, 2))[farm] + random.normal(0, 0.01, (len(farm), 2))
    fields = pd.DataFrame(places, columns=["latitude", "longitude"]).assign(farm=farm.astype(str))
    batches = spatial_batches(fields, most)
    assert sorted(np.concatenate(batches)) == list(fields.index)
    assert all(min(most // 3, len(fields)) <= len(batch) <= most for batch in batches)
    assert sum(fields.loc[batch, "farm"].nunique() for batch in batches) == fields["farm"].nunique()

    no_farm = pd.Series(None, fields.index, "str")
    for lacking in (fields.assign(latitude=np.nan, longitude=np.nan), fields.assign(farm=no_farm)):
        batches = spatial_batches(lacking, most)
        assert sorted(np.concatenate(batches)) == list(fields.index)
        assert max(map(len, batches)) <= most

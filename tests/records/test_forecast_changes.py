"""Why a forecast changed since the one before."""

import re
from datetime import date

import numpy as np
import pytest

from db.queries.forecasts.forecast_changes import forecast_changes
from tests.records.office import NOW
from yieldops.season.crops import CROPS
from yieldops.season.forecast_change import Issued, change_text, compare
from yieldops.season.quantities import YieldUnit

TONNES, BUSHELS = (YieldUnit.of(CROPS["corn"], system) for system in ("metric", "us"))
BEFORE = Issued(date(2025, 7, 6), 9800, 10_000, {"water": -300, "canopy": 100}, "model", "physics")


def a_week_on(trend=10_000, basis="model", learner="physics", **drivers):
    drivers = BEFORE.drivers_kg_ha | {name.replace("_", " "): kg_ha for name, kg_ha in drivers.items()}
    return Issued(date(2025, 7, 13), trend + sum(drivers.values()), trend, drivers, basis, learner)


@pytest.mark.parametrize(
    ("now", "text"),
    [
        (a_week_on(), "No change since 6 July."),
        (a_week_on(water=-301), "No change since 6 July."),
        (a_week_on(water=-700, canopy=200), "Down 0.30 t/ha since 6 July: water (-0.40), canopy (+0.10)."),
        (
            a_week_on(water=-400, canopy=200),
            "No change since 6 July, as these cancel out: water (-0.10), canopy (+0.10).",
        ),
        (a_week_on(hail_damage=-2000), "Down 2.00 t/ha since 6 July: reported hail damage (-2.00)."),
        (
            a_week_on(basis="harvested", water=0, canopy=0, the_harvest=500),
            "Up 0.70 t/ha since 6 July: the reported harvest (+0.70).",
        ),
        (
            a_week_on(10_200, learner="mixed"),
            "Up 0.20 t/ha since 6 July: a revised normal yield (+0.20). "
            "Some of this may come from a new model (mixed, in place of physics).",
        ),
    ],
)
def test_the_words(now, text):
    assert change_text(compare(now, BEFORE, "field"), TONNES) == text


def test_a_first_forecast_says_so():
    assert change_text(compare(BEFORE, None, "region"), TONNES) == "This is the season's first forecast."


@pytest.mark.parametrize("shown", [TONNES, BUSHELS])
def test_parts_add_up_as_numbers_and_as_written(shown):
    random = np.random.default_rng(0)
    for _ in range(200):
        drivers = dict(zip("abcde", random.normal(0, 200, 5), strict=True))
        now = a_week_on(random.normal(10_000, 50), **drivers)
        change = compare(now, BEFORE, "region")
        written = re.findall(r"\(([-+][\d.]+)\)", change_text(change, shown))
        moved = now.forecast_kg_ha - BEFORE.forecast_kg_ha

        assert sum(change.parts_kg_ha.values()) == pytest.approx(moved)
        assert sum(map(float, written)) == pytest.approx(float(shown.number(moved)))


def test_damage_and_its_correction_are_named(farm):
    def text(forecasts):
        forecast_id = forecasts.at["A", "forecast_id"]
        with farm.workspace.transaction() as connection:
            return change_text(forecast_changes(connection, [forecast_id])[forecast_id], TONNES)

    farm.run()
    farm.bring("events", f"unit,date,event,damage_pct\nA,{NOW}-08-06,hail,30")
    first = farm.run(date(NOW, 8, 10))
    farm.bring("events", f"unit,date,event,damage_pct\nA,{NOW}-08-06,hail,50")
    second = farm.run(date(NOW, 8, 10))

    was, became = (TONNES.number(each.at["A", "forecast_kg_ha"]) for each in (first, second))
    assert f": reported hail damage (-{became})" in text(second)
    assert text(second).endswith(f"from {was} to {became} t/ha, after an import was corrected or taken back.")
    assert "revised from" not in text(first)
    assert text(second) in farm.home("show", "A")


def test_damage_that_costs_less_than_last_week_does_not_read_as_a_gain():
    change = compare(a_week_on(hail_damage=-1900, water=-800), a_week_on(hail_damage=-2000), "field")
    assert change_text(change, TONNES).endswith("water (-0.50), a smaller loss from hail damage (+0.10).")

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.alerts.situations import TODAY, digest, fields, situation
from yieldops.alerts.messages import render
from yieldops.alerts.notices import unseen_notices
from yieldops.alerts.recipients import Recipient
from yieldops.alerts.track_record import TrackRecord, track_records

HEALTHY = [0.0] * 20


def titles(told):
    return [card.title for card in told.cards]


def test_an_alert_says_all_that_a_reader_needs():
    (card,) = digest(situation(fields([0.25, *HEALTHY]))).cards
    assert card.lead == "Yield forecast 8.25 t/ha, 25% below its normal of 11.00 t/ha."
    assert dict(card.facts) == {
        "At risk": "About 55 t.",
        "Why": "Rain in mid-season (-1.50 t/ha); heat in mid-season (-0.60 t/ha).",
        "Nearby": "25% worse than its neighbours, so look for a local cause.",
        "How sure": "80% chance of ending at least 10% below normal. "
        "Four times in five, the harvest would be 7.25 to 9.25 t/ha (fairly reliable forecast).",
        "Last clear image": "24 Jul, 4 days before this check.",
        "Track record": "Not measured yet: no harvest or scout's report has followed such an alert here.",
    }


def test_us_readers_get_bushels_and_acres():
    told = render.text(digest(situation(fields([0.25, *HEALTHY])), system="us"))
    assert all(words in told for words in ("131.4 bu/ac", "49 ac", "About 2,200 bu"))
    assert "t/ha" not in told


def test_production_at_risk_ranks_above_percent():
    small, large = fields([0.5, *HEALTHY], "small", area_ha=2), fields([0.12, *HEALTHY], "large", area_ha=90)
    assert titles(digest(situation(small, large))) == ["large 0", "small 0"]


def test_a_drought_over_5000_fields_is_one_event_and_a_failing_field_stands_out():
    random = np.random.default_rng(0)
    farms = [fields(random.uniform(0.15, 0.25, 50), f"farm {number}") for number in range(100)]
    farms[7].loc["farm 7 3", "shortfall"] = 0.6
    above = {f"farm {number}": "Story" for number in range(100)}
    told = digest(situation(*farms, fields(HEALTHY, "elsewhere"), above=above))
    assert titles(told) == ["Across Story: 5,000 of 5,000 corn fields", "farm 7 3"]
    assert "stands out" in told.cards[1].badge
    assert len(pd.read_csv(io.BytesIO(told.table_csv))) == 5000


def test_an_event_is_named_for_the_place_that_it_covers():
    told = digest(situation(fields([0.2] * 30, "dry"), fields([0.15, *HEALTHY], "wet")))
    assert titles(told) == ["Across dry: 30 of 30 corn fields", "wet 0"]
    told = digest(situation(fields([0.2] * 30, "east"), fields([0.2] * 30, "west")))
    assert titles(told) == ["Widespread: 60 of 60 corn fields"]


def test_an_event_is_counted_within_the_readers_own_farm():
    everything = situation(fields([0.2] * 30, "other"), fields([0.2] * 10, "west"))
    everything.alerts.loc[everything.alerts["parent"] == "other", "news"] = ""
    told = digest(everything, Recipient(name="west", url="json://127.0.0.1", parents=["west"]))
    assert titles(told) == ["Across west: 10 of 10 corn fields"]
    assert "other" not in render.text(told) + told.table_csv.decode()


def test_scattered_alerts_stay_short_and_none_goes_uncounted():
    told = digest(situation(*(fields([0.2, 0.3, *HEALTHY], f"farm {number}") for number in range(250))))
    (more,) = told.listings
    assert len(told.cards) + len(more.lines) + more.left_out == 500
    assert len(render.html(told)) < 30_000  # Gmail cuts a message at about 100 kB.
    assert len(render.slack(told)) < 7_000


def test_old_alerts_get_one_sentence_unless_dealt_with():
    changes = {"news": ["opened", "", "", ""], "acknowledged": [0, 0, 1, 0], "muted": [0, 0, 0, 1]}
    changes |= {name: np.array(changes[name], bool) for name in ("acknowledged", "muted")}
    told = digest(situation(fields([0.2] * 4 + HEALTHY), earlier_on=TODAY, **changes))
    assert titles(told) == ["home 0"]
    assert told.still_open == "Still open from earlier: 1 field (home 1)."


def test_a_worse_alert_says_what_it_was():
    earlier = {"earlier_shortfall": 0.12, "earlier_on": pd.Timestamp("2024-07-07")}
    (card,) = digest(situation(fields([0.3, *HEALTHY]), news="worsened", **earlier)).cards
    assert card.lead.endswith("It was 12% below on 7 Jul.")


def test_a_mapped_field_says_where_to_walk():
    zone = {
        "kind": "yield",
        "part": "north",
        "ha": 1.14,
        "below_pct": 21,
        "latitude": 48.4,
        "longitude": 11.6,
    }
    (card,) = digest(
        situation(fields([0.3, *HEALTHY]), **{f"zone_{name}": zone[name] for name in zone})
    ).cards
    assert dict(card.facts)["Where"] == (
        "Weakest in the north: 1.1 ha with expected yield 21% below the field as a whole, "
        "at 48.40000, 11.60000."
    )


def test_simulated_data_is_labelled_in_every_format():
    made_up = situation(fields([0.25, *HEALTHY]))
    for simulated in (True, False):
        told = digest(made_up, simulated=simulated)
        forms = (told.subject, render.html(told), render.text(told), render.slack(told))
        assert ["Simulated" in form for form in forms] == [simulated] * 4


def test_a_name_is_no_formula_in_the_spreadsheet():
    told = digest(situation(fields([0.2] * 8, prefix="=1+1")))
    assert pd.read_csv(io.BytesIO(told.table_csv))["name"].str.startswith("'=").all()


@pytest.mark.parametrize(
    ("routing", "wanted"),
    [
        ({}, ["a 0", "a 1", "b 0"]),
        ({"parents": ["Iowa"]}, ["a 0", "a 1"]),
        ({"parents": ["b", "a 1"]}, ["a 1", "b 0"]),
        ({"severity": "serious"}, ["a 1"]),
        ({"crops": ["Soybean"]}, []),
    ],
)
def test_routing(routing, wanted):
    made_up = situation(fields([0.12, 0.3], "a"), fields([0.12], "b"), above={"a": "story", "story": "Iowa"})
    routed = made_up.places.routes(Recipient(name="x", url="json://127.0.0.1", **routing), made_up.alerts)
    assert list(made_up.alerts["unit"][routed]) == wanted


def test_the_track_record_counts_only_harvests_that_can_be_judged():
    outcomes = pd.DataFrame(
        [
            (2022, 8000, 10_000, 7000),
            (2022, 9500, 10_000, np.nan),
            (2023, 7000, np.nan, 9000),
            (2021, 1, np.nan, np.nan),
        ],
        columns=["year", "yield_kg_ha", "trend_kg_ha", "others_kg_ha"],
    )
    records = track_records(outcomes.assign(crop="corn", kind="field", rule="yield", confirmed=None))
    assert records == {("corn", "field", "yield"): TrackRecord(right=2, alerts=3, seasons=2)}
    (card,) = digest(situation(fields([0.25, *HEALTHY]), backtest_precision=0.78), records=records).cards
    assert dict(card.facts)["Track record"] == (
        "Right 2 of 3 times here, in 2 seasons. Right 78% of the time when tried on past seasons."
    )


def test_unseen_fields_get_one_line_per_region():
    growing = pd.concat([fields([0] * 4, farm) for farm in ("a", "b", "c")])
    places = situation(growing, above={"a": "Story", "b": "Story"}).places
    days = [30, 25, 3, 3, 22, 22, 3, 3, 21, 3, 3, 3]
    growing["unseen_since"] = TODAY - pd.to_timedelta(days, "D")
    (notice,) = unseen_notices(growing, places, TODAY.date())
    assert (notice.subject, notice.level) == ("Unseen fields in Story", 2)
    assert notice.text == (
        "4 of 8 fields cannot be fully checked: no clear satellite picture for over three weeks, "
        "at worst since 28 Jun."
    )


def test_the_badge_and_the_sentence_on_neighbours_agree():
    made_up = situation(fields([0.3] * 5))
    forecast = made_up.alerts[:1]
    canopy = forecast.assign(
        rule="canopy", series="ndvi", stage=None, reference="own past seasons", neighbour_shortfall=0.32
    )
    (card,) = digest(replace(made_up, alerts=pd.concat([forecast, canopy], ignore_index=True))).cards
    assert "stands out" in card.badge
    assert (
        dict(card.facts)["Nearby"]
        == "Its greenness is 32% worse than its neighbours, so look for a local cause."
    )


def test_neighbours_are_the_units_nearby_and_not_the_rest_of_the_state():
    counties = fields([0.2] * 10 + [0.0] * 30, "state").assign(longitude=np.arange(40) * 0.5 - 100)
    assert situation(counties).alerts["neighbour_shortfall"][:5].dropna().tolist() == pytest.approx([0] * 4)


@pytest.mark.parametrize(("kind", "usual"), [("field", "normal"), ("region", "trend")])
def test_a_field_is_compared_with_its_normal_and_a_region_with_its_trend(kind, usual):
    (card,) = digest(situation(fields([0.25, *HEALTHY]), kind=kind)).cards
    assert f"below its {usual} of" in card.lead and card.charts[0].normal_label == usual.capitalize()


def test_an_event_adds_up_water_stress_that_began_on_different_days():
    drivers = [[[f"water stress since {day} July", -1000.0]] for day in range(1, 21)]
    (card,) = digest(situation(fields([0.2] * 20), drivers=drivers)).cards
    assert dict(card.facts)["Why"] == "Water stress (-1.00 t/ha)."

from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.alerts.canopy_replay import no_alerts
from yieldops.alerts.lifecycle import advance

START = date(2024, 6, 2)


def verdicts(verdict, shortfall):
    return pd.DataFrame({"verdict": [verdict], "shortfall": [shortfall]}, index=["north"])


def story(*checks, days=7):
    """The event, or "", after each check of one field."""
    state, told = no_alerts(), []
    for number, check in enumerate(checks):
        step = advance(state, verdicts(*check), START + timedelta(days * number))
        state = step.open
        told.append("".join(step.events["event"] + " " + step.events["severity"]))
    return told


def test_an_alert_opens_worsens_and_recovers():
    assert story(
        ("watch", 0.07), ("drift", 0.12), ("drift", 0.14), ("drift", 0.25), ("normal", 0.01), ("normal", 0.0)
    ) == ["", "opened warning", "", "worsened serious", "", "recovered warning"]


def test_a_larger_shortfall_is_never_less_severe():
    state = no_alerts()
    for week, (shortfall, severity) in enumerate([(0.33, "serious"), (0.36, "critical"), (0.21, "serious")]):
        state = advance(state, verdicts("drift", shortfall), START + timedelta(weeks=week)).open
        assert state["severity"].tolist() == [severity]


@pytest.mark.parametrize("low", [("watch", 0.08), ("normal", 0.02), ("unknown", None)])
def test_a_field_that_wavers_is_told_once(low):
    assert story(*[("drift", 0.12), low] * 5) == ["opened warning"] + [""] * 9


def test_wavering_around_a_severity_is_not_news():
    assert story(*[("drift", 0.19), ("drift", 0.21)] * 3) == ["opened warning"] + [""] * 5


def test_a_critical_field_can_still_worsen():
    assert story(("drift", 0.4), ("drift", 0.5), ("drift", 0.6)) == [
        "opened critical",
        "",
        "worsened critical",
    ]


def test_an_unseen_field_never_recovers():
    assert story(("drift", 0.12), ("normal", 0.0), *[("unknown", None)] * 4) == ["opened warning"] + [""] * 5


def test_a_field_missing_from_the_verdicts_stays_open():
    opened = advance(no_alerts(), verdicts("drift", 0.12), START).open
    step = advance(opened, verdicts("normal", 0.0).iloc[:0], START + timedelta(30))
    assert step.events.empty
    assert list(step.open.index) == ["north"]


def test_daily_runs_do_not_hurry_a_recovery():
    assert story(("drift", 0.12), *[("normal", 0.0)] * 8, days=1)[1:] == [""] * 7 + ["recovered warning"]


def test_ripening_closes_without_a_recovery():
    assert story(("drift", 0.12), ("finished", None), ("finished", None)) == [
        "opened warning",
        "closed warning",
        "",
    ]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["drift", "watch", "normal", "unknown", "finished"]), st.floats(0, 1)),
        min_size=1,
        max_size=6,
    )
)
def test_a_repeated_check_changes_nothing(checks):
    state = no_alerts()
    for week, check in enumerate(checks):
        day = START + timedelta(weeks=week)
        state = advance(state, verdicts(*check), day).open
        again = advance(state, verdicts(*check), day)
        assert again.events.empty
        pd.testing.assert_frame_equal(again.open, state)

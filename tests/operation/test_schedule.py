from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yieldops.config.schedule import Attempt, Schedule, is_due

NOON = datetime(2026, 7, 6, 12, tzinfo=UTC)


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["America/Chicago", "Pacific/Auckland", "Asia/Kolkata"]),
)
def test_the_run_is_due_on_the_users_weekday_and_hour(now, zone):
    due = Schedule(weekday="Sunday", at="6:30", timezone=zone).last_due(now)
    assert f"{due:%A %H:%M} {due.tzinfo}" == f"Sunday 06:30 {zone}"
    assert timedelta(0) <= now - due <= timedelta(weeks=1, hours=1)


def test_cron_counts_days_from_sunday():
    assert Schedule(weekday="monday").cron() == "0 5 * * 1"
    assert Schedule(weekday="friday", at="17:30").cron(days_later=3) == "30 17 * * 1"


@pytest.mark.parametrize(
    ("outcomes", "hours_since", "due"),
    [
        ([], 0, True),
        (["clean"], 100, False),
        (["killed"], 0, True),
        (["killed"] * 4, 7, False),
        (["problems"], 0.5, False),
        (["problems"], 1, True),
        (["problems"] * 3, 3, False),
        (["problems"] * 3, 4, True),
    ],
)
def test_failed_runs_are_retried_ever_more_slowly(outcomes, hours_since, due):
    attempts = [Attempt(NOON, outcome != "killed", outcome == "clean") for outcome in outcomes]
    assert is_due(attempts, NOON + timedelta(hours=hours_since)) == due


def test_a_time_that_the_clocks_skip_is_due_an_hour_later_and_not_before():
    schedule = Schedule(weekday="sunday", at="02:30", timezone="America/Chicago")
    early, late = (datetime(2021, 3, 14, 3, minute, tzinfo=schedule.timezone) for minute in (25, 30))

    assert [schedule.last_due(now).day for now in (early, late)] == [7, 14]
    assert [schedule.last_daily(now).day for now in (early, late)] == [13, 14]

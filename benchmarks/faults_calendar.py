"""`yieldops serve` across New Year and a change to summer time: `python -m benchmarks.faults_calendar`.

The farm is simulated, and its wheat stands from November to March. It needs libfaketime.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.operation.live import FAKETIME, Live, live
from tests.world import World
from tests.world_services import serve

ZONE = ZoneInfo("America/Chicago")
SCHEDULE = f'[schedule]\nweekday = "sunday"\nat = "02:30"\ntimezone = "{ZONE.key}"\n'
WORLD = World(where="Punjab", fields=8, first_year=2019, last_year=2021, failing_share=0.4, parcel_m=250)
HEALTH_CHECK_WITHIN = timedelta(minutes=55)


def sunday(year: int, month: int, day: int) -> datetime:
    return datetime(year, month, day, 2, 30, tzinfo=ZONE)


def cross_new_year(served: Live) -> None:
    """3 January 2021 is in week 53 of 2020."""
    for due in (sunday(2021, 1, 3), sunday(2021, 1, 10)):
        with _one_run(served, due):
            served.go_to_next("this-week", due)


def cross_into_summer_time(served: Live) -> None:
    """After eight weeks asleep. The clocks skip 02:30 on 14 March, which thus stands for 03:30."""
    woken, skipped = sunday(2021, 3, 8), sunday(2021, 3, 14).astimezone(UTC).astimezone(ZONE)
    with _one_run(served, woken):
        served.go_to(woken)
        served.go_to_next("health", woken + HEALTH_CHECK_WITHIN)
    with _one_run(served, skipped):
        served.go_to(skipped.astimezone(UTC) - timedelta(minutes=15))
        served.go_to_next("health", skipped - timedelta(minutes=5))
        served.go_to(skipped)
    with _one_run(served, due := sunday(2021, 3, 21)):
        served.go_to_next("this-week", due)


@contextmanager
def _one_run(served: Live, due: datetime) -> Iterator[None]:
    """The block has one clean run, in time, whose week the map then shows."""
    before = len(served.runs())
    yield
    runs = served.runs()[before:]
    assert len(runs) == 1, f"{due}: {runs[['as_of', 'started_at', 'problems']]}"
    run = runs.iloc[0]
    late = run["started_at"] - due
    assert run["as_of"].date() == due.date() and not len(run["problems"]), run
    assert timedelta(0) <= late < HEALTH_CHECK_WITHIN + timedelta(minutes=10), run
    assert served.week_shown() == f"Latest week {due.day} {due:%b %Y}", served.week_shown()
    print(f"Due {due:%Y-%m-%d %H:%M %Z}: one run, {late.total_seconds():.0f} s later")


def main() -> None:
    if not FAKETIME:
        raise SystemExit("Crossing New Year and summer time needs libfaketime: apt-get install faketime")
    start, settings = sunday(2020, 12, 27) + timedelta(minutes=11), SCHEDULE + WORLD.calendars_toml
    with serve(WORLD) as services, live(WORLD, services, start, settings) as served:
        cross_new_year(served)
        cross_into_summer_time(served)
        years = served.home.query("SELECT DISTINCT year FROM forecast_history")["year"].tolist()
        assert years == [2021], years
    print("Each week had one run, and the season kept its harvest year.")


if __name__ == "__main__":
    main()

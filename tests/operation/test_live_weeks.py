"""Weeks that `yieldops serve` made by itself, as the map shows them afterwards."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.operation import edits
from tests.operation.live import FAKETIME, live
from tests.operation.processes import wait_for
from tests.web.names import PASSWORD
from tests.web.setting_up import words
from tests.world_services import serve
from yieldops.demo.simulation.world import World

WORLD = World(fields=8, first_year=2022, last_year=2024, revisit_days=14, failing_share=0.4, parcel_m=250)
# Monday morning there is still Sunday in UTC.
SCHEDULE = '[schedule]\nweekday = "monday"\nat = "05:00"\ntimezone = "Australia/Perth"\n'
FIRST = datetime(2024, 7, 15, 5, tzinfo=ZoneInfo("Australia/Perth"))
SECOND = FIRST + timedelta(weeks=1)

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FAKETIME, reason="libfaketime is not installed")]


def rows_of(page):
    """By field: its crop, its forecast and how many alerts it has."""
    return {
        row["data-unit"]: (
            row.select(".line")[1].get_text(" ", strip=True),
            len(row.select(".finding")),
        )
        for row in page.select("li[data-unit]")
    }


def test_the_map_keeps_each_week_of_a_live_schedule_as_it_stood():
    with serve(WORLD) as services, live(WORLD, services, FIRST + timedelta(minutes=41), SCHEDULE) as served:
        site, first = served.site, rows_of(served.the_map())
        assert served.week_shown() == "Latest week 15 Jul 2024"
        assert len(first) == WORLD.fields and any(alerts for _, alerts in first.values())

        edits.add_editor(served.home)
        site.post("/login", data={"name": edits.EDITOR, "password": PASSWORD})
        path, form = edits.change_crop(served.home, FIRST)
        assert site.post(path, **form).status_code == 303
        assert "do not yet allow for 1 change" in words(site.get("/status"))
        served.go_to_next("retraining", FIRST + timedelta(days=3))
        assert served.week_shown() == "Latest week 15 Jul 2024"
        served.go_to_next("this-week", SECOND)

        second, changed = served.the_map(), form["data"]
        earlier = second.select_one("#earlier")["href"]
        assert served.week_shown() == "Latest week 22 Jul 2024"
        assert rows_of(second)[changed["id"]][0].startswith(changed["crop"])
        assert served.week_shown(earlier) == "As it stood 15 Jul 2024"
        assert rows_of(served.the_map(earlier)) == first

        sent = len(services.mail.emails)
        assert site.post("/status/run").status_code == 303
        wait_for(lambda: "The last run is done" in words(site.get("/status")), served.log)
        assert served.runs()["requested_by"].fillna("").tolist() == ["", "", edits.EDITOR]
        assert rows_of(served.the_map()) == rows_of(second) and len(services.mail.emails) == sent

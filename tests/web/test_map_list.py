"""The map's list, on a small farm whose forecasts each test dictates."""

from datetime import date, timedelta
from types import SimpleNamespace

import pandas as pd
import pytest

from db.engine.connection import execute
from db.queries.forecasts.season_status import archive_week
from tests.alerts.farm import Farm, sunday
from tests.web.conftest import serving
from tests.web.test_pages import listed, read, words
from yieldops.alerts.findings import Reading, findings
from yieldops.web.places import Places

FIRST, SECOND = sunday(8), sunday(8) + timedelta(6)


def run(farm, day, forecast_day=None, **shortfalls):
    """A finished run. It may first make the forecasts of an earlier `forecast_day` again."""
    report = farm.run(forecast_day or day, send=False, **shortfalls)
    if forecast_day:
        farm.execute("UPDATE run SET as_of = :day WHERE finished_at IS NULL", day=day)
        farm.run(day, send=False)
    with farm.home.database.transaction() as connection:
        archive_week(connection, day)
        execute(connection, "UPDATE issue SET digest = 'dictated'")
        execute(connection, "UPDATE run SET finished_at = now() WHERE finished_at IS NULL")
    return report


def add_bare_field(farm):
    farm.execute("INSERT INTO unit (key, kind) VALUES ('bare', 'field')")
    farm.execute(
        "INSERT INTO batch (kind, source, first_known_on, scene_ids) VALUES ('units', '', now(), '{}')"
    )


@pytest.fixture
def small(home):
    """The farm, and a client of its site."""
    farm = Farm(home)
    with serving(home) as site:
        yield farm, site


def press(site, part, label):
    """Submit the form whose button begins with `label`, and give the page that it leads to."""
    form = next(form for form in part.select("form.review") if words(form).startswith(label))
    return read(site, site.post(form["action"]).headers["location"])


def test_each_order_shows_the_figure_that_it_sorts_by_and_an_alert_its_cause(small):
    farm, site = small
    run(farm, FIRST, north=0.22, south=-0.05, river=0.4)

    def figures(sort):
        return [words(row.select_one(".figure")) for row in listed(read(site, "/", sort=sort)).values()]

    assert figures("worst") == ["yield −40%", "yield −22%", "yield +5%"]
    assert figures("risk") == ["80 t at risk", "44 t at risk", "10 t above normal"]
    page = read(site, "/", alerts=True)
    assert list(listed(page)) == ["river", "north"] and words(page.h1) == "2 fields need a visit"
    assert "critical Yield heading 40% below normal, mainly from dry spells." in words(listed(page)["river"])


def test_a_past_day_stays_as_it_stood_and_marks_what_was_revised(small):
    farm, site = small
    run(farm, FIRST, north=0.02)
    add_bare_field(farm)
    farm.execute("INSERT INTO unit (key, kind, retired_on) VALUES ('sold', 'field', :day)", day=SECOND)
    run(farm, SECOND, FIRST, north=0.4)

    then = read(site, "/", week=FIRST)
    assert words(then.h1) == "No alert among 3 fields"
    assert "9.80 t/ha" in words(listed(then)["north"])
    assert [words(tag) for tag in then.select(".revised")] == ["later revised to 6.00 t/ha"]
    unit = read(site, listed(then)["north"].a["href"])
    assert "9.80" in words(unit.dl) and "later revised to 6.00 t/ha" in words(unit.select_one(".heading"))
    assert "6.00 t/ha" in words(listed(read(site, then.select_one("#revised")["href"]))["north"])
    assert words(read(site, then.select_one("#later")["href"]).h1) == "1 of 4 fields needs a visit"
    assert words(read(site, "/", week=SECOND).h1) == "1 of 4 fields had an alert"


def test_a_bookmark_follows_the_season_and_an_old_one_says_that_it_is_old(small):
    farm, site = small
    farm.run(date(2023, 12, 31), send=False)
    farm.execute("UPDATE run SET live = true")
    (said,) = run(farm, sunday(8, 2023), north=0.4).done
    assert "1 opened; their season has since ended" in said
    replayed = read(site, "/")
    assert words(replayed.h1) == "1 of 3 fields had an alert" and "Latest week" not in words(replayed)
    assert "That season has since ended, and its alerts with it." in words(replayed)
    for page in (replayed, read(site, listed(replayed)["north"].a["href"])):
        assert "ended with the season" in words(page.select_one(".finding")) and not page.select(".review")

    farm.execute(
        "INSERT INTO standing_week (year, week, as_of, judged) VALUES (2024, :day, :day, false)",
        day=date(2024, 4, 22),
    )
    farm.run(date(2024, 4, 22), send=False)
    assert "22 Apr 2024" in words(read(site, "/").select_one("#weeks"))  # Though it has no forecast yet.
    run(farm, FIRST, south=0.4)

    now, old = read(site, "/", farm="Home farm"), read(site, "/", farm="Home farm", year=2023)
    assert next(iter(listed(now))) == "south" and now.select_one("#year [selected]") is None
    assert "Latest week" not in words(old) and "last check of the 2023 season" in words(old)
    assert words(old.h1) == "1 of 2 fields had an alert"
    assert old.select_one(".note a")["href"] == "/?farm=Home+farm"


def test_acknowledging_and_muting_show_in_the_list_and_are_undone_there(small):
    farm, site = small
    run(farm, FIRST, north=0.4, south=0.3)
    farm.execute(
        """
        INSERT INTO alert (unit_id, crop, year, season, rule, clock_id, opened_on, checked_on, state,
            severity, verdict, announced_shortfall, shortfall, value, expected, weight, reference, series)
        SELECT unit_id, crop, year, season, 'canopy', clock_id, opened_on, checked_on, state, severity,
            verdict, 0.1, 0.1, 0.7, 0.8, weight, 'neighbours', 'ndvi' FROM alert WHERE shortfall > 0.35;
        INSERT INTO alert_event (alert_id, as_of, event, severity, shortfall)
        SELECT id, opened_on, 'opened', severity, shortfall FROM alert WHERE rule = 'canopy'
        """
    )
    page = press(site, listed(read(site, "/", farm="Home farm"))["north"], "Acknowledge the canopy")
    assert [bool(each.select("span.tag:nth-of-type(2)")) for each in page.select("li .finding")] == [0, 1, 0]
    page = press(site, page, "Undo")
    assert "acknowledged" not in words(page)

    page = press(site, page.select_one(".summary"), "Mute")
    assert all("Nothing is sent about Home farm until" in words(row) for row in listed(page).values())
    assert "muted" not in words(listed(read(site, "/"))["river"])
    page = press(site, listed(page)["south"], "Unmute Home farm")
    assert "muted" not in words(page)

    unit = press(site, read(site, listed(page)["south"].a["href"]), "Mute")
    back = read(site, unit.select_one(".heading a")["href"])
    assert {key: "muted" in words(row) for key, row in listed(back).items()} == {"north": 0, "south": 1}
    assert site.post("/unit/unmute?id=south&next=//elsewhere").headers["location"] == "/unit?id=south#alerts"
    assert farm.home.sql("SELECT * FROM alert_mute").empty


def test_a_viewer_sees_no_buttons_and_an_editor_is_told_where_to_give_a_crop(small, log_in):
    farm, site = small
    add_bare_field(farm)
    run(farm, FIRST, north=0.4)

    assert not read(log_in(farm.home, site, "viewer"), "/").select(".review")
    page = read(log_in(farm.home, site, "editor"), "/")
    assert words(page.select_one("#gaps li")) == "1 field: no crop is recorded for this season. Set the crops"
    assert "No crop is recorded" in words(listed(page)["bare"]) and "yieldops " not in words(page)
    assert "bare" in words(read(site, "/status").select_one("#records"))
    farm.execute("UPDATE unit SET retired_on = current_date WHERE key = 'bare'")
    assert "bare" not in words(read(site, "/status").select_one("#records"))


def test_a_fields_page_leads_an_editor_to_its_forms(small, log_in):
    farm, site = small
    run(farm, FIRST, north=0.4)
    editor = log_in(farm.home, site, "editor")

    links = read(editor, "/unit", id="north").select(".cards > .actions a")
    assert len(links) == 4 and all(
        "north" in words(read(editor, link["href"]).main).lower() for link in links
    )
    assert not read(site, "/unit", id="north").select(".cards > .actions")
    assert "yieldops " not in words(read(editor, "/unit", id="north").select_one("#lineage"))


@pytest.fixture(scope="module")
def places():
    rows = [
        (1, "IA", "IA", "region", None, None),
        (2, "IL", "IL", "region", None, None),
        (3, "19183", "Washington", "region", 1, None),
        (4, "17189", "Washington", "region", 2, None),
        (5, "a", "Farm 2", "farm", None, None),
        (6, "b", "Field 10", "field", 3, 5),
        (7, "c", "field 2", "field", 3, 5),
        (8, "d", "Mühlacker", "field", None, None),
        (9, "e", "Muehlacker Süd", "field", None, None),
    ]
    columns = ["unit_id", "unit", "name", "kind", "parent_id", "farm_id"]
    return Places(pd.DataFrame(rows, columns=columns).set_index("unit_id"))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("farm 2", [5, 6, 7]),
        ("Iowa", [1, 3, 6, 7]),
        ("washington illinois", [4]),
        ("iowa field 2", [6, 7]),
        ("muhl", [8, 9]),
        ("MÜHL", [8, 9]),
        ("sud", [9]),
        ("(.*", []),
    ],
)
def test_search_finds_units_by_their_own_name_or_that_of_a_place_around_them(places, text, found):
    assert sorted(places.search(text)) == found


def test_names_are_in_natural_order_and_namesakes_have_their_state(places):
    assert places.name_order[7] < places.name_order[6]
    assert places.table.loc[[3, 4], "name"].tolist() == ["Washington, Iowa", "Washington, Illinois"]


@pytest.mark.parametrize(
    ("canopy", "now", "severity", "text"),
    [
        ("drift", 0.25, "serious", "25% less green than its neighbours."),
        ("unknown", None, "critical", "40% less green than its neighbours when last compared."),
        ("normal", 0.01, "warning", "It was less green, and has caught up. The alert ends if that holds."),
    ],
)
def test_a_canopy_alert_is_as_severe_as_its_words(canopy, now, severity, text):
    alert = SimpleNamespace(crop="corn", season="", rule="canopy", reference="neighbours", series="ndvi")
    alert.shortfall = 0.4
    (found,) = findings(Reading("field", "corn", "", None, canopy, now), [alert], None)
    assert (found.severity, found.text) == (severity, text)

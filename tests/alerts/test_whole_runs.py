"""What alerts, reports and `status` say must not depend on when runs happened or on what else failed."""

import re
from datetime import date, timedelta

import numpy as np
import pytest

from tests.records.office import AUGUST, CALENDARS, NOW, YEARS, Office, csv, curve, fields, vigour
from yieldops.config.provenance import code_version
from yieldops.models.fields.validation import train_fields
from yieldops.web.report import outlook

WEEKS = [AUGUST + timedelta(weeks=n) for n in range(-4, 2)]
EARLY_CHECKPOINT = CALENDARS.replace("[31]", "[27]")


def text_of(page):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def test_one_late_run_leaves_open_what_weekly_runs_would(new_home):
    """Each field dips for some weeks of July. By the last run, most are only a little low."""
    weekly, once = Office(new_home()), Office(new_home())
    dips = {"A": (185, 215, 0.89), "B": (175, 195, 1.0), "C": (195, 240, 0.6), "D": (185, 205, 0.93)}
    rows = [
        (unit, day, low if start <= day.timetuple().tm_yday <= end else later)
        for unit, (start, end, share) in dips.items()
        for (_, day, low), (_, _, later) in zip(curve(unit, NOW, 0.6), curve(unit, NOW, share), strict=True)
        if day.timetuple().tm_yday >= start
    ]
    for office in (weekly, once):
        office.home.configure(EARLY_CHECKPOINT)
        office.load_farm()
        office.bring("observations", csv("unit,date,ndvi", rows))
    for week in WEEKS:
        weekly.run(week)
    once.run(WEEKS[-1])

    query = "SELECT unit, rule, severity, verdict, round(percent_below) FROM open_alerts ORDER BY 1, 2"
    expected = weekly.home.sql(query)
    assert set(expected["rule"]) == {"canopy", "yield"}
    assert (expected["verdict"] != "drift").any()
    assert once.home.sql(query).equals(expected)


def test_a_late_image_that_clears_a_field_withdraws_its_alert(farm, mail):
    farm.home.configure(CALENDARS + f'[[recipients]]\nname = "office"\nurl = "{mail.url}"')
    farm.bring("observations", csv("unit,date,ndvi", curve("A", NOW, 0.5)))
    farm.run(send=True)
    assert "A canopy" in farm.open_alerts()
    farm.bring("observations", csv("unit,date,ndvi", curve("A", NOW)))
    farm.run(send=True)
    assert farm.open_alerts() == []
    assert "rested on data that has since been corrected" in mail.emails[-1].get_body("plain").get_content()


def test_a_replay_after_a_live_run_leaves_today_as_it_is(farm):
    farm.bring("observations", csv("unit,date,ndvi", curve("A", NOW, 0.5)))
    farm.home.run()

    def today():
        shown = farm.home("status") + farm.home("show", "A")
        return re.findall(r"Last run: as of \S+|Canopy: .*|As of .*:|Open alerts.*", shown), farm.home(
            "alerts", "list"
        )

    before = today()
    farm.run()
    assert today() == before
    assert farm.home.sql("SELECT DISTINCT state FROM alert_history")["state"].tolist() == ["closed"]


def test_a_numerical_error_in_one_crop_holds_back_nothing_else(farm, monkeypatch):
    def train(trainer):
        if trainer.data.panel.calendar.crop == "corn":
            raise np.linalg.LinAlgError("secret")
        return train_fields(trainer)

    farm.bring("units", fields("ST", row=1), crop="soybean", year=NOW)
    farm.bring(
        "yields",
        csv("unit,year,yield_t_ha", ((u, y, 4 * vigour(u, y)) for u in "ST" for y in YEARS)),
        crop="soybean",
    )
    farm.bring("observations", csv("unit,date,ndvi", curve("A", NOW, 0.5)))
    monkeypatch.setattr("tasks.forecast.fields.train_fields", train)

    (problem,) = farm.home.run(AUGUST).problems
    assert "corn fields: YieldOps met a fault of its own (LinAlgError)" in problem
    assert "secret" not in problem
    assert farm.forecasts().index.tolist() == ["S", "T"]
    assert farm.open_alerts() == ["A canopy"]
    assert (
        "the forecast failed"
        in farm.home.sql("SELECT min(why_no_forecast) FROM standing WHERE crop = 'corn'").iat[0, 0]
    )


def test_a_missing_usda_key_makes_no_model_provisional(farm):
    with farm.workspace.transaction() as connection:
        connection.exec_driver_sql(
            "INSERT INTO official_feed (source, area, crop) VALUES ('usda', 'IA', 'corn')"
        )
    with (farm.home.path / "yieldops.toml").open("a") as config:
        config.write("\n[usda]\nbulk = false\n")
    assert "USDA's figures are not being refreshed" in farm.home.run(AUGUST).problems[0]
    assert farm.home.sql("SELECT provisional FROM model")["provisional"].tolist() == [False]
    assert farm.home.sql("SELECT last_batch_id FROM alert_clock").notna().all(axis=None)


def test_taking_back_a_leak_retires_its_model_and_scores(farm):
    noise = np.random.default_rng(0)

    def features(name, value):
        rows = (
            (unit, year, f"{year}-07-01", value(unit, year)) for unit in "ABCDEFGH" for year in (*YEARS, NOW)
        )
        return csv(f"unit,year,known_on,{name}", rows)

    honest = farm.run()["forecast_kg_ha"]
    farm.bring(
        "features", features("hint", lambda *season: vigour(*season) + noise.normal(0, 0.012)), crop="corn"
    )
    farm.run()
    leaky = farm.home.sql("SELECT max(id) FROM model").iat[0, 0]
    farm.home("models", "pin", leaky)

    assert f"unpinned the models {leaky}" in farm.bring(
        "features", features("one", lambda *_: 1), crop="corn", replace=True
    )
    assert farm.run()["forecast_kg_ha"].tolist() == pytest.approx(honest.tolist(), rel=0.01)
    assert farm.home.sql("SELECT model_id FROM model_skill WHERE promoted")["model_id"].tolist() == [
        leaky + 1
    ]
    assert "is retired" in farm.home("models", "pin", leaky, code=2)


def test_the_code_version_names_the_release_and_its_source():
    assert re.fullmatch(r"[\d.]+\+[0-9a-f]{12}", code_version())


def test_a_report_adds_up_its_fields_leaves_none_out_and_leads_with_alerts(farm):
    farm.bring("units", fields("XY", row=1), farm="Home", crop="corn", year=NOW)
    farm.bring("units", fields("Z", row=2), crop="corn", year=NOW)
    farm.bring("units", "unit,kind,lat,lon\nStory,region,41,-93\nBoone,region,41,-94")
    history = [
        (unit, year, 10 + year % 2, area)
        for unit, area in (("Z", ""), ("Story", 900), ("Boone", ""))
        for year in YEARS
    ]
    farm.bring("yields", csv("unit,year,yield_t_ha,harvested_ha", history), crop="corn")
    farm.bring("observations", csv("unit,date,ndvi", curve("X", NOW, 0.8)))
    forecasts = farm.run()
    tonnes = forecasts["production_t"]

    report = text_of(outlook(farm.workspace, None, None, None))
    assert re.search(rf"Home corn all 10 fields .*? {tonnes[list('ABCDEFGHXY')].sum():,.0f} t", report)
    assert re.search(rf"\(no farm or region\) corn all 1 field .*? {tonnes['Z']:,.0f} t", report)
    assert re.search(rf"\(all\) corn all 11 fields.*? {tonnes[list('ABCDEFGHXYZ')].sum():,.0f} t", report)
    assert re.search(rf"\(all\) corn 1 of 2 regions .*? {tonnes['Story']:,.0f} t", report)
    assert {alert.split()[0] for alert in farm.open_alerts()} == {"X"}
    assert re.search("Look at th(is|ese) first X corn", report)


def test_fields_without_this_seasons_crop_are_promised_nothing(home):
    (home.path / "fields.csv").write_text(fields("AB"))
    assert "no canopy alert either" in home("import", "units", "fields.csv")
    told = home("import", "units", "fields.csv", "--crop", "corn", "--year", date.today().year - 6)
    assert f"the last one known is of {date.today().year - 6}" in told


def test_a_replay_of_an_earlier_season_stays_out_of_the_next_digest(farm, mail):
    farm.home.configure(CALENDARS + f'[[recipients]]\nname = "office"\nurl = "{mail.url}"')
    farm.bring("observations", csv("unit,date,ndvi", [*curve("A", NOW, 0.5), *curve("G", NOW - 1, 0.5)]))
    farm.run()
    farm.run(AUGUST - timedelta(weeks=52))
    assert "G canopy" in farm.open_alerts()
    previewed = farm.home("alerts", "preview")
    farm.run(send=True)
    for told in (previewed, mail.emails[-1].get_body("plain").get_content()):
        assert "less green than" in told
        assert not re.search(r"\bG\b", told)

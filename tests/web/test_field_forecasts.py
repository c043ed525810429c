"""What the field model says beyond a number, wherever users meet it."""

from types import SimpleNamespace

import pandas as pd
import pytest

from db.admin.reader_role import reader_url
from db.engine.connection import Database, scalar
from db.services import outbox
from tests.web.conftest import serving
from tests.web.names import EARLIER, LATEST, MAPPED, NEW_FIELD, UNSEEN
from tests.web.test_api import items
from tests.web.test_pages import listed, read, words
from yieldops.alerts.messages import render
from yieldops.alerts.recipients import Recipient
from yieldops.common.forecast_words import basis_sentence, finishes
from yieldops.notebook import Home
from yieldops.web.report import outlook

FINISHES = [f"{name}_finish_kg_ha" for name in ("dry", "normal", "wet")]


@pytest.fixture(scope="module")
def newcomers_site(newcomer):
    with serving(newcomer) as client:
        yield client


def current(home, unit=MAPPED):
    return home.sql("SELECT * FROM current_forecasts WHERE unit = :unit", unit=unit).iloc[0]


def test_parts_add_up_to_their_drivers_and_drivers_to_the_gap(farm):
    keys = ["forecast_id", "driver"]
    drivers, parts = (
        farm.sql(f"SELECT * FROM {view}").groupby(keys)["effect_kg_ha"].sum()
        for view in ("forecast_drivers", "forecast_driver_details")
    )
    gaps = farm.sql(
        "SELECT forecast_id, forecast_kg_ha - trend_kg_ha AS gap FROM forecast_revisions ORDER BY 1"
    )

    pd.testing.assert_series_equal(parts, drivers)
    assert drivers.groupby("forecast_id").sum().tolist() == pytest.approx(gaps["gap"].tolist(), abs=0.1)


def test_only_a_loss_to_water_is_dated(farm):
    water = farm.sql(
        "SELECT driver, effect_kg_ha, water_stress_since AS since FROM forecast_drivers "
        "JOIN forecast_revisions USING (forecast_id) WHERE cause = 'water'"
    )
    is_stress = (water["effect_kg_ha"] < 0) & water["since"].notna()

    assert is_stress.any() and water.loc[~is_stress, "driver"].eq("water").all()
    for row in water[is_stress].itertuples():
        assert row.driver == f"water stress since {row.since.day} {row.since:%B}"


def test_the_reader_role_sees_the_parts(farm):
    reader = Database(reader_url(farm.database, "secret"))
    with reader.transaction() as connection:
        assert scalar(connection, "SELECT count(*) FROM forecast_driver_details") > 0
    reader.close()


def test_the_api_the_notebook_and_an_export_have_the_finishes(farm, site, monkeypatch):
    for name, value in farm.env.items():
        monkeypatch.setenv(name, value)
    farm("export", "forecasts", "forecasts.csv")
    exported = pd.read_csv(farm.path / "forecasts.csv").query("unit == @MAPPED").iloc[0]
    (sent,) = items(site, "forecasts", unit=MAPPED, as_of=EARLIER)

    assert sent["dry_finish_kg_ha"] < sent["wet_finish_kg_ha"] and 0 < sent["weather_share"] < 1
    for row in (exported, Home().forecasts(unit=MAPPED, as_of=EARLIER).iloc[0]):
        assert row[FINISHES].tolist() == pytest.approx([sent[name] for name in FINISHES], abs=0.1)
        assert (row["rests_on"], row["narrowed_by"]) == (sent["rests_on"], sent["narrowed_by"])


def test_why_it_changed_is_the_same_everywhere(farm, site, monkeypatch):
    for name, value in farm.env.items():
        monkeypatch.setenv(name, value)
    sent = items(site, "forecasts", history=True, why=True)
    (last,) = (each for each in sent if (each["unit"], each["as_of"]) == (MAPPED, str(LATEST)))
    digest, _ = outbox.preview(farm.workspace, Recipient(name="office", url_env="UNUSED"))

    for each in sent:
        assert sum(each["change_parts_kg_ha"].values()) == pytest.approx(each["change_kg_ha"] or 0, abs=0.01)
        assert (each["changed_since"] is None) == ("first forecast" in each["why_changed"])
    assert last["why_changed"].startswith(("Up", "Down"))
    assert (
        words(read(site, "/unit", id=MAPPED).select_one("#why-changed")).replace("−", "-")
        == last["why_changed"]
    )
    assert Home().forecasts(unit=MAPPED, why=True)["why_changed"].item() == last["why_changed"]
    assert Home().forecasts(year=1999, why=True)["why_changed"].empty
    told = {
        dict(card.facts).get("What changed", "").removeprefix("For a typical one: ") for card in digest.cards
    }
    assert told & {each["why_changed"] for each in sent}


def test_a_fields_page_and_show_give_the_same_facts(farm, site):
    page, shown, forecast = (
        read(site, "/unit", id=MAPPED, curves=True),
        farm("show", MAPPED, "--soil-water"),
        current(farm),
    )

    assert forecast["as_of"].date() == LATEST
    for text in (words(page).lower(), shown.lower()):
        for fact in (forecast["rests_on"], forecast["narrowed_by"], "water stress since", "against normal"):
            assert fact in text
        assert basis_sentence("field", forecast["basis"]).lower() in text
        assert "soil water" in text and "default" in text
    assert "trend" not in words(page.select_one(".facts")).lower() + shown.lower()
    amounts = [f"{forecast[name] / 1000:.2f}" for name in FINISHES]
    assert [cell.text for cell in page.select(".finishes dd")] == amounts
    assert "dry {}, normal {}, wet {} t/ha".format(*amounts) in shown
    parts = [words(part).replace("−", "-").rsplit(" ", 1) for part in page.select(".drivers details p")]
    assert parts and not page.select(".drivers details[open]")
    assert all(float(amount) and f"{amount}  {feature}" in shown for feature, amount in parts)
    assert page.select("#soil .plot > svg .water") and page.select("#soil .plot > svg .limit")


@pytest.mark.parametrize(
    ("kg_ha", "count"), [((None,) * 3, 0), ((9000, 9001, 9002), 0), ((8000, 9000, 9000), 3)]
)
def test_finishes_show_only_while_they_differ(kg_ha, count):
    forecast = SimpleNamespace(**dict(zip(FINISHES, kg_ha, strict=True)))
    assert len(finishes(forecast, lambda value: f"{value / 1000:.2f}")) == count


def test_a_regions_model_is_not_said_to_come_from_your_harvests():
    assert basis_sentence("region", "model") == basis_sentence("field", "harvested") == ""


def test_messages_the_map_and_the_report_say_normal(farm, site):
    digest, _ = outbox.preview(farm.workspace, Recipient(name="office", url_env="UNUSED"))
    message = render.slack(digest).lower()

    assert "water stress" in message and "below normal" in message
    for text in (
        message,
        words(read(site, "/")),
        words(read(site, "/accuracy")),
        outlook(farm.workspace, None, None, None),
    ):
        assert "trend" not in text.lower()
    assert set(farm.sql("SELECT compared_with FROM alert_history WHERE rule = 'yield'")["compared_with"]) == {
        "normal"
    }


def test_with_no_harvests_a_page_says_so_and_claims_no_score(newcomer, newcomers_site):
    page = words(read(newcomers_site, "/unit", id=MAPPED))

    assert "no field harvests yet" in page and "crop growth model" in page
    assert "°F-days" in page
    assert "No past season could be scored" in page and "See the validation" not in page
    assert "harvests of earlier seasons" in words(read(newcomers_site, "/accuracy").select_one("#scores"))
    assert "no field harvests yet" in outlook(newcomer.workspace, None, None, None)


def test_an_irrigated_field_has_no_soil_water_chart(newcomers_site):
    card = read(newcomers_site, "/unit/curves", id=NEW_FIELD).select_one("#soil")
    assert "irrigated" in words(card) and not card.select(".plot")
    assert "inches" in words(read(newcomers_site, "/unit/curves", id=MAPPED).select_one("#soil"))


def test_a_field_without_a_forecast_says_why(newcomer, newcomers_site):
    assert "No yield forecast" in words(read(newcomers_site, "/unit", id=UNSEEN, curves=True))
    assert "no forecast" in words(listed(read(newcomers_site, "/"))[UNSEEN])
    assert f"No yield number for 1 unit ({UNSEEN})" in words(read(newcomers_site, "/status"))
    assert "No yield number" in newcomer("show", UNSEEN)


def test_a_model_with_no_scores_is_listed_pinned_and_reproduced(newcomer):
    forecast_id = current(newcomer)["forecast_id"]
    model_id = newcomer.sql("SELECT model_id FROM forecast WHERE id = :id", id=int(forecast_id))[
        "model_id"
    ].item()

    assert "Reproduced" in newcomer("reproduce", forecast_id)
    assert "Pinned" in newcomer("models", "pin", model_id)
    assert newcomer.run("2024-07-29").problems == []
    assert any("physics" in line and "pinned" in line for line in newcomer("models", "list").splitlines())

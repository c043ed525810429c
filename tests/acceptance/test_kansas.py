"""Five real years of three fields, across the 2022 change of offset and with gaps in what was grown."""

import pandas as pd
import pytest

from tests.shared_data import shared

FIELD = "osm-1177630014"


@pytest.fixture(scope="module")
def kansas(new_home):
    home = new_home()
    for kind, name in {"units": "units.geojson", "seasons": "seasons.csv", "weather": "weather.csv"}.items():
        home("import", kind, shared(f"data/kansas/{name}"))
    home("import", "scenes", shared("data/kansas/scenes/items.json"))
    return home


def test_a_year_with_no_crop_is_seen_but_not_judged(kansas):
    told = kansas("run", "--as-of", "2023-07-17")

    assert "No yield number for 3 units" in told
    assert "crop is not known" in told
    assert kansas.sql("SELECT unit FROM alert_history").empty
    shown = kansas("show", FIELD)
    assert "crop unknown" in shown
    assert "2023-06-26" in shown.partition("Sensor")[2]


def test_values_are_right_on_both_sides_of_the_offset_change(kansas):
    kansas("run", "--as-of", "2024-07-15")
    kansas("export", "observations", "views.csv")
    ndvi = pd.read_csv(kansas.path / "views.csv").set_index(["unit", "date"])["ndvi"]

    assert ndvi[FIELD, "2021-07-13"] == pytest.approx(0.35, abs=0.015)
    assert ndvi[FIELD, "2024-07-02"] == pytest.approx(0.83, abs=0.015)
    assert "corn 2024" in kansas("show", FIELD)

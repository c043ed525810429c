"""Quick Stats exports of in-season forecasts, and of crop condition."""

from datetime import date

import pandas as pd
import pytest

from db.queries.forecasts.official import official_forecasts
from tests.shared_data import shared
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files
from yieldops.season.crops import CROPS

EXPORT = "data/us-corn/usda-state-forecasts.csv"
CONDITION = """\
Program,Year,Period,Week Ending,Geo Level,State,State ANSI,Data Item,Domain,Value
SURVEY,2012,WEEK #29,2012-07-22,STATE,IOWA,19,"CORN - CONDITION, MEASURED IN PCT GOOD",TOTAL,21
SURVEY,2012,WEEK #29,2012-07-22,STATE,IOWA,19,"SOYBEANS - PROGRESS, MEASURED IN PCT SETTING PODS",TOTAL,36
SURVEY,2012,WEEK #29,2012-07-22,NATIONAL,US TOTAL,,"CORN - CONDITION, MEASURED IN PCT GOOD",TOTAL,23
"""


def bring(home, kind, file, today=date(2026, 1, 1)):
    if isinstance(file, str):
        (home.path / "table.csv").write_text(file)
        file = home.path / "table.csv"
    return import_files(home.workspace, kind, [file], ReadOptions(CROPS, today))[0]


def test_forecasts_are_kept_apart_dated_and_undone(home):
    bring(home, "units", "unit,kind,parent\n19169,region,IA\n")
    assert "315 in-season forecasts of 5 regions" in bring(home, "yields", shared(EXPORT)).summary
    assert len(home.sql("SELECT * FROM yield")) == 80
    assert bring(home, "yields", shared(EXPORT)).change.is_empty
    county = int(home.sql("SELECT id FROM unit WHERE key = '19169'")["id"][0])
    with home.database.transaction() as connection:
        known = official_forecasts(connection, county, "corn", "", 2020, date(2020, 10, 11))
    found = [(row.unit, row.published_on, round(row.forecast_kg_ha / 62.768)) for row in known]
    assert found == [("IA", date(2020, 8, 12), 202), ("IA", date(2020, 9, 12), 191)]
    home("undo")
    assert home.sql("SELECT * FROM official_forecast").empty


def test_a_states_yearly_figure_is_no_yield_while_it_repeats_a_forecast(home):
    rows = pd.read_csv(shared(EXPORT), dtype=str).query("Year == '2020' and State == 'IOWA'")
    imported = bring(home, "yields", rows.to_csv(index=False), date(2020, 12, 1))
    assert any("only repeat a forecast" in note for note in imported.notes)
    assert home.sql("SELECT * FROM yield").empty
    assert len(home.sql("SELECT * FROM official_forecasts")) == 4


def test_an_export_of_condition_reaches_a_state_that_is_stored_by_name(home):
    bring(home, "units", "unit,kind\nIowa,region\nOhio,region\n")
    with pytest.raises(InputError, match="give it to `yieldops import observations`"):
        bring(home, "yields", CONDITION)
    with pytest.raises(InputError, match="row 2: 210 is not a percentage"):
        bring(home, "observations", CONDITION.replace("TOTAL,21", "TOTAL,210"))
    bring(home, "observations", CONDITION)
    stored = home.sql("SELECT unit, known_on::text, series::text FROM unit_observations ORDER BY sensor")
    assert stored.to_numpy().tolist() == [
        ["Iowa", "2012-07-24", '{"corn_good_pct": 21}'],
        ["Iowa", "2012-07-24", '{"soybean_setting_pods_pct": 36}'],
    ]

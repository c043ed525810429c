from datetime import date

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from db.copy import read_frame, stage

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from(
    ["\\N", "\\.", "", "%s"]
)
NUMBER = st.floats(allow_infinity=False)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(TEXT | st.none(), NUMBER, NUMBER, st.dates(date(1900, 1, 1))), max_size=5))
def test_any_text_and_number_comes_back_unchanged(home, rows):
    sent = pd.DataFrame(rows, columns=["label", "value", "member", "day"]).astype(
        {"label": "str", "value": float, "member": float, "day": "datetime64[us]"}
    )
    with home.database.transaction() as connection:
        declared = "label text, value float8, day date, numbers float8[]"
        stage(connection, declared, sent.drop(columns="member"), numbers=sent[["value", "member"]])
        back = read_frame(connection, "SELECT label, value, numbers[2] AS member, day FROM staged")
    pd.testing.assert_frame_equal(back, sent, check_exact=True)


def test_parameters_stay_values_and_missing_stays_missing(home):
    label = "'; DROP TABLE unit; -- :x %"
    back = home.sql("SELECT :label AS label, 7 % 4 AS rest, NULL::int AS nothing", label=label)
    assert (back["label"][0], back["rest"][0]) == (label, 3)
    assert np.isnan(back["nothing"][0])

import numpy as np
import pandas as pd
import pytest

from tests.maps.combine import SOUTH, SWATH_M, WEST, drive, rolling_yield
from yieldops.maps.cleaning import REASONS, at_standard_moisture, clean


def reasons(points):
    return pd.Series(np.array([*REASONS, ""])[clean(points).removed], points.index)


def tick(points):
    return points.groupby("pass").cumcount()


def test_sound_readings_are_left_alone():
    points = drive()
    cleaned = clean(points)
    kept = ~np.isnan(cleaned.kg_ha)
    assert cleaned.delay_s == 0
    assert kept.mean() > 0.97
    assert np.allclose(cleaned.kg_ha[kept], points["raw_kg_ha"][kept])


@pytest.mark.parametrize("delay_s", [4, 12])
def test_flow_is_moved_back_to_where_it_was_cut(delay_s):
    points = drive(delay_s=delay_s)
    cleaned = clean(points)
    assert cleaned.delay_s == delay_s
    assert np.nanmean(np.abs(cleaned.kg_ha / points["true_kg_ha"] - 1)) < 0.02
    assert (reasons(points)[tick(points) >= 120 - delay_s] == "flow delay").all()


def test_noise_alone_gives_no_delay():
    assert clean(drive(lambda x, y: np.full(len(x), 3000.0), noise=0.1)).delay_s == 0


def test_filling_and_emptying_are_cut_from_passes():
    points = drive(lambda x, y: np.full(len(x), 3000.0))
    points["raw_kg_ha"] *= np.minimum(1, np.minimum(tick(points) / 6, (119 - tick(points)) / 4))
    found = reasons(points)
    assert set(tick(points)[found == "pass start"]) == set(range(6))
    assert set(tick(points)[found == "pass end"]) == set(range(116, 120))


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("header_down", False, "header up"),
        ("inside", False, "outside field"),
        ("raw_kg_ha", np.nan, "no reading"),
        ("swath_m", SWATH_M / 2, "part swath"),
        ("distance_m", 0.3, "speed"),
        ("distance_m", 2.8, "speed change"),
        ("raw_kg_ha", 20_000, "global outlier"),
        ("raw_kg_ha", 0, "global outlier"),
        ("raw_kg_ha", 1500, "local outlier"),
    ],
)
def test_a_faulty_reading_gets_its_reason(column, value, reason):
    points = drive()
    points.loc[660, column] = value
    assert reasons(points)[660] == reason


def test_only_the_later_of_two_overlapping_passes_is_removed():
    points = drive()
    points.loc[points["pass"] >= 10, "x"] -= SWATH_M / 2
    overlaps = (reasons(points) == "overlap").groupby(points["pass"]).mean()
    assert overlaps[10] > 0.9
    assert overlaps.drop(10).max() == 0


def test_a_drowned_patch_keeps_its_zeros():
    def drowned(x, y):
        return rolling_yield(x, y) * (np.hypot(x - WEST - 80, y - SOUTH - 120) > 30)

    points = drive(drowned)
    core = np.hypot(points["x"] - WEST - 80, points["y"] - SOUTH - 120) < 20
    assert (clean(points).kg_ha[core] == 0).all()


def test_two_combines_are_levelled_without_moving_the_mean():
    points = drive(passes=40)
    points["log"] = (points["pass"] // 2 % 2).astype(int)
    points.loc[points["log"] == 1, "raw_kg_ha"] *= 1.2
    points = points.sort_values("log", kind="stable", ignore_index=True)
    ratio = (clean(points).kg_ha / points["true_kg_ha"]).groupby(points["log"]).mean()
    assert ratio.tolist() == pytest.approx([1.1, 1.1], abs=0.02)


def test_header_sections_are_cleaned_as_one_reading():
    whole = drive(delay_s=5)
    parts = [whole.assign(section=n, x=whole["x"] + 2 * n - 3, swath_m=SWATH_M / 4) for n in range(4)]
    cleaned = clean(pd.concat(parts).sort_values(["seconds", "section"], ignore_index=True))
    assert np.allclose(cleaned.kg_ha[::4], clean(whole).kg_ha, equal_nan=True)


def test_rows_out_of_order_get_only_the_outlier_checks():
    points = drive().sample(frac=1, random_state=0, ignore_index=True)
    points[["seconds", "pass", "distance_m"]] = np.nan
    points.loc[7, "raw_kg_ha"] = 30_000
    assert reasons(points)[7] == "global outlier"
    assert set(reasons(points)) <= {"", "global outlier", "local outlier"}


@pytest.mark.parametrize("count", [1, 2, 29, 31])
def test_a_handful_of_points_is_cleaned(count):
    assert np.isfinite(clean(drive()[:count]).kg_ha).any()


def test_faulty_moisture_takes_the_median():
    dried = at_standard_moisture(pd.Series([1000.0] * 5), pd.Series([20, 20, 22, 0, np.nan]), 15.5)
    assert dried.tolist() == pytest.approx([946.75, 946.75, 923.08, 946.75, 946.75], abs=0.01)

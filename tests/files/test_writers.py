"""Exports are safe to open, and import again unchanged."""

import csv

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from yieldops.errors import InputError
from yieldops.files.writers import FORMATS, write_table

IDS = ["007", "=1+1", "-5", "@home", 'Süd, "alt"']


@pytest.mark.parametrize("suffix", FORMATS)
def test_units_round_trip(read, tmp_path, suffix):
    shapes = [shapely.box(10, 50, 10.01, 50.0123456), shapely.Point(11, 50), None, None, None]
    kinds = ["field", "field", "region", "region", "region"]
    units = gpd.GeoDataFrame(
        {"unit": IDS, "parent": ["-5", *[None] * 4], "kind": kinds}, geometry=shapes, crs=4326
    )
    write_table(units, tmp_path / f"a{suffix}")
    found = read("units", tmp_path / f"a{suffix}").table
    assert found["unit"].tolist() == IDS
    assert found["kind"].tolist() == kinds
    assert found["parent"][0] == "-5"
    assert found["geometry"].tolist() == shapes


@pytest.mark.parametrize("suffix", FORMATS)
def test_observations_round_trip(read, tmp_path, suffix):
    days = pd.to_datetime(["2020-06-01"] * 5).astype("datetime64[s]")
    table = pd.DataFrame(
        {"unit": IDS, "date": days, "known_on": days, "sensor": "sentinel-2", "note": "few pixels"}
    )
    table = table.assign(clear_fraction=0.9, pixels=12.0, ndvi=[-0.125, 0.5, None, 0.25, 1 / 3], lai=2.0)
    write_table(table, tmp_path / f"a{suffix}")
    pd.testing.assert_frame_equal(
        read("observations", tmp_path / f"a{suffix}").table.drop(columns="row"), table
    )


def test_no_cell_is_a_formula_and_numbers_stay_numbers(tmp_path):
    write_table(pd.DataFrame({"=name": ["=1+1", "+1", "\t=1", "a"], "value": -1.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as stream:
        assert list(zip(*csv.reader(stream), strict=True)) == [
            ("'=name", "'=1+1", "'+1", "'\t=1", "a"),
            ("value", *["-1.5"] * 4),
        ]


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_table_is_written(tmp_path, suffix):
    write_table(pd.DataFrame({"unit": [], "date": pd.to_datetime([])}), tmp_path / f"a{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"a{suffix}"]


@pytest.mark.parametrize(("name", "message"), [("a.xyz", "must end in"), ("absent/a.csv", "no folder")])
def test_bad_destinations(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame({"unit": ["a"]}), tmp_path / name)

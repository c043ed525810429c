"""Scenes whose numbers are not what their item says. The crop's NDVI is 0.8 and the soil's 0.3."""

import numpy as np
import pytest
from pytest import approx

from tests.imagery.made import box, scene_of, sentinel_item, units, write
from yieldops.errors import SceneError
from yieldops.imagery.extraction import extract_pass

FIELD = units(field=box(10, 10, 30, 30))
RAISED = {"s2:processing_baseline": "05.11"}
IN_DOUBT = RAISED | {"earthsearch:boa_offset_applied": False}
ROWS = np.arange(64)[:, None]


def field_in(folder, red, nir, dtype="uint16", stated=None, properties=RAISED):
    item = sentinel_item(folder, properties=properties, blue=None, green=None, rededge1=None, swir16=None)
    for name, numbers in {"red": red, "nir": nir}.items():
        write(folder / f"{name}.tif", np.broadcast_to(numbers, (64, 64)).astype(dtype))
        item["assets"][name]["raster:bands"] = [stated or {}]
    return extract_pass([scene_of(item)], FIELD).loc["field"]


@pytest.mark.parametrize(
    ("red", "nir", "dtype", "stated"),
    [
        (0.04, 0.36, "float32", {"scale": 1, "offset": 0}),
        (0.04, 0.36, "float64", None),
        (0.04, 0.36, "float32", {"scale": 0.0001, "offset": -0.1}),
        (0.14, 0.46, "float32", {"scale": 1, "offset": -0.1}),
        (1400.5, 4604.5, "float32", None),
        (10, 90, "uint8", {"scale": 0.004}),
        (1400, 4600, "uint16", {"scale": 1, "offset": 0}),
        (400, 3600, "uint16", None),
        (400, 3600, "int16", {"scale": 0.0001, "offset": -0.1}),
    ],
)
def test_every_way_of_storing_a_crop_gives_its_reflectance(tmp_path, red, nir, dtype, stated):
    row = field_in(tmp_path, red, nir, dtype, stated)

    assert (row.red, row.nir, row.ndvi, row.clear_fraction) == approx((0.04, 0.36, 0.8, 1), abs=0.001)


@pytest.mark.parametrize("properties", [RAISED, IN_DOUBT])
@pytest.mark.parametrize("offset", [0, 1000])
def test_a_crop_elsewhere_in_the_scene_settles_the_offset_of_a_bare_field(tmp_path, properties, offset):
    red, nir = np.where(ROWS < 58, 1400, 400) + offset, np.where(ROWS < 58, 2600, 3600) + offset

    assert field_in(tmp_path, red, nir, properties=properties).ndvi == approx(0.3)


def test_bare_soil_alone_cannot_settle_an_offset_in_doubt(tmp_path):
    with pytest.raises(SceneError, match="leaves open whether 1000 was subtracted"):
        field_in(tmp_path, 1400, 2600, properties=IN_DOUBT)


@pytest.mark.parametrize(("red", "nir"), [(1, 1), (500, 500), (950, 4600), (1400, 300), (65535, 65535)])
def test_stripes_of_impossible_reflectance_are_not_clear(tmp_path, red, nir):
    stripes = ROWS % 6 == 0
    row = field_in(tmp_path, np.where(stripes, red, 1400), np.where(stripes, nir, 4600))

    assert (row.ndvi, row.clear_fraction) == approx((0.8, 15 / 18))


def test_a_field_of_impossible_reflectance_has_no_value_and_says_why(tmp_path):
    row = field_in(tmp_path, np.where(ROWS < 28, 1, 1400), 4600)

    assert np.isnan(row.ndvi)
    assert row.note == "impossible reflectance"


@pytest.mark.parametrize(("red", "nir", "stated"), [(10, 90, None), (400, 3600, {"scale": 0.01})])
def test_a_scene_that_makes_no_sense_as_a_whole_is_refused(tmp_path, red, nir, stated):
    with pytest.raises(SceneError, match=r"red reflectance is typically .* which no ground has"):
        field_in(tmp_path, red, nir, stated=stated)


def test_a_large_file_without_overviews_is_checked_too(tmp_path):
    item = sentinel_item(tmp_path, properties=RAISED, blue=None, green=None, rededge1=None, swir16=None)
    for name, number in {"red": 400, "nir": 3600}.items():
        write(tmp_path / f"{name}.tif", np.full((1100, 1100), number, "uint16"), overviews="none")

    assert extract_pass([scene_of(item)], FIELD).ndvi["field"] == approx(0.8)

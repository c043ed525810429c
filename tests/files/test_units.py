"""Boundaries in every format, and what is wrong with them."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import geopandas as gpd
import pytest
import shapely
from pyproj import Geod
from pytest import approx

from tests.shared_data import shared
from yieldops.errors import InputError
from yieldops.files import limits

NORTH = shapely.box(-93.61, 42.01, -93.60, 42.02).difference(shapely.box(-93.606, 42.014, -93.604, 42.016))
SOUTH = shapely.MultiPolygon(
    [shapely.box(-93.61, 42, -93.606, 42.005), shapely.box(-93.605, 42, -93.6, 42.005)]
)
FIELDS = gpd.GeoDataFrame({"unit": ["007", "Süd"]}, geometry=[NORTH, SOUTH], crs=4326)


def geojson(*features, **members):
    return json.dumps(
        {
            "type": "FeatureCollection",
            "features": [
                {
                    "type": "Feature",
                    "properties": properties,
                    "geometry": shape and shapely.geometry.mapping(shape),
                }
                for properties, shape in features
            ],
            **members,
        }
    )


def assert_fields(table):
    assert table["unit"].tolist() == ["007", "Süd"]
    assert table["kind"].tolist() == ["field", "field"]
    for found, wanted, hectares in zip(table["geometry"], [NORTH, SOUTH], table["area_ha"], strict=True):
        assert not found.has_z
        assert found.symmetric_difference(wanted).area < 1e-4 * wanted.area
        assert hectares == approx(
            Geod(ellps="WGS84").geometry_area_perimeter(shapely.orient_polygons(wanted))[0] / 1e4, 1e-4
        )


@pytest.mark.parametrize("crs", [4326, 26915])
@pytest.mark.parametrize(
    "name", ["a.geojson", "a.shp", "A.GPKG", "a.gdb", "a.kml", "a.parquet", "a.geojsonl"]
)
def test_formats(read, tmp_path, name, crs):
    fields = FIELDS.to_crs(crs).set_geometry(FIELDS.to_crs(crs).force_3d(300))
    drivers = {"a.gdb": "OpenFileGDB", "a.kml": "KML"}
    folder = tmp_path / "made"
    folder.mkdir()
    fields.to_parquet(folder / name) if name.endswith("parquet") else fields.to_file(
        folder / name, driver=drivers.get(name), promote_to_multi=True
    )
    folder = folder.rename(tmp_path / "Bob's fields! (2)")
    assert_fields(read("units", folder / name).table)


@pytest.mark.parametrize(
    "cells",
    [
        FIELDS.geometry.to_wkt(),
        FIELDS.geometry.to_wkb(hex=True),
        "SRID=26915;" + FIELDS.to_crs(26915).geometry.to_wkt(),
    ],
)
def test_shapes_in_cells(read, cells):
    assert_fields(read("units", FIELDS[["unit"]].assign(outline=cells).to_csv(index=False)).table)


@pytest.fixture
def shapefile(tmp_path):
    (tmp_path / "loose").mkdir()
    FIELDS.to_crs(26915).to_file(tmp_path / "loose" / "a.shp", encoding="cp1252")
    return tmp_path / "loose" / "a.shp"


def nested(folder, levels):
    for level in range(levels):
        outer = folder.parent / f"level{level}"
        path = shutil.make_archive(str(outer / "inner"), "zip", folder)
        folder = outer
    return folder / path


def test_a_shapefile_in_a_zip_in_a_zip_without_its_code_page(read, shapefile):
    shapefile.with_suffix(".cpg").unlink()
    assert_fields(read("units", nested(shapefile.parent, 2)).table)


def test_limits(read, shapefile, monkeypatch):
    with pytest.raises(InputError, match="4 levels of zips is over the limit of 3"):
        read("units", nested(shapefile.parent, 4))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacked bytes is over the limit"):
        read("units", nested(shapefile.parent, 1))
    monkeypatch.undo()
    monkeypatch.setattr(limits, "VERTICES_PER_FEATURE", 9)
    with pytest.raises(InputError, match="feature 1: 10 vertices"):
        read("units", shapefile)


def test_a_missing_crs_is_accepted_only_for_degrees(read, shapefile):
    shapefile.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match=r"no CRS.*--crs"):
        read("units", shapefile)
    assert_fields(read("units", shapefile, crs="EPSG:26915").table)
    with pytest.raises(InputError, match="too large to be in degrees"):
        read("units", 'unit,wkt\na,"POLYGON((0 0,50 0,50 40,0 0))"')


def test_an_incomplete_shapefile(read, shapefile):
    for part in (shapefile, shapefile.with_suffix(".dbf")):
        whole = part.read_bytes()
        part.write_bytes(whole[:-60])
        with pytest.raises(InputError, match="damaged or incomplete"):
            read("units", shapefile)
        part.write_bytes(whole)
    shapefile.with_suffix(".shx").unlink()
    with pytest.raises(InputError, match=r"\.shx file is missing"):
        read("units", shapefile)


def test_a_zip_with_a_file_for_each_field(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "farm.zip", "w") as archive:
        archive.writestr("007.geojson", geojson(({"id": 1}, NORTH)))
        archive.writestr("Süd.geojson", geojson(({"id": 1}, SOUTH)))
        archive.writestr("../metadata.json", "{}")
    assert_fields(read("units", tmp_path / "farm.zip").table)
    assert not (tmp_path.parent / "metadata.json").exists()


def test_several_layers_need_a_choice(read, tmp_path):
    for layer in ("fields", "zones"):
        FIELDS.to_file(tmp_path / "a.gpkg", layer=layer)
    with pytest.raises(InputError, match="fields, zones; pick one with --layer"):
        read("units", tmp_path / "a.gpkg")
    assert_fields(read("units", tmp_path / "a.gpkg", layer="Fields").table)


@pytest.mark.parametrize("name", ["a.vrt", "a.geojson", "a.shp", "a.gpkg", "a.kml"])
def test_a_file_cannot_point_to_another(read, shapefile, name):
    layer = f'<OGRVRTLayer name="a"><SrcDataSource>{shapefile}</SrcDataSource></OGRVRTLayer>'
    pointer = f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"
    with pytest.raises(InputError, match="this is not"):
        read("units", pointer, name)


def test_a_geopackage_with_a_virtual_table_is_refused(read, tmp_path):
    FIELDS.to_file(tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        database.execute("CREATE VIRTUAL TABLE other USING fts5(text)")
    with pytest.raises(InputError, match="plain tables"):
        read("units", tmp_path / "a.gpkg")


def test_kml_pins_and_paths_are_left_out_and_a_closed_path_is_a_boundary(read):
    ring = "-93.61,42,0 -93.6, 42,0 -93.6,42.01,0"
    marks = {"Point": "-93.6,42", "LineString": ring + " -93.61,42,0"}
    body = "".join(
        f"<Placemark><name>{k}</name><{k}><coordinates>{c}</coordinates></{k}></Placemark>"
        for k, c in marks.items()
    )
    found = read("units", f'<kml xsi:undeclared="x"><Folder>{body}</Folder></kml>', "a.kml")
    assert found.table["unit"].tolist() == ["LineString"]
    assert found.table["area_ha"][0] == approx(46, abs=0.1)


def test_task_data_with_its_fields_in_another_file(read, tmp_path):
    def ring(kind, line):
        return (
            f'<LSG A="{kind}">'
            + "".join(f'<PNT A="2" C="{y}" D="{x}"/>' for x, y in line.coords[:-1])
            + "</LSG>"
        )

    rings = ring(1, NORTH.exterior) + ring(2, NORTH.interiors[0])
    (tmp_path / "PFD00001.xml").write_text(
        f'<XFC><PFD A="PFD1" C="North"><PLN A="1">{rings}</PLN></PFD></XFC>'
    )
    found = read(
        "units", '<ISO11783_TaskData><XFR A="PFD00001" B="1"/></ISO11783_TaskData>', "TASKDATA.XML"
    ).table
    assert found["unit"][0] == "North"
    assert found["geometry"][0].equals(NORTH)


def test_a_crossed_ring_is_repaired_and_reported(read):
    bow = shapely.Polygon([(10, 50), (10.01, 50.01), (10.01, 50), (10, 50.01)])
    found = read("units", geojson(({"unit": "a"}, bow)), "a.json")
    assert found.table["geometry"][0].area == approx(0.00005)
    assert found.notes == ["repaired invalid boundaries, such as by self-intersection (feature 1)"]


def test_swapped_axes_are_put_right_and_named(read):
    swapped = [({"unit": u}, shapely.transform(s, lambda xy: xy[:, ::-1])) for u, s in FIELDS.values]
    found = read("units", geojson(*swapped), "a.geojson")
    assert_fields(found.table)
    assert "swapped" in found.notes[0]
    with pytest.raises(InputError, match=r"feature 2: .*may be swapped"):
        read("units", geojson(({"unit": "a"}, NORTH), swapped[1]), "a.geojson")


def test_duplicate_ids(read):
    parts = [({"unit": "007"}, NORTH), *(({"unit": "Süd"}, part) for part in SOUTH.geoms)]
    with pytest.raises(InputError, match='features 2 and 3 have the duplicate id "Süd"'):
        read("units", geojson(*parts), "a.geojson")
    assert_fields(read("units", geojson(*parts), "a.geojson", merge_parts=True).table)


def test_overlaps_are_named_and_neighbours_are_not(read):
    boxes = [
        ({"unit": name}, shapely.box(x, 50, x + 0.01, 50.01))
        for name, x in [("a", 10), ("b", 10.01), ("c", 10.018)]
    ]
    assert read("units", geojson(*boxes), "a.geojson").notes == ["fields overlap: b with c"]


def test_made_ids_do_not_depend_on_order_or_file_name(read):
    first = (
        read("units", geojson(({"FID": 0}, NORTH), ({"FID": 1}, SOUTH)), "a.geojson").table["unit"].tolist()
    )
    again = (
        read("units", geojson(({"FID": 0}, SOUTH), ({"FID": 1}, NORTH)), "b.geojson").table["unit"].tolist()
    )
    assert first == again[::-1]
    assert len(set(first)) == 2


def test_points_need_a_kind(read):
    content = "plot;lat;lon;acres\na;0°30'S;36,125;0,25"
    with pytest.raises(InputError, match="--kind"):
        read("units", content)
    [row] = read("units", content, kind="field").table.itertuples()
    assert (row.latitude, row.longitude, row.area_ha) == approx((-0.5, 36.125, 0.10117141))


def test_a_crop_with_a_year_is_not_this_seasons(read):
    features = [
        ({"unit": "a", "crop": crop, "year": year, "Crop2020": "Oats"}, NORTH)
        for crop, year in [("Maize", 2021), ("Soy", 2022)]
    ]
    found = read("units", geojson(*features), "a.geojson")
    assert found.table["crop"].isna().tolist() == [True]
    assert found.seasons[["year", "crop"]].values.tolist() == [
        [2020, "oats"],
        [2021, "corn"],
        [2022, "soybean"],
    ]


@pytest.mark.parametrize(
    ("name", "count", "first", "hectares"),
    [
        ("bavaria-149-utm.zip", 150, "DEBYLI8497000508", 1.6636),
        ("NationalCSB_2017-2024_rev23.zip", 100, "351724000000001", 1.1242),
        ("dk_2024_fiboa_0_2.parquet", 100, "25-0-", 6.38),
        ("TASKDATA.XML", 1, "Blt", 0.3629),
        ("isoxml-21-fields.zip", 21, "5uvmpgDU", None),
        ("henrys_bbox.zip", 1, "henrys_bbox", None),
        ("sec1west_bbox.zip", 1, "sec1west_bbox", None),
        ("with-holes.zip", 1, "field_boundary_with_holes", None),
        ("boundary.gpkg", 1, "unit-", None),
    ],
)
def test_real_boundaries_with_the_areas_that_they_state(read, name, count, first, hectares):
    table = read("units", shared(f"data/files/boundaries/{name}")).table
    assert table["unit"].nunique() == count
    assert table["unit"][0].startswith(first)
    assert (table["kind"] == "field").all()
    assert hectares is None or table["area_ha"][0] == approx(hectares, 0.005)


def test_the_year_in_a_files_name_dates_its_crops(read):
    content = geojson(({"unit": "a", "crop": "Soybeans"}, NORTH))
    found = read("units", content, "fields_2021.geojson", crop="corn")
    assert found.seasons[["year", "crop"]].values.tolist() == [[2021, "soybean"]]
    assert found.table["crop"].tolist() == ["corn"]
    assert read("units", content, "export 2021-05-03.geojson").seasons is None


def test_a_vector_file_without_shapes_is_refused(read):
    with pytest.raises(InputError, match="none of its features has a boundary"):
        read("units", '<ISO11783_TaskData><PFD A="PFD1" C="North"/></ISO11783_TaskData>', "TASKDATA.XML")

"""Small files that stand for very large ones, and XML in the encoding that it declares."""

import json
import zipfile

import pytest
from openpyxl import Workbook

from yieldops.errors import InputError
from yieldops.files import limits

KML = (
    '<?xml version="1.0" encoding="{}"?><kml><Placemark><name>{}</name><Polygon><outerBoundaryIs><LinearRing>'
    "<coordinates>19,52 19.01,52 19.01,52.01 19,52</coordinates>"
    "</LinearRing></outerBoundaryIs></Polygon></Placemark></kml>"
)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("ISO-8859-2", "Łąka"), ("windows-1251", "Поле"), ("UTF-16", "Łąka"), ("UTF-8", "Поле")],
)
def test_kml_is_read_in_the_encoding_that_it_declares(read, encoding, name):
    found = read("units", KML.format(encoding, name).encode(encoding), "a.kml")
    assert found.table["unit"].tolist() == [name]


@pytest.mark.parametrize(("declared", "actual", "name"), [("GBK", "gbk", "北田"), ("UTF-8", "cp1252", "Süd")])
def test_an_encoding_that_the_parser_cannot_follow_is_asked_for(read, declared, actual, name):
    content = KML.format(declared, name).encode(actual)
    with pytest.raises(InputError, match="--encoding"):
        read("units", content, "a.kml")
    assert read("units", content, "a.kml", encoding=actual).table["unit"].tolist() == [name]


def test_entities_are_refused_in_any_encoding(read):
    with pytest.raises(InputError, match="declares entities"):
        read("units", '<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>'.encode("utf-16"), "a.kml")


@pytest.mark.parametrize("cell", ["XFD1048576", "Z900000"])
def test_a_stray_cell_is_left_out_and_named(read, tmp_path, cell):
    book = Workbook()
    book.active.append(["unit", "crop", "year", "yield_t_ha"])
    book.active.append(["A", "corn", 2020, 11.2])
    book.active[cell] = "x"
    book.save(tmp_path / "a.xlsx")
    found = read("yields", tmp_path / "a.xlsx")
    assert found.table["yield_kg_ha"].tolist() == [11_200]
    assert f"left out cells that lie beside the table (row {book.active[cell].row})" in found.notes


def test_a_stray_cell_in_opendocument_is_refused_before_the_sheet_is_loaded(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="999999"/><table:table-row>'
            '<table:table-cell table:number-columns-repeated="999"/>'
            '<table:table-cell office:value-type="string"/></table:table-row></table:table>',
        )
    with pytest.raises(InputError, match="row 1000000: with column 1,000 the sheet is over the limit"):
        read("yields", tmp_path / "a.ods")


@pytest.mark.parametrize("kind", ["MultiPoint", "LineString"])
def test_a_feature_is_refused_at_its_first_vertex_too_many(read, monkeypatch, kind):
    monkeypatch.setattr(limits, "VERTICES_PER_FEATURE", 9)
    shape = {"type": kind, "coordinates": [[19, 52]] * 10 + [["never", "read"]]}
    with pytest.raises(InputError, match="feature 1: its vertices are over the limit of 9"):
        read("units", json.dumps(shape), "a.geojson")

"""One table, saved in every way that people save it."""

import gzip
import io
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from yieldops.errors import InputError
from yieldops.files import limits

CLEAN = "unit,crop,year,yield_t_ha,harvested_ha\n007,corn,2020,9.5,1200\nMühle,corn,2021,10.25,40\n"
EUROPEAN = "unit;crop;year;yield_t_ha;harvested_ha\n007;corn;2020;9,5;1.200\nMühle;corn;2021;10,25;40\n"


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return buffer.getvalue()


def assert_clean(table):
    assert table[["unit", "crop", "year", "yield_kg_ha", "harvested_ha"]].values.tolist() == [
        ["007", "corn", 2020, 9500, 1200],
        ["Mühle", "corn", 2021, 10250, 40],
    ]


SAVED = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "excel's separator line": "sep=;\n" + EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("1200", '"1,200"'),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "full width": CLEAN.replace("corn", "\uff43orn").replace("40", "\uff14\uff10"),
    "title": 'Yield report\n"Farm: A, B",2024\n\n' + CLEAN,
    "total and footnote": CLEAN + "Total,,,19.75,1240\n\nSource: our books\n",
    "header again": CLEAN.replace("Mühle", CLEAN.split("\n")[0] + "\nMühle"),
    "bare separators": CLEAN.replace("\n", ",\n") + ",,,,,\n",
    "row of units": "Field,Crop,Year,Yield,Area\n,,,t/ha,ha\n" + CLEAN.split("\n", 1)[1],
    "words": "Field ID,Commodity,Harvest Year,Yield (tonnes per hectare),Harvested area [ha]\n"
    + CLEAN.split("\n", 1)[1].replace("corn", "Maize"),
    "units in cells": CLEAN.replace("yield_t_ha", "yield")
    .replace("9.5", "9.5 t/ha")
    .replace(".25", ".25t/ha"),
    "spaces in thousands": CLEAN.replace("1200", "1\u202f200"),
    "kept as text": CLEAN.replace("007", '="007"'),
    "row twice": CLEAN + CLEAN.split("\n")[1],
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(read, form):
    assert_clean(read("yields", SAVED[form]).table)


def test_a_zip_with_one_table(read):
    assert_clean(read("yields", zipped(a_csv=CLEAN, readme_pdf="x"), "a.zip").table)


def test_another_encoding_is_named_and_can_be_given(read):
    content = CLEAN.replace("Mühle", "Поле").encode("cp1251")
    assert "--encoding" in read("yields", content).notes[0]
    assert read("yields", content, encoding="cp1251").table["unit"][1] == "Поле"
    with pytest.raises(InputError, match="cannot be read as"):
        read("yields", content, encoding="utf-8")


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    assert read("yields", "Title\n\n" + CLEAN.replace("Mühle", "\nMühle")).table["row"].tolist() == [4, 6]


@pytest.mark.parametrize("ending", ["", "Source: ours\n"])
def test_a_large_file_is_numbered_and_read_alike(read, ending):
    rows = "".join(f'"field {n:06}",2020-06-01,0.5\n' for n in range(45_000))
    table = read("observations", f"Title\n\nunit,date,ndvi\n\n{rows}{ending}").table
    assert table.iloc[[0, -1]][["row", "unit"]].values.tolist() == [
        [5, "field 000000"],
        [45_004, "field 044999"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (CLEAN.split("\n")[0], "no rows of data"),
        (CLEAN.replace("9.5", "about 9"), 'row 2: yield_t_ha is "about 9", which is not a number'),
        (CLEAN.replace("9.5", "inf"), "row 2: .* not a number"),
        (CLEAN.replace("9.5", "9,5"), "row 2: .*beyond the header's 5 columns"),
        (CLEAN.replace("Mühle", '"Mühle'), "row 3: a quotation mark"),
        (CLEAN.replace("Mühle,corn", '"Mühle,"corn'), "row 3: a quotation mark"),
        (CLEAN.replace("Mühle", ""), "row 3: unit is blank"),
        (CLEAN.replace("007", "3.51724E+14"), "row 2: a spreadsheet has rounded the id"),
        (CLEAN.replace("2020", "2016/20"), "row 2: .* nor two years in a row"),
        (CLEAN.replace("harvested_ha", "Year"), "two columns are called"),
        (
            CLEAN + "007,corn,2020,8,1200\n",
            "rows 2 and 4 are both for 007 corn 2020, but yield_kg_ha is 9500",
        ),
        (EUROPEAN.replace("10,25", "10.25"), "the decimal mark here is"),
        ("unit;crop;year;yield_t_ha\na;corn;2020;9,125\n", "row 2: .*--decimal"),
        ("<html><body>Sign in</body></html>", "not a CSV"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a CSV"),
        (b"PK\3\4 broken", "damaged"),
        (b"PAR1 broken", "damaged"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=f"file.csv.*{message}"):
        read("yields", content)


def test_a_short_row_is_reported(read):
    assert "too few cells; the last are taken as blank (row 3)" in read("yields", CLEAN[:-4]).notes[0]


def test_ragged_rows_keep_their_places(read):
    content = 'unit,date,ndvi,evi\n"a\nb",2020-06-01,0.1\n\nc,2020-06-01,0.2,0.3\nd,2020-06-01,0.4,0.5,"",\n'
    table = read("observations", content).table
    assert table[["row", "unit", "ndvi"]].values.tolist() == [[2, "a b", 0.1], [4, "c", 0.2], [5, "d", 0.4]]


def test_quotation_marks_within_a_name(read):
    content = CLEAN.replace("007", '"North" field').replace("Mühle", '30" rows')
    assert read("yields", content).table["unit"].tolist() == ["North field", '30" rows']


@pytest.mark.parametrize("above", [0, 60_000])
def test_two_stray_quotation_marks_do_not_swallow_the_rows_between(read, above):
    rows = "".join(f"f{n},2020-06-01,0.5\n" for n in range(above))
    with pytest.raises(InputError, match=f"row {above + 2}: a quotation mark"):
        read("observations", f'unit,date,ndvi\n{rows}"a,2020-06-01,0.5\n"b,2020-06-01,0.5\n')


def test_the_user_names_columns(read):
    content = CLEAN.replace("unit", "Stück").replace("yield_t_ha", "E")
    assert_clean(read("yields", content, columns={"unit": "stück", "yield_t_ha": "E"}).table)
    with pytest.raises(InputError, match="--column yeer is not"):
        read("yields", CLEAN, columns={"yeer": "harvested_ha"})


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(InputError, match="3 rows is over the limit of 2"):
        read("yields", CLEAN)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet["A2"].number_format = "000"
    book.save(path)
    return path


def test_a_workbook_keeps_formatted_zeros_and_mixes_numbers_with_text(read, tmp_path):
    rows = [
        CLEAN.split("\n")[0].split(","),
        [7, "corn", 2020, 9.5, "1.200"],
        ["Mühle", "corn", 2021, "10,25", 40],
    ]
    assert_clean(read("yields", workbook(tmp_path / "a.xlsx", About=[["Made by us"]], Data=rows)).table)


def test_like_sheets_need_a_choice(read, tmp_path):
    def rows(day):
        return [["unit", "date", "ndvi"], [12.1, datetime(2020, 6, day, 10), 0.125]]

    path = workbook(tmp_path / "a.xlsx", North=rows(1), South=rows(2))
    with pytest.raises(InputError, match=r"North, South .* --sheet"):
        read("observations", path)
    found = read("observations", path, sheet="south").table
    assert found[["unit", "date", "ndvi"]].values.tolist() == [["12.1", pd.Timestamp("2020-06-02"), 0.125]]


@pytest.mark.parametrize(
    "written",
    [
        *("2020-07-31", "2020/7/31", "20200731", "31/07/2020", "7/31/20", "31.07.2020", "31 Jul 2020"),
        *('"July 31, 2020"', "31-Jul-20", "31. Juli 2020", "2020-07-31T23:30:00-05:00", "7/31/2020 1:00 PM"),
        *("44043", "2020213", "1596196800000", "2020年7月31日"),
    ],
)
def test_dates(read, written):
    assert read("observations", f"unit,date,ndvi\na,{written},0.5").table["date"][0] == pd.Timestamp(
        "2020-07-31"
    )


@pytest.mark.parametrize("written", ["2020-02-30", "July 2020", "2020", "2020-07", "soon"])
def test_what_is_not_a_day(read, written):
    with pytest.raises(InputError, match=r"row 2: .* not a date"):
        read("observations", f"unit,date,ndvi\na,{written},0.5")


def test_day_and_month_are_never_guessed(read):
    content = "unit,date,known_on,ndvi\na,01/02/2020,,0.5\n"
    with pytest.raises(InputError, match=r"row 2: .*--date-order"):
        read("observations", content)
    assert read("observations", content, date_order="mdy").table["date"][0].month == 1
    assert read("observations", content.replace(",,", ",13/02/2020,")).table["date"][0].month == 2


@pytest.mark.parametrize("content", ["unit,crop\nC,corn\n12,corn\n", "crop,unit\ncorn,m\ncorn,D\n"])
def test_a_field_named_like_a_unit_of_measure_is_kept(read, content):
    assert len(read("seasons", content, year=2025).table) == 2

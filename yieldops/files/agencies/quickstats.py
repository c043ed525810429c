"""USDA Quick Stats rows, from an export or the API. A county is its FIPS code, a state its postal code."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from yieldops.common.hints import hint
from yieldops.files.agencies.places import regions_without_boundary, us_state
from yieldops.files.agencies.territories import US
from yieldops.files.agencies.us_states import STATES
from yieldops.files.agencies.usda_crops import COMMODITIES, crops_of, state_harvest_published
from yieldops.files.formats.tables import arrow_table
from yieldops.files.kinds.planted import planted_rows
from yieldops.files.kinds.yields import checked_yields
from yieldops.files.parsing.dates import DAY
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.figures import to_kg_ha
from yieldops.files.parsing.values import clean_text, numbers, per_value
from yieldops.files.parsing.vocabulary import key
from yieldops.files.table import Read, Table, listed, quoted
from yieldops.season.crops import CROPS, Crop
from yieldops.season.quantities import HA_PER_ACRE

_FIELDS = {
    "item": ("dataitem", "shortdesc"),
    "value": ("value",),
    "year": ("year",),
    "program": ("program", "sourcedesc"),
    "period": ("period", "referenceperioddesc"),
    "level": ("geolevel", "aggleveldesc"),
    "state": ("stateansi", "statefipscode", "statealpha", "state", "statename"),
    "county": ("countyansi", "countycode"),
    "name": ("county", "countyname"),
    "domain": ("domain", "domaindesc"),
    "week": ("weekending",),
    "loaded": ("loadtime",),
}
_DEFAULTS = {
    **{"program": "SURVEY", "period": "YEAR", "domain": "TOTAL"},
    **dict.fromkeys(("county", "name", "loaded")),
}
_EXPORTED_AS = {
    "item": "Data Item",
    "value": "Value",
    "year": "Year",
    "level": "Geo Level",
    "state": "State ANSI",
    "week": "Week Ending",
}
_YIELD = r" - YIELD, MEASURED IN ((?:BU|LB|CWT|TONS) / ACRE)$"
_PRACTICE = r", (NON-IRRIGATED|IRRIGATED)(?= - )"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_FIRST_FORECAST_MONTH = 5
_FORECAST_DAY = 12
"""Crop Production comes out between the 9th and the 12th. An export does not say on which day."""
WEEKLY_ITEM = r"^(.+) - (?:CONDITION|PROGRESS), MEASURED IN PCT (.+)$"
_KEYS = ["unit", "crop", "year", "irrigated"]


def is_quickstats(table: Table) -> bool:
    keys = set(map(key, table.cells.columns))
    return "value" in keys and bool(keys & set(_FIELDS["item"]))


def quickstats_yields(rows: pd.DataFrame, crops: Mapping[str, Crop] = CROPS) -> pd.DataFrame:
    """The yields table of the API's rows, with harvested acres joined. It is empty if they hold no yield."""
    table = api_table(rows)
    found = _yields(table, _records(table, crops), crops)
    return found[found["crop"].isin(list(crops))].reset_index(drop=True)


def quickstats_forecasts(rows: pd.DataFrame, crops: Mapping[str, Crop]) -> pd.DataFrame:
    """USDA's in-season forecasts among the API's rows, as `Read.forecasts`."""
    table = api_table(rows)
    return _forecasts(table, _records(table, crops))


def read_quickstats(table: Table, crops: Mapping[str, Crop], today: date) -> Read:
    """The yields, in-season forecasts and planted acres in an export, which is refused if it has none."""
    prepare_export(table)
    records = _records(table, crops)
    rows, forecasts = _yields(table, records, crops), _forecasts(table, records)
    early = rows["unit"].isin(STATES) & (state_harvest_published(rows) > pd.Timestamp(today))
    table.note(
        "left out states' figures that only repeat a forecast until harvest", early.set_axis(rows["row"])
    )
    rows = rows[~early]
    planted = _planted(table, records, today)
    if rows.empty and forecasts.empty and planted is None:
        items = field(table, "item").dropna()
        if items.str.match(WEEKLY_ITEM).any():
            raise table.error(
                "this is crop condition or progress; "
                + hint(
                    "give it to `yieldops import observations`",
                    page="import it as satellite and crop observations",
                )
            )
        raise table.error(
            f"this Quick Stats export holds {listed(items.unique(), 3) or 'no rows'}, and no final county or "
            "state yields of a grain crop; export a data item such as CORN, GRAIN - YIELD, MEASURED IN "
            "BU / ACRE for the period YEAR"
        )
    forecasts["known_on"] = forecasts["known_on"].clip(upper=pd.Timestamp(today))
    regions = exported_regions(
        table, pd.concat([each[["unit", "row"]] for each in (rows, forecasts, planted) if each is not None])
    )
    return Read(rows, table.notes, regions=regions, territory=US, forecasts=forecasts, planted=planted)


def prepare_export(table: Table) -> None:
    if table.cells.empty:
        raise table.error("there are no rows of data")
    table.decimal_mark = "." if table.separator != ";" else None


def exported_regions(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    """The regions of the `rows` that were read from an export, whose unused columns are noted."""
    table.note_ignored(
        table.cells.columns.difference([_header(table, name) or "" for name in _FIELDS], sort=False)
    )
    first = rows.drop_duplicates("unit")
    return regions_without_boundary(first["unit"], field(table, "name")[first["row"]].str.title().array)


def api_table(rows: pd.DataFrame) -> Table:
    """Rows of the API or the bulk file."""
    if rows.empty:  # One row of no crop gives an empty result with the right columns.
        rows = pd.DataFrame([{names[0]: "0" for names in _FIELDS.values()}])
    table = arrow_table("Quick Stats", pa.Table.from_pandas(rows.astype("str"), preserve_index=False))
    table.decimal_mark = "."
    return table


def _header(table: Table, name: str) -> str | None:
    return next((h for wanted in _FIELDS[name] for h in table.cells.columns if key(h) == wanted), None)


def field(table: Table, name: str) -> pd.Series:
    """One of `_FIELDS`, as text in capitals."""
    if header := _header(table, name):
        return per_value(table.cells[header], _plain)
    if name not in _DEFAULTS:
        raise table.error(
            f"the Quick Stats column {quoted(_EXPORTED_AS[name])} is missing; export all columns"
        )
    return pd.Series(_DEFAULTS[name], table.cells.index, dtype="str")


def cells_of(table: Table, name: str) -> pd.Series:
    """One of `_FIELDS` that must be there, as it is in the file."""
    field(table, name)
    return table.cells[_header(table, name)]


def is_survey_total(table: Table) -> pd.Series:
    return (field(table, "program") == "SURVEY") & (field(table, "domain") == "TOTAL")


def units_of(table: Table) -> pd.Series:
    """Each row's county or state. Without its level, a state's row looks like a district's."""
    postal = per_value(field(table, "state").str.removesuffix(".0"), us_state)
    county = field(table, "county").str.removesuffix(".0").str.zfill(3)
    counties = (per_value(postal, lambda state: STATES[state].fips) + county).where(county < "888")
    if _header(table, "county") and not _header(table, "level"):
        return counties
    level = field(table, "level")
    return counties.where(level == "COUNTY").mask(level == "STATE", postal)


def _records(table: Table, crops: Mapping[str, Crop]) -> pd.DataFrame:
    """Survey totals of crops in counties and states, each a yield or an area."""
    item, unit = field(table, "item"), units_of(table)
    irrigated = item.str.extract(_PRACTICE)[0].map({"IRRIGATED": True, "NON-IRRIGATED": False})
    of_crop = item.str.replace(_PRACTICE, "", regex=True)
    crop = crops_of(per_value(of_crop, lambda text: text.split(" - ")[0]), crops)
    measure = item.str.extract(_YIELD)[0]
    is_planted = item.str.endswith(" - ACRES PLANTED")
    is_area = is_planted | item.str.endswith(" - ACRES HARVESTED")
    wanted = crop.notna() & is_survey_total(table) & (measure.notna() | is_area)
    table.note(f"left out other data items or programs: {listed(item[~wanted].unique(), 3)}", ~wanted)
    table.note("left out combined counties, districts and other areas", wanted & unit.isna())
    value = numbers(table, "Value", cells=cells_of(table, "value").where(wanted))
    year = numbers(table, "Year", "point", field(table, "year"))
    table.refuse(year.isna(), lambda _: "Year is blank")
    weight = per_value(crop, lambda name: _weight(name, crops), "float64")
    table.note("USDA weighs another product than these crops' yields do; converted", wanted & (weight != 1))
    rows = pd.DataFrame(
        {
            "unit": unit,
            "crop": crop,
            "year": year.astype("int64"),
            "irrigated": irrigated.astype("boolean"),
            "period": field(table, "period"),
            "is_area": is_area,
            "yield_kg_ha": to_kg_ha(table, value.mask(is_area), measure, crop, crops) * weight,
            "harvested_ha": value.where(is_area & ~is_planted, np.nan) * HA_PER_ACRE,
            "planted_ha": value.where(is_planted, np.nan) * HA_PER_ACRE,
        }
    )
    return rows[wanted & unit.notna()]


def _weight(crop: str, crops: Mapping[str, Crop]) -> float:
    return crops[crop].weight_from(COMMODITIES[crop].weighed) if crop in crops and crop in COMMODITIES else 1


def _forecasts(table: Table, records: pd.DataFrame) -> pd.DataFrame:
    months = {f"YEAR - {name} FORECAST": number for number, name in enumerate(_MONTHS, 1)}
    rows = records.assign(month=records["period"].map(months))
    rows = rows[rows["month"].notna() & rows["irrigated"].isna() & (rows["yield_kg_ha"] > 0)]
    rows = rows.astype({"month": "int64"})
    year = rows["year"] + (rows["month"] < _FIRST_FORECAST_MONTH)
    usual = pd.to_datetime(pd.DataFrame({"year": year, "month": rows["month"], "day": _FORECAST_DAY}))
    # A load time in a later month is that of a reload.
    loaded = pd.to_datetime(field(table, "loaded")[rows.index].str[:10], format="ISO8601", errors="coerce")
    known_on = loaded.where((loaded.dt.year == year) & (loaded.dt.month == rows["month"]), usual)
    rows = rows[["unit", "crop", "year", "month", "yield_kg_ha"]]
    rows = rows.assign(season="", known_on=known_on.astype(DAY), publisher="USDA")
    return distinct(table, rows, ["unit", "crop", "year", "month"])


def _planted(table: Table, records: pd.DataFrame, today: date) -> pd.DataFrame | None:
    """The final acres, and each earlier estimate from the day by which its report is out."""
    rows = records[records["planted_ha"].notna()]
    named = rows["period"].str.extract(r"^YEAR - (\w{3}) (ACREAGE|FORECAST)$")
    month = named[0].map({name: number for number, name in enumerate(_MONTHS, 1)}).astype(float)
    first = pd.to_datetime(pd.DataFrame({"year": rows["year"], "month": month, "day": 1}), errors="coerce")
    # January's and February's reports are of the winter wheat just sown, or else of last year's crop.
    late = (month < 3) & (named[1] == "FORECAST")
    first = first.mask(late, first + pd.DateOffset(years=1))
    known_on = (first + pd.offsets.MonthEnd(0)).clip(upper=pd.Timestamp(today)).astype(DAY)
    final = rows["period"] == "YEAR"
    table.note("left out planted acres of other periods", ~final & month.isna())
    rows = rows.assign(season="", known_on=known_on, final=final)[final | month.notna()]
    rows = rows.assign(month=month).sort_values("month", kind="stable")
    # Two reports can share a day once it is limited to today. The later one counts.
    superseded = rows["month"] < rows.groupby([*_KEYS, "known_on"], dropna=False)["month"].transform("max")
    return planted_rows(table, rows[~superseded])


def _yields(table: Table, found: pd.DataFrame, crops: Mapping[str, Crop]) -> pd.DataFrame:
    final = found["period"] == "YEAR"
    table.note("left out acres as they were estimated in season", ~final & found["harvested_ha"].notna())
    areas = found.loc[final & found["is_area"], [*_KEYS, "harvested_ha"]].dropna(subset="harvested_ha")
    rows = found.loc[final & ~found["is_area"], [*_KEYS, "yield_kg_ha"]]
    rows = rows.merge(areas.drop_duplicates(_KEYS), "left", on=_KEYS).set_axis(rows.index)
    rows.insert(3, "season", "")
    return checked_yields(table, rows.assign(known_on=pd.Series(dtype=DAY), source="official"), crops)


def _plain(cell: object) -> str:
    text = unicodedata.normalize("NFKC", clean_text(cell) or "").upper()
    return re.sub("[–—]", "-", text).rstrip(".")

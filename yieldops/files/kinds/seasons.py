"""Which crop each unit grew in each year, when, and how: irrigation and variety."""

import pandas as pd

from yieldops.common.hints import hint
from yieldops.files.kinds.planted import planted_hectares, planted_rows
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.crop_names import crop_columns, note_undeclared_crops
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.preparation import prepare
from yieldops.files.parsing.split_years import resolve_split_years
from yieldops.files.parsing.wide import by_year
from yieldops.files.table import Read, Table
from yieldops.season.crops import CROPS

_OVERWINTERING = r"winter_\w+|(\w+_)?(wheat|barley|rye|triticale|canola|rapeseed)"
_AUTUMN_SOWING_DAY = 230
"""From mid-August, such a crop is sown for the next year, in either hemisphere."""
_SHORTEST_SEASON_DAYS = 100
_LONGEST_SEASON_DAYS = 400
_IRRIGATED = {
    "irrigated": True,
    "dryland": False,
    "yes": True,
    "no": False,
    **dict.fromkeys(("y", "true", "t", "1", "x", "irr", "i", "ja", "si", "oui", "regadio"), True),
    **dict.fromkeys(("pivot", "centerpivot", "centrepivot", "sprinkler", "drip", "furrow", "flood"), True),
    **dict.fromkeys(("n", "false", "f", "0", "ni", "nein", "non", "secano"), False),
    **dict.fromkeys(("dry", "rainfed", "nonirrigated", "notirrigated", "unirrigated", "nonirr"), False),
    **dict.fromkeys(("all", "total", "both", "unknown", "allproductionpractices"), None),
}


def read_seasons(table: Table, options: ReadOptions) -> Read:
    publisher = prepare(table, options, "seasons")
    columns = Columns(by_year(table, "crop") or table, options, publisher)
    rows = columns.owners().assign(**practices(columns))
    if (hectares := planted_hectares(columns)).notna().any():
        rows = rows.assign(planted_ha=hectares, known_on=columns.day("known_on"), final=False)
    seasons = season_rows(columns, rows, columns.text("crop"), columns.years(), options.crop)
    if seasons.empty:
        raise columns.missing("crop", hint(", or give --crop", "crop"))
    columns.finish()
    if "planted_ha" not in seasons:
        return Read(seasons, table.notes)
    planted = planted_rows(table, seasons.set_index("row"))
    return Read(seasons.drop(columns=["planted_ha", "known_on", "final"]), table.notes, planted=planted)


def season_rows(
    columns: Columns, rows: pd.DataFrame, crops: pd.Series, years: pd.Series, default_crop: str | None
) -> pd.DataFrame:
    """A checked season for each of `rows` that has a crop. `rows` has `unit`, any `farm` and practices."""
    table = columns.table
    sown, harvested = columns.day("sown_on"), columns.day("harvested_on")
    years = years.fillna(harvested.dt.year)
    seasons = columns.seasons()
    resolved = resolve_split_years(columns, years, crops, seasons, sown, harvested)
    in_spring = (
        (sown.dt.year == resolved["year"]) & (sown.dt.month >= 3) & (sown.dt.day_of_year < _AUTUMN_SOWING_DAY)
    )
    named = crop_columns(columns, crops, default_crop, in_spring)
    crops = named["crop"]
    rows = rows.assign(**named, **resolved, season=seasons, sown_on=sown, harvested_on=harvested)
    rows = rows[crops.notna()]
    if len(rows):
        rows["year"] = columns.required_years(rows["year"])
        table.note("rows without a crop are left out", crops.isna())
    _check_dates(table, rows)
    _check_length(table, rows)
    note_undeclared_crops(columns, crops)
    return distinct(table, rows, ["unit", "crop", "year", "season"])


def _check_dates(table: Table, rows: pd.DataFrame) -> None:
    sown, harvested, years = rows["sown_on"], rows["harvested_on"], rows["year"]
    table.refuse(
        harvested <= sown,
        lambda i: (
            f"the harvest on {harvested.iloc[i]:%Y-%m-%d} is not after the sowing on {sown.iloc[i]:%Y-%m-%d}"
        ),
    )
    # A harvest may drag on into the next spring.
    late = (harvested.dt.year - years) * 12 + harvested.dt.month
    for what, days, wrong in (
        ("sowing", sown, ~(years - sown.dt.year).isin([0, 1])),
        ("harvest", harvested, ~late.between(1, 16)),
    ):
        table.refuse(
            days.notna() & wrong,
            lambda i, what=what, days=days: (
                f"a {what} on {days.iloc[i]:%Y-%m-%d} does not fit "  # type: ignore[misc]
                f"the harvest year {years.iloc[i]}"
            ),
        )


def _check_length(table: Table, rows: pd.DataFrame) -> None:
    """Refuse sowing dates that make an annual crop's season impossibly short or long."""
    sown, harvested, years, crops = (rows[name] for name in ("sown_on", "harvested_on", "year", "crop"))
    cereal = crops.str.fullmatch(_OVERWINTERING)
    annual = (cereal | crops.isin(list(CROPS))) & (harvested.dt.year != years)
    in_autumn = (sown.dt.day_of_year > 365 - _SHORTEST_SEASON_DAYS) | (
        cereal & (sown.dt.day_of_year >= _AUTUMN_SOWING_DAY)
    )
    late, early = (sown.dt.year == years) & in_autumn, (sown.dt.year < years) & (sown.dt.month < 6)
    table.refuse(
        annual & (late | early),
        lambda i: (
            f"{crops.iloc[i]} sown on {sown.iloc[i]:%Y-%m-%d} is harvested in "
            f"{years.iloc[i] + (1 if late.iloc[i] else -1)}, not in {years.iloc[i]}; "
            "year is the year of harvest. If it is right, give harvested_on too"
        ),
    )
    days = (harvested - sown).dt.days
    table.refuse(
        crops.isin(list(CROPS)) & (days > _LONGEST_SEASON_DAYS),
        lambda i: f"{crops.iloc[i]} does not stand for {days.iloc[i]:.0f} days; check the years of its dates",
    )


def irrigation(columns: Columns) -> pd.Series:
    """True for irrigated, False for dryland, and missing where a row does not say or covers both."""
    return columns.choice("irrigated", _IRRIGATED, "boolean")


def practices(columns: Columns) -> dict[str, pd.Series]:
    return {"irrigated": irrigation(columns), "variety": columns.text("variety")}

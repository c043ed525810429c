"""Which crop each unit grew in each year, and when."""

import pandas as pd

from yieldops.files.columns import Columns
from yieldops.files.crop_names import crop_names, keep_any_crop
from yieldops.files.duplicates import distinct
from yieldops.files.options import ReadOptions
from yieldops.files.practices import practices
from yieldops.files.table import Read, Table
from yieldops.files.wide import by_year


def read_seasons(table: Table, options: ReadOptions) -> Read:
    columns = Columns(by_year(table, "crop") or table, options)
    rows = columns.owners().assign(**practices(columns))
    seasons = season_rows(columns, rows, columns.text("crop"), columns.years(), options.crop)
    if seasons.empty:
        raise columns.missing("crop", ", or give --crop")
    columns.finish()
    return Read(seasons, table.notes)


def season_rows(
    columns: Columns, rows: pd.DataFrame, crops: pd.Series, years: pd.Series, default_crop: str | None
) -> pd.DataFrame:
    """A season for each of `rows` that has a crop. They have `unit`, and any `farm` and practices."""
    table = columns.table
    sown, harvested = columns.day("sown_on"), columns.day("harvested_on")
    years = years.fillna(harvested.dt.year)
    crops = crop_names(columns, crops, default_crop, (sown.dt.year == years) & (sown.dt.month >= 3))
    rows = rows.assign(crop=crops, year=years, season=columns.seasons(), sown_on=sown, harvested_on=harvested)
    rows = rows[crops.notna()]
    if len(rows):
        rows["year"] = columns.required_years(rows["year"])
        table.note("rows without a crop are left out", crops.isna())
    _check_dates(table, rows)
    keep_any_crop(columns, crops)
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

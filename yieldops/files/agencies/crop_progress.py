"""USDA's weekly crop condition and progress, from Quick Stats, as observations of states."""

from collections.abc import Mapping

import pandas as pd

from yieldops.common.hints import hint
from yieldops.files.agencies import quickstats
from yieldops.files.agencies.territories import US
from yieldops.files.agencies.us_states import STATES
from yieldops.files.agencies.usda_crops import crops_of
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.dates import DAY, dates
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.values import numbers, per_value
from yieldops.files.table import Read, Table, listed
from yieldops.season.canopy.observations import OF_CROP
from yieldops.season.crops import Crop, plain_name

SENSOR = "usda"
PUBLICATION_LAG = pd.Timedelta(days=2)
"""A week ends on Sunday. Its report comes out on Monday afternoon, or on Tuesday after a holiday."""
_KEYS = ["unit", "date", "sensor"]


def crop_progress(table: Table, crops: Mapping[str, Crop]) -> pd.DataFrame:
    """A row for each state, week and crop, with series such as `corn_good_pct` and `corn_silking_pct`."""
    item, unit = quickstats.field(table, "item"), quickstats.units_of(table)
    commodity, stage = (part for _, part in item.str.extract(quickstats.WEEKLY_ITEM).items())
    crop = crops_of(commodity, crops)
    wanted = crop.notna() & quickstats.is_survey_total(table)
    table.note(f"left out other data items or programs: {listed(item[~wanted].unique(), 3)}", ~wanted)
    table.note("left out areas that are not states", wanted & ~unit.isin(STATES))
    wanted &= unit.isin(STATES)
    if not wanted.any():
        return pd.DataFrame(columns=["row", *_KEYS, "known_on"]).astype({"date": DAY, "known_on": DAY})
    percent = numbers(table, "Value", cells=quickstats.cells_of(table, "value").where(wanted))
    table.refuse((percent < 0) | (percent > 100), lambda i: f"{percent.iloc[i]:g} is not a percentage")
    week = dates(table, str(quickstats.cells_of(table, "week").name), "mdy")
    table.refuse(wanted & week.isna(), lambda _: "Week Ending is blank")
    rows = pd.DataFrame(
        {
            "unit": unit,
            "date": week,
            "sensor": SENSOR + OF_CROP + crop,
            "series": crop + "_" + per_value(stage, plain_name) + "_pct",
            "percent": percent,
        }
    )
    rows = distinct(table, rows[wanted & percent.notna()], [*_KEYS, "series"])
    weeks = rows.pivot(index=_KEYS, columns="series", values="percent").rename_axis(columns=None)
    weeks = weeks.join(rows.groupby(_KEYS)["row"].min()).reset_index()
    return weeks.assign(known_on=weeks["date"] + PUBLICATION_LAG)


def read_crop_progress(table: Table, options: ReadOptions) -> Read:
    """The condition and progress in an export, which is refused if it has none."""
    quickstats.prepare_export(table)
    rows, today = crop_progress(table, options.crops), pd.Timestamp(options.today)
    if rows.empty:
        raise table.error(
            "this Quick Stats export holds no weekly condition or progress of a state; export a "
            "data item such as CORN - CONDITION, MEASURED IN PCT GOOD, or "
            + hint("give yields to `yieldops import yields`", page="import it as yields")
        )
    table.refuse(
        (rows["date"] > today).set_axis(rows["row"]),
        lambda i: f"{rows['date'].iloc[i]:%Y-%m-%d} is in the future",
    )
    rows["known_on"] = rows["known_on"].clip(upper=today)
    return Read(rows, table.notes, regions=quickstats.exported_regions(table, rows), territory=US)

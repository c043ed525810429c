"""What kind of season a field had, from its curve alone: no label and no crop map."""

from datetime import date

import numpy as np
import pandas as pd

from yieldops.common.names import among, positions
from yieldops.season.as_of import as_dates
from yieldops.season.calendars import Calendar
from yieldops.season.canopy.observations import Observations
from yieldops.season.cycles import LAG_DAYS, MIN_TOP, find_cycles, known_greenness
from yieldops.season.harvest_dates import drying_days
from yieldops.season.span import Span

WINTER, SUMMER, ONE, TWO, THREE = "winter crop", "summer crop", "one crop", "two crops", "three crops"
FALLOW, UNCLEAR = "fallow", "no clear cycle"

TROPICS, COLD_WINTERS = 23.5, 33.0
"""Latitudes: within the first there is no winter crop, and beyond the second none ripens in winter."""
HARD_WINTERS, CLOSED_NDVI = 42.0, 0.7
"""Within this latitude, a canopy that closes in winter is a crop all the same."""
AUTUMN_GROWTH_DAYS, SUMMER_PEAK_DAYS = (-60, 45), (165, 305)
"""When such cycles peak, in days after midwinter (1 January or 1 July)."""
MILD_PEAK_DAYS = (30, 110)
"""Where winters are mild, a winter crop peaks within so many days before and after midwinter."""
THIRD_CROP_SHARE = 0.85
"""A third cycle in a year is weeds or regrowth, unless it reaches this share of the year's top."""
USUAL_DAYS = 120
"""A crop that is still green belongs to the year in which it will be so old."""
MONTHS_SEEN = 7
"""A year with no cycle is judged only if it was observed in so many months."""

NORMAL_YEARS, ENOUGH_NAMED = 5, 3
"""Years with no known crop count so far back, for a field with fewer than so many named seasons."""
CROP_AMPLITUDE, FITS_WITHIN_DAYS = 0.25, 30


def recognise(greenness: Observations, latitude: np.ndarray) -> pd.DataFrame:
    """A row for each crop, and for each year with none. `latitude` is by unit.

    `unit`, `year` (of harvest), the year's `pattern`, and the day numbers `sown`, `peak` and `harvested`.
    """
    cycles = find_cycles(greenness, unseen_rises=True)
    north = latitude[cycles["unit"]]
    of_year = pd.DatetimeIndex(as_dates(cycles["peak"].to_numpy())).day_of_year.to_numpy()
    after_midwinter = (of_year - 182 * (north < 0)) % 365
    early, late = AUTUMN_GROWTH_DAYS
    is_autumn = (abs(north) >= COLD_WINTERS) & ((after_midwinter - early) % 365 <= late - early)
    is_autumn &= (abs(north) >= HARD_WINTERS) | (cycles["top"].to_numpy() < CLOSED_NDVI)
    is_summer = (after_midwinter >= SUMMER_PEAK_DAYS[0]) & (after_midwinter < SUMMER_PEAK_DAYS[1])
    is_winter = (abs(north) >= COLD_WINTERS) | (
        (after_midwinter + MILD_PEAK_DAYS[0]) % 365 <= sum(MILD_PEAK_DAYS)
    )
    cycles["pattern"] = np.select(
        [~(abs(north) >= TROPICS), is_summer, is_winter], [ONE, SUMMER, WINTER], ONE
    )
    # After a cold winter, the rise in spring does not date the sowing. Only growth in autumn does.
    autumn_sown = cycles["sown"].where(is_autumn).groupby(cycles["unit"]).shift()
    has_rested = (abs(north) >= COLD_WINTERS) & ~is_summer
    has_rested &= ~(cycles["peak"] - cycles["green_up"] > after_midwinter)
    cycles["sown"] = cycles["sown"].mask(has_rested, autumn_sown.where(cycles["peak"] - autumn_sown < 270))
    crops = cycles[~is_autumn]
    expected = np.maximum(crops["peak"], crops["sown"].fillna(crops["peak"] - USUAL_DAYS / 2) + USUAL_DAYS)
    crops = crops.assign(year=_years(crops["harvested"].fillna(expected).to_numpy()))
    tops = crops.groupby(["unit", "year"])["top"]
    is_weeds = crops["top"] < THIRD_CROP_SHARE * tops.transform("max")
    crops = crops[(tops.rank(ascending=False) <= 2) | ~is_weeds]
    number = crops.groupby(["unit", "year"])["top"].transform("size")
    crops["pattern"] = crops["pattern"].mask(number == 2, TWO).mask(number > 2, THREE)

    seen = pd.DataFrame({"unit": greenness.unit, "year": _years(greenness.day), "value": greenness.value})
    seen["month"] = greenness.day.astype("datetime64[D]").astype("datetime64[M]").astype(int)
    years = seen.groupby(["unit", "year"]).agg(months=("month", "nunique"), top=("value", "max"))
    has_crop = years.index.isin(crops.set_index(["unit", "year"]).index)
    years = years[(years["months"] >= MONTHS_SEEN) & ~has_crop]
    others = years.assign(pattern=np.where(years["top"] < MIN_TOP, FALLOW, UNCLEAR)).reset_index()
    found = pd.concat([crops, others])[["unit", "year", "pattern", "sown", "peak", "harvested"]]
    return found.sort_values(["unit", "year", "peak"], ignore_index=True)


def _years(days: np.ndarray) -> np.ndarray:
    return days.astype(int).astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970


def unnamed_years(seasons: pd.DataFrame, named: pd.DataFrame, years: list[int]) -> pd.DataFrame:
    """The `unit` and `year`, among `years`, that could add to the normals of one crop's fields.

    `seasons` are that crop's, and `named` those of all crops. Each lies before the field's last of `seasons`.
    """
    parts = [seasons[["unit", "year"]][:0]]
    if years:
        own = seasons.groupby("unit")["year"].agg(["max", "size"])
        own = own[own["size"] <= ENOUGH_NAMED]
        for year in years if len(own) else ():
            units = own.index[
                (own["max"] > year) & ~among(own.index, named.loc[named["year"] == year, "unit"])
            ]
            parts.append(pd.DataFrame({"unit": units, "year": year}))
    return pd.concat(parts, ignore_index=True)


def fitting_years(
    unnamed: pd.DataFrame, observations: pd.DataFrame, calendar: Calendar, overwinters: bool, day: date
) -> pd.DataFrame:
    """Those of `unnamed_years` in which a crop rose and faded as on `calendar`, each with its `known_on`."""
    parts = [unnamed[:0].assign(known_on=observations["known_on"][:0])]
    for year, rows in unnamed.groupby("year"):
        span, units = Span.of(calendar, year, day), pd.Index(rows["unit"])
        table = observations[observations["date"].between(*as_dates(np.array([span.start, span.last])))]
        cycles = find_cycles(known_greenness(table, units, day))
        fits = cycles["amplitude"] >= CROP_AMPLITUDE
        fits &= abs(cycles["end"] + drying_days(span) - span.harvest) <= FITS_WITHIN_DAYS
        if not overwinters:
            fits &= abs(cycles["green_up"] - LAG_DAYS - span.sowing) <= FITS_WITHIN_DAYS
        found = cycles.loc[fits, "unit"].unique()
        known_on = table["known_on"].groupby(positions(table["unit"], units)).max()
        parts.append(rows.iloc[found].assign(known_on=known_on[found].to_numpy()))
    return pd.concat(parts, ignore_index=True)


def with_fitting_years(
    seasons: pd.DataFrame, fitting: pd.DataFrame, year_now: int, day: date
) -> pd.DataFrame:
    """`seasons`, and their units' `fitting_years` before `year_now` that were known on a day."""
    counts = (fitting["year"] < year_now) & (fitting["known_on"] <= pd.Timestamp(day))
    fitting = fitting[counts & among(fitting["unit"], seasons["unit"])] if counts.any() else fitting[:0]
    if fitting.empty:
        return seasons
    return pd.concat([seasons, fitting[["unit", "year"]]]).sort_values(["unit", "year"], ignore_index=True)

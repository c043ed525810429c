"""Load what fields' curves say of their past seasons."""

from datetime import date

import numpy as np
import pandas as pd

from db.engine.connection import Connection
from db.queries.inputs.observations import observed_years, read_observations, read_whole_years
from yieldops.season.as_of import as_dates
from yieldops.season.calendars import Calendar
from yieldops.season.crops import Crop
from yieldops.season.cycles import known_greenness
from yieldops.season.recognition import NORMAL_YEARS, fitting_years, recognise, unnamed_years

CURVE_YEARS = 30
"""Curves are recognised so far back."""
FIELDS_AT_ONCE = 10_000


def read_with_unnamed_years(
    connection: Connection,
    units: pd.DataFrame,
    seasons: pd.DataFrame,
    named: pd.DataFrame,
    crop: Crop,
    calendar: Calendar,
    day: date,
    pack_as: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The observations of one crop's `seasons`, and the years with no known crop that count as it too.

    `named` has the `unit` and `year` of every season that rules such a year out. Regions have no such years.
    """
    unnamed = read_unnamed_years(connection, units, seasons, named, calendar, day)
    wanted = pd.concat([seasons[["unit", "year"]], unnamed]) if len(unnamed) else seasons
    observations = read_observations(connection, units, wanted, calendar, day, pack_as)
    return observations, fitting_years(unnamed, observations, calendar, crop.overwinters, day)


def read_unnamed_years(
    connection: Connection,
    units: pd.DataFrame,
    seasons: pd.DataFrame,
    named: pd.DataFrame,
    calendar: Calendar,
    day: date,
) -> pd.DataFrame:
    """The `unnamed_years` that have observations."""
    now, are_fields = calendar.year_of(day), units["kind"].eq("field").all()
    years = observed_years(connection, range(now - NORMAL_YEARS, now)) if are_fields else []
    return unnamed_years(seasons, named, years)


def load_recognised(connection: Connection, fields: pd.DataFrame, day: date) -> pd.DataFrame:
    """As `recognise`, as known on a day: `unit`, `year`, `pattern`, `sown_on` and `harvested_on`."""
    years, parts = observed_years(connection, range(day.year - CURVE_YEARS, day.year + 1)), []
    for start in range(0, max(len(fields), 1), FIELDS_AT_ONCE):
        block = fields[start : start + FIELDS_AT_ONCE]
        wanted = pd.MultiIndex.from_product([block.index, years], names=["unit", "year"]).to_frame(
            index=False
        )
        greenness = known_greenness(read_whole_years(connection, block, wanted, day), block.index, day)
        found = recognise(greenness, block["latitude"].to_numpy(float, na_value=np.nan))
        parts.append(found.assign(unit=block.index[found["unit"]]))
    found = pd.concat(parts, ignore_index=True)
    sown, harvested = (pd.Series(as_dates(found[name].to_numpy(float))) for name in ("sown", "harvested"))
    harvested = harvested.where(harvested <= pd.Timestamp(day))
    return found[["unit", "year", "pattern"]].assign(sown_on=sown, harvested_on=harvested)

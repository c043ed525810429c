"""What a model sees: every season of a group of units, each cut off at the same point of its year."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from yieldops.names import positions
from yieldops.season.calendars import Calendar


@dataclass(frozen=True)
class Panel:
    """Features of the season under way on `as_of` and of all earlier ones."""

    calendar: Calendar
    as_of: date
    units: pd.DataFrame
    """As `Inputs.units`."""
    yields: pd.DataFrame
    """As `Inputs.yields`: every revision known on `as_of`."""
    features: pd.DataFrame
    """Indexed by `unit`, `year`, sorted, one row per season, with only what was known at its cutoff."""
    status: pd.DataFrame
    """The season under way, indexed by `unit`.

    `sown_on`, `sowing_source` (given, green-up or calendar), `degree_days`, `stage`, `progress` (0 at
    sowing, 1 at maturity), `last_clear_on`, `pixels` and `newest_input_on`.
    """

    @property
    def year(self) -> int:
        return self.calendar.year_of(self.as_of)

    @cached_property
    def numbered_yields(self) -> pd.DataFrame:
        """`yields` by row number, with each unit as its place in `units`. Any others are numbered after."""
        names = self.yields["unit"]
        everyone = self.units.index.append(pd.Index(names.unique())).unique()
        return self.yields.assign(unit=positions(names, everyone)).reset_index(drop=True)

    @cached_property
    def feature_units(self) -> np.ndarray:
        """For each row of `features`, its unit's place in `units`, or -1."""
        index = self.features.index
        assert isinstance(index, pd.MultiIndex)
        return positions(index.levels[0], self.units.index)[index.codes[0]]

    def cutoff(self, year: int) -> date:
        """The day on which season `year` stood where this one stands now."""
        return self.calendar.same_day(self.as_of, year)

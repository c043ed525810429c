"""What a model sees: every season of a group of units, each cut off at the same point of its year."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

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

    def cutoff(self, year: int) -> date:
        """The day on which season `year` stood where this one stands now."""
        return self.calendar.same_day(self.as_of, year)

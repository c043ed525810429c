"""Units that are forecast together."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from yieldops.common.names import among
from yieldops.season.calendars import Calendar
from yieldops.season.crops import Crop, crop_label
from yieldops.season.descent import of_active_fields
from yieldops.season.events import in_seasons
from yieldops.season.inputs import Inputs


# Not a dataclass, whose fields Prefect would search and copy for every task.
class Group:
    """The units of one kind (fields or regions) that grow one crop on one calendar."""

    def __init__(
        self,
        crop: Crop,
        calendar: Calendar,
        kind: str,
        units: pd.DataFrame,
        seasons: pd.DataFrame,
        events: pd.DataFrame,
        day: date,
    ) -> None:
        self.crop = crop
        self.calendar = calendar
        self.kind = kind
        self.label = crop_label(calendar.crop, calendar.season)
        self.title = f"{self.label}, {calendar.area}"
        self.units = units
        """As `Inputs.units`, with `id` and `boundary_id`."""
        self.seasons = seasons
        """As `Inputs.seasons`, with `crop_source` and `known_on`."""
        self.events = events
        """The events recorded for these units, such as hail or replanting."""
        self.day = day
        """Nothing known later is in the group."""
        self.named = seasons
        """The seasons of every crop. A year that is among them is not recognised from its curve."""
        self.fitting = pd.DataFrame()
        """Once loaded: the years with no known crop whose curves fit this calendar."""
        self.loaded: dict[int | None, Inputs] = {}
        """The inputs of one season alone, or under None of all. Every week of a run needs them."""
        self.past_hashes: dict[date, str] = {}
        """Once loaded: by day, a hash of what was then known of the earlier seasons."""
        self.batches: list[Group] = []
        """Once loaded: the batches that a large group of fields is worked through in."""
        self.part, self.own = 0, units.index
        """A batch's number, and the units that it forecasts. Any others are only there to be learned from."""
        self.unissued: dict[date, pd.DataFrame] = {}
        """By week, forecasts that this run made only to find which alerts those weeks would have opened."""

    def batch(self, part: int, own: pd.Index, learned_from: pd.Index) -> "Group":
        units = self.units[among(self.units.index, own.append(learned_from))]
        seasons, events = (rows[among(rows["unit"], units.index)] for rows in (self.seasons, self.events))
        batch = Group(self.crop, self.calendar, self.kind, units, seasons, events, self.day)
        batch.named, batch.part, batch.own = self.named, part, own
        return batch

    def growing(self, year: int, day: date | None = None) -> pd.DataFrame:
        """One year's seasons by unit, of the units that are active on a day, by default the group's."""
        seasons = self.seasons[self.seasons["year"] == year]
        return of_active_fields(seasons, self.units, day or self.day, year).set_index("unit")

    def season_events(self, day: date) -> pd.DataFrame:
        """The events known on a day, of the season then under way."""
        events = in_seasons(self.events, self.calendar, day)
        return events[events["year"] == self.calendar.year_of(day)]


def by_calendar(groups: list[Group]) -> Iterator[dict[str, Group]]:
    """Each calendar's groups by kind. To save memory, their inputs are dropped before the next."""
    for calendar in dict.fromkeys(group.calendar for group in groups):
        kinds = {group.kind: group for group in groups if group.calendar == calendar}
        yield kinds
        for group in kinds.values():
            group.loaded, group.batches, group.unissued = {}, [], {}

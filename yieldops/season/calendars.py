"""When a crop is grown where, and the weeks in which it is forecast."""

from datetime import date, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from yieldops.common.hints import hint
from yieldops.season.crops import plain_name

EARLIEST_SOWING = timedelta(days=30)
LATEST_HARVEST = timedelta(days=45)


def month_day(text: str) -> str:
    """Check and pad a `MM-DD` day that every year has."""
    try:
        month, day = map(int, text.split("-"))
        return f"{date(2001, month, day):%m-%d}"
    except ValueError:
        raise ValueError(f"{text!r} is not a day of the year as MM-DD, such as 08-01") from None


MonthDay = Annotated[str, AfterValidator(month_day)]
PlainName = Annotated[str, AfterValidator(plain_name)]


class Calendar(BaseModel):
    """One crop's year in one area. A season is named for the year of its usual harvest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    crop: PlainName
    season: PlainName = ""
    area: str = "custom"
    bbox: tuple[float, float, float, float] = (-180, -90, 180, 90)
    """West, south, east, north."""
    sowing: MonthDay
    harvest: MonthDay
    checkpoints: tuple[Annotated[int, Field(ge=1, le=52)], ...] = ()
    """ISO weeks. By default, every fourth week from sowing to harvest."""

    @model_validator(mode="after")
    def _check_bbox(self) -> Self:
        west, south, east, north = self.bbox
        if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
            raise ValueError("bbox must be [west, south, east, north] in degrees")
        return self

    @property
    def key(self) -> str:
        """The name under which this calendar's models are stored."""
        return "/".join(part for part in (self.crop, self.season, self.area) if part)

    def usual_sowing(self, year: int) -> date:
        return date.fromisoformat(f"{year - (self.sowing >= self.harvest)}-{self.sowing}")

    def usual_harvest(self, year: int) -> date:
        return date.fromisoformat(f"{year}-{self.harvest}")

    def start(self, year: int) -> date:
        """The first day of a season: early sowing, but never before the last usual harvest."""
        return max(self.usual_sowing(year) - EARLIEST_SOWING, self.usual_harvest(year - 1) + timedelta(1))

    def end(self, year: int) -> date:
        """The last day of a season: a late harvest."""
        return min(self.usual_harvest(year) + LATEST_HARVEST, self.start(year + 1) - timedelta(1))

    def year_of(self, day: date) -> int:
        """The latest season that has started by `day`."""
        return next(year for year in range(day.year + 2, day.year - 2, -1) if self.start(year) <= day)

    def current_year(self, day: date) -> int:
        """The season under way on `day` or, between seasons, the next one."""
        year = self.year_of(day)
        return year if day <= self.end(year) else year + 1

    def day_in(self, year: int, day_of_year: str) -> date:
        """The first `MM-DD` on or after a season's start."""
        start = self.start(year)
        return date.fromisoformat(f"{start.year + (day_of_year < f'{start:%m-%d}')}-{day_of_year}")

    def same_day(self, day: date, year: int) -> date:
        """`day`, moved by whole years from its own season to season `year`."""
        leap_day = (day.month, day.day) == (2, 29)
        shift = year - self.year_of(day)
        return date(day.year + shift, day.month, 28 if leap_day else day.day) if shift else day

    def checkpoint_days(self, year: int) -> list[date]:
        """The Sundays of a season's checkpoint weeks, in order."""
        if not self.checkpoints:
            first, last = last_sunday(self.usual_sowing(year)), self.usual_harvest(year)
            return [first + timedelta(weeks=week) for week in range(4, (last - first).days // 7 + 1, 4)]
        start = self.start(year)
        sundays = (
            date.fromisocalendar(iso_year, week, 7)
            for iso_year in range(start.year - 1, start.year + 2)
            for week in self.checkpoints
        )
        return sorted(day for day in sundays if start <= day < self.start(year + 1))

    def forecast_days(self, day: date) -> list[date]:
        """What a run on `day` forecasts: the checkpoints so far and, from the first on, its own week."""
        year = self.year_of(day)
        days = [checkpoint for checkpoint in self.checkpoint_days(year) if checkpoint <= day]
        return [*days, last_sunday(day)] if days and days[-1] < last_sunday(day) <= self.end(year) else days


def last_sunday(day: date) -> date:
    """The Sunday on or before `day`: a week's forecast is as of its Sunday."""
    return day - timedelta(days=day.isoweekday() % 7)


def describe(calendar: Calendar) -> str:
    """Its area and usual days, as people read them."""
    sowing, harvest = (
        f"{day.day} {day:%b}" for day in (calendar.usual_sowing(2001), calendar.usual_harvest(2001))
    )
    return f"{calendar.area}, sown {sowing}, harvested {harvest}"


def calendar_question(season: str) -> str:
    """What to ask of a unit for which no calendar can be found."""
    answers = hint(
        "sown_on dates with `yieldops import seasons FILE`, or add [[calendars]] to yieldops.toml",
        page="the sowing dates on the Fields page",
    )
    if season:
        return "when is that season sown? Give " + answers
    return (
        "where is it? Give its boundary or position"
        + hint(" with `yieldops import units FILE`")
        + ", or "
        + answers
    )


_AREAS = {
    "US": [(-125.0, 24.5, -66.5, 49.5)],
    "Europe": [(-11.0, 35.9, 41.0, 66.0), (-18.3, 27.6, -13.3, 29.5)],  # The second is the Canary Islands.
    "North China Plain": [(110.0, 31.0, 123.0, 41.0)],
}
_SUMMER_WEEKS = (22, 26, 30, 34, 38, 42)

CALENDARS: tuple[Calendar, ...] = tuple(
    Calendar(crop=crop, area=area, bbox=bbox, sowing=sowing, harvest=harvest, checkpoints=weeks)
    for crop, area, sowing, harvest, weeks in (
        ("corn", "US", "05-01", "10-20", _SUMMER_WEEKS),
        ("corn", "Europe", "04-25", "10-20", _SUMMER_WEEKS),
        ("corn", "North China Plain", "06-12", "09-28", (26, 30, 34, 38)),
        ("soybean", "US", "05-15", "10-15", _SUMMER_WEEKS),
        ("soybean", "Europe", "05-05", "10-05", _SUMMER_WEEKS),
        ("soybean", "North China Plain", "06-15", "10-01", (26, 30, 34, 38)),
        ("winter_wheat", "US", "10-05", "07-01", (10, 14, 18, 22, 26)),
        ("winter_wheat", "Europe", "10-20", "07-25", (10, 14, 18, 22, 26, 30)),
        ("winter_wheat", "North China Plain", "10-12", "06-08", (10, 14, 18, 22)),
        ("spring_wheat", "US", "04-28", "08-20", (22, 26, 30, 34)),
        ("spring_wheat", "Europe", "03-28", "08-15", (18, 22, 26, 30)),
        ("rice", "US", "04-20", "09-15", (22, 26, 30, 34, 38)),
        ("rice", "Europe", "05-05", "10-05", (26, 30, 34, 38)),
        ("winter_barley", "US", "10-01", "06-20", (10, 14, 18, 22)),
        ("winter_barley", "Europe", "09-25", "07-05", (10, 14, 18, 22, 26)),
    )
    for bbox in _AREAS[area]
)

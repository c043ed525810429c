"""The crop and season of harvest points: from the user's options, else the file, else the field's seasons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.season.calendars import Calendar
from yieldops.season.crops import Crop, crop_label, how_to_choose

RARE = 0.01
HARVEST_MONTHS = (-1, 17)
"""Counted from 1 for January of the harvest year: from the November before to the May after."""


@dataclass
class Labeller:
    """Labels the points of one field."""

    unit: str
    seasons: pd.DataFrame
    """What the field is known to grow: `crop`, `year` and `season`."""
    calendars: Callable[[tuple[str, ...]], Sequence[Calendar]]
    """Gives the field's calendars of some crops."""
    crops: Mapping[str, Crop]
    given_crop: str | None
    given_year: int | None
    notes: list[str]

    def label(self, points: pd.DataFrame) -> pd.DataFrame:
        """The points with their final `crop`, `year` and `season`. A date in another season is dropped."""
        points = points.assign(
            crop=_filled(points["crop"], points["crop"]),
            date=_filled(points["date"], points["date"].dt.year),
        )
        groups = points.groupby(["crop", "year", "date"], dropna=False)
        labels = pd.DataFrame(
            [self._label(*key) for key in groups.size().index], columns=["crop", "year", "season"]
        )
        points = points.assign(**labels.iloc[groups.ngroup()].set_axis(points.index))
        month = 12 * (points["date"].dt.year - points["year"]) + points["date"].dt.month
        wrong = month.notna() & ~month.between(*HARVEST_MONTHS)
        if wrong.any():
            self._note(
                f"its dates, such as {points['date'][wrong].iloc[0]:%Y-%m-%d}, are not in the season of "
                f"{points['year'][wrong].iloc[0]}, so they are not used"
            )
        return points.assign(date=points["date"].mask(wrong))

    def _label(self, logged_crop: object, logged_year: float, day: pd.Timestamp) -> tuple[str, int, str]:
        named = self.given_crop or (logged_crop if isinstance(logged_crop, str) else None)
        stated = self.given_year or (None if pd.isna(logged_year) else int(logged_year))
        year = stated or (self._only_year(named) if pd.isna(day) else day.year)
        if stated is None and named and not pd.isna(day) and (nearest := self._nearest(named, day.date())):
            year = nearest[1]
        crop = self._crop(named, year)
        own = self.seasons[(self.seasons["crop"] == crop) & (self.seasons["year"] == year)]
        if len(own) == 1:
            return crop, year, own["season"].iloc[0]
        nearest = None if pd.isna(day) else self._nearest(crop, day.date())
        return crop, year, nearest[0].season if nearest else ""

    def _nearest(self, crop: str, day: date) -> tuple[Calendar, int] | None:
        """The season whose usual harvest is closest: corn that is cut in January is last year's."""
        seasons = [
            (calendar, year)
            for calendar in self.calendars(tuple(each for each in self.crops if _is_kind_of(each, crop)))
            for year in (day.year - 1, day.year, day.year + 1)
        ]
        return min(seasons, key=lambda pair: abs(pair[0].usual_harvest(pair[1]) - day), default=None)

    def _only_year(self, crop: str | None) -> int:
        years = {row.year for row in self.seasons.itertuples() if not crop or _is_kind_of(row.crop, crop)}
        if len(years) != 1:
            raise InputError(
                f"it has no dates, and the seasons of {self.unit} do not settle the year"
                + hint("; give --year", "year")
            )
        self._note(f"it has no dates, so the year is that of {self.unit}'s season, {min(years)}")
        return int(min(years))

    def _crop(self, named: str | None, year: int) -> str:
        grown = self.seasons.loc[self.seasons["year"] == year, "crop"].unique().tolist()
        if named and (alike := [crop for crop in grown if _is_kind_of(crop, named)]):
            return str(alike[0])
        if named and named not in self.crops and f"winter_{named}" in self.crops:
            advice = how_to_choose(f"spring_{named}", self.crops)
            self._note(
                f'"{named}" is taken as winter {named}; if it is not, '
                + hint("run `yieldops undo`, then ")
                + advice
            )
            named = f"winter_{named}"
        if named not in self.crops and not self.given_crop and len(grown) == 1:
            if named:
                self._note(
                    f'"{named}" is not a declared crop, so the season\'s {crop_label(grown[0])} is used'
                )
            return str(grown[0])
        if named is None:
            raise InputError(
                f"it names no crop, and {self.unit} has no single one for {year}"
                + hint("; give --crop", "crop")
            )
        if grown:
            self._note(
                f"{self.unit} grew {crop_label(grown[0])} in {year}, but this harvest is "
                f"{crop_label(named)}" + hint("; if that is wrong, import it again with --crop", "crop")
            )
        if named not in self.crops:
            self._note(f"{named} is not declared under [crops], so it is neither dried nor forecast")
        return named

    def _note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)


def _filled(values: pd.Series, kinds: pd.Series) -> pd.Series:
    """Blanks and rare kinds, such as 1980 from a receiver without a fix, take their neighbours' value."""
    return values.where(kinds.map(kinds.value_counts(normalize=True)) >= RARE).ffill().bfill()


def _is_kind_of(crop: str, named: str) -> bool:
    """Whether `named` is the crop, with or without "winter" or "spring", which monitors mostly omit."""
    return named in (crop, crop.removeprefix("winter_"), crop.removeprefix("spring_"))

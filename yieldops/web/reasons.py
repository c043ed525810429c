"""Why a unit has no figure, in a grower's words, with the page on which what is missing can be given.

A run stores its reasons with the command that would supply the lack. These are told by how they begin.
"""

import re
from datetime import date
from typing import NamedTuple

NO_CROP = "this season's crop is not known"
NEW = "no run has checked it yet"


class Reason(NamedTuple):
    text: str
    action: str = ""
    page: str = ""


_REASONS = {
    NO_CROP: Reason("no crop is recorded for this season", "Set the crops", "/fields"),
    NEW: Reason("not checked yet", "Start a run", "/status"),
    "(.+) is not a declared crop": Reason("{} is not a known crop", "Correct the crop", "/fields"),
    "no calendar for (.+) covers it": Reason(
        "the sowing date of the {} is not known", "Give sowing dates or outlines", "/fields"
    ),
    "no field with this crop has a clear image": Reason(
        "no clear satellite picture or earlier harvest yet", "Import harvests", "/import"
    ),
    "it has no earlier yields": Reason("no earlier yields of this crop", "Import yields", "/import"),
    "the forecast failed": Reason("the forecast failed", "See why", "/status"),
}
_CANOPY_WORDS = {
    "harvested|past the usual harvest|ripening": "ripening or harvested",
    "cut green": "cut green, as for silage",
    "no clear view this season": "no clear satellite picture this season",
    "no clear view for three weeks": "no clear satellite picture for three weeks",
    "no clear view between": "no clear satellite picture since the crop covered the ground",
    "too early to judge": "too young to compare",
    "nothing to compare with": "too few neighbours or past seasons were seen at this stage of growth",
    "low in one view": "less green in one picture, which may be haze; the next will tell",
    "a little less green": "a little less green than expected, but not enough for an alert",
}


def other_year(year: int) -> str:
    return f"its crop is for the {year} harvest"


def unrecorded(year: int) -> str:
    return f"no crop of {year} was checked"


def why_no_forecast(stored: str) -> Reason:
    if first := re.match(r"the season's first checkpoint is ([\d-]+)", stored):
        day = date.fromisoformat(first[1])
        return Reason(f"too early in the season: forecasts begin on {day.day} {day:%B}")
    for beginning, reason in _REASONS.items():
        if found := re.match(beginning, stored):
            return reason._replace(text=reason.text.format(*found.groups()))
    return Reason(stored)


def canopy_words(stored: str) -> str:
    return next((words for start, words in _CANOPY_WORDS.items() if re.match(start, stored)), stored)

"""Silence is an alert: what operators are told when YieldOps cannot see or cannot work."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from yieldops.alerts.places import EVERYWHERE, Places
from yieldops.alerts.recipients import Recipient
from yieldops.alerts.wording import count, day, one_line

UNSEEN_DAYS = 21
UNSEEN_LEVELS = (0.1, 0.5)
"""Shares of a region. An open notice is told again when it passes one."""
NAMED = 3


@dataclass(frozen=True)
class Notice:
    """A problem that is told once when it begins and once when it ends."""

    subject: str
    """Names the problem for as long as it lasts, such as `Weather`."""
    text: str
    level: int = 0
    """A notice whose level rises is told again."""


def operators(recipients: Sequence[Recipient]) -> list[Recipient]:
    """Who gets notices. With no operator named, everyone does, since someone has to know."""
    return [recipient for recipient in recipients if recipient.operator] or list(recipients)


def unseen_notices(growing: pd.DataFrame, places: Places, today: date) -> list[Notice]:
    """One notice for each region with fields that nobody has seen for three weeks.

    `growing` has a row per field in season: `name`, `parent`, and `unseen_since`, which is its last
    clear view or else its sowing. Farms count towards the region above them.
    """
    regions = {parent: places.path(parent)[:-1][-1:] or [EVERYWHERE] for parent in growing["parent"].unique()}
    region = growing["parent"].map({parent: top for parent, (top,) in regions.items()})
    unseen = growing["unseen_since"] < pd.Timestamp(today) - pd.Timedelta(days=UNSEEN_DAYS)
    sizes = region.value_counts()
    notices = []
    for place, fields in growing[unseen].sort_values(["unseen_since", "name"]).groupby(region):
        total = int(sizes[str(place)])
        names = ", ".join(map(one_line, fields["name"].head(NAMED)))
        notices.append(
            Notice(
                subject=f"Unseen fields in {places.name(str(place))}" if place else "Unseen fields",
                text=f"{len(fields):,} of {count(total, 'field')} had no clear view for over three weeks "
                f"({names}{' and others' if len(fields) > NAMED else ''}), the longest since "
                f"{day(fields['unseen_since'].min())}. Their state is unknown, not healthy.",
                level=sum(len(fields) >= share * total for share in UNSEEN_LEVELS),
            )
        )
    return notices

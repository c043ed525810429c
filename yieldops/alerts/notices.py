"""Notices to operators about YieldOps itself: failed runs, stale sources and fields without observations."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from yieldops.alerts.messages.wording import day, one_line
from yieldops.alerts.places import Places
from yieldops.alerts.recipients import Recipient
from yieldops.common.plurals import count

UNSEEN_DAYS = 21
UNSEEN_LEVELS = (0.1, 0.5)
"""Shares of a region. An open notice is sent again when its count passes one."""
NAMED = 2
STALE_DAYS = 21
"""Above every built-in source's interval plus its usual delay."""
STALE_COMPOSITE_DAYS = 45
"""MODIS composites cover up to 16 days and are published weeks later."""


@dataclass(frozen=True)
class Topic:
    """A kind of problem."""

    name: str
    linger_days: int = 0
    """How long a problem must stay away to be over. One that returns sooner is not sent again."""
    all_clear: bool = True
    """Whether a message is sent when it ends."""


RUN, SOURCE, DELIVERY = Topic("run"), Topic("source"), Topic("delivery")
ROUTING = Topic("routing", all_clear=False)
UNSEEN = Topic("unseen", linger_days=UNSEEN_DAYS, all_clear=False)


@dataclass(frozen=True)
class Notice:
    """A problem that is reported once when it begins and once when it ends."""

    subject: str
    text: str
    level: int = 0
    """A notice whose level rises is sent again."""
    key: str = ""
    """Distinguishes the problems of one subject. It stays the same for as long as one lasts."""
    reader: str = ""
    """The name of an operator who may see only some farms. Empty for a notice to unrestricted operators."""


def operators(recipients: Sequence[Recipient]) -> list[Recipient]:
    """Who gets notices. With no operator named, everyone does, since someone has to know."""
    return [recipient for recipient in recipients if recipient.operator] or list(recipients)


def reader_of(operator: Recipient) -> str:
    return operator.name if operator.parents else ""


def for_operators(
    recipients: Sequence[Recipient],
    notices: Sequence[Notice],
    limited: Callable[[Recipient], Sequence[Notice]],
) -> list[Notice]:
    """`notices`, which may name any farm, plus `limited(operator)` for each operator with `parents`."""
    readers = [operator for operator in operators(recipients) if operator.parents]
    return [*notices, *(replace(notice, reader=each.name) for each in readers for notice in limited(each))]


def failure_notices(recipients: Sequence[Recipient], problems: Sequence[str]) -> list[Notice]:
    text = "The run had a problem, so some fields may not have been checked."
    return for_operators(
        recipients, run_notices(problems), lambda _: [Notice("Weekly run", text)] if problems else []
    )


def run_notices(problems: Sequence[str]) -> list[Notice]:
    """A notice for each kind of problem in a run, so that a lasting one hides no new one.

    Problems are of one kind if they begin with the same words, dates, counts and ids aside.
    """
    kinds = defaultdict(list)
    for problem in problems:
        kinds[" ".join([word for word in problem.split() if not re.search(r"\d", word)][:4])].append(problem)
    return [
        Notice("Weekly run", f"{first} (and {len(rest):,} like it)" if rest else first, key=kind)
        for kind, (first, *rest) in kinds.items()
    ]


def stale_notices(newest: Mapping[str, date | None], today: date) -> list[Notice]:
    """A notice for each source, by its name, that has had nothing new for weeks."""
    notices = []
    for source, last in newest.items():
        if last is None:
            notices.append(Notice(source, "Nothing has arrived from this source, so alerts may be missed."))
        elif (today - last).days > (STALE_COMPOSITE_DAYS if "modis" in source else STALE_DAYS):
            text = f"Nothing newer than {day(last)}, so alerts may be missed."
            notices.append(Notice(source, text))
    return notices


def unseen_notices(growing: pd.DataFrame, places: Places, today: date) -> list[Notice]:
    """One notice for each region with fields that have had no clear observation for three weeks.

    `growing` has a row per field in season: `name`, `parent`, and `unseen_since`, which is its last
    clear observation or else its sowing. A region is the highest place above a field.
    """
    region = growing["parent"].map({parent: places.top(parent) for parent in growing["parent"].unique()})
    unseen = growing["unseen_since"] < pd.Timestamp(today) - pd.Timedelta(days=UNSEEN_DAYS)
    sizes = region.value_counts()
    notices = []
    for place, fields in growing[unseen].sort_values(["unseen_since", "name"]).groupby(region):
        total = int(sizes[str(place)])
        names = f" ({', '.join(map(one_line, fields['name']))})" if len(fields) <= NAMED else ""
        notices.append(
            Notice(
                subject=f"Unseen fields in {places.name(str(place))}" if place else "Unseen fields",
                text=f"{len(fields):,} of {count(total, 'field')}{names} cannot be fully checked: "
                "no clear satellite picture for over three weeks, "
                f"at worst since {day(fields['unseen_since'].min())}.",
                level=sum(len(fields) >= share * total for share in UNSEEN_LEVELS),
            )
        )
    return notices

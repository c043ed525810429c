"""The content of a digest, before it is rendered as email, Slack or text. Every string is plain text."""

from dataclasses import dataclass, field
from typing import Any, Literal

from yieldops.alerts.recipients import Severity

Tone = Severity | Literal["good"]


@dataclass(frozen=True)
class Chart:
    """One unit's season so far."""

    title: str
    rule: str
    curve: dict[str, list[Any]]
    """`date`, `value`, and where known `observed`, `low`, `high`, `normal`, `normal_low`, `normal_high`,
    `neighbours`."""
    scale: float = 1.0
    """Values are divided by this, to give the reader's units."""
    normal_label: str = "Trend"
    """What a chart of forecasts calls its `normal`."""


@dataclass(frozen=True)
class Card:
    """One unit's alerts, or one widespread event, in detail."""

    title: str
    place: str
    severity: Severity
    badge: str
    lead: str
    facts: list[tuple[str, str]]
    charts: list[Chart] = field(default_factory=list)
    link: str = ""
    """The unit's page, or the map of an event."""


@dataclass(frozen=True)
class Listing:
    """Entries of one line each: a name and its text."""

    heading: str
    lines: list[tuple[str, str]]
    tone: Tone
    left_out: int = 0


@dataclass(frozen=True)
class Digest:
    """One message to one recipient."""

    subject: str
    headline: str
    dateline: str
    tone: Tone
    simulated: bool
    problems: list[Listing] = field(default_factory=list)
    """For operators. They come first, since they say how far the rest can be trusted."""
    cards: list[Card] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    still_open: str = ""
    table_csv: bytes = b""
    """Every alert, when the message has no room for them all."""
    link: str = ""
    """The page that has the whole picture, if the web app's address is known."""

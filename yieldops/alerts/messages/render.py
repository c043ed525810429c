"""A digest as HTML email, plain text and Slack. Users' names are escaped in all three."""

import base64
import re
from collections.abc import Callable

from apprise.conversion import html_to_text
from jinja2 import Environment, PackageLoader, StrictUndefined

from yieldops.alerts.messages.message import Chart, Digest

SLACK_CARDS = 4
SLACK_LINES = 6
TABLE_NAME = "alerts.csv"

# Slack has no escape for its emphasis marks, so a name gets their lookalikes.
_SLACK_LOOKALIKES = str.maketrans({"*": "\N{ASTERISK OPERATOR}", "`": "'", "~": "\N{TILDE OPERATOR}"})


def _slack_text(value: object) -> str:
    """A value as Markdown that formats nothing, links nothing and mentions nobody."""
    text = re.sub(r"([\\<>&\[\]])", r"\\\1", str(value).translate(_SLACK_LOOKALIKES))
    text = re.sub(r"(?<![^\W_])_|_(?![^\W_])", "\N{MODIFIER LETTER LOW MACRON}", text)
    return re.sub(r"@|\](?=\()", "\\g<0>\N{ZERO WIDTH SPACE}", text)


_TEMPLATES = Environment(
    loader=PackageLoader("yieldops.alerts.messages"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    autoescape=True,
)
_SLACK_TEMPLATES = _TEMPLATES.overlay(autoescape=False, finalize=_slack_text)


def _charts(digest: Digest) -> dict[str, Chart]:
    return {
        f"season-{card_number}-{number}.png": chart
        for card_number, card in enumerate(digest.cards, 1)
        for number, chart in enumerate(card.charts, 1)
    }


def html(digest: Digest) -> str:
    """The email's body. It points to its charts as `cid:` and their names in `files`."""
    return _TEMPLATES.get_template("email.html").render(digest=digest, table_name=TABLE_NAME, email=True)


def page(digest: Digest) -> str:
    """The email as one web page that holds its charts."""
    body = html(digest)
    for name, kind, content in files(digest):
        body = body.replace(
            f'src="cid:{name}"', f'src="data:{kind};base64,{base64.b64encode(content).decode()}"'
        )
    return body


def text(digest: Digest) -> str:
    """The digest for services that take neither HTML nor attachments."""
    return html_to_text(_TEMPLATES.get_template("email.html").render(digest=digest, email=False))


def text_that_fits(digest: Digest, fits: Callable[[str], bool]) -> str:
    """The whole `text`, or else a line for each entry, most urgent first, and a count of those left out."""
    if fits(whole := text(digest)):
        return whole
    listings = (*digest.problems, *digest.listings)
    problems, others = (
        [f"{listing.heading}, {name}: {line}" for listing in part for name, line in listing.lines]
        for part in (digest.problems, digest.listings)
    )
    cards = [f"{card.severity.capitalize()}, {card.title}: {card.lead}" for card in digest.cards]
    lines = [*problems, *cards, *others]
    total = len(lines) + sum(listing.left_out for listing in listings)
    where = f"See {digest.link or 'YieldOps.'}"
    for shown in range(len(lines), 0, -1):
        more = f"And {total - shown:,} more. " if total > shown else ""
        if fits(short := "\n".join([*lines[:shown], f"{more}{where}"])):
            return short
    return where


def slack(digest: Digest) -> str:
    """Markdown, which Apprise turns into Slack's own. It is shorter than the email."""
    template = _SLACK_TEMPLATES.get_template("slack.md")
    return template.render(digest=digest, cards=SLACK_CARDS, lines=SLACK_LINES).strip()


def files(digest: Digest) -> list[tuple[str, str, bytes]]:
    """The name, media type and content of each file that goes with the email."""
    from yieldops.alerts.messages.chart import png  # Matplotlib is slow to import, and only email needs it.

    charts = [(name, "image/png", png(chart)) for name, chart in _charts(digest).items()]
    return [*charts, (TABLE_NAME, "text/csv", digest.table_csv)] if digest.table_csv else charts

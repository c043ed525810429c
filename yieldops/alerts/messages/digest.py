"""Composes one recipient's digest: worst first, with one entry per widespread event and a bounded length."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from yieldops.alerts.messages.cards import event_card, event_title, unit_card, worst
from yieldops.alerts.messages.message import Card, Digest, Listing, Tone
from yieldops.alerts.messages.wording import RULE_WORDS, STANDS_OUT, Wording, day, one_line
from yieldops.alerts.places import Places
from yieldops.alerts.recipients import Recipient
from yieldops.common.forecast_words import usual_yield
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.files.parsing.values import without_formulas
from yieldops.season.crops import crop_label
from yieldops.season.quantities import HA_PER_ACRE

CARDS = 6
CHARTS = 4
LINES = 12
NOTICE_LENGTH = 400

RULES = ("flood", "yield", "canopy")
GROUP = ["crop", "season", "year", "kind"]
UNIT_SEASON = [*GROUP, "unit"]
SPREADSHEET_ROWS = 20_000
"""About 3 MB. Mail servers refuse large attachments, and the digest would be lost with it."""


@dataclass(frozen=True)
class Situation:
    """The alerts and notices from which one recipient's digest is composed."""

    alerts: pd.DataFrame
    """Alerts with their evidence. `news` is opened, worsened, recovered, withdrawn or empty."""
    notices: pd.DataFrame
    """`subject`, `text`, `raised_on`, and `news`: raised or resolved."""
    watched: pd.DataFrame
    """How many `units` grow each crop: `GROUP` and `parent`."""
    places: Places


@dataclass(frozen=True)
class _Event:
    place: str
    alerts: pd.DataFrame
    watched: pd.Series

    def title(self, places: Places) -> tuple[str, str]:
        return event_title(self.place, self.alerts, places.totals(self.watched)[self.place], places)


def compose(situation: Situation, recipient: Recipient, wording: Wording, *, simulated: bool) -> Digest:
    """The digest of a situation that holds some news."""
    places, everything = situation.places, situation.alerts
    alerts = _worst_first(everything[places.covers(recipient, everything)])
    recovered, withdrawn = (alerts[alerts["news"] == news] for news in ("recovered", "withdrawn"))
    active = alerts[~alerts["news"].isin(["recovered", "withdrawn"])]
    # A unit is back to normal only if it has no other alert. Water that has gone may have left damage.
    still_alerted = pd.MultiIndex.from_frame(active[UNIT_SEASON])
    is_partial = recovered["rule"].eq("flood") | pd.MultiIndex.from_frame(recovered[UNIT_SEASON]).isin(
        still_alerted
    )
    ended, normal = recovered[is_partial], recovered[~is_partial]
    events, singles = _split(active, situation.watched[places.covers(recipient, situation.watched)], places)
    entries = _rank(events, singles)
    cards = _with_few_charts([_card(entry, active, places, wording) for entry in entries[:CARDS]])
    more = [_line(entry, places, wording) for entry in entries[CARDS : CARDS + LINES]]
    normal_lines, ended_lines, withdrawn_lines = (
        [_line(row, places, wording) for row in rows.head(LINES).itertuples()]
        for rows in (normal, ended, withdrawn)
    )
    listings = [
        Listing("Also new or worse", more, "warning", max(0, len(entries) - CARDS - LINES)),
        Listing("Back to normal", normal_lines, "good", len(normal) - len(normal_lines)),
        Listing("Alerts that ended", ended_lines, "good", len(ended) - len(ended_lines)),
        Listing("Withdrawn", withdrawn_lines, "good", len(withdrawn) - len(withdrawn_lines)),
    ]
    problems = _problems(situation.notices)
    news = active[active["news"] != ""]
    headline = _headline(news, normal, ended, withdrawn, situation.notices)
    cut_short = bool(events or more) or max(len(normal), len(ended), len(withdrawn)) > LINES
    subject = f"YieldOps: {_subject(entries, places, wording) or headline}"
    return Digest(
        subject=f"[Simulated] {subject}" if simulated else subject,
        headline=headline,
        dateline=_dateline(alerts.loc[~alerts["old"], "checked_on"]),
        tone=_tone(news, situation.notices),
        simulated=simulated,
        problems=problems,
        cards=cards,
        listings=[listing for listing in listings if listing.lines],
        still_open=_still_open(active, places, recipient),
        table_csv=spreadsheet(alerts[~alerts["muted"]], places, wording) if cut_short else b"",
        link=wording.link("" if cards or not problems else "status"),
    )


def _worst_first(alerts: pd.DataFrame) -> pd.DataFrame:
    """Sort units by production at risk. Within a unit, changed alerts come first, in the order of `RULES`."""
    units = alerts.groupby(UNIT_SEASON)
    furthest = units["neighbour_shortfall"].transform("max")
    return alerts.assign(
        weight=units["weight"].transform("max"),
        stands_out=furthest >= STANDS_OUT,
        # The alert that compares the unit with its neighbours, so that the badge and the sentence agree.
        is_furthest=alerts["neighbour_shortfall"] == furthest,
        old=alerts["news"] == "",
        rule_rank=alerts["rule"].map(RULES.index),
    ).sort_values(["weight", "unit", "old", "rule_rank"], ascending=[False, True, True, True])


def _split(alerts: pd.DataFrame, watched: pd.DataFrame, places: Places) -> tuple[list[_Event], pd.DataFrame]:
    """The widespread events with news, and the leading alert of each unit that gets its own entry."""
    events, in_event = [], pd.Series(False, index=alerts.index)
    for _, rows in alerts.groupby(GROUP):
        totals = _same_group(watched, rows.iloc[0]).groupby("parent")["units"].sum()
        alerted = rows.drop_duplicates("unit")["parent"].value_counts()
        place_of = places.widespread(alerted[among(alerted.index, totals.index)], totals)
        for place, members in rows.groupby(rows["parent"].map(place_of)):
            in_event[members.index] = True
            if (~members["old"] & ~members["stands_out"]).any():
                events.append(_Event(str(place), members, totals))
    return events, alerts[~alerts["old"] & (~in_event | alerts["stands_out"])].drop_duplicates(UNIT_SEASON)


def _rank(events: list[_Event], singles: pd.DataFrame) -> list[Any]:
    """Events and the rows of single units together, worst first."""
    weighted: list[tuple[Any, Any]] = [
        (event.alerts.drop_duplicates("unit")["weight"].sum(), event) for event in events
    ]
    weighted += [(row.weight, row) for row in singles.itertuples()]
    return [entry for _, entry in sorted(weighted, key=lambda pair: -pair[0])]


def _card(entry: Any, alerts: pd.DataFrame, places: Places, wording: Wording) -> Card:
    if isinstance(entry, _Event):
        return event_card(entry.place, entry.alerts, entry.watched, places, wording)
    return unit_card(
        _same_group(alerts[alerts["unit"] == entry.unit], alerts.loc[entry.Index]), places, wording
    )


def _same_group(table: pd.DataFrame, alert: pd.Series) -> pd.DataFrame:
    return table[table[GROUP].eq(alert[GROUP]).all(axis=1)]


def _with_few_charts(cards: list[Card]) -> list[Card]:
    """One chart for each of the first cards; a second only while there is room."""
    each = 2 if sum(len(card.charts) for card in cards) <= CHARTS else 1
    return [
        replace(card, charts=card.charts[:each] if rank < CHARTS else []) for rank, card in enumerate(cards)
    ]


def _line(entry: Any, places: Places, wording: Wording) -> tuple[str, str]:
    if isinstance(entry, _Event):
        where, how_many = entry.title(places)
        if entry.alerts["rule"].eq("flood").any():
            return where, f"{how_many}, with standing water in {entry.alerts['rule'].eq('flood').sum():,}"
        return where, f"{how_many}, typically {entry.alerts['shortfall'].median():.0%} below normal"
    about = filter(None, [crop_label(entry.crop, entry.season), one_line(places.name(entry.parent))])
    if entry.news == "recovered" and entry.rule == "flood":
        text = f"the water is gone after the flood alert of {day(entry.opened_on)}, but damage may remain"
    elif entry.news == "recovered":
        text = f"{wording.measure(entry)}, after an alert on {day(entry.opened_on)}"
    elif entry.news == "withdrawn":
        opened = day(entry.opened_on)
        text = f"the {RULE_WORDS[entry.rule]} alert of {opened} rested on data that has since been corrected"
    else:
        is_local = entry.stands_out and entry.reference != "neighbours"
        text = wording.measure(entry) + (", worse than its neighbours" if is_local else "")
    return one_line(entry.name), f"{text} ({', '.join(about)})"


def _subject(entries: list[Any], places: Places, wording: Wording) -> str:
    if not entries:
        return ""
    first, rest = entries[0], f", and {len(entries) - 1:,} more" if len(entries) > 1 else ""
    if isinstance(first, _Event):
        where, how_many = first.title(places)
        state = "under water" if first.alerts["rule"].eq("flood").all() else "below normal"
        return f"{where}, {how_many} are {state}{rest}"
    return f"{one_line(first.name)}, {wording.measure(first)}{rest}"


def _units(alerts: pd.DataFrame) -> str:
    kinds = alerts["kind"].unique()
    return count(alerts["unit"].nunique(), kinds[0] if len(kinds) == 1 else "place")


def _headline(
    news: pd.DataFrame,
    normal: pd.DataFrame,
    ended: pd.DataFrame,
    withdrawn: pd.DataFrame,
    notices: pd.DataFrame,
) -> str:
    leading = news.drop_duplicates(UNIT_SEASON)
    opened = leading[leading["news"] == "opened"]
    groups = {
        "under water": opened[opened["rule"] == "flood"],
        "newly below normal": opened[opened["rule"] != "flood"],
        "worse": leading[leading["news"] == "worsened"],
        "back to normal": normal,
        "no longer under water": ended[ended["rule"] == "flood"],
    }
    parts = [f"{_units(rows)} {words}" for words, rows in groups.items() if len(rows)]
    for rule, number in ended.loc[ended["rule"] != "flood", "rule"].value_counts().items():
        parts.append(f"{count(number, f'{RULE_WORDS[str(rule)]} alert')} ended")
    if len(withdrawn):
        parts.append(f"{count(len(withdrawn), 'alert')} withdrawn")
    for state, words in (("raised", "to look into"), ("resolved", "over")):
        if number := int((notices["news"] == state).sum()):
            parts.append(f"{count(number, 'problem')} {words}")
    return ", ".join(parts)


def _problems(notices: pd.DataFrame) -> list[Listing]:
    listings = []
    sections: list[tuple[str, str, Tone, str]] = [
        ("raised", "To look into", "serious", "{text}"),
        ("resolved", "Working again", "good", "The problem of {day} is over. It was: {text}"),
    ]
    for state, heading, tone, sentence in sections:
        rows = notices.loc[notices["news"] == state, ["subject", "text", "raised_on"]]
        lines = [
            (one_line(subject), sentence.format(text=one_line(text, NOTICE_LENGTH), day=day(raised_on)))
            for subject, text, raised_on in rows.head(LINES).itertuples(index=False)
        ]
        if lines:
            listings.append(Listing(heading, lines, tone, len(rows) - len(lines)))
    return listings


def _tone(news: pd.DataFrame, notices: pd.DataFrame) -> Tone:
    if len(news):
        return worst(news["severity"])
    return "serious" if (notices["news"] == "raised").any() else "good"


def _dateline(checked_on: pd.Series) -> str:
    return f"As of {day(checked_on.max())} {checked_on.max().year}" if len(checked_on) else ""


def _still_open(alerts: pd.DataFrame, places: Places, recipient: Recipient) -> str:
    """One sentence on the open alerts without news, leaving out what people have dealt with."""
    is_old = alerts.groupby(UNIT_SEASON)["old"].transform("all")
    quiet = alerts[is_old & ~alerts["acknowledged"] & ~alerts["muted"] & places.routes(recipient, alerts)]
    if quiet.empty:
        return ""
    units = quiet.drop_duplicates("unit")
    names = ", ".join(map(one_line, units["name"].head(3))) + (" and others" if len(units) > 3 else "")
    unseen = quiet.loc[quiet["verdict"] == "unknown", "unit"].nunique()
    return f"Still open from earlier: {_units(quiet)} ({names})." + (
        f" {unseen:,} of them could not be checked this time." if unseen else ""
    )


def spreadsheet(alerts: pd.DataFrame, places: Places, wording: Wording) -> bytes:
    """Every alert as CSV in the reader's units, worst first, for those who have only their mail."""
    alerts = alerts.head(SPREADSHEET_ROWS)
    forecast = alerts["rule"] == "yield"
    units = {crop: wording.unit(crop) for crop in alerts["crop"].unique()}
    scale = alerts["crop"].map({crop: unit.kg_ha for crop, unit in units.items()}).where(forecast, 1.0)
    labels = alerts["crop"].map({crop: unit.label for crop, unit in units.items()})
    area, area_ha = ("area_ac", HA_PER_ACRE) if wording.system == "us" else ("area_ha", 1.0)
    table = alerts[
        ["unit", "name", "parent", "crop", "season", "rule", "severity", "news", "opened_on"]
    ].assign(
        parent=alerts["parent"].map(places.name),
        percent_below=(100 * alerts["shortfall"]).round(1),
        compared_with=alerts["reference"].mask(forecast, alerts["kind"].map(usual_yield)),
        percent_below_neighbours=(100 * alerts["neighbour_shortfall"]).round(1),
        measure=labels.where(forecast, alerts["series"]),
        **{name: (alerts[name] / scale).round(2) for name in ("value", "expected", "low", "high")},
        **{area: (alerts["area_ha"] / area_ha).round(1)},
        last_clear_on=alerts["last_clear_on"],
    )
    for column in ("unit", "name", "parent"):
        table[column] = without_formulas(table[column].astype("str"))
    return table.to_csv(index=False).encode("utf-8-sig")

"""The sentences of an alert, in the reader's units. `alert` is one row of the digest's table."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from yieldops.alerts.track_record import ENOUGH_ALERTS, TrackRecord
from yieldops.common.forecast_words import CONFIDENCE_WORDS, usual_yield, validation_words
from yieldops.common.links import page_path
from yieldops.common.plurals import count
from yieldops.models.forecast.forecasts import SHORTFALL
from yieldops.season.crops import Crop
from yieldops.season.event_text import event_text
from yieldops.season.forecast_change import change_text
from yieldops.season.quantities import HA_PER_ACRE, UnitSystem, YieldUnit
from yieldops.season.radar.names import ESTIMATE, RADAR_SERIES, VH

NAME_LENGTH = 60
EVENTS_SHOWN, EVENT_LENGTH = 3, 160
RULE_WORDS = {"yield": "yield", "canopy": "greenness", "flood": "flood"}
STANDS_OUT = 0.15
"""A unit this far below its neighbours has a problem of its own."""


def one_line(text: str, length: int = NAME_LENGTH) -> str:
    """A user's text as one printable line."""
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def day(when: date) -> str:
    return f"{when.day} {when:%b}"


def chance(probability: float) -> str:
    """A probability that never rounds to certainty."""
    return "over 95%" if probability > 0.95 else "under 5%" if probability < 0.05 else f"{probability:.0%}"


def departure(shortfall: float) -> str:
    return f"{abs(shortfall):.0%} {'below' if shortfall >= 0 else 'above'}"


def rounded(amount: float) -> str:
    """An estimate, to two significant figures."""
    amount = float(f"{amount:.2g}")
    if amount >= 1e9:
        return f"{amount / 1e9:g} billion"
    return f"{amount / 1e6:g} million" if amount >= 1e6 else f"{amount:,g}"


@dataclass(frozen=True)
class Wording:
    """Writes figures and sentences in one recipient's unit system."""

    crops: Mapping[str, Crop]
    system: UnitSystem
    records: Mapping[tuple[str, ...], TrackRecord]
    web_url: str = ""

    def link(self, page: str, **query: str | None) -> str:
        # Chat services would take these two for emphasis.
        path = page_path(page, **query).replace("_", "%5F").replace("~", "%7E")
        return self.web_url and f"{self.web_url}{path}"

    def unit(self, crop: str) -> YieldUnit:
        return YieldUnit.of(self.crops.get(crop), self.system)

    def area(self, hectares: float) -> str:
        amount, label = (hectares / HA_PER_ACRE, "ac") if self.system == "us" else (hectares, "ha")
        return f"{rounded(amount) if amount < 10 or amount >= 10_000 else f'{amount:,.0f}'} {label}"

    def degree_days(self, celsius: float) -> str:
        return f"{1.8 * celsius:,.0f} °F-days" if self.system == "us" else f"{celsius:,.0f} °C-days"

    def production(self, crop: str, kg: float, *, exact: bool = False) -> str:
        """An estimate is rounded. A total is `exact`, so that its parts add up to it."""
        unit = self.unit(crop)
        mass, _, area = unit.symbol.partition("/")
        amount, label = (kg / (unit.kg_ha * HA_PER_ACRE), mass) if area == "ac" else (kg / 1000, "t")
        return f"{f'{amount:,.0f}' if exact and amount >= 10 else rounded(amount)} {label}"

    def measure(self, alert: Any) -> str:
        """What an alert measures, and against what."""
        if alert.rule == "yield":
            return f"yield forecast {departure(alert.shortfall)} {usual_yield(alert.kind)}"
        if alert.rule == "flood":
            return "water gone" if alert.news == "recovered" else "under water"
        if alert.series in RADAR_SERIES:
            return f"{self.against(alert, 'thinner', 'denser')}, by radar"
        return self.against(alert)

    def against(self, alert: Any, less: str = "less green", more: str = "greener") -> str:
        """How a canopy compares with what it was judged by."""
        others = "its neighbours" if alert.reference == "neighbours" else "in its past seasons"
        return f"{abs(alert.shortfall):.0%} {less if alert.shortfall >= 0 else more} than {others}"

    def change(self, alert: Any) -> str:
        """The measure with its numbers."""
        if alert.rule == "yield":
            unit = self.unit(alert.crop)
            now = (
                f"Yield forecast {unit.text(alert.value)}, {departure(alert.shortfall)} "
                f"its {usual_yield(alert.kind)} of {unit.text(alert.expected)}"
            )
        elif alert.rule == "flood":
            shows = "no more" if alert.verdict == "normal" else "standing"
            return f"Radar shows {shows} water on {day(alert.last_clear_on)}."
        elif alert.series == VH:
            now = (
                "Under cloud, radar suggests that the crop has lost leaves: its echo has fallen "
                f"{alert.shortfall:.0%} against its neighbours'"
            )
        elif alert.series == ESTIMATE:
            now = (
                f"Under cloud, radar suggests that the crop is {self.against(alert)} "
                f"(NDVI about {alert.value:.2f}, likely {alert.low:.2f} to {alert.high:.2f}, "
                f"against {alert.expected:.2f})"
            )
        else:
            now = (
                f"The crop is {self.against(alert)} at this stage "
                f"({alert.series.upper()} {alert.value:.2f} against {alert.expected:.2f})"
            )
        if alert.news == "worsened" and pd.notna(alert.earlier_shortfall):
            return f"{now}. It was {departure(alert.earlier_shortfall)} on {day(alert.earlier_on)}."
        return f"{now}."

    def confidence(self, alert: Any) -> str:
        if alert.rule == "flood":
            return "Radar sees water only where it covers most of the field and hides the crop."
        if alert.series in (ESTIMATE, VH):
            return (
                "This comes from radar, which is less sure than a clear image. Only a visit can confirm it."
            )
        if alert.rule == "canopy":
            return "This is measured greenness, not a yield forecast. Only a visit can tell the cause."
        unit = self.unit(alert.crop)
        is_unproven = pd.notna(alert.validation) and alert.validation != "validated"
        quality = [
            f"{CONFIDENCE_WORDS[alert.confidence]} forecast",
            validation_words(alert.validation) if is_unproven else "",
            alert.caveats if pd.notna(alert.caveats) else "",
        ]
        return (
            f"{chance(alert.probability).capitalize()} chance of ending at least {SHORTFALL:.0%} below "
            f"{usual_yield(alert.kind)}. Four times in five, the harvest would be {unit.number(alert.low)} "
            f"to {unit.text(alert.high)} ({'; '.join(filter(None, quality))})."
        )

    def next_step(self, floods: pd.DataFrame) -> str:
        """What to do about these flood alerts, if there are any."""
        if floods.empty:
            return ""
        return (
            "Check the drains, and visit when the water has gone. Yield forecasts do not yet allow for it, "
            "so record any damage on the field's page."
        )

    def drivers(self, crop: str, drivers: list[tuple[str, float]]) -> str:
        unit = self.unit(crop)
        text = "; ".join(f"{words} ({unit.text(kg_ha, signed=True)})" for words, kg_ha in drivers)
        if not text:
            return "No single cause stands out."
        # The name of an imported column stays as it was spelt.
        return f"{text[0].upper()}{text[1:]}." if text.split()[0].isalpha() else f"{text}."

    def why_changed(self, alert: Any) -> str:
        """Empty for a canopy alert, and for a forecast that is not news."""
        change = getattr(alert, "forecast_change", None)
        return change_text(change, self.unit(alert.crop)) if change else ""

    def events(self, events: object) -> str:
        """The last few of a list of `date`, `event`, `damage_pct` and `note`, if there is one."""
        sentences = (
            f"{day(date.fromisoformat(on))}: {one_line(event_text(*about), EVENT_LENGTH).rstrip('.')}."
            for on, *about in (events[-EVENTS_SHOWN:] if isinstance(events, list) else ())
        )
        return " ".join(sentences)

    def neighbours(self, alert: Any, *, named: bool) -> str:
        """How a unit compares with those nearby. `named` says by which measure."""
        if pd.isna(alert.neighbour_shortfall):
            return ""
        measure = f"Its {'forecast' if alert.rule == 'yield' else 'greenness'} is " if named else ""
        worse = f"{measure}{alert.neighbour_shortfall:.0%} worse than its neighbours"
        if alert.stands_out:
            return f"{worse}, so look for a local cause."
        return (
            "Its neighbours are down too." if alert.neighbour_shortfall < alert.shortfall / 2 else f"{worse}."
        )

    def weakest_part(self, alert: Any) -> str:
        """Where to walk, if the field has been mapped since its alert opened."""
        if pd.isna(alert.zone_part):
            return ""
        measure = "expected yield" if alert.zone_kind == "yield" else "greenness"
        return (
            f"Weakest in the {alert.zone_part}: {self.area(alert.zone_ha)} with {measure} "
            f"{alert.zone_below_pct:.0f}% below the field as a whole, "
            f"at {alert.zone_latitude:.5f}, {alert.zone_longitude:.5f}."
        )

    def last_seen(self, alert: Any) -> str:
        if alert.rule == "flood":
            return ""
        if pd.isna(alert.last_clear_on):
            return "None on record this season."
        age = (alert.checked_on - alert.last_clear_on).days
        return f"{day(alert.last_clear_on)}, {count(age, 'day')} before this check."

    def track_record(self, alert: Any) -> str:
        """How often alerts of this rule and crop were followed by a poor harvest."""
        record = self.records.get((alert.crop, alert.kind, alert.rule))
        backtest = alert.backtest_precision
        sentences = []
        if record:
            sentences.append(
                f"Right {record.right:,} of {count(record.alerts, 'time')} here, "
                f"in {count(record.seasons, 'season')}."
            )
        if pd.notna(backtest) and (record is None or record.alerts < ENOUGH_ALERTS or record.seasons < 3):
            sentences.append(f"Right {backtest:.0%} of the time when tried on past seasons.")
        return (
            " ".join(sentences)
            or "Not measured yet: no harvest or scout's report has followed such an alert here."
        )

"""Templates, and figures in the reader's units. Whatever a template is given is escaped."""

import re
from datetime import date, datetime
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from yieldops.alerts.messages.wording import Wording, chance
from yieldops.alerts.recipients import SEVERITIES
from yieldops.alerts.unit_words import is_under_water, uncounted_damage
from yieldops.common.forecast_words import (
    CONFIDENCE_WORDS,
    basis_sentence,
    confidence_sentence,
    finishes,
    usual_yield,
    weather_sentence,
)
from yieldops.common.links import page_path
from yieldops.common.plurals import count
from yieldops.config.settings import Config
from yieldops.operations.accounts import rights
from yieldops.operations.notes import CAUSES
from yieldops.season.crops import crop_label
from yieldops.season.event_text import event_text
from yieldops.season.radar.names import canopy_measure
from yieldops.web import shades
from yieldops.web.reasons import NEW, canopy_words, why_no_forecast

MAPLIBRE = "maplibre-6.23.1"
MISSING = "–"


def templates(config: Config) -> Environment:
    pages = Environment(
        loader=PackageLoader("yieldops.web"),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    wording = Wording(config.crops, config.units, {})

    def amount(kg_ha: Any, crop: str, *, signed: bool = False) -> str:
        return MISSING if pd.isna(kg_ha) else _minus(wording.unit(crop).number(kg_ha, signed=signed))

    def moment(when: datetime | None) -> str:
        local = when and when.astimezone(config.schedule.timezone)
        return f"{_day(local)}, {local:%H:%M}" if local else MISSING

    pages.globals |= {
        "simulated": config.simulated,
        "wording": wording,
        "count": count,
        "rights": rights,
        "basis_sentence": basis_sentence,
        "confidence_sentence": confidence_sentence,
        "confidence_words": CONFIDENCE_WORDS,
        "not_checked": NEW,
        "canopy_words": canopy_words,
        "why_no_forecast": why_no_forecast,
        "finishes": finishes,
        "weather_sentence": weather_sentence,
        "usual_yield": usual_yield,
        "crop_label": crop_label,
        "canopy_measure": canopy_measure,
        "is_under_water": is_under_water,
        "uncounted_damage": uncounted_damage,
        "event_text": event_text,
        "causes": CAUSES,
        "path": page_path,
        "shades": shades,
        "severities": SEVERITIES,
        "maplibre": MAPLIBRE,
    }
    pages.filters |= {
        "amount": amount,
        "moment": moment,
        "day": _day,
        "with_days": _with_days,
        "day_and_month": lambda when: f"{when.day} {when:%b}",
        "share": _share,
        "chance": chance,
        "usual_yield": usual_yield,
        "signed_pct": _signed_pct,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "thousands": "{:,}".format,
        "paired": lambda value: (value, value),
    }
    pages.tests["known"] = pd.notna
    return pages


def _day(when: date | None) -> str:
    return f"{when.day} {when:%b %Y}" if when else MISSING


def _with_days(summary: str) -> str:
    """A change's summary, with the days that follow "on" written as elsewhere on a page."""

    def written(found: re.Match[str]) -> str:
        try:
            return _day(date.fromisoformat(found[0]))
        except ValueError:  # Part of a name.
            return found[0]

    return re.sub(r"(?<= on )\d{4}-\d\d-\d\d\b", written, summary)


def _share(share: float | None) -> str:
    return MISSING if share is None else f"{share:.0%}"


def _signed_pct(percent: Any) -> str:
    if pd.isna(percent):
        return MISSING
    return _minus(f"{round(percent):+}%") if round(percent) else "0%"


def _minus(number: str) -> str:
    return number.replace("-", "−")

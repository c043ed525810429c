"""Words about a forecast that pages, messages and commands share."""

from collections.abc import Callable
from typing import Any

_BASELINE = "It is a baseline: nothing of this season went in."
OTHER_CALENDAR = "For other days, import seasons with sown_on, or add [[calendars]] to yieldops.toml."
DAMAGE_CAVEAT = "allows for damage as it was reported"
PRELIMINARY = "Forecasts and alerts are preliminary until the earlier seasons have been read."
INTERRUPTED = "The run was interrupted. What it stored is kept: run the same command again to resume."
_FIELD_BASES = {
    "physics": "Its level comes mostly from a crop growth model, which tends to overrate low-input farms.",
    "regional": "Its level comes mostly from the official yields of its region.",
    "model": "Its level comes mostly from your own harvests.",
}
CONFIDENCE_WORDS = {"early": "rough", "firm": "fairly reliable", "confirming": "reliable", "final": "final"}
_VALIDATION = {"validated": "proven on past harvests", "unvalidated": "not yet proven on past harvests"}


def confidence_sentence(confidence: str, validation: str) -> str:
    """A forecast's two labels in a grower's words."""
    if confidence == "final":
        return "This is what was reported, in place of a forecast."
    return f"A {CONFIDENCE_WORDS[confidence]} forecast, by a method {validation_words(validation)}."


def validation_words(validation: str) -> str:
    return _VALIDATION.get(validation, validation)


def usual_yield(kind: str | None) -> str:
    """What `trend_kg_ha` is called for a kind of unit."""
    return "normal" if kind == "field" else "trend"


def basis_sentence(kind: str, basis: str) -> str:
    """Empty where the basis needs no explanation."""
    if basis == "baseline":
        return _BASELINE
    return _FIELD_BASES.get(basis, "") if kind == "field" else ""


def finishes(forecast: Any, number: Callable[[float], str]) -> dict[str, str]:
    """A forecast's dry, normal and wet finish as `number` writes them. Empty unless they differ."""
    kg_ha = {name: getattr(forecast, f"{name}_finish_kg_ha") for name in ("dry", "normal", "wet")}
    texts = {name: number(value) for name, value in kg_ha.items() if value is not None}
    return texts if len(set(texts.values())) > 1 else {}


def weather_sentence(weather_share: float) -> str:
    share = f"{weather_share:.0%}" if weather_share >= 0.01 else "under 1%"
    return f"The weather to come is {share} of the uncertainty."

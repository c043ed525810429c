"""Why a forecast differs from the unit's previous one of the season, in numbers and in words."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from yieldops.common.forecast_words import usual_yield
from yieldops.season.quantities import YieldUnit

PARTS_NAMED = 3
REST = "everything else"
REVISION_CAUSES = {
    "correction": "an import was corrected or taken back",
    "data": "more data came in",
    "model": "the model or its settings changed",
}


class Issued(NamedTuple):
    """A stored forecast of a field, a region or a total."""

    as_of: date
    forecast_kg_ha: float
    trend_kg_ha: float
    drivers_kg_ha: Mapping[str, float]
    basis: str = ""
    learner: str = ""


class Revision(NamedTuple):
    """A week's forecast that was made again."""

    as_of: date
    from_kg_ha: float
    to_kg_ha: float
    cause: str
    """A key of `REVISION_CAUSES`."""


class ForecastChange(NamedTuple):
    since: date | None
    """The day of the previous forecast. None for the season's first."""
    parts_kg_ha: dict[str, float]
    """By cause, largest first. They add up to the change."""
    note: str = ""
    revision: Revision | None = None


def compare(
    now: Issued, before: Issued | None, kind: str, revision: Revision | None = None
) -> ForecastChange:
    """The change in the trend and in each driver. A harvest accounts for all of the change that it brings."""
    if before is None:
        return ForecastChange(None, {}, revision=revision)
    change = now.forecast_kg_ha - before.forecast_kg_ha
    if now.basis == "harvested":
        cause = "the corrected harvest" if before.basis == now.basis else "the reported harvest"
        return ForecastChange(before.as_of, {cause: change} if change else {}, revision=revision)
    parts = {f"a revised {usual_yield(kind)} yield": now.trend_kg_ha - before.trend_kg_ha}
    for name in {**before.drivers_kg_ha, **now.drivers_kg_ha}:
        moved_kg_ha = now.drivers_kg_ha.get(name, 0.0) - before.drivers_kg_ha.get(name, 0.0)
        # Damage is a share of the yield, so it costs less once the yield is lower.
        damage = f"a smaller loss from {name}" if moved_kg_ha > 0 else f"reported {name}"
        parts[damage if name.endswith(" damage") else name] = moved_kg_ha
    parts[REST] = parts.get(REST, 0.0) + change - sum(parts.values())
    ranked = sorted(parts.items(), key=lambda part: -abs(part[1]))
    moved = {cause: kg_ha for cause, kg_ha in ranked if abs(kg_ha) > 1e-6}
    return ForecastChange(before.as_of, moved, _model_note(now, before), revision)


def change_text(change: ForecastChange, shown: YieldUnit) -> str:
    """A few sentences, such as "Down 0.42 t/ha since 7 July: water (-0.30), canopy (-0.12)"."""
    sentences = [_movement(change, shown), change.note]
    if revision := change.revision:
        was, became = shown.number(revision.from_kg_ha), shown.number(revision.to_kg_ha)
        if was != became:
            sentences.append(
                f"The forecast of {_day(revision.as_of)} was revised from {was} to {became} {shown.label}, "
                f"after {REVISION_CAUSES[revision.cause]}."
            )
    return " ".join(filter(None, sentences))


def _movement(change: ForecastChange, shown: YieldUnit) -> str:
    if change.since is None:
        return "This is the season's first forecast."

    def rounded(kg_ha: float) -> float:
        return float(shown.number(kg_ha)) * shown.kg_ha

    total = rounded(sum(change.parts_kg_ha.values()))
    causes_by_size = [cause for cause in change.parts_kg_ha if cause != REST]
    # What moved it comes before what held it back.
    largest = sorted(causes_by_size[:PARTS_NAMED], key=lambda cause: change.parts_kg_ha[cause] * total < 0)
    named = {cause: rounded(change.parts_kg_ha[cause]) for cause in largest}
    # The rest takes up the rounding, so that the figures add up as they are written.
    named[REST] = rounded(total - sum(named.values()))
    causes = ", ".join(
        f"{cause} ({shown.number(kg_ha, signed=True)})" for cause, kg_ha in named.items() if kg_ha
    )
    if not total:
        return f"No change since {_day(change.since)}" + (
            f", as these cancel out: {causes}." if causes else "."
        )
    return f"{'Up' if total > 0 else 'Down'} {shown.text(abs(total))} since {_day(change.since)}: {causes}."


def _model_note(now: Issued, before: Issued) -> str:
    if before.basis == "baseline" and now.basis != "baseline":
        return "The earlier forecast had nothing of this season in it."
    if now.learner != before.learner:
        return f"Some of this may come from a new model ({now.learner}, in place of {before.learner})."
    return ""


def _day(day: date) -> str:
    return f"{day.day} {day:%B}"

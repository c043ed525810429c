"""What an import of combine files did, in the words that the command line and the web share."""

from collections import Counter
from pathlib import Path

from yieldops.config.settings import Config
from yieldops.maps.harvest.field_harvest import LEAST_COVER
from yieldops.operations.imports.harvest import HarvestImport
from yieldops.season.crops import crop_label

HEADERS = ("Field", "Season", "Points", "Removed", "Delay, s", "Cleaned yield", "")


def harvest_rows(result: HarvestImport, config: Config) -> list[tuple[str, ...]]:
    """One row under `HEADERS` for each field's season."""
    rows: list[tuple[str, ...]] = []
    for load, harvest in result.harvests:
        shown = config.yield_unit(load.crop)
        remarks = {
            "nothing new": not load.is_new,
            f"under {LEAST_COVER:.0%} of the field, so not its yield": not harvest.covers_field,
        }
        rows.append(
            (
                load.unit,
                f"{crop_label(load.crop, load.season)} {load.year}",
                f"{len(harvest.points):,}",
                f"{harvest.removed_points / len(harvest.points):.0%}",
                f"{harvest.delay_s:+.0f}",
                shown.text(harvest.yield_kg_ha) if harvest.yield_kg_ha >= 0 else "none",
                "; ".join([*(remark for remark, applies in remarks.items() if applies), *load.remarks]),
            )
        )
    return rows


def cleaning_sentences(result: HarvestImport) -> list[str]:
    reasons = sum((Counter(harvest.reasons) for _, harvest in result.harvests), Counter[str]())
    total = sum(len(harvest.points) for _, harvest in result.harvests)
    shares = ", ".join(f"{reason} {count / total:.1%}" for reason, count in reasons.most_common())
    sentences = [f"Removed {reasons.total() / total:.1%} of {total:,} points{': ' * bool(shares)}{shares}."]
    if result.calibration != 1:
        sentences.append(f"Calibrated to the weighed total: every yield × {result.calibration:.3f}.")
    return sentences


def file_notes(result: HarvestImport) -> list[str]:
    """Each note once, after the name of the first file that has it."""
    lines = []
    for note, count in Counter(note for notes in result.notes.values() for note in notes).items():
        first = next(source for source, notes in result.notes.items() if note in notes)
        lines.append(f"{Path(first).name}{f' and {count - 1} more' if count > 1 else ''}: " + note)
    return lines

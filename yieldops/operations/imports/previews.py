"""An import in two steps: a preview that stores nothing, then a confirmation that stores just that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from db.queries.records.previews import changed_outlines
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.operations.changes import Change
from yieldops.operations.imports import harvest_summary
from yieldops.operations.imports.choices import ImportChoices
from yieldops.operations.imports.files import Imported, import_files
from yieldops.operations.imports.harvest import HarvestImport, import_harvests

OUTLINES_SHOWN = 1500
POINTS_SHOWN = 6000


@dataclass(frozen=True)
class ImportRequest:
    """Files of one kind, and all that the user has said about them."""

    kind: str
    paths: Sequence[Path]
    options: ReadOptions
    choices: ImportChoices
    new_field: str | None = None
    weighed_kg: float | None = None


@dataclass
class ImportReport:
    """What an import did, or would do."""

    change: Change
    summaries: list[str]
    notes: list[str]
    harvests: list[tuple[str, ...]] = field(default_factory=list)
    """Rows under `harvest_summary.HEADERS`."""
    outlines: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As `changed_outlines`."""
    points: pd.DataFrame | None = None
    """An even sample of the combine points: `longitude`, `latitude`, `yield_kg_ha` and `removed`."""

    @property
    def content_hash(self) -> str:
        return hashlib.sha256(repr((self.summaries, self.notes, self.harvests)).encode()).hexdigest()


def preview_import(workspace: Workspace, request: ImportRequest) -> ImportReport:
    return _import(workspace, request, None)


def confirm_import(workspace: Workspace, request: ImportRequest, previewed: str) -> ImportReport:
    """Store the files if the report has the `content_hash` of their preview, and else store nothing."""
    return _import(workspace, request, previewed)


def _import(workspace: Workspace, request: ImportRequest, previewed: str | None) -> ImportReport:
    choices, reports = replace(request.choices, dry_run=previewed is None), []

    def review(result: list[Imported] | HarvestImport) -> None:
        report = _of_harvests(workspace, result) if isinstance(result, HarvestImport) else _of_files(result)
        if previewed not in (None, report.content_hash):
            raise InputError("the records have changed since this preview, so nothing was stored")
        keys = [row[0] for row in report.harvests]
        change = report.change
        report.outlines = changed_outlines(change.connection, change.number, keys, OUTLINES_SHOWN)
        reports.append(report)

    paths, options = request.paths, request.options
    if request.kind == "harvest":
        import_harvests(workspace, paths, options, request.new_field, request.weighed_kg, choices, review)
    else:
        import_files(workspace, request.kind, paths, options, choices, review)
    return reports[0]


def _of_files(results: list[Imported]) -> ImportReport:
    return ImportReport(
        results[0].change,
        [f"{each.path.name}: {each.summary}." for each in results],
        [f"{each.path.name}: " * (len(results) > 1) + note for each in results for note in each.notes],
    )


def _of_harvests(workspace: Workspace, result: HarvestImport) -> ImportReport:
    step = 1 + sum(len(harvest.points) for _, harvest in result.harvests) // POINTS_SHOWN
    columns = ["longitude", "latitude", "yield_kg_ha", "removed"]
    return ImportReport(
        result.change,
        [f"{result.change.summary}.", *harvest_summary.cleaning_sentences(result)],
        harvest_summary.file_notes(result),
        harvest_summary.harvest_rows(result, workspace.config),
        points=pd.concat(harvest.points[columns][::step] for _, harvest in result.harvests),
    )

"""`yieldops import harvest`."""

from collections.abc import Sequence
from pathlib import Path

from db.workspace import Workspace
from yieldops.cli.output import echo, show_table
from yieldops.files.options import ReadOptions, parse_mass
from yieldops.operations.imports import harvest_summary
from yieldops.operations.imports.choices import ImportChoices
from yieldops.operations.imports.harvest import import_harvests


def import_harvest(
    workspace: Workspace,
    paths: Sequence[Path],
    options: ReadOptions,
    new_field: str | None,
    weighed: str | None,
    choices: ImportChoices,
) -> None:
    result = import_harvests(
        workspace, paths, options, new_field, parse_mass(weighed) if weighed else None, choices
    )
    show_table(harvest_summary.HEADERS, harvest_summary.harvest_rows(result, workspace.config))
    echo("\n".join(harvest_summary.cleaning_sentences(result)))
    for note in harvest_summary.file_notes(result):
        echo(f"  - {note}")
    echo(result.change.receipt)
    echo("Next: `yieldops export harvest FILE` lists every point; `yieldops map validate` scores the maps.")

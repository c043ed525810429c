"""`yieldops proposals`: review the curves now, and accept, correct or refuse what they propose."""

from collections.abc import Sequence

import pandas as pd

from db.engine.connection import Connection
from db.loaders.groups import read_seasons
from db.queries.inputs.proposals import add_refusals, read_proposals, recorded_crops
from db.queries.inputs.units import read_units
from db.queries.records.changes import depend_on_units
from db.queries.records.imports import store_seasons
from db.queries.records.unit_lookup import resolve_unit
from db.services.proposals import review_crops
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.common.plurals import count
from yieldops.errors import InputError
from yieldops.files.table import listed, quoted
from yieldops.operations.changes import Change, recorded_change
from yieldops.season.crops import crop_label, find_crop, plain_name


def update_proposals(workspace: Workspace) -> None:
    with workspace.alone():
        day = workspace.today()
        review_crops(workspace, *read_seasons(workspace, day), day, always=True)


def accept_proposals(
    workspace: Workspace,
    called: Sequence[str],
    year: int | None,
    least: float,
    instead: Sequence[str],
    *,
    relabel: bool = False,
) -> Change:
    """Store proposals as given seasons: those of some fields or farms, or all. `instead` are the right crops.

    A proposal that contradicts a label is taken only with `instead` or `relabel`.
    """
    if instead and not called:
        raise InputError("--crop needs the fields that grew it")
    with recorded_change(workspace, "proposals accept") as change:
        connection = change.connection
        units, rows = read_units(connection), _waiting(connection, called, year)
        rows = rows[rows["probability"] >= least]
        if instead:
            rows = _corrected(workspace, connection, rows, instead)
        elif not relabel:
            rows = rows[rows["contradicts"].isna()]
        if rows.empty:
            raise InputError(
                "there is no such proposal to accept"
                + hint(
                    "; see `yieldops proposals list`. "
                    "A label is changed only with --crop, or by `yieldops import seasons`"
                )
            )
        rows = rows[["unit", "crop", "year", "season"]].assign(
            unit_id=rows["unit"].map(units["id"]), kind="field"
        )
        depend_on_units(connection, rows["unit_id"].unique())
        replaced = store_seasons(connection, rows, "proposals").replaced
        change.corrects = not replaced.empty
        crops = listed(map(crop_label, rows["crop"].unique()))
        change.summary = f"{count(len(rows), 'season')} of {count(rows['unit'].nunique(), 'field')}: {crops}"
        if change.corrects:
            former = listed(map(crop_label, replaced["before"].unique()))
            change.summary += f", in place of {former}" + "; to keep both, repeat --crop" * bool(instead)
    return change


def refuse_proposals(workspace: Workspace, called: Sequence[str], year: int | None) -> Change:
    """Stop proposing these crops for some fields or farms. Their records stay as they are."""
    with recorded_change(workspace, "proposals refuse") as change:
        connection = change.connection
        rows = _waiting(connection, called, year)
        if rows.empty:
            raise InputError("there is no such proposal to refuse" + hint("; see `yieldops proposals list`"))
        rows = rows.assign(unit_id=rows["unit"].map(read_units(connection)["id"]))
        depend_on_units(connection, rows["unit_id"].unique())
        add_refusals(connection, rows)
        crops = listed(map(crop_label, rows["crop"].unique()))
        change.summary = f"refused {crops} for {count(rows['unit'].nunique(), 'field')}"
    return change


def _waiting(connection: Connection, called: Sequence[str], year: int | None) -> pd.DataFrame:
    rows = read_proposals(connection)
    if keys := [resolve_unit(connection, each).key for each in called]:
        rows = rows[rows["unit"].isin(keys) | rows["farm"].isin(keys)]
    return rows[rows["year"] == (year or rows["year"])]


def _corrected(
    workspace: Workspace, connection: Connection, proposals: pd.DataFrame, crops: Sequence[str]
) -> pd.DataFrame:
    if proposals["year"].nunique() > 1:
        raise InputError(f"there are proposals for {listed(sorted(set(proposals['year'])))}; give --year")
    recorded = recorded_crops(connection)
    names = []
    for text in crops:
        name = find_crop(text, workspace.config.crops) or plain_name(text)
        if name not in workspace.config.crops and name not in recorded:
            raise InputError(
                f"{quoted(text)} is neither a declared crop nor one on record; check its spelling"
            )
        names.append(name)
    seasons = proposals[["unit", "year", "season"]].drop_duplicates()
    if seasons.duplicated("unit").any():
        raise InputError(
            "these fields have several named seasons; give their crops with `yieldops import seasons`"
        )
    return seasons.merge(pd.DataFrame({"crop": list(dict.fromkeys(names))}), "cross")

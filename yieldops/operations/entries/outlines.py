"""Drawing a field, changing its outline, and splitting it with a line."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import pandas as pd
import shapely

from db.engine.connection import Connection, is_limited
from db.loaders.calendars import load_calendars
from db.queries.records.entries import field_outline
from db.queries.records.unit_edits import read_farms
from db.workspace import Workspace
from yieldops.alerts.messages.wording import Wording
from yieldops.errors import InputError
from yieldops.files.kinds.units import units_in
from yieldops.files.matching import farm_keys
from yieldops.files.table import Read
from yieldops.operations.changes import Change, recorded_change
from yieldops.operations.entries.cutting import cut
from yieldops.operations.entries.job import ENTERED, Entered, entered_table, read_options
from yieldops.operations.imports.choices import ImportChoices
from yieldops.operations.imports.job import ImportJob
from yieldops.operations.imports.units import import_units
from yieldops.operations.units import replace_with_parts, unused_key

LARGEST_FIELD_HA = 50_000
"""Far above any real field. A mistyped degree gives more."""


class OutlineChangedError(InputError):
    """The stored outline is no longer the one that the edit began from."""

    def __init__(self) -> None:
        super().__init__("someone changed this field's outline after you opened it, so yours was not saved")


def draw_field(
    workspace: Workspace, name: str, farm: str, crop: str, outline: shapely.Geometry, choices: ImportChoices
) -> Entered:
    """Add a field, whose name is also its id. A farm that is not stored is added too."""
    read = _read(workspace, [name], [outline], name=name, farm=farm, crop=crop)
    with recorded_change(workspace, "units draw") as change:
        job, field = _job(workspace, change, read, choices), read.table.iloc[0]
        if pd.isna(field["farm"]) and is_limited(change.connection):
            raise InputError("choose one of your farms")
        farms = farm_keys(read.table["farm"], read_farms(change.connection)).fillna(read.table["farm"])
        # An import would redraw the field that has this id.
        key = unused_key(change.connection, job.units, field["unit"], farms.iloc[0])
        import_units(job)
        change.summary = f"{field['unit']} drawn, {_area(workspace, field['area_ha'])}"
    return Entered(change, read.notes, key)


def redraw_field(
    workspace: Workspace, key: str, version: int | None, outline: shapely.Geometry, choices: ImportChoices
) -> Entered:
    """Replace the outline whose boundary id is `version`, or give a field its first."""
    read = _read(workspace, ["field"], [outline])
    read = replace(read, table=read.table.assign(unit=key))
    with recorded_change(workspace, "units redraw") as change:
        _stored_outline(change.connection, key, version)
        job = _job(workspace, change, read, choices)
        before, after = job.units["area_ha"].dropna().get(key), read.table["area_ha"].iloc[0]
        import_units(job)
        was = f", was {_area(workspace, before)}" if before else ""
        change.summary = f"{key} redrawn, {_area(workspace, after)}{was}"
    return Entered(change, read.notes, key)


def split_field(
    workspace: Workspace,
    key: str,
    version: int | None,
    line: shapely.LineString,
    ids: Sequence[str],
    day: date,
) -> Entered:
    """Replace a field with the two parts that `cut` gives, under these ids."""
    if len({each.strip().casefold() for each in ids}) < 2:
        raise InputError("the two parts need different names")
    with recorded_change(workspace, "units split") as change:
        outline = _stored_outline(change.connection, key, version)
        if outline is None or outline.area == 0:
            raise InputError(f"{key} has no outline to split; draw one first")
        read = _read(workspace, ids, [part.outline for part in cut(outline, line)], name=list(ids))
        replace_with_parts(workspace, change, key, ENTERED, read, read_options(workspace), day)
    return Entered(change, read.notes)


def _stored_outline(connection: Connection, key: str, version: int | None) -> shapely.Geometry | None:
    if (field := field_outline(connection, key)) is None:
        raise InputError(f"there is no field {key}; it may have been renamed meanwhile")
    if field.version != version:
        raise OutlineChangedError
    return shapely.from_wkb(field.outline)


def _read(
    workspace: Workspace, ids: Sequence[str], outlines: Sequence[shapely.Geometry], **more: object
) -> Read:
    if not all(each.strip() for each in ids):
        raise InputError("each field needs a name" if len(ids) > 1 else "the field needs a name")
    shapes = [f"SRID=4326;{shapely.to_wkt(each, rounding_precision=-1)}" for each in outlines]
    table = entered_table({"unit": list(ids), "geometry": shapes, **more})
    read = units_in(table, str(ENTERED), replace(read_options(workspace), kind="field"))
    if (largest := read.table["area_ha"].max()) > LARGEST_FIELD_HA:
        raise InputError(
            f"the outline covers {_area(workspace, largest)}, which is no field; check its corners"
        )
    return read


def _job(workspace: Workspace, change: Change, read: Read, choices: ImportChoices) -> ImportJob:
    options = read_options(workspace)
    calendars = load_calendars(change.connection, workspace.config, options.today)
    return ImportJob(change, ENTERED, read, options, choices, calendars)


def _area(workspace: Workspace, hectares: float) -> str:
    return Wording(workspace.config.crops, workspace.config.units, {}).area(hectares)

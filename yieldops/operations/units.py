"""`yieldops units`: renaming, moving, retiring, splitting and merging. Each edit is one change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from db.engine.connection import Connection
from db.loaders.calendars import load_calendars
from db.queries.inputs.batches import add_batch
from db.queries.inputs.units import read_descent, read_units
from db.queries.records import unit_edits
from db.queries.records.changes import depend_on_units
from db.queries.records.unit_imports import store_units
from db.queries.records.unit_lookup import resolve_unit
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.errors import InputError
from yieldops.files.kinds.readers import READERS
from yieldops.files.kinds.shapes import centres, hectares
from yieldops.files.limits import NAME_CHARACTERS
from yieldops.files.matching import farm_keys, labelled, local_ids, owners
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.values import clean_text
from yieldops.files.table import Read, listed, quoted
from yieldops.operations.changes import Change, recorded_change
from yieldops.operations.imports.choices import ImportChoices
from yieldops.operations.imports.job import ImportJob
from yieldops.operations.imports.succession import link_successors
from yieldops.operations.imports.units import import_units
from yieldops.season.descent import LEAST_SHARE


def rename(workspace: Workspace, called: str, new_id: str | None, name: str | None = None) -> Change:
    """Give a field, farm or region another id, another name, or both."""
    with recorded_change(workspace, "units rename") as change:
        connection = change.connection
        if new_id is not None:
            _make_parents_farms(connection, [called])
        units, key = read_units(connection), resolve_unit(connection, called).key
        edits = []
        if new_id is not None:
            new_id = _text(new_id, "the new id")
            if units.at[key, "kind"] == "farm":
                _rename_farm(connection, units, key, new_id)
            else:
                new_id = _without_farm(units, key, new_id)
                new_id = _set_ids(connection, units, pd.Series({key: new_id}), units["farm"]).iloc[0]
            edits.append(f"{_named(units, [key])} is now {new_id}")
        if name is not None:
            unit_edits.set_name(
                connection, int(units.at[key, "id"]), _text(name, hint("--name", page="the name"))
            )
            edits.append(f"{new_id or key} is named {quoted(name)}")
        _finish(change, ", and ".join(edits))
    return change


def move(workspace: Workspace, called: Sequence[str], farm: str) -> Change:
    """Give fields to another farm, which is added if need be. Their history goes with them."""
    with recorded_change(workspace, "units move") as change:
        connection = change.connection
        fields = _fields(connection, read_units(connection), called)
        farms = unit_edits.read_farms(connection)
        key, added = find_or_add_farm(connection, farm)
        units = read_units(connection)
        moved_to = units["farm"].mask(among(units.index, fields.index), key)
        keys = _set_ids(connection, units, local_ids(units)[fields.index], moved_to, only_qualified=True)
        unit_edits.set_farm(connection, fields["id"].tolist(), key, farms["id"].tolist())
        _finish(change, f"{_named(units, keys)} moved to {'the new farm ' if added else ''}{key}")
    return change


def retire(workspace: Workspace, called: Sequence[str], day: date) -> Change:
    """End fields on a day. Their earlier seasons stay."""
    with recorded_change(workspace, "units retire") as change:
        units = read_units(change.connection)
        fields = _fields(change.connection, units, called)
        _refuse_replaced(fields)
        _refuse_day(fields, day)
        unit_edits.retire(change.connection, fields["id"].tolist(), day)
        _finish(change, f"{_named(units, fields.index)} retired on {day}")
    return change


def split(
    workspace: Workspace, called: str, path: Path, options: ReadOptions, day: date
) -> tuple[Change, list[str]]:
    """Replace a field with the parts in a file of boundaries. Also gives the notes on that file."""
    read = READERS["units"](path, replace(options, kind="field"))
    with recorded_change(workspace, "units split") as change:
        replace_with_parts(workspace, change, called, path, read, options, day)
    return change, read.notes


def replace_with_parts(
    workspace: Workspace, change: Change, called: str, path: Path, read: Read, options: ReadOptions, day: date
) -> None:
    """Split a field, within a change, into the units that were `read` from `path`."""
    connection = change.connection
    _make_parents_farms(connection, [called])
    before = read_units(connection)
    old = _fields(connection, before, [called], farms_too=False)
    _refuse_replaced(old)
    key, farm = old.index[0], old["farm"].iloc[0]
    parts = read.table.assign(farm=farm).astype({"farm": "str"})
    read = replace(read, table=parts)
    if read.seasons is not None:
        read = replace(read, seasons=read.seasons.assign(farm=farm).astype({"farm": "str"}))
    choices = ImportChoices(supersede=True, on=day)
    job = ImportJob(change, path, read, options, choices, load_calendars(connection, workspace.config, day))
    _check_parts(
        job, parts.set_index("row"), before[before["farm"].fillna("") == old["farm"].fillna("").iloc[0]]
    )
    import_units(job)
    new = job.units[~among(job.units.index, before.index) & (job.units["kind"] == "field")]
    _check_descent(job, new, old)
    if (left_out := old["area_ha"].sum() - new["area_ha"].sum()) > 0.05 * old["area_ha"].sum():
        job.file.note(f"{left_out:,.1f} ha of {key} are in no part, and no longer count")
    change.summary = f"{_named(before, [key])} split into {listed(new.index)} on {day}"


def merge(workspace: Workspace, called: Sequence[str], into: str, day: date) -> Change:
    """Replace some fields of one farm with one that covers them all."""
    with recorded_change(workspace, "units merge") as change:
        connection = change.connection
        _make_parents_farms(connection, called)
        units = read_units(connection)
        old = _fields(connection, units, called, farms_too=False)
        if len(old) < 2:
            raise InputError("a merge needs two fields or more")
        _refuse_replaced(old)
        _refuse_day(old, day)
        if owners(old, unit_edits.read_farms(connection)).nunique(dropna=False) > 1:
            raise InputError(
                f"{listed(old.index)} are of different farms; "
                + hint("`yieldops units move` brings them into one", page="move them to one farm first")
            )
        if (unmeasured := old["area_ha"].isna() | old["boundary_id"].isna()).any():
            raise InputError(
                f"{unmeasured.idxmax()} has no area to weigh its history by; import its boundary first"
            )
        new_id, farm = _text(into, hint("--into", page="the name")), old["farm"].iloc[0]
        key = unused_key(connection, units, new_id, farm)
        shapes = shapely.from_wkb(unit_edits.outlines_of(connection, old["id"].tolist()))
        row = _merged_outline(shapes, old["area_ha"].sum()).assign(
            unit=key,
            local_id=new_id if key != new_id else None,
            farm=farm,
            kind="field",
            active_from=pd.Timestamp(day),
        )
        store_units(connection, row.astype({"farm": "str", "local_id": "str"}), "units merge")
        links = pd.DataFrame({"ancestor_id": old["id"], "share": old["area_ha"] / old["area_ha"].sum()})
        links["unit_id"] = resolve_unit(connection, key).id
        link_successors(connection, links, day, load_calendars(connection, workspace.config, day))
        change.summary = f"{_named(units, old.index)} merged into {key} on {day}"
    return change


def effective_day(workspace: Workspace, day: date | None) -> date:
    """The day on which fields end or begin: by default, today."""
    today = workspace.today()
    if day and not 1900 <= day.year <= today.year + 1:
        raise InputError(hint("--on ") + f"{day} is not between 1900 and next year")
    return day or today


def find_or_add_farm(connection: Connection, text: str) -> tuple[str, bool]:
    """The key of a farm, and whether it had to be added."""
    name = _text(text, hint("--farm", page="the farm's name"))
    known = farm_keys(pd.Series([name]), unit_edits.read_farms(connection)).dropna().tolist()
    added = unit_edits.make_farms(connection, [] if known else [name], known)
    return added.get(name) or known[0], bool(added)


def _make_parents_farms(connection: Connection, called: Sequence[str]) -> None:
    """Where a new key has to be FARM/ID, a parent that stands in for these fields' farm becomes one."""
    if unit_edits.may_hide_keys(connection):
        units = (resolve_unit(connection, text) for text in called)
        parents = [unit.parent for unit in units if unit.kind == "field" and unit.farm is None]
        unit_edits.make_farms(connection, [], parents)


def _finish(change: Change, summary: str) -> None:
    add_batch(change.connection, "units", "edit")
    change.summary = summary


def _named(units: pd.DataFrame, keys: Iterable[str]) -> str:
    return listed(labelled(units, pd.Series(list(keys), dtype="str")))


def _text(text: str, what: str) -> str:
    cleaned = clean_text(text)
    if not cleaned or len(cleaned) > NAME_CHARACTERS:
        raise InputError(what + f" must have 1 to {NAME_CHARACTERS} characters")
    return cleaned


def _fields(
    connection: Connection, units: pd.DataFrame, called: Sequence[str], *, farms_too: bool = True
) -> pd.DataFrame:
    """The fields with these ids or names. Naming a farm names its fields that are not retired."""
    farms = unit_edits.read_farms(connection)
    keys = pd.Index([resolve_unit(connection, text).key for text in called])
    for key in keys[(units.loc[keys, "kind"] != "field") & ~(among(keys, farms.index) & farms_too)]:
        raise InputError(f"{key} is a {'farm' if key in farms.index else 'region'}, and this is for fields")
    fields = units[units["kind"] == "field"]
    fields = fields[
        among(fields.index, keys) | (among(owners(fields, farms), keys) & fields["retired_on"].isna())
    ]
    if fields.empty:
        raise InputError(f"{listed(keys)} has no active field")
    depend_on_units(connection, fields["id"], outlines=True)
    return fields


def _refuse_replaced(fields: pd.DataFrame) -> None:
    if fields["successors"].any():
        raise InputError(
            f"{fields['successors'].idxmax()} has been split or merged already; name the fields that "
            "followed it"
        )


def _refuse_day(fields: pd.DataFrame, day: date) -> None:
    if (too_early := fields["active_from"] > pd.Timestamp(day)).any():
        key = too_early.idxmax()
        raise InputError(
            f"{key} is active only from {fields.at[key, 'active_from']:%Y-%m-%d}; "
            + hint("give a later --on", page="choose a later day")
        )


def unused_key(connection: Connection, others: pd.DataFrame, local_id: str, farm: str | None) -> str:
    """The key of a unit with this id in this farm: the id itself, or FARM/ID if another unit has that."""
    is_taken = local_id in others.index or unit_edits.may_hide_keys(connection)
    key = f"{farm}/{local_id}" if is_taken and pd.notna(farm) else local_id
    if key in others.index or ((others["farm"] == farm) & (local_ids(others) == local_id)).any():
        whose = "there already is a unit" if pd.isna(farm) else f"{farm} already has a field"
        raise InputError(
            f"{whose} {quoted(local_id)}, retired or not; choose another id, or rename that one first"
        )
    return key


def _set_ids(
    connection: Connection,
    units: pd.DataFrame,
    ids: pd.Series,
    farms: pd.Series,
    *,
    only_qualified: bool = False,
) -> pd.Series:
    """Give units, by key, their `ids` within `farms`, and return their new keys.

    With `only_qualified`, a key that is a plain id stays, and one that is FARM/ID follows the farm.
    """
    after = units.assign(farm=farms, local_id=ids.reindex(units.index).fillna(local_ids(units)))
    neighbours = after[among(after["farm"], farms[ids.index].dropna())]
    is_repeated = neighbours.duplicated(["farm", "local_id"], keep=False)
    if len(twice := neighbours[is_repeated & among(neighbours["local_id"], ids)]):
        farm, local_id = twice.iloc[0][["farm", "local_id"]]
        raise InputError(f"{farm} would have two fields {quoted(local_id)}; rename one first")
    qualified, others = farms[ids.index] + "/" + ids, units.index.difference(ids.index)
    is_taken = (
        units.loc[ids.index, "local_id"].notna()
        if only_qualified
        else pd.Series(among(ids, others) | unit_edits.may_hide_keys(connection), ids.index)
    )
    keys = ids.mask(is_taken & qualified.notna(), qualified)
    if len(taken := keys[among(keys, others)]):
        raise InputError(
            f"there already is a unit {quoted(taken.iloc[0])}, retired or not; choose another id"
        )
    unit_edits.set_ids(
        connection, pd.DataFrame({"id": units.loc[ids.index, "id"], "key": keys, "local_id": ids})
    )
    return keys


def _without_farm(units: pd.DataFrame, key: str, new_id: str) -> str:
    """A new id may be written as FARM/ID, but only with the unit's own farm."""
    farm, slash, local_id = new_id.partition("/")
    if not slash or not local_id or farm not in units.index[units["kind"] == "farm"]:
        return new_id
    if farm != units.at[key, "farm"]:
        advice = hint(f"`yieldops units move {key} --farm {farm}` makes it so", page="move it there first")
        raise InputError(f"{key} is not of {farm}; " + advice)
    return local_id


def _rename_farm(connection: Connection, units: pd.DataFrame, key: str, new_id: str) -> None:
    others = unit_edits.read_farms(connection).drop(key)
    if farm_keys(pd.Series([new_id]), others).notna().any():
        raise InputError(
            f"there already is a farm {quoted(new_id)}"
            + hint(f"; `yieldops units move {key} --farm NAME` joins two")
        )
    _set_ids(connection, units, pd.Series({key: new_id}), units["farm"])
    qualified = units.loc[(units["farm"] == key) & units["local_id"].notna(), "local_id"]
    if len(qualified):
        _set_ids(connection, units, qualified, units["farm"].replace(key, new_id), only_qualified=True)


def _check_parts(job: ImportJob, parts: pd.DataFrame, of_farm: pd.DataFrame) -> None:
    job.file.refuse(
        pd.Series(among(parts["unit"], local_ids(of_farm)), parts.index),
        lambda i: (
            f"the id {quoted(parts['unit'].iloc[i])} is in use, and each part needs a new one"
            + hint("; `yieldops units rename` frees an id")
        ),
    )
    job.file.refuse(parts["area_ha"].isna() | parts["geometry"].isna(), lambda _: "a part needs a boundary")
    job.file.refuse(parts["overlapping"], lambda _: "the parts overlap each other")


def _check_descent(job: ImportJob, new: pd.DataFrame, old: pd.DataFrame) -> None:
    """Each part lies mostly on the old field, and on no other."""
    links, key = read_descent(job.connection).merge(new["id"].rename("unit_id").reset_index()), old.index[0]
    is_own = links["ancestor_id"] == old["id"].iloc[0]
    if len(strays := new.index.difference(links.loc[is_own & (links["share"] >= LEAST_SHARE), "unit"])):
        raise job.file.error(f"{listed(strays)} is not inside {key}")
    if not is_own.all():
        raise job.file.error(
            f"{listed(links.loc[~is_own, 'unit'])} also lies on another field than {key}; "
            + hint(
                "`yieldops import units FILE --supersede` replaces several fields at once",
                page="correct the outlines, or retire that field, first",
            )
        )


def _merged_outline(shapes: np.ndarray, area_ha: float) -> pd.DataFrame:
    """The union of polygons, or the centre of fields that are known by a point."""
    union = np.array([shapely.union_all(shapes)])
    is_drawn = (shapely.get_dimensions(shapes) == 2).all()
    outline = union if is_drawn else shapely.centroid(union)
    longitude, latitude = centres(outline)
    area = hectares(outline, latitude) if is_drawn else area_ha
    return pd.DataFrame({"geometry": outline, "longitude": longitude, "latitude": latitude, "area_ha": area})

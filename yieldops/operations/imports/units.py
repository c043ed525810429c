"""Importing units: which stored ones a file means, and what its new outlines do to the others."""

import pandas as pd

from db.engine.connection import is_limited
from db.queries.inputs.batches import add_batch
from db.queries.records import unit_edits, unit_imports
from db.queries.records.changes import depend_on_unit_edits, depend_on_units
from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.files.matching import farm_keys, in_farms, local_ids, owners
from yieldops.files.parsing.crop_names import BARE_CROP
from yieldops.files.parsing.split_years import with_harvest_years
from yieldops.files.table import listed, quoted
from yieldops.operations.imports.choices import Allowance
from yieldops.operations.imports.crop_kinds import SECOND_CROP, this_seasons
from yieldops.operations.imports.job import ImportJob, format_counts
from yieldops.operations.imports.seasons import SEASON, store_seasons
from yieldops.operations.imports.succession import link_successors
from yieldops.season.crops import crop_label
from yieldops.season.descent import is_active


def import_units(job: ImportJob) -> str:
    table = job.read.table.set_index("row", drop=False).rename_axis(None)
    table = _with_farms(job, table)
    reused = _free_reused_ids(job, table) if job.choices.supersede else pd.Series()
    table = _with_keys(job, table)
    stored = job.units[among(job.units.index, table["unit"])]
    depend_on_units(job.connection, stored["id"], outlines=True)
    missing = _missing_fields(job, table)
    if job.choices.retire_missing:
        depend_on_unit_edits(job.connection)

    older = unit_imports.last_boundary(job.connection)
    changes = unit_imports.store_units(job.connection, table, job.path.name)
    _retire_or_name(job, missing)
    _resolve_overlaps(job, table, older)
    del job.units
    if len(unfollowed := reused.drop(job.units.loc[job.units["successors"], "id"], errors="ignore")):
        raise job.file.error(
            f"the ids {listed(unfollowed)} are stored with outlines that no field of this file "
            "lies on. If these are another farm's fields, "
            + hint("give --farm NAME", "farm", page="say whose they are")
            + "; if those are gone, rename and retire them"
        )
    why_qualified = "" if unit_edits.may_hide_keys(job.connection) else "these ids were in use, so "
    notes = {
        "added their parents as regions": changes.parents_added,
        "replaced boundaries, to be read again at the next run": changes.redrawn,
        "changed the name, farm, parent or other details of": changes.described,
        f"{why_qualified}outside their farm's own files they are": table.loc[
            table["local_id"].notna() & ~among(table["unit"], stored.index), "unit"
        ],
        "these stay retired": stored.index[
            stored["retired_on"].notna()
            & ~among(stored.index, table.loc[table["retired_on"].notna(), "unit"])
        ],
    }
    for remark, keys in notes.items():
        if len(keys):
            job.file.note(f"{remark}: {listed(keys)}")
    _store_crops(job, table)
    counts = {"new": changes.added, "redrawn": len(changes.redrawn), "updated": len(changes.described)}
    unchanged = len(stored) - len({*changes.redrawn, *changes.described})
    described = _describe(table.assign(kind=job.of_units(table, "kind")))
    return f"{described}; {format_counts(counts, unchanged, 'no unit changed')}"


def _with_farms(job: ImportJob, table: pd.DataFrame) -> pd.DataFrame:
    """With each field's `farm` as a key. Farms that are not stored yet are added."""
    farms = unit_edits.read_farms(job.connection)
    is_bare = ~table["kind_stated"] & table["geometry"].isna()  # Nothing in the row says what kind it is.
    is_field = (
        table["unit"].map(job.units["kind"]).astype("str").where(is_bare).fillna(table["kind"]) == "field"
    )
    is_field |= is_bare & table["farm"].notna() & ~among(table["unit"], job.units.index)
    job.file.note("ignored the farm of a region", table["farm"].notna() & ~is_field)
    proper = farms.index[farms["kind"] == "farm"]
    named = table["farm"].fillna(table["parent"].where(among(table["parent"], proper))).where(is_field)
    if is_limited(job.connection):
        table, named = _within_farm_limit(job, table, named, is_field, farms)
    if named.isna().all():
        return table.assign(farm=named)
    keys = farm_keys(named, farms)
    spelled = named.groupby(named.str.casefold()).transform("first")
    added = unit_edits.make_farms(
        job.connection, sorted(spelled[keys.isna()].dropna().unique()), keys.dropna().unique()
    )
    if added or not among(keys.dropna(), proper).all():
        add_batch(job.connection, "units", job.path.name)
        del job.units
    if added:
        job.file.note(f"{count(len(added), 'new farm')}: {listed(added)}")
    return table.assign(
        farm=keys.fillna(spelled.map(added)).astype("str"), kind=table["kind"].mask(named.notna(), "field")
    )


def _within_farm_limit(
    job: ImportJob, table: pd.DataFrame, named: pd.Series, is_field: pd.Series, farms: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series]:
    """The table without parents that the account does not see, and one of its farms for each new field."""
    is_new = ~among(table["unit"], job.units.index)
    job.file.refuse(is_new & ~is_field, lambda _: "only an account with all farms can add a region")
    named = named.fillna(table["parent"].where(is_new & among(table["parent"], farms.index)))
    if len(farms) == 1:
        named = named.mask(is_new & named.isna(), farms.index[0])
    job.file.refuse(
        is_new & named.isna(),
        lambda _: "say which of your farms this new field is of",
    )
    is_unknown = table["parent"].notna() & ~among(table["parent"], job.units.index)
    job.file.note("ignored a parent that is not a region of your fields", is_unknown)
    return table.assign(parent=table["parent"].mask(is_unknown)), named


def _with_keys(job: ImportJob, table: pd.DataFrame) -> pd.DataFrame:
    """With each row's key as `unit`, and its id in the file as `local_id` if that is another's key."""
    units, ids, has_farm = job.units, table["unit"], table["farm"].notna()
    keys = _stored_keys(job, table)
    # A field that has no farm joins the first farm that lists its id, unless that row lies elsewhere.
    farmless = units.index[units["farm"].isna() & (units["kind"] == "field")]
    matched = ids.where(keys.isna() & has_farm & among(ids, farmless))
    candidates = [keys, *(matched[rows] for rows in _without_repeats(matched))]
    away = pd.concat([_distances(job, table, each) for each in candidates])
    matched = matched.mask(matched.index.isin(away.index))
    keys = keys.fillna(matched.mask(matched.duplicated()))
    _check_places(job, table, away[keys[away.index].notna()])
    job.file.refuse(
        keys.map(units["kind"]).eq("farm") & table["geometry"].notna(),
        lambda i: (
            f"{quoted(ids.iloc[i])} is the id of a farm; "
            + hint("give --farm NAME for its fields", "farm", page="choose it as the farm of these fields")
            + ", or another id"
        ),
    )
    is_new = keys.isna()
    # Units without a farm have no other id to take, so they come first.
    new_ids = ids[is_new][has_farm[is_new].sort_values(kind="stable").index]
    is_repeated = new_ids.duplicated().reindex(ids.index, fill_value=False)
    # An export writes FARM/ID, which is still plain ID in that farm's own files.
    prefixes = table["farm"][is_new & has_farm & ids.str.contains("/", regex=False)] + "/"
    exported = {at: ids[at].removeprefix(text) for at, text in prefixes.items() if ids[at].startswith(text)}
    is_hidden = unit_edits.may_hide_keys(job.connection) & ~ids.index.isin(list(exported))
    is_taken = among(ids, units.index) | among(ids, table["parent"]) | is_repeated | is_hidden
    is_taken &= is_new & has_farm
    keys = keys.fillna(ids.mask(is_taken, table["farm"] + "/" + ids))
    job.file.refuse(
        keys.duplicated() | (is_new & among(keys, units.index)),
        lambda i: f"the id {quoted(keys.iloc[i])} would stand for two units; rename one",
    )
    return table.assign(unit=keys, local_id=ids.where(is_taken).fillna(pd.Series(exported, dtype="str")))


def _stored_keys(job: ImportJob, table: pd.DataFrame) -> pd.Series:
    """The key of the unit that has each row's id, in the row's farm if it names one."""
    units, ids = job.units, table["unit"]
    keys = ids.where(among(ids, units.index) & table["farm"].isna())
    if table["farm"].isna().all():
        return keys
    return keys.fillna(in_farms(table["farm"], ids, units, units["farm"], loosely=False))


def _without_repeats(matched: pd.Series) -> list[pd.Index]:
    """The rows that match a field, in groups in which no field is matched twice."""
    turn = matched.dropna().groupby(matched).cumcount()
    return list(turn.groupby(turn).groups.values())


def _distances(job: ImportJob, table: pd.DataFrame, keys: pd.Series) -> pd.Series:
    """By row, how many km its shape is from the stored unit of its key, if not on the same ground."""
    keys = keys[keys.notna() & table["geometry"][keys.index].notna()]
    if keys.empty:
        return pd.Series(dtype=float)
    km = unit_imports.distances_moved(job.connection, table["geometry"][keys.index].set_axis(keys))
    return keys.map(km).dropna().astype(float)


def _check_places(job: ImportJob, table: pd.DataFrame, away_km: pd.Series) -> None:
    if len(away_km):
        advice = (
            "give them other ids"
            if table["farm"][away_km.index].notna().any()
            else hint("give --farm NAME", "farm", page="say whose they are")
        )
        job.check(
            Allowance.moved,
            pd.Series(True, away_km.index),
            f"the ids {listed(table['unit'][away_km.index])} are stored with outlines elsewhere, "
            f"{away_km.median():,.1f} km away. If these are other fields, " + advice,
            "if the stored outlines are wrong",
        )


def _missing_fields(job: ImportJob, table: pd.DataFrame) -> pd.DataFrame:
    """The active fields that the file leaves out, of the farms that it lists some stored field of."""
    fields = job.units[(job.units["kind"] == "field") & job.units["retired_on"].isna()]
    is_listed = among(fields.index, table["unit"])
    if not is_listed.any():
        return fields[:0]
    owner = owners(fields, unit_edits.read_farms(job.connection)).fillna("")
    return fields[~is_listed & among(owner, owner[is_listed]) & is_active(fields, job.day)]


def _retire_or_name(job: ImportJob, missing: pd.DataFrame) -> None:
    if missing.empty:
        return
    if job.choices.retire_missing:
        unit_edits.retire(job.connection, missing["id"].tolist(), job.day)
        add_batch(job.connection, "units", job.path.name)
        job.file.note(f"retired on {job.day}, as they are not in this file: {listed(missing.index, 20)}")
    elif not job.choices.supersede:
        job.file.note(
            f"not in this file, and still active: {listed(missing.index, 20)}"
            + hint(
                ". If they are no longer farmed, give --retire-missing, or use `yieldops units retire`",
                "retire_missing",
                "on",
            )
        )


def _resolve_overlaps(job: ImportJob, table: pd.DataFrame, older: int) -> None:
    """Count no hectare twice: a new boundary on an older field succeeds it, is marked, or is refused."""
    pairs = unit_imports.overlapped_fields(job.connection, older)
    if pairs.empty:
        return
    depend_on_units(job.connection, pairs["other_id"].unique(), outlines=True)
    is_listed = among(pairs["other"], table["unit"])
    is_followed = (
        pairs["is_new"]
        & job.choices.supersede
        & ~is_listed
        & ~job.units["successors"].reindex(pairs["other"], fill_value=False).to_numpy()
    )
    if len(links := pairs[is_followed]):
        _supersede(job, links)
    is_retired = ~is_followed & pairs["retired_on"].notna()
    later = pairs[is_retired & pairs["is_new"] & ~pairs["unit_id"].isin(links["unit_id"])]
    if len(later):
        unit_edits.set_active_from(job.connection, later.groupby("unit_id")["retired_on"].max())
        job.file.note(
            f"on the ground of retired fields, so active only from {later['retired_on'].max():%Y-%m-%d}: "
            + listed(later["unit"].unique())
        )
    if len(grown := pairs[is_retired & ~pairs["is_new"]]):  # In earlier weeks both are active.
        unit_imports.mark_overlapping(job.connection, grown)
    if len(clashes := pairs[~is_followed & ~is_retired]):
        job.check(
            Allowance.overlap,
            pd.Series(among(table["unit"], clashes["unit"]), table.index),
            "these lie on the ground of active fields: "
            f"{listed(f'{row.unit} on {row.other}' for row in clashes.itertuples())}. "
            + hint(
                "If they are the same ground, use `yieldops units rename`, `split`, `merge`, `move` "
                "or `retire`, or give --supersede to retire the old fields and pass their history on",
                "supersede",
                "on",
                page="They may replace those, or be plots inside them",
            ),
            "for a plot inside a field",
        )
        unit_imports.mark_overlapping(job.connection, clashes)


def _supersede(job: ImportJob, pairs: pd.DataFrame) -> None:
    old = job.units.loc[pairs["other"].unique()]
    if (too_early := old["active_from"] > pd.Timestamp(job.day)).any():
        raise job.file.error(
            f"{too_early.idxmax()} is active only from {old['active_from'].max():%Y-%m-%d}; "
            + hint("give a later --on", "on", page="choose a later day")
        )
    if len(foreign := pairs[pairs["crosses_farms"]]):
        raise job.file.error(
            f"{listed(f'{row.unit} is on {row.other}' for row in foreign.itertuples())}, of "
            "another farm; "
            + hint(
                "`yieldops units move` gives a field and its history to a farm, and `units retire` "
                "frees its ground",
                page="give that field to this farm, or retire it, on the Fields page",
            )
        )
    shares = pairs["share"] / pairs.groupby("unit_id")["share"].transform("sum").clip(lower=1)
    links = pairs[["unit_id"]].assign(ancestor_id=pairs["other_id"], share=shares)
    link_successors(job.connection, links, job.day, job.calendars)
    job.file.note(f"retired on {job.day}, and their history passed on: {listed(old.index, 20)}")


def _free_reused_ids(job: ImportJob, table: pd.DataFrame) -> pd.Series:
    """Rename each field whose id the file gives to other ground, so that a new field can follow it.

    Gives their former keys, by id.
    """
    keys = _stored_keys(job, table)
    keys = keys[keys.map(job.units["kind"]).eq("field") & table["geometry"].notna()].drop_duplicates()
    old = job.units.loc[unit_imports.reshaped(job.connection, table["geometry"][keys.index].set_axis(keys))]
    old = old[old["retired_on"].isna()]
    if len(old):
        suffix = f" until {job.day}"
        if among(old.index + suffix, job.units.index).any():
            raise job.file.error(
                f"{listed(old.index)} began on {job.day}; undo that, or "
                + hint("give a later --on", "on", page="choose a later day")
            )
        depend_on_units(job.connection, old["id"], outlines=True)
        renamed = {"id": old["id"], "key": old.index + suffix, "local_id": local_ids(old) + suffix}
        unit_edits.set_ids(job.connection, pd.DataFrame(renamed))
        del job.units
    return pd.Series(old.index, old["id"])


def _store_crops(job: ImportJob, table: pd.DataFrame) -> None:
    seasons = []
    if (dated := job.read.seasons) is not None:
        in_file = job.read.table[["unit", "farm"]].assign(key=table["unit"].array)
        seasons.append(
            job.with_cereal_kinds(
                dated.merge(in_file, on=["unit", "farm"]).drop(columns="unit").rename(columns={"key": "unit"})
            )
        )
    if len(sown := table[table["crop"].notna()]):
        sown = job.with_cereal_kinds(sown.filter(["row", "unit", "crop", BARE_CROP, "irrigated", "variety"]))
        seasons.append(this_seasons(job.connection, sown, job.units, job.calendars, job.options.today))
        labels = seasons[-1].drop_duplicates(SEASON[1:]).itertuples()
        job.file.note(
            "this season is "
            f"{listed(f'{crop_label(s.crop, s.season)} {s.year}' for s in labels)}"
            + hint("; --year gives another harvest year", "year")
        )
    if seasons:
        rows = with_harvest_years(job.file, pd.concat(seasons).set_index("row"), job.units, job.calendars)
        rows = rows.drop_duplicates(SEASON)
        rows = rows.assign(unit_id=job.of_units(rows, "id"))
        is_second = rows.reindex(columns=[SECOND_CROP])[SECOND_CROP].eq(True).to_numpy()
        for adding, part in rows.groupby(is_second):
            outcome = store_seasons(job, part, adding=bool(adding))
            job.file.note(f"{'second crops of the year' if adding else 'seasons'}: {job.tally(outcome)}")


def _describe(units: pd.DataFrame) -> str:
    """Counts, area and position. The position shows the user if latitude and longitude were swapped."""
    text = " and ".join(count(n, str(kind)) for kind, n in units["kind"].value_counts().items())
    if hectares := units["area_ha"].sum():
        text += f", {hectares:,.{1 if hectares < 1000 else 0}f} ha"
    if units["latitude"].notna().any():
        north, east = units["latitude"].median(), units["longitude"].median()
        text += f", around {abs(north):.2f} {'NS'[bool(north < 0)]} {abs(east):.2f} {'EW'[bool(east < 0)]}"
    return text

"""Setting the crop, dates, irrigation and variety of many fields, and entering one field's harvest."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from db.queries.records.imports import given_seasons, inherited_seasons
from db.workspace import Workspace
from yieldops.common.plurals import count
from yieldops.errors import InputError
from yieldops.files.kinds.seasons import read_seasons
from yieldops.files.kinds.yields import NoYieldsError, read_yields
from yieldops.files.revisions import SEASON_DETAILS
from yieldops.files.table import Read, listed, quoted
from yieldops.operations.changes import Change, recorded_change
from yieldops.operations.entries.job import Entered, FieldsJob, entered_table, field_ids, read_options
from yieldops.operations.imports.choices import Allowance
from yieldops.operations.imports.seasons import SEASON, early_harvests, import_yields, store_seasons
from yieldops.season.crops import Crop, crop_label, plain_name

_DATES = ["sown_on", "harvested_on"]


@dataclass(frozen=True)
class SeasonEntry:
    """As typed. What is blank keeps its stored value, and so does a blank crop."""

    year: int
    crop: str = ""
    season: str = ""
    sown_on: str = ""
    harvested_on: str = ""
    irrigated: str = ""
    variety: str = ""
    keeps_others: bool = False
    """Whether the crop joins a field's others of that season, and does not replace them."""


@dataclass(frozen=True)
class HarvestEntry:
    """As typed. With `moisture_pct`, the amount is as wet as it was cut."""

    year: int
    crop: str
    amount: str
    measure: str
    season: str = ""
    moisture_pct: str = ""
    source: str = "weighed"
    harvested_on: str = ""
    area: str = ""
    area_unit: str = "ha"


class SeasonsSet(NamedTuple):
    change: Change
    notes: list[str]
    before: pd.DataFrame
    after: pd.DataFrame
    """Both hold the given seasons of the fields that change, with `unit` as their key."""


def set_seasons(
    workspace: Workspace, keys: Sequence[str], entry: SeasonEntry, *, dry_run: bool = False
) -> SeasonsSet:
    if not keys:
        raise InputError("no field is picked")
    details = [
        f"{name.replace('_', ' ')} {text}" for name in SEASON_DETAILS if (text := getattr(entry, name))
    ]
    if not (entry.crop or details):
        raise InputError("choose a crop, or fill in something else to set")
    with recorded_change(workspace, "seasons set", dry_run=dry_run) as change:
        ids = field_ids(change, keys)
        before = _given(change, ids, entry)
        notes = _store(workspace, change, ids, before, entry)
        after = _given(change, ids, entry)
        changed = pd.concat([before, after]).drop_duplicates(keep=False)["unit_id"].unique()
        before, after = (rows[rows["unit_id"].isin(changed)] for rows in (before, after))
        whose = after["unit"].iloc[0] if len(changed) == 1 else count(len(changed), "field")
        season = f"{crop_label(entry.crop, entry.season)} {entry.year}".strip()
        change.summary = f"{whose}: {', '.join([season, *details])}"
    return SeasonsSet(change, notes, before, after)


def enter_harvest(
    workspace: Workspace, key: str, entry: HarvestEntry, allow: Collection[Allowance]
) -> Entered:
    """Store a field's yield, in place of any from the same source. Its date goes to the season too."""
    with recorded_change(workspace, "yields enter") as change:
        ids = field_ids(change, [key])
        job = FieldsJob(workspace, change, _read_harvest(workspace, int(ids[key]), entry), ids, allow)
        row, notes = job.read.table.iloc[0], job.read.notes
        shown, crop = workspace.config.yield_unit(row["crop"]), crop_label(row["crop"], row["season"])
        _check_amount(job, row, shown.text)
        job.check(Allowance.scale, *early_harvests(job, job.rows(SEASON)), "if it was cut then")
        import_yields(job)
        summary = f"{job.called(key)}: {shown.text(row['yield_kg_ha'])} of {crop} in {entry.year}"
        summary += ", in place of what was stored" * change.corrects
        if entry.harvested_on:
            dated = SeasonEntry(
                entry.year, row["crop"], entry.season, harvested_on=entry.harvested_on, keeps_others=True
            )
            given = _given(change, ids, dated)
            _store(workspace, change, ids, given, dated)
            summary += f"; harvested on {row['harvested_on']:%Y-%m-%d}"
            for before in given.loc[given["crop"] == row["crop"], "harvested_on"].dropna():
                summary += f", and not on {before:%Y-%m-%d}" * (before != row["harvested_on"])
        change.summary = summary
    return Entered(change, notes, key)


def _given(change: Change, ids: pd.Series, entry: SeasonEntry) -> pd.DataFrame:
    wanted = pd.DataFrame({"unit_id": ids, "year": entry.year, "season": plain_name(entry.season)})
    found = (read(change.connection, wanted) for read in (given_seasons, inherited_seasons))
    given = pd.concat(found, ignore_index=True).drop(columns="batch_id")
    return given.assign(unit=given["unit_id"].map(pd.Series(ids.index, ids))).sort_values(["unit", "crop"])


def _store(
    workspace: Workspace, change: Change, ids: pd.Series, given: pd.DataFrame, entry: SeasonEntry
) -> list[str]:
    """Store an entry over the `given` seasons, and give the notes."""
    notes = []
    if entry.crop:
        rows = pd.DataFrame({"unit_id": ids, "crop": entry.crop}).merge(given, "left", on=["unit_id", "crop"])
    else:
        rows = given.drop_duplicates("unit_id", keep=False)
        if rows.empty:
            raise InputError(
                f"choose a crop, as none of these fields has just one on record for {entry.year}"
            )
        if len(others := ids.index[~ids.isin(rows["unit_id"])]):
            notes.append(
                f"left out, as they have no crop on record for {entry.year}, or two: {listed(others)}"
            )
    # With the stored dates filled in, the reader sees a harvest before a sowing that was entered earlier.
    dates = {name: getattr(entry, name) or rows[name].dt.strftime("%Y-%m-%d").array for name in _DATES}
    typed = {name: getattr(entry, name) for name in ("year", "season", "irrigated", "variety")}
    table = entered_table({"unit": rows["unit_id"].array, "crop": rows["crop"].array, **typed, **dates})
    job = FieldsJob(workspace, change, read_seasons(table, read_options(workspace)), ids)
    outcome = store_seasons(job, job.rows(SEASON), adding=entry.keeps_others)
    change.corrects |= not outcome.replaced.empty
    return notes + job.read.notes


def _read_harvest(workspace: Workspace, unit_id: int, entry: HarvestEntry) -> Read:
    if not (entry.crop and entry.amount.strip()):
        raise InputError("give the crop and its yield")
    cells = {name: getattr(entry, name) for name in ("crop", "year", "season", "moisture_pct", "source")}
    cells |= {"unit": unit_id, "yield": entry.amount, f"harvested_{entry.area_unit}": entry.area}
    cells |= {"harvested_on": entry.harvested_on, "basis": "wet" * bool(entry.moisture_pct.strip())}
    options = read_options(workspace)
    # `_check_amount` applies the plausible range, which the reader applies to a whole file's median.
    anything = {"plausible_kg_ha": (0.0, float("inf"))}
    crops = {name: crop.model_copy(update=anything) for name, crop in options.crops.items()}
    try:
        return read_yields(entered_table(cells), replace(options, crops=crops, yield_unit=entry.measure))
    except NoYieldsError as error:
        raise InputError(f"{quoted(entry.amount)} is not a yield that can be stored") from error


def _check_amount(job: FieldsJob, row: pd.Series, text: Callable[[float], str]) -> None:
    """Refuse a yield above the crop's plausible range. One below it may be a failure, if the user says so."""
    low, high = job.options.crops.get(row["crop"], Crop()).plausible_kg_ha
    kg_ha = row["yield_kg_ha"]
    cause = (
        f"the yield comes to {text(kg_ha)}, but {crop_label(row['crop'])} yields "
        f"{text(low)} to {text(high)}; check the number and its unit"
    )
    if kg_ha > high:
        raise InputError(cause)
    job.check(Allowance.scale, pd.Series(0 < kg_ha < low, [row["row"]]), cause, "after a crop failure")

"""`yieldops import`: files are read, matched to units, checked against the records, and stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from db.loaders.calendars import load_calendars
from db.queries.inputs.reading import read_weather
from db.queries.records import series_imports as store
from db.queries.records.imports import store_events
from db.queries.records.undo import retire_results
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.files.kinds.readers import READERS
from yieldops.files.options import ReadOptions
from yieldops.files.parsing import defaults
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.scales import SERIES_RATIO, on_another_scale, rescaled_columns
from yieldops.files.parsing.vocabulary import WEATHER
from yieldops.files.revisions import Outcome
from yieldops.files.table import listed
from yieldops.operations.changes import Change, recorded_change
from yieldops.operations.events import retired_field_errors
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.job import ImportJob
from yieldops.operations.imports.planted import import_planted, with_planted
from yieldops.operations.imports.radar import without_repeated_passes
from yieldops.operations.imports.seasons import (
    SEASON,
    add_named_regions,
    check_crops,
    import_seasons,
    import_yields,
)
from yieldops.operations.imports.units import import_units
from yieldops.season.canopy.observations import GREENNESS_SERIES, OF_CROP
from yieldops.season.weather.stations import shared_rain, station_bias

LARGEST_OFFSET_C = 8.0
"""A station that differs from its grid cell by more than this is in another unit, or in another place."""
LEAST_RAIN_MM = 30.0
LEAST_WET_DAYS = 4
"""With less fetched rain, or fewer wet days at the station, one storm can make a fivefold difference."""
_NOT_SERIES = {"row", "unit_id", "date", "known_on", "sensor", "clear_fraction", "pixels", "note", *SEASON}
_IF_RIGHT = "if the values are right"


@dataclass(frozen=True)
class Imported:
    """What became of one file."""

    path: Path
    summary: str
    notes: list[str]
    change: Change


def import_files(
    workspace: Workspace,
    kind: str,
    paths: Sequence[Path],
    options: ReadOptions,
    choices: ImportChoices | None = None,
    review: Callable[[list[Imported]], None] | None = None,
) -> list[Imported]:
    """Import files of one kind, all of them or none. `review` may raise an error to store none."""
    options = replace(options, system=workspace.config.units)
    reads = {path: READERS[kind](path, options) for path in paths}
    choices, results = choices or ImportChoices(), []
    with recorded_change(workspace, f"import {kind}", dry_run=choices.dry_run) as change:
        calendars = load_calendars(change.connection, workspace.config, options.today)
        for path, read in reads.items():
            job = ImportJob(change, path, read, options, choices, calendars)
            results.append(Imported(path, _STORES[kind](job), read.notes, change))
        counts = f": {results[0].summary}" if len(results) == 1 else ""
        change.summary = listed(path.name for path in reads) + counts
        if review:
            review(results)
    return results


def _planted_alone(job: ImportJob) -> str:
    if len(job.read.table):
        job.file.note(
            "its yields are left out; "
            + hint("`yieldops import yields` stores both", page="importing it as yields stores both")
        )
    return import_planted(job)


def _events(job: ImportJob) -> str:
    rows = job.rows(["unit", "date", "event", "note"])
    causes = retired_field_errors(rows, job.units)
    job.file.refuse(causes.notna(), lambda i: causes.iloc[i])
    return job.summary(rows, "event", store_events(job.connection, rows, job.path.name))


def _weather(job: ImportJob) -> str:
    rows = job.rows(["unit", "date", "known_on"])
    rows["known_on"] = rows["known_on"].fillna(job.at_latest_today(rows["date"] + defaults.WEATHER_LAG))
    outcome = store.store_weather(job.connection, rows, job.path.name)
    _check_replacements(job, rows, outcome)
    _check_other_crops(job, rows, outcome)
    del job.units
    _check_against_grid(job, rows)
    job.note_values(rows, [name for name in WEATHER if name in rows])
    return job.summary(rows, "day", outcome)


def _check_other_crops(job: ImportJob, rows: pd.DataFrame, outcome: Outcome) -> None:
    """A region's weather may be published for each crop's land, but only one series is kept."""
    if job.read.crops and len(outcome.replaced):
        days = pd.MultiIndex.from_frame(rows[["unit_id", "date"]])
        replaces = days.isin(pd.MultiIndex.from_frame(outcome.replaced[["unit_id", "date"]]))
        cause = (
            f"a region has one weather for all its crops, and this of {listed(job.read.crops)} would replace "
            "the stored one, which may be another crop's"
        )
        suspect = pd.Series(replaces & (job.of_units(rows, "kind") == "region"), rows.index)
        job.check(Allowance.second_crop, suspect, cause, "to replace it for all crops")


def _check_against_grid(job: ImportJob, rows: pd.DataFrame) -> None:
    units = job.units.loc[rows["unit"].unique()].dropna(subset="grid_id")
    if units.empty:
        return
    today = job.options.today
    weather = read_weather(job.connection, units, today)
    bias = station_bias(weather, today).join(shared_rain(weather, today))
    bias = bias.reindex(units["cell"]).set_axis(units.index)
    rain = bias["station_mm"] / bias["grid_mm"]
    is_comparable = (bias["grid_mm"] >= LEAST_RAIN_MM) & (bias["wet_days"] >= LEAST_WET_DAYS)
    odd = (bias[["tmax_c", "tmin_c"]].abs() > LARGEST_OFFSET_C).any(axis=1)
    odd |= is_comparable & ~rain.between(1 / SERIES_RATIO, SERIES_RATIO)

    def differences(unit: str) -> str:
        own = bias.loc[unit]
        degrees = f"{own['tmax_c']:+.1f} °C by day, {own['tmin_c']:+.1f} °C by night and "
        totals = f"{own['station_mm']:,.0f} mm against {own['grid_mm']:,.0f}"
        amount = f"{rain[unit]:.2f} times the rain ({totals})" if own["grid_mm"] else f"rain of {totals}"
        return degrees * bool(pd.notna(own["tmax_c"])) + amount

    if odd.any():
        first = odd.idxmax()
        cause = f"against the fetched weather, {first} has {differences(first)}; check the units of measure"
        job.check(Allowance.scale, rows["unit"].isin(odd.index[odd]), cause, _IF_RIGHT)
    if len(compared := bias.dropna(subset="tmax_c")):
        job.file.note(
            f"other days keep the fetched weather, corrected for the difference: {compared.index[0]} has "
            + differences(compared.index[0])
        )
    if len(dry := compared.index[compared["precip_mm"].isna()]):
        job.file.note(f"too few wet days to correct the rain of other days: {listed(dry)}")


def _observations(job: ImportJob) -> str:
    if job.read.regions is not None:
        add_named_regions(job)
    rows = without_repeated_passes(job, job.rows(["unit", "date", "known_on", "sensor", "crop"]))
    if rows.empty:
        return "nothing new"
    if "crop" in rows:
        rows = _by_crop(job, rows)
    rows["known_on"] = rows["known_on"].fillna(job.at_latest_today(rows["date"] + defaults.OBSERVATION_LAG))
    series = [name for name in rows.columns if name not in _NOT_SERIES]
    _check_scales(
        job, rows, {name: store.stored_sample(job.connection, "observation", name) for name in series}
    )
    outcome = store.store_observations(job.connection, rows, series, job.path.name)
    _check_replacements(job, rows, outcome)
    job.note_values(rows, series)
    return job.summary(rows, "observation", outcome, series)


def _by_crop(job: ImportJob, rows: pd.DataFrame) -> pd.DataFrame:
    """A region has a series for each crop, kept apart by its sensor's name. A field has one."""
    crops = rows["crop"].where(job.of_units(rows, "kind") == "region")
    sensors = rows["sensor"].fillna(store.IMPORTED) if "sensor" in rows else store.IMPORTED
    if crops.notna().any():
        job.file.note(f"the regions' series are kept for {listed(crops.dropna().unique())} alone")
    rows = rows.drop(columns="crop").assign(sensor=(sensors + OF_CROP + crops).fillna(sensors))
    return distinct(job.file, rows, ["unit", "date", "known_on", "sensor"]).set_index("row")


def _features(job: ImportJob) -> str:
    rows = job.rows([*SEASON, "known_on"])
    names = [name for name in rows.columns if name not in _NOT_SERIES]
    check_crops(job, rows, "row")
    job.note_calendars(rows)
    crops = rows["crop"].unique().tolist()
    _check_scales(
        job, rows, {name: store.stored_sample(job.connection, "feature", name, crops) for name in names}
    )
    outcome = store.store_features(job.connection, rows, names, job.path.name, replace=job.options.replace)
    _check_replacements(job, rows, outcome)
    if job.options.replace and outcome.dropped + len(outcome.replaced):
        unpinned = retire_results(job.connection, crops=crops)
        job.change.corrects = True
        job.file.note("the models and scores that may have used what this replaces are retired")
        if unpinned:
            job.file.note(f"unpinned the models {listed(unpinned)}")
    job.note_values(rows, names)
    return job.summary(rows, "row", outcome, names)


def _check_scales(job: ImportJob, rows: pd.DataFrame, stored: dict[str, pd.Series]) -> None:
    for name, sample in stored.items():
        if found := on_another_scale(rows[name], sample, bounded=name in GREENNESS_SERIES):
            odd, usual = found
            size = rows[name][odd].abs().median()
            cause = f"the scale of {name} has changed: it is about {size:,.4g}, and usually {usual:,.4g}"
            job.check(Allowance.scale, odd, cause, _IF_RIGHT)


def _check_replacements(job: ImportJob, rows: pd.DataFrame, outcome: Outcome) -> None:
    for name, ratio in rescaled_columns(outcome.replaced).items():
        cause = f"the scale of {name} has changed: its values are {ratio:,.3g} times those that they replace"
        job.check(Allowance.scale, rows[name].notna(), cause, _IF_RIGHT)


_STORES: dict[str, Callable[[ImportJob], str]] = {
    "units": import_units,
    "seasons": partial(with_planted, import_seasons),
    "yields": partial(with_planted, import_yields),
    "planted": _planted_alone,
    "events": _events,
    "weather": _weather,
    "observations": _observations,
    "features": _features,
}

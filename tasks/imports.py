"""`yieldops import`: files are read, matched to units and stored, all of them or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from db import imports as store
from db.connection import Connection
from db.unit_imports import store_units
from db.units import read_units
from tasks.workspace import Workspace
from yieldops.errors import InputError
from yieldops.files import defaults
from yieldops.files.counties import former_counties
from yieldops.files.duplicates import distinct
from yieldops.files.matching import match_units
from yieldops.files.options import ReadOptions
from yieldops.files.readers import READERS
from yieldops.files.table import Read, Table, listed
from yieldops.names import among
from yieldops.plurals import count
from yieldops.season.calendars import Calendar
from yieldops.season.crops import crop_label
from yieldops.season.rotation import calendar_of

_SEASON = ["unit", "crop", "year", "season"]
_NOT_SERIES = {"row", "unit_id", "date", "known_on", "sensor", "clear_fraction", "pixels", "note", *_SEASON}


@dataclass(frozen=True)
class Imported:
    """What became of one file."""

    path: Path
    summary: str
    notes: list[str]


def import_files(
    workspace: Workspace, kind: str, paths: Sequence[Path], options: ReadOptions
) -> list[Imported]:
    """Import files of one kind in one transaction."""
    reads = {path: READERS[kind](path, options) for path in paths}
    if kind == "units" and len(reads) > 1:
        _refuse_shared_ids(reads)
    results = []
    with workspace.alone(), workspace.transaction() as connection:
        for path, read in reads.items():
            job = _Import(connection, path, read, options, workspace.config.all_calendars)
            results.append(Imported(path, _STORES[kind](job), read.notes))
    return results


@dataclass
class _Import:
    connection: Connection
    path: Path
    read: Read
    options: ReadOptions
    calendars: Sequence[Calendar]

    @cached_property
    def file(self) -> Table:
        """For messages that name the file and its rows."""
        return Table(str(self.path), pd.DataFrame(), notes=self.read.notes)

    @cached_property
    def units(self) -> pd.DataFrame:
        return read_units(self.connection)

    def rows(self, keys: list[str]) -> pd.DataFrame:
        """The file's rows with their `unit_id`, indexed by row number."""
        rows = self.read.table.set_index("row")
        named = rows["unit"]
        matched = match_units(self.file, named, self.units["name"], skip_unknown=self.options.skip_unknown)
        if matched is not named:
            rows = rows.assign(unit=matched)[matched.notna()]
            rows = distinct(self.file, rows, [key for key in keys if key in rows]).set_index("row")
        return rows.assign(unit_id=self.of_units(rows, "id"))

    def of_units(self, rows: pd.DataFrame, column: str) -> pd.api.extensions.ExtensionArray:
        codes, keys = rows["unit"].factorize()
        return self.units[column].reindex(keys).array.take(codes)

    def by_today(self, days: pd.Series) -> pd.Series:
        """Whatever the usual lag, what is imported today is known today."""
        return days.clip(upper=pd.Timestamp(self.options.today))


def _refuse_shared_ids(reads: dict[Path, Read]) -> None:
    """Files of several farms often number their fields alike, and the last would overwrite the rest."""
    drawn = pd.concat(
        {str(path): read.table[["unit", "latitude", "longitude"]] for path, read in reads.items()}
    )
    places = drawn.dropna().round(6).drop_duplicates()
    if len(clash := places[places["unit"].duplicated(keep=False)].sort_values("unit", kind="stable")):
        (first, _), (second, _) = clash.index[:2]
        raise InputError(
            f"{first} and {second} both have a unit {clash['unit'].iloc[0]}, with different shapes; "
            "rename one, or take ids from another column with --column unit=HEADER"
        )


def _units(job: _Import) -> str:
    table = job.read.table
    changes = store_units(job.connection, table, job.path.name)
    if changes.parents_added:
        job.file.note(f"added their parents as regions: {listed(changes.parents_added)}")
    if changes.redrawn:
        job.file.note(f"new boundaries, to be read again at the next run: {listed(changes.redrawn)}")
    if changes.moved:
        job.file.note(
            f"these ids were already in use somewhere else, and have moved: {listed(changes.moved)}. "
            "If they are other fields, import the earlier file again and give these other ids"
        )
    seasons = [] if job.read.seasons is None else [job.read.seasons]
    if len(sown := table.loc[table["crop"].notna(), ["row", "unit", "crop"]]):
        seasons.append(defaults.current_seasons(sown, job.units, job.calendars, job.options.today))
        labels = seasons[-1].drop_duplicates(_SEASON[1:]).itertuples()
        job.file.note(
            f"this season is {listed(f'{crop_label(s.crop, s.season)} {s.year}' for s in labels)}; "
            "--year gives another harvest year"
        )
    if seasons:
        rows = pd.concat(seasons).drop_duplicates(_SEASON).set_index("row")
        _store_seasons(job, rows.assign(unit_id=job.of_units(rows, "id")))
    counts = {"new": changes.added, "redrawn": len(changes.redrawn), "updated": changes.described}
    news = ", ".join(f"{n:,} {word}" for word, n in counts.items() if n) or "no unit changed"
    return f"{_describe(table.assign(kind=job.of_units(table, 'kind')))}; {news}"


def _describe(units: pd.DataFrame) -> str:
    """Where the units lie is shown, since swapped axes may still give a place on Earth."""
    text = " and ".join(count(n, str(kind)) for kind, n in units["kind"].value_counts().items())
    if hectares := units["area_ha"].sum():
        text += f", {hectares:,.{1 if hectares < 1000 else 0}f} ha"
    if units["latitude"].notna().any():
        north, east = units["latitude"].median(), units["longitude"].median()
        text += f", around {abs(north):.2f} {'NS'[bool(north < 0)]} {abs(east):.2f} {'EW'[bool(east < 0)]}"
    return text


def _seasons(job: _Import) -> str:
    rows = job.rows(_SEASON)
    return _summary(rows, "season", _store_seasons(job, rows))


def _store_seasons(job: _Import, rows: pd.DataFrame) -> int:
    _note_calendars(job, rows[rows["crop"].isin(list(job.options.crops))])
    return store.store_seasons(job.connection, rows.assign(kind=job.of_units(rows, "kind")), job.path.name)


def _note_calendars(job: _Import, rows: pd.DataFrame) -> None:
    kinds = rows.drop_duplicates(["unit", "crop", "season"]).reset_index()
    without = kinds[calendar_of(kinds, job.units, job.calendars).isna()]
    for (crop, season), group in without.groupby(["crop", "season"]):
        job.file.note(
            f"no calendar of {crop_label(crop, season)} covers {listed(group['unit'], 3)}; "
            "add one under [[calendars]] in the config to get forecasts"
        )


def _yields(job: _Import) -> str:
    _add_named_regions(job)
    rows = job.rows([*_SEASON, "known_on"])
    rows["kind"] = job.of_units(rows, "kind")
    unharvested = (rows["yield_kg_ha"] == 0) & rows["harvested_ha"].isna() & (rows["kind"] == "region")
    job.file.note("a region's yield of 0 with no harvested area is missing, and left out", unharvested)
    rows = rows[~unharvested].reset_index()
    if rows.empty:
        raise job.file.error("no row has a yield")
    rows = rows.merge(store.yield_dates(job.connection, rows), "left", on=store.SEASON_KEY)
    # A correction has to count, so it is never dated before the yield that it corrects.
    usual = job.by_today(defaults.yield_known_on(rows, job.units, job.calendars))
    rows["known_on"] = rows["known_on"].fillna(
        rows["last_known_on"].where(rows["last_known_on"] > usual, usual)
    )
    _note_calendars(job, rows)
    new = store.store_yields(job.connection, rows, job.path.name)
    odd = rows.merge(new.loc[new["outlier"], [*store.SEASON_KEY, "known_on"]])
    if len(odd):
        names = (
            f"{row.unit} {row.year} at {row.yield_kg_ha:,.0f} kg/ha (row {row.row})"
            for row in odd.itertuples()
        )
        job.file.note(f"stored as outliers, and kept out of trends: {listed(names, 25)}")
    return _summary(rows, "yield", len(new))


def _add_named_regions(job: _Import) -> None:
    """Official figures say which county or state they are for, so those need not be imported first."""
    known = read_units(job.connection)
    named = former_counties(job.read.table["unit"], known) if job.read.regions is None else job.read.regions
    new = named[~among(named["unit"], known.index)]
    if len(new) and not job.options.skip_unknown:
        store_units(job.connection, new, job.path.name)
        job.file.note(
            f"added {count(len(new), 'region')} without a boundary: {listed(new['unit'], 3)}; "
            "--skip-unknown would leave them out"
        )


def _weather(job: _Import) -> str:
    rows = job.rows(["unit", "date", "known_on"])
    rows["known_on"] = rows["known_on"].fillna(job.by_today(rows["date"] + defaults.WEATHER_LAG))
    cells = job.units["cell"].reindex(rows["unit"].unique()).dropna()
    if len(fetched := cells.index[~cells.str.startswith("unit:")]):
        job.file.note(
            f"imported weather replaces fetched weather, past years included, for {listed(fetched)}"
        )
    return _summary(rows, "day", store.store_weather(job.connection, rows, job.path.name))


def _observations(job: _Import) -> str:
    rows = job.rows(["unit", "date", "known_on", "sensor"])
    rows["known_on"] = rows["known_on"].fillna(job.by_today(rows["date"] + defaults.OBSERVATION_LAG))
    series = [name for name in rows.columns if name not in _NOT_SERIES]
    new = store.store_observations(job.connection, rows, series, job.path.name)
    return _summary(rows, "observation", new, series)


def _features(job: _Import) -> str:
    rows = job.rows([*_SEASON, "known_on"])
    names = [name for name in rows.columns if name not in _NOT_SERIES]
    _note_calendars(job, rows)
    new = store.store_features(job.connection, rows, names, job.path.name, replace=job.options.replace)
    return _summary(rows, "row", new, names)


def _summary(rows: pd.DataFrame, noun: str, new: int, series: Sequence[str] = ()) -> str:
    ends = rows["date"].agg(["min", "max"]).dt.date if "date" in rows else rows["year"].agg(["min", "max"])
    parts = [
        f"{count(len(rows), noun)} of {count(rows['unit_id'].nunique(), 'unit')}",
        " to ".join(dict.fromkeys(map(str, ends))),
        listed(map(crop_label, rows["crop"].unique())) if "crop" in rows else "",
        listed(series),
    ]
    return f"{', '.join(filter(None, parts))}; {f'{new:,} new' if new else 'nothing new'}"


_STORES: dict[str, Callable[[_Import], str]] = {
    "units": _units,
    "seasons": _seasons,
    "yields": _yields,
    "weather": _weather,
    "observations": _observations,
    "features": _features,
}

"""`yieldops import harvest`: combine points are assigned to fields, cleaned, and stored, all or none."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoSeries

from db.engine.connection import Connection
from db.loaders.calendars import load_calendars
from db.queries.inputs.units import read_crop_records, read_units
from db.queries.maps import harvest as store
from db.queries.records.changes import depend_on_units
from db.queries.records.imports import (
    SEASON_KEY,
    depend_on_seasons,
    given_seasons,
    store_seasons,
    store_yields,
    yield_dates,
)
from db.queries.records.unit_edits import read_farms
from db.queries.records.unit_imports import store_units
from db.workspace import Workspace
from yieldops.common.hints import Message, Question, hint
from yieldops.common.plurals import count
from yieldops.common.progress import track
from yieldops.errors import InputError
from yieldops.files.harvest.folders import read_harvests
from yieldops.files.harvest.reader import HarvestFile
from yieldops.files.kinds.shapes import centres, hectares
from yieldops.files.matching import farm_keys, match_units, owners
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.defaults import yield_known_on
from yieldops.files.parsing.values import clean_text
from yieldops.files.table import Table, listed, quoted
from yieldops.maps.harvest.field_harvest import (
    CALIBRATION_RANGE,
    RAW_COLUMNS,
    Harvest,
    calibration,
    merged,
    process,
    standardised,
    without_copies,
)
from yieldops.maps.harvest.labelling import Labeller
from yieldops.maps.harvest.placing import assign_nearby_points, fields_of, harvested_outline
from yieldops.operations.changes import Change, recorded_change
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.seasons import of_other_crops
from yieldops.operations.units import find_or_add_farm, unused_key
from yieldops.season.crops import crop_label, find_crop, plain_name
from yieldops.season.rotation import resolve_seasons

NEW_FIELD_SHARE = 0.05
"""Fewer points than this outside the known fields are turns and tracks, not another field."""
ROUNDING = 1e-4
"""The share by which a stored yield may differ from the mean of its points."""


@dataclass
class SeasonPoints:
    """The combine points of one field's season, stored and new."""

    unit: str
    crop: str
    year: int
    season: str
    boundary: shapely.Geometry
    points: pd.DataFrame
    sources: list[str]
    stored_digest: str | None = None
    is_new: bool = True
    calibration: float = 1.0
    """The factor to a weighed total. It applies to further files of the season, until another is given."""
    is_weighed: bool = False
    """Whether its yield is that of a weighed total, and not the combine's own."""
    remarks: list[str] = field(default_factory=list)
    """What it replaced, and what outranks it."""


@dataclass
class HarvestImport:
    change: Change
    notes: dict[str, list[str]] = field(default_factory=dict)
    """By file."""
    harvests: list[tuple[SeasonPoints, Harvest]] = field(default_factory=list)
    calibration: float = 1.0


def import_harvests(
    workspace: Workspace,
    paths: Sequence[Path],
    options: ReadOptions,
    new_field: str | None = None,
    weighed_kg: float | None = None,
    choices: ImportChoices | None = None,
    review: Callable[[HarvestImport], None] | None = None,
) -> HarvestImport:
    """Import combine files, all of them or none. `review` may raise an error to store none."""
    choices = choices or ImportChoices()
    files = read_harvests(paths, options)
    with recorded_change(workspace, "import harvest", dry_run=choices.dry_run) as change:
        result = HarvestImport(change, {file.source: file.notes for file in files})
        if new_field is not None:
            _add_field(change.connection, files, new_field, options.farm)
        job = _Job(change, workspace, options, choices)
        for file in files:
            try:
                job.add(file)
            except InputError as error:
                raise InputError(f"{file.source}: " + Message.of(error)) from error
        loads = [load for load in job.loads.values() if len(load.points)]
        harvests = [process(load.points, load.boundary) for load in track(loads, "Cleaning", len(loads))]
        if weighed_kg:
            result.calibration = calibration(harvests, weighed_kg)
            for load in loads:
                load.calibration, load.is_weighed = result.calibration, True
        result.harvests = [
            (load, harvest.calibrated(load.calibration))
            for load, harvest in zip(loads, harvests, strict=True)
        ]
        job.store(result)
        change.summary = f"{listed(Path(file.source).name for file in files)}: {count(len(loads), 'harvest')}"
        if review:
            review(result)
    return result


def _add_field(connection: Connection, files: list[HarvestFile], name: str, farm: str | None) -> None:
    unit = clean_text(name)
    if not unit:
        raise InputError(hint("--new-field needs a name", "new_field", page="the new field needs a name"))
    outside = pd.concat(
        file.points[fields_of(file.points, store.fields_near(connection, file.points)).isna()]
        for file in files
    )
    notes = files[0].notes
    if len(outside) < NEW_FIELD_SHARE * sum(len(file.points) for file in files):
        notes.append("the points lie in known fields, so no field was made")
        return
    farm_key = farm and find_or_add_farm(connection, farm)[0]
    key = unused_key(connection, read_units(connection), unit, farm_key)
    shapes = np.array([harvested_outline(outside)])
    longitude, latitude = centres(shapes)
    place = {"longitude": longitude, "latitude": latitude, "area_ha": hectares(shapes, latitude)}
    names = {"unit": key, "local_id": unit if key != unit else None, "name": unit, "farm": farm_key}
    row = pd.DataFrame(names | {"kind": "field", "geometry": shapes} | place).astype(
        dict.fromkeys(names, "str")
    )
    store_units(connection, row, Path(files[0].source).name)
    notes.append(f"made the field {key}, {row['area_ha'].iloc[0]:,.1f} ha, from the harvested area")


class _Job:
    def __init__(
        self, change: Change, workspace: Workspace, options: ReadOptions, choices: ImportChoices
    ) -> None:
        self.change, self.options, self.choices = change, options, choices
        self.connection = connection = change.connection
        self.calendars = load_calendars(connection, workspace.config, options.today)
        self.units = read_units(connection)
        self.wanted = self._wanted_fields()
        seasons = resolve_seasons(read_crop_records(connection), self.units["kind"], options.today)
        self.seasons = seasons[seasons["crop_source"] != "assumed"]
        self.loads: dict[tuple[Any, ...], SeasonPoints] = {}

    def add(self, file: HarvestFile) -> None:
        fields = store.fields_near(self.connection, file.points)
        for unit, points in file.points.groupby(self._fields_of(file, fields)):
            depend_on_units(self.connection, [self.units.at[unit, "id"]], outlines=True)
            labelled = self._labeller(unit, file.notes).label(points)
            for (crop, year, season), part in labelled.groupby(["crop", "year", "season"]):
                if not 1980 <= year <= self.options.today.year + 1:
                    raise InputError(
                        f"{year} cannot be the year of this harvest" + hint("; give --year", "year")
                    )
                part = standardised(part, file.basis, crop, self.options.crops.get(crop))
                load = self._load(unit, crop, int(year), season, fields[unit])
                self._take_from_other_seasons(load, part)
                self._check_crop(load)
                load.points = merged(load.points, part)
                load.sources = sorted({*load.sources, Path(file.source).name})

    def _wanted_fields(self) -> pd.Index | None:
        """The keys of the fields that `--unit` and `--farm` allow; None with neither."""
        unit, farm, farms = self.options.unit, self.options.farm, read_farms(self.connection)
        if unit:
            named = pd.DataFrame({"unit": [unit], "farm": farm}, [None], dtype="str")
            option = Table(hint("--unit", "unit", page="the chosen field"), named)
            return pd.Index(match_units(option, named, self.units, farms, skip_unknown=False))
        if not farm:
            return None
        if pd.isna(key := farm_keys(pd.Series([farm]), farms).iloc[0]):
            raise InputError(f"no farm is called {quoted(farm)}")
        return self.units.index[owners(self.units, farms) == key]

    def _take_from_other_seasons(self, load: SeasonPoints, points: pd.DataFrame) -> None:
        """Remove these points from any other year or crop under which they were imported before."""
        for stored in store.current_harvests(self.connection, self._key(load)["unit_id"]):
            key = load.unit, stored.crop, stored.year, stored.season
            if self.loads.get(key) is load:
                continue
            before = (
                self.loads[key].points if key in self.loads else store.raw_points(self.connection, stored.id)
            )
            if len(rest := without_copies(before, points)) < len(before):
                other = self._load(*key, load.boundary)
                other.points, other.stored_digest = rest.reset_index(drop=True), None
                store.withdraw_harvest(self.connection, self._key(other), self.change.number)
                load.remarks.append(f"was stored as {crop_label(stored.crop, stored.season)} {stored.year}")
                self.change.corrects = True

    def _check_crop(self, load: SeasonPoints) -> None:
        season = pd.DataFrame([self._key(load)])
        depend_on_seasons(self.connection, season)
        if len(others := of_other_crops(season, given_seasons(self.connection, season))):
            if Allowance.second_crop not in self.choices.allow:
                raise InputError(
                    f"{load.unit} grew {crop_label(others['given'].iloc[0])} in {load.year}, but this "
                    f"harvest is of {crop_label(load.crop)}"
                    + hint(
                        "; correct it with --crop or --year, or the season with `yieldops import seasons`. "
                        f"Give --allow {Allowance.second_crop} if the field grew both",
                        "crop",
                        "year",
                        Question("allow", Allowance.second_crop),
                    )
                )
            store_seasons(self.connection, season.assign(kind="field"), store.HARVEST_FILES, adding=True)

    def _fields_of(self, file: HarvestFile, fields: GeoSeries) -> pd.Series:
        only = self.options.unit or (self.options.farm and f"the fields of {self.options.farm}")
        wanted = fields if self.wanted is None else fields[fields.index.isin(self.wanted)]
        units = assign_nearby_points(file.points, fields_of(file.points, wanted))
        if units.isna().all():
            longitude, latitude = file.points[["longitude", "latitude"]].median()
            unknown = "in no known field; import its boundary" + hint(
                ", or give --new-field NAME", "new_field", page=", or make a field of them"
            )
            place = f"latitude {latitude:.4f} and longitude {longitude:.4f}"
            raise InputError(f"its points, around {place}, lie " + (f"outside {only}" if only else unknown))
        if left_out := int(units.isna().sum()):
            file.notes.append(
                f"left out {left_out:,} points far outside"
                + hint("; --new-field NAME makes a field of them", "new_field")
            )
        return units

    def _labeller(self, unit: str, notes: list[str]) -> Labeller:
        crops, given = self.options.crops, self.options.crop
        return Labeller(
            unit,
            self.seasons[self.seasons["unit"] == unit],
            cache(partial(self.calendars.of_unit, self.units.loc[[unit]])),
            crops,
            (find_crop(given, crops) or plain_name(given)) if given else None,
            self.options.year,
            notes,
        )

    def _key(self, load: SeasonPoints) -> dict[str, Any]:
        unit_id = int(self.units.at[load.unit, "id"])
        return {"unit_id": unit_id, "crop": load.crop, "year": load.year, "season": load.season}

    def _load(self, unit: str, crop: str, year: int, season: str, boundary: shapely.Geometry) -> SeasonPoints:
        """A season's points so far in this import, starting with the stored ones."""
        key = unit, crop, year, season
        if key not in self.loads:
            load = self.loads[key] = SeasonPoints(*key, boundary, pd.DataFrame(columns=list(RAW_COLUMNS)), [])
            for stored in store.current_harvests(self.connection, self._key(load)["unit_id"]):
                if (stored.crop, stored.year, stored.season) == key[1:]:
                    store.depend_on_harvest(self.connection, self._key(load))
                    load.points = store.raw_points(self.connection, stored.id)
                    load.sources, load.stored_digest = stored.sources, stored.digest
                    load.calibration = stored.calibration
                    # Further files extend a yield that `--weighed` gave, but not a ticket imported since.
                    factor = self._factors().get(tuple(self._key(load).values()), 0)
                    load.is_weighed = stored.calibration != 1 and abs(factor - 1) < ROUNDING
        return self.loads[key]

    def _factors(self) -> pd.Series:
        """By season, its weighed yield over the mean of its stored points."""
        return store.calibrations(self.connection).set_index(SEASON_KEY)["factor"]

    def store(self, result: HarvestImport) -> None:
        rows = self._dated(result)
        for (load, harvest), row in zip(result.harvests, rows.itertuples(), strict=True):
            digest = _content_hash(harvest.points[[*RAW_COLUMNS, "yield_kg_ha"]])
            load.is_new = digest != load.stored_digest
            about = {
                "boundary_id": int(self.units.at[load.unit, "boundary_id"]),
                "sources": load.sources,
                "positions_digest": _content_hash(load.points[["longitude", "latitude"]]),
                "digest": digest,
                "began_on": _day(load.points["date"].min()),
                "known_on": _day(row.known_on),
                "calibration": load.calibration,
            }
            if load.is_new and load.stored_digest:
                load.remarks.append("replaces the stored harvest")
            if load.is_new:
                store.store_harvest(self.connection, harvest, self._key(load) | about)
        self._store_yields(rows[[harvest.covers_field for _, harvest in result.harvests]])
        self._remark_on_weighed(result)

    def _remark_on_weighed(self, result: HarvestImport) -> None:
        factors = self._factors()
        for load, _ in result.harvests:
            if not load.is_weighed and (factor := factors.get(tuple(self._key(load).values()))):
                is_used = CALIBRATION_RANGE[0] <= factor <= CALIBRATION_RANGE[1]
                effect = (
                    "and calibrates the points" if is_used else "but is too far off to calibrate the points"
                )
                load.remarks.append(f"the weighed yield stays, {effect} (× {factor:.3f})")

    def _dated(self, result: HarvestImport) -> pd.DataFrame:
        """A row of yield for each harvest, known on the day that the combine finished."""
        rows = pd.DataFrame(
            self._key(load)
            | {"unit": load.unit, "kind": "field", "finished_on": load.points["date"].max()}
            | {"source": "weighed" if load.is_weighed else "combine"}
            | {"yield_kg_ha": round(harvest.yield_kg_ha, 1), "harvested_ha": round(harvest.harvested_ha, 2)}
            for load, harvest in result.harvests
        ).astype({"finished_on": "datetime64[us]"})
        rows = rows.merge(yield_dates(self.connection, rows), "left", on=SEASON_KEY)
        rows["harvested_on"] = rows["harvested_on"].fillna(rows["finished_on"])
        usual = yield_known_on(rows, self.units, self.calendars)
        return rows.assign(
            known_on=rows["finished_on"].fillna(usual).clip(upper=pd.Timestamp(self.options.today))
        )

    def _store_yields(self, rows: pd.DataFrame) -> None:
        if rows.empty:
            return
        outcome = store_yields(self.connection, rows, store.HARVEST_FILES)
        self.change.corrects |= not outcome.replaced.empty
        if len(dated := rows.dropna(subset="harvested_on")):
            store_seasons(self.connection, dated, store.HARVEST_FILES, adding=True)


def _content_hash(table: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(table, index=False).to_numpy()).hexdigest()


def _day(moment: pd.Timestamp) -> date | None:
    return None if pd.isna(moment) else moment.date()

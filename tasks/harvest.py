"""`yieldops import harvest`: points find their fields, are cleaned, and are stored, all of them or none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoSeries

from db import harvest as store
from db.connection import Connection
from db.imports import SEASON_KEY, store_seasons, store_yields, yield_dates
from db.unit_imports import store_units
from db.units import read_claims, read_units
from tasks.workspace import Workspace
from yieldops.errors import InputError
from yieldops.files.defaults import yield_known_on
from yieldops.files.harvest.reader import HarvestFile, read_harvest
from yieldops.files.options import ReadOptions
from yieldops.files.shapes import centres, hectares
from yieldops.files.values import clean_text
from yieldops.maps.harvest import RAW_COLUMNS, Harvest, calibration, merged, process, standardised
from yieldops.maps.labelling import Labeller
from yieldops.maps.placing import fields_of, harvested_outline, with_strays
from yieldops.progress import track
from yieldops.season.crops import find_crop, plain_name
from yieldops.season.rotation import resolve_seasons

NEW_FIELD_SHARE = 0.05
"""Fewer points than this outside the known fields are turns and tracks, not another field."""


@dataclass
class Load:
    """The points of one field's season, and what became of them."""

    unit: str
    crop: str
    year: int
    season: str
    boundary: shapely.Geometry
    points: pd.DataFrame
    sources: list[str]
    stored_digest: str | None = None
    is_new: bool = True


@dataclass
class HarvestImport:
    notes: dict[str, list[str]] = field(default_factory=dict)
    """By file."""
    harvests: list[tuple[Load, Harvest]] = field(default_factory=list)
    calibration: float = 1.0


def import_harvests(
    workspace: Workspace,
    paths: Sequence[Path],
    options: ReadOptions,
    new_field: str | None = None,
    weighed_kg: float | None = None,
) -> HarvestImport:
    files = [read_harvest(path, options) for path in track(paths, "Reading", len(paths))]
    result = HarvestImport({file.source: file.notes for file in files})
    with workspace.alone(), workspace.transaction() as connection:
        if new_field is not None:
            _add_field(connection, files, new_field)
        job = _Job(connection, workspace, options)
        for file in files:
            try:
                job.add(file)
            except InputError as error:
                raise InputError(f"{file.source}: {error}") from error
        loads = list(job.loads.values())
        harvests = [process(load.points, load.boundary) for load in track(loads, "Cleaning", len(loads))]
        if weighed_kg:
            result.calibration = calibration(harvests, weighed_kg)
        result.harvests = [
            (load, harvest.calibrated(result.calibration))
            for load, harvest in zip(loads, harvests, strict=True)
        ]
        job.store(result)
    return result


def _add_field(connection: Connection, files: list[HarvestFile], name: str) -> None:
    unit = clean_text(name)
    if not unit:
        raise InputError("--new-field needs a name")
    outside = pd.concat(
        file.points[fields_of(file.points, store.fields_near(connection, file.points)).isna()]
        for file in files
    )
    notes = files[0].notes
    if len(outside) < NEW_FIELD_SHARE * sum(len(file.points) for file in files):
        notes.append("the points lie in known fields, so no field was made")
        return
    if unit in read_units(connection).index:
        raise InputError(f"there already is a unit {unit}, elsewhere; give --new-field another name")
    shapes = np.array([harvested_outline(outside)])
    longitude, latitude = centres(shapes)
    place = {"longitude": longitude, "latitude": latitude, "area_ha": hectares(shapes, latitude)}
    row = pd.DataFrame(
        {"unit": unit, "name": unit, "parent": None, "kind": "field", "geometry": shapes} | place
    )
    store_units(connection, row.astype({"parent": "str"}), Path(files[0].source).name)
    notes.append(f"made the field {unit}, {row['area_ha'].iloc[0]:,.1f} ha, from the harvested area")


class _Job:
    def __init__(self, connection: Connection, workspace: Workspace, options: ReadOptions) -> None:
        self.connection, self.options, self.calendars = connection, options, workspace.config.all_calendars
        self.units = read_units(connection)
        seasons = resolve_seasons(read_claims(connection), self.units["kind"], options.today)
        self.seasons = seasons[seasons["crop_source"] != "assumed"]
        self.loads: dict[tuple[Any, ...], Load] = {}

    def add(self, file: HarvestFile) -> None:
        fields = store.fields_near(self.connection, file.points)
        for unit, points in file.points.groupby(self._fields_of(file, fields)):
            labelled = self._labeller(unit, file.notes).label(points)
            for (crop, year, season), part in labelled.groupby(["crop", "year", "season"]):
                if not 1980 <= year <= self.options.today.year + 1:
                    raise InputError(f"{year} cannot be the year of this harvest; give --year")
                part = standardised(part, file.basis, crop, self.options.crops.get(crop))
                load = self._load(unit, crop, int(year), season, fields[unit])
                load.points = merged(load.points, part)
                load.sources = sorted({*load.sources, Path(file.source).name})

    def _fields_of(self, file: HarvestFile, fields: GeoSeries) -> pd.Series:
        only = self.options.unit
        units = with_strays(
            file.points, fields_of(file.points, fields[fields.index == only] if only else fields)
        )
        if units.isna().all():
            longitude, latitude = file.points[["longitude", "latitude"]].median()
            raise InputError(
                f"its points, around latitude {latitude:.4f} and longitude {longitude:.4f}, lie "
                + (
                    f"outside {only}"
                    if only
                    else "in no known field; import its boundary, or give --new-field NAME"
                )
            )
        if left_out := int(units.isna().sum()):
            file.notes.append(
                f"left out {left_out:,} points far outside; --new-field NAME makes a field of them"
            )
        return units

    def _labeller(self, unit: str, notes: list[str]) -> Labeller:
        crops, given = self.options.crops, self.options.crop
        place = shapely.Point(self.units.loc[unit, ["longitude", "latitude"]])
        return Labeller(
            unit,
            self.seasons[self.seasons["unit"] == unit],
            [calendar for calendar in self.calendars if shapely.box(*calendar.bbox).covers(place)],
            crops,
            (find_crop(given, crops) or plain_name(given)) if given else None,
            self.options.year,
            notes,
        )

    def _key(self, load: Load) -> dict[str, Any]:
        unit_id = int(self.units.at[load.unit, "id"])
        return {"unit_id": unit_id, "crop": load.crop, "year": load.year, "season": load.season}

    def _load(self, unit: str, crop: str, year: int, season: str, boundary: shapely.Geometry) -> Load:
        """What this import has gathered for a season, starting from what is stored."""
        key = unit, crop, year, season
        if key not in self.loads:
            load = self.loads[key] = Load(*key, boundary, pd.DataFrame(columns=list(RAW_COLUMNS)), [])
            if stored := store.current_harvest(self.connection, self._key(load)):
                load.points = store.raw_points(self.connection, stored.id)
                load.sources, load.stored_digest = stored.sources, stored.digest
        return self.loads[key]

    def store(self, result: HarvestImport) -> None:
        rows = self._dated(result)
        for (load, harvest), row in zip(result.harvests, rows.itertuples(), strict=True):
            digest = _digest(harvest.points[[*RAW_COLUMNS, "yield_kg_ha"]])
            load.is_new = digest != load.stored_digest
            about = {
                "boundary_id": int(self.units.at[load.unit, "boundary_id"]),
                "sources": load.sources,
                "positions_digest": _digest(load.points[["longitude", "latitude"]]),
                "digest": digest,
                "began_on": _day(load.points["date"].min()),
                "known_on": _day(row.known_on),
                "calibration": result.calibration,
            }
            if load.is_new:
                store.store_harvest(self.connection, harvest, self._key(load) | about)
        self._store_yields(rows[[harvest.stands_for_field for _, harvest in result.harvests]])

    def _dated(self, result: HarvestImport) -> pd.DataFrame:
        """A row of yield for each harvest, known on the day that the combine finished."""
        rows = pd.DataFrame(
            self._key(load)
            | {"unit": load.unit, "kind": "field", "finished_on": load.points["date"].max()}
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
        # A correction has to count, so it is never dated before the yield that it corrects.
        rows = rows.assign(known_on=rows[["known_on", "last_known_on"]].max(axis=1))
        store_yields(self.connection, rows, "harvest files")
        # A season row would replace any other crop that the user has given for that year.
        others = (
            rows.reset_index().merge(self.seasons, on=["unit", "year", "season"]).query("crop_x != crop_y")
        )
        dated = rows.drop(others["index"]).dropna(subset="harvested_on")
        if len(dated):
            store_seasons(self.connection, dated.assign(sown_on=pd.NaT), "harvest files")


def _digest(table: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(table, index=False).to_numpy()).hexdigest()


def _day(moment: pd.Timestamp) -> date | None:
    return None if pd.isna(moment) else moment.date()

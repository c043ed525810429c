"""Validates the map model, and makes and stores fields' maps."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import pandas as pd

from db.loaders.groups import calendars_in
from db.loaders.map_inputs import MapInputs
from db.queries.maps import yield_maps as store
from db.queries.records.unit_lookup import resolve_unit
from yieldops.common.hashes import content_hash
from yieldops.common.hints import hint
from yieldops.config.provenance import code_version, source_hash
from yieldops.errors import InputError
from yieldops.maps.model.cells import cell_table, harvested, thinned
from yieldops.maps.model.map_model import FEWEST_FIELDS, TRAINING_CELLS, MapModel, fit
from yieldops.maps.model.predictors import FieldSeason
from yieldops.maps.model.validation import MapValidation, validate
from yieldops.maps.output.field_map import FieldMap, vigour_map, yield_map
from yieldops.season.calendars import LATEST_HARVEST

FIELDS_AT_ONCE = 200
SEASON_LINGERS = timedelta(days=90)
"""For so long after its end, a field's last season is still the one to map."""
UNKNOWN_SEASON = timedelta(days=150)


@dataclass(frozen=True)
class StoredMap:
    field: FieldSeason
    field_map: FieldMap
    model: MapModel | None
    lineage: dict[str, Any]
    why_no_yield: str | None


def validate_maps(inputs: MapInputs, on: str | None, crop: str | None) -> tuple[MapValidation, list[str]]:
    """Validate on every harvest, as of a day of its season or else its end, and name those left out."""
    calendars = calendars_in(inputs.seasons)
    harvests = inputs.harvests if crop is None else inputs.harvests[inputs.harvests["crop"] == crop]
    seasons = inputs.seasons[inputs.seasons["harvest_id"].isin(harvests["harvest_id"])]
    fields = {index: field for index, field in inputs.load(seasons).items() if field.observations}
    days = {
        index: calendars[seasons.at[index, "calendar"]].day_in(field.year, on) if on else inputs.day
        for index, field in fields.items()
    }
    unused = harvests[~harvests["harvest_id"].isin(seasons.loc[list(fields), "harvest_id"])]
    return (
        validate([(fields[index], day) for index, day in days.items()]),
        [f"{row.unit} {row.year}" for row in unused.itertuples()],
    )


class Mapper:
    """Makes maps as of one day, from the scenes and harvests known on it."""

    def __init__(self, inputs: MapInputs) -> None:
        self.inputs, self.day = inputs, inputs.day
        self._models: dict[tuple[Any, ...], tuple[int, MapModel] | None] = {}

    @cached_property
    def modelled_crops(self) -> list[str]:
        """The crops with enough harvests on record to try a model."""
        harvests = self.inputs.harvests
        return harvests["crop"].unique().tolist() if harvests["unit"].nunique() >= FEWEST_FIELDS else []

    def map_of(self, name: str, year: int | None) -> StoredMap:
        """One field's map, for a given season or else the latest that was seen."""
        with self.inputs.workspace.transaction() as connection:
            found = resolve_unit(connection, name)
        unit = found.key
        if found.kind != "field":
            raise InputError(f"{unit} is a region, and only fields are mapped")
        for made in self.maps(self._season_of(unit, year)):
            return made
        raise InputError(
            f"{unit} has no map as of {self.day}: it needs a boundary and a clear Sentinel-2 or PlanetScope "
            "view of its growing crop; "
            + hint("`yieldops run` or `yieldops import scenes`", page="a run")
            + " brings scenes"
        )

    def _season_of(self, unit: str, year: int | None) -> pd.DataFrame:
        seen = self.inputs.scenes_over([unit])["acquired_on"]
        seasons = self.inputs.seasons[self.inputs.seasons["unit"] == unit].sort_values("usual_harvest")
        if year:
            seasons, seen = seasons[seasons["year"] == year], seen[seen.dt.year == year]
        else:
            seasons = seasons[
                (seasons["sown_on"] <= seen.max()) & (seen.max() <= seasons["ends_on"] + SEASON_LINGERS)
            ]
        if len(seasons) or seen.empty:
            return seasons.tail(1)
        # With no crop or calendar, the latest green canopy is all there is to show.
        last = seen.max()
        days = {
            "sown_on": last - UNKNOWN_SEASON,
            "usual_harvest": last + UNKNOWN_SEASON,
            "harvested_on": pd.NaT,
        }
        about = {"unit": unit, "crop": "", "year": last.year, "season": "", "harvest_id": None}
        return pd.DataFrame([about | days | {"ends_on": last + timedelta(1)}])

    def maps(self, seasons: pd.DataFrame) -> Iterator[StoredMap]:
        """Make and store the map of each season that has a clear observation."""
        for start in range(0, len(seasons), FIELDS_AT_ONCE):
            batch = seasons[start : start + FIELDS_AT_ONCE]
            for index, field in self.inputs.load(batch, canopy_only=not self.modelled_crops).items():
                if made := self._map(field, seasons.at[index, "season"]):
                    yield made

    def _map(self, field: FieldSeason, season: str) -> StoredMap | None:
        if not field.growing(self.day):
            return None
        unit = self.inputs.units.loc[field.unit]
        about = {"unit_id": int(unit["id"]), "crop": field.crop, "year": int(field.year), "season": season}
        about |= {"as_of": self.day, "boundary_id": int(unit["boundary_id"])}
        model_id, model = self._model_for(field) or (None, None)
        with self.inputs.workspace.transaction() as connection:
            forecast = store.latest_forecast(connection, about)
        made = model and yield_map(field, self.day, model, forecast.forecast_kg_ha if forecast else None)
        if made:
            about |= {"map_model_id": model_id, "forecast_id": forecast.id if forecast else None}
        field_map = made or vigour_map(field, self.day)
        if field_map is None:
            return None
        digest = hashlib.sha256(field_map.values.tobytes() + repr((about, field_map.scenes)).encode())
        with self.inputs.workspace.transaction() as connection:
            map_id = store.store_map(connection, field_map, about | {"digest": digest.hexdigest()})
        lineage = {"map_id": map_id, "unit": field.unit, "kind": field_map.kind} | about
        lineage |= {"scale": field_map.scale, "scenes": field_map.scenes, "code_version": code_version()}
        return StoredMap(
            field, field_map, model if made else None, lineage, None if made else _why_no_yield(model)
        )

    @cached_property
    def _harvested(self) -> dict[int, FieldSeason]:
        seasons = self.inputs.seasons.dropna(subset="harvest_id").sort_values(["unit", "year", "crop"])
        return {
            int(seasons.at[index, "harvest_id"]): field for index, field in self.inputs.load(seasons).items()
        }

    def _model_for(self, field: FieldSeason) -> tuple[int, MapModel] | None:
        """A model of other harvests, each seen as long before its usual harvest as this field is now."""
        if field.crop not in self.modelled_crops:
            return None
        ahead = max(field.usual_harvest - self.day, -LATEST_HARVEST)
        others = tuple(
            harvest_id
            for harvest_id, other in self._harvested.items()
            if (other.unit, other.year) != (field.unit, field.year) and other.sensor == field.sensor
        )
        if (ahead, others) not in self._models:
            self._models[ahead, others] = self._train(others, ahead)
        return self._models[ahead, others]

    def _train(self, harvest_ids: tuple[int, ...], ahead: timedelta) -> tuple[int, MapModel] | None:
        tables, scenes = {}, set()
        for harvest_id in harvest_ids:
            field = self._harvested[harvest_id]
            day: date = field.usual_harvest - ahead
            if field.growing(day):
                tables[harvest_id] = thinned(harvested(cell_table(field, day)), TRAINING_CELLS)
                scenes |= {key for seen in field.seen(day) for key in seen.scenes}
        if len({unit for table in tables.values() for unit in table["unit"][:1]}) < FEWEST_FIELDS:
            return None
        cells = pd.concat(tables.values(), ignore_index=True)
        digest = content_hash(cells, source_hash("yieldops/maps"))
        with self.inputs.workspace.transaction() as connection:
            if store.find_model(connection, digest) is None:
                about = {"training_digest": digest, "days_before_harvest": ahead.days}
                about |= {
                    "harvest_ids": list(tables),
                    "scene_keys": sorted(scenes),
                    "code_version": code_version(),
                }
                store.store_model(connection, fit(cells), about)
            return store.find_model(connection, digest)


def _why_no_yield(model: MapModel | None) -> str:
    if model is None:
        return (
            f"a yield map needs earlier combine harvests of {FEWEST_FIELDS} or more fields, "
            "one of this crop, with scenes of their seasons"
        )
    return "the harvests so far give no model that has shown skill within fields of this crop at this stage"

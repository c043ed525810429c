"""What earlier seasons add to a batch of fields. It is worked out once, and cached until they change."""

import json
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from db.loaders.curves import read_unnamed_years
from db.loaders.groups import has_stations, load_inputs, load_season, pack_name
from db.queries.inputs.packs import PackKey, Part, is_cached, past_key, read_parts, write_parts
from db.queries.inputs.past_version import past_version
from db.workspace import Workspace
from yieldops.alerts.rules.canopy_peers import PastCanopies, read_past_canopies
from yieldops.common.hashes import content_hash
from yieldops.config.provenance import code_version, library_versions
from yieldops.models.forecast.training import load_model
from yieldops.models.validation.scores import Trained, Validation
from yieldops.season.groups import Group
from yieldops.season.growth.field_seasons import EarlierSeasons


class FieldPast:
    """The cache of one batch's earlier seasons, as they are known on a day."""

    def __init__(self, workspace: Workspace, batch: Group, as_of: date) -> None:
        self._workspace, self._batch, self._as_of = workspace, batch, as_of
        self.inputs = load_season(workspace, batch, as_of)
        """Those of the season under way."""
        if as_of not in batch.past_hashes:
            batch.past_hashes[as_of] = self._input_hash()
        self._hash = batch.past_hashes[as_of]

    def canopies(self) -> PastCanopies:
        if parts := self._read(key := self._key("past canopies")):
            return PastCanopies(*parts)
        past = read_past_canopies(load_inputs(self._workspace, self._batch, self._as_of), self._as_of)
        self._write(key, *past)
        return past

    def earlier_seasons(self) -> EarlierSeasons | None:
        parts = self._read(self._key("earlier seasons"))
        return EarlierSeasons(*parts) if parts else None

    def store_earlier_seasons(self, earlier: EarlierSeasons) -> None:
        if not self._has(key := self._key("earlier seasons")):
            self._write(key, *earlier)

    def replays(self, day: date, years: list[int], sample: pd.Index | None) -> pd.DataFrame | None:
        """Earlier seasons as they stood at the point of the season that `day` is."""
        return next(iter(self._read(self._replays_key(day, years, sample))), None)

    def store_replays(
        self, day: date, years: list[int], sample: pd.Index | None, replays: pd.DataFrame
    ) -> None:
        self._write(self._replays_key(day, years, sample), replays)

    def trained(self, day: date, input_hash: str) -> Trained[Any] | None:
        """The model for a week, if it was trained ahead from the same inputs."""
        if not (parts := self._read(self._model_key(day, input_hash))):
            return None
        artifact, scores, predictions = parts
        validation = Validation("forward", json.loads(scores.tobytes()), predictions)
        return Trained(load_model(artifact.tobytes()), validation)

    def has_trained(self, day: date, input_hash: str) -> bool:
        return self._has(self._model_key(day, input_hash))

    def store_trained(self, day: date, input_hash: str, trained: Trained[Any]) -> None:
        encoded = trained.model.to_bytes(), json.dumps(trained.validation.scores).encode()
        artifact, scores = (np.frombuffer(each, np.uint8) for each in encoded)
        self._write(self._model_key(day, input_hash), artifact, scores, trained.validation.predictions)

    def _input_hash(self) -> str:
        """Of all that the earlier seasons are made from."""
        batch, inputs, as_of = self._batch, self.inputs, self._as_of
        year = batch.calendar.year_of(as_of)
        with self._workspace.transaction() as connection:
            version = past_version(
                connection, pack_name(batch), batch.units, batch.calendar.start(year), as_of
            )
            unnamed = read_unnamed_years(
                connection, batch.units, batch.seasons, batch.named, batch.calendar, batch.day
            )
        dates = inputs.seasons.loc[inputs.seasons["year"] < year, ["sown_on", "harvested_on"]]
        features = inputs.features[inputs.features["year"] < year].dropna(axis=1, how="all")
        return content_hash(
            (code_version(), library_versions(), batch.crop, batch.calendar, year, version, list(features)),
            # A station's bias is measured anew each week, and corrects the weather of all years.
            as_of if has_stations(batch) else None,
            inputs.units.drop(columns=["name", "area_ha"]).join(batch.units["boundary_id"]).reset_index(),
            inputs.seasons[["unit", "year"]],
            dates.where(dates <= pd.Timestamp(as_of)),
            unnamed,
            features,
        )

    def _key(self, what: str, *determinants: object) -> PackKey:
        return past_key(f"{what} of {pack_name(self._batch)}", self._hash, *determinants)

    def _replays_key(self, day: date, years: list[int], sample: pd.Index | None) -> PackKey:
        fields = None if sample is None else sample.to_series()
        return self._key(f"replays for week {day:%V}", day, years, fields)

    def _model_key(self, day: date, input_hash: str) -> PackKey:
        return self._key(f"model for week {day:%V}", day, input_hash)

    def _has(self, key: PackKey) -> bool:
        with self._workspace.transaction() as connection:
            return is_cached(connection, key)

    def _read(self, key: PackKey) -> list[Any]:
        with self._workspace.transaction() as connection:
            return read_parts(connection, key)

    def _write(self, key: PackKey, *parts: Part) -> None:
        with self._workspace.transaction() as connection:
            write_parts(connection, key, parts)

"""Loads fields' seasons cell by cell. A scene's cells are fetched once, then kept in the database."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from db.loaders.cell_observations import cells_of
from db.loaders.groups import Seasons, calendars_in, read_seasons
from db.queries.inputs.reading import read_weather
from db.queries.maps import yield_maps as store
from db.queries.maps.harvest import read_harvested_cells, read_harvests
from db.queries.maps.yield_maps import Bands
from db.workspace import Workspace
from yieldops.common.progress import track
from yieldops.common.threads import in_threads
from yieldops.imagery.scenes import Scene
from yieldops.maps.grid import FieldGrid
from yieldops.maps.model.observations import MAP_SENSORS, CellObservation, best_sensor, without_snow
from yieldops.maps.model.predictors import BARE_SEARCH, FieldSeason
from yieldops.maps.output.field_map import RIPENING_STAGE, VIGOUR_WINDOW, is_green
from yieldops.season.crops import Crop
from yieldops.season.phenology import daily_degree_days
from yieldops.season.weather.daily import DailyWeather
from yieldops.season.weather.stations import with_stations
from yieldops.sources.stac.maps import elevation_tiles
from yieldops.sources.stac.search import search_areas

SEASON = ["unit", "crop", "year", "season"]
CANOPY_SEARCH = timedelta(days=60)


class Pass(NamedTuple):
    """One sensor's scenes of a day, as far as they were known on another."""

    sensor: str
    day: date
    known_on: date
    scenes: tuple[str, ...]


class MapInputs:
    """What is known on one day. A scene that cannot be read is left out and named in `problems`."""

    def __init__(self, workspace: Workspace, day: date, seasons_read: Seasons | None = None) -> None:
        self.workspace, self.day = workspace, day
        self.problems: list[str] = []
        self.units, seasons = seasons_read or read_seasons(workspace, day)
        with workspace.transaction() as connection:
            harvests = read_harvests(connection)
        self.harvests = harvests[harvests["harvest_known_on"] <= pd.Timestamp(day)]
        self.seasons = self._dated(seasons[(seasons["kind"] == "field") & seasons["calendar"].notna()])
        """Fields' seasons that have a calendar, with their usual days and any `harvest_id`."""

    def _dated(self, seasons: pd.DataFrame) -> pd.DataFrame:
        calendars = calendars_in(seasons)
        usual = pd.DataFrame(
            [
                (
                    key,
                    year,
                    each.start(year),
                    each.usual_sowing(year),
                    each.usual_harvest(year),
                    each.end(year),
                )
                for key, year in seasons.groupby(["calendar", "year"]).groups
                for each in [calendars[key]]
            ],
            columns=["calendar", "year", "starts_on", "usual_sowing", "usual_harvest", "ends_on"],
        ).astype({"calendar": "str", "year": "int64"})
        usual[usual.columns[2:]] = usual[usual.columns[2:]].astype("datetime64[us]")
        seasons = seasons.merge(usual).merge(self.harvests, "left", on=SEASON)
        return seasons.assign(
            sown_on=seasons["sown_on"].where(
                seasons["sown_on"] <= pd.Timestamp(self.day), seasons["usual_sowing"]
            ),
            harvested_on=seasons[["harvested_on", "began_on"]].min(axis=1),
        )

    def scenes_over(self, units: Sequence[str]) -> pd.DataFrame:
        ids = self.units.loc[list(units), "boundary_id"].dropna().astype(int).tolist()
        with self.workspace.transaction() as connection:
            return store.scenes_over(connection, ids, MAP_SENSORS, self.day)

    def load(self, seasons: pd.DataFrame, *, canopy_only: bool = False) -> dict[Any, FieldSeason]:
        """By the index of `seasons`, without fields that have no polygon. Vigour needs `canopy_only`."""
        units = self.units.loc[seasons["unit"].unique()].dropna(subset="boundary_id")
        harvests = self.harvests[self.harvests["unit"].isin(units.index)]
        with self.workspace.transaction() as connection:
            outlines = store.read_outlines(connection, units["boundary_id"].astype(int).tolist())
            cells = read_harvested_cells(connection, harvests["harvest_id"].tolist(), self.day)
            weather = with_stations(read_weather(connection, units, self.day), self.day)
        seasons = seasons.assign(boundary_id=seasons["unit"].map(units["boundary_id"]))
        seasons = seasons[seasons["boundary_id"].isin(list(outlines))].astype({"boundary_id": int})
        grids = {boundary: FieldGrid.of(outline) for boundary, outline in outlines.items()}
        grids = {boundary: grid for boundary, grid in grids.items() if len(grid)}
        seasons = seasons[seasons["boundary_id"].isin(list(grids))]
        observations = self._observations(seasons, grids, canopy_only)
        terrain = {} if canopy_only else self._terrain(outlines, grids)
        latest = harvests.groupby("unit")["harvest_id"].last()
        weather_of = weather.groupby("cell").indices

        @cache
        def degree_days(cell: str, crop: str) -> pd.DataFrame:
            days = weather.iloc[weather_of.get(cell, [])]
            return _degree_days(days, self.workspace.config.crops.get(crop, Crop()))

        fields = {}
        for row in seasons.itertuples():
            grid = grids[row.boundary_id]
            driven = cells.get(row.harvest_id, cells.get(latest.get(row.unit)))
            fields[row.Index] = FieldSeason(
                unit=row.unit,
                crop=row.crop,
                year=row.year,
                grid=grid,
                sown_on=row.sown_on.date(),
                usual_harvest=row.usual_harvest.date(),
                harvested_on=None if pd.isna(row.harvested_on) else row.harvested_on.date(),
                observations=observations[row.Index],
                elevation_m=terrain.get(row.boundary_id, grid.spread(driven, "elevation_m")),
                degree_days=degree_days(units.at[row.unit, "cell"], row.crop),
                observed_kg_ha=grid.spread(cells.get(row.harvest_id), "yield_kg_ha"),
            )
        return fields

    def _observations(
        self, seasons: pd.DataFrame, grids: dict[int, FieldGrid], canopy_only: bool
    ) -> dict[Any, list[CellObservation]]:
        """Each season's observations by the best sensor that saw it."""
        scenes = self.scenes_over(seasons["unit"].unique())
        over = scenes.groupby("boundary_id").indices
        passes: dict[Any, list[Pass]] = {}
        for row in seasons.itertuples():
            own = scenes.iloc[over.get(row.boundary_id, [])]
            end = row.ends_on if pd.isna(row.harvested_on) else row.harvested_on
            own = own[own["acquired_on"].between(row.sown_on - BARE_SEARCH, end, inclusive="left")]
            if canopy_only:
                last = min(row.usual_harvest - timedelta(RIPENING_STAGE), own["acquired_on"].max())
                own = own[own["acquired_on"] > last - CANOPY_SEARCH]
            passes[row.Index] = _passes(own)
        read = partial(self._read_passes, seasons["boundary_id"], grids)
        if not canopy_only:
            return read(passes)
        # A vigour map ends on the last green day. Only where that is not the last pass are older ones needed.
        recent = {index: _vigour_passes(own, seasons.loc[index]) for index, own in passes.items()}
        observations = read(recent)
        lacking = [index for index in passes if not _last_pass_is_green(observations[index], recent[index])]
        return observations | read({index: passes[index] for index in lacking})

    def _read_passes(
        self, boundaries: pd.Series, grids: dict[int, FieldGrid], passes: dict[Any, list[Pass]]
    ) -> dict[Any, list[CellObservation]]:
        """`passes`, `boundaries` and the result are by season."""
        wanted: dict[Pass, list[Any]] = defaultdict(list)
        for index, own in passes.items():
            for one in own:
                wanted[one].append(index)

        def read(one: Pass) -> dict[int, Bands]:
            under = {boundary: grids[boundary] for boundary in boundaries[wanted[one]]}
            return self._cells(one.scenes, under, self._scenes)

        in_order = sorted(wanted)
        answers = track(in_threads(read, in_order), "Reading cells", len(in_order))
        observations: dict[Any, list[CellObservation]] = {index: [] for index in passes}
        for one, cells in zip(in_order, answers, strict=True):
            for index, boundary in boundaries[wanted[one]].items():
                if boundary in cells:
                    observations[index].append(CellObservation(*one, without_snow(cells[boundary])))
        return observations

    def _scenes(self, keys: Sequence[str]) -> list[Scene]:
        with self.workspace.transaction() as connection:
            return store.read_scenes(connection, keys)

    def _terrain(self, outlines: dict[int, Any], grids: dict[int, FieldGrid]) -> dict[int, np.ndarray]:
        source = self.workspace.config.elevation
        if source is None:
            return {}
        read = self._cells(
            [source.key], grids, lambda _: elevation_tiles(source, search_areas(outlines.values()))
        )
        known = {boundary: bands["elevation"] for boundary, bands in read.items() if "elevation" in bands}
        return {boundary: metres for boundary, metres in known.items() if not np.isnan(metres).all()}

    def _cells(
        self, keys: Sequence[str], grids: dict[int, FieldGrid], scenes: Callable[[Sequence[str]], list[Scene]]
    ) -> dict[int, Bands]:
        cells, error = cells_of(self.workspace, keys, grids, partial(scenes, keys))
        if error and str(error) not in self.problems:
            self.problems.append(str(error))
        return cells


def _degree_days(weather: pd.DataFrame, crop: Crop) -> pd.DataFrame:
    extremes = DailyWeather(0, {name: weather[name].to_numpy() for name in ("tmax_c", "tmin_c")})
    return weather[["date", "known_on"]].assign(degree_days=daily_degree_days(extremes, crop))


def _vigour_passes(passes: list[Pass], season: pd.Series) -> list[Pass]:
    """Those that a vigour map uses if the last pass between sowing and ripening shows a green crop."""
    ripening = season["usual_harvest"].date() - timedelta(RIPENING_STAGE)
    growing = [one for one in passes if season["sown_on"].date() <= one.day <= ripening]
    last = max((one.day for one in growing), default=None)
    return [one for one in growing if last and one.day >= last - VIGOUR_WINDOW]


def _last_pass_is_green(observations: list[CellObservation], passes: list[Pass]) -> bool:
    if not observations or observations[-1].scenes != max(passes).scenes:
        return False
    return bool(observations[-1].bands) and is_green(observations[-1])


def _passes(scenes: pd.DataFrame) -> list[Pass]:
    """One sensor's scenes by day. A scene that came later makes a revision of its day."""
    by_sensor: dict[str, dict[date, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for scene in scenes.itertuples():
        by_sensor[scene.sensor][scene.acquired_on.date()].append(scene)
    sensor = best_sensor({name: len(days) for name, days in by_sensor.items()})
    return [
        Pass(sensor, day, known.date(), tuple(scene.key for scene in seen if scene.known_on <= known))
        for day, seen in by_sensor[sensor].items()
        for known in sorted({scene.known_on for scene in seen})
    ]

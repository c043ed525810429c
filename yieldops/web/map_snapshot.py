"""The table behind the map: every unit's forecast and canopy in one week, cached until the data changes."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from threading import Event, RLock
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from cachetools import LRUCache
from pydantic import BaseModel, ConfigDict, Field, model_validator

from db.queries.web import map as web_map
from db.workspace import Workspace
from yieldops.errors import DatabaseError
from yieldops.season.crops import crop_label
from yieldops.season.descent import is_active
from yieldops.web.shades import SHADES, UNJUDGED, shades_of

T = TypeVar("T")

CACHE_SIZE, FARM_SETS_CACHED = 12, 64
POLL_EVERY_S = 3
SORTS = {
    "worst": "Worst first",
    "risk": "Most at risk",
    "best": "Best first",
    "area": "Largest first",
    "name": "By name",
}


class Selection(BaseModel):
    """The map's filters, from the query string. One that is left out means the latest, or everything."""

    model_config = ConfigDict(frozen=True)

    year: int | None = Field(default=None, ge=1900, le=2200)
    week: date | None = Field(default=None, ge=date(1900, 1, 1), le=date(2200, 1, 1))
    crop: str | None = None
    farm: str | None = None
    kind: Literal["field", "region"] | None = None
    q: str | None = Field(default=None, max_length=200)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in entries.items() if value != ""}

    def query(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Selection.model_fields}


@dataclass(frozen=True)
class MapSnapshot:
    choice: Selection
    """With its year, week and kind filled in."""
    table: pd.DataFrame
    """The chosen units, worst first."""
    years: list[int]
    weeks: list[date]
    crops: list[str]
    kinds: list[str]
    farms: pd.Series
    """Names by id."""
    day: date
    """Fields sold by then are left out: today, or the week that was asked for."""

    def ordered(self, sort: str) -> pd.Index:
        column, ascending = {
            "worst": ("rank_pct", True),
            "risk": ("at_risk_kg", False),
            "best": ("rank_pct", False),
            "area": ("area_ha", False),
            "name": ("name", True),
        }[sort]
        values = self.table[column].str.lower() if sort == "name" else self.table[column]
        return values.sort_values(ascending=ascending, kind="stable").index

    @cached_property
    def shade_counts(self) -> list[int]:
        return list(np.bincount(self.table["shade"], minlength=len(SHADES)))

    @cached_property
    def bounds(self) -> list[float] | None:
        placed = self.table[["west", "south", "east", "north"]].dropna().astype(float)
        return [*placed[["west", "south"]].min(), *placed[["east", "north"]].max()] if len(placed) else None


class SnapshotCache:
    """Filtering 100,000 units in memory is many times quicker than joining them again for each tile."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._cache: LRUCache[Hashable, Any] = LRUCache(CACHE_SIZE)
        self._version: tuple[Any, ...] = (None, None)
        self._places = pd.DataFrame()
        self._lock = RLock()

    def get(self, choice: Selection) -> MapSnapshot:
        """The units that match a selection, from the cache if the data has not changed."""
        with self._lock:
            self._drop_if_stale()
            all_weeks, places = self._cached("weeks", lambda: self._read(web_map.weeks)), self._places
            informative = [row for row in all_weeks if row.telling] or all_weeks
            year = choice.year or (informative[-1].year if informative else self.workspace.today().year)
            weeks = [row.week for row in all_weeks if row.year == year]
            known = [week for week in weeks if choice.week is None or week <= choice.week]
            week = known[-1] if known else choice.week or self.workspace.today()
            table = self._cached(
                (year, week), lambda: _joined(places, self._read(web_map.read_week, year, week))
            )
            resolved = Selection.model_validate(choice.query() | {"year": year, "week": week})
            years = sorted({row.year for row in all_weeks}, reverse=True)
            day = week if choice.week or choice.year else self.workspace.today()
            return self._cached(
                (resolved, day),
                lambda: _filtered(_active_on(table, week, day), places, resolved, years, weeks, day),
            )

    def refresh_until(self, stopping: Event) -> None:
        """Reload the latest week whenever the data changes, so that no request waits for it."""
        while not stopping.wait(POLL_EVERY_S):
            with suppress(DatabaseError):  # Requests report it themselves.
                if self._read(web_map.data_version) != self._version:
                    self.get(Selection())

    def _drop_if_stale(self) -> None:
        version = self._read(web_map.data_version)
        if version[0] != self._version[0]:
            self._places = _with_farms(self._read(web_map.read_places))
        if version != self._version:
            self._cache.clear()
            self._version = version

    def _cached(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def _read(self, query: Callable[..., T], *arguments: object) -> T:
        with self.workspace.transaction() as connection:
            return query(connection, *arguments)


class SnapshotCaches:
    """A cache for each set of farms that accounts are limited to, filled through their workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.whole = SnapshotCache(workspace)
        self._limited: LRUCache[Hashable, SnapshotCache] = LRUCache(FARM_SETS_CACHED)
        self._lock = RLock()

    def of(self, workspace: Workspace) -> SnapshotCache:
        if workspace.farm_ids is None:
            return self.whole
        with self._lock:
            return self._limited.setdefault(workspace.farm_ids, SnapshotCache(workspace))


def _with_farms(places: pd.DataFrame) -> pd.DataFrame:
    places["is_parent"] = places.index.isin(places["parent_id"].dropna().unique()) | (
        places["kind"] == "farm"
    )
    return places.assign(farm=places["name"].reindex(places["farm_id"].fillna(places["parent_id"])).array)


def _joined(places: pd.DataFrame, week: pd.DataFrame) -> pd.DataFrame:
    """A row for each unit and crop, worst first: by its forecast or, if lower, a drifting canopy."""
    crops = week.groupby(["crop", "season"])
    labels = pd.Index([crop_label(*names) for names in crops.size().index], dtype="str")
    table = places.join(week.assign(label=labels.take(crops.ngroup())).set_index("unit_id")).reset_index()
    table["is_baseline"] = table["is_baseline"].eq(True)
    # A baseline lies at its trend whatever the season does, so its gap would read as an all-clear.
    gap = (table["forecast_kg_ha"] - table["trend_kg_ha"]).mask(table["is_baseline"])
    table["vs_trend_pct"] = 100 * gap / table["trend_kg_ha"].replace(0, np.nan)
    table["area_ha"] = table["area_ha"].fillna(table["outline_ha"].where(table["kind"] == "field"))
    table["at_risk_kg"] = -gap * table["area_ha"]
    canopy_pct = (-100 * table["canopy_shortfall"]).where((table["canopy"] == "drift") | gap.isna())
    table["rank_pct"] = np.fmin(table["vs_trend_pct"], canopy_pct)
    table["shade"] = shades_of(table["vs_trend_pct"], table["canopy"], table["is_baseline"])
    shown = table.loc[table["crop"].notna() | ~table["is_parent"], ["rank_pct", "unit_id"]]
    return table.take(shown.sort_values(["rank_pct", "unit_id"]).index).reset_index(drop=True)


def _active_on(table: pd.DataFrame, week: date, day: date) -> pd.DataFrame:
    """Without the fields sold by `day`, or not active in the week and without a figure in it."""
    sold = (table["retired_on"] <= pd.Timestamp(day)) & ~table["successors"]
    idle = ~is_active(table, week) & table["crop"].isna()
    return table[~sold & ~idle] if (sold | idle).any() else table


def _filtered(
    table: pd.DataFrame,
    places: pd.DataFrame,
    choice: Selection,
    years: list[int],
    weeks: list[date],
    day: date,
) -> MapSnapshot:
    crops, farms = sorted(table["label"].dropna().unique()), places[places["is_parent"]]
    if choice.farm:
        table = table[table["unit_id"].isin(_at_or_below(places, choice.farm))]
    if choice.crop:
        table = table[(table["label"] == choice.crop) | (table["crop"] == choice.crop)]
    if choice.q:
        found = (
            table[name].str.lower().str.contains(choice.q.strip().lower(), regex=False)
            for name in ("name", "unit")
        )
        table = table[np.logical_or(*found)]
    kinds = sorted(table["kind"].unique())
    kind = choice.kind if choice.kind in kinds else next(iter(kinds), choice.kind)
    if len(kinds) > 1:
        table = table[table["kind"] == kind]
    if table["unit_id"].duplicated().any():
        # Of two crops in one year, the one that was forecast last is in the ground.
        newest = table.assign(judged=table["shade"] < UNJUDGED).sort_values(
            ["as_of", "judged"], ascending=False
        )
        table = table.loc[newest.drop_duplicates("unit_id").index.sort_values()]
    names = farms.set_index("unit")["name"].sort_values()
    return MapSnapshot(
        choice.model_copy(update={"kind": kind}), table, years, weeks, crops, kinds, names, day
    )


def _at_or_below(places: pd.DataFrame, farm: str) -> pd.Index:
    found = level = places.index[places["unit"] == farm]
    while len(level):
        children = places.index[places["parent_id"].isin(level) | places["farm_id"].isin(level)]
        level, found = children.difference(found), found.union(children)
    return found

"""The table behind the map: every unit's forecast and canopy in one week, cached until the data changes."""

from collections.abc import Callable, Hashable, Sequence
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

from db.queries.web import history
from db.queries.web import map as web_map
from db.queries.web.history import AsKnown
from db.workspace import Workspace
from yieldops.common.hashes import content_hash
from yieldops.errors import DatabaseError
from yieldops.season.calendars import last_sunday
from yieldops.season.crops import crop_label
from yieldops.season.descent import is_active
from yieldops.web.places import Places
from yieldops.web.reasons import NEW, NO_CROP, other_year, unrecorded
from yieldops.web.shades import SHADES, UNJUDGED, shades_of

T = TypeVar("T")

CACHE_SIZE, FARM_SETS_CACHED = 12, 64
POLL_EVERY_S = 3
REVISED_FROM_KG_HA = 5
"""A smaller revision does not show in a rounded figure."""
_SEASON = ["unit_id", "crop", "season"]


class Selection(BaseModel):
    """The map's filters, from the query string. One that is left out means the latest, or everything."""

    model_config = ConfigDict(frozen=True)

    year: int | None = Field(default=None, ge=1900, le=2200)
    week: date | None = Field(default=None, ge=date(1900, 1, 1), le=date(2200, 1, 1))
    crop: str | None = None
    farm: str | None = None
    kind: Literal["field", "region"] | None = None
    q: str | None = Field(default=None, max_length=200)
    alerts: bool | None = None
    """Only the units that have one."""
    revised: bool | None = None
    """A past `week` with its later revisions, and not as it stood."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in entries.items() if value != ""}

    def query(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Selection.model_fields}


@dataclass(frozen=True)
class MapSnapshot:
    choice: Selection
    """With its year and kind filled in, and the Sunday of its week."""
    known: AsKnown
    table: pd.DataFrame
    """The chosen units: those with an alert first, and then the worst."""
    places: Places
    years: list[int]
    current_year: int
    """The one shown unless another is asked for."""
    days: list[date]
    """Those of the year that have results."""
    crops: list[str]
    kinds: list[str]
    day: date
    """Fields sold by then are left out: today, or the week that was asked for."""
    has_revisions: bool
    """Whether forecasts of the day were made again, or added, by a later run."""
    has_ended: bool
    """Whether the season has ended since the day, and its alerts with it."""
    version: str
    """Changes with the data."""

    def ordered(self, sort: str) -> pd.Index:
        table = self.table
        if sort == "worst":
            return table.index
        if sort == "name":
            values = self.places.name_order.reindex(table["unit_id"]).set_axis(table.index)
        else:
            values = -table[{"risk": "at_risk_kg", "best": "rank_pct", "area": "area_ha"}[sort]]
        return values.sort_values(kind="stable").index

    @cached_property
    def surroundings(self) -> pd.DataFrame:
        """The farms and regions that are drawn behind the units."""
        areas = self.places.areas
        if self.choice.kind == "region":
            return areas[~areas["unit_id"].isin(self.table["unit_id"])]
        return areas

    @cached_property
    def has_fields_to_visit(self) -> bool:
        """Whether any field has an alert and is not yet ripening."""
        growing = self.table["alarm"].notna() & (self.table["canopy"] != "finished")
        return self.choice.kind == "field" and bool(growing.any())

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
        self._places: Places | None = None
        self._lock = RLock()

    def get(self, choice: Selection) -> MapSnapshot:
        """The units that match a selection, from the cache if the data has not changed."""
        choice = Selection.model_validate(choice.query())
        with self._lock:
            places, today = self._current_places(), self.workspace.today()
            return self._cached((choice, today), lambda: self._snapshot(choice, places, today))

    def version(self) -> str:
        """As a snapshot's, without making one."""
        return _short_hash(self._data_version())

    def refresh_until(self, stopping: Event) -> None:
        """Reload the latest week whenever the data changes, so that no request waits for it."""
        while not stopping.wait(POLL_EVERY_S):
            with suppress(DatabaseError):  # Requests report it themselves.
                if self._data_version() != self._version:
                    self.get(Selection())

    def _snapshot(self, choice: Selection, places: Places, today: date) -> MapSnapshot:
        checked = self._cached("days", lambda: self._read(history.checked_days))
        current_year = self._current_year(checked) if checked else today.year
        year = choice.year or current_year
        days = [row.day for row in checked if row.year == year]
        if choice.week is None:
            known = AsKnown(year, max(days, default=today), is_latest=True)
        else:
            known = self._read(history.as_it_stood, year, history.day_shown(days, choice.week))
            known = known.revised() if choice.revised else known
        is_current = known.is_latest and year == current_year
        table, has_revisions = self._cached(known, lambda: self._load(places, known, is_current=is_current))
        week = last_sunday(known.day) if days else known.day
        day = today if is_current else week
        table = _active_on(table, known.day, day)
        crops = sorted(table["label"].dropna().unique())
        table, kinds, kind = _filtered(table, places, choice)
        return MapSnapshot(
            choice.model_copy(update={"year": year, "week": week, "kind": kind}),
            known,
            table,
            places,
            sorted({row.year for row in checked}, reverse=True),
            current_year,
            days,
            crops,
            kinds,
            day,
            has_revisions,
            self._read(history.has_ended, year, known.day),
            _short_hash(self._version),
        )

    def _current_year(self, checked: Sequence[Any]) -> int:
        """That of the last day with anything to show or, once its seasons have ended, of the last check."""
        last = next((row for row in reversed(checked) if row.telling), checked[-1])
        return int((checked[-1] if self._read(history.has_ended, last.year, last.day) else last).year)

    def _load(self, places: Places, known: AsKnown, *, is_current: bool) -> tuple[pd.DataFrame, bool]:
        """Every unit's results on a day, and whether a later run revised any."""
        with self.workspace.transaction() as connection:
            table = _joined(places.table, web_map.read_results(connection, known))
            issues = web_map.newest_issue_ids(connection, known.revised())
            has_revisions = issues != web_map.newest_issue_ids(connection, known)
            later = web_map.read_forecasts(connection, known.year, issues) if has_revisions else None
            outside = web_map.read_without_season(connection, known.year) if is_current else None
        if known.finished_at:
            table = table[table["crop"].notna() | (table["recorded_at"] <= known.finished_at)]
        return _with_revisions(_with_idle_reasons(table, known.year, outside), later), has_revisions

    def _current_places(self) -> Places:
        """Drops whatever a change of the data has outdated."""
        version = self._data_version()
        if self._places is None or version[0] != self._version[0]:
            self._places = Places(self._read(web_map.read_places))
        if version != self._version:
            self._cache.clear()
            self._version = version
        return self._places

    def _cached(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def _data_version(self) -> tuple[Any, ...]:
        """Of all farms, which takes only look-ups in indexes."""
        with self.workspace.whole.transaction() as connection:
            return web_map.data_version(connection)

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


def _short_hash(version: tuple[Any, ...]) -> str:
    return content_hash(repr(version))[:8]


def _joined(places: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A row for each unit and crop. `rank_pct` is its forecast or, if lower, its alerted canopy."""
    crops = results.groupby(["crop", "season"])
    labels = pd.Index([crop_label(*names) for names in crops.size().index], dtype="str")
    table = places.join(results.assign(label=labels.take(crops.ngroup())).set_index("unit_id")).reset_index()
    table[["is_baseline", "is_flooded"]] = table[["is_baseline", "is_flooded"]].eq(True)
    # A baseline lies at its trend whatever the season does, so its gap would read as an all-clear.
    gap = (table["forecast_kg_ha"] - table["trend_kg_ha"]).mask(table["is_baseline"])
    table["vs_trend_pct"] = 100 * gap / table["trend_kg_ha"].replace(0, np.nan)
    table["area_ha"] = table["area_ha"].fillna(table["outline_ha"].where(table["kind"] == "field"))
    table["at_risk_kg"] = -gap * table["area_ha"]
    counts = (table["canopy"] == "drift") | gap.isna()
    canopy = table["alerted_canopy"].fillna(table["canopy_shortfall"].where(counts))
    table["rank_pct"] = np.fmin(table["vs_trend_pct"], -100 * canopy)
    table["shade"] = shades_of(table["vs_trend_pct"], table["canopy"], table["is_baseline"])
    shown = table.loc[
        table["crop"].notna() | ~table["is_parent"], ["unit_id", "rank_pct", "alarm", "is_flooded"]
    ]
    order = np.lexsort((shown["unit_id"], shown["rank_pct"], ~shown["is_flooded"], shown["alarm"].isna()))
    return table.take(shown.index[order]).reset_index(drop=True)


def _with_idle_reasons(table: pd.DataFrame, year: int, outside: pd.DataFrame | None) -> pd.DataFrame:
    """Fills in `why_no_forecast` for units with no season. `outside` is for the current year alone."""
    ids = table.loc[table["crop"].isna(), "unit_id"]
    if outside is None:
        reasons = pd.Series(unrecorded(year), ids.index)
    else:
        texts = {each: other_year(int(each)) for each in outside["year"].dropna().unique()}
        reasons = ids.map(outside["year"].map(texts).astype("str").fillna(NO_CROP)).astype("str").fillna(NEW)
    return table.assign(why_no_forecast=table["why_no_forecast"].fillna(reasons))


def _with_revisions(table: pd.DataFrame, later: pd.DataFrame | None) -> pd.DataFrame:
    """Adds `is_revised`, and `revised_kg_ha`, which is missing where the forecast was withdrawn."""
    if later is None:
        return table.assign(is_revised=False, revised_kg_ha=np.nan)
    by_season = later.drop_duplicates(_SEASON).set_index(_SEASON)["forecast_kg_ha"]
    table = table.join(by_season.rename("revised_kg_ha"), on=_SEASON)
    same = np.isclose(table["revised_kg_ha"], table["forecast_kg_ha"], 0, REVISED_FROM_KG_HA, equal_nan=True)
    return table.assign(is_revised=~same)


def _active_on(table: pd.DataFrame, checked_on: date, day: date) -> pd.DataFrame:
    """Without the fields sold by `day`, or neither active nor with a figure when they were checked."""
    sold = (table["retired_on"] <= pd.Timestamp(day)) & ~table["successors"]
    idle = ~is_active(table, checked_on) & table["crop"].isna()
    return table[~sold & ~idle] if (sold | idle).any() else table


def _filtered(table: pd.DataFrame, places: Places, choice: Selection) -> tuple[pd.DataFrame, list[str], Any]:
    """The chosen rows, one for each unit; the kinds of unit that match; and the kind that is shown."""
    if choice.farm:
        table = table[table["unit_id"].isin(places.at_or_below(choice.farm))]
    if choice.crop:
        table = table[(table["label"] == choice.crop) | (table["crop"] == choice.crop)]
    if choice.q:
        table = table[table["unit_id"].isin(places.search(choice.q))]
    if choice.alerts:
        table = table[table["alarm"].notna()]
    kinds = sorted(table["kind"].unique())
    kind = choice.kind if choice.kind in kinds else next(iter(kinds), choice.kind)
    if len(kinds) > 1:
        table = table[table["kind"] == kind]
    if table["unit_id"].duplicated().any():
        # Of two crops in one year, the one with an alert matters, or else the one that was forecast last.
        ranks = table.assign(alerted=table["alarm"].notna(), judged=table["shade"] < UNJUDGED)
        newest = ranks.sort_values(["alerted", "as_of", "judged"], ascending=False)
        table = table.loc[newest.drop_duplicates("unit_id").index.sort_values()]
    return table, kinds, kind

"""`yieldops regions add`: agencies' regions with their outlines and official figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from db.engine.connection import Connection
from db.queries.inputs import regions as stored
from db.queries.inputs.units import read_units
from db.queries.records.changes import depend_on_units
from db.queries.records.unit_imports import store_units
from db.services.official_yields import open_source, place_fields, store_figures
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.common.progress import print_status, track
from yieldops.errors import InputError, SourceError
from yieldops.files.agencies.territories import lie_elsewhere, lie_within
from yieldops.files.table import listed
from yieldops.http.concurrent_requests import request_each
from yieldops.operations.changes import Change, recorded_change
from yieldops.season.crops import find_crop
from yieldops.sources.official import SOURCES, selection
from yieldops.sources.official.source import Feed, Figures, Source

RECENT_YEARS = 20
USUAL_WAIT_S = 20.0
"""How long to wait for a download in the background: enough to learn that it cannot start."""


@dataclass
class Addition:
    """What one source adds."""

    key: str
    source: Source
    crops: list[str]
    homes: pd.Series
    """By field, its region."""
    regions: pd.DataFrame
    """All that were chosen, stored before or not."""
    figures: dict[Feed, Figures | None] = field(default_factory=dict)
    """None where a download in the background has yet to bring them, or the request failed."""
    failures: list[SourceError] = field(default_factory=list)
    unavailable: str = ""
    """Why the outlines come without figures, if they do."""
    without_yields: list[str] = field(default_factory=list)
    """Crops of which no chosen region has a recent yield."""
    drawn: int = 0
    stored: Counter[str] = field(default_factory=Counter)
    """How many figures are new, by their noun."""

    @property
    def areas(self) -> list[str]:
        return sorted(set(self.regions["area"]))

    @property
    def is_downloading(self) -> bool:
        return not self.failures and any(figures is None for figures in self.figures.values())


@dataclass(frozen=True)
class Added:
    additions: list[Addition]
    placed: int
    outside: list[str]
    """Fields that lie in no region of any source."""
    failures: list[SourceError]
    """Of the sources that added nothing, or not all of their figures."""
    change: Change


@dataclass
class _Request:
    """What is asked for, and what is on record."""

    units: pd.DataFrame
    harvests: pd.DataFrame
    grown: pd.DataFrame
    """Each `unit` and `crop` of the fields that no source has served yet. The crop may be missing."""
    named_crops: list[str]
    county_file: Path | None
    wait_s: float


def add_regions(
    workspace: Workspace,
    area_names: Sequence[str],
    crop_names: Sequence[str],
    county_file: Path | None,
    wait_s: float = USUAL_WAIT_S,
) -> Added:
    """Add the regions of some states or countries or, with none named, enough around the fields.

    A source that fails does not stop the others. Figures that fail are left for the next run.
    """
    sources = {key: open_source(workspace, key) for key in SOURCES}
    crops = _named_crops(workspace, crop_names)
    with workspace.transaction() as connection:
        units, grown = read_units(connection), stored.field_crops(connection)
        harvests = stored.harvest_counts(connection, workspace.today().year - RECENT_YEARS)
    fields = units.index[units["kind"] == "field"].to_frame(index=False)
    grown = fields.merge(pd.DataFrame({"crop": crops}), "cross") if crops else fields.merge(grown, "left")
    request = _Request(units, harvests, grown, crops, county_file, wait_s)
    named = [_find_area(sources, name) for name in area_names]

    additions, failures, located = [], [], units["latitude"].notna()
    for key, source in sources.items():
        areas = [area for owner, area in named if owner == key]
        if named and not areas:
            continue
        try:
            if addition := _choose(key, source, areas, request):
                additions.append(addition)
                request.grown = _still_unserved(request, addition)
            errors = addition.failures if addition else []
        except SourceError as error:
            errors = [error]
        if errors:
            failures.append(errors[0])
            # Its fields wait for it, and do not get coarser regions in its place.
            request.grown = request.grown[~among(request.grown["unit"], _fields_near(source, request).index)]
    if not additions:
        if failures:
            raise failures[0]
        if not located[units["kind"] == "field"].any():
            raise InputError(
                "name the states or countries, "
                + hint("as in `yieldops regions add IA`, ")
                + "or import your fields first"
            )
        raise InputError(
            "no source has a region for these fields and their crops. "
            + hint(
                "Bring regions with `yieldops import units` and `import yields`",
                page="Import the regions' boundaries and yields from files",
            )
        )

    with recorded_change(workspace, "regions add") as change:
        for addition in additions:
            _store(change.connection, addition)
        placed = place_fields(change.connection)
        change.summary = "; ".join(
            f"{listed(each.areas)}: {each.drawn:,} new {each.source.regions}, "
            + count(each.stored["yield"], "new yield")
            for each in additions
        )
    outside = units.index[located & among(units.index, request.grown["unit"])]
    for addition in additions:
        outside = outside.difference(addition.homes.index)
    return Added(additions, placed, [] if named else list(outside), failures, change)


def official_crops(workspace: Workspace) -> list[str]:
    """The crops of which some source has yields."""
    return list(dict.fromkeys(crop for key in SOURCES for crop in open_source(workspace, key).items))


def _named_crops(workspace: Workspace, names: Sequence[str]) -> list[str]:
    known = official_crops(workspace)
    crops = [find_crop(name, workspace.config.crops) or "" for name in names]
    if unknown := [name for name, crop in zip(names, crops, strict=True) if crop not in known]:
        raise InputError(
            hint("--crop ")
            + f"{unknown[0]} is not one of {', '.join(known)}"
            + hint("; bring other crops with `yieldops import yields FILE`")
        )
    return list(dict.fromkeys(crops))


def _find_area(sources: dict[str, Source], name: str) -> tuple[str, str]:
    """The key of the first source that knows a state or country, and its id."""
    cause = f"{name!r} is not a US state, a Brazilian state or a country"
    for key, source in sources.items():
        try:
            if area := source.find_area(name):
                return key, area
        except SourceError as error:
            raise InputError(
                f"{cause} that is known here, and other countries are not at hand: {error}"
            ) from None
    raise InputError(f'{cause}; give a postal code such as IA, or a name such as "New York" or Kenya')


def _fields_near(source: Source, request: _Request) -> pd.DataFrame:
    fields = request.units[among(request.units.index, request.grown["unit"])].dropna(subset="latitude")
    return fields[lie_within(source.territory, fields)] if source.territory else fields


def _choose(key: str, source: Source, areas: list[str], request: _Request) -> Addition | None:
    """Fetch a source's regions: those of `areas`, or around the fields, or else those without an outline."""
    units, fields = request.units, _fields_near(source, request)
    undrawn = units.index[
        (units["kind"] == "region") & units["parent"].isin(source.areas) & units["boundary_id"].isna()
    ]
    if not (areas or len(fields) or len(undrawn)):
        return None
    file = request.county_file if source.regions == "counties" else None
    if not file:
        print_status(f"Downloading the outlines of {source.regions} ({source.outlines_by})")
    outlines = source.outlines(file)
    homes = selection.region_of_fields(outlines, fields)
    around_fields = not areas and len(homes) > 0
    if around_fields:
        candidates = selection.nearby_regions(outlines, set(homes), source.training_regions)
    else:
        candidates = outlines[outlines["area"].isin(areas) if areas else outlines["unit"].isin(undrawn)]
    if areas and candidates.empty:
        raise InputError(f"no region of {listed(areas)} is among the outlines")
    crops = _crops(source, request, homes.index if around_fields else request.grown["unit"])
    if areas and not crops:
        raise InputError(
            f"{source.name} has none of these crops; "
            + hint("--crop takes ", page="it has ")
            + ", ".join(source.items)
        )
    if candidates.empty or not crops:
        return None

    feeds = [Feed(key, area, crop) for area in sorted(set(candidates["area"])) for crop in crops]
    if around_fields and not source.training_regions:
        # Countries do not learn from each other, so each gets only the crops of its own fields.
        feeds = [
            feed for feed in feeds if feed.crop in _crops(source, request, homes.index[homes == feed.area])
        ]
    if not source.training_regions:
        candidates = selection.centred_on_fields(candidates, homes, fields)
    addition = Addition(key, source, crops, homes, candidates)
    _fetch(addition, feeds, request.wait_s)
    harvests = _recent_harvests(addition, request.harvests)
    if around_fields:
        addition.regions = selection.training_regions(
            candidates, set(homes), harvests, source.training_regions
        )
    elif areas:
        addition.regions = selection.with_yields(candidates, set(homes), harvests)
    addition.figures = {feed: each for feed, each in addition.figures.items() if feed.area in addition.areas}
    reported = set(harvests.loc[harvests["unit"].isin(addition.regions["unit"]), "crop"])
    failed = {feed.crop for feed, each in addition.figures.items() if addition.failures and each is None}
    addition.without_yields = [crop for crop in crops if crop not in reported | failed]
    return addition if reported or failed or source.is_exhaustive or not around_fields else None


def _crops(source: Source, request: _Request, fields: pd.Index | pd.Series) -> list[str]:
    """Those named, or else those of the fields, or else the source's usual ones."""
    wanted = set(
        request.named_crops or request.grown.loc[among(request.grown["unit"], fields), "crop"].dropna()
    )
    crops = [crop for crop in source.items if crop in wanted]
    is_open = not wanted or (source.is_exhaustive and not request.named_crops)
    return crops or (list(source.usual_crops) if is_open else [])


def _fetch(addition: Addition, feeds: list[Feed], wait_s: float) -> None:
    source = addition.source
    try:
        source.prepare(wait_s)
    except SourceError as error:
        if source.current_to() is None:
            addition.unavailable = str(error)
            return
        print_status(f"Using the last download, since {error}")
    addition.figures = dict.fromkeys(feeds)
    if source.current_to():
        since = source.today.year - source.settings.years
        answers = request_each(
            lambda feed: source.fetch(feed.area, feed.crop, since), feeds, addition.failures
        )
        addition.figures.update(track(answers, source.name, len(feeds)))
        if addition.failures and not any(addition.figures.values()):
            raise addition.failures[0]


def _recent_harvests(addition: Addition, harvests: pd.DataFrame) -> pd.DataFrame:
    """The stored `harvests` and the fetched ones, counted by `unit` and `crop`."""
    since = addition.source.today.year - RECENT_YEARS
    for feed, figures in addition.figures.items():
        if figures and len(yields := figures.yields):
            recent = yields[yields["year"] >= since].groupby("unit")["year"].nunique()
            harvests = pd.concat([harvests, recent.reset_index(name="harvests").assign(crop=feed.crop)])
    return harvests[harvests["crop"].isin(addition.crops) & harvests["unit"].isin(addition.regions["unit"])]


def _still_unserved(request: _Request, addition: Addition) -> pd.DataFrame:
    """The fields' crops that go on to the next source, as their region here has no yields of them."""
    grown = request.grown.assign(region=request.grown["unit"].map(addition.homes))
    reported = _recent_harvests(addition, request.harvests)
    is_served = pd.MultiIndex.from_frame(grown[["region", "crop"]]).isin(
        pd.MultiIndex.from_frame(reported[["unit", "crop"]])
    )
    is_served |= grown["region"].notna() & (addition.source.is_exhaustive | grown["crop"].isna())
    return request.grown[~is_served]


def _store(connection: Connection, addition: Addition) -> None:
    addition.drawn = _store_regions(connection, addition)
    for feed, figures in addition.figures.items():
        if figures:
            addition.stored += store_figures(connection, addition.source, feed, figures)
        else:
            stored.mark_feed_checked(connection, feed, None)


def _store_regions(connection: Connection, addition: Addition) -> int:
    """Store the regions and their areas, and count the new outlines. A stored outline is kept."""
    source, chosen, units = addition.source, addition.regions, read_units(connection)
    ids = units[units.index.isin([*chosen["unit"], *chosen["area"]])]
    is_taken = ids["kind"] != "region"
    if source.territory:
        is_taken |= ids["latitude"].notna() & lie_elsewhere(source.territory, ids, pd.Series(dtype="str"))
    if is_taken.any():
        raise InputError(
            f"the ids {listed(ids.index[is_taken])} belong to fields or other places, "
            f"but {source.name} goes by them; give those other ids"
            + hint(" with `yieldops units rename`", page=" on the Fields page")
        )
    depend_on_units(connection, ids.loc[ids.index.isin(chosen["unit"]), "id"], outlines=True)
    new = chosen[~chosen["unit"].isin(ids.index[ids["boundary_id"].notna()])]
    names = {unit: name for each in addition.figures.values() if each for unit, name in each.names.items()}
    new = new.assign(name=new["name"].fillna(new["unit"].map(names).astype("str")))
    unnamed = sorted(set(new["parent"].dropna()) - set(ids.index[ids["name"].notna()]))
    areas = pd.DataFrame({"unit": unnamed, "name": [source.areas[area] for area in unnamed]}, dtype="str")
    if len(new):
        both = pd.concat([new, areas.assign(kind="region", geometry=None)])
        store_units(connection, both.assign(kind_stated=True), source.outlines_by)
    return len(new)

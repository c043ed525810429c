"""What units still lack for a yield number or a narrower range, and the command that supplies it."""

from datetime import date
from typing import NamedTuple

import pandas as pd

from db.loaders.groups import read_seasons, under_way
from db.queries.forecasts.status import feature_names, observed_fields
from db.queries.inputs.regions import feeds, harvest_counts
from db.queries.inputs.units import enclosing_regions
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.common.names import among
from yieldops.common.plurals import count
from yieldops.files.agencies.us_states import STATES
from yieldops.files.table import listed
from yieldops.season.calendars import calendar_question
from yieldops.season.crops import CROPS, crop_label, undeclared_advice
from yieldops.season.descent import is_active
from yieldops.season.labels import is_peak_ndvi
from yieldops.season.rotation import nearest_ancestors

_CROP = hint(
    "`yieldops import units FILE --crop CROP` or `import seasons FILE`", page="set it on the Fields page"
)
_YIELDS = hint("`yieldops import yields FILE`", page="import a file of yields")
_REGIONS = hint("`yieldops regions add`", page="an admin can add official yields")
_IMAGERY = (
    hint(
        "[[imagery]] in yieldops.toml, or `yieldops import observations FILE`",
        page="the installer can switch on satellite imagery, or import observations",
    )
    + ". A region's yields, or any harvest of this crop, would also do"
)
_REGION_LACKS = (
    hint("`yieldops regions add --crop CROP`", page=_REGIONS.page)
    + " or, where the agency has none, "
    + _YIELDS
)
_ON_THEIR_WAY = "a later " + hint("`yieldops run`", page="run") + " fetches them"

Needs = dict[tuple[str, str, str], pd.Index | pd.Series]
"""The units that lack something, by their noun, what they lack and how to supply it."""


class Lacking(NamedTuple):
    missing: list[str]
    """What some units need for a yield number."""
    helpful: list[str]
    """What would narrow the range."""
    lacks_crops: bool


def next_steps(workspace: Workspace) -> list[str]:
    """Lines for the command line."""
    needs = lacking(workspace)
    lines, narrower = ([f"  - {line}" for line in each] for each in (needs.missing, needs.helpful))
    narrower = narrower and ["Not needed, but these would narrow the range:", *narrower]
    if not lines:
        return ["Nothing is missing for a yield number. Next: `yieldops run`.", *narrower]
    if needs.lacks_crops:
        meanwhile = (
            "A field gets no canopy alert either until its crop is known. Yields are not needed for those."
        )
    else:
        meanwhile = "`yieldops run` works meanwhile, for all that is not listed."
    return ["Still missing for a yield number:", *lines, meanwhile, *narrower]


def lacking(workspace: Workspace) -> Lacking:
    today = workspace.today()
    units, seasons = read_seasons(workspace, today)
    current = under_way(units, seasons, today)
    with workspace.transaction() as connection:
        harvests = harvest_counts(connection)
        county_ids = units.loc[units["parent"].isin(STATES), "id"].tolist()
        in_county = enclosing_regions(connection, county_ids).index
        fed = feeds(connection)
        areas = [feed.area for feed in fed]
        in_area = units.index.isin(areas) | units["parent"].isin(areas)
        in_region = enclosing_regions(connection, units.loc[in_area, "id"].tolist()).index
        observed = pd.Index(observed_fields(connection), "str")
    current = current.merge(harvests, "left", on=["unit", "crop", "season"]).fillna({"harvests": 0})

    is_field = (units["kind"] == "field") & is_active(units, today)
    is_region = (units["kind"] == "region") & ~among(units.index, units["parent"])
    reported = current.loc[current["harvests"] > 0, "unit"].unique()
    cropless = units.index[is_field].difference(current["unit"].unique())
    crop_advice = _crop_advice(seasons[among(seasons["unit"], cropless)], today)
    is_fetching = None in fed.values()
    missing: Needs = {
        ("field", "this season's crop", crop_advice): cropless,
        ("region", "recent yields", _ON_THEIR_WAY if is_fetching else _YIELDS): units.index[
            is_region
        ].difference(reported),
    }
    helpful: Needs = {}
    for (crop, season), rows in current.groupby(["crop", "season"]):
        label, placed = crop_label(crop, season), rows["calendar"].notna()
        if crop not in workspace.config.crops:
            missing["unit", f"a crop called {label}", undeclared_advice(crop, workspace.config.crops)] = rows[
                "unit"
            ]
            continue
        missing["unit", f"a calendar for {label}", calendar_question(season)] = rows["unit"][~placed]
        grown = seasons[(seasons["kind"] == "field") & among(seasons["calendar"], rows["calendar"][placed])]
        harvested = _calendars_of(grown, harvests.query("crop == @crop and season == @season")["unit"])
        fields = rows[placed & (rows["kind"] == "field") & ~among(rows["calendar"], harvested)]
        alone = _without_region(workspace, units, fields, rows[placed])
        if not _has_summaries(workspace, crop, season):
            seen = (
                observed.union(units.index[units["latitude"].notna()])
                if workspace.config.imagery
                else observed
            )
            unseen = ~among(alone["calendar"], _calendars_of(grown, seen))
            missing["field", f"imagery of {label}", _IMAGERY] = alone["unit"][unseen]
        tried, of_county = among(alone["unit"], in_region.union(in_county)), among(alone["unit"], in_county)
        fetchable = alone["unit"].map(units["latitude"]).notna() & (crop in CROPS) & ~tried
        official, lacks = f"the region's {label} yields", _ON_THEIR_WAY if is_fetching else _REGION_LACKS
        helpful["field", f"recent {label} yields of the county", lacks] = alone["unit"][of_county]
        helpful["field", f"recent {label} yields of the region", lacks] = alone["unit"][tried & ~of_county]
        helpful["field", official, _REGIONS] = alone["unit"][fetchable]
        helpful["field", official, _YIELDS] = alone["unit"][~fetchable & ~tried]
        helpful["field", f"your own past {label} harvests, of any field", _YIELDS] = fields["unit"]
    return Lacking(_lines(missing), _lines(helpful), not cropless.empty)


def _lines(needs: Needs) -> list[str]:
    return [
        f"{what}, for {count(len(names), noun)} ({listed(names, 3)}): " + advice
        for (noun, what, advice), names in needs.items()
        if len(names)
    ]


def _calendars_of(seasons: pd.DataFrame, units: pd.Index | pd.Series) -> pd.Series:
    """Fields on one calendar share a model, so what is known of these units serves the others too."""
    return seasons.loc[among(seasons["unit"], units), "calendar"].drop_duplicates()


def _has_summaries(workspace: Workspace, crop: str, season: str) -> bool:
    """Whether an imported peak NDVI stands in for imagery."""
    with workspace.transaction() as connection:
        return any(map(is_peak_ndvi, feature_names(connection, crop, season)))


def _crop_advice(other_seasons: pd.DataFrame, today: date) -> str:
    if other_seasons.empty:
        return _CROP
    year = other_seasons["year"].max()
    return f"the last one known is of {year}" + hint(
        f", which `yieldops run --as-of DATE` can replay. For {today.year}, "
        "import the units again with --crop and without --year, or use `import seasons FILE`",
        page=f"; set that of {today.year} on the Fields page",
    )


def _without_region(
    workspace: Workspace, units: pd.DataFrame, fields: pd.DataFrame, seasons: pd.DataFrame
) -> pd.DataFrame:
    """Those of `fields` that lie in no region of `seasons` that has yields."""
    regions = pd.Index(seasons.loc[(seasons["kind"] == "region") & (seasons["harvests"] > 0), "unit"])
    if fields.empty or regions.empty:
        return fields
    with workspace.transaction() as connection:
        inside = enclosing_regions(connection, units.loc[regions, "id"].tolist())
    below = nearest_ancestors(units["parent"], regions).dropna()
    return fields[~among(fields["unit"], inside.index.union(below.index))]

"""One unit's season, gathered for its page and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from db.engine.connection import Connection, past_farm_limit
from db.loaders.calendars import load_calendars
from db.loaders.curves import read_with_unnamed_years
from db.queries.alerts.review import mutes_over
from db.queries.forecasts import status
from db.queries.forecasts.forecast_changes import forecast_changes
from db.queries.forecasts.official import published_beside
from db.queries.forecasts.status import proposals_of
from db.queries.inputs.reading import read_weather
from db.queries.inputs.units import read_crop_records, read_events, read_units
from db.queries.web import history
from db.queries.web import map as web_map
from db.queries.web import unit as web_unit
from db.queries.web.history import AsKnown
from yieldops.alerts.canopy_drift import season_curves
from yieldops.alerts.findings import Finding, Reading, findings
from yieldops.alerts.rules.canopy_peers import NEIGHBOURS
from yieldops.common.names import among
from yieldops.common.proposal_words import proposal_text
from yieldops.config.settings import Config
from yieldops.season.crops import crop_label
from yieldops.season.descent import is_active
from yieldops.season.events import in_seasons, with_replanting
from yieldops.season.forecast_change import change_text
from yieldops.season.growth.soil_water import soil_water
from yieldops.season.inputs import Inputs
from yieldops.season.official_text import official_sentence
from yieldops.season.quantities import YieldUnit
from yieldops.season.radar.seasons import with_radar_apart
from yieldops.season.recognition import with_fitting_years
from yieldops.season.rotation import resolve_seasons, with_irrigation
from yieldops.season.weather.stations import with_stations
from yieldops.web import charts
from yieldops.web.field_picture import FieldPicture, field_picture
from yieldops.web.map_snapshot import REVISED_FROM_KG_HA, Selection
from yieldops.web.plots import Plot

DRIVERS_SHOWN, PROPOSALS_SHOWN = 6, 3
YEAR = timedelta(days=365)


@dataclass(frozen=True)
class SoilWaterCard:
    plot: Plot | None
    """None for an irrigated field."""
    summary: str


@dataclass
class UnitPage:
    unit: Any
    seasons: Sequence[Any]
    season: Any = None
    day: date | None = None
    """Nothing known after the run of this day is shown."""
    known: AsKnown | None = None
    season_status: Any = None
    forecasts: Sequence[Any] = ()
    drivers: list[tuple[str, float]] = field(default_factory=list)
    driver_parts: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    """By driver, its features and their effects in kg/ha."""
    why_changed: str = ""
    official_sentence: str = ""
    lineage: Any = None
    is_revised: bool = False
    """Whether a later run changed the forecast that is shown."""
    revision: Any = None
    """What it became, unless it was withdrawn."""
    alerts: Sequence[Any] = ()
    """Those opened by the day, as they stand now."""
    findings: Sequence[Finding] = ()
    """Those that were open on the day."""
    mutes: Sequence[Any] = ()
    events: Sequence[Any] = ()
    records: Sequence[Any] = ()
    """The user's crop records of the season, such as its variety."""
    proposals: Sequence[str] = ()
    relatives: Any = None
    forecast_plot: Plot | None = None
    history: Plot | None = None
    canopy: Plot | None = None
    weather: dict[str, Plot] = field(default_factory=dict)
    soil_water: SoilWaterCard | None = None
    picture: FieldPicture | None = None

    @property
    def is_past(self) -> bool:
        return self.known is not None and not self.known.is_latest

    def known_then(self, events: Sequence[Any]) -> Sequence[Any]:
        """The latest page has all events and notes, and an earlier one those of the year up to its day."""
        if self.day is None or (not self.is_past and self.season == self.seasons[0]):
            return events
        return [row for row in events if self.day - YEAR < row.date and row.known_on <= self.day]


def load_curves(connection: Connection, config: Config, unit: Any, choice: Selection) -> UnitPage:
    """The curves alone, for a page that has the rest."""
    page = _page_for_season(connection, unit, choice)
    if page.day:
        _add_curves(connection, config, page, page.day)
    return page


def _page_for_season(connection: Connection, unit: Any, choice: Selection) -> UnitPage:
    """An empty page with its season and day set, if any season fits the selection."""
    as_it_stood = bool(choice.week and choice.crop and not choice.revised)
    page = UnitPage(unit, web_unit.seasons(connection, unit.id, corrected=as_it_stood))
    page.season = season = next((row for row in page.seasons if _is_chosen(row, choice)), None)
    if season is None:
        return page
    page.known = AsKnown(season.year, season.last_day, is_latest=True)
    if choice.week:
        days = [row.day for row in history.checked_days(connection) if row.year == season.year]
        then = history.as_it_stood(connection, season.year, history.day_shown(days, choice.week))
        then = then.revised() if choice.revised else then
        if then.day < season.last_day or then.has_later_runs:
            page.known = then
    page.day = min(page.known.day, season.last_day)
    return page


def load_unit_page(
    connection: Connection, config: Config, unit: Any, choice: Selection, *, curves: bool
) -> UnitPage:
    """Everything on a unit's page. The canopy and weather `curves` take most of the time."""
    page = _page_for_season(connection, unit, choice)
    season, day, statuses = page.season, page.day, status.unit_season_status(connection, unit.id)
    page.relatives = status.relatives(connection, unit.id)
    page.events = page.known_then(status.events_within(connection, unit.id))
    proposals = proposals_of(connection, unit.id, choice.year) if choice.week is None else ()
    page.proposals = [
        proposal_text(row, crop_label(row.crop, row.season)) for row in proposals[:PROPOSALS_SHOWN]
    ]
    if day is None or page.known is None:
        page.season_status = next((row for row in statuses if row.crop is None), None)
        return page
    # The latest status has more columns than the history keeps, so it comes first.
    candidates = [
        *(() if page.is_past else statuses),
        *web_unit.past_season_status(connection, unit.id, page.known._replace(day=day)),
    ]
    page.season_status = max(_of_season(candidates, season), key=lambda row: row.as_of, default=None)
    page.records = _of_season(status.unit_seasons(connection, unit.id, season.year), season)
    _add_forecasts(connection, page, page.known, config.yield_unit(season.crop))
    _add_alerts(connection, page, page.known)
    if curves:
        _add_curves(connection, config, page, day)
    if stored := web_unit.newest_map(connection, unit.id, season, day):
        page.picture = field_picture(stored, web_unit.zones(connection, stored.id))
    return page


def _is_chosen(season: Any, choice: Selection) -> bool:
    labels = (None, season.crop, crop_label(season.crop, season.season))
    return choice.year in (None, season.year) and choice.crop in labels


def _of_season(rows: Sequence[Any], season: Any) -> list[Any]:
    return [
        row for row in rows if (row.year, row.crop, row.season) == (season.year, season.crop, season.season)
    ]


def _add_forecasts(connection: Connection, page: UnitPage, known: AsKnown, shown: YieldUnit) -> None:
    current = _of_season(status.unit_forecasts(connection, page.unit.id, known.year), page.season)
    page.forecasts = current = [row for row in current if row.as_of <= known.day]
    if known.run_id:
        page.forecasts = _of_season(web_unit.forecasts_then(connection, page.unit.id, known), page.season)
    if page.forecasts:
        _explain_last_forecast(connection, page, known.day, shown)
    if [row.forecast_id for row in page.forecasts] != [row.forecast_id for row in current]:
        page.why_changed = ""  # It would compare with a later revision.
        page.revision = current[-1] if current else None
        page.is_revised = (
            not (current and page.forecasts)
            or abs(current[-1].forecast_kg_ha - page.forecasts[-1].forecast_kg_ha) > REVISED_FROM_KG_HA
        )


def _add_alerts(connection: Connection, page: UnitPage, known: AsKnown) -> None:
    unit, season, now = page.unit, page.season, page.season_status
    alerts = _of_season(web_unit.alerts(connection, unit.key), season)
    page.alerts = [row for row in alerts if row.opened_on <= known.day]
    if not page.is_past:
        page.mutes = mutes_over(connection, [unit.id], known.day)
    last = page.forecasts[-1] if page.forecasts else None
    lowering = [words for words, kg_ha in page.drivers if kg_ha < 0]
    reading = Reading(
        unit.kind,
        season.crop,
        season.season,
        last.vs_trend_pct if last and last.basis != "baseline" else None,
        *((now.canopy, now.canopy_shortfall, now.alert_shortfall) if now else ()),
    )
    open_then = web_map.open_alerts(connection, known, [unit.id])
    page.findings = findings(reading, open_then, next(iter(lowering), None))


def _explain_last_forecast(connection: Connection, page: UnitPage, day: date, shown: YieldUnit) -> None:
    last = page.forecasts[-1]
    effects = [(row.driver, row.effect_kg_ha) for row in status.drivers(connection, last.forecast_id)]
    details = status.driver_details(connection, last.forecast_id)
    for row in details:
        if float(shown.number(row.effect_kg_ha)):
            page.driver_parts.setdefault(row.driver, []).append((row.feature, row.effect_kg_ha))
    # Drivers that have parts are causes, of which there are few.
    if not details and len(effects) > DRIVERS_SHOWN + 1:
        effects[DRIVERS_SHOWN:] = [("everything else", sum(kg_ha for _, kg_ha in effects[DRIVERS_SHOWN:]))]
    page.drivers = [(words, kg_ha) for words, kg_ha in effects if float(shown.number(kg_ha))]
    page.why_changed = change_text(forecast_changes(connection, [last.forecast_id])[last.forecast_id], shown)
    page.official_sentence = official_sentence(published_beside(connection, last), shown)
    page.lineage = web_unit.lineage(connection, last.forecast_id)
    page.forecast_plot = charts.forecast_by_week(page.forecasts, shown)
    harvests = web_unit.harvests(connection, page.unit.id, last.crop, last.season, day)
    page.history = charts.harvest_history(harvests, last, shown)


def _add_curves(connection: Connection, config: Config, page: UnitPage, day: date) -> None:
    """The neighbours may be other farms' fields, of which the charts show only a median of five or more."""
    with past_farm_limit(connection):
        _draw_curves(connection, config, page, day)


def _draw_curves(connection: Connection, config: Config, page: UnitPage, day: date) -> None:
    """From the unit and its neighbours alone, which gives the curves that the whole group would."""
    unit, season = page.unit, page.season
    observed = web_unit.is_observed(connection, unit.id)
    placed = observed and unit.latitude is not None
    ids = [unit.id, *(web_unit.nearest_growers(connection, unit, season, 2 * NEIGHBOURS) if placed else ())]
    units = read_units(connection, ids)
    grown = pd.DataFrame({"unit": [unit.key], "crop": season.crop, "season": season.season})
    calendar = load_calendars(connection, config, day, [unit.id], or_next=True).of(grown, units).iloc[0]
    if calendar is None or calendar.year_of(day) != season.year:
        return
    if unit.kind == "field" or units["grid_id"].notna().any():  # A field's soil water needs every column.
        weather = with_stations(read_weather(connection, units, day), day)
    else:
        weather = web_unit.read_heat_and_rain(connection, units, day)
    own_weather = weather[weather["cell"] == units.at[unit.key, "cell"]]
    page.weather = charts.weather_plots(own_weather, calendar, day, config.units)
    if not observed and unit.kind != "field":
        return
    seasons = with_irrigation(resolve_seasons(read_crop_records(connection, ids), units["kind"], day), units)
    named = seasons
    own_past = (seasons["unit"] == unit.key) & (seasons["year"] < season.year)
    alike = (seasons["crop"] == season.crop) & (seasons["season"] == season.season)
    seasons = seasons[alike & (own_past | (seasons["year"] == season.year))]
    seasons = seasons[
        among(seasons["unit"], units.index[is_active(units, day)]) | (seasons["unit"] == unit.key)
    ]
    seasons = with_replanting(seasons, in_seasons(read_events(connection, ids), calendar, day))
    units = units.assign(irrigated=seasons.groupby("unit")["irrigated"].last())
    crop, unused = config.crops[season.crop], pd.DataFrame()
    observations, fitting = read_with_unnamed_years(connection, units, seasons, named, crop, calendar, day)
    seasons = with_fitting_years(seasons, fitting, season.year, day)
    inputs = with_radar_apart(Inputs(crop, calendar, units, seasons, unused, observations, weather, unused))
    if observed:
        page.canopy = charts.canopy_curve(season_curves(inputs, day, [unit.key]))
    if unit.kind == "field":
        page.soil_water = _soil_water_card(config, replace(inputs, weather=own_weather), unit.key, day)


def _soil_water_card(config: Config, inputs: Inputs, key: str, day: date) -> SoilWaterCard | None:
    """For one field of `inputs`."""
    units = inputs.units.loc[[key]]
    own = replace(
        inputs,
        units=units,
        seasons=inputs.seasons[inputs.seasons["unit"] == key],
        observations=inputs.observations[inputs.observations["unit"] == key],
        features=pd.DataFrame(columns=["unit", "year", "known_on"]).astype({"known_on": "datetime64[us]"}),
    )
    known = units.reindex(columns=["irrigated", "soil_water_mm"]).iloc[0]
    if inputs.crop.flooded if pd.isna(known["irrigated"]) else known["irrigated"]:
        return SoilWaterCard(None, "This field is irrigated, so it is taken never to be short of water.")
    water = soil_water(own, day)
    if water.empty:
        return None
    last, last_day = water.iloc[-1] / water["capacity_mm"].iloc[-1], water.index[-1]
    summary = (
        f"{last['available_mm']:.0%} full on {last_day.day} {last_day:%b}; "
        f"the crop is stressed below {last['stress_below_mm']:.0%}. It is calculated, not measured."
    )
    if pd.isna(known["soil_water_mm"]):
        summary += " This field's soil is not known, so the default is used: a loam."
    return SoilWaterCard(charts.soil_water_plot(water, config.units), summary)

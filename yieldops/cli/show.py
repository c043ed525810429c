"""`yieldops show`."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yieldops.cli.output import echo, show_table
from yieldops.common.forecast_words import (
    OTHER_CALENDAR,
    basis_sentence,
    finishes,
    usual_yield,
    weather_sentence,
)
from yieldops.common.proposal_words import proposal_text
from yieldops.season.event_text import event_text
from yieldops.season.radar.names import ESTIMATE, ESTIMATE_SD, VH, VV, is_radar

if TYPE_CHECKING:
    from db.engine.connection import Connection, Row
    from yieldops.alerts.unit_words import UncountedDamage
    from yieldops.config.settings import Config
    from yieldops.season.quantities import YieldUnit

DRIVERS_SHOWN = 5
OBSERVATIONS_SHOWN = 6
EVENTS_SHOWN = 20


def show(
    unit: Annotated[str, typer.Argument(help="A unit's id or name.")],
    year: Annotated[
        int | None, typer.Option(min=1900, max=2200, help="By default, the latest forecast.")
    ] = None,
    soil_water: Annotated[
        bool, typer.Option("--soil-water", help="Also calculate a field's soil water.")
    ] = False,
    seasons: Annotated[
        bool, typer.Option("--seasons", help="Also list the seasons that a field's curve shows.")
    ] = False,
) -> None:
    """Show one unit's season: alerts, stage, canopy, forecasts and why, or a farm's or region's total."""
    from db.queries.forecasts import status as queries
    from db.queries.forecasts.totals import has_members
    from db.queries.records.unit_lookup import resolve_unit
    from db.queries.web.unit import alerts as alerts_of
    from db.services.totals import refresh_totals
    from db.workspace import Workspace
    from yieldops.alerts.unit_words import is_under_water, uncounted_damage
    from yieldops.cli.show_totals import show_totals

    workspace = Workspace()
    with workspace.transaction() as connection:
        found = resolve_unit(connection, unit)
        gathers = has_members(connection, found.id)
    if gathers:
        refresh_totals(workspace, year=year)
    with workspace.transaction() as connection:
        echo(_heading(found, workspace.config))
        _show_active_dates(found, queries.relatives(connection, found.id))
        for record in queries.unit_seasons(connection, found.id, year):
            _show_crop_record(record, workspace.config)
        _show_proposals(connection, found.id, year)
        if seasons:
            _show_recognised(connection, found.id, workspace.today())
        alerts, all_events = alerts_of(connection, found.key), queries.events_within(connection, found.id)
        _show_open_alerts([row for row in alerts if year in (None, row.year)], workspace.config)
        for status in queries.unit_season_status(connection, found.id):
            own = [row for row in alerts if (row.crop, row.season) == (status.crop, status.season)]
            _show_season_status(status, workspace.config, under_water=is_under_water(own))
        forecasts = queries.unit_forecasts(connection, found.id, year)
        for _, weeks in groupby(forecasts, lambda row: (row.crop, row.season)):
            season = list(weeks)
            damage = uncounted_damage(season[-1], alerts, all_events)
            _show_forecasts(connection, season, workspace.config, damage)
            if soil_water:
                _show_soil_water(connection, season[-1], workspace.config)
        if gathers:
            show_totals(connection, found.id, year, workspace.config)
        if events := [row for row in all_events if year in (None, row.date.year)]:
            echo("\nEvents")
            for row in events[-EVENTS_SHOWN:]:
                whose = "" if row.unit == found.key else f" ({row.unit})"
                echo(f"  {row.date}{whose}  {event_text(row.event, row.damage_pct, row.note)}")
        if observations := queries.last_observations(connection, found.key, OBSERVATIONS_SHOWN):
            echo()
            show_table(
                ["Seen", "Sensor", "Clear", "Pixels", "NDVI", "Note"], map(_observation_row, observations)
            )
            if estimate := queries.last_estimate(connection, found.key, observations[0].date):
                echo(_estimate_sentence(estimate))


def _heading(unit: "Row[Any]", config: "Config") -> str:
    from yieldops.season.quantities import HA_PER_ACRE

    parts = [f"{unit.name} ({unit.key})" if unit.name not in (None, unit.key) else unit.key]
    farm = f" of {unit.farm}" if unit.farm else ""
    parts.append(unit.kind + farm + (f" in {unit.parent}" if unit.parent not in (None, unit.farm) else ""))
    if unit.area_ha:
        parts.append(
            f"{unit.area_ha / HA_PER_ACRE:,.1f} ac" if config.units == "us" else f"{unit.area_ha:,.1f} ha"
        )
    return ", ".join(parts) + (" (SIMULATED data)" if config.simulated else "")


def _show_active_dates(unit: "Row[Any]", relatives: "Row[Any]") -> None:
    if unit.active_from:
        history = f", with the history of {', '.join(relatives.ancestors)}" if relatives.ancestors else ""
        echo(f"Active from {unit.active_from}{history}")
    if unit.retired_on:
        followed = f", and followed by {', '.join(relatives.successors)}" if relatives.successors else ""
        echo(f"Retired on {unit.retired_on}{followed}")


def _show_crop_record(row: "Row[Any]", config: "Config") -> None:
    from yieldops.season.crops import crop_label

    parts = [f"{crop_label(row.crop, row.season)} {row.year}", row.variety and f"variety {row.variety}"]
    parts.append(row.practice or {True: "irrigated", False: "dryland"}.get(row.irrigated))
    if row.source:
        shown = config.yield_unit(row.crop)
        parts.append(f"harvested {shown.text(row.yield_kg_ha)} ({row.source})")
    echo(f"On record: {', '.join(filter(None, parts))}")


def _show_proposals(connection: "Connection", unit_id: int, year: int | None) -> None:
    from db.queries.forecasts.status import proposals_of
    from yieldops.season.crops import crop_label

    for row in proposals_of(connection, unit_id, year):
        echo(f"{proposal_text(row, crop_label(row.crop, row.season))}; see `yieldops proposals`")


def _show_recognised(connection: "Connection", unit_id: int, day: date) -> None:
    from db.loaders.curves import load_recognised
    from db.queries.inputs.units import read_units

    found = load_recognised(connection, read_units(connection, [unit_id]), day)
    if found.empty:
        return echo("\nIts curve shows no season yet.")
    dates = (found[name].dt.strftime("%Y-%m-%d").fillna("") for name in ("sown_on", "harvested_on"))
    echo()
    show_table(
        ["Year", "The curve shows", "Sown about", "Harvested about"],
        zip(map(str, found["year"]), found["pattern"], *dates, strict=True),
    )


def _show_open_alerts(alerts: Sequence["Row[Any]"], config: "Config") -> None:
    from yieldops.alerts.unit_words import reading

    if is_open := [row for row in alerts if row.state == "open"]:
        echo("\nOpen alerts")
    for row in is_open:
        note = {"normal": "; recovering", "unknown": "; not judged at the last check"}.get(row.verdict, "")
        found = reading(row, config.yield_unit(row.crop))
        echo(f"  {row.severity.capitalize()}: {found} (opened {row.opened_on}{note})")


def _show_season_status(row: "Row[Any]", config: "Config", *, under_water: bool) -> None:
    from yieldops.alerts.messages.wording import Wording
    from yieldops.season.crops import crop_label

    crop = f"{crop_label(row.crop, row.season)} {row.year}" if row.crop else "crop unknown"
    echo(f"\nAs of {row.as_of}: {crop}" + (" (assumed)" if row.crop_source == "assumed" else ""))
    if row.calendar:
        echo(f"  Calendar: {row.calendar} (source: {row.calendar_source})\n    {OTHER_CALENDAR}")
    if row.sown_on:
        echo(f"  Sown: {row.sown_on} ({row.sowing_source})")
    if row.stage:
        heat = Wording(config.crops, config.units, {}).degree_days
        echo(f"  Stage: {row.stage}" + (f", {heat(row.degree_days)}" if row.degree_days else ""))
    seen = f"; last clear view {row.last_clear_on}" if row.last_clear_on else ""
    canopy = row.canopy + (f" ({row.canopy_reason})" if row.canopy_reason else "")
    echo(f"  Canopy: {'under water, by radar' if under_water else canopy}{seen}")
    if row.why_no_forecast:
        echo(f"  No yield number: {row.why_no_forecast}.")


def _show_forecasts(
    connection: "Connection", season: list["Row[Any]"], config: "Config", damage: "UncountedDamage | None"
) -> None:
    from db.queries.forecasts.forecast_changes import forecast_changes
    from db.queries.forecasts.official import published_beside
    from db.queries.forecasts.status import forecast_scores
    from yieldops.season.crops import crop_label
    from yieldops.season.forecast_change import change_text
    from yieldops.season.official_text import official_sentence

    last = season[-1]
    shown, usual = config.yield_unit(last.crop), usual_yield(last.kind)
    echo(f"\nForecasts of {crop_label(last.crop, last.season)} {last.year}, {shown.label}")
    show_table(
        [
            "As of",
            "Forecast",
            "80% interval",
            usual.capitalize(),
            f"Against {usual}",
            f"Chance below {usual}",
            "Confidence",
            "Id",
        ],
        [
            (
                row.as_of,
                shown.number(row.forecast_kg_ha),
                f"{shown.number(row.low_kg_ha)}–{shown.number(row.high_kg_ha)}",
                shown.number(row.trend_kg_ha),
                "baseline" if row.basis == "baseline" else f"{row.vs_trend_pct or 0:+.0f}%",
                f"{row.p_below_trend:.0%}",
                row.confidence,
                row.forecast_id,
            )
            for row in season
        ],
    )
    if damage:
        echo(damage.warning)
        echo(f"  yieldops events add {quote(season[-1].unit)} {damage.event} --damage PERCENT")
    echo(change_text(forecast_changes(connection, [last.forecast_id])[last.forecast_id], shown))
    if official := official_sentence(published_beside(connection, last), shown):
        echo(official)
    echo(f"Basis: {last.basis}, {last.validation}" + (f"; {last.caveats}" if last.caveats else ""))
    if sentence := basis_sentence(last.kind, last.basis):
        echo(sentence)
    if last.rests_on:
        echo(f"Rests on: {last.rests_on}\nWhat would narrow it most: {last.narrowed_by}")
    if endings := finishes(last, shown.number):
        amounts = ", ".join(f"{name} {amount}" for name, amount in endings.items())
        echo(f"Finish: {amounts} {shown.label}. {weather_sentence(last.weather_share)}")
    scores = forecast_scores(connection, last.forecast_id)
    if scores.rmse_kg_ha is not None:
        echo(
            f"Model {scores.model_id} ({scores.learner}) on {scores.validation_seasons} unseen seasons: "
            f"RMSE {shown.text(scores.rmse_kg_ha)}, {scores.coverage:.0%} of harvests inside the interval"
        )
    _show_drivers(connection, last.forecast_id, shown)


def _show_drivers(connection: "Connection", forecast_id: int, shown: "YieldUnit") -> None:
    """A region's largest drivers, or all of a field's with their parts beneath."""
    from db.queries.forecasts.status import driver_details, drivers

    details = driver_details(connection, forecast_id)
    parts = [row for row in details if float(shown.number(row.effect_kg_ha))]
    for row in drivers(connection, forecast_id)[: None if details else DRIVERS_SHOWN]:
        if float(shown.number(row.effect_kg_ha)):
            echo(f"  {shown.text(row.effect_kg_ha, signed=True):>12}  {row.driver}")
            for part in parts:
                if part.driver == row.driver:
                    echo(f"{shown.number(part.effect_kg_ha, signed=True):>23}  {part.feature}")


def _show_soil_water(connection: "Connection", forecast: "Row[Any]", config: "Config") -> None:
    from db.queries.web.unit import find_unit
    from yieldops.season.crops import crop_label
    from yieldops.web.map_snapshot import Selection
    from yieldops.web.unit_page import load_curves

    choice = Selection(year=forecast.year, crop=crop_label(forecast.crop, forecast.season))
    soil = load_curves(connection, config, find_unit(connection, forecast.unit), choice).soil_water
    echo(f"Soil water: {soil.summary if soil else 'it needs a field with weather of this season.'}")


def _estimate_sentence(row: "Row[Any]") -> str:
    from yieldops.season.radar.seasons import RANGE_DEVIATIONS

    ndvi, margin = row.series[ESTIMATE], RANGE_DEVIATIONS * row.series[ESTIMATE_SD]
    return (
        f"Not seen, but estimated from radar: NDVI {ndvi:.2f} on {row.date} "
        f"(80% range {ndvi - margin:.2f} to {min(ndvi + margin, 1):.2f})"
    )


def _observation_row(row: "Row[Any]") -> tuple[object, ...]:
    if is_radar(row.sensor):
        series, labels = row.series or {}, {VV: "VV", VH: "VH"}
        echoes = [f"{label} {series[name]:.1f} dB" for name, label in labels.items() if series.get(name)]
        return row.date, row.sensor, None, row.pixels, None, ", ".join(["radar", *echoes])
    clear = None if row.clear_fraction is None else f"{row.clear_fraction:.0%}"
    ndvi = None if row.ndvi is None else f"{row.ndvi:.2f}"
    # A row with no NDVI, such as a weekly report on a state, would otherwise say nothing.
    others = "" if ndvi else ", ".join(f"{name} {value:g}" for name, value in (row.series or {}).items())
    return row.date, row.sensor, clear, row.pixels, ndvi, row.note or others

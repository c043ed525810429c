"""The detailed entries of a digest: one card for a unit, or for a widespread event."""

from typing import Any

import pandas as pd

from yieldops.alerts.evidence import DRIVERS
from yieldops.alerts.messages.message import Card, Chart
from yieldops.alerts.messages.wording import RULE_WORDS, Wording, day, departure, one_line
from yieldops.alerts.places import EVERYWHERE, Places
from yieldops.alerts.recipients import SEVERITIES, Severity
from yieldops.common.forecast_words import usual_yield
from yieldops.common.plurals import count
from yieldops.season.crops import crop_label
from yieldops.season.radar.names import RADAR_SERIES

PARTS_NAMED = 5


def worst(severities: pd.Series) -> Severity:
    return SEVERITIES[pd.Index(SEVERITIES).get_indexer(severities).max()]


def unit_card(alerts: pd.DataFrame, places: Places, wording: Wording) -> Card:
    """The card of one unit's alerts. The first row gives its lead sentence."""
    rows = list(alerts.itertuples())
    first: Any = rows[0]
    where = [crop_label(first.crop, first.season), one_line(places.name(first.parent))]
    if pd.notna(first.area_ha):
        where.append(wording.area(first.area_ha))
    by_rule: dict[Any, Any] = {row.rule: row for row in rows}
    forecast, canopy = by_rule.get("yield"), by_rule.get("canopy")
    main = first if first.rule == "flood" else forecast or canopy
    compared: Any = next((row for row in rows if row.is_furthest), first)
    facts = [(RULE_WORDS[row.rule].capitalize(), wording.change(row)) for row in rows[1:]]
    if forecast and pd.notna(forecast.at_risk_kg):
        facts.append(("At risk", f"About {wording.production(first.crop, forecast.at_risk_kg)}."))
    facts += [
        ("Next step", wording.next_step(alerts[alerts["rule"] == "flood"])),
        ("Why", wording.drivers(first.crop, forecast.drivers) if forecast else ""),
        ("What changed", wording.why_changed(forecast)),
        ("On record", wording.events(first.events)),
        ("Nearby", wording.neighbours(compared, named=compared is not first)),
        ("Where", wording.weakest_part(first)),
        ("Stage", f"{canopy.stage.capitalize()}." if canopy and pd.notna(canopy.stage) else ""),
        ("How sure", wording.confidence(main)),
        ("Last clear image", wording.last_seen(canopy or forecast or first)),
        ("Track record", wording.track_record(main)),
    ]
    charts = [_chart(row, wording) for row in rows if isinstance(row.curve, dict)]
    return Card(
        title=one_line(first.name),
        place=" · ".join(filter(None, [*where, *_open_since(alerts)])),
        severity=worst(alerts["severity"]),
        badge=("worse" if first.news == "worsened" else "new")
        + (" · stands out" if first.stands_out else ""),
        lead=wording.change(first),
        facts=[fact for fact in facts if fact[1]],
        charts=list({chart.title: chart for chart in charts}.values()),
        link=wording.link("unit", id=first.unit),
    )


def event_title(place: str, alerts: pd.DataFrame, watched: int, places: Places) -> tuple[str, str]:
    """Where an event is, and how many it covers."""
    first = alerts.iloc[0]
    kind = count(watched, f"{crop_label(first['crop'], first['season'])} {first['kind']}")
    where = "Widespread" if place == EVERYWHERE else f"Across {one_line(places.name(place))}"
    return where, f"{alerts['unit'].nunique():,} of {kind}"


def event_card(
    place: str, alerts: pd.DataFrame, watched: pd.Series, places: Places, wording: Wording
) -> Card:
    """Every open alert of one widespread event. `watched` counts that crop's units by parent."""
    totals = places.totals(watched)
    where, how_many = event_title(place, alerts, totals[place], places)
    forecasts, canopies, floods = (alerts[alerts["rule"] == rule] for rule in ("yield", "canopy", "flood"))
    main = forecasts if 2 * len(forecasts) >= len(canopies) else canopies
    main = floods if len(floods) > len(main) else main
    typical: Any = next(main.sort_values("shortfall").iloc[[len(main) // 2]].itertuples())
    units = alerts.drop_duplicates("unit")
    seen = alerts[alerts["rule"] != "flood"].drop_duplicates("unit")
    sizes = [wording.area(units["area_ha"].sum())] if units["area_ha"].notna().all() else []
    confidence = wording.confidence(typical)
    why_changed = wording.why_changed(typical)
    facts = [
        ("Next step", wording.next_step(floods)),
        ("At risk", _event_risk(forecasts, wording)),
        ("Why", _event_drivers(forecasts, wording)),
        ("What changed", why_changed and f"For a typical one: {why_changed}"),
        ("Worst hit", _worst_parts(place, units, totals, places)),
        ("How sure", f"For a typical one: {confidence}" if main is forecasts else confidence),
        ("Last clear image", _event_last_seen(seen["last_clear_on"].dropna()) if len(seen) else ""),
        ("Track record", wording.track_record(typical)),
    ]
    charted = main[main["curve"].notna()]
    nearest = charted.iloc[(charted["shortfall"] - typical.shortfall).abs().argsort()[:1]]
    return Card(
        title=f"{where}: {how_many}",
        place=" · ".join([*sizes, _event_news(units), *_open_since(alerts)]),
        severity=typical.severity,
        badge="one event",
        lead=" ".join(
            _event_lead(rows, len(units), wording) for rows in (floods, forecasts, canopies) if len(rows)
        ),
        facts=[fact for fact in facts if fact[1]],
        charts=[_chart(row, wording, example=True) for row in nearest.itertuples()],
        link=wording.link("", farm=None if place == EVERYWHERE else place),
    )


def _open_since(alerts: pd.DataFrame) -> list[str]:
    opened = alerts["opened_on"].min()
    return [f"open since {day(opened)}"] if opened < alerts["checked_on"].max() else []


def _event_news(units: pd.DataFrame) -> str:
    counts = {"new": (units["news"] == "opened").sum(), "worse": (units["news"] == "worsened").sum()}
    return ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)


def _event_lead(alerts: pd.DataFrame, units: int, wording: Wording) -> str:
    first = alerts.iloc[0]
    size, worst_size = departure(alerts["shortfall"].median()), f"{alerts['shortfall'].max():.0%}"
    some = f" in {len(alerts):,} of them" if len(alerts) < units else ""
    if first["rule"] == "flood":
        return f"Radar shows standing water{some or ' in all of them'}."
    if first["rule"] == "canopy":
        by_radar = alerts["series"].isin(RADAR_SERIES).sum()
        estimated = f" For {by_radar:,} under cloud, this is estimated from radar." if by_radar else ""
        return f"Greenness{some} is typically {size} normal, at worst {worst_size}.{estimated}"
    loss = wording.unit(first["crop"]).text((alerts["value"] - alerts["expected"]).median(), signed=True)
    usual = usual_yield(first["kind"])
    return f"Yield forecasts{some} are typically {size} {usual} ({loss}), at worst {worst_size}."


def _event_risk(forecasts: pd.DataFrame, wording: Wording) -> str:
    known = forecasts["at_risk_kg"].dropna()
    if known.empty:
        return ""
    part = "" if len(known) == len(forecasts) else f" in the {len(known):,} whose area is known"
    return f"About {wording.production(forecasts['crop'].iloc[0], known.sum())}{part}."


def _event_drivers(forecasts: pd.DataFrame, wording: Wording) -> str:
    """The main drivers, averaged over all the forecasts."""
    if forecasts.empty:
        return ""
    effects = pd.DataFrame(forecasts["drivers"].explode().dropna().tolist(), columns=["words", "kg_ha"])
    # Water stress begins on another day in each field.
    causes = effects["words"].astype("str").str.replace(r"^(water stress) since .*", r"\1", regex=True)
    means = (effects.groupby(causes)["kg_ha"].sum() / len(forecasts)).sort_values().head(DRIVERS)
    return wording.drivers(forecasts["crop"].iloc[0], [(str(words), kg_ha) for words, kg_ha in means.items()])


def _worst_parts(place: str, units: pd.DataFrame, totals: dict[str, int], places: Places) -> str:
    """The places one level down with the most production at risk."""
    paths = {parent: places.path(parent) for parent in units["parent"].unique() if parent != place}
    part = units["parent"].map({parent: path[path.index(place) - 1] for parent, path in paths.items()})
    parts = units.groupby(part)["weight"].agg(["sum", "size"]).sort_values("sum", ascending=False)
    if len(parts) < 2:
        return ", ".join(map(one_line, units["name"].head(PARTS_NAMED))) + "."
    named = [
        f"{one_line(places.name(str(name)))} ({size:,} of {totals[str(name)]:,})"
        for name, size in parts["size"].head(PARTS_NAMED).items()
    ]
    return ", ".join(named) + (f" and {len(parts) - len(named):,} more." if len(parts) > len(named) else ".")


def _event_last_seen(days: pd.Series) -> str:
    if days.empty:
        return "None on record this season."
    return (
        f"{day(days.min())}." if days.nunique() == 1 else f"Between {day(days.min())} and {day(days.max())}."
    )


def _chart(alert: Any, wording: Wording, *, example: bool = False) -> Chart:
    unit = wording.unit(alert.crop)
    index = "ndvi" if alert.series in RADAR_SERIES else alert.series
    what = f"Yield forecast, {unit.label}" if alert.rule == "yield" else f"Greenness ({index.upper()})"
    return Chart(
        title=f"{what}, for {one_line(alert.name)} as an example" if example else what,
        rule=alert.rule,
        curve=alert.curve,
        scale=unit.kg_ha if alert.rule == "yield" else 1.0,
        normal_label=usual_yield(alert.kind).capitalize(),
    )

"""Canopy drift: is a unit less green than its own past seasons, or its neighbours, at the same stage?"""

from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from yieldops.alerts.rules.canopy_compare import RIPENING_AT, WATCH, closed_at, compare_latest
from yieldops.alerts.rules.canopy_peers import CanopyHistory, quantile
from yieldops.alerts.rules.canopy_radar import with_radar
from yieldops.alerts.rules.canopy_seasons import CanopySeason
from yieldops.season.as_of import as_dates
from yieldops.season.canopy.observations import GREENNESS_SERIES, Observations
from yieldops.season.canopy.smoothing import smooth
from yieldops.season.crops import Crop
from yieldops.season.inputs import Inputs
from yieldops.season.radar.names import ESTIMATE
from yieldops.season.radar.seasons import RANGE_DEVIATIONS

STALE_DAYS = 21
FINISHED_AT = RIPENING_AT + 0.1
"""Observations from just before ripening take some days to arrive."""

_NOT_COMPARED = {
    **dict.fromkeys(("day", "value", "expected", "shortfall", "neighbour_shortfall", "score"), np.nan),
    **dict.fromkeys(("use_past", "drift", "faded"), False),
}
_CURVE_COLUMNS = ["unit", "date", "value", "observed", "normal_low", "normal", "normal_high", "neighbours"]
_ESTIMATE_COLUMNS = ["estimate", "estimate_low", "estimate_high", "neighbours_estimate"]


def canopy_verdicts(inputs: Inputs, as_of: date) -> pd.DataFrame:
    """As `verdicts_of`, from what was known on `as_of`."""
    return verdicts_of(CanopyHistory(inputs, as_of))


def season_curves(inputs: Inputs, as_of: date, units: Iterable[str]) -> pd.DataFrame:
    """As `curves_of`, from what was known on `as_of`."""
    return curves_of(CanopyHistory(inputs, as_of), units)


def verdicts_of(canopies: CanopyHistory) -> pd.DataFrame:
    """A verdict for each unit of the season under way.

    `drift` opens an alert, `watch` only keeps one open, `normal` lets it recover, `finished` closes it
    and `unknown` leaves it as it is.
    """
    now, crop = canopies.now, canopies.crop
    series, last_clear = _series_of_units(now)
    latest = pd.DataFrame(_NOT_COMPARED, index=range(len(now.unit_rows)))
    for name in now.observations.keys() & set(series):
        rows = compare_latest(canopies, name)
        rows = rows[series[rows.index] == name]
        latest.loc[rows.index] = rows[list(_NOT_COMPARED)]

    verdict, reason = _decide(latest, now, crop, last_clear)
    compared = np.isin(verdict, ("drift", "watch", "normal"))
    table = {
        "verdict": verdict,
        **{
            name: np.where(compared, latest[name], np.nan)
            for name in ("shortfall", "value", "expected", "neighbour_shortfall")
        },
        "series": series,
        "reference": _choose(
            np.where(compared, latest["use_past"], 2), "neighbours", "own past seasons", None
        ),
        "last_clear_on": as_dates(last_clear),
        "stage": now.development.stages(crop, now.span),
        "sown_on": as_dates(now.development.sown),
        "sowing_source": now.development.source,
        "degree_days": now.development.degree_days,
        "reason": reason,
    }
    texts = dict.fromkeys(("verdict", "series", "reference", "stage", "sowing_source", "reason"), "str")
    return with_radar(pd.DataFrame(table, index=canopies.units).astype(texts), canopies, last_clear)


def _choose(choice: np.ndarray, *words: str | None) -> np.ndarray:
    return np.array(words, object)[choice]


def _series_of_units(season: CanopySeason) -> tuple[np.ndarray, np.ndarray]:
    """The most preferred greenness series that each unit has, and the day of its last clear observation."""
    series, last_clear = np.full(len(season.unit_rows), None), np.full(len(season.unit_rows), np.nan)
    for name in (each for each in reversed(GREENNESS_SERIES) if each in season.observations):
        last = season.observations[name].last_days(len(season.unit_rows))
        seen = np.isfinite(last)
        series[seen], last_clear[seen] = name, last[seen]
    return series, last_clear


def _decide(
    latest: pd.DataFrame, now: CanopySeason, crop: Crop, last_clear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's verdict and reason: the first case below that applies to it."""
    span, everyone = now.span, np.ones(len(now.unit_rows), bool)
    progress = now.progress(np.arange(len(now.unit_rows)), span.last)
    score, drift, past = latest["score"], latest["drift"], latest["use_past"]
    cases = (
        (now.harvested, "finished", "harvested"),
        (
            now.cut_green,
            "finished",
            "cut green, as for silage: if it was lost, record that as an event",
        ),
        (everyone & (span.cutoff > span.harvest), "finished", "past the usual harvest"),
        ((progress >= FINISHED_AT) | latest["faded"], "finished", "ripening, when greenness fades anyway"),
        (now.development.sown > span.last, "unknown", "not yet sown"),
        (np.isnan(last_clear), "unknown", "no clear view this season"),
        (last_clear < span.cutoff - STALE_DAYS, "unknown", "no clear view for three weeks"),
        (now.still_bare & (progress < closed_at(crop)), "unknown", "not green yet: sown late or not at all"),
        (progress < closed_at(crop), "unknown", "too early to judge: the canopy is still closing"),
        (latest["day"].isna(), "unknown", "no clear view between canopy closure and ripening"),
        (latest["day"] < span.cutoff - STALE_DAYS, "finished", "ripening, when greenness fades anyway"),
        (
            score.isna(),
            "unknown",
            "nothing to compare with: no past season, too few neighbours at this stage",
        ),
        (drift & past, "drift", "less green than in its past seasons at this stage"),
        (drift, "drift", "less green than its neighbours at this stage"),
        (score >= 1, "watch", "low in one view, which may be haze: waiting for the next"),
        (score >= WATCH, "watch", "a little less green than expected"),
        (everyone, "normal", "as green as expected at this stage"),
    )
    applies, verdicts, reasons = zip(*cases, strict=True)
    case = np.argmax(applies, axis=0)
    return _choose(case, *verdicts), _choose(case, *reasons)


def curves_of(canopies: CanopyHistory, units: Iterable[str]) -> pd.DataFrame:
    """For charts: these units' season so far, and what is usual at the same stage up to harvest.

    `observed` holds the clear observations and `value` the smooth curve through them. Where radar fills
    a gap, there are also `estimate`, `estimate_low`, `estimate_high` and `neighbours_estimate`.
    """
    now, names = canopies.now, canopies.units
    series, _ = _series_of_units(now)
    wanted = names.isin(list(units))
    tables = [
        _curves(canopies, name, np.flatnonzero(wanted & (series == name)))
        for name in now.observations.keys() & set(series[wanted])
    ]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=[*_CURVE_COLUMNS, "day"], dtype=float)
    if (estimates := _estimates(canopies, wanted)) is not None:
        table = (
            table.astype({"unit": int, "day": int})
            .set_index(["unit", "day"])
            .combine_first(estimates)
            .reset_index()
        )
    table = table.sort_values(["unit", "day"], ignore_index=True)
    table["unit"], table["date"] = names[table["unit"].astype(int)], as_dates(table["day"].to_numpy(float))
    return table[[*_CURVE_COLUMNS, *table.columns.intersection(_ESTIMATE_COLUMNS)]]


def _estimates(canopies: CanopyHistory, wanted: np.ndarray) -> pd.DataFrame | None:
    """By unit and day: radar's estimates with their 80% range, and the neighbours' estimated NDVI then."""
    estimates = canopies.now.estimates
    if estimates is None or not (rows := wanted[estimates.ndvi.unit]).any():
        return None
    own, margin, near = (
        estimates.ndvi.where(rows),
        RANGE_DEVIATIONS * estimates.sd[rows],
        canopies.neighbours(ESTIMATE),
    )
    progress = canopies.now.progress(own.unit, own.day)
    neighbours = np.where(progress > 0, near.median(own.unit, near.at_stage(own.unit, progress)), np.nan)
    values = (own.value, own.value - margin, (own.value + margin).clip(max=1), neighbours)
    table = pd.DataFrame(dict(zip(_ESTIMATE_COLUMNS, values, strict=True)), [own.unit, own.day], dtype=float)
    return table.rename_axis(["unit", "day"])


def _curves(canopies: CanopyHistory, series: str, units: np.ndarray) -> pd.DataFrame:
    now, span = canopies.now, canopies.now.span
    obs = now.observations[series]
    obs = obs.where(np.isin(obs.unit, units))
    own = Observations(np.searchsorted(units, obs.unit), obs.day, obs.value)
    curves = smooth(own, len(units), span.start, span.last, upper_envelope=True)

    observed = pd.Series(obs.value).groupby([obs.unit, obs.day]).mean()
    days = np.append(curves.days, np.arange(span.harvest, span.last, -4)[::-1])
    index = pd.MultiIndex.from_product([units, days]).union(observed.index)
    unit, day = (index.get_level_values(level).to_numpy() for level in (0, 1))
    row = np.searchsorted(units, unit)
    value = np.concatenate(
        [np.interp(day[row == at], curves.days, each) for at, each in enumerate(curves.values)]
    )
    value[day > own.last_days(len(units))[row]] = np.nan

    progress = now.progress(unit, day)
    growing = np.where(progress > 0, 1, np.nan)
    past, near = canopies.own_past(series).at_stage(unit, progress), canopies.neighbours(series)
    return pd.DataFrame(
        {
            "unit": unit,
            "day": day,
            "value": value,
            "observed": observed.reindex(index).to_numpy(float),
            "normal_low": quantile(past, 0.1) * growing,
            "normal": quantile(past, 0.5) * growing,
            "normal_high": quantile(past, 0.9) * growing,
            "neighbours": near.median(unit, near.at_stage(unit, progress))
            * np.where(np.isnan(value), np.nan, growing),
        }
    )

"""The flow's alert steps: check each group, then send one digest to each recipient."""

from collections import Counter

import pandas as pd

from db import alerts, notices
from db.connection import Connection
from db.outbox import read_places
from db.standing import update_standing
from tasks import outbox
from tasks.groups import Group, load_inputs
from tasks.run import Run, step
from yieldops.alerts.canopy_drift import curves_of, verdicts_of
from yieldops.alerts.canopy_peers import Canopies
from yieldops.alerts.evidence import (
    canopy_evidence,
    curves_by_unit,
    main_drivers,
    restated,
    touched_alerts,
    worth_charting,
    yield_evidence,
)
from yieldops.alerts.notices import RUN, SOURCE, UNSEEN, Notice, run_notices, stale_notices, unseen_notices
from yieldops.alerts.wording import day
from yieldops.alerts.yield_drift import yield_verdicts
from yieldops.names import among
from yieldops.plurals import count
from yieldops.season.crops import crop_label
from yieldops.season.inputs import Inputs

_STANDING = ["stage", "sown_on", "sowing_source", "degree_days", "last_clear_on"]
_CANOPY_STANDING = {"verdict": "canopy", "shortfall": "canopy_shortfall", "reason": "canopy_reason"}


@step
def raise_alerts(run: Run, group: Group) -> None:
    """Apply both rules to a group, after its forecasts. Alerts and their outbox rows are stored together."""
    year = group.calendar.year_of(run.as_of)
    if run.as_of > group.calendar.end(year) or group.growing(year).empty:
        return
    inputs = load_inputs(run.workspace, group, run.as_of)
    canopies = Canopies(inputs, run.as_of)
    canopy = verdicts_of(canopies)
    label = f"{crop_label(group.calendar.crop, group.calendar.season)} {group.kind}s"
    with run.transaction() as connection:
        standing = canopy[[*_STANDING, *_CANOPY_STANDING]].rename(columns=_CANOPY_STANDING)
        update_standing(connection, group.calendar, year, standing.assign(unit_id=group.units["id"]))
        parents = group.units["parent"].reindex(group.growing(year).index)
        clock = alerts.wind_clock(connection, group.calendar, group.kind, year, run.as_of, parents)
        if clock is None:
            run.done.append(
                f"Alerts for {label} were already checked after {day(run.as_of)} and are unchanged"
            )
            return
        events = _Check(connection, clock, group, inputs, year, run).apply(canopies, canopy)
        outbox.queue_news(connection, run.config, run.as_of, send=run.send)
    if events:
        told = ", ".join(f"{number:,} {event}" for event, number in events.most_common())
        run.done.append(f"Alerts for {label}: {told}")


@step
def send_alerts(run: Run) -> None:
    """The last step, also of a run that had problems: add the operators' notices, and send if asked to."""
    with run.transaction() as connection:
        alerts.close_past_seasons(connection, run.as_of, all_checked=not run.problems)
        if run.send and not notices.is_overtaken(connection, run.as_of):
            _note_silence(connection, run)
        outbox.queue_news(connection, run.config, run.as_of, send=run.send)
    if run.send:
        sent, failed = outbox.deliver(run.workspace, run.as_of)
        if sent:
            run.done.append(f"Sent {count(len(sent), 'digest')}: {', '.join(sent)}")
        run.problems += failed


def _note_silence(connection: Connection, run: Run) -> None:
    growing = notices.growing_fields(connection, run.as_of)
    notices.set_notices(connection, RUN, run_notices(run.problems), run.as_of)
    notices.set_notices(connection, SOURCE, _stale_sources(connection, run), run.as_of)
    unseen = unseen_notices(growing, read_places(connection), run.as_of)
    notices.set_notices(connection, UNSEEN, unseen, run.as_of)


def _stale_sources(connection: Connection, run: Run) -> list[Notice]:
    """Only sources that some growing unit depends on can be stale. A fallback is idle by design."""
    kinds, scenes = notices.growing_kinds(connection, run.as_of), notices.newest_scenes(connection, run.as_of)
    newest = {
        f"Imagery from {catalogue.sensor}": scenes.get(catalogue.sensor)
        for catalogue in run.config.imagery
        if kinds.intersection(catalogue.kinds) and catalogue.fallback_for is None
    }
    if run.config.weather and kinds and (weather := notices.fetched_weather(connection, run.as_of)).cells:
        newest["Weather"] = weather.newest
    return stale_notices(newest, run.as_of)


class _Check:
    """One day's check of one group, inside its transaction."""

    def __init__(
        self, connection: Connection, clock: int, group: Group, inputs: Inputs, year: int, run: Run
    ) -> None:
        self.connection, self.clock, self.inputs = connection, clock, inputs
        self.group, self.year, self.as_of = group, year, run.as_of
        self.inputs_complete = run.inputs_complete
        self.growing = group.growing(year)
        self.slot = (group.calendar, group.kind, year, run.as_of)

    def apply(self, canopies: Canopies, canopy: pd.DataFrame) -> Counter[str]:
        """Store both rules' alerts, and count their events."""
        forecasts = alerts.latest_forecasts(self.connection, *self.slot)
        units = self.group.units
        if self.group.kind == "region":  # Only part of a region's outline grows the crop.
            units = units.assign(area_ha=forecasts["area_ha"])
        forecasts = forecasts.join(canopy["last_clear_on"])
        return Counter(self._canopy(canopies, canopy, forecasts, units) + self._yield(forecasts, units))

    def _canopy(
        self, canopies: Canopies, verdicts: pd.DataFrame, forecasts: pd.DataFrame, units: pd.DataFrame
    ) -> list[str]:
        before = alerts.open_alerts(self.connection, self.clock, "canopy")
        if before.empty and not verdicts["verdict"].eq("drift").any():
            return []
        evidence = canopy_evidence(verdicts, forecasts["trend_kg_ha"], units, self.group.crop)
        touched = touched_alerts(before, evidence, self.growing.index, self.as_of)
        curves = curves_by_unit(curves_of(canopies, self._charted(before, touched)))
        return self._store("canopy", before, touched.assign(curve=curves, drivers=None))

    def _yield(self, forecasts: pd.DataFrame, units: pd.DataFrame) -> list[str]:
        before, verdicts = alerts.open_alerts(self.connection, self.clock, "yield"), yield_verdicts(forecasts)
        if before.empty and not verdicts["verdict"].eq("drift").any():
            return []
        standing = self._standing_crops()
        evidence = yield_evidence(forecasts, verdicts, units)
        # Reading one forecast on two days must not confirm a recovery.
        judged_on = forecasts["as_of"].max() if len(forecasts) else self.as_of
        touched = touched_alerts(before, evidence[among(evidence.index, standing)], standing, judged_on)
        ids = touched["forecast_id"].dropna().astype(int).tolist()
        drivers = main_drivers(alerts.contributions(self.connection, self.year, ids))
        courses = alerts.forecast_courses(self.connection, *self.slot, self._charted(before, touched))
        return self._store("yield", before, touched.assign(curve=curves_by_unit(courses), drivers=drivers))

    def _standing_crops(self) -> pd.Index:
        """The units that are not known to be harvested."""
        today, yields = pd.Timestamp(self.as_of), self.inputs.yields
        weighed = yields.loc[(yields["year"] == self.year) & (yields["known_on"] <= today), "unit"]
        return self.growing.index[~(self.growing["harvested_on"] <= today)].difference(weighed.unique())

    def _charted(self, before: pd.DataFrame, touched: pd.DataFrame) -> list[str]:
        # On a repeated run, today's news is already stored.
        announced = before.index[before["announced_on"] == pd.Timestamp(self.as_of)]
        return list(worth_charting(touched, self.group.units["parent"], announced))

    def _store(self, rule: str, before: pd.DataFrame, touched: pd.DataFrame) -> list[str]:
        touched = restated(touched, before, self.as_of)
        if not self.inputs_complete:  # Bad news cannot wait for a missing scene, but good news can.
            touched = touched[touched["event"].isin(["opened", "worsened"])]
        alerts.store_check(self.connection, self.clock, self.group.calendar, rule, self.as_of, touched)
        alerts.restate_events(self.connection, self.clock, self.as_of)
        return touched["event"].dropna().tolist()

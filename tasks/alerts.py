"""The flow's alert steps: check each group, then send one digest to each recipient."""

from datetime import date

import pandas as pd

from db import alerts, notices
from db.connection import Connection
from db.outbox import read_places
from db.standing import update_standing
from tasks import outbox
from tasks.groups import Group, load_inputs
from tasks.run import Run, step
from yieldops.alerts.canopy_drift import canopy_verdicts, season_curves
from yieldops.alerts.evidence import (
    canopy_evidence,
    curves_by_unit,
    main_drivers,
    worth_charting,
    yield_evidence,
)
from yieldops.alerts.lifecycle import advance
from yieldops.alerts.notices import RUN, SOURCE, UNSEEN, Notice, run_notices, stale_notices, unseen_notices
from yieldops.alerts.wording import count, day
from yieldops.alerts.yield_drift import yield_verdicts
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
    canopy = canopy_verdicts(inputs, run.as_of)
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
        events = _Check(connection, clock, group, inputs, year, run.as_of).apply(canopy)
        outbox.queue_news(connection, run.config, run.as_of, send=run.send)
    if len(events):
        told = ", ".join(f"{number:,} {event}" for event, number in events.value_counts().items())
        run.done.append(f"Alerts for {label}: {told}")


@step
def send_alerts(run: Run) -> None:
    """The last step, also of a run that had problems: add the operators' notices, and send if asked to."""
    with run.transaction() as connection:
        alerts.close_past_seasons(connection, run.as_of)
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
    """Only sources that some growing unit depends on can be stale."""
    kinds, scenes = notices.growing_kinds(connection, run.as_of), notices.newest_scenes(connection, run.as_of)
    newest = {
        f"Imagery from {catalogue.sensor}": scenes.get(catalogue.sensor)
        for catalogue in run.config.imagery
        if kinds.intersection(catalogue.kinds)
    }
    if run.config.weather and kinds:
        newest |= {"Weather": last for last in notices.newest_weather(connection, run.as_of)}
    return stale_notices(newest, run.as_of)


class _Check:
    """One day's check of one group, inside its transaction."""

    def __init__(
        self, connection: Connection, clock: int, group: Group, inputs: Inputs, year: int, as_of: date
    ) -> None:
        self.connection, self.clock, self.inputs = connection, clock, inputs
        self.group, self.year, self.as_of = group, year, as_of
        self.slot = (group.calendar, group.kind, year, as_of)

    def apply(self, canopy: pd.DataFrame) -> pd.Series:
        """Store both rules' alerts, and give their events."""
        forecasts = alerts.latest_forecasts(self.connection, *self.slot)
        units = self.group.units.assign(area_ha=self.group.units["area_ha"].fillna(forecasts["area_ha"]))
        greenness = canopy_evidence(canopy, forecasts["trend_kg_ha"], units, self.group.crop)
        return pd.concat([self._canopy(greenness), self._yield(forecasts, canopy["last_clear_on"], units)])

    def _canopy(self, evidence: pd.DataFrame) -> pd.Series:
        checked, charted = self._advance("canopy", evidence, self.as_of)
        curves = curves_by_unit(season_curves(self.inputs, self.as_of, charted)) if len(charted) else None
        return self._store("canopy", checked.assign(curve=curves, drivers=None))

    def _yield(self, forecasts: pd.DataFrame, last_clear_on: pd.Series, units: pd.DataFrame) -> pd.Series:
        evidence = yield_evidence(
            forecasts.assign(last_clear_on=last_clear_on), yield_verdicts(forecasts), units
        )
        evidence = evidence.reindex(evidence.index.union(self._harvested()))
        evidence.loc[self._harvested(), "verdict"] = "finished"
        # Reading one forecast on two days must not confirm a recovery.
        checked, charted = self._advance(
            "yield", evidence, forecasts["as_of"].max() if len(forecasts) else self.as_of
        )
        ids = checked["forecast_id"].dropna().astype(int).tolist()
        drivers = main_drivers(alerts.contributions(self.connection, self.year, ids))
        curves = curves_by_unit(alerts.forecast_courses(self.connection, *self.slot, list(charted)))
        return self._store("yield", checked.assign(curve=curves, drivers=drivers))

    def _harvested(self) -> pd.Index:
        today, yields = pd.Timestamp(self.as_of), self.inputs.yields
        growing = self.group.growing(self.year)
        weighed = yields.loc[(yields["year"] == self.year) & (yields["known_on"] <= today), "unit"]
        return growing.index[(growing["harvested_on"] <= today) | growing.index.isin(weighed)]

    def _advance(self, rule: str, evidence: pd.DataFrame, judged_on: date) -> tuple[pd.DataFrame, pd.Index]:
        """Every alert that this check touches, and the units whose chart is worth keeping."""
        before = alerts.open_alerts(self.connection, self.clock, rule)
        # A unit whose crop was corrected has left the group.
        left = before.index.difference(self.group.growing(self.year).index)
        evidence = evidence.reindex(evidence.index.union(before.index)).fillna({"verdict": "unknown"})
        evidence.loc[left, "verdict"] = "finished"
        after = advance(before, evidence, judged_on)
        ended = after.events["event"][~after.events.index.isin(after.open.index)]
        state = pd.concat([after.open.assign(state="open"), before.loc[ended.index].assign(state=ended)])
        checked = state.join(evidence).assign(event=after.events["event"]).rename_axis("unit")
        today = before.index[before["announced_on"] == pd.Timestamp(self.as_of)].union(after.events.index)
        judged = checked[(checked["state"] == "open") & checked["value"].notna()].sort_index()
        return checked, worth_charting(judged, self.group.units["parent"], today)

    def _store(self, rule: str, checked: pd.DataFrame) -> pd.Series:
        if len(checked):
            alerts.store_check(self.connection, self.clock, self.group.calendar, rule, self.as_of, checked)
        return checked["event"].dropna()

"""Check one group with every alert rule, and store its alerts."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date

import pandas as pd

from db.engine.connection import Connection
from db.loaders.canopies import GroupCanopies, Survey
from db.loaders.groups import load_shortage
from db.queries.alerts import recording as alerts
from db.queries.forecasts.runs import last_live_day
from db.queries.forecasts.season_status import update_season_status
from db.services import outbox
from tasks.run import Report, Run
from tasks.step import step
from yieldops.alerts import policy
from yieldops.alerts.evidence import (
    canopy_evidence,
    curves_by_unit,
    main_drivers,
    recheck_same_day,
    units_to_chart,
    updated_alerts,
    yield_evidence,
)
from yieldops.alerts.messages import wording
from yieldops.alerts.policy import WEEK
from yieldops.alerts.replay import history_is_sufficient, reconcile_alerts, replay
from yieldops.alerts.rules.yield_drift import yield_verdicts
from yieldops.common.names import among
from yieldops.season.groups import Group

_STATUS = ["stage", "sown_on", "sowing_source", "degree_days", "last_clear_on"]
_CANOPY_STATUS = {"verdict": "canopy", "shortfall": "canopy_shortfall", "reason": "canopy_reason"}


@step("check alerts for {group.title}, {group.kind}s")
def raise_alerts(run: Run, group: Group) -> Report[None]:
    """Apply the rules to a group, after its forecasts. Alerts and their outbox rows are stored together."""
    report, year = Report[None](), group.calendar.year_of(run.as_of)
    if run.as_of > group.calendar.end(year) or group.growing(year).empty:
        return report
    canopies = GroupCanopies(run.workspace, group)
    survey, lacking_inputs = canopies.survey(run.as_of), load_shortage(run.workspace, group, run.gaps).now
    label = f"{group.label} {group.kind}s"
    with run.transaction() as connection:
        status = survey.canopy[[*_STATUS, *_CANOPY_STATUS]].rename(columns=_CANOPY_STATUS)
        update_season_status(
            connection, group.calendar, year, run.as_of, status.assign(unit_id=group.units["id"])
        )
        units = group.units.loc[group.growing(year).index]
        complete = lacking_inputs.empty and not run.preliminary
        clock = alerts.advance_checked_date(
            connection, group.calendar, group.kind, year, run.as_of, units, complete=complete
        )
        if clock is None:
            report.done.append(
                f"Alerts for {label} were already checked after {wording.day(run.as_of)} and are unchanged"
            )
            return report
        alerts.drop_preliminary(connection, clock.id)
        events = AlertCheck(connection, clock, group, run, lacking_inputs, canopies, survey).apply()
        outbox.queue_news(connection, run.config, run.as_of, send=run.send)
        ends_on = group.calendar.end(year)
        has_ended = ends_on < (last_live_day(connection) or date.min)
    if events:
        counts = ", ".join(f"{number:,} {event}" for event, number in events.most_common())
        ended = f"; their season has since ended, on {wording.day(ends_on)}, so none is open now"
        report.done.append(f"Alerts for {label}: {counts}{ended * has_ended}")
    return report


def weeks_that_decide_alerts(run: Run, groups: dict[str, Group]) -> Iterator[date]:
    """The unchecked weeks to forecast, newest first, while some yield alert could still date from them.

    The caller forecasts each week before it asks for the next.
    """
    calendar = next(iter(groups.values())).calendar
    year, days = calendar.year_of(run.as_of), calendar.forecast_days(run.as_of)
    if not days or run.as_of > calendar.end(year):
        return
    with run.transaction() as connection:
        since = min(alerts.last_check(connection, calendar, kind, year) or date.min for kind in groups)
    week, later = days[-1], []
    while week - WEEK >= days[0] and week - WEEK > since:
        with run.transaction() as connection:
            verdicts = [
                yield_verdicts(_forecasts_of(connection, group, week), group.kind)
                for group in groups.values()
            ]
        later.append(pd.concat(verdicts)["verdict"])
        if history_is_sufficient(later):
            return
        yield (week := week - WEEK)


def _forecasts_of(connection: Connection, group: Group, week: date) -> pd.DataFrame:
    if week in group.unissued:
        return group.unissued[week]
    return alerts.latest_forecasts(connection, group.calendar, group.kind, group.calendar.year_of(week), week)


class AlertCheck:
    """One day's check. Weeks that no run checked are replayed first; after a correction, all are."""

    def __init__(
        self,
        connection: Connection,
        clock: alerts.Clock,
        group: Group,
        run: Run,
        lacking_inputs: pd.Index,
        canopies: GroupCanopies,
        survey: Survey,
    ) -> None:
        self.connection, self.clock, self.group, self.run = connection, clock, group, run
        self.canopies, self.survey = canopies, survey
        self.as_of, self.year = run.as_of, group.calendar.year_of(run.as_of)
        self.season = (group.calendar, group.kind, self.year)
        self.units, self.lacking_inputs = survey.units, lacking_inputs
        harvested = survey.canopy.index[survey.canopy["harvested"]]
        self.finished = policy.finished_units(group, harvested, survey.yields, run.as_of)
        self.in_field = group.growing(self.year).index.difference(self.finished)

    def apply(self) -> Counter[str]:
        """Store the rules' alerts, and count their events."""
        forecasts = alerts.latest_forecasts(self.connection, *self.season, self.as_of)
        if self.group.kind == "region":  # Only part of a region's outline grows the crop.
            self.units = self.units.assign(area_ha=forecasts["area_ha"])
        events = self._from_imagery("canopy", self.survey.canopy, forecasts)
        if self.survey.has_radar or len(alerts.open_alerts(self.connection, self.clock.id, "flood")):
            events += self._from_imagery("flood", self.canopies.verdicts("flood", self.as_of), forecasts)
        return Counter(events + self._yield(forecasts, self.survey.canopy["last_clear_on"]))

    def _from_imagery(self, rule: str, verdicts: pd.DataFrame, forecasts: pd.DataFrame) -> list[str]:
        """`verdicts` are today's."""

        def evidence_of(verdicts: pd.DataFrame) -> pd.DataFrame:
            return canopy_evidence(verdicts, forecasts["trend_kg_ha"], self.units, self.group.crop)

        def evidence_on(day: date) -> pd.DataFrame:
            return evidence_of(self.canopies.verdicts(rule, day))

        observed = verdicts["last_clear_on"].notna().any() or self.survey.has_radar
        missed = (
            policy.missed_canopy_days(self.group.calendar, self.clock.checked_on, self.as_of)
            if observed
            else []
        )
        before = alerts.open_alerts(self.connection, self.clock.id, rule)
        if policy.nothing_to_check(before, missed, verdicts):
            return []
        current = self._current_alerts(before, missed, evidence_on, evidence_of(verdicts), self.as_of)
        curves = curves_by_unit(self.canopies.curves(self._charted(before, current), self.as_of))
        return self._store(rule, current.assign(curve=curves, drivers=None))

    def _yield(self, forecasts: pd.DataFrame, last_clear_on: pd.Series) -> list[str]:
        def evidence_of(forecasts: pd.DataFrame) -> pd.DataFrame:
            return yield_evidence(
                forecasts.join(last_clear_on), yield_verdicts(forecasts, self.group.kind), self.units
            )

        def evidence_on(day: date) -> pd.DataFrame:
            return evidence_of(_forecasts_of(self.connection, self.group, day))

        # Reading one forecast on two days must not confirm a recovery, so a check is dated by its week.
        *earlier, judged_on = alerts.forecast_weeks(self.connection, *self.season, self.as_of) or [self.as_of]
        missed = policy.missed_forecast_weeks([*earlier, *self.group.unissued], self.clock.checked_on)
        before = alerts.open_alerts(self.connection, self.clock.id, "yield")
        if policy.nothing_to_check(before, missed, yield_verdicts(forecasts, self.group.kind)):
            return []
        current = self._current_alerts(before, missed, evidence_on, evidence_of(forecasts), judged_on)
        ids = current["forecast_id"].dropna().astype(int).tolist()
        drivers = main_drivers(alerts.contributions(self.connection, self.year, ids))
        courses = alerts.weekly_forecasts(
            self.connection, *self.season, self.as_of, self._charted(before, current)
        )
        return self._store("yield", current.assign(curve=curves_by_unit(courses), drivers=drivers))

    def _current_alerts(
        self,
        before: pd.DataFrame,
        missed: list[date],
        evidence_on: Callable[[date], pd.DataFrame],
        evidence: pd.DataFrame,
        day: date,
    ) -> pd.DataFrame:
        """Each alert that is open before or after this check."""
        evidence = evidence[among(evidence.index, self.in_field)]
        if self.clock.checked_on and not missed:
            current = recheck_same_day(
                updated_alerts(before, evidence, self.in_field, day), before, self.as_of
            )
        else:
            replayed = replay(
                before if self.clock.checked_on else before[:0],
                ((week, evidence_on(week)) for week in missed),
            )
            current = reconcile_alerts(before, replayed, evidence, self.in_field, self.finished, day)
        return policy.allowed_changes(current, self.lacking_inputs)

    def _charted(self, before: pd.DataFrame, current: pd.DataFrame) -> list[str]:
        # On a repeated run, today's news is already stored.
        announced = before.index[before["announced_on"] == pd.Timestamp(self.as_of)]
        return list(units_to_chart(current, self.units["parent"], announced))

    def _store(self, rule: str, current: pd.DataFrame) -> list[str]:
        if preliminary := self.run.preliminary:
            current = current[current["event"] == "opened"]  # Alerts that people have had stay as they are.
        alerts.store_check(
            self.connection,
            self.clock.id,
            self.group.calendar,
            rule,
            self.as_of,
            current,
            preliminary=preliminary,
        )
        alerts.update_events_of_day(self.connection, self.clock.id, self.as_of)
        return current["event"].dropna().tolist()

"""Compare learners, feature sets and lead times on a home's own data."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import product

import pandas as pd

from db.models import add_validation
from tasks.backtest import backtest_days, scorable_groups
from tasks.groups import Group, load_inputs, slot_of
from tasks.workspace import Workspace
from yieldops.errors import InputError
from yieldops.models.adaptation import adaptation
from yieldops.models.backtest import backtest
from yieldops.models.comparison import ALL, Trial, feature_sets, only, side_by_side
from yieldops.models.learners import reads_steps
from yieldops.models.training import training_digest
from yieldops.progress import say, track
from yieldops.provenance import source_digest
from yieldops.season.features import build_panel
from yieldops.season.panel import Panel
from yieldops.season.steps import with_steps

USUAL_LEAD_DAYS = 25
LEAD_DAYS = (100, 75, 50, USUAL_LEAD_DAYS, 0)
_LENSES = {"learners": ("forward", "random"), "grid": ("random", "leave-region-out")}


@dataclass(frozen=True)
class Request:
    study: str
    learners: list[str]
    on: str | None
    years: range | None
    trials: int
    minutes: float


def compare_crop(workspace: Workspace, crop: str, request: Request) -> pd.DataFrame:
    """One table for all the crop's groups."""
    tables = [
        _Study(workspace, group, seasons, request)
        .table()
        .assign(group=f"{group.calendar.key}, {group.kind}s")
        for group, seasons in scorable_groups(workspace, crop, request.years).items()
    ]
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        raise InputError("no harvest of those seasons could be forecast from the seasons before it")
    return table


class _Study:
    def __init__(self, workspace: Workspace, group: Group, seasons: list[int], request: Request) -> None:
        self._workspace, self._group, self._seasons, self._request = workspace, group, seasons, request
        calendar, last = group.calendar, seasons[-1]
        self._harvest = calendar.usual_harvest(last)
        self._longest_lead = (self._harvest - calendar.usual_sowing(last)).days
        self._lead = (
            (self._harvest - calendar.day_in(last, request.on)).days if request.on else USUAL_LEAD_DAYS
        )
        self._panel = cache(self._build_panel)

    def table(self) -> pd.DataFrame:
        study, learners = self._request.study, self._request.learners
        if study == "transfer":
            return pd.concat(
                adaptation(self._panel(self._lead, reads_steps(each)), self._seasons, each).assign(
                    learner=each
                )
                for each in track(learners, "Withholding regions", len(learners))
            )
        if study == "tune":
            learners = [each for learner in learners for each in (learner, self._tuned(learner))]
        leads = (
            [lead for lead in LEAD_DAYS if lead < self._longest_lead]
            if study == "lead-time"
            else [self._lead]
        )
        sets = feature_sets(self._panel(self._lead, False)) if study in ("ablation", "grid") else [ALL]
        trials = [Trial(*each) for each in product(leads, sets, learners, _LENSES.get(study, ["forward"]))]
        results = {}
        for trial in track(trials, f"Comparing {self._group.label}", len(trials)):
            panel = only(self._panel(trial.days_before_harvest, reads_steps(trial.learner)), trial.features)
            results[trial] = backtest(panel, self._seasons, trial.lens, trial.learner)
            if trial.features == ALL:
                slot = slot_of(self._group, panel.cutoff(self._seasons[-1]))
                with self._workspace.transaction() as connection:
                    add_validation(connection, slot, trial.learner, results[trial])
        return side_by_side(results)

    def _build_panel(self, lead: int, steps: bool) -> Panel:
        workspace, group = self._workspace, self._group
        on = f"{self._harvest - timedelta(lead):%m-%d}".replace("02-29", "02-28")
        (day,) = backtest_days(
            group.calendar, load_inputs(workspace, group, group.day).yields, self._seasons[-1], on
        )
        panel = build_panel(inputs := load_inputs(workspace, group, day), day)
        return with_steps(panel, inputs) if steps else panel

    def _tuned(self, learner: str) -> str:
        """The best of the trials on record for the same data and code, and of new ones."""
        from yieldops.models.tuning import Objective, search

        panel, first = self._panel(self._lead, reads_steps(learner)), self._seasons[0]
        read = training_digest(replace(panel, as_of=panel.cutoff(first)), learner)
        name = hashlib.sha256((read + source_digest("season", "models")).encode()).hexdigest()[:24]
        record = self._workspace.home / "tuning" / f"{name}.json"
        record.parent.mkdir(exist_ok=True)
        tried = json.loads(record.read_bytes()) if record.exists() else []
        request, before = self._request, len(tried)
        found = search(Objective(panel, first), learner, tried, request.trials, 60 * request.minutes)
        for trial in track(found, f"Tuning {learner}", max(request.trials - before, 0)):
            tried.append(trial)
            record.with_suffix(".draft").write_text(json.dumps(tried))
            record.with_suffix(".draft").replace(record)
        more = "; run it again to go on" if len(tried) < request.trials else ""
        say(f"{learner}: {len(tried)} trials on seasons before {first}, {before} from earlier runs{more}")
        return str(min(tried, key=lambda trial: trial[1])[0])

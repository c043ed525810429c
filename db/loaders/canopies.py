"""A group's canopies for the alert rules, read one batch at a time."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from db.loaders.batches import in_batches
from db.loaders.field_past import FieldPast
from db.loaders.groups import load_inputs, load_season
from db.workspace import Workspace
from yieldops.alerts.canopy_drift import curves_of, verdicts_of
from yieldops.alerts.rules.canopy_peers import CanopyHistory
from yieldops.alerts.rules.flood import flood_verdicts
from yieldops.common.names import among
from yieldops.season.groups import Group
from yieldops.season.inputs import Inputs

RULES = {"canopy": verdicts_of, "flood": flood_verdicts}


class Survey(NamedTuple):
    """What a day's inputs say of a group's units."""

    units: pd.DataFrame
    yields: pd.DataFrame
    """As in `Inputs`, with the yields of the season under way alone."""
    canopy: pd.DataFrame
    """The canopy rule's verdicts, and whether each unit is `harvested`."""
    has_radar: bool


class GroupCanopies:
    def __init__(self, workspace: Workspace, group: Group) -> None:
        self._workspace, self._group = workspace, group
        self._history = lru_cache(maxsize=2)(self._read_history)

    def survey(self, day: date) -> Survey:
        units, yields, verdicts, has_radar = [], [], [], False
        for batch, history in self._histories(day):
            inputs, year = self._inputs(batch, day), batch.calendar.year_of(day)
            units.append(_own(batch, inputs.units))
            yields.append(inputs.yields[inputs.yields["year"] == year])
            verdicts.append(_own(batch, verdicts_of(history).assign(harvested=history.now.harvested)))
            has_radar |= inputs.radar is not None
        return Survey(pd.concat(units), pd.concat(yields), pd.concat(verdicts), has_radar)

    def verdicts(self, rule: str, day: date) -> pd.DataFrame:
        return pd.concat(_own(batch, RULES[rule](history)) for batch, history in self._histories(day))

    def curves(self, units: list[str], day: date) -> pd.DataFrame:
        """As `curves_of`."""
        tables = [
            curves_of(self._history(batch, day), own)
            for batch in in_batches(self._workspace, self._group)
            if len(own := batch.own[among(batch.own, pd.Index(units, "str"))])
        ]
        nothing = pd.DataFrame({"unit": [], "date": pd.to_datetime([])})
        return pd.concat(tables, ignore_index=True) if tables else nothing

    def _histories(self, day: date) -> Iterator[tuple[Group, CanopyHistory]]:
        return ((batch, self._history(batch, day)) for batch in in_batches(self._workspace, self._group))

    def _inputs(self, batch: Group, day: date) -> Inputs:
        return (load_season if batch.kind == "field" else load_inputs)(self._workspace, batch, day)

    def _read_history(self, batch: Group, day: date) -> CanopyHistory:
        if batch.kind != "field":
            return CanopyHistory(self._inputs(batch, day), day)
        past = FieldPast(self._workspace, batch, day)
        return CanopyHistory(past.inputs, day, past.canopies())


def _own(batch: Group, table: pd.DataFrame) -> pd.DataFrame:
    return table[among(table.index, batch.own)]

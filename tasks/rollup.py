"""Add a week's stored forecasts up to their farms and regions."""

from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from db.connection import Row
from db.forecasts import forecasts_of_issue, newest_issues
from db.inputs import read_yields
from db.models import validations_of_issue
from db.units import read_units
from tasks.groups import Group, read_groups
from tasks.workspace import Workspace
from yieldops.models.rollup import known_areas, roll_up, shared_error


class RollUp(NamedTuple):
    group: Group
    as_of: date
    table: pd.DataFrame
    """As `roll_up`, with each parent's `name`."""


def roll_ups(workspace: Workspace, day: date) -> Iterator[RollUp]:
    """For each group, the newest forecasts as of `day` or before."""
    with workspace.transaction() as connection:
        issues = newest_issues(connection, day)
    groups = {(group.calendar.key, group.kind): group for group in read_groups(workspace, day)}
    for issue in issues:
        if group := groups.get((issue.calendar, issue.kind)):
            yield RollUp(group, issue.as_of, _roll_up(workspace, group, issue))


def _roll_up(workspace: Workspace, group: Group, issue: Row[Any]) -> pd.DataFrame:
    with workspace.transaction() as connection:
        units, forecasts = read_units(connection), forecasts_of_issue(connection, issue.id)
        yields = read_yields(connection, units, group.calendar, issue.as_of)
        validations = validations_of_issue(connection, issue.id)
    growing = group.growing(issue.year).index
    areas = known_areas(units, yields, issue.as_of, issue.year)
    shared = max(shared_error(validation.predictions, units["parent"]) for validation in validations)
    return roll_up(forecasts, growing, units["parent"], areas, shared).join(units["name"])

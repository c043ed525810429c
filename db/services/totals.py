"""Keeps stored totals in step with forecasts, units and areas. It loads pandas only when some are due."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING

from db.engine.locks import EDITS, RUN, locked_since
from db.queries.forecasts.totals import TotalWeek, due_weeks
from db.workspace import Workspace

if TYPE_CHECKING:
    from yieldops.season.groups import Group


def refresh_totals(
    workspace: Workspace, day: date | None = None, held_on: date | None = None, year: int | None = None
) -> None:
    """Store the totals that a command is about to read, as `due_weeks` finds them, by default for today.

    While a run or an import is under way this does nothing, so that reading never waits.
    """
    workspace = workspace.whole  # Totals are stored for all farms together.
    day = day or workspace.today()

    def due() -> list[TotalWeek]:
        with workspace.transaction() as connection:
            return due_weeks(connection, day, held_on or day, year=year)

    def is_free(*locks: str) -> bool:
        with workspace.transaction() as connection:
            return not any(locked_since(connection, name) for name in locks)

    if is_free(RUN, EDITS) and due():
        from db.loaders.groups import read_groups

        with workspace.alone():
            if is_free(RUN):
                make_totals(workspace, due(), read_groups(workspace, day))


def make_totals(
    workspace: Workspace, weeks: Sequence[TotalWeek], groups: list["Group"], run_id: int | None = None
) -> int:
    """Make and store some weeks' totals, in a run or under the edit lock. Returns how many are new."""
    from db.loaders.totals import load_total_inputs
    from db.queries.forecasts.total_issues import store_totals
    from db.queries.inputs.reading import read_planted_areas, read_yields
    from db.queries.inputs.units import read_units
    from yieldops.models.forecast.totals import add_up

    stored = 0
    with workspace.transaction() as connection:
        units = read_units(connection)
    for key, of_crop in groupby(weeks, lambda week: (week.crop, week.season, week.kind)):
        own = [group for group in groups if (group.calendar.crop, group.calendar.season, group.kind) == key]
        if own:
            with workspace.transaction() as connection:
                yields = read_yields(connection, units, own[0].calendar, date.max)
                planted = read_planted_areas(connection, units, own[0].calendar, date.max)
        for week in of_crop:
            with workspace.transaction() as connection:
                totals = None
                if own:
                    inputs = load_total_inputs(connection, week, own, units, yields, planted)
                    totals = add_up(inputs, own[0].crop.kg_ha_per_bu_ac)
                stored += store_totals(connection, week, totals, units["id"], run_id)
    return stored

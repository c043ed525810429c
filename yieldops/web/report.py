"""The bulletin of a farm or region as one HTML file that needs nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from db.queries.web import review as web_review
from db.queries.web import unit as web_unit
from db.queries.web.history import checked_days, day_shown
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.common.places import ALL
from yieldops.errors import InputError
from yieldops.operations.rollup import roll_ups
from yieldops.season.total_text import production, record_sentence
from yieldops.web.comparisons import REFERENCES, with_references
from yieldops.web.headlines import Headline, Total, headline_of_total, headline_of_unit, totals_of
from yieldops.web.map_snapshot import MapSnapshot, Selection, SnapshotCache
from yieldops.web.printed_map import PrintedMap
from yieldops.web.rendering import templates
from yieldops.web.shades import BASELINE, UNJUDGED, yield_shades
from yieldops.web.unit_page import UnitPage, load_unit_page

UNITS_IN_DETAIL, MAX_ROWS = 4, 500


@dataclass(frozen=True)
class Section:
    """The report's section on one kind of unit: fields or regions."""

    snapshot: MapSnapshot
    table: pd.DataFrame
    """As `with_references`, with alerts first."""
    headlines: list[Headline]
    printed_map: PrintedMap | None
    shades: dict[str, pd.Series]
    """Each unit's shade against those of `REFERENCES` that any unit has."""
    totals: list[Total]
    cards: Sequence[Any]
    unit_pages: list[UnitPage]


def outlook(workspace: Workspace, place: str | None, crop: str | None, day: date | None) -> str:
    """The report's HTML. `place` is a unit's id, or None for all. `day` picks the week; None, the latest."""
    snapshots, choice = SnapshotCache(workspace), Selection(farm=place, crop=crop, week=day, revised=True)
    first = _snapshot(snapshots, choice)
    by_kind = (_snapshot(snapshots, choice.model_copy(update={"kind": kind})) for kind in first.kinds)
    # A kind of unit of which nothing is known, such as a county that only holds fields, gets no section.
    shown = [snapshot for snapshot in by_kind if snapshot.table["crop"].notna().any()] or [first]
    with workspace.transaction() as connection:
        unit = place and web_unit.find_unit(connection, place)
    return (
        templates(workspace.config)
        .get_template("report.html")
        .render(
            place=unit,
            choice=first.choice,
            sections=[_section(workspace, snapshot) for snapshot in shown],
            production=production,
            record_sentence=record_sentence,
            references=REFERENCES,
            max_rows=MAX_ROWS,
            style=files("yieldops.web").joinpath("static/style.css").read_text(encoding="utf-8"),
            written_on=workspace.today(),
        )
    )


def _section(workspace: Workspace, snapshot: MapSnapshot) -> Section:
    choice = snapshot.choice
    assert choice.year and choice.week
    with workspace.transaction() as connection:
        table = with_references(connection, snapshot)
    worst = table[table["alarm"].notna() | (table["rank_pct"] < 0)].head(UNITS_IN_DETAIL)
    days = [day.date() for day in table["as_of"].dropna().unique()]
    with workspace.transaction() as connection:
        unit_pages = [
            load_unit_page(
                connection,
                workspace.config,
                web_unit.find_unit(connection, row.unit),
                Selection(year=choice.year, week=snapshot.known.day, crop=row.label, revised=True),
                curves=True,
            )
            for row in worst.itertuples()
        ]
        printed_map = PrintedMap.of(connection, table)
        cards = web_review.scorecards_behind(connection, table["unit_id"].tolist(), choice.year, days)
    totals, headlines = _totals(workspace, snapshot, table)
    return Section(snapshot, table, headlines, printed_map, _shades(table), totals, cards, unit_pages)


def _snapshot(snapshots: SnapshotCache, choice: Selection) -> MapSnapshot:
    if choice.week:
        with snapshots.workspace.transaction() as connection:
            years = {row.day: row.year for row in checked_days(connection) if row.telling}
        if (year := years.get(day_shown(list(years), choice.week))) is None:
            raise InputError(
                f"no run is as early as {choice.week}" + hint("; `yieldops run --as-of` replays one")
            )
        choice = choice.model_copy(update={"year": year})
    snapshot = snapshots.get(choice)
    if not snapshot.days:
        raise InputError(
            "there is nothing to report yet; "
            + hint("import units, then `yieldops run`", page="import fields, then start a run")
        )
    if snapshot.table.empty:
        raise InputError(f"no unit there grows {choice.crop or 'a crop'} in {snapshot.choice.year}")
    return snapshot


def _totals(
    workspace: Workspace, snapshot: MapSnapshot, table: pd.DataFrame
) -> tuple[list[Total], list[Headline]]:
    """The totals of each crop, the largest first, and a headline for each that the place has."""
    choice, totals, headlines = snapshot.choice, [], []
    assert choice.year and choice.week
    rolled = {
        each.label: each
        for each in roll_ups(workspace, choice.week, snapshot.day)
        if (each.kind, each.year) == (choice.kind, choice.year)
    }
    crops = sorted(
        table.dropna(subset="forecast_kg_ha").groupby("label"), key=lambda crop: -crop[1]["area_ha"].sum()
    )
    with workspace.transaction() as connection:
        for label, units in crops:
            shown = workspace.config.yield_unit(units["crop"].iloc[0])
            found = totals_of(connection, rolled[label], choice.farm, units) if label in rolled else []
            totals += found
            if found and found[-1].row.Index == (choice.farm or ALL):
                headlines.append(headline_of_total(connection, found[-1], shown))
            elif len(own := units[units["unit"] == choice.farm]):
                headlines += filter(None, [headline_of_unit(connection, own, choice.year, shown)])
    return totals, headlines


def _shades(table: pd.DataFrame) -> dict[str, pd.Series]:
    without = np.where(table["is_baseline"], BASELINE, UNJUDGED)
    percents = {name: table[f"{name}_pct"] for name in REFERENCES}
    return {
        name: pd.Series(np.where(percent.notna(), yield_shades(percent.to_numpy()), without), table.index)
        for name, percent in percents.items()
        if percent.count() > 1
    }

"""The pages, the map's tiles, and what can be done with an alert."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import Field

from db.engine.connection import Connection
from db.queries.alerts import review as alert_review
from db.queries.forecasts import model_review, status
from db.queries.forecasts.models import read_validation
from db.queries.forecasts.official import official_skill
from db.queries.forecasts.runs import current_progress, is_preliminary
from db.queries.inputs.failovers import recent_failovers
from db.queries.inputs.scene_status import failing_scenes
from db.queries.web import map as web_map
from db.queries.web import review as web_review
from db.queries.web import unit as web_unit
from db.services.totals import refresh_totals
from db.workspace import Workspace
from yieldops.common.forecast_words import PRELIMINARY
from yieldops.common.links import page_path
from yieldops.errors import InputError
from yieldops.models.validation.scores import VALIDATED_FROM
from yieldops.web import api, charts, tiles
from yieldops.web.access import Reviewer, Viewer
from yieldops.web.map_snapshot import SORTS, MapSnapshot, Selection
from yieldops.web.total_page import TotalPage, load_total_page
from yieldops.web.unit_page import load_curves, load_unit_page

ROWS_PER_PAGE = 50
RUNS_SHOWN, RECORD_SHOWN = 12, 60
DEEPEST_ZOOM = 16

router = APIRouter(include_in_schema=False)


class ListSelection(Selection):
    sort: Literal["worst", "risk", "best", "area", "name"] = "worst"
    page: int = Field(1, ge=1, le=10**6)


class UnitSelection(Selection):
    id: str
    curves: bool = False


def _note_if_preliminary(request: Request, visitor: Viewer) -> None:
    with visitor.workspace.transaction() as connection:
        request.state.preliminary = PRELIMINARY if is_preliminary(connection) else None


_WITH_NOTE = [Depends(_note_if_preliminary)]


def render(request: Request, name: str, /, code: int = 200, **values: Any) -> HTMLResponse:
    note = getattr(request.state, "preliminary", None)
    page = request.app.state.templates.get_template(f"{name}.html")
    return HTMLResponse(page.render(visitor=request.state.visitor, preliminary=note, **values), code)


@router.get("/", dependencies=_WITH_NOTE)
def map_page(request: Request, visitor: Viewer, choice: Annotated[ListSelection, Query()]) -> Response:
    snapshot: MapSnapshot = request.app.state.snapshots.of(visitor.workspace).get(choice)
    pages = max(1, -(-len(snapshot.table) // ROWS_PER_PAGE))
    page = min(choice.page, pages)
    rows = snapshot.table.loc[snapshot.ordered(choice.sort)[(page - 1) * ROWS_PER_PAGE :][:ROWS_PER_PAGE]]
    with visitor.workspace.transaction() as connection:
        handled = web_map.acknowledged_units(connection, rows["unit_id"].tolist(), snapshot.choice.year)
    return render(
        request,
        "map",
        asked=choice,
        snapshot=snapshot,
        rows=list(rows.itertuples()),
        handled=handled,
        page=page,
        pages=pages,
        sorts=SORTS,
        settings=visitor.workspace.config.web,
        deepest_zoom=DEEPEST_ZOOM,
    )


@router.get("/tiles/{z}/{x}/{y}.mvt")
def tile(
    request: Request,
    visitor: Viewer,
    z: Annotated[int, Path(ge=0, le=DEEPEST_ZOOM)],
    x: int,
    y: int,
    choice: Annotated[Selection, Query()],
) -> Response:
    if not (0 <= x < 2**z and 0 <= y < 2**z):
        raise HTTPException(404, "There is no such tile.")
    units = request.app.state.snapshots.of(visitor.workspace).get(choice).table
    with visitor.workspace.transaction() as connection:
        return Response(
            tiles.tile(connection, units, z, x, y), media_type="application/vnd.mapbox-vector-tile"
        )


@router.get("/unit", dependencies=_WITH_NOTE)
def unit_page(request: Request, visitor: Viewer, choice: Annotated[UnitSelection, Query()]) -> Response:
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        unit = _find(connection, choice.id)
        page = load_unit_page(connection, workspace.config, unit, choice, curves=choice.curves)
    if unit.gathers and not page.seasons:  # A farm has no season of its own.
        return total_page(request, visitor, choice)
    has_total = unit.gathers and _load_total(workspace, unit, Selection(year=choice.year, week=choice.week))
    return render(request, "unit", page=page, asked=choice, has_total=has_total)


@router.get("/total", dependencies=_WITH_NOTE)
def total_page(request: Request, visitor: Viewer, choice: Annotated[UnitSelection, Query()]) -> Response:
    """A farm's or region's total. Without one, its units are shown."""
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        unit = _find(connection, choice.id)
    if page := _load_total(workspace, unit, choice):
        return render(request, "total", page=page, asked=choice)
    return RedirectResponse(page_path("", **choice.query() | {"farm": unit.key}))


def _load_total(workspace: Workspace, unit: Any, choice: Selection) -> TotalPage | None:
    refresh_totals(workspace, choice.week, year=choice.year)
    with workspace.transaction() as connection:
        return load_total_page(connection, workspace.config, unit, choice)


@router.get("/unit/curves")
def unit_curves(request: Request, visitor: Viewer, choice: Annotated[UnitSelection, Query()]) -> Response:
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        page = load_curves(connection, workspace.config, _find(connection, choice.id), choice)
    return render(request, "curves", page=page)


@router.post("/unit/{action}")
def review_alerts(
    visitor: Reviewer,
    action: Literal["acknowledge", "mute", "unmute"],
    choice: Annotated[UnitSelection, Query()],
) -> Response:
    with visitor.workspace.transaction() as connection:
        unit = _find(connection, choice.id)
        if action == "acknowledge":
            alert_review.acknowledge(connection, unit.id)
        elif action == "unmute":
            alert_review.unmute(connection, unit.id)
        elif until := alert_review.season_end(connection, unit.id):
            alert_review.mute(connection, unit.id, until)
        else:
            raise InputError(f"{unit.name} has no open alert to mute")
    return RedirectResponse(f"{page_path('unit', id=choice.id, **choice.query())}#alerts", 303)


@router.get("/accuracy")
def accuracy_page(
    request: Request, visitor: Viewer, validation: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    config, scatter = visitor.workspace.config, None
    with visitor.workspace.transaction() as connection:
        cards = web_review.scorecards(connection)
        card = max(cards, key=lambda row: (row.as_of, row.scores["rows"]), default=None)
        if validation and (card := web_review.scorecard(connection, validation)) is None:
            raise HTTPException(404, f"There is no validation run {validation}.")
        if card:
            predictions = read_validation(connection, card.validation_run_id).predictions
            shown = config.yield_unit(card.crop)
            scatter = charts.observed_against_forecast(predictions, shown)
        record = model_review.read_issued_skill(connection, None, RECORD_SHOWN)
        official = official_skill(connection, None)
    return render(
        request,
        "accuracy",
        official=official,
        cards=cards,
        card=card,
        scatter=scatter,
        record=record,
        enough=VALIDATED_FROM,
    )


@router.get("/status", dependencies=_WITH_NOTE)
def status_page(request: Request, visitor: Viewer) -> Response:
    with visitor.workspace.transaction() as connection:
        return render(
            request,
            "status",
            overview=status.overview(connection),
            progress=current_progress(connection),
            feeds=status.feeds(connection),
            failovers=recent_failovers(connection),
            inputs=status.freshness(connection),
            runs=web_review.recent_runs(connection, RUNS_SHOWN),
            stuck=failing_scenes(connection),
            notices=alert_review.open_notices(connection),
            waiting=alert_review.waiting_messages(connection),
            deliveries=web_review.deliveries(connection),
            has_recipients=bool(visitor.workspace.config.recipients),
        )


@router.get("/api")
def api_page(request: Request, visitor: Viewer) -> Response:
    return render(request, "api", schema=api.openapi(request, visitor))


def _find(connection: Connection, key: str) -> Any:
    if (unit := web_unit.find_unit(connection, key)) is None:
        raise HTTPException(404, f"There is no unit {key}.")
    return unit

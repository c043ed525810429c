"""The pages, the map's tiles, and what can be done with an alert."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from pydantic import Field

from db.engine.connection import Connection
from db.queries.alerts.review import mutes_over
from db.queries.forecasts import model_review
from db.queries.forecasts.models import read_validation
from db.queries.forecasts.official import official_skill
from db.queries.forecasts.runs import is_preliminary
from db.queries.scouting.notes import notes_of, scouted_alerts
from db.queries.web import review as web_review
from db.queries.web import unit as web_unit
from db.services.totals import refresh_totals
from db.workspace import Workspace
from yieldops.common.forecast_words import PRELIMINARY
from yieldops.common.links import own_path, page_path
from yieldops.models.validation.scores import VALIDATED_FROM
from yieldops.operations.alert_review import acknowledge, mute, unacknowledge, unmute
from yieldops.web import api, charts, tiles
from yieldops.web.access import Reviewer, Viewer
from yieldops.web.map_list import SORTS, load_map_list
from yieldops.web.map_snapshot import MapSnapshot, Selection
from yieldops.web.total_page import TotalPage, load_total_page
from yieldops.web.unit_page import load_curves, load_unit_page

RECORD_SHOWN = 60
DEEPEST_ZOOM = 16

router = APIRouter(include_in_schema=False)


class ListSelection(Selection):
    sort: Literal["worst", "risk", "best", "area", "name"] = "worst"
    page: int = Field(1, ge=1, le=10**6)

    def address(self, **changes: Any) -> str:
        """Of the map with these filters, some changed. None takes one off."""
        return page_path("", **self.model_dump(exclude_defaults=True) | changes)


class UnitSelection(Selection):
    id: str
    curves: bool = False
    back: str | None = Field(None, max_length=2000)
    """The query string of the list that the reader came from."""

    def address(self, page: str, **changes: Any) -> str:
        return page_path(page, **{"id": self.id} | self.query() | {"back": self.back} | changes)

    def list_address(self) -> str:
        """The fragment has the map's script restore its zoom and scrolling."""
        query = self.back or page_path("", week=self.week, year=self.week and self.year)[2:]
        return f"/?{query}#back" if query else "/#back"


class Review(UnitSelection):
    alert: int | None = Field(None, ge=1, lt=2**31)
    """One of the unit's alerts, in place of all."""
    next: str = ""


def _note_if_preliminary(request: Request, visitor: Viewer) -> None:
    with visitor.workspace.transaction() as connection:
        request.state.preliminary = PRELIMINARY if is_preliminary(connection) else None


WITH_NOTE = [Depends(_note_if_preliminary)]


def render(request: Request, name: str, /, code: int = 200, **values: Any) -> HTMLResponse:
    note = getattr(request.state, "preliminary", None)
    page = request.app.state.templates.get_template(f"{name}.html")
    return HTMLResponse(page.render(visitor=request.state.visitor, preliminary=note, **values), code)


@router.get("/", dependencies=WITH_NOTE)
def map_page(request: Request, visitor: Viewer, choice: Annotated[ListSelection, Query()]) -> Response:
    snapshot: MapSnapshot = request.app.state.snapshots.of(visitor.workspace).get(choice)
    with visitor.workspace.transaction() as connection:
        listing = load_map_list(connection, snapshot, choice.sort, choice.page)
    return render(
        request,
        "map",
        asked=choice,
        snapshot=snapshot,
        listing=listing,
        sorts=SORTS,
        settings=visitor.workspace.config.web,
        deepest_zoom=DEEPEST_ZOOM,
    )


@router.get("/tiles/version")
def data_version(request: Request, visitor: Viewer) -> Response:
    """An open map asks for this, and refreshes itself when it changes."""
    return PlainTextResponse(request.app.state.snapshots.of(visitor.workspace).version())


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
    snapshot = request.app.state.snapshots.of(visitor.workspace).get(choice)
    with visitor.workspace.transaction() as connection:
        return Response(
            tiles.tile(connection, snapshot, z, x, y), media_type="application/vnd.mapbox-vector-tile"
        )


@router.get("/unit", dependencies=WITH_NOTE)
def unit_page(request: Request, visitor: Viewer, choice: Annotated[UnitSelection, Query()]) -> Response:
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        unit = _find(connection, choice.id)
        page = load_unit_page(connection, workspace.config, unit, choice, curves=choice.curves)
        notes = notes_of(connection, unit.id)
    if unit.gathers and not page.seasons:  # A farm has no season of its own.
        return total_page(request, visitor, choice)
    has_total = unit.gathers and _load_total(workspace, unit, Selection(year=choice.year, week=choice.week))
    return render(request, "unit", page=page, asked=choice, has_total=has_total, notes=notes)


@router.get("/total", dependencies=WITH_NOTE)
def total_page(request: Request, visitor: Viewer, choice: Annotated[UnitSelection, Query()]) -> Response:
    """A farm's or region's total. Without one, its units are shown."""
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        unit = _find(connection, choice.id)
    if page := _load_total(workspace, unit, choice):
        with workspace.transaction() as connection:
            mutes = [] if choice.week else mutes_over(connection, [unit.id], page.season.as_of)
        return render(request, "total", page=page, asked=choice, mutes=mutes)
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
    action: Literal["acknowledge", "unacknowledge", "mute", "unmute"],
    asked: Annotated[Review, Query()],
) -> Response:
    workspace = visitor.workspace
    with workspace.transaction() as connection:
        units = [_find(connection, asked.id).key]
    if action == "acknowledge":
        acknowledge(workspace, units, asked.alert)
    elif action == "unacknowledge":
        unacknowledge(workspace, units, asked.alert)
    elif action == "mute":
        mute(workspace, units)
    else:
        unmute(workspace, units, below=False)
    return RedirectResponse(own_path(asked.next, f"{asked.address('unit')}#alerts"), 303)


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
        official, scouted = official_skill(connection, None), scouted_alerts(connection)
    return render(
        request,
        "accuracy",
        official=official,
        scouted=scouted,
        cards=cards,
        card=card,
        scatter=scatter,
        record=record,
        enough=VALIDATED_FROM,
    )


@router.get("/api")
def api_page(request: Request, visitor: Viewer) -> Response:
    return render(request, "api", schema=api.openapi(request, visitor))


def _find(connection: Connection, key: str) -> Any:
    if (unit := web_unit.find_unit(connection, key)) is None:
        raise HTTPException(404, f"There is no unit {key}.")
    return unit

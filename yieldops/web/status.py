"""`/status`: starting and following a run, and what is fresh or stuck."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from db.queries.alerts import review as alert_review
from db.queries.forecasts import status
from db.queries.inputs.failovers import recent_failovers
from db.queries.inputs.scene_status import failing_scenes
from db.queries.web.review import deliveries
from db.services.recipients import all_recipients
from yieldops.errors import InputError
from yieldops.operations.runs import request_run, run_status
from yieldops.web.access import Editor, Viewer, Visitor
from yieldops.web.pages import WITH_NOTE, render

router = APIRouter(prefix="/status", include_in_schema=False)


@router.get("", dependencies=WITH_NOTE)
def status_page(request: Request, visitor: Viewer) -> Response:
    return _page(request, visitor)


@router.get("/run")
def run_card(request: Request, visitor: Viewer) -> Response:
    """What the open page asks for while a run is under way."""
    return render(request, "run_card", **_about_runs(visitor))


@router.post("/run")
def start_run(request: Request, visitor: Editor) -> Response:
    try:
        request_run(visitor.workspace)
    except InputError as error:
        return _page(request, visitor, str(error))
    return RedirectResponse("/status", 303)


def _about_runs(visitor: Visitor) -> dict[str, Any]:
    schedule = visitor.workspace.config.schedule
    return {"status": run_status(visitor.workspace), "next_due": schedule.next_due(schedule.now())}


def _page(request: Request, visitor: Visitor, refusal: str = "") -> Response:
    about_runs = _about_runs(visitor)
    with visitor.workspace.transaction() as connection:
        return render(
            request,
            "status",
            409 if refusal else 200,
            refusal=refusal,
            overview=status.overview(connection),
            feeds=status.feeds(connection),
            failovers=recent_failovers(connection),
            inputs=status.freshness(connection),
            stuck=failing_scenes(connection),
            notices=alert_review.open_notices(connection),
            waiting=alert_review.waiting_messages(connection),
            deliveries=deliveries(connection),
            recipients={
                each.name: each.label for each in all_recipients(connection, visitor.workspace.config)
            },
            **about_runs,
        )

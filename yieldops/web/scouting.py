"""The list of weak spots, its files for other apps, and scouts' photos."""

from pathlib import Path as FilePath
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import FileResponse

from db.queries.scouting import notes, spots
from yieldops.files.export.waypoints import WAYPOINT_FORMATS
from yieldops.operations.spots import plan_visits, spot_table, spots_as_waypoints
from yieldops.web.access import Anyone, Viewer
from yieldops.web.authentication import WORKER_PATH
from yieldops.web.note_form import note_form
from yieldops.web.pages import render

FIELDS_PER_PAGE, FARMS_OFFERED = 50, 500
FIELDS_PER_FILE = 600
"""With three spots each, this stays under the 2,000 points that Google My Maps and many receivers take."""
WORKER = FilePath(__file__).parent / "static" / "scouting-worker.js"

router = APIRouter(include_in_schema=False)


@router.get("/scouting")
def scouting_page(
    request: Request, visitor: Viewer, farm: str = "", page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Response:
    workspace = visitor.workspace
    visits = plan_visits(workspace, farm or None, FIELDS_PER_PAGE, (page - 1) * FIELDS_PER_PAGE)
    if not visits and page > 1:
        return scouting_page(request, visitor, farm)
    total = visits[0].field.total if visits else 0
    with workspace.transaction() as connection:
        farms = spots.farms(connection, farm, FARMS_OFFERED)
    if farm and farm not in {row.key for row in farms}:
        raise HTTPException(404, "There is no such farm.")
    listed = [visit.field for visit in visits]
    return render(
        request,
        "scouting",
        visits=visits,
        total=total,
        farm=farm,
        farms=farms,
        page=page,
        pages=-(-total // FIELDS_PER_PAGE),
        fields_per_file=FIELDS_PER_FILE,
        now=workspace.config.schedule.now(),
        form=note_form(workspace, listed, farm or None) if visitor.can_edit else None,
    )


@router.get("/scouting/spots.{kind}")
def spots_file(visitor: Viewer, kind: Literal["kml", "gpx"], farm: str = "") -> Response:
    workspace = visitor.workspace
    table = spot_table(plan_visits(workspace, farm or None, FIELDS_PER_FILE))
    return Response(
        spots_as_waypoints(table, f".{kind}", simulated=workspace.config.simulated),
        media_type=WAYPOINT_FORMATS[f".{kind}"],
        headers={"content-disposition": f'attachment; filename="spots-{workspace.today()}.{kind}"'},
    )


@router.get("/scouting/photos/{number}.jpg")
def photo(visitor: Viewer, number: Annotated[int, Path(ge=1, lt=2**31)], small: bool = False) -> Response:
    with visitor.workspace.transaction() as connection:
        if (jpeg := notes.read_photo(connection, number, thumbnail=small)) is None:
            raise HTTPException(404, "There is no such photo.")
    return Response(jpeg, media_type="image/jpeg")


@router.get(WORKER_PATH)
def worker(visitor: Anyone) -> Response:
    """A service worker sees only the addresses below its own, and this one must see /logout."""
    return FileResponse(WORKER, media_type="text/javascript")

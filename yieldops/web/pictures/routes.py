"""The addresses of pictures. None waits for a scene: one that is not ready gives 202. Ask again then."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Annotated, Any, Literal

import shapely
from fastapi import APIRouter, HTTPException, Path, Request, Response
from fastapi.responses import JSONResponse

from db.engine.connection import Connection
from db.queries.web import pictures as stored
from yieldops.common.hashes import content_hash
from yieldops.errors import YieldOpsError
from yieldops.imagery.pictures import colours
from yieldops.imagery.pictures.frames import Frame
from yieldops.imagery.pictures.mosaics import covers, has_colours, latest_clear
from yieldops.imagery.scenes import Scene
from yieldops.web.access import Viewer, Visitor
from yieldops.web.pages import render
from yieldops.web.pictures.making import KINDS, colour_catalogue, make_from_catalogue, make_pictures
from yieldops.web.pictures.store import FetchLimitError, Made, PictureStore
from yieldops.web.plots import outline_path

# static/ground.js has the same zooms.
WIDEST_ZOOM, CLOSEST_ZOOM = 9, 13
NEAR_DEGREES = 0.06
POINT_RADIUS_PX = 8

router = APIRouter(include_in_schema=False)


@router.get("/unit/pictures")
def field_card(request: Request, visitor: Viewer, id: str, day: date = date.max) -> Response:
    """The contents of the card on a field's page, with nothing that was not known on `day`."""
    with visitor.workspace.transaction() as connection:
        field = _find(connection, id)
        days = stored.clear_days(connection, field, day) if field.outline else ()
        if not days:
            is_imported = stored.has_imported_observations(connection, field.id, day)
            return render(request, "pictures_none", is_imported=is_imported, is_placed=bool(field.outline))
    frame = Frame.around(outline := shapely.from_wkb(bytes(field.outline)))
    placed = frame.in_pixels(outline)
    return render(
        request,
        "pictures",
        days=days,
        frame=frame,
        outline=outline_path(placed if placed.area else placed.buffer(POINT_RADIUS_PX)),
        colours=colours,
    )


@router.get("/unit/pictures/{kind}.webp")
def field_picture(
    request: Request,
    visitor: Viewer,
    kind: Literal["colour", "ndvi"],
    id: str,
    taken: date,
    day: date = date.max,
) -> Response:
    """A field on the clear day `taken`."""
    with visitor.workspace.transaction() as connection:
        field = _find(connection, id)
        if not (field.outline and (days := stored.clear_days(connection, field, day, only=taken))):
            return _refusal(404, "There is no clear picture of that day.")
        frame = Frame.around(shapely.from_wkb(bytes(field.outline)))
        scenes = stored.batch_scenes(connection, days[0].batch_id, frame.box)
    if kind == "colour" and not any(map(has_colours, scenes)):
        return _refusal(404, "This scene lacks the bands for true colour.")
    return _of_scenes(request, visitor, frame, scenes, kind, list(KINDS))


@router.get("/tiles/ground/{z}/{x}/{y}.webp")
def ground_tile(
    request: Request,
    visitor: Viewer,
    z: Annotated[int, Path(ge=WIDEST_ZOOM, le=CLOSEST_ZOOM)],
    x: int,
    y: int,
    day: date = date.max,
    anywhere: bool = False,
) -> Response:
    """The latest true colour known on `day`, near the visitor's fields. An editor may look `anywhere`."""
    if not (0 <= x < 2**z and 0 <= y < 2**z):
        raise HTTPException(404, "There is no such tile.")
    frame, workspace, anywhere = Frame.of_tile(z, x, y), visitor.workspace, anywhere and visitor.can_edit
    with workspace.transaction() as connection:
        if not (anywhere or stored.has_field_within(connection, frame.box.buffer(NEAR_DEGREES))):
            return Response(status_code=204)
        scenes = latest_clear(stored.newest_scenes(connection, frame.box, day), frame)
    catalogue = colour_catalogue(workspace.config.imagery) if anywhere and day == date.max else None
    if catalogue and not covers(scenes, frame):
        widest = Frame.of_tile(WIDEST_ZOOM, x >> z - WIDEST_ZOOM, y >> z - WIDEST_ZOOM)
        make = partial(make_from_catalogue, frame, catalogue, widest, today := workspace.today())
        return _answer(request, visitor, content_hash(frame, catalogue.key, today), "colour", make)
    return _of_scenes(request, visitor, frame, scenes, "colour", ["colour"])


def _find(connection: Connection, key: str) -> Any:
    if (field := stored.find_field(connection, key)) is None:
        raise HTTPException(404, f"There is no field {key}.")
    return field


def _of_scenes(
    request: Request, visitor: Visitor, frame: Frame, scenes: Sequence[Scene], kind: str, kinds: Sequence[str]
) -> Response:
    """One `kind` of picture. All `kinds` are made with it, from the same reading."""
    if not scenes:
        return Response(status_code=204)
    subject = content_hash(frame, [scene.key for scene in scenes], kinds)
    return _answer(request, visitor, subject, kind, partial(make_pictures, frame, scenes, kinds))


def _answer(
    request: Request, visitor: Visitor, subject: str, kind: str, make: Callable[[], Made]
) -> Response:
    store: PictureStore = request.app.state.pictures
    try:
        picture = store.get(subject, kind, make, visitor.name)
    except YieldOpsError as error:
        return _refusal(429 if isinstance(error, FetchLimitError) else 503, str(error))
    if picture is None:
        return Response(status_code=202, headers={"retry-after": "1"})
    if not picture.image:
        return Response(status_code=204)
    return Response(picture.image, media_type="image/webp", headers={"picture-days": picture.days})


def _refusal(code: int, cause: str) -> Response:
    return JSONResponse({"detail": cause}, code)

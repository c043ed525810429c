"""The pages on which a field is drawn, redrawn or split, and what their map asks for."""

import json
from functools import partial
from typing import Annotated, Any

import shapely
from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from db.queries.records.entries import field_outline
from db.queries.web import fields as queries
from yieldops.errors import InputError
from yieldops.files.formats.corners import MOST_CORNERS, outline_text, read_line, read_outline, read_rings
from yieldops.operations.entries.cutting import Part, cut
from yieldops.operations.entries.job import Entered
from yieldops.operations.entries.outlines import OutlineChangedError, draw_field, redraw_field, split_field
from yieldops.operations.units import effective_day
from yieldops.season.quantities import HA_PER_ACRE
from yieldops.web.access import Editor, Visitor
from yieldops.web.fields import forms
from yieldops.web.fields.forms import Entry, Refusal
from yieldops.web.fields.wording import in_form_words

TERRA_DRAW = (
    "terra-draw-1.40.0/terra-draw.umd.js",
    "terra-draw-maplibre-gl-adapter-1.5.0/terra-draw-maplibre-gl-adapter.umd.js",
)
NEIGHBOURS_SHOWN = 300
AROUND_DEGREES = 0.008
_PART_COLOURS = ("#24593c", "#7a5fb0")

Degrees = Annotated[float, Query(ge=-360, le=360)]

router = APIRouter()


class NewForm(Entry):
    corners: str = ""
    name: str = ""
    farm: str = ""
    crop: str = ""


class OutlineForm(Entry):
    id: str
    version: int | None = None
    """The id of the boundary that the edit began from."""
    corners: str = ""


class SplitForm(OutlineForm):
    names: list[str] = Field(default_factory=list)
    day: str = ""
    previewed: str = ""
    """The fingerprint of the line whose parts the user has seen."""


@router.get("/fields/new")
def new_page(request: Request, visitor: Editor, farm: str = "") -> Response:
    return _new_form(request, visitor, NewForm(farm=farm))


@router.post("/fields/new")
def draw(request: Request, visitor: Editor, form: Annotated[NewForm, Form()]) -> Response:
    def store() -> Entered:
        outline = read_outline(form.corners)
        return draw_field(visitor.workspace, form.name, form.farm, form.crop, outline, form.choices)

    return forms.submit(request, visitor, form, store, partial(_new_form, request, visitor, form))


def _new_form(request: Request, visitor: Visitor, form: NewForm, refusal: Refusal | None = None) -> Response:
    view = _view(_last_place(visitor, form.farm))
    return _editor(request, visitor, "new", refusal, form=form, view=view, farms=forms.offered_farms(visitor))


@router.get("/fields/outline")
def outline_page(request: Request, visitor: Editor, id: str) -> Response:
    field, outline = _with_outline(visitor, id)
    if shapely.get_num_coordinates(outline) > MOST_CORNERS:
        raise InputError(f"This outline has over {MOST_CORNERS:,} corners. Import a corrected file instead.")
    corners = outline_text(outline) if field.has_outline else ""
    return _outline_form(request, visitor, OutlineForm(id=id, version=field.version, corners=corners))


@router.post("/fields/outline")
def redraw(request: Request, visitor: Editor, form: Annotated[OutlineForm, Form()]) -> Response:
    def store() -> Entered:
        return redraw_field(
            visitor.workspace, form.id, form.version, read_outline(form.corners), form.choices
        )

    return forms.submit(request, visitor, form, store, partial(_outline_form, request, visitor, form))


def _outline_form(
    request: Request, visitor: Visitor, form: OutlineForm, refusal: Refusal | None = None
) -> Response:
    """After someone else's edit, theirs is shown under the user's, which may then replace it."""
    field, outline = _with_outline(visitor, form.id)
    is_outdated = refusal is not None and isinstance(refusal.error, OutlineChangedError)
    shapes = [_feature(outline, name="As saved meanwhile")] if is_outdated and field.has_outline else []
    view = _view(outline or _last_place(visitor, field.farm or ""), shapes)
    return _editor(
        request, visitor, "outline", refusal, form=form, field=field, view=view, is_outdated=is_outdated
    )


@router.get("/fields/split")
def split_page(request: Request, visitor: Editor, id: str) -> Response:
    return _split_form(request, visitor, SplitForm(id=id))


@router.post("/fields/split")
def split(request: Request, visitor: Editor, form: Annotated[SplitForm, Form()]) -> Response:
    """The parts are named and stored only once the user has seen them."""

    def store() -> Entered | Response:
        line = read_line(form.corners)
        if form.previewed != forms.fingerprint_of(line.wkt):
            return _split_form(request, visitor, form)
        day = effective_day(visitor.workspace, forms.typed_day(form.day))
        return split_field(visitor.workspace, form.id, form.version, line, form.names, day)

    farm = forms.find_field(visitor, form.id).farm
    return forms.submit(
        request, visitor, form, store, partial(_split_form, request, visitor, form), farm=farm
    )


def _split_form(
    request: Request, visitor: Visitor, form: SplitForm, refusal: Refusal | None = None
) -> Response:
    field, outline = _with_outline(visitor, form.id)
    if not field.has_outline:
        raise InputError(f"{field.name} has no outline to split. Draw one first.")
    parts: list[Part] = []
    previewed = ""
    if request.method == "POST":
        try:
            parts = cut(outline, line := read_line(form.corners))
            previewed = forms.fingerprint_of(line.wkt)
        except InputError as error:
            refusal = refusal or Refusal.of(error)
    shapes = [
        _feature(part.outline, name=f"{part.side.capitalize()} part", colour=colour)
        for part, colour in zip(parts, _PART_COLOURS, strict=False)
    ]
    if previewed != form.previewed or len(form.names) != len(parts):
        form = form.model_copy(update={"names": [f"{field.local_id} {part.side}" for part in parts]})
    view = _view(outline, shapes or [_feature(outline)])
    return _editor(
        request,
        visitor,
        "split",
        refusal,
        form=form,
        field=field,
        view=view,
        parts=parts,
        previewed=previewed,
    )


@router.post("/fields/corners")
def read_corners(visitor: Editor, corners: Annotated[str, Form()] = "") -> Response:
    """Typed corners, for the map. This stores nothing."""
    try:
        return JSONResponse({"rings": [ring._asdict() for ring in read_rings(corners)]})
    except InputError as error:
        return JSONResponse({"problem": in_form_words(error)})


@router.get("/fields/neighbours")
def neighbours(
    visitor: Editor, west: Degrees, south: Degrees, east: Degrees, north: Degrees, without: str = ""
) -> Response:
    with visitor.workspace.transaction() as connection:
        fields = queries.neighbours(connection, (west, south, east, north), without, NEIGHBOURS_SHOWN)
    features = [_feature(shapely.from_geojson(each.outline), name=each.name) for each in fields]
    return JSONResponse({"type": "FeatureCollection", "features": features})


def _editor(
    request: Request, visitor: Visitor, name: str, refusal: Refusal | None, **values: Any
) -> Response:
    return forms.show(request, visitor, name, refusal, scripts=TERRA_DRAW, ha_per_acre=HA_PER_ACRE, **values)


def _with_outline(visitor: Visitor, key: str) -> tuple[Any, Any]:
    """A field, and its polygon, its point or None."""
    field = forms.find_field(visitor, key)  # First, so that its version is never newer than the outline.
    with visitor.workspace.transaction() as connection:
        stored = field_outline(connection, key)
    return field, stored and shapely.from_wkb(stored.outline)


def _last_place(visitor: Visitor, farm: str) -> shapely.Point | None:
    with visitor.workspace.transaction() as connection:
        place = queries.latest_place(connection, farm) or queries.latest_place(connection, "")
    return place and shapely.Point(place)


def _feature(shape: shapely.Geometry, **properties: str) -> dict[str, Any]:
    return {"type": "Feature", "properties": properties, "geometry": json.loads(shapely.to_geojson(shape))}


def _view(around: shapely.Geometry | None, shapes: list[dict[str, Any]] | None = None) -> dict[str, Any]:
    """Where the map starts, and the shapes that it shows but does not edit."""
    bounds = around and (around if around.area else around.buffer(AROUND_DEGREES)).bounds
    return {"bounds": bounds, "shapes": {"type": "FeatureCollection", "features": shapes or []}}

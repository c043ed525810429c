"""The form for a scout's note, and receiving one: from the form itself, or from a phone's outbox."""

import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from db.queries.scouting import notes, spots
from db.workspace import Workspace
from yieldops.common.links import page_path
from yieldops.errors import InputError
from yieldops.files.photos import LONGEST_SIDE, read_photo
from yieldops.operations.notes import LONGEST_TEXT, Note, add_note
from yieldops.web.access import Editor
from yieldops.web.pages import render

FIELDS_OFFERED, MOST_PHOTOS, LARGEST_REQUEST_MB = 500, 6, 50

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class NoteForm:
    first: Sequence[Any]
    """The fields at the top of the menu, each with the day that its alerts were `checked_on`."""
    others: Sequence[Any] = ()
    is_cut_short: bool = False
    typed: Mapping[str, str] = field(default_factory=dict)
    problem: str = ""
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    longest_text, most_photos, longest_side = LONGEST_TEXT, MOST_PHOTOS, LONGEST_SIDE


def note_form(workspace: Workspace, first: Sequence[Any], farm: str | None, **state: Any) -> NoteForm:
    """A form that offers the fields `first`, and then others of one farm or of all."""
    with workspace.transaction() as connection:
        found = spots.some_fields(connection, farm, FIELDS_OFFERED + 1)
    offered = {row.key for row in first}
    others = [row for row in found[:FIELDS_OFFERED] if row.key not in offered]
    return NoteForm(first, others, len(found) > FIELDS_OFFERED, **state)


@router.get("/scouting/note")
def note_page(request: Request, visitor: Editor, id: str = "") -> Response:
    first = _chosen(visitor.workspace, id)
    if id and not first:
        raise HTTPException(404, "There is no such field.")
    return render(request, "note", form=note_form(visitor.workspace, first, None, typed={"field": id}))


async def _posted(request: Request, visitor: Editor) -> AsyncIterator[FormData]:
    """The form, read only once its sender and its length are known."""
    if not (length := request.headers.get("content-length", "")).isdecimal():
        raise HTTPException(411, "The request must state its length.")
    if int(length) > LARGEST_REQUEST_MB * 10**6:
        raise HTTPException(413, f"A note with its photos can have up to {LARGEST_REQUEST_MB} MB.")
    async with request.form(max_files=10 * MOST_PHOTOS, max_fields=2 * len(Note.model_fields)) as form:
        yield form


@router.post("/scouting/note")
def receive_note(request: Request, visitor: Editor, form: Annotated[FormData, Depends(_posted)]) -> Response:
    typed = {name: value for name, value in form.items() if isinstance(value, str) and value}
    files = [file for file in form.getlist("photos") if isinstance(file, UploadFile) and file.size]
    from_outbox = request.headers.get("accept") == "application/json"
    # Someone else may have logged in on this phone since the note was written.
    if typed.get("account") != visitor.name:
        raise HTTPException(409, "This note was written under another account. Log in as its writer.")
    try:
        note = _read_note(typed)
        if len(files) > MOST_PHOTOS:
            raise InputError(f"a note can have up to {MOST_PHOTOS} photos")
        photos = [read_photo(f"photo {number}", file.file) for number, file in enumerate(files, 1)]
        add_note(visitor.workspace, note, photos)
    except InputError as error:
        problem = f"{str(error)[0].upper()}{str(error)[1:]}."
        if from_outbox:
            return JSONResponse({"detail": problem}, 400)
        problem += " Choose the photos again." if files else ""
        first = _chosen(visitor.workspace, typed.get("field", ""))
        again = note_form(visitor.workspace, first, None, typed=typed, problem=problem)
        return render(request, "note", 400, form=again)
    if from_outbox:
        return JSONResponse({"stored": note.token})
    return RedirectResponse(f"{page_path('unit', id=note.field)}#events", 303)


def _read_note(typed: Mapping[str, str]) -> Note:
    try:
        return Note.model_validate(typed)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg'].lower()}") from None


def _chosen(workspace: Workspace, key: str) -> list[Any]:
    with workspace.transaction() as connection:
        found = notes.find_field(connection, key.replace("\0", ""))
    return [found] if found else []

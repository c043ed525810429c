"""`/changes`: who changed what, and undo."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Path, Query, Request, Response
from fastapi.responses import RedirectResponse

from db.queries.records.changes import find_change, later_changes, list_changes
from yieldops.common.hints import page_text
from yieldops.errors import InputError
from yieldops.operations.undo import undo, why_not_undoable
from yieldops.web.access import Editor, Visitor
from yieldops.web.pages import render

PER_PAGE = 50
ACTIONS = {
    "import units": "Imported boundaries",
    "import harvest": "Imported combine files",
    "import seasons": "Imported crops and dates",
    "import planted": "Imported planted areas",
    "events add": "Recorded an event",
    "proposals accept": "Accepted proposed crops",
    "proposals refuse": "Refused proposed crops",
    "regions add": "Added regions",
    "scouting note": "Wrote a scouting note",
    "seasons set": "Set crops and dates",
    "units draw": "Drew a field",
    "units merge": "Merged fields",
    "units move": "Moved to another farm",
    "units redraw": "Redrew a field",
    "units remove": "Erased",
    "units rename": "Renamed",
    "units retire": "Retired fields",
    "units split": "Split a field",
    "yields enter": "Entered a harvest",
}

Number = Annotated[int, Path(ge=1, lt=2**31)]

router = APIRouter(prefix="/changes", include_in_schema=False)


def action_text(action: str) -> str:
    return ACTIONS.get(action) or action.replace("import ", "imported ").capitalize()


@router.get("")
def changes_page(
    request: Request, visitor: Editor, before: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    with visitor.workspace.transaction() as connection:
        changes = list_changes(connection, PER_PAGE + 1, before)[::-1]
    has_older = len(changes) > PER_PAGE
    return render(
        request, "manage/changes", changes=changes[:PER_PAGE], has_older=has_older, action_text=action_text
    )


@router.get("/{number}")
def change_page(request: Request, visitor: Editor, number: Number) -> Response:
    return _change_page(request, visitor, number)


@router.post("/{number}/undo")
def undo_change(
    request: Request, visitor: Editor, number: Number, later: Annotated[str, Form(pattern="^[0-9 ]*$")] = ""
) -> Response:
    """`later` has the numbers of the changes that the user agreed to undo with it."""
    try:
        undo(visitor.workspace, number, with_later={int(each[:10]) for each in later.split()})
    except InputError as error:
        return _change_page(request, visitor, number, page_text(error))
    return RedirectResponse(f"/changes/{number}", 303)


def _change_page(request: Request, visitor: Visitor, number: int, refusal: str = "") -> Response:
    with visitor.workspace.transaction() as connection:
        if (change := find_change(connection, number)) is None:
            raise HTTPException(404, f"There is no change {number}.")
        later = later_changes(connection, number)
    return render(
        request,
        "manage/change",
        409 if refusal else 200,
        change=change,
        later=later,
        refusal=why_not_undoable(change, later) or refusal,
        can_undo=not why_not_undoable(change, later),
        action_text=action_text,
    )

"""`/import`."""

import shutil
from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from yieldops.common.hints import Message, page_text
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.kinds.guessing import guess_kind
from yieldops.operations.imports.previews import ImportReport, confirm_import, preview_import
from yieldops.operations.next_steps import lacking
from yieldops.web.access import Editor, Visitor
from yieldops.web.importing import controls
from yieldops.web.importing.answers import Answers, import_request, read_options
from yieldops.web.importing.receiving import receive_files
from yieldops.web.importing.sketch import ROLES, sketch
from yieldops.web.importing.uploads import Outcome, State, Upload, Uploads
from yieldops.web.manage.choices import farm_names
from yieldops.web.pages import render

ROWS_SHOWN = 200
HARVEST_HEADERS = ("Field", "Cleaned yield", "Season", "Points", "Removed", "Delay, s")
"""The yield comes early, so that a phone shows it."""

router = APIRouter(prefix="/import", include_in_schema=False)


@router.get("")
def upload_page(request: Request, visitor: Editor, table: str = "") -> Response:
    return _upload_page(request, visitor, table)


@router.post("")
async def upload_files(request: Request, visitor: Editor) -> Response:
    upload = await run_in_threadpool(lambda: Uploads(visitor).new())
    try:
        kind = (await receive_files(request, upload.files)).get("table", "")
    except InputError as error:
        await run_in_threadpool(upload.remove)
        return await run_in_threadpool(_upload_page, request, visitor, "", str(error))
    await run_in_threadpool(_begin, visitor, upload, kind)
    return RedirectResponse(f"/import/{upload.token}", 303)


@router.get("/{token}")
def preview_page(request: Request, visitor: Editor, token: str) -> Response:
    return _preview_page(request, visitor, token, Uploads(visitor).find(token).state())


@router.post("/{token}")
def answer(request: Request, visitor: Editor, token: str, form: Answers) -> Response:
    """Preview with these answers or, with `confirm` and the answers of the last preview, store that."""
    upload = Uploads(visitor).find(token)
    with upload.locked() as state:
        if state.outcome.change is None:
            answers = _answers(visitor, state, form)
            is_seen = answers == state.answers and form.get("confirm") == state.outcome.content_hash
            if not (is_seen and _store(visitor, upload, state)):
                _preview(visitor, upload, state, answers)
                if "confirm" in form:
                    return _preview_page(request, visitor, token, state, is_outdated=True)
    return RedirectResponse(f"/import/{token}", 303)


@router.post("/{token}/discard")
def discard(visitor: Editor, token: str) -> Response:
    Uploads(visitor).find(token).remove()
    return RedirectResponse("/import", 303)


def _upload_page(request: Request, visitor: Visitor, kind: str, refusal: str = "") -> Response:
    states = {upload.token: upload.state() for upload in Uploads(visitor).ready()}
    return render(
        request,
        "manage/import",
        400 if refusal else 200,
        kinds=controls.KINDS,
        kind=kind,
        refusal=refusal,
        largest=limits.FILE_BYTES,
        waiting={token: state for token, state in states.items() if state.outcome.change is None},
    )


def _preview_page(
    request: Request, visitor: Visitor, token: str, state: State, *, is_outdated: bool = False
) -> Response:
    kind, workspace = state.answers["table"], visitor.workspace
    return render(
        request,
        "manage/import_preview",
        409 if is_outdated else 200,
        token=token,
        state=state,
        outcome=state.outcome,
        kinds=controls.KINDS,
        roles=ROLES,
        harvest_headers=HARVEST_HEADERS,
        controls=controls.form_controls(kind, state, workspace.config, farm_names(workspace)),
        is_outdated=is_outdated,
    )


def _answers(visitor: Visitor, state: State, form: Mapping[str, str]) -> dict[str, str]:
    """The form's values for the controls that were offered. Another kind keeps only the usual ones."""
    kind = form["table"] if form.get("table") in controls.KINDS else state.answers["table"]
    is_same = kind == state.answers["table"]
    questions = (
        controls.all_questions(kind, state.headers, state.asked)
        if is_same
        else controls.first_questions(kind)
    )
    offered = controls.controls_of(questions, visitor.workspace.config, ())
    return {"table": kind} | {name: value for name, value in form.items() if name in offered}


def _begin(visitor: Visitor, upload: Upload, kind: str) -> None:
    paths = upload.paths()
    guessed, headers = guess_kind(paths[0], read_options(visitor.workspace, {}))
    answers = {"table": kind if kind in controls.KINDS else guessed}
    if visitor.farms and len(visitor.farms) == 1 and answers["table"] == "units":
        answers["farm"] = visitor.farms[0]
    state = State(names=[path.name for path in paths], headers=headers, answers=answers)
    _preview(visitor, upload, state, answers)


def _preview(visitor: Visitor, upload: Upload, state: State, answers: dict[str, str]) -> None:
    if answers["table"] != state.answers["table"]:
        state.asked = []
    state.answers = answers
    try:
        report = preview_import(visitor.workspace, import_request(visitor.workspace, upload.paths(), answers))
        state.outcome = _outcome(upload, report)
    except InputError as error:
        state.outcome = upload.refused(error)
    upload.save(state)


def _store(visitor: Visitor, upload: Upload, state: State) -> bool:
    """Whether the previewed import was stored."""
    workspace = visitor.workspace
    try:
        request = import_request(workspace, upload.paths(), state.answers)
        report = confirm_import(workspace, request, state.outcome.content_hash)
    except InputError:  # The new preview will say why.
        return False
    if report.change.is_empty:
        return False
    state.outcome.change = report.change.number
    upload.save(state)
    shutil.rmtree(upload.files)
    needs = lacking(workspace)
    state.outcome.missing = [page_text(line) for line in needs.missing]
    state.outcome.helpful = [page_text(line) for line in needs.helpful]
    upload.save(state)
    return True


def _outcome(upload: Upload, report: ImportReport) -> Outcome:
    notes = [Message.of(note) for note in report.notes]
    harvests: list[tuple[str, ...]] = []
    remarks = []
    for field, season, points, removed, delay, cleaned, remark in report.harvests:
        harvests.append((field, cleaned, season, points, removed, delay))
        if remark:
            remarks.append(f"{field}, {season}: {remark}")
    return Outcome(
        summaries=_first(report.summaries),
        notes=_first(remarks) + _first([upload.own_words(note.page) for note in notes]),
        questions=list(dict.fromkeys(question for note in notes for question in note.questions)),
        harvests=harvests,
        sketch=sketch(report.outlines, report.points),
        content_hash=report.content_hash,
        is_empty=report.change.is_empty,
        replaces=report.change.corrects,
    )


def _first(lines: list[str]) -> list[str]:
    return lines[:ROWS_SHOWN] + [f"and {len(lines) - ROWS_SHOWN:,} more"] * (len(lines) > ROWS_SHOWN)

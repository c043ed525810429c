"""`/risk`: pricing a table of yield guarantees. The table is kept for a day, as an upload."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from yieldops.common.hints import Message, page_text
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.export.writers import write_table
from yieldops.files.kinds.guessing import guess_kind
from yieldops.operations.risk import Risk, assess_risk
from yieldops.operations.risk_summary import summarise
from yieldops.web.access import Editor, Visitor
from yieldops.web.importing import controls
from yieldops.web.importing.answers import Answers, answered_day, read_options
from yieldops.web.importing.receiving import receive_files
from yieldops.web.importing.uploads import Outcome, State, Upload, Uploads
from yieldops.web.manage.attachments import attachment
from yieldops.web.manage.choices import farm_names
from yieldops.web.pages import render

RISK = "risk"

router = APIRouter(prefix="/risk", include_in_schema=False)


@router.get("")
def upload_page(request: Request, visitor: Editor) -> Response:
    return _upload_page(request)


@router.post("")
async def upload_guarantees(request: Request, visitor: Editor) -> Response:
    upload = await run_in_threadpool(lambda: Uploads(visitor, RISK).new())
    try:
        await receive_files(request, upload.files)
        await run_in_threadpool(_begin, visitor, upload)
    except InputError as error:
        await run_in_threadpool(upload.remove)
        return _upload_page(request, str(error))
    return RedirectResponse(f"/risk/{upload.token}", 303)


@router.get("/{token}")
def result_page(request: Request, visitor: Editor, token: str) -> Response:
    upload, workspace, summary = Uploads(visitor, RISK).find(token), visitor.workspace, None
    with upload.locked() as state:
        try:
            found = _assess(visitor, upload, state)
            summary = summarise(found, workspace.config)
            state.outcome = Outcome(
                notes=[upload.own_words(page_text(note)) for note in found.notes],
                questions=[question for note in found.notes for question in Message.of(note).questions],
            )
        except InputError as error:
            state.outcome = upload.refused(error)
        upload.save(state)
    offered = controls.form_controls(RISK, state, workspace.config, farm_names(workspace))
    return render(request, "manage/risk_result", token=token, state=state, summary=summary, controls=offered)


@router.post("/{token}")
def answer(visitor: Editor, token: str, form: Answers) -> Response:
    upload = Uploads(visitor, RISK).find(token)
    with upload.locked() as state:
        questions = controls.all_questions(RISK, state.headers, state.asked)
        offered = controls.controls_of(questions, visitor.workspace.config, ())
        state.answers = {name: value for name, value in form.items() if name in offered}
        upload.save(state)
    return RedirectResponse(f"/risk/{token}", 303)


@router.get("/{token}/risk.{ending}")
def download(visitor: Editor, token: str, ending: Literal["csv", "xlsx"]) -> Response:
    upload = Uploads(visitor, RISK).find(token)
    try:
        found = _assess(visitor, upload, upload.state())
    except InputError:  # The page says why.
        return RedirectResponse(f"/risk/{token}", 303)
    return attachment(
        visitor.workspace.config, f"risk.{ending}", lambda path: write_table(found.policies, path)
    )


def _upload_page(request: Request, refusal: str = "") -> Response:
    return render(request, "manage/risk", 400 if refusal else 200, refusal=refusal, largest=limits.FILE_BYTES)


def _begin(visitor: Visitor, upload: Upload) -> None:
    path, *others = upload.paths()
    if others:
        raise InputError("send one file at a time")
    _, headers = guess_kind(path, read_options(visitor.workspace, {}))
    upload.save(State(names=[path.name], headers=headers, answers={}))


def _assess(visitor: Visitor, upload: Upload, state: State) -> Risk:
    return assess_risk(
        visitor.workspace,
        upload.paths()[0],
        read_options(visitor.workspace, state.answers),
        as_of=answered_day(state.answers, "as_of"),
        allow_scale="allow:scale" in state.answers,
    )

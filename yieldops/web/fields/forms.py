"""What all the forms share: storing once, showing a refusal with what was typed, and the confirmation."""

import hashlib
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, field_validator

from db.queries.records.changes import find_change
from db.queries.web import fields as queries
from yieldops.common.hints import Message
from yieldops.common.links import page_path
from yieldops.errors import InputError
from yieldops.files.table import quoted
from yieldops.operations.entries.job import Entered
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.web.access import Visitor
from yieldops.web.fields.wording import form_notes, in_form_words
from yieldops.web.pages import render

SUPERSEDE = "supersede"
FARMS_OFFERED = 500
RECEIPTS_KEPT = 1000

Year = Annotated[int, Field(ge=1850, le=2200)]


class Entry(BaseModel):
    """A form's values as they were typed, so that a refusal can show them again."""

    token: str = Field(default_factory=secrets.token_urlsafe)
    """Tells a form that is sent twice from two forms with the same values."""
    allow: list[str] = []
    """The doubts that the user has answered."""

    @field_validator("*")
    @classmethod
    def _without_nul(cls, value: Any) -> Any:
        if isinstance(value, list):
            return [cls._without_nul(each) for each in value]
        return value.replace("\0", "") if isinstance(value, str) else value

    @property
    def choices(self) -> ImportChoices:
        allowed = frozenset(each for each in Allowance if each in self.allow)
        return ImportChoices(allow=allowed, supersede=SUPERSEDE in self.allow)


class Refusal(NamedTuple):
    text: str
    doubts: list[str]
    """What the user may allow, to store it all the same."""
    error: InputError

    @classmethod
    def of(cls, error: InputError) -> "Refusal":
        asked = Message.of(error).questions
        doubts = [each.subject or each.option for each in asked if each.option in ("allow", SUPERSEDE)]
        return cls(in_form_words(error), doubts, error)


class Receipt(NamedTuple):
    number: int | None
    """Of the change, unless there was nothing to store."""
    summary: str
    notes: list[str]
    key: str | None


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    receipt: Receipt | None = None


_finding = threading.Lock()


@lru_cache(maxsize=RECEIPTS_KEPT)
def _submission(account: str | None, fingerprint: str) -> _Submission:
    return _Submission()


def fingerprint_of(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]


def submit(
    request: Request,
    visitor: Visitor,
    form: Entry,
    store: Callable[[], Entered | Response],
    again: Callable[[Refusal], Response],
    then: str = "fields",
    **query: object,
) -> Response:
    """Store a form and go on to its field's page, or else to `then`. A refused one is shown `again`.

    `store` may give a page instead, such as a preview.
    A form that is sent twice gets its first confirmation again, unless that change has been undone.
    """
    fingerprint = fingerprint_of(request.url.path, form.model_dump())
    with _finding:
        submission = _submission(visitor.name, fingerprint)
    with submission.lock:
        if (receipt := submission.receipt) is None or _is_undone(visitor, receipt):
            try:
                stored = store()
            except InputError as error:
                return again(Refusal.of(error))
            if isinstance(stored, Response):
                return stored
            change, notes, key = stored
            number = None if change.is_empty else change.number
            receipt = submission.receipt = Receipt(number, change.summary, form_notes(notes), key)
    if receipt.key:
        then, query = "fields/edit", {"id": receipt.key}
    return RedirectResponse(page_path(then, **query, saved=fingerprint), 303)


def show(
    request: Request, visitor: Visitor, name: str, refusal: Refusal | None = None, **values: Any
) -> Response:
    """A page with any refusal, and with the confirmation that its address names."""
    receipt = None
    if saved := request.query_params.get("saved"):
        with _finding:
            receipt = _submission(visitor.name, saved).receipt
    return render(
        request,
        f"fields/{name}",
        400 if refusal else 200,
        refusal=refusal,
        receipt=None if receipt is None or _is_undone(visitor, receipt) else receipt,
        config=visitor.workspace.config,
        today=visitor.workspace.today(),
        **values,
    )


def _is_undone(visitor: Visitor, receipt: Receipt) -> bool:
    if receipt.number is None:
        return False
    with visitor.workspace.transaction() as connection:
        change = find_change(connection, receipt.number)
    return change is not None and change.undone_at is not None


def find_field(visitor: Visitor, key: str) -> Any:
    with visitor.workspace.transaction() as connection:
        if (found := queries.find_field(connection, key)) is None:
            raise HTTPException(404, f"There is no field {key}.")
    return found


def offered_farms(visitor: Visitor) -> queries.Rows:
    with visitor.workspace.transaction() as connection:
        return queries.farms(connection, FARMS_OFFERED)


def typed_day(text: str) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError as error:
        raise InputError(f"{quoted(text)} is not a date; write it as year-month-day") from error


def page_count(rows: int, per_page: int) -> int:
    return max(1, -(-rows // per_page))

"""The crops that fields' curves suggest, to accept or refuse."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field

from db.queries.web import fields as queries
from yieldops.common.proposal_words import chance_text
from yieldops.errors import InputError
from yieldops.operations.entries.job import Entered
from yieldops.operations.proposals import accept_proposals, refuse_proposals
from yieldops.web.access import Editor, Visitor
from yieldops.web.fields import forms
from yieldops.web.fields.forms import Entry, Refusal, Year
from yieldops.web.fields.listing import ROWS_PER_PAGE

router = APIRouter()


class ProposalsForm(Entry):
    year: Year | None = None
    only: str = ""
    """The key of the one field whose proposals are shown."""
    page: int = Field(1, ge=1, le=10**6)
    id: list[str] = Field(default_factory=list)
    answer: Literal["accept", "refuse", "accept all"] = "accept"
    least: float = Field(0.9, ge=0, le=1)
    """The probability from which all are accepted."""


@router.get("/fields/proposals")
def proposals_page(request: Request, visitor: Editor, form: Annotated[ProposalsForm, Query()]) -> Response:
    return _page(request, visitor, form)


@router.post("/fields/proposals")
def answer(request: Request, visitor: Editor, form: Annotated[ProposalsForm, Form()]) -> Response:
    def store() -> Entered:
        if form.answer == "accept all":
            return Entered(accept_proposals(visitor.workspace, [], form.year, form.least, []))
        if not form.id:
            raise InputError("tick the fields first")
        if form.answer == "refuse":
            return Entered(refuse_proposals(visitor.workspace, form.id, form.year))
        return Entered(accept_proposals(visitor.workspace, form.id, form.year, 0, [], relabel=True))

    again = partial(_page, request, visitor, form)
    return forms.submit(
        request, visitor, form, store, again, "fields/proposals", year=form.year, only=form.only
    )


def _page(
    request: Request, visitor: Visitor, form: ProposalsForm, refusal: Refusal | None = None
) -> Response:
    with visitor.workspace.transaction() as connection:
        years = queries.proposal_years(connection, form.only)
        shown = next((each for each in years if each.year == form.year), years[0] if years else None)
        pages = forms.page_count(shown.fields if shown else 0, ROWS_PER_PAGE)
        page = min(form.page, pages)
        skip = (page - 1) * ROWS_PER_PAGE
        rows = queries.proposals(connection, shown.year, form.only, ROWS_PER_PAGE, skip) if shown else []
    values = {"form": form, "years": years, "shown": shown, "rows": rows, "page": page, "pages": pages}
    return forms.show(request, visitor, "proposals", refusal, chance_text=chance_text, **values)

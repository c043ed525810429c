"""What is done to the picked fields together: setting their season, moving, merging and retiring them."""

from functools import partial
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Form, Query, Request, Response

from db.queries.web import fields as queries
from yieldops.errors import InputError
from yieldops.operations import units
from yieldops.operations.entries.job import Entered
from yieldops.operations.entries.seasons import SeasonEntry, SeasonsSet, set_seasons
from yieldops.web.access import Editor, Visitor
from yieldops.web.fields import forms
from yieldops.web.fields.forms import Entry, Refusal, Year
from yieldops.web.fields.listing import Pick
from yieldops.web.fields.wording import form_notes

FIELDS_NAMED, CHANGES_SHOWN = 12, 25
MOST_AT_ONCE = 1000
"""Fields that are moved, merged or retired."""

Action = Literal["move", "merge", "retire"]

router = APIRouter()


class SeasonForm(Pick, Entry):
    year: Year | None = None
    crop: str = ""
    season: str = ""
    sown_on: str = ""
    harvested_on: str = ""
    irrigated: str = ""
    variety: str = ""
    keeps_others: bool = False
    previewed: str = ""
    """The fingerprint of the entry and the fields whose changes the user has seen."""
    previews: bool = False

    def entry(self, visitor: Visitor) -> SeasonEntry:
        typed = self.model_dump(include=set(SeasonEntry.__dataclass_fields__))
        typed["year"] = self.year or self.search(visitor).year
        return SeasonEntry(**typed)


class ActionForm(Pick, Entry):
    name: str = ""
    """Of the farm to move to, or of the merged field."""
    day: str = ""
    counted: int | None = None
    """How many fields the page said were picked."""


@router.get("/fields/crops")
def season_page(request: Request, visitor: Editor, form: Annotated[SeasonForm, Query()]) -> Response:
    return _season_form(request, visitor, form)


@router.post("/fields/crops")
def set_season(request: Request, visitor: Editor, form: Annotated[SeasonForm, Form()]) -> Response:
    """Several fields are changed only as the user has seen it in a preview."""
    entry = form.entry(visitor)

    def store() -> Entered | Response:
        keys = form.keys(visitor)
        fingerprint = forms.fingerprint_of(entry, keys)
        is_one = len(keys) == 1 and not form.all
        is_confirmed = is_one or (form.previewed == fingerprint and not form.previews)
        done = set_seasons(visitor.workspace, keys, entry, dry_run=not is_confirmed)
        if done.change.dry_run:
            return _season_form(request, visitor, form, preview=_preview(visitor, done, fingerprint))
        return Entered(done.change, done.notes, keys[0] if is_one else None)

    filters: dict[str, Any] = form.filters() | {"of": entry.year, "grows": ""}
    again = partial(_season_form, request, visitor, form)
    return forms.submit(request, visitor, form, store, again, **filters)


def _season_form(
    request: Request,
    visitor: Visitor,
    form: SeasonForm,
    refusal: Refusal | None = None,
    preview: dict[str, Any] | None = None,
) -> Response:
    total, fields = form.described(visitor, FIELDS_NAMED)
    values = {"form": form, "year": form.entry(visitor).year, "total": total, "fields": fields}
    return forms.show(request, visitor, "crops", refusal, preview=preview, **values)


def _preview(visitor: Visitor, done: SeasonsSet, fingerprint: str) -> dict[str, Any]:
    """The counts, and the first fields with their seasons before and after. Lost crops come first."""
    kept = done.before.merge(done.after[["unit", "crop"]], "left", indicator=True)
    replaced = kept.loc[kept["_merge"] == "left_only", "unit"].drop_duplicates()
    changed = pd.concat([replaced, done.after["unit"]]).drop_duplicates()
    shown = changed.head(CHANGES_SHOWN).tolist()
    with visitor.workspace.transaction() as connection:
        fields = queries.fields_with_keys(connection, shown)

    def seasons(rows: pd.DataFrame) -> list[dict[Any, Any]]:
        rows = rows[rows["unit"].isin(shown)]
        return rows.astype(object).where(rows.notna(), None).to_dict("records")

    return {
        "fingerprint": fingerprint,
        "changed": len(changed),
        "replaced": len(replaced),
        "fields": fields,
        "before": seasons(done.before),
        "after": seasons(done.after),
        "notes": form_notes(done.notes),
    }


@router.get("/fields/picked/{action}")
def action_page(
    request: Request, visitor: Editor, action: Action, form: Annotated[ActionForm, Query()]
) -> Response:
    return _action_form(request, visitor, action, form)


@router.post("/fields/picked/{action}")
def act(request: Request, visitor: Editor, action: Action, form: Annotated[ActionForm, Form()]) -> Response:
    def store() -> Entered:
        workspace, keys = visitor.workspace, form.keys(visitor, MOST_AT_ONCE + 1)
        if not 0 < len(keys) <= MOST_AT_ONCE:
            raise InputError(f"pick 1 to {MOST_AT_ONCE:,} fields")
        if form.all and form.counted != len(keys):
            raise InputError(
                "other fields match now than when you opened this page; check them, and try again"
            )
        if action == "move":
            return Entered(units.move(workspace, keys, form.name))
        day = units.effective_day(workspace, forms.typed_day(form.day))
        if action == "merge":
            return Entered(units.merge(workspace, keys, form.name, day))
        return Entered(units.retire(workspace, keys, day))

    again = partial(_action_form, request, visitor, action, form)
    return forms.submit(request, visitor, form, store, again, **form.filters())


def _action_form(
    request: Request, visitor: Visitor, action: Action, form: ActionForm, refusal: Refusal | None = None
) -> Response:
    total, fields = form.described(visitor, FIELDS_NAMED)
    farms = forms.offered_farms(visitor) if action == "move" else []
    return forms.show(
        request, visitor, "action", refusal, action=action, form=form, total=total, fields=fields, farms=farms
    )

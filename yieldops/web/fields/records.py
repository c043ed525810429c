"""One field's records: its name, its harvests and its events."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from db.queries.forecasts.status import events_within
from db.queries.web import fields as queries
from yieldops.errors import InputError
from yieldops.files.parsing.vocabulary import YIELD
from yieldops.operations import units
from yieldops.operations.entries.job import Entered, entered_number
from yieldops.operations.entries.seasons import HarvestEntry, enter_harvest
from yieldops.operations.events import add_event
from yieldops.season.events import EVENTS
from yieldops.web.access import Editor, Visitor
from yieldops.web.fields import forms
from yieldops.web.fields.forms import Entry, Refusal, Year

MEASURES = list(dict.fromkeys(measure.label for measure in YIELD.measures.values()))
EVENTS_SHOWN = 20

router = APIRouter()


class NameForm(Entry):
    id: str
    name: str = ""
    new_id: str = ""


class HarvestForm(Entry):
    id: str
    year: Year | None = None
    crop: str = ""
    season: str = ""
    amount: str = ""
    measure: str = ""
    moisture_pct: str = ""
    source: Literal["weighed", "combine"] = "weighed"
    harvested_on: str = ""
    area: str = ""


class EventForm(Entry):
    id: str
    event: str = "hail"
    day: str = ""
    damage: str = ""
    note: str = ""


@router.get("/fields/edit")
def field_page(request: Request, visitor: Editor, id: str) -> Response:
    field = forms.find_field(visitor, id)
    return _field_page(request, visitor, NameForm(id=id, name=field.name, new_id=field.local_id))


@router.post("/fields/rename")
def rename(request: Request, visitor: Editor, form: Annotated[NameForm, Form()]) -> Response:
    def store() -> Entered:
        field = forms.find_field(visitor, form.id)
        new_id = form.new_id if form.new_id.strip() != field.local_id else None
        name = form.name if form.name.strip() != field.name else None
        if new_id is None and name is None:
            raise InputError("the field has this name and id already")
        change = units.rename(visitor.workspace, field.key, new_id, name)
        with visitor.workspace.transaction() as connection:
            return Entered(change, key=queries.key_of(connection, field.id))

    return forms.submit(request, visitor, form, store, partial(_field_page, request, visitor, form))


def _field_page(
    request: Request, visitor: Visitor, form: NameForm, refusal: Refusal | None = None
) -> Response:
    field = forms.find_field(visitor, form.id)
    with visitor.workspace.transaction() as connection:
        records = {
            "seasons": queries.given_seasons(connection, [field.id]),
            "harvests": queries.harvests(connection, field.id),
            "events": events_within(connection, field.id)[::-1][:EVENTS_SHOWN],
            "has_proposals": queries.has_proposals(connection, field.id),
        }
    return forms.show(request, visitor, "field", refusal, form=form, field=field, **records)


@router.get("/fields/harvest")
def harvest_page(request: Request, visitor: Editor, form: Annotated[HarvestForm, Query()]) -> Response:
    """It starts from the field's latest season that can have been harvested, or from the one named."""
    field, today = forms.find_field(visitor, form.id), visitor.workspace.today()
    with visitor.workspace.transaction() as connection:
        seasons = queries.given_seasons(connection, [field.id], form.year)
    if not form.crop and (latest := next((each for each in seasons if each.year <= today.year), None)):
        form = form.model_copy(update={"year": latest.year, "crop": latest.crop, "season": latest.season})
    return _harvest_form(request, visitor, form)


@router.post("/fields/harvest")
def harvest(request: Request, visitor: Editor, form: Annotated[HarvestForm, Form()]) -> Response:
    def store() -> Entered:
        workspace = visitor.workspace
        typed = form.model_dump(include=set(HarvestEntry.__dataclass_fields__))
        typed |= {"year": form.year or workspace.today().year}
        entry = HarvestEntry(**typed, area_unit="ac" if workspace.config.units == "us" else "ha")
        return enter_harvest(workspace, form.id, entry, form.choices.allow)

    return forms.submit(request, visitor, form, store, partial(_harvest_form, request, visitor, form))


def _harvest_form(
    request: Request, visitor: Visitor, form: HarvestForm, refusal: Refusal | None = None
) -> Response:
    field = forms.find_field(visitor, form.id)
    with visitor.workspace.transaction() as connection:
        harvests = [row for row in queries.harvests(connection, field.id) if not row.is_inherited]
    values = {"form": form, "field": field, "harvests": harvests, "measures": MEASURES}
    return forms.show(request, visitor, "harvest", refusal, **values)


@router.get("/fields/event")
def event_page(request: Request, visitor: Editor, form: Annotated[EventForm, Query()]) -> Response:
    return _event_form(request, visitor, form)


@router.post("/fields/event")
def event(request: Request, visitor: Editor, form: Annotated[EventForm, Form()]) -> Response:
    def store() -> Entered:
        key, day = (
            forms.find_field(visitor, form.id).key,
            forms.typed_day(form.day) or visitor.workspace.today(),
        )
        damage_pct = entered_number(form.damage, "damage")
        return Entered(
            add_event(visitor.workspace, key, form.event, day, damage_pct, form.note.strip() or None), key=key
        )

    return forms.submit(request, visitor, form, store, partial(_event_form, request, visitor, form))


def _event_form(
    request: Request, visitor: Visitor, form: EventForm, refusal: Refusal | None = None
) -> Response:
    field = forms.find_field(visitor, form.id)
    return forms.show(request, visitor, "event", refusal, form=form, field=field, events=EVENTS)

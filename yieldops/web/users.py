"""`/users`: an admin adds, changes and removes accounts."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from db.queries.records.unit_lookup import list_farms
from db.queries.web.accounts import recent_events
from yieldops.errors import InputError
from yieldops.operations import accounts
from yieldops.web.access import Admin, Visitor
from yieldops.web.pages import render

FARMS_LISTED, EVENTS_SHOWN = 40, 20

router = APIRouter(prefix="/users", include_in_schema=False)


class UserForm(BaseModel):
    name: str = ""
    role: str = "viewer"
    all_farms: bool = False
    farm: list[str] = []
    """A value for each ticked farm or, where there are too many to list, one with a farm on each line."""
    password: str = ""

    @property
    def farms(self) -> list[str] | None:
        named = [line.strip() for text in self.farm for line in text.splitlines() if line.strip()]
        if named and self.all_farms:
            raise InputError("choose either all farms or some farms")
        return None if self.all_farms else named


Entered = Annotated[UserForm, Form()]


@router.get("")
def users_page(request: Request, visitor: Admin) -> Response:
    return _list_page(request, visitor)


@router.post("")
def add_user(request: Request, visitor: Admin, form: Entered) -> Response:
    password = form.password or accounts.new_password()
    try:
        account = accounts.add_account(
            visitor.workspace.whole, form.name, form.role, form.farms, password, visitor.account
        )
    except InputError as error:
        return _list_page(request, visitor, 400, form=form, problem=str(error))
    done = f"Added {account.name} as {accounts.rights(account)}."
    return _list_page(request, visitor, done=done, password=None if form.password else password)


@router.get("/edit")
def user_page(request: Request, visitor: Admin, name: str) -> Response:
    return _user_page(request, visitor, name)


@router.post("/rights")
def set_rights(request: Request, visitor: Admin, form: Entered) -> Response:
    try:
        accounts.set_rights(visitor.workspace.whole, form.name, form.role, form.farms, visitor.account)
    except InputError as error:
        return _user_page(request, visitor, form.name, 400, form=form, problem=str(error))
    return RedirectResponse("/account" if form.name == visitor.name else "/users", 303)


@router.post("/password")
def reset_password(request: Request, visitor: Admin, form: Entered) -> Response:
    password = form.password or accounts.new_password()
    try:
        account = accounts.set_password(visitor.workspace.whole, form.name, password, visitor.account)
    except InputError as error:
        return _user_page(request, visitor, form.name, 400, problem=str(error))
    done = f"{account.name} has a new password, and is logged out everywhere."
    return _list_page(request, visitor, done=done, password=None if form.password else password)


@router.post("/remove")
def remove_user(request: Request, visitor: Admin, form: Entered) -> Response:
    try:
        accounts.remove_account(visitor.workspace.whole, form.name, visitor.account)
    except InputError as error:
        return _user_page(request, visitor, form.name, 400, problem=str(error))
    return RedirectResponse("/users", 303)


def _list_page(request: Request, visitor: Visitor, code: int = 200, **values: Any) -> Response:
    with visitor.workspace.transaction() as connection:
        events = recent_events(connection, EVENTS_SHOWN)
    users = accounts.list_accounts(visitor.workspace.whole, visitor.account)
    shown = {"users": users, "farms_in_words": accounts.farms_in_words, "events": events}
    blank = {"form": UserForm(), "done": None, "password": None}
    return _page(request, visitor, "users", code, shown | blank | values)


def _user_page(request: Request, visitor: Visitor, name: str, code: int = 200, **values: Any) -> Response:
    user = accounts.find_account(visitor.workspace.whole, name, visitor.account)
    form = UserForm(role=user.role, all_farms=user.farms is None, farm=user.farms or [])
    return _page(request, visitor, "user", code, {"user": user, "form": form} | values)


def _page(request: Request, visitor: Visitor, name: str, code: int, values: dict[str, Any]) -> Response:
    with visitor.workspace.transaction() as connection:
        farms = list_farms(connection, FARMS_LISTED + 1)
    shown = {"roles": accounts.ROLES, "farms": farms if len(farms) <= FARMS_LISTED else None, "problem": None}
    page = render(request, name, code, **shown | values)
    page.headers["cache-control"] = "no-store"  # It may show a new password.
    return page

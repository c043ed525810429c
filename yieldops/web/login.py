"""Logging in and out, the first admin, and one's own password.

Accounts are not a farm's rows, so these routes use the whole workspace.
"""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from db.queries.web.accounts import has_admin
from yieldops.common.links import own_path
from yieldops.errors import InputError
from yieldops.operations import accounts
from yieldops.web.access import Anyone, Viewer, Visitor
from yieldops.web.authentication import LOGIN_PATH, SETUP_PATH, client_address
from yieldops.web.pages import render
from yieldops.web.sessions import end_session, start_session

Text = Annotated[str, Form()]

router = APIRouter(include_in_schema=False)


@router.get(LOGIN_PATH)
def login_page(request: Request, visitor: Anyone, next: str = "/") -> Response:
    return _login_form(request, visitor, 200, next)


@router.post(LOGIN_PATH)
def log_in(
    request: Request, visitor: Anyone, name: Text = "", password: Text = "", next: Text = "/"
) -> Response:
    try:
        account = request.app.state.passwords.account(name, password, client_address(request))
    except HTTPException as refusal:
        page = _login_form(request, visitor, refusal.status_code, next, name, refusal.detail)
        page.headers.update(refusal.headers or {})
        return page
    if account is None:
        return _login_form(request, visitor, 401, next, name, "The name or the password is wrong.")
    start_session(request, visitor.workspace.whole, account)
    return RedirectResponse(own_path(next), 303)


@router.post("/logout")
def log_out(request: Request, visitor: Viewer) -> Response:
    end_session(request, visitor.workspace.whole)
    return RedirectResponse(LOGIN_PATH, 303)


@router.get(SETUP_PATH)
def setup_page(request: Request, visitor: Anyone, token: str = "") -> Response:
    _check_link(request, visitor, token)
    return render(request, "setup", token=token, typed="", problem=None)


@router.post(SETUP_PATH)
def make_first_admin(
    request: Request,
    visitor: Anyone,
    token: Text = "",
    name: Text = "",
    password: Text = "",
    again: Text = "",
) -> Response:
    _check_link(request, visitor, token)
    try:
        account = accounts.add_first_admin(visitor.workspace.whole, name, _confirmed(password, again))
    except InputError as error:
        return render(request, "setup", 400, token=token, typed=name, problem=str(error))
    request.app.state.setup_token = None
    start_session(request, visitor.workspace.whole, account)
    return RedirectResponse("/", 303)


@router.get("/account")
def account_page(request: Request, visitor: Viewer, changed: bool = False) -> Response:
    if visitor.account is None:
        return RedirectResponse(LOGIN_PATH, 303)
    return render(request, "account", changed=changed, problem=None)


@router.post("/account/password")
def change_password(
    request: Request, visitor: Viewer, current: Text = "", password: Text = "", again: Text = ""
) -> Response:
    """Every other session of the account ends."""
    if visitor.name is None:
        return RedirectResponse(LOGIN_PATH, 303)
    try:
        if not request.app.state.passwords.account(visitor.name, current, client_address(request)):
            raise InputError("the current password is wrong")
        account = accounts.set_password(
            visitor.workspace.whole, visitor.name, _confirmed(password, again), visitor.account
        )
    except InputError as error:
        return render(request, "account", 400, changed=False, problem=str(error))
    start_session(request, visitor.workspace.whole, account)
    return RedirectResponse("/account?changed=true", 303)


def _login_form(
    request: Request, visitor: Visitor, code: int, next: str, typed: str = "", problem: str | None = None
) -> Response:
    return render(
        request, "login", code, next=next, typed=typed, problem=problem, is_set_up=_is_set_up(visitor)
    )


def _is_set_up(visitor: Visitor) -> bool:
    with visitor.workspace.whole.transaction() as connection:
        return has_admin(connection)


def _check_link(request: Request, visitor: Visitor, token: str) -> None:
    expected = request.app.state.setup_token
    if expected is None or _is_set_up(visitor):
        raise HTTPException(410, "This link has been used: there is an admin already. Log in instead.")
    if not secrets.compare_digest(token.encode(), expected.encode()):
        raise HTTPException(
            403, "This link is not valid. Use the one that YieldOps printed when it last started."
        )


def _confirmed(password: str, again: str) -> str:
    if password != again:
        raise InputError("the two new passwords differ")
    return password

"""Finding out who is asking, before any route runs or any upload is read."""

import base64
import ipaddress
from collections.abc import Callable
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from db.queries.web.accounts import Account, has_admin
from db.workspace import Workspace
from yieldops.errors import YieldOpsError
from yieldops.web.access import Visitor
from yieldops.web.guard import HEALTH_PATH, PASSWORD_VARIABLE
from yieldops.web.passwords import PasswordChecker
from yieldops.web.sessions import session_account

LOGIN_PATH, SETUP_PATH = "/login", "/setup"
WORKER_PATH = "/scouting-worker.js"
"""Chromium fetches a service worker that is a module without cookies."""
OPEN_PATHS = (HEALTH_PATH, LOGIN_PATH, SETUP_PATH, WORKER_PATH)
LARGEST_OPEN_FORM = 16_384

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_CHALLENGE = {"www-authenticate": 'Basic realm="YieldOps", charset="UTF-8"'}


class Authentication:
    """Sets `request.state.visitor`, and turns away a stranger from all but the open paths."""

    def __init__(
        self,
        app: ASGIApp,
        workspace: Workspace,
        passwords: PasswordChecker,
        on_error: Callable[[Request, Exception], Response],
    ) -> None:
        self.app, self.workspace, self.passwords, self.on_error = app, workspace, passwords, on_error
        self.stranger = Visitor(workspace.acting_as(None, []))
        self.guest = Visitor(workspace, is_guest=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, refusal = Request(scope), None
        request.state.visitor = self.stranger
        if scope["path"] not in OPEN_PATHS and not scope["path"].startswith("/static/"):
            refusal = await run_in_threadpool(self._admit, request)
        elif scope["method"] == "POST" and not _is_small(request.headers):
            refusal = PlainTextResponse(f"This form takes at most {LARGEST_OPEN_FORM:,} bytes.", 413)
        await (refusal or self.app)(scope, receive, send)

    def _admit(self, request: Request) -> Response | None:
        """Set the visitor, or give the refusal."""
        try:
            if not (visitor := self._identify(request)):
                return self._refusal(request)
        except (HTTPException, YieldOpsError) as error:
            return self.on_error(request, error)
        request.state.visitor = visitor
        return None

    def _identify(self, request: Request) -> Visitor | None:
        if account := session_account(request, self.workspace):
            return self._visitor(account)
        login, address = _basic_login(request.headers), client_address(request)
        takes_guests = self._takes_guests()
        if login and takes_guests and self.passwords.is_web_password(*login, address):
            return self.guest
        if login and (account := self.passwords.account(*login, address)):
            return self._visitor(account)
        is_open = takes_guests and self.passwords.web_password is None and _is_local(request.headers)
        # An account's wrong password must not open more than its right one.
        return self.guest if is_open and not (login and self.passwords.find(login[0])) else None

    def _visitor(self, account: Account) -> Visitor:
        return Visitor(self.workspace.acting_as(account.name, account.farm_ids), account)

    def _takes_guests(self) -> bool:
        with self.workspace.transaction() as connection:
            return not has_admin(connection)

    def _refusal(self, request: Request) -> Response:
        if self._takes_guests():
            if self.passwords.web_password is not None:
                return PlainTextResponse("Log in with any user name and the web password.", 401, _CHALLENGE)
            if not _is_local(request.headers):
                cause = (
                    f"Open this page at 127.0.0.1 or localhost. Any other address needs {PASSWORD_VARIABLE}"
                )
                return PlainTextResponse(f"{cause}, or an account.", 400)
        is_api = request.url.path.startswith("/api/")
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
            return RedirectResponse(f"{LOGIN_PATH}?{urlencode({'next': wanted})}", 303)
        # A page's own requests get no challenge, at which the browser would open its password box.
        return self.on_error(request, HTTPException(401, "Log in first.", _CHALLENGE if is_api else None))


def client_address(request: Request) -> str:
    """Behind a trusted proxy, the server has put the forwarded address here."""
    return request.client.host if request.client else ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_local(headers: Headers) -> bool:
    """A foreign name that resolves to this machine is not local, and nor is what a proxy passes on."""
    try:
        name = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and not any(header in headers for header in _PROXY_HEADERS)


def _is_small(headers: Headers) -> bool:
    length = headers.get("content-length", "0")
    return "transfer-encoding" not in headers and length.isdecimal() and int(length) <= LARGEST_OPEN_FORM


def _basic_login(headers: Headers) -> tuple[str, str] | None:
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (name, password) if scheme.lower() == "basic" else None

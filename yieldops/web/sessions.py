"""Login sessions: a signed cookie holds a random token, and the database its hash."""

import hashlib
import secrets
from datetime import timedelta

from starlette.datastructures import Headers
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from db.queries.web import accounts as stored
from db.queries.web.accounts import Account
from db.workspace import Workspace

LIFETIME = timedelta(days=30)


class SessionCookies:
    """The cookie is marked Secure whenever the browser is on HTTPS, and still works on plain loopback."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        # Browsers do not keep cookies apart by port, so two homes on one machine need two names.
        name = f"yieldops_{_hashed(key)[:8]}"
        self.plain, self.secure = (
            SessionMiddleware(app, key, name, int(LIFETIME.total_seconds()), https_only=https_only)
            for https_only in (False, True)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_https = scope["scheme"] == "https" or Headers(scope=scope).get("origin", "").startswith("https:")
        await (self.secure if is_https else self.plain)(scope, receive, send)


def start_session(request: Request, workspace: Workspace, account: Account) -> None:
    end_session(request, workspace)
    request.session["token"] = token = secrets.token_urlsafe()
    with workspace.transaction() as connection:
        stored.store_session(connection, account, _hashed(token), LIFETIME)


def end_session(request: Request, workspace: Workspace) -> None:
    if token := request.session.pop("token", None):
        with workspace.transaction() as connection:
            stored.delete_session(connection, _hashed(token))


def session_account(request: Request, workspace: Workspace) -> Account | None:
    if not (token := request.session.get("token")):
        return None
    with workspace.transaction() as connection:
        return stored.session_account(connection, _hashed(token))


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()

"""Who may see the pages, and which requests may change anything."""

import base64
import binascii
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PASSWORD_VARIABLE = "YIELDOPS_WEB_PASSWORD"
HEALTH_PATH = "/healthz"

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Without a password, only this machine is served, and only under a loopback name."""

    def __init__(self, app: ASGIApp, password: str | None, basemap_origin: str = "") -> None:
        self.app, self.password = app, password
        self.headers = {
            "content-security-policy": (
                f"default-src 'self'; img-src 'self' data: blob: {basemap_origin}; "
                f"connect-src 'self' {basemap_origin}; "
                "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
            ),
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "strict-origin",
            "x-content-type-options": "nosniff",
            "cache-control": "private, no-cache",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        refusal = None if scope["path"] == HEALTH_PATH else self._refusal(scope)
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self.password is None and not _is_local(headers):
            return PlainTextResponse(
                f"Open this page at 127.0.0.1 or localhost. Any other address needs {PASSWORD_VARIABLE}.", 400
            )
        if self.password is not None and not secrets.compare_digest(
            _offered_password(headers), self.password.encode()
        ):
            challenge = {"www-authenticate": 'Basic realm="YieldOps", charset="UTF-8"'}
            return PlainTextResponse("Log in with any user name and the web password.", 401, challenge)
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            return PlainTextResponse("Another site asked for this change, so it was not made.", 403)
        if b"%00" in scope["query_string"] or "\0" in scope["path"]:
            return PlainTextResponse("The address holds a NUL character.", 400)
        return None


def _is_local(headers: Headers) -> bool:
    """A foreign name that resolves to this machine is not local, and nor is what a proxy passes on."""
    try:
        name = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and not any(header in headers for header in _PROXY_HEADERS)


def _offered_password(headers: Headers) -> bytes:
    scheme, _, encoded = headers.get("authorization", "").partition(" ")
    try:
        return base64.b64decode(encoded.encode()).partition(b":")[2] if scheme.lower() == "basic" else b""
    except binascii.Error:
        return b""


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from; a script that sends neither header is no browser."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")

"""The headers of every answer, and the requests that are refused whoever makes them."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PASSWORD_VARIABLE = "YIELDOPS_WEB_PASSWORD"
HEALTH_PATH = "/healthz"


class Guard:
    def __init__(self, app: ASGIApp, basemap_origin: str = "") -> None:
        self.app = app
        self.headers = {
            "content-security-policy": (
                f"default-src 'self'; img-src 'self' data: blob: {basemap_origin}; "
                f"connect-src 'self' {basemap_origin}; "
                "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
            ),
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "strict-origin",
            "x-content-type-options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self.headers)
                headers.setdefault("cache-control", "private, no-cache")
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            return PlainTextResponse("Another site asked for this change, so it was not made.", 403)
        if b"%00" in scope["query_string"] or "\0" in scope["path"]:
            return PlainTextResponse("The address holds a NUL character.", 400)
        return None


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from; a script that sends neither header is no browser."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")

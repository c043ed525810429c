"""The web application of one home."""

import secrets
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from db.queries.web.accounts import cookie_key
from db.workspace import Workspace
from yieldops.common.hints import page_text
from yieldops.common.progress import print_status
from yieldops.errors import DatabaseError, InputError, RejectedValueError, YieldOpsError
from yieldops.web import api, fields, login, note_form, pages, scouting, status, users
from yieldops.web.access import Anyone
from yieldops.web.authentication import Authentication
from yieldops.web.guard import HEALTH_PATH, Guard
from yieldops.web.manage import routes as manage
from yieldops.web.map_snapshot import Selection, SnapshotCaches
from yieldops.web.passwords import PasswordChecker
from yieldops.web.pictures import routes as pictures
from yieldops.web.pictures.store import PictureStore
from yieldops.web.rendering import templates
from yieldops.web.sessions import SessionCookies

STATIC = Path(__file__).parent / "static"
DATABASE_TROUBLE = (
    "YieldOps cannot use its database just now. What was saved before is kept. Try again in a few minutes. "
    "If this lasts, tell whoever installed YieldOps: its log has the cause."
)


def create_app(workspace: Workspace, password: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.state.snapshots = SnapshotCaches(workspace)
    app.state.snapshots.whole.get(Selection())  # So that the first reader does not wait for it.
    app.state.templates = templates(workspace.config)
    app.state.passwords = passwords = PasswordChecker(workspace, password)
    app.state.pictures = PictureStore(workspace.home, workspace.config.web.pictures_mb)
    app.state.setup_token = secrets.token_urlsafe()
    app.add_api_route(HEALTH_PATH, _health, methods=["GET", "HEAD"], include_in_schema=False)
    app.include_router(login.router)
    app.include_router(users.router)
    app.include_router(manage.router)
    app.include_router(api.router)
    app.include_router(fields.router)
    app.include_router(pictures.router)
    app.include_router(pages.router)
    app.include_router(status.router)
    app.include_router(scouting.router)
    app.include_router(note_form.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for failure in (HTTPException, RequestValidationError, YieldOpsError):
        app.add_exception_handler(failure, _error_response)
    app.add_middleware(Authentication, workspace=workspace, passwords=passwords, on_error=_error_response)
    with workspace.transaction() as connection:
        app.add_middleware(SessionCookies, key=cookie_key(connection))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard, basemap_origin=workspace.config.web.basemap_origin)
    return app


async def _health(visitor: Anyone) -> Response:
    return PlainTextResponse("ok")


@lru_cache(maxsize=8)
def _log_trouble(cause: str, minute: datetime) -> None:
    """Once for each cause and minute, as open pages keep asking."""
    print_status(f"{minute:%Y-%m-%d %H:%M} A page could not be served: {cause}")


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, cause = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        code, cause = 422, "; ".join(f"{detail['loc'][-1]}: {detail['msg']}" for detail in error.errors())
    elif isinstance(error, DatabaseError) and not isinstance(error, RejectedValueError):
        _log_trouble(str(error), datetime.now().replace(second=0, microsecond=0))
        code, cause = 503, DATABASE_TROUBLE
    else:
        code, cause = 400 if isinstance(error, InputError) else 503, page_text(error)
    if request.url.path.startswith(("/api/", "/tiles/")):
        response: Response = JSONResponse({"detail": cause}, code)
    else:
        response = pages.render(request, "failure", code, cause=cause)
    response.headers.update(getattr(error, "headers", None) or {})
    return response

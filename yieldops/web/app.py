"""The web application of one home."""

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from tasks.workspace import Workspace
from yieldops.web import api
from yieldops.web.guard import HEALTH_PATH, Guard


def create_app(workspace: Workspace, password: str | None) -> FastAPI:
    app = FastAPI(title="YieldOps", openapi_url=None)
    app.state.workspace = workspace
    app.add_api_route(HEALTH_PATH, lambda: PlainTextResponse("ok"), include_in_schema=False)
    app.include_router(api.router)
    app.add_middleware(Guard, password=password)
    return app

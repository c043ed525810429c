"""The routes of this package."""

from fastapi import APIRouter

from yieldops.web.importing import routes as imports
from yieldops.web.manage import changes, downloads, recipients, regions, risk

router = APIRouter()
for part in (imports, changes, downloads, recipients, regions, risk):
    router.include_router(part.router)

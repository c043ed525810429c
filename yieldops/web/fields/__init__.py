"""`/fields`: the pages on which fields, their crops and their harvests are edited."""

from fastapi import APIRouter

from yieldops.web.fields import listing, outlines, picked, proposals, records

router = APIRouter(include_in_schema=False)
for _pages in (listing, outlines, picked, proposals, records):
    router.include_router(_pages.router)

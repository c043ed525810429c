"""The list of fields, and the ways to pick some of them."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from db.queries.web import fields as queries
from yieldops.web.access import Editor, Visitor
from yieldops.web.fields.forms import Year, offered_farms, page_count, show

ROWS_PER_PAGE = 50

router = APIRouter()


class Filters(BaseModel):
    q: str = Field("", max_length=200)
    farm: str = ""
    grows: str = ""
    """A crop that is on record for the year `of`, or `NO_CROP`."""
    of: Year | None = None
    retired: bool = False

    def search(self, visitor: Visitor) -> queries.Search:
        year = self.of or visitor.workspace.today().year
        return queries.Search(year, self.q, self.farm, self.grows, self.retired)

    def filters(self) -> dict[str, Any]:
        """Those that are set, for an address."""
        return self.model_dump(include=set(Filters.model_fields), exclude_defaults=True)


class Pick(Filters):
    """The fields with the keys in `id`, or `all` that match the filters."""

    id: list[str] = []
    all: bool = False

    def keys(self, visitor: Visitor, most: int | None = None) -> list[str]:
        if not self.all:
            return list(dict.fromkeys(self.id))[:most]
        with visitor.workspace.transaction() as connection:
            return queries.matching_keys(connection, self.search(visitor), most)[1]

    def described(self, visitor: Visitor, most: int) -> tuple[int, queries.Rows]:
        """How many fields are picked, and the first of them."""
        with visitor.workspace.transaction() as connection:
            if self.all:
                total, keys = queries.matching_keys(connection, self.search(visitor), most)
                return total, queries.fields_with_keys(connection, keys)
            fields = queries.fields_with_keys(connection, self.id)
        return len(fields), fields[:most]


class Listing(Filters):
    page: int = Field(1, ge=1, le=10**6)


@router.get("/fields")
def list_page(request: Request, visitor: Editor, asked: Annotated[Listing, Query()]) -> Response:
    search = asked.search(visitor)
    with visitor.workspace.transaction() as connection:
        keys_after = partial(queries.matching_keys, connection, search, ROWS_PER_PAGE)
        total, keys = keys_after((asked.page - 1) * ROWS_PER_PAGE)
        pages = page_count(total, ROWS_PER_PAGE)
        if (page := min(asked.page, pages)) < asked.page:
            total, keys = keys_after((page - 1) * ROWS_PER_PAGE)
        fields = queries.fields_with_keys(connection, keys)
        seasons = queries.given_seasons(connection, [each.id for each in fields], search.year)
        has_proposals = queries.has_proposals(connection)
    return show(
        request,
        visitor,
        "list",
        asked=asked,
        year=search.year,
        total=total,
        page=page,
        pages=pages,
        fields=fields,
        seasons=seasons,
        farms=offered_farms(visitor),
        has_proposals=has_proposals,
        no_crop=queries.NO_CROP,
    )

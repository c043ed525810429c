"""`/regions`: adding regions with their official yields."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from pydantic import BaseModel, Field

from yieldops.common.hints import page_text
from yieldops.errors import InputError, SourceError
from yieldops.operations.regions import add_regions, official_crops
from yieldops.operations.regions_summary import added_lines
from yieldops.web.access import Editor, Visitor
from yieldops.web.manage.choices import crop_choices
from yieldops.web.pages import render

router = APIRouter(prefix="/regions", include_in_schema=False)


class RegionsForm(BaseModel):
    places: str = Field(default="", max_length=2000)
    """States or countries, one on each line."""
    crop: list[str] = []


@router.get("")
def regions_page(request: Request, visitor: Editor) -> Response:
    _require_all_farms(visitor)
    return _page(request, visitor, RegionsForm())


@router.post("")
def add(request: Request, visitor: Editor, form: Annotated[RegionsForm, Form()]) -> Response:
    _require_all_farms(visitor)
    places = [line.strip() for line in form.places.splitlines() if line.strip()]
    try:
        added = add_regions(visitor.workspace, places, form.crop, None)
    except (InputError, SourceError) as error:
        return _page(
            request, visitor, form, 400 if isinstance(error, InputError) else 503, refusal=page_text(error)
        )
    return _page(request, visitor, form, added=added, lines=list(map(page_text, added_lines(added))))


def _require_all_farms(visitor: Visitor) -> None:
    if visitor.farms is not None:
        raise HTTPException(403, "Regions serve every farm, so adding them needs an account with all farms.")


def _page(request: Request, visitor: Visitor, form: RegionsForm, code: int = 200, **values: Any) -> Response:
    shown = {
        "form": form,
        "crops": crop_choices(official_crops(visitor.workspace)),
        "refusal": "",
        "added": None,
    }
    return render(request, "manage/regions", code, **shown | values)

"""`/downloads`: every table, the report, and a field's 10 m map."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BeforeValidator

from db.loaders.map_inputs import MapInputs
from db.queries.records.unit_lookup import resolve_unit
from db.services.mapper import Mapper
from yieldops.common.hints import page_text
from yieldops.errors import InputError
from yieldops.operations.exports import export_table
from yieldops.operations.field_maps import write_map_files
from yieldops.season.quantities import UnitSystem
from yieldops.web.access import Editor, Member, Visitor
from yieldops.web.manage.attachments import FORMATS, attachment
from yieldops.web.manage.choices import crop_choices, farm_names
from yieldops.web.pages import render
from yieldops.web.report import outlook

ALL_SEASONS = "all-seasons"
TABLES = {
    "forecasts": "Forecasts of every week",
    "totals": "Totals of farms and regions",
    "alerts": "Alerts",
    "units": "Fields and regions",
    "seasons": "Crops and dates, as given",
    ALL_SEASONS: "Crops and dates, also estimated ones",
    "proposals": "Proposed crops",
    "yields": "Yields",
    "harvest": "Combine points",
    "planted": "Planted areas",
    "events": "Hail, replanting and other events",
    "notes": "Scouts' notes",
    "spots": "Spots to visit",
    "observations": "Satellite observations",
}
UNITS = {"t/ha": "t/ha and hectares", "kg/ha": "kg/ha and hectares", "bu/ac": "bu/ac and acres"}

_BLANK_IS_NONE = BeforeValidator(lambda text: text or None)

router = APIRouter(prefix="/downloads", include_in_schema=False)


@router.get("")
def downloads_page(request: Request, visitor: Member, field: str = "") -> Response:
    return _page(request, visitor, {"field": field})


@router.get("/table")
def download_table(
    request: Request,
    visitor: Member,
    table: str = "forecasts",
    format: str = "csv",
    units: Literal["t/ha", "kg/ha", "bu/ac"] = "kg/ha",
) -> Response:
    if table not in TABLES or format not in FORMATS:
        raise InputError(f"choose a table from {', '.join(TABLES)}, and a format from {', '.join(FORMATS)}")

    def write(path: Path) -> None:
        kind = table.removeprefix("all-")
        system: UnitSystem = "us" if units == "bu/ac" else "metric"
        export_table(visitor.workspace, kind, path, system, units, estimated=table == ALL_SEASONS)

    return _download(request, visitor, table, format, write, dict(request.query_params))


@router.get("/report")
def download_report(
    request: Request,
    visitor: Member,
    place: str = "",
    crop: str = "",
    as_of: Annotated[date | None, _BLANK_IS_NONE, Query()] = None,
) -> Response:
    def write(path: Path) -> None:
        workspace = visitor.workspace
        key = _key_of(visitor, place) if place.strip() else None
        report = outlook(workspace, key, (crop and workspace.config.crop_called(crop)) or None, as_of)
        path.write_text(report, encoding="utf-8")

    return _download(request, visitor, f"outlook-{place}", "html", write, dict(request.query_params), as_of)


@router.post("/map")
def download_map(
    request: Request,
    visitor: Editor,
    field: Annotated[str, Form(pattern=r"^[^\x00]*$")],
    year: Annotated[int | None, _BLANK_IS_NONE, Form()] = None,
) -> Response:
    """It is made as by a run: the model learns from all farms' harvests, and the map is stored."""

    def write(path: Path) -> None:
        key, workspace = _key_of(visitor, field), visitor.workspace.whole
        stored = Mapper(MapInputs(workspace, workspace.today())).map_of(key, year)
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for each in write_map_files(stored, workspace.config, path.parent).paths:
                archive.write(each, each.name)

    return _download(
        request, visitor, f"map-{field}", "zip", write, {"field": field, "year": str(year or "")}
    )


def _key_of(visitor: Visitor, name: str) -> str:
    with visitor.workspace.transaction() as connection:
        return str(resolve_unit(connection, name.strip()).key)


def _download(
    request: Request,
    visitor: Visitor,
    title: str,
    ending: str,
    write: Callable[[Path], None],
    entered: dict[str, str],
    day: date | None = None,
) -> Response:
    """The file, or else the page with the cause. Its name has the `day`, by default today."""
    stem = "-".join(re.findall("[A-Za-z0-9]+", title))[:80]
    try:
        return attachment(
            visitor.workspace.config, f"{stem}-{day or visitor.workspace.today()}.{ending}", write
        )
    except InputError as error:
        return _page(request, visitor, entered, page_text(error))


def _page(request: Request, visitor: Visitor, entered: dict[str, str], refusal: str = "") -> Response:
    config = visitor.workspace.config
    return render(
        request,
        "manage/downloads",
        400 if refusal else 200,
        refusal=refusal,
        entered={"units": "bu/ac" if config.units == "us" else "t/ha"} | entered,
        tables=TABLES,
        formats=FORMATS,
        units=UNITS,
        farms=farm_names(visitor.workspace),
        crops={"": "Every crop"} | crop_choices(config.crops),
    )

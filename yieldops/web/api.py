"""The JSON and GeoJSON API."""

import json
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict, Field, field_validator

from db.engine.connection import Connection
from db.queries.web import records as web_records
from db.queries.web.records import RecordFilter, Subject
from db.queries.web.unit import find_unit
from db.services.forecast_changes import why_records
from db.services.totals import refresh_totals
from db.workspace import Workspace
from yieldops.common.places import PLACE_IDS
from yieldops.web.access import Viewer

LARGEST_PAGE = 10_000

_JSON_TYPES: dict[str, dict[str, Any]] = {
    "boolean": {"type": ["boolean", "null"]},
    "integer": {"type": ["integer", "null"]},
    "smallint": {"type": ["integer", "null"]},
    "bigint": {"type": ["integer", "null"]},
    "double precision": {"type": ["number", "null"]},
    "double precision[]": {"type": "array", "items": {"type": "number"}},
    "date": {"type": ["string", "null"], "format": "date"},
    "timestamp with time zone": {"type": ["string", "null"], "format": "date-time"},
    "text": {"type": ["string", "null"]},
}

router = APIRouter(prefix="/api")


class UnitQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    unit: str | None = Field(None, description="Only the unit with this id. An unknown one is a 404.")
    within: str | None = Field(None, description="Only this farm or region, and the units below it.")
    kind: Literal["field", "region", "farm"] | None = Field(None, description="field, region or farm.")
    bbox: str | None = Field(None, description="Only units that touch west,south,east,north, in degrees.")
    format: Literal["json", "geojson"] = Field("json", description="json, or geojson for outlines too.")
    limit: int = Field(1000, ge=1, le=LARGEST_PAGE, description=f"Records in a page, up to {LARGEST_PAGE:,}.")
    after: int = Field(0, ge=0, lt=2**63, description="Where the page starts. Follow `next` instead.")

    @field_validator("bbox")
    @classmethod
    def _check_bbox(cls, bbox: str) -> str:
        sides = [float(side) for side in bbox.split(",")]
        if len(sides) != 4 or not (-180 <= sides[0] <= sides[2] <= 180 and -90 <= sides[1] <= sides[3] <= 90):
            raise ValueError("bbox must be west,south,east,north in degrees")
        return bbox


class SeasonQuery(UnitQuery):
    crop: str | None = Field(None, description="Only this crop.")
    year: int | None = Field(None, ge=1900, le=2200, description="Only this harvest year.")


class ForecastQuery(SeasonQuery):
    as_of: date | None = Field(None, description="The forecasts that stood on this day.")
    history: bool = Field(False, description="Every week's forecast, not only the newest.")
    why: bool = Field(
        False,
        description="Add why each forecast differs from the one before: why_changed, in words; "
        "changed_since, that one's day; and change_parts_kg_ha, which add up to change_kg_ha.",
    )


class TotalQuery(ForecastQuery):
    made_of: Literal["field", "region"] | None = Field(
        None, description="Only totals of fields, or of regions."
    )


class OfficialQuery(SeasonQuery):
    as_of: date | None = Field(None, description="Only those published by this day.")


class AlertQuery(SeasonQuery):
    state: Literal["open", "recovered", "closed", "withdrawn", "all"] = Field(
        "open", description="open, recovered, closed, withdrawn or all."
    )


@router.get("/forecasts", operation_id="forecasts")
def forecasts(request: Request, visitor: Viewer, query: Annotated[ForecastQuery, Query()]) -> Response:
    """Each unit's newest forecast, with its 80% interval."""
    return _page_response(request, visitor.workspace, "forecasts", query)


@router.get("/totals", operation_id="totals")
def totals(request: Request, visitor: Viewer, query: Annotated[TotalQuery, Query()]) -> Response:
    """Each farm's and region's newest total, with its production and its track record."""
    refresh_totals(visitor.workspace, query.as_of, year=query.year)
    return _page_response(request, visitor.workspace, "totals", query)


@router.get("/official_forecasts", operation_id="official_forecasts")
def official_forecasts(
    request: Request, visitor: Viewer, query: Annotated[OfficialQuery, Query()]
) -> Response:
    """USDA's own in-season forecasts, with the days of their publication."""
    return _page_response(request, visitor.workspace, "official_forecasts", query)


@router.get("/units", operation_id="units")
def units(request: Request, visitor: Viewer, query: Annotated[UnitQuery, Query()]) -> Response:
    """Fields, farms and regions."""
    return _page_response(request, visitor.workspace, "units", query)


@router.get("/alerts", operation_id="alerts")
def alerts(request: Request, visitor: Viewer, query: Annotated[AlertQuery, Query()]) -> Response:
    """Alerts, with the evidence of their last check."""
    return _page_response(request, visitor.workspace, "alerts", query)


@router.get("/events", operation_id="events")
def events(request: Request, visitor: Viewer, query: Annotated[UnitQuery, Query()]) -> Response:
    """What happened to fields: notes, damage and replanting."""
    return _page_response(request, visitor.workspace, "events", query)


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, visitor: Viewer) -> dict[str, Any]:
    """Records are described from the comments of their views, so the two cannot drift apart."""
    schema = get_openapi(title="YieldOps", version="1", routes=request.app.routes)
    with visitor.workspace.transaction() as connection:
        for operations in schema["paths"].values():
            record = {
                column.name: _JSON_TYPES[column.type] | {"description": column.description}
                for column in web_records.columns(connection, operations["get"]["operationId"])
            }
            operations["get"]["responses"]["200"]["content"] = _page_schemas(record)
    return schema


def _page_schemas(properties: dict[str, Any]) -> dict[str, Any]:
    record = {"type": "object", "properties": properties}
    feature = {
        "type": "object",
        "properties": {"geometry": {"type": ["object", "null"]}, "properties": record},
    }
    following = {"type": ["string", "null"], "description": "The path of the next page; null on the last."}
    return {
        media_type: {
            "schema": {
                "type": "object",
                "properties": {
                    name: {"type": "array", "items": items},
                    "next": following,
                },
            }
        }
        for media_type, name, items in (
            ("application/json", "items", record),
            ("application/geo+json", "features", feature),
        )
    }


def _page_response(request: Request, workspace: Workspace, subject: Subject, query: UnitQuery) -> Response:
    wanted, shapes = _wanted(workspace, subject, query), query.format == "geojson"
    with workspace.transaction() as connection:
        for key in filter(None, (query.unit, query.within)):
            if not (find_unit(connection, key) or (subject == "totals" and key in PLACE_IDS)):
                raise HTTPException(404, f"There is no unit {key}.")
        found = web_records.page(connection, wanted, query.after, query.limit + 1, shapes=shapes)
        page, following = found[: query.limit], None
        records = [row.record for row in page]
        if getattr(query, "why", False):
            records = _with_why(connection, workspace, records, totals=subject == "totals")
    if len(found) > len(page):
        following = f"/api/{subject}?{request.url.include_query_params(after=page[-1].cursor).query}"
    # The database has written each record as JSON, which is only joined here.
    if shapes:
        features = ",".join(
            f'{{"type":"Feature","id":{row.cursor},'
            f'"geometry":{row.geometry or "null"},"properties":{record}}}'
            for row, record in zip(page, records, strict=True)
        )
        body = f'"type":"FeatureCollection","features":[{features}]'
    else:
        body = f'"items":[{",".join(records)}]'
    return Response(
        f'{{{body},"next":{json.dumps(following)}}}',
        media_type="application/geo+json" if shapes else "application/json",
    )


def _with_why(connection: Connection, workspace: Workspace, records: list[str], *, totals: bool) -> list[str]:
    forecasts = [json.loads(record) for record in records]
    key = "total_id" if totals else "forecast_id"
    ids, crops = ([forecast[name] for forecast in forecasts] for name in (key, "crop"))
    added = why_records(connection, workspace.config, ids, crops, totals=totals)
    return [json.dumps(forecast | why, default=str) for forecast, why in zip(forecasts, added, strict=True)]


def _wanted(workspace: Workspace, subject: Subject, query: UnitQuery) -> RecordFilter:
    filters = query.model_dump(exclude={"format", "limit", "after", "why"}, exclude_none=True)
    if query.bbox:
        filters["bbox"] = tuple(map(float, query.bbox.split(",")))
    if "crop" in filters:
        filters["crop"] = workspace.config.crop_called(filters["crop"])
    if filters.get("state") == "all":
        del filters["state"]
    return RecordFilter(subject, **filters)

"""A STAC API with POST item search over the simulated scenes, whose files are rendered on first request."""

import threading
from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import shapely
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from yieldops.demo.servers import radar_items
from yieldops.demo.simulation import radar_scenes
from yieldops.demo.simulation.scenes import BANDS, PIXEL_M, Camera, Scene

PATH = "/stac"
FILES_PATH = "/scenes"
LARGEST_PAGE = 1000

router = APIRouter()
COLLECTION = "sentinel-2-l2a"
COG_TYPE = "image/tiff; application=geotiff; profile=cloud-optimized"


def stac_item(camera: Camera, scene: Scene, assets_url: str) -> dict[str, Any]:
    """One scene, as Planetary Computer would list it. Its assets lie at `{assets_url}/{id}/{asset}.tif`."""
    place, product = camera.world.place, scene.product
    footprint = camera.world.land.in_degrees(scene.tile.box)
    clouds = scene.overpass.clouds_over(*scene.tile.centres(max(20, scene.tile.width // 5)))
    name, tail = scene.id.split("_R000_")
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": [
            "https://stac-extensions.github.io/eo/v1.0.0/schema.json",
            "https://stac-extensions.github.io/projection/v1.0.0/schema.json",
        ],
        "id": scene.id,
        "collection": COLLECTION,
        "bbox": shapely.bounds(footprint).tolist(),
        "geometry": shapely.geometry.mapping(footprint),
        "properties": {
            "title": "Simulated scene",
            "datetime": f"{scene.overpass.day}T{place.overpass_utc}.024000Z",
            "created": f"{product.published_on}T23:00:00.000000Z",
            "platform": "Sentinel-2A",
            "constellation": "Sentinel 2",
            "instruments": ["msi"],
            "proj:epsg": place.epsg,
            "eo:cloud_cover": round(100 * float((clouds > 0).mean()), 3),
            "s2:mgrs_tile": scene.tile.name,
            "s2:product_type": "S2MSI2A",
            "s2:product_uri": f"{name}_N{product.baseline.replace('.', '')}_R000_{tail}.SAFE",
            "s2:generation_time": f"{product.generated_on}T22:00:00.000000Z",
            "s2:processing_baseline": product.baseline,
        },
        "assets": {asset: _asset(camera, scene, asset, assets_url) for asset in PIXEL_M},
        "links": [],
    }


def _asset(camera: Camera, scene: Scene, asset: str, assets_url: str) -> dict[str, Any]:
    transform, pixel_m = camera.transform(scene.tile, asset), PIXEL_M[asset]
    height, width = scene.tile.height * 10 // pixel_m, scene.tile.width * 10 // pixel_m
    west, north = transform.c, transform.f
    return {
        "href": f"{assets_url}/{scene.id}/{asset}.tif",
        "type": COG_TYPE,
        "roles": ["data"],
        "gsd": float(pixel_m),
        "proj:shape": [height, width],
        "proj:transform": list(transform)[:6],
        "proj:bbox": [west, north - height * pixel_m, west + width * pixel_m, north],
        **({"eo:bands": [{"name": asset}]} if asset in BANDS else {}),
    }


class Catalogue:
    """Lists a scene from the day on which it is published."""

    def __init__(self, camera: Camera, folder: Path) -> None:
        self._camera, self._folder = camera, folder
        self._radar = radar_scenes.Radar(camera.world)
        self._rendering = threading.Lock()
        self._item = cache(lambda scene, origin: stac_item(camera, scene, origin + FILES_PATH))
        self._footprints = {tile: camera.world.land.in_degrees(tile.box) for tile in camera.tiles}

    def path(self, scene_id: str, asset: str) -> Path:
        return self._folder / f"{scene_id}_{asset}.tif"

    def file(self, scene_id: str, asset: str, today: date) -> Path:
        """One asset's GeoTIFF."""
        scene, seen = self._camera.scenes.get(scene_id), self._radar.scenes.get(scene_id)
        if scene and asset in PIXEL_M and scene.product.published_on <= today:
            write = partial(self._camera.write, scene, asset)
        elif seen and asset in radar_scenes.BANDS and seen.published_on <= today:
            write = partial(self._radar.write, seen, asset)
        else:
            raise HTTPException(404)
        path = self.path(scene_id, asset)
        if not path.exists():
            with self._rendering:
                if not path.exists():
                    write(draft := path.with_suffix(".part"))
                    draft.rename(path)
        return path

    def search(self, terms: dict[str, Any], request: Request) -> dict[str, Any]:
        """A page of the items matching `collections`, `bbox`, `intersects` and `datetime`, newest first."""
        today, origin = request.app.state.today, str(request.base_url).rstrip("/")
        scenes = [
            *(
                (scene.overpass.day, partial(self._item, scene, origin))
                for scene in self._scenes(terms, today)
            ),
            *(
                (
                    self._radar.scenes[name].day,
                    partial(radar_items.radar_item, self._radar, name, origin + FILES_PATH),
                )
                for name in self._radar_scenes(terms, today)
            ),
        ]
        scenes.sort(key=lambda scene: scene[0], reverse=True)
        start = terms.get("token", 0)
        stop = start + min(int(terms.get("limit") or 250), LARGEST_PAGE)
        items = [item() for _, item in scenes[start:stop]]
        link = {"rel": "next", "href": str(request.url), "method": "POST", "body": terms | {"token": stop}}
        return {"type": "FeatureCollection", "features": items, "links": [link] if stop < len(scenes) else []}

    def _radar_scenes(self, terms: dict[str, Any], today: date) -> list[str]:
        is_wanted = radar_items.COLLECTION in (terms.get("collections") or [radar_items.COLLECTION])
        if not (self._radar.scenes and is_wanted and _area(terms).intersects(self._radar.footprint)):
            return []
        first, last = _interval(terms.get("datetime") or "../..")
        return [
            name
            for name, seen in self._radar.scenes.items()
            if seen.published_on <= today
            and first <= datetime.fromisoformat(f"{seen.day}{radar_items.TIME}") <= last
        ]

    def _scenes(self, terms: dict[str, Any], today: date) -> list[Scene]:
        if COLLECTION not in (terms.get("collections") or [COLLECTION]):
            return []
        area = _area(terms)
        tiles = {tile for tile, footprint in self._footprints.items() if area.intersects(footprint)}
        first, last = _interval(terms.get("datetime") or "../..")
        time = self._camera.world.place.overpass_utc
        return [
            scene
            for scene in self._camera.scenes.values()
            if scene.tile in tiles
            and scene.product.published_on <= today
            and first <= datetime.fromisoformat(f"{scene.overpass.day}T{time}.024Z") <= last
        ]


@router.get(PATH)
def landing_page(request: Request) -> dict[str, Any]:
    search = {"rel": "search", "href": f"{request.url}/search", "type": "application/geo+json"}
    return {
        "type": "Catalog",
        "stac_version": "1.0.0",
        "id": "simulated",
        "description": "Simulated scenes of a simulated farm.",
        "conformsTo": [f"https://api.stacspec.org/v1.0.0/{part}" for part in ("core", "item-search")],
        "links": [search | {"method": "POST"}],
    }


@router.post(f"{PATH}/search")
def search(request: Request, terms: dict[str, Any]) -> Response:
    try:
        return JSONResponse(request.app.state.catalogue.search(terms, request))
    except (KeyError, TypeError, ValueError, shapely.errors.ShapelyError) as error:
        return JSONResponse({"code": "BadRequest", "description": repr(error)}, 400)


@router.api_route(FILES_PATH + "/{scene_id}/{asset}.tif", methods=["GET", "HEAD"])
def file(request: Request, scene_id: str, asset: str) -> Response:
    state = request.app.state
    return FileResponse(state.catalogue.file(scene_id, asset, state.today), media_type=COG_TYPE)


def _area(terms: dict[str, Any]) -> shapely.Geometry:
    if terms.get("intersects"):
        return shapely.geometry.shape(terms["intersects"])
    return shapely.box(*terms.get("bbox") or (-180, -90, 180, 90))


def _interval(text: str) -> tuple[datetime, datetime]:
    ends = text.split("/")
    first, last = (
        limit.replace(tzinfo=UTC) if end in ("", "..") else datetime.fromisoformat(end)
        for end, limit in ((ends[0], datetime.min), (ends[-1], datetime.max))
    )
    return first, last

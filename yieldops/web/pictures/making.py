"""From scenes to the pictures that the store keeps."""

from collections.abc import Sequence
from datetime import date, timedelta
from threading import Condition

from cachetools import TTLCache, cached

from yieldops.imagery.pictures import colours
from yieldops.imagery.pictures.frames import Frame
from yieldops.imagery.pictures.mosaics import COLOURS, Mosaic, latest_clear
from yieldops.imagery.scenes import Scene
from yieldops.sources.stac.catalogues import Catalogue
from yieldops.sources.stac.search import search_scenes
from yieldops.web.pictures.store import Made, Picture

KINDS = {"colour": colours.true_colour, "ndvi": colours.ndvi}
SEARCHED = timedelta(days=60)


def make_pictures(frame: Frame, scenes: Sequence[Scene], kinds: Sequence[str]) -> Made:
    """Raises `SceneError` if there is nothing to show because a scene failed."""
    mosaic = Mosaic(frame, scenes)
    if not (shown := mosaic.days):
        if mosaic.failures:
            raise mosaic.failures[0]
        return Made(dict.fromkeys(kinds, Picture(b"", "")), is_complete=True)
    days = f"{shown[0]}/{shown[-1]}"
    return Made({kind: Picture(KINDS[kind](mosaic), days) for kind in kinds}, not mosaic.failures)


def colour_catalogue(catalogues: Sequence[Catalogue]) -> Catalogue | None:
    """The catalogue in use that has the sharpest scenes in colour."""
    pixel_m = {
        number: product.pixel_m
        for number, catalogue in enumerate(catalogues)
        for product in catalogue.collections.values()
        if product.bands.keys() >= set(COLOURS)
    }
    return catalogues[min(pixel_m, key=pixel_m.__getitem__)] if pixel_m else None


def make_from_catalogue(frame: Frame, catalogue: Catalogue, around: Frame, day: date) -> Made:
    """True colour where no run has looked yet. Frames that have the same one `around` them share a search."""
    return make_pictures(frame, latest_clear(_search(catalogue, around, day), frame), ["colour"])


@cached(TTLCache(32, 3600), key=lambda catalogue, *rest: (catalogue.key, *rest), condition=Condition())
def _search(catalogue: Catalogue, frame: Frame, day: date) -> list[Scene]:
    return search_scenes(catalogue, frame.box, day - SEARCHED, day).scenes

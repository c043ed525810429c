"""The world as Sentinel-2 L2A scenes: tiled, compressed GeoTIFFs with their header first."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize

from yieldops.demo.simulation.overpasses import SHADOW_OFFSET_M, SPECTRA, Overpass, Product
from yieldops.demo.simulation.randomness import RandomSurface, seeded_rng
from yieldops.demo.simulation.world import World

BANDS = {"B02": "blue", "B03": "green", "B04": "red", "B08": "nir", "B05": "rededge", "B11": "swir16"}
PIXEL_M = {"B02": 10, "B03": 10, "B04": 10, "B08": 10, "B05": 20, "B11": 20, "SCL": 20}
TILE_OVERLAP_PX = 20
SHADOW, VEGETATION, BARE, THIN_CLOUD, CLOUD, SNOW = 3, 4, 5, 8, 9, 11


@dataclass(frozen=True)
class Tile:
    """A rectangle of the world, measured in 10 m pixels from its corner."""

    name: str
    column: int
    row: int
    width: int
    height: int

    @property
    def box(self) -> shapely.Polygon:
        west, north = self.column * 10, self.row * 10
        return shapely.box(west, north, west + self.width * 10, north + self.height * 10)

    def centres(self, pixel_m: int) -> tuple[np.ndarray, np.ndarray]:
        """Metres east of each column of pixels, and south of each row."""
        west, north, east, south = self.box.bounds
        return np.arange(west + pixel_m / 2, east, pixel_m), np.arange(north + pixel_m / 2, south, pixel_m)


@dataclass(frozen=True)
class Scene:
    """One product of one pass over one tile."""

    id: str
    tile: Tile
    overpass: Overpass
    product: Product


class Camera:
    """Lists a world's scenes and renders their bands."""

    def __init__(self, world: World) -> None:
        self.world = world
        scenes = (
            Scene(self._name(tile, overpass, product), tile, overpass, product)
            for overpass in world.overpasses
            for product in overpass.products
            for tile in self._tiles_of(overpass)
        )
        self.scenes = {scene.id: scene for scene in scenes}
        self.tiles = list(dict.fromkeys(scene.tile for scene in self.scenes.values()))
        self._field_layers = lru_cache(maxsize=9)(self._rasterize_fields)
        self._scene_layers = lru_cache(maxsize=4)(self._render_layers)

    def transform(self, tile: Tile, asset: str) -> Affine:
        place, size = self.world.place, PIXEL_M[asset]
        return Affine(size, 0, place.west_m + tile.column * 10, 0, -size, place.north_m - tile.row * 10)

    def write(self, scene: Scene, asset: str, path: Path) -> None:
        """Write one asset. It has no overviews, which nothing here reads."""
        values = self.pixels(scene, asset)
        block = 512 if scene.tile.width > 1024 else 128
        with rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=values.shape[0],
            width=values.shape[1],
            count=1,
            dtype=values.dtype,
            crs=rasterio.CRS.from_epsg(self.world.place.epsg),
            transform=self.transform(scene.tile, asset),
            nodata=0,
            tiled=True,
            blockxsize=block,
            blockysize=block,
            compress="deflate",
            zlevel=1,
            predictor=2,
        ) as file:
            file.write(values, 1)

    def pixels(self, scene: Scene, asset: str) -> np.ndarray:
        """One asset's stored values."""
        cover, _, depth, shaded = self._scene_layers(scene, PIXEL_M[asset])
        snowy = self.world.growth.has_snow(scene.overpass.day)
        if asset == "SCL":
            ground = SNOW if snowy else np.where(cover > 0.3, VEGETATION, BARE)
            return np.select([depth > 0.3, depth > 0, shaded], [CLOUD, THIN_CLOUD, SHADOW], ground).astype(
                "u1"
            )
        _, _, snow, cloud, _ = SPECTRA[BANDS[asset]]
        light = self._sunlit(scene, asset)
        if snowy:
            light = 0.1 * light + 0.9 * snow
        light[shaded] *= 0.4
        light += (cloud - light) * (depth / 0.5).clip(0, 1)
        noise = seeded_rng(self.world.seed, "sensor", scene.id, asset).integers(
            -40, 41, light.shape, np.int16
        )
        return ((light * 10_000 + noise).clip(1) + scene.product.offset).astype(np.uint16)

    def _tiles_of(self, overpass: Overpass) -> list[Tile]:
        return _tiles(self.world)

    def _sunlit(self, scene: Scene, asset: str) -> np.ndarray:
        """A band's reflectance without snow, shadow or cloud."""
        cover, brightness, depth, _ = self._scene_layers(scene, PIXEL_M[asset])
        return scene.overpass.reflectance(BANDS[asset], cover, brightness, depth)

    def _name(self, tile: Tile, overpass: Overpass, product: Product) -> str:
        sensed = f"{overpass.day:%Y%m%d}T{self.world.place.overpass_utc.replace(':', '')}"
        return f"S2A_MSIL2A_{sensed}_R000_T{tile.name}_{product.generated_on:%Y%m%d}T220000"

    def _rasterize_fields(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's field, or -1 for the grass between, and its lasting vigour within that field."""
        shapes = self.world.land.shapes
        inside = np.flatnonzero(shapely.intersects(shapes, tile.box))
        field = np.full((tile.height, tile.width), -1, np.int32)
        if len(inside):
            grid = Affine(10, 0, tile.column * 10, 0, 10, tile.row * 10)
            rasterize(zip(shapes[inside], inside.tolist(), strict=True), out=field, transform=grid)
        return field, 1 + 0.035 * RandomSurface(seeded_rng(self.world.seed, "soil"), 110).over(
            *tile.centres(10)
        )

    def _render_layers(self, scene: Scene, pixel_m: int) -> tuple[np.ndarray, ...]:
        """Each pixel's green cover, soil brightness and cloud depth, and whether it lies in shadow."""
        overpass, (cover, brightness) = scene.overpass, self._ground(scene)
        if pixel_m == 20:
            cover, brightness = halved(cover), halved(brightness)
        east_m, south_m = scene.tile.centres(pixel_m)
        shade = overpass.clouds_over(east_m + SHADOW_OFFSET_M[0], south_m + SHADOW_OFFSET_M[1])
        return cover, brightness, overpass.clouds_over(east_m, south_m), shade > 0

    def _ground(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """Each 10 m pixel's green cover and soil brightness."""
        world, day = self.world, scene.overpass.day
        field, vigour = self._field_layers(scene.tile)
        grass = 0.5 if day.month in world.place.green_months else 0.15
        cover = np.append(world.cover_seen(day), grass).astype("f4")[field] * vigour
        cover = self._with_failed_patches(cover, field, scene).clip(0, 1)
        return cover, np.append(world.land.brightness, 1).astype("f4")[field]

    def _with_failed_patches(self, cover: np.ndarray, field: np.ndarray, scene: Scene) -> np.ndarray:
        """A field fails in patches. Each has its opposite across the centre, so the field's mean stays."""
        land, lost = self.world.land, np.append(self.world.growth.lost(scene.overpass.day), 0)
        row, column = np.nonzero((lost > 0)[field])
        owner, (east_m, south_m) = field[row, column], scene.tile.centres(10)
        east_m, south_m = east_m[column] - land.east_m[owner], south_m[row] - land.south_m[owner]
        patches = RandomSurface(seeded_rng(self.world.seed, "failure"), 200)
        cover[row, column] *= 1 + 0.25 * lost[owner] * (
            patches.at(east_m, south_m) - patches.at(-east_m, -south_m)
        )
        return cover


def halved(values: np.ndarray) -> np.ndarray:
    return (values[::2, ::2] + values[1::2, ::2] + values[::2, 1::2] + values[1::2, 1::2]) / 4


def _tiles(world: World) -> list[Tile]:
    """Tiles overlap by less than a field, so some fields are whole in neither."""
    size = world.tile_px // 2 * 2
    width, height = (2 * math.ceil(metres / 20) for metres in (world.land.width_m, world.land.height_m))
    columns, rows = (range(0, side - TILE_OVERLAP_PX, size - TILE_OVERLAP_PX) for side in (width, height))
    return [
        Tile(
            f"{world.place.mgrs_zone}{ascii_uppercase[across]}{ascii_uppercase[down]}",
            column,
            row,
            min(size, width - column),
            min(size, height - row),
        )
        for across, column in enumerate(columns)
        for down, row in enumerate(rows)
    ]

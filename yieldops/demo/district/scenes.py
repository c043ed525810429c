"""The district as Sentinel-2 sees it, with its neighbours' crops, roads, trees and roofs."""

from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np
from affine import Affine
from rasterio.features import rasterize
from scipy.special import expit

from yieldops.demo.district.landscape import FIELDS
from yieldops.demo.district.world import TROUBLES, YEAR, DemoWorld
from yieldops.demo.simulation.overpasses import Overpass
from yieldops.demo.simulation.randomness import RandomSurface, seeded_rng
from yieldops.demo.simulation.scenes import BANDS, PIXEL_M, Camera, Scene, Tile, halved

MARGIN_M = 160
WIDE_FROM = date(YEAR, 6, 1)
"""Earlier scenes show only the clients' sections, which is quicker."""
PASTURE_SHARE = 0.1
LEAF_TONES = (0.8, 1.2)
"""Of corn and soybean, in visible light."""
VISIBLE = ("blue", "green", "red")
# Reflectance in blue, green, red, near infrared, red edge and short-wave infrared.
SURFACES = {
    "trees": (0.014, 0.030, 0.015, 0.30, 0.06, 0.13),
    "water": (0.035, 0.045, 0.035, 0.04, 0.04, 0.02),
    "roads": (0.17, 0.20, 0.22, 0.27, 0.23, 0.32),
    "roofs": (0.27, 0.28, 0.29, 0.31, 0.30, 0.33),
}


class Lasting(NamedTuple):
    """What stays the same in every scene of a tile, by 10 m pixel."""

    parcel: np.ndarray
    """The clients' fields, then the neighbours'; -1 is grass."""
    vigour: np.ndarray
    brightness: np.ndarray
    surfaces: np.ndarray
    """The share that each of `SURFACES` covers, in the last axis."""


class DemoCamera(Camera):
    world: DemoWorld

    def __init__(self, world: DemoWorld) -> None:
        super().__init__(world)
        self._lasting = cache(self._render_lasting)
        random, others = seeded_rng(world.seed, "neighbours"), len(world.land.neighbours)
        healthy = np.flatnonzero(~FIELDS["name"].isin(list(TROUBLES)))
        twins = np.where(random.random(others) < PASTURE_SHARE, -1, random.choice(healthy, others))
        self._twin = np.concatenate([np.arange(world.fields), twins, [-1]])
        """The client's field whose crop each parcel also has, or -1 for grass."""
        self._tone = random.normal(1, 0.07, len(self._twin))

    def pixels(self, scene: Scene, asset: str) -> np.ndarray:
        """Rounded to less than the sensor's noise, which makes the files that the demo keeps much smaller."""
        values = super().pixels(scene, asset)
        return values // 32 * 32 + 16 if asset in BANDS else values

    def _tiles_of(self, overpass: Overpass) -> list[Tile]:
        land = self.world.land
        margin = int(land.section_m if overpass.day >= WIDE_FROM else MARGIN_M) // 10
        width, height = (int(side_m) // 10 + 2 * margin for side_m in (land.width_m, land.height_m))
        return [Tile(f"{self.world.place.mgrs_zone}AA", -margin, -margin, width, height)]

    def _render_lasting(self, tile: Tile) -> Lasting:
        land, random = self.world.land, seeded_rng(self.world.seed, "soil")
        grid, size = Affine(10, 0, tile.column * 10, 0, 10, tile.row * 10), (tile.height, tile.width)
        shapes = [(shape, number) for number, shape in enumerate([*land.shapes, *land.neighbours])]
        parcel = rasterize(shapes, size, -1, transform=grid, dtype="int32")
        fine = {"out_shape": (4 * tile.height, 4 * tile.width), "transform": grid @ Affine.scale(0.25)}
        shares = [
            halved(halved(rasterize([getattr(land, name)], dtype="uint8", **fine))) for name in SURFACES
        ]
        surfaces = np.stack(shares, axis=-1).astype("f4")
        knolls, mottles = (
            np.sum([RandomSurface(random, size_m).over(*tile.centres(10)) for _ in range(4)], axis=0) / 2
            for size_m in (150, 50)
        )
        return Lasting(
            parcel,
            vigour=1 - 0.022 * knolls + 0.014 * mottles,
            brightness=1 + 0.09 * knolls + 0.03 * mottles,
            surfaces=surfaces / surfaces.sum(axis=-1, keepdims=True).clip(1),
        )

    def _ground(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        world, day, lasting = self.world, scene.overpass.day, self._lasting(scene.tile)
        grass = 0.62 if day.month in world.place.green_months else 0.25
        cover = np.append(world.cover_seen(day), grass).astype("f4")[self._twin][lasting.parcel]
        for field, lost in enumerate(world.growth.lost(day)):
            if lost and day.year == YEAR:
                inside = lasting.parcel == field
                cover[inside] *= (1 - lost * self._patches(field, scene.tile, inside)) / (1 - lost)
        brightness = np.append(world.land.brightness, 1).astype("f4")[self._twin][lasting.parcel]
        return (cover * lasting.vigour).clip(0, 1), brightness * lasting.brightness

    def _patches(self, field: int, tile: Tile, inside: np.ndarray) -> np.ndarray:
        """How hard a field's trouble hits each of its pixels, with a mean of 1."""
        trouble = TROUBLES[FIELDS["name"][field]]
        surface = RandomSurface(seeded_rng(self.world.seed, "trouble", field), trouble.patch_m)
        heights = surface.over(*tile.centres(10))[inside]
        weights = expit(trouble.contrast * (heights - np.quantile(heights, 0.62)) / heights.std())
        return weights / weights.mean()

    def _sunlit(self, scene: Scene, asset: str) -> np.ndarray:
        lasting, light = self._lasting(scene.tile), super()._sunlit(scene, asset)
        if BANDS[asset] in VISIBLE:
            season = self.world.growth.seasons[scene.overpass.day.year - self.world.first_year]
            tone = np.append(np.take(LEAF_TONES, season.planting), 1.15)[self._twin] * self._tone
            cover, *_ = self._scene_layers(scene, 10)
            light *= 1 + (tone - 1).astype("f4")[lasting.parcel] * cover
        surfaces = lasting.surfaces if PIXEL_M[asset] == 10 else halved(lasting.surfaces)
        spectra = np.array(list(SURFACES.values()), "f4")[:, list(BANDS).index(asset)]
        return light * (1 - surfaces @ np.ones_like(spectra)) + surfaces @ spectra

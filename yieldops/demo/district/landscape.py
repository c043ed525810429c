"""Farmland on a survey grid: roads, a creek, farmyards and parcels, of which some are clients' fields."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import shapely

from yieldops.demo.simulation.land import Land

SECTIONS_ACROSS, SECTIONS_DOWN = 3, 2
"""The clients' part. One more section lies on every side of it."""
SMALLEST_FIELD_M2 = 45_000
# Each farm's middle, in sections east and south, and its fields, nearest first.
FARMS = {
    "Oak Ridge (simulated)": (
        (0.5, 0.45),
        "Home place, Barn field, Orchard, Long acre, Windmill, School corner, Ridge top, Cedar, "
        "West lane, Sand hill, Grove",
    ),
    "Willow Bend (simulated)": (
        (2.4, 0.45),
        "Silo field, Church field, Middle piece, East lane, Pothole, Walnut, Spring field, Bin site, "
        "Old pasture, Plum, Gravel knoll",
    ),
    "Prairie View (simulated)": (
        (0.8, 1.6),
        "Shop field, Big flat, Mailbox, Hedge row, Low ground, Stone pile, Well field, Gate field, Elm, "
        "Back piece, Cottonwood",
    ),
    "Maple Hill (simulated)": (
        (2.4, 1.6),
        "House field, Crib field, Maple, Long strip, Lilac, Tower field, Far piece",
    ),
}
FIELDS = pd.DataFrame(
    [(farm, name) for farm, (_, names) in FARMS.items() for name in names.split(", ")],
    columns=["parent", "name"],
)


class Landscape(Land):
    """`parcel_m` is the distance between two roads. `neighbours` are the fields that nobody imports."""

    def _lay_out(self, random: np.random.Generator, fields: int, parcel_m: float) -> None:
        self.width_m, self.height_m = SECTIONS_ACROSS * parcel_m, SECTIONS_DOWN * parcel_m
        self.section_m = parcel_m
        corners = product(range(-1, SECTIONS_ACROSS + 1), range(-1, SECTIONS_DOWN + 1))
        sections = [shapely.box(*np.multiply((x, y, x + 1, y + 1), parcel_m)) for x, y in corners]
        self.roads = shapely.union_all(shapely.boundary(sections)).buffer(5)
        creek, woods = self._creek(random)
        yards = [_yard(random, section, side) for section in sections for side in random.permutation(4)[:2]]
        self.water = creek.buffer(4)
        self.trees = shapely.union_all([woods, *map(_windbreak, yards)]) - self.roads
        self.roofs = shapely.union_all([roof for yard in yards for roof in _roofs(random, yard)])
        unfarmed = shapely.union_all([self.roads.buffer(10), woods.buffer(45).buffer(-30), *yards])
        parcels = [each for section in sections for each in _parcels(random, section)]
        shapes = shapely.simplify(shapely.get_parts(shapely.buffer(parcels, -5) - unfarmed), 2)
        self._share_out(shapes[shapely.area(shapes) > 5_000])

    def _creek(self, random: np.random.Generator) -> tuple[shapely.Geometry, shapely.Geometry]:
        """Its course, from the north to the south, and the trees along it."""
        south = np.arange(-self.section_m, self.height_m + self.section_m, 20)
        bends = 170 * np.sin(south / 330) + 55 * np.sin(south / 105 + 1) + 20 * np.sin(south / 43)
        course = np.column_stack([0.4 * self.width_m + 0.3 * south + bends, south])
        widths = (34 + 18 * np.sin(south / 190)) * random.uniform(0.6, 1.3, len(south))
        trees = shapely.buffer(shapely.points(course), widths, quad_segs=4)
        return shapely.LineString(course), shapely.union_all(trees)

    def _share_out(self, shapes: np.ndarray) -> None:
        """Give each farm the fields that are nearest to it."""
        free = shapely.within(shapes, shapely.box(0, 0, self.width_m, self.height_m))
        free &= shapely.area(shapes) > SMALLEST_FIELD_M2
        taken: list[int] = []
        for farm, (middle, _) in FARMS.items():
            distances = shapely.distance(
                shapely.centroid(shapes), shapely.Point(np.multiply(middle, self.section_m))
            )
            taken += list(np.argsort(np.where(free, distances, np.inf))[: (FIELDS["parent"] == farm).sum()])
            free[taken] = False
        self.shapes, self.neighbours = shapes[taken], np.delete(shapes, taken)
        self.farm = pd.factorize(FIELDS["parent"])[0]

    def _units(self, latitude: np.ndarray, longitude: np.ndarray) -> pd.DataFrame:
        units = super()._units(latitude, longitude)
        return units.assign(**FIELDS.set_index(units.index))


def _parcels(random: np.random.Generator, section: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Quarters, most of them divided again."""
    for half in _divided(section, 0.5, upright=True):
        for quarter in _divided(half, 0.5, upright=False):
            if random.random() < 0.12:
                yield quarter
                continue
            upright = random.random() < 0.5
            for part in _divided(quarter, random.uniform(0.36, 0.64), upright=upright):
                is_divided = random.random() < 0.4
                yield from (
                    _divided(part, random.uniform(0.4, 0.6), upright=not upright) if is_divided else [part]
                )


def _divided(box: shapely.Polygon, share: float, *, upright: bool) -> list[shapely.Polygon]:
    west, north, east, south = box.bounds
    x, y = west + share * (east - west), north + share * (south - north)
    if upright:
        return [shapely.box(west, north, x, south), shapely.box(x, north, east, south)]
    return [shapely.box(west, north, east, y), shapely.box(west, y, east, south)]


def _yard(random: np.random.Generator, section: shapely.Polygon, side: int) -> shapely.Polygon:
    """Beside the road on one side of a section."""
    lane = section.buffer(-60, join_style="mitre").exterior
    middle = lane.interpolate((side + random.uniform(0.1, 0.9)) / 4, normalized=True)
    return middle.buffer(random.uniform(50, 65), cap_style="square")


def _windbreak(yard: shapely.Polygon) -> shapely.Geometry:
    west, north, east, south = yard.buffer(-14).bounds
    return shapely.LineString([(west, south), (west, north), (east, north)]).buffer(11)


def _roofs(random: np.random.Generator, yard: shapely.Polygon) -> np.ndarray:
    middles = shapely.get_coordinates(yard.centroid) + random.uniform(-18, 34, (3, 2))
    sizes = random.uniform(4, 10, (3, 2))
    return shapely.box(*(middles - sizes).T, *(middles + sizes).T)

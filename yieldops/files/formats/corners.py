"""An outline or a line as a person types it: a latitude and a longitude on each line.

A blank line begins another part, and a line that says `hole` begins a hole.
"""

import re
from typing import NamedTuple

import shapely

from yieldops.errors import InputError
from yieldops.files.formats.cell_shapes import decimal_degrees
from yieldops.files.table import quoted

MOST_CORNERS, MOST_RINGS = 10_000, 200
DECIMALS = 8
"""About a millimetre, within which an import takes an outline to be the stored one."""
HOLE = "hole"
_LONGEST_LINE = 80
_SEPARATORS = (
    r"\s*[;\t]\s*",  # 48,1; 11,5
    r"(?<=[NSEW])[\s,]+(?=.*[NSEW]$)",  # 48.1 N 11.5 E
    r"[\s,]+(?=[NSEW].)",  # N 48.1 E 11.5
    r"\s*,\s+",  # 48,1, 11,5
    r"\s+",
    ",",
)


class Ring(NamedTuple):
    hole: bool
    corners: list[tuple[float, float]]
    """Longitude and latitude, without the first corner again at the end."""


def read_rings(text: str) -> list[Ring]:
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) > MOST_CORNERS + 2 * MOST_RINGS:
        raise InputError(f"there are more than {MOST_CORNERS:,} corners; import such an outline as a file")
    rings = [Ring(False, [])]
    for number, line in enumerate(lines, 1):
        if line and line.lower() != HOLE:
            rings[-1].corners.append(_corner(line, f"line {number}: " * (len(lines) > 1)))
        elif line or rings[-1].corners:
            rings.append(Ring(bool(line), []))
    rings = [ring for ring in rings if ring.corners]
    if len(rings) > MOST_RINGS:
        raise InputError(
            f"there are more than {MOST_RINGS} parts and holes; import such an outline as a file"
        )
    return rings


def read_outline(text: str) -> shapely.Geometry:
    """The polygons as they were drawn. Their parts and holes may overlap."""
    rings = read_rings(text)
    if all(ring.hole for ring in rings):
        raise InputError("there is no outline yet; draw it on the map, or type its corners")
    if any(len(set(ring.corners)) < 3 for ring in rings):
        raise InputError("an outline needs three corners or more, and so does each part and hole")
    for ring in rings:
        _refuse_crossing(ring)
    shells = [ring.corners for ring in rings if not ring.hole]
    grounds = [shapely.Polygon(shell) for shell in shells]
    holes: list[list[list[tuple[float, float]]]] = [[] for _ in shells]
    for hole in (ring.corners for ring in rings if ring.hole):
        shared = shapely.area(shapely.intersection(grounds, shapely.Polygon(hole)))
        if not shared.any():
            raise InputError("a hole lies outside the field; move it inside, or remove it")
        # A hole in an island lies within the outer part too, but belongs to the smaller.
        around = [at for at, area in enumerate(shared) if area >= 0.999 * shared.max()]
        holes[min(around, key=lambda at: grounds[at].area)].append(hole)
    parts = [shapely.Polygon(*each) for each in zip(shells, holes, strict=True)]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def _refuse_crossing(ring: Ring) -> None:
    """Its corners are out of order, and no repair could tell what was meant."""
    if found := re.search(r"\[(\S+) (\S+)\]", shapely.is_valid_reason(shapely.Polygon(ring.corners))):
        raise InputError(
            f"the outline crosses itself at {float(found[2]):.5f}, {float(found[1]):.5f}; "
            "its corners must follow the edge in turn"
        )


def read_line(text: str) -> shapely.LineString:
    rings = read_rings(text)
    if len(rings) != 1 or len(set(rings[0].corners)) < 2:
        raise InputError("draw one line across the field, or type two points of it or more")
    return shapely.LineString(rings[0].corners)


def outline_text(outline: shapely.Geometry) -> str:
    """What `read_outline` reads as this polygon or multipolygon."""
    blocks = []
    for part in shapely.get_parts(outline):
        for at, ring in enumerate([part.exterior, *part.interiors]):
            lines = [f"{north:.{DECIMALS}f}, {east:.{DECIMALS}f}" for east, north in ring.coords[:-1]]
            blocks.append("\n".join([HOLE] * (at > 0) + lines))
    return "\n\n".join(blocks)


def _corner(line: str, where: str) -> tuple[float, float]:
    for separator in _SEPARATORS if len(line) <= _LONGEST_LINE else ():
        cells = re.split(separator, line.upper().replace("−", "-").strip("()"))
        angles = [decimal_degrees(cell) for cell in cells]
        if len(cells) != 2 or not all(re.fullmatch(r"-?\d+\.\d+", angle) for angle in angles):
            continue
        is_east_first = re.search("[EW]", cells[0]) or re.search("[NS]", cells[1])
        north, east = map(float, angles[::-1] if is_east_first else angles)
        if abs(north) > 85 or abs(east) > 180:
            raise InputError(f"{where}{quoted(line)} is not on the map; the latitude comes first")
        return round(east, DECIMALS), round(north, DECIMALS)
    raise InputError(f"{where}{quoted(line)} is not a latitude and a longitude, such as 48.1372, 11.5756")

"""Outlines as a person types them, and cutting one with a line."""

import pytest
import shapely

from yieldops.errors import InputError
from yieldops.files.formats.corners import MOST_CORNERS, outline_text, read_line, read_outline, read_rings
from yieldops.operations.entries.cutting import cut

FIELD = shapely.box(11.5, 48.1, 11.51, 48.105)
POND = shapely.box(11.502, 48.101, 11.504, 48.102)


@pytest.mark.parametrize(
    "line",
    [
        "48.5, -11.25",
        "48.5,-11.25",
        "48,5; -11,25",
        "48,5, -11,25",
        "(48.5\t-11.25)",
        "11.25 W 48.5 N",
        "48°30'N 11°15'W",
    ],
)
def test_a_corner_may_be_spelled_in_any_usual_way(line):
    assert read_rings(line)[0].corners == [(-11.25, 48.5)]


def test_parts_holes_and_an_island_survive_being_typed():
    island = shapely.box(11.5025, 48.1012, 11.5035, 48.1018).difference(
        shapely.box(11.503, 48.1014, 11.5032, 48.1016)
    )
    outline = shapely.MultiPolygon([FIELD.difference(POND), island, shapely.box(11.52, 48.1, 11.53, 48.11)])
    assert read_outline(outline_text(outline)).equals_exact(outline, 1e-8)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no outline yet"),
        ("48.1, 11.5\n48.2, 11.5\n48.1, 11.5", "three corners or more"),
        ("48.1, 11.5\nnear the barn", 'line 2: "near the barn" is not a latitude'),
        ("-93.6, 42.0", "the latitude comes first"),
        (outline_text(POND) + "\nhole\n" + outline_text(shapely.box(12, 48, 13, 49)), "hole lies outside"),
        ("48.1, 11.5\n" * 2 * MOST_CORNERS, "more than 10,000 corners"),
    ],
    ids=range(6),
)
def test_what_is_no_outline_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_outline(text)


def test_a_line_through_both_arms_of_a_field_gives_two_parts():
    horseshoe = FIELD.difference(shapely.box(11.503, 48.102, 11.507, 48.106))
    for line in ("48.104, 11.49\n48.104, 11.52", "48.104, 11.52\n48.104, 11.49"):
        north, south = cut(horseshoe, read_line(line))
        assert (north.side, len(north.outline.geoms), south.side) == ("north", 2, "south")
        assert north.outline.union(south.outline).equals(horseshoe)
        assert north.area_ha == pytest.approx(0.006 * 74_470 * 0.001 * 111_190 / 10_000, rel=0.01)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("48.103, 11.49", "draw one line"),
        ("48.103, 11.49\n48.103, 11.505", "ends inside"),
        ("48.2, 11.49\n48.2, 11.52", "does not divide"),
        ("48.09999, 11.50002\n48.10002, 11.49999", "only grazes"),
    ],
)
def test_a_line_must_go_right_across(line, cause):
    with pytest.raises(InputError, match=cause):
        cut(FIELD, read_line(line))

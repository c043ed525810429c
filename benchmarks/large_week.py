"""The checkpoint week at 100,000 fields, beside the same at 10,000."""

from collections.abc import Iterator

from benchmarks.farm import EVE, district, farm
from benchmarks.rows import Row, at_most
from benchmarks.week import FIELDS, SEASONS, beside_the_usual_tools, checkpoint_week

LARGE = 10 * FIELDS


def measure() -> Iterator[Row]:
    with farm(district(FIELDS), SEASONS) as (home, _):
        home("run", "--as-of", EVE)
        small = checkpoint_week(home, FIELDS)
    large = yield from beside_the_usual_tools(LARGE)
    yield at_most(f"week, {LARGE:,} fields: wall minutes", large.wall_s / 60, 5)
    yield at_most(f"week, {LARGE:,} fields: wall over that of {FIELDS:,}", large.wall_s / small.wall_s, 11)

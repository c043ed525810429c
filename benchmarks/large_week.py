"""The checkpoint week at 100,000 fields, beside the same at 10,000."""

from collections.abc import Iterator

from benchmarks.farm import EVE, district, farm
from benchmarks.rows import Row, at_most, spent
from benchmarks.week import FIELDS, SEASONS, afterwards, checkpoint_week

LARGE = 10 * FIELDS


def measure() -> Iterator[Row]:
    with farm(district(FIELDS), SEASONS) as (home, _):
        home("run", "--as-of", EVE)
        small = checkpoint_week(home, FIELDS)
    name = f"week, {LARGE:,} fields"
    with farm(district(LARGE), SEASONS) as (home, services):
        home("run", "--as-of", EVE)
        large = checkpoint_week(home, LARGE)
        yield from spent(name, large, 300)
        yield at_most(f"{name}: CPU over that of {FIELDS:,}", large.cpu_s / small.cpu_s, 11)
        yield at_most(f"{name}: peak memory, GB", large.memory_gb, 4)
        yield from afterwards(home, services, LARGE)

"""Whether a week costs more as seasons of imagery pile up. Both homes hold the same nine harvests."""

from collections.abc import Iterator

from benchmarks.farm import EVE, district, farm
from benchmarks.rows import Row, at_most, cost_rows, figure
from benchmarks.served import run_flow
from benchmarks.week import FIELDS, checkpoint_week


def measure() -> Iterator[Row]:
    world, costs = district(FIELDS), {}
    for seasons in (2, 10):
        with farm(world, seasons) as (home, _):
            home("run", "--as-of", EVE)
            run_flow(home, "retraining", EVE)
            with home.restored():  # A warm-up, which renders the scenes that the maps read.
                checkpoint_week(home, FIELDS)
            costs[seasons] = checkpoint_week(home, FIELDS)
        yield from cost_rows(f"week in season {seasons}, {FIELDS:,} fields", costs[seasons])
    yield at_most("week in season 10: wall over that of season 2", costs[10].wall_s / costs[2].wall_s, 1.2)
    yield figure("week in season 10: CPU over that of season 2", costs[10].cpu_s / costs[2].cpu_s)

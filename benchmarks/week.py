"""A whole checkpoint week for 400 and 10,000 fields beside the usual tools, then the everyday commands."""

import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import cache

import numpy as np

from benchmarks.farm import CHECKPOINT, EVE, district, farm
from benchmarks.home import Home
from benchmarks.rows import Cost, Row, at_least, at_most, cost_rows, figure
from benchmarks.served import run_flow, served
from db.engine.connection import rows, scalar
from db.engine.copy import read_frame
from tests.world_services import Services
from yieldops.demo.servers.stac import FILES_PATH

FEW_FIELDS, FIELDS, SEASONS = 400, 10_000, 5
TARGETS = {400: 1, 10_000: 5, 100_000: 10}
"""Times the speed of the usual tools, by the number of fields."""
WINDOW_DEGREES = 0.05
QUERIES = {
    "current_forecasts in a map window": """
        SELECT * FROM current_forecasts
        WHERE geometry && ST_Expand(ST_Point(:longitude, :latitude, 4326), :reach)
        """,
    "one field's lineage": "SELECT * FROM forecast_lineage WHERE unit = :unit",
}


def measure() -> Iterator[Row]:
    yield from week_against_peers(FEW_FIELDS)
    yield from default_week()


@cache
def default_week() -> list[Row]:
    return list(week_against_peers(FIELDS))


def week_against_peers(fields: int) -> Iterator[Row]:
    name = f"week, {fields:,} fields"
    with farm(district(fields), SEASONS) as (home, services):
        with served(home):
            for flow, title in {"weekly": "first run", "retraining": "training for the coming weeks"}.items():
                cost = run_flow(home, flow, EVE)
                yield from cost_rows(f"{title}, {fields:,} fields", cost)
                yield at_most(f"{title}, {fields:,} fields: peak memory, GB", cost.memory_gb, 3)
            with home.restored():  # A warm-up, which renders the scenes that the maps read.
                checkpoint_week(home, fields)
            with home.restored():
                yield at_most(f"{name}: peak memory, GB", run_flow(home, "weekly", CHECKPOINT).memory_gb, 3)
                _require_forecasts(home, fields)
                served_s = _last_run_s(home)
        yield figure(f"{name}: under serve, from poll to alerts, wall s", served_s)
        single = checkpoint_week(home, fields)
        yield from cost_rows(f"{name}, as one command", single)
        yield from everyday_commands(home, services, fields)
        note = home.path / "peer-seconds"
        usual = home.command(
            sys.executable, "-m", "benchmarks.week_peer", services.stac_url, CHECKPOINT, note
        )
        _require_equal(home, fields)
        usual_s = float(note.read_text())
        yield from cost_rows(f"{name}, with the usual tools", usual)
        yield figure(f"{name}, with the usual tools: without start-up, wall s", usual_s)
        yield figure(f"{name}, with the usual tools: peak memory, GB", usual.memory_gb)
        yield figure(f"{name}: times the usual tools, as one command", usual.wall_s / single.wall_s)
        yield at_least(f"{name}: times the usual tools, under serve", usual_s / served_s, TARGETS[fields])


def checkpoint_week(home: Home, fields: int) -> Cost:
    cost = home("run", "--as-of", CHECKPOINT)
    _require_forecasts(home, fields)
    return cost


def _require_forecasts(home: Home, fields: int) -> None:
    """Check that the week read new scenes and forecast the fields."""
    with home.transaction() as connection:
        made = scalar(connection, "SELECT count(*) FROM forecast WHERE as_of = :day", day=CHECKPOINT)
        seen = scalar(connection, "SELECT count(*) FROM observation WHERE known_on > :day", day=EVE)
    if made < 0.9 * fields or seen < fields:
        raise AssertionError(f"the week gave {made} forecasts and {seen} observations of {fields} fields")


def _last_run_s(home: Home) -> float:
    with home.transaction() as connection:
        took = scalar(connection, "SELECT finished_at - started_at FROM run ORDER BY id DESC LIMIT 1")
    return took.total_seconds()


def everyday_commands(home: Home, services: Services, fields: int) -> Iterator[Row]:
    """Time the commands and queries that people use once the week's run is over."""
    of = f"{fields:,} fields"
    before = len(services.requests)
    yield from cost_rows(f"run with nothing new, {of}", home("run", "--as-of", CHECKPOINT), 15)
    next_day = home("run", "--as-of", CHECKPOINT + timedelta(1))
    yield from cost_rows(f"run with nothing new a day later, {of}", next_day, 15)
    files = sum(request.path.startswith(FILES_PATH) for request in services.requests[before:])
    yield at_most(f"run with nothing new, {of}: requests for pixels", files, 0)
    with home.transaction() as connection:
        places = rows(
            connection,
            "SELECT key AS unit, latitude, longitude FROM unit JOIN boundary b ON b.id = boundary_id",
        )
    for command, target in ((["--help"], 0.3), (["status"], 1), (["show", places[0].unit], 1)):
        best = min((home(*command) for _ in range(3)), key=lambda cost: cost.wall_s)
        yield from cost_rows(f"{command[0]}, {of}", best, target)
    for kind in ("forecasts", "totals", "spots"):
        yield from cost_rows(f"export {kind}, {of}", home("export", kind, home.path / f"{kind}.csv"))
    with home.transaction() as connection:
        for name, query in QUERIES.items():
            seconds = []
            for place in places[:: len(places) // 100]:
                started = time.perf_counter()
                if not rows(connection, query, **place._mapping, reach=WINDOW_DEGREES / 2):
                    raise AssertionError(f"{name} gave nothing for {place.unit}")
                seconds.append(time.perf_counter() - started)
            yield at_most(f"{name}, {of}: 95th percentile, wall ms", 1000 * np.quantile(seconds, 0.95), 50)
        for name, table in {
            "an observation": "observation",
            "a forecast": "forecast",
            "its snapshot": "snapshot",
        }.items():
            size = f"SELECT sum(pg_total_relation_size(relid)) FROM pg_partition_tree('{table}')"
            each = scalar(connection, f"SELECT ({size}) / count(*) FROM {table}")
            yield figure(f"bytes stored for {name}, {of}", each)


def _require_equal(home: Home, fields: int) -> None:
    """The peer keeps half a pixel more of each edge, so the means are close and not the same."""
    with home.transaction() as connection:
        errors = read_frame(
            connection,
            """
            SELECT abs(numbers.ndvi - peer.ndvi) AS error
            FROM observation o JOIN layout ON layout.id = layout_id
            JOIN peer_observation peer ON (peer.unit_id, peer.day) = (o.unit_id, o.date),
            LATERAL (SELECT o.numbers[array_position(names, 'ndvi')] AS ndvi) AS numbers
            WHERE clear_fraction = 1
            """,
        )["error"]
    if len(errors) < fields / 4 or not errors.quantile(0.99) < 0.01:
        raise AssertionError(
            f"NDVI of {len(errors)} fields differs from the peer's by {errors.quantile(0.99):.3g}"
        )

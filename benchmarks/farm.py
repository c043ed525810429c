"""A simulated district, stored up to the week before a forecast checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from inspect import unwrap

import httpx
import pandas as pd

from benchmarks.home import Home, scratch_home
from db.engine.connection import Connection, execute
from db.engine.copy import copy_frame, ensure_partitions
from db.queries.inputs import extraction
from db.queries.inputs.batches import add_batch
from db.queries.inputs.layouts import layout_id
from db.queries.inputs.scenes import newest_boundary
from db.queries.inputs.units import read_units
from tasks.ingest.scenes import poll_scenes
from tasks.run import Run
from tests.world import World
from tests.world_services import Services, serve
from yieldops.demo.home import world_config
from yieldops.demo.simulation.scenes import BANDS
from yieldops.imagery.indices import series_from
from yieldops.imagery.statistics import Totals

CHECKPOINT = date(2024, 6, 30)
EVE = CHECKPOINT - timedelta(weeks=1)
FIRST_YEAR = 2015


def district(fields: int) -> World:
    """Nine harvests, and one pass a week with 30% cloud, so that any two weeks are the same work."""
    return World(fields=fields, first_year=FIRST_YEAR, revisit_days=7, cloud_share=0.3, parcel_m=300)


@contextmanager
def farm(
    world: World, seasons: int, eve: date = EVE, last_day: date = CHECKPOINT
) -> Iterator[tuple[Home, Services]]:
    """A home with `seasons` of observations up to `eve`, and services with the later scenes rendered."""
    with serve(world) as services:
        config = world_config(world, services).replace("backfill_years = 5", "backfill_years = 0")
        with scratch_home(config) as home:
            world.write_files(home.path, eve)
            for kind, file in {"units": "geojson", "seasons": "csv", "yields": "csv"}.items():
                home("import", kind, home.path / f"{kind}.{file}")
            unwrap(poll_scenes.fn)(Run(home.workspace, 0, last_day, live=False, send=False))
            with home.transaction() as connection:
                _store_history(connection, world, seasons, eve)
                render_unread(connection, last_day)
                _delete_new_scenes(connection, eve)
            with home.workspace.database.engine.connect() as connection:
                execute(connection.execution_options(isolation_level="AUTOCOMMIT"), "VACUUM ANALYZE")
            services.today = last_day
            yield home, services


def _store_history(connection: Connection, world: World, seasons: int, eve: date) -> None:
    """Earlier passes come from the simulation, with no raster. Series that it lacks repeat NDVI."""
    newest = newest_boundary(connection, "field")
    read = [
        entry.id for listed in extraction.passes_due(connection, "field", "", newest, eve) for entry in listed
    ]
    extraction.mark_scenes_read(connection, read, "field", "", newest)
    units = read_units(connection).dropna(subset="boundary_id").astype({"boundary_id": int})
    series = list(Totals(1, series_from(BANDS.values())).columns())
    layout, first_year = layout_id(connection, series), eve.year - seasons + 1
    ensure_partitions(connection, "observation", range(first_year, eve.year + 1), dated=True)
    for overpass in world.overpasses:
        known_on = overpass.products[0].published_on
        stored = overpass.day.year >= first_year and known_on <= eve
        if not stored or (seen := world.observe(overpass).set_index("unit")).empty:
            continue
        keys = seen[["date", "known_on", "sensor", "clear_fraction", "pixels"]].assign(
            unit_id=units["id"],
            boundary_id=units["boundary_id"],
            layout_id=layout,
            batch_id=add_batch(
                connection, "scenes", "simulated", known_on, layout_id=layout, scene_ids=read[:1]
            ),
        )
        numbers = pd.DataFrame({name: seen.get(name, seen["ndvi"]) for name in series})
        copy_frame(connection, "observation", keys, numbers=numbers)


def render_unread(connection: Connection, day: date) -> None:
    """Have the server render the unread scenes now, so that rendering is not timed."""
    newest = newest_boundary(connection, "field")
    for listed in extraction.passes_due(connection, "field", "", newest, day):
        for scene in (entry.scene for entry in listed):
            folder = next(iter(scene.assets.values())).href.rpartition("/")[0]
            for asset in [*BANDS, "SCL"]:
                httpx.head(f"{folder}/{asset}.tif", timeout=600, trust_env=False).raise_for_status()


def _delete_new_scenes(connection: Connection, eve: date) -> None:
    """Delete the later scenes, so that the timed run has to find them itself."""
    later = "SELECT id FROM scene WHERE known_on > :eve"
    execute(connection, f"DELETE FROM scene_reading WHERE scene_id IN ({later})", eve=eve)
    execute(connection, f"DELETE FROM scene WHERE id IN ({later})", eve=eve)

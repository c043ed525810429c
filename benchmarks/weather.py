"""CPU time of the weather step against a simulated POWER server: python -m benchmarks.weather"""

import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely

from db.connection import Database
from db.embedded import EmbeddedServer
from db.unit_imports import store_units
from tasks.run import Run
from tasks.weather import fetch_weather
from tasks.workspace import Workspace
from yieldops.config import CONFIG_NAME
from yieldops.demo.services import Services, serve
from yieldops.demo.world import World

FIELDS = 100_000
RUNS = {
    "first run": date(2024, 7, 14),
    "same day again": date(2024, 7, 14),
    "a week later": date(2024, 7, 21),
}


def measure(workspace: Workspace, services: Services) -> None:
    place = np.random.default_rng(1)
    north, east = place.uniform(40.8, 43.2, FIELDS), place.uniform(-96.5, -90.4, FIELDS)
    fields = pd.DataFrame({"unit": np.arange(FIELDS).astype(str), "latitude": north, "longitude": east})
    fields = fields.assign(
        name=None, parent=None, kind="field", area_ha=1.0, geometry=shapely.points(east, north)
    )
    with workspace.transaction() as connection:
        store_units(connection, fields, "benchmark")
    for label, as_of in RUNS.items():
        run = Run(workspace, 0, as_of, live=False, send=False)
        asked, started = len(services.requests), time.process_time()
        fetch_weather.fn(run)  # type: ignore[attr-defined]
        seconds, requests = time.process_time() - started, len(services.requests) - asked
        print(f"{label}: {seconds:.1f} CPU-s, {requests} requests. {' '.join(run.done + run.problems)}")


def main() -> None:
    with TemporaryDirectory() as folder, serve(World(fields=1)) as services:
        home = Path(folder)
        (home / CONFIG_NAME).write_text(f'[weather]\nurl = "{services.weather_url}"')
        server = EmbeddedServer(home)
        try:
            measure(Workspace(home, Database(server.start())), services)
        finally:
            server.remove()


if __name__ == "__main__":
    main()

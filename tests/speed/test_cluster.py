"""A real Dask scheduler and worker processes, each in a folder of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from distributed import Client

from tests.http_faults import Fault
from tests.world_services import serve
from yieldops.demo.home import world_config
from yieldops.demo.simulation.world import World
from yieldops.files.options import ReadOptions
from yieldops.operations.imports.files import import_files

SOURCE = Path(__file__).parents[2]
DAY = date(2024, 6, 2)
# Four tiles, with fields on their borders.
WORLD = World(fields=16, first_year=2018, tile_px=110, revisit_days=20, cloud_share=0.1)
STORED = (
    "SELECT unit_id, date, known_on, clear_fraction, pixels, note, numbers FROM observation ORDER BY 1, 2, 3",
    """SELECT unit_id, crop, as_of, forecast_kg_ha, quantiles_kg_ha, drivers_kg_ha, numbers
       FROM forecast JOIN snapshot USING (id, year) ORDER BY 1, 2, 3""",
)


def stored(home, query):
    """The rows of a query, with a column of numbers for each member of its arrays."""
    rows = home.sql(query)
    for name in rows.columns.intersection(["numbers", "quantiles_kg_ha", "drivers_kg_ha"]):
        members = rows.pop(name).str.strip("{}").str.split(",", expand=True)
        rows = rows.join(members.apply(pd.to_numeric, errors="coerce").add_prefix(f"{name} "))
    return rows


class Dask:
    def __init__(self, stack, folders):
        self.stack, self.folders = stack, folders
        told = folders.mktemp("scheduler") / "address.json"
        self.start("scheduler", "--port=0", "--scheduler-file", told)
        client = Client(scheduler_file=str(told), set_as_default=False, timeout=120)
        self.client, self.address = stack.enter_context(client), json.loads(told.read_text())["address"]
        self.workers = {name: self.worker(name) for name in ("one", "two")}
        self.client.wait_for_workers(2, 120)

    def worker(self, name):
        return self.start("worker", self.address, "--name", name, "--no-nanny", "--nthreads=1")

    def start(self, role, *arguments):
        folder = self.folders.mktemp(role)
        loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", role, *loopback, *arguments],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "TMPDIR": str(folder), "PYTHONPATH": str(SOURCE)},
            stderr=subprocess.DEVNULL,
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def kill_a_busy_worker(self, running):
        while not running.done():
            for address, jobs in self.client.processing().items():
                if jobs:
                    self.workers[self.client.scheduler_info()["workers"][address]["name"]].kill()
                    return True
            time.sleep(0.05)
        return False


@pytest.fixture(scope="module")
def services():
    with serve(WORLD) as running:
        running.today = DAY
        yield running


@pytest.fixture(scope="module")
def farm(new_home, services):
    def make(scheduler):
        home = new_home()
        config = world_config(WORLD, services).replace("backfill_years = 5", "backfill_years = 0")
        home.configure(f'dask_scheduler = "{scheduler}"\n{config}')
        WORLD.write_files(home.path, DAY)
        options = ReadOptions(home.workspace.config.crops, DAY)
        for name in ("units.geojson", "seasons.csv", "yields.csv"):
            import_files(home.workspace, name.partition(".")[0], [home.path / name], options)
        return home

    return make


@pytest.fixture(scope="module")
def alone(farm, prefect):
    """A home whose scheduler is down, so that one machine did all the work, and that run."""
    with socket.socket() as held, mock.patch("tasks.cluster.PATIENCE_S", 0.5):
        held.bind(("127.0.0.1", 0))
        home = farm(f"tcp://127.0.0.1:{held.getsockname()[1]}")
        return home, home.run(DAY)


def test_without_its_cluster_a_run_does_the_work_and_says_so(alone):
    home, run = alone
    (problem,) = run.problems
    assert problem.startswith("the Dask cluster failed, so this machine did the work: Timed out")
    assert not run.gaps
    assert all(len(home.sql(query)) >= WORLD.fields / 4 for query in STORED)


def test_a_cluster_that_loses_a_worker_stores_what_one_machine_does(farm, alone, services, tmp_path_factory):
    from tasks.cluster import Cluster

    with (
        ExitStack() as stack,
        mock.patch("yieldops.imagery.passes.SPLIT_ABOVE_UNITS", 0),
        mock.patch.object(Cluster, "map", autospec=True, side_effect=Cluster.map) as sent,
    ):
        dask = Dask(stack, tmp_path_factory)
        home = farm(dask.address)
        services.faults = [Fault("latency", match="SCL", times=2, seconds=1)]
        run = stack.enter_context(ThreadPoolExecutor(1)).submit(home.run, DAY)
        assert dask.kill_a_busy_worker(run)
        assert not run.result().problems
        assert len(dask.client.nthreads()) == 1
    assert {call.args[1].__name__ for call in sent.mock_calls} == {
        "extract_pass",
        "field_panel",
        "build_earlier_seasons",
        "build_season_under_way",
        "call",
        "predict",
    }
    # A worker's BLAS may pick other instructions than this process's, and so add in another order.
    # What is computed or stored in single precision can then round the other way.
    for query in STORED:
        pd.testing.assert_frame_equal(stored(home, query), stored(alone[0], query), rtol=1e-5, atol=1e-3)

"""CPU time for 26 weeks at 10,000 fields, with all training, beside the usual tools'.

Each side runs in this process, so that no start of a process counts. The database's and Prefect's time does.
"""

import os
from collections.abc import Iterator
from datetime import date, timedelta
from unittest import mock

import psutil

from benchmarks import week_peer
from benchmarks.farm import district, farm
from benchmarks.rows import Row, at_least, figure
from benchmarks.week import FIELDS, SEASONS
from flows.server import prefect_server

SUNDAYS = [date(2024, 4, 28) + timedelta(weeks=week) for week in range(26)]


def measure() -> Iterator[Row]:
    eve = SUNDAYS[0] - timedelta(weeks=1)
    with (
        farm(district(FIELDS), SEASONS, eve, SUNDAYS[-1]) as (home, services),
        mock.patch.dict(os.environ, home.env, clear=True),
        prefect_server(home.path, scheduling=True),
    ):
        from prefect import flow

        from flows.deployments import RETRAINING_DAYS_LATER
        from flows.weekly import refresh_forecasts, weekly

        weekly(eve)
        prefect_s = -_prefect_cpu_s()
        weeks_s = retraining_s = 0.0
        for sunday in SUNDAYS:
            with home.timing() as cost:
                weekly(sunday)
            weeks_s += cost.cpu_s
            with home.timing() as cost:
                flow(refresh_forecasts)(sunday + timedelta(RETRAINING_DAYS_LATER))
            retraining_s += cost.cpu_s
        prefect_s += _prefect_cpu_s()
        with home.timing() as usual:
            for sunday in SUNDAYS:
                week_peer.main(services.stac_url, sunday, home.path / "peer-seconds")
    parts = {"weekly runs": weeks_s, "retraining": retraining_s, "Prefect's server": prefect_s}
    for name, seconds in (parts | {"the usual tools": usual.cpu_s}).items():
        yield figure(f"season, {name}: CPU s", seconds)
    yield at_least("season: times the usual tools, CPU", usual.cpu_s / sum(parts.values()), 4)


def _prefect_cpu_s() -> float:
    (server,) = (each for each in psutil.Process().children() if "flows.server_process" in each.cmdline())
    return sum(server.cpu_times()[:4])

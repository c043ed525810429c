"""A home's flows as `yieldops serve` runs them, but for a past day: `python -m benchmarks.served [FLOW DAY]`.

Alone it keeps the Prefect server of `serve` up until its input ends. FLOW is `weekly` or `retraining`.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from benchmarks.home import Home
from benchmarks.rows import Cost
from flows.server import prefect_server
from yieldops.config.settings import home_folder

COMMAND = [sys.executable, "-m", "benchmarks.served"]


@contextmanager
def served(home: Home) -> Iterator[None]:
    """Within the block, runs report to the Prefect server of `serve`, and each has a process of its own."""
    with subprocess.Popen(COMMAND, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        if not server.stdout.readline():
            raise RuntimeError("the Prefect server did not start")
        yield


def run_flow(home: Home, name: str, day: date) -> Cost:
    return home.command(*COMMAND, name, day)


def main(name: str | None = None, day: str = "") -> None:
    with prefect_server(home_folder(), scheduling=name is None):
        if name is None:
            print("ready", flush=True)
            sys.stdin.read()
            return
        import xgboost  # noqa: F401  Like the usual tools, a run is timed once its libraries are loaded.
        from prefect import flow

        from flows.weekly import refresh_forecasts, weekly

        {"weekly": weekly, "retraining": flow(refresh_forecasts)}[name](date.fromisoformat(day))


if __name__ == "__main__":
    main(*sys.argv[1:])

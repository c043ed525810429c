"""What recording and sending alerts costs in a drought over every field, and how long the message is.

`python -m benchmarks.alerts [FIELDS ...]`. Forecasts are made up; the database and servers are real.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from rich.console import Console

from db.connection import Database, scalar
from db.embedded import EmbeddedServer
from tasks.alerts import raise_alerts, send_alerts
from tasks.run import Run
from tasks.seasons import open_seasons
from tasks.workspace import Workspace
from tests.alerts.farm import add_fields, add_forecasts, sunday
from yieldops.config import CONFIG_NAME
from yieldops.demo.mail import MailServer

FIELDS_PER_FARM = 50
console = Console(soft_wrap=True)


def server_cpu_s(workspace: Workspace) -> float:
    """CPU time of the server's finished sessions, after ending ours. Linux only."""
    with workspace.transaction() as connection:
        session = Path(f"/proc/{scalar(connection, 'SELECT pg_backend_pid()')}/stat")
        server = session.read_text().split()[3]
    workspace.database.close()
    while session.exists():
        time.sleep(0.05)
    ticks = Path(f"/proc/{server}/stat").read_text().split()[15:17]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(workspace: Workspace, mail: MailServer, fields: int) -> None:
    farms = {f"f{number}": f"farm {number // FIELDS_PER_FARM}" for number in range(fields)}
    shortfalls = pd.Series(np.random.default_rng(0).normal(0.2, 0.04, fields), index=list(farms))
    with workspace.transaction() as connection:
        add_fields(connection, farms)
    for week, label in enumerate(["all open", "no news"]):
        with workspace.transaction() as connection:
            add_forecasts(connection, sunday(week), shortfalls)
        run = Run(workspace, 1, sunday(week), live=False, send=True)
        (group,) = open_seasons.fn(run)
        started, server_started = time.process_time(), server_cpu_s(workspace)
        raise_alerts.fn(run, group)
        send_alerts.fn(run)
        own, server = time.process_time() - started, server_cpu_s(workspace) - server_started
        console.print(f"{fields:,} fields, {label}: {own:.1f} CPU-s in Python, {server:.1f} in PostGIS")
    (email,) = mail.emails
    body = email.get_body(("html",))
    assert body is not None
    console.print(
        f"  HTML {len(body.get_content()) / 1e3:.0f} kB, whole email {len(email.as_bytes()) / 1e6:.1f} MB"
    )


def main() -> None:
    for fields in map(int, sys.argv[1:] or ["5000", "20000"]):
        with TemporaryDirectory() as folder, MailServer() as mail:
            home = Path(folder)
            (home / CONFIG_NAME).write_text(f'[[recipients]]\nname = "office"\nurl = "{mail.url}"')
            server = EmbeddedServer(home)
            try:
                measure(Workspace(home, Database(server.start())), mail, fields)
            finally:
                server.remove()


if __name__ == "__main__":
    main()

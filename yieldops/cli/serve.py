"""`yieldops serve`."""

import os
from contextlib import chdir
from datetime import timedelta

from yieldops.cli.output import tell


def serve() -> None:
    """Run the weekly schedule until stopped."""
    from flows.server import prefect_server
    from tasks.workspace import Workspace

    workspace = Workspace()
    home, schedule = workspace.home, workspace.config.schedule
    os.environ["YIELDOPS_HOME"] = str(home)
    # Prefect's runs import from the working folder, where a user's own db.py or flows/ would be executed.
    empty = home / "empty"
    empty.mkdir(mode=0o500, exist_ok=True)
    with chdir(empty), prefect_server(home, scheduling=True):
        from flows.deployments import serve_schedules

        next_run = schedule.last_due(schedule.now()) + timedelta(weeks=1)
        tell(f"Runs every {next_run:%A at %H:%M} ({schedule.timezone.key}); a missed week is caught up now.")
        tell("Stop with Ctrl-C.")
        serve_schedules(schedule, home.name)

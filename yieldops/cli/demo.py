"""`yieldops demo`."""

import shutil
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from yieldops.cli.output import echo


def demo(
    folder: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The demo's own home. By default, in the user's cache."),
    ] = None,
) -> None:
    """Play a simulated season through the real flow, in a home of its own."""
    echo("YieldOps demo: SIMULATED farms. It shows how the system works, not how accurate it is.")

    from platformdirs import user_cache_path

    from db.admin.embedded import EmbeddedServer
    from db.workspace import Workspace
    from flows.server import prefect_server
    from yieldops.cli import demo_steps
    from yieldops.demo.district.services import DemoServices
    from yieldops.demo.district.world import DEMO_WORLD, RUN_DAYS
    from yieldops.demo.home import connected, demo_home
    from yieldops.demo.servers.mail import MailServer

    # Unwind, so that the database stops too.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    home = (folder or user_cache_path("yieldops") / "demo").expanduser().resolve()
    world, scenes = DEMO_WORLD, home / "scenes"
    with ExitStack() as stack:
        stack.enter_context(demo_home(home))
        echo("\nStarting PostGIS, Prefect, and simulated imagery, weather, email and Slack on this machine")
        database = EmbeddedServer(home)
        database.remove()
        stack.callback(database.stop)
        shutil.rmtree(scenes, ignore_errors=True)
        scenes.mkdir()
        services = stack.enter_context(DemoServices(scenes, stack.enter_context(MailServer())))
        stack.enter_context(connected(home, world, services))
        workspace = Workspace(home)
        stack.enter_context(closing(workspace.database))
        stack.enter_context(prefect_server(home))
        demo_steps.import_farm(workspace, world, RUN_DAYS[0])
        demo_steps.play(RUN_DAYS, services)
        demo_steps.keep_scenes(workspace, scenes, RUN_DAYS[-1])
        worst = demo_steps.show_demo_forecasts(workspace)
        demo_steps.show_demo_alerts(services)
        demo_steps.write_outlook(workspace)
    demo_steps.show_next_steps(home, worst)

"""`yieldops web` and `yieldops serve`."""

import gc
import os
import re
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Annotated

import typer

from yieldops.cli.arguments import open_workspace
from yieldops.cli.output import echo

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8000

Host = Annotated[
    str,
    typer.Option(help="The address to listen on. Any but loopback needs an admin or YIELDOPS_WEB_PASSWORD."),
]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The map's port; 0 takes any free one.")]


def web(host: Host = DEFAULT_HOST, port: Port = DEFAULT_PORT) -> None:
    """Serve the map, its pages and the API until stopped, without the schedule."""
    from yieldops.web.server import WebServer

    server = WebServer(open_workspace(), host, port)
    for line in server.announcements:
        echo(line)
    _finish_start_up()
    server.run()


def serve(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    no_web: Annotated[bool, typer.Option("--no-web", help="Run only the schedule.")] = False,
) -> None:
    """Run the weekly schedule and the web map until stopped."""
    from flows.server import prefect_server

    workspace = open_workspace()
    home, schedule = workspace.home, workspace.config.schedule
    os.environ["YIELDOPS_HOME"] = str(home)
    with ExitStack() as stack:
        if not no_web:
            from yieldops.config.settings import SERVED_AT
            from yieldops.web.server import WebServer

            server = stack.enter_context(WebServer(workspace, host, port).in_background())
            os.environ[SERVED_AT] = server.url
            for line in server.announcements:
                echo(line)
        # Prefect's runs import from the working folder, where a user's own db.py or flows/ would be executed.
        empty = home / "empty"
        empty.mkdir(mode=0o500, exist_ok=True)
        stack.enter_context(chdir(empty))
        own_prefect = not os.environ.get("PREFECT_API_URL")
        stack.enter_context(prefect_server(home, scheduling=True))
        from flows.deployments import serve_schedules

        _print_prefect_address(own_prefect)
        next_run = schedule.next_due(schedule.now())
        echo(f"Runs every {next_run:%A at %H:%M} ({schedule.timezone.key}); a missed week is caught up now.")
        _finish_start_up()
        serve_schedules(workspace)


def _finish_start_up() -> None:
    gc.freeze()  # Or each full collection walks every loaded module, and holds up a page for 0.2 s.
    echo("Stop with Ctrl-C.")


def _print_prefect_address(own: bool) -> None:
    address = re.sub(r"//.*@", "//", os.environ["PREFECT_API_URL"]).removesuffix("/api")
    login = (
        f" (log in as yieldops:PASSWORD, from {Path(os.environ['PREFECT_HOME'], 'password')})" if own else ""
    )
    echo(f"Prefect: {address}{login}")

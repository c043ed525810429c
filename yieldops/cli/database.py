"""`yieldops init` and `yieldops db`."""

from typing import Annotated

import typer

from yieldops.cli.output import tell

app = typer.Typer(help="Reach, start and stop the database.", no_args_is_help=True)


def init(
    offline: Annotated[bool, typer.Option("--offline", help="Configure no live source.")] = False,
) -> None:
    """Write a commented config and prepare the database."""
    from tasks.workspace import Workspace
    from yieldops.config import CONFIG_NAME, home_folder, write_config

    home = home_folder()
    written = write_config(home, offline=offline)
    Workspace(home)
    tell(f"{'Wrote' if written else 'Kept the existing'} {home / CONFIG_NAME}. The database is ready.")
    tell("Next: yieldops import units FIELDS.zip --crop corn")


@app.command()
def url() -> None:
    """Print the URL for psql, QGIS or a notebook. It holds the password."""
    from tasks.workspace import Workspace

    tell(Workspace().database.url.render_as_string(hide_password=False))


@app.command()
def start() -> None:
    """Start the embedded server. Any command does so when it needs it."""
    from tasks.workspace import Workspace

    address = Workspace().database.url
    tell(f"PostGIS is up at {address.host}:{address.port or 5432}.")


@app.command()
def stop() -> None:
    """Stop the embedded server."""
    from db.embedded import EmbeddedServer
    from yieldops.config import home_folder

    stopped = EmbeddedServer(home_folder()).stop()
    tell("Stopped the embedded server." if stopped else "The embedded server is not running.")

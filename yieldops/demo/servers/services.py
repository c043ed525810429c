"""Everything outside that a run talks to, on loopback: catalogue, scenes, weather, email and Slack."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import FastAPI
from pydantic import TypeAdapter

from yieldops.demo.servers import power, stac
from yieldops.demo.servers.app import create_app, run_app
from yieldops.demo.servers.mail import MailServer
from yieldops.demo.servers.server import Server
from yieldops.demo.simulation.scenes import Camera
from yieldops.demo.simulation.world import World


class Services(Server):
    """One world's services. The weather is at `url`; `today` and Slack are those of `Server`."""

    program: tuple[str, ...] = ("-m", __name__)

    def __init__(self, world: World, mail: MailServer) -> None:
        super().__init__(*self.program, TypeAdapter(type(world)).dump_json(world).decode())
        self.mail = mail

    @property
    def stac_url(self) -> str:
        return self.url + stac.PATH


@contextmanager
def serve(world: World) -> Iterator[Services]:
    """Serve a world for the length of a `with` block."""
    with MailServer() as mail, Services(world, mail) as services:
        yield services


def add_world(app: FastAPI, world: World, scene_folder: Path, camera: type[Camera] = Camera) -> None:
    """In the server's process: add a world's catalogue and weather."""
    app.state.catalogue, app.state.climate = stac.Catalogue(camera(world), scene_folder), world.climate
    app.include_router(stac.router)
    app.include_router(power.router)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="yieldops-server-", ignore_cleanup_errors=True) as scratch:
        add_world(app := create_app(), TypeAdapter(World).validate_json(sys.argv[1]), Path(scratch))
        run_app(app)

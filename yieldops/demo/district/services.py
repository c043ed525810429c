"""The district's services, whose scene files outlast them, so that the map can show pictures later."""

import json
import sys
from datetime import date
from pathlib import Path

from yieldops.demo.district.scenes import DemoCamera
from yieldops.demo.district.world import DEMO_WORLD
from yieldops.demo.servers.app import create_app, run_app
from yieldops.demo.servers.mail import MailServer
from yieldops.demo.servers.server import Server
from yieldops.demo.servers.services import Services, add_world
from yieldops.demo.servers.stac import Catalogue, stac_item


class DemoServices(Services):
    """Renders scenes into `folder`."""

    def __init__(self, folder: Path, mail: MailServer) -> None:
        Server.__init__(self, "-m", __name__, str(folder))
        self.mail = mail


def write_items(folder: Path, today: date) -> Path:
    """List the scenes that were read from `folder` as STAC items on disk, and return that file.

    A run leaves out the bands of a scene whose clouds hide every field. Any that show other ground are added.
    """
    camera, items = DemoCamera(DEMO_WORLD), []
    catalogue = Catalogue(camera, folder)
    for scene in (each for each in camera.scenes.values() if any(folder.glob(f"{each.id}_*"))):
        item = stac_item(camera, scene, "")
        for name, asset in item["assets"].items():
            asset["href"] = catalogue.path(scene.id, name).name
            if item["properties"]["eo:cloud_cover"] < 100:
                catalogue.file(scene.id, name, today)
        items.append(item)
    (path := folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    return path


if __name__ == "__main__":
    add_world(app := create_app(), DEMO_WORLD, Path(sys.argv[1]), DemoCamera)
    run_app(app)

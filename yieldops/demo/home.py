"""The demo's own home: a folder, a config, and an environment without the user's settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from yieldops.config.settings import CONFIG_NAME, write_config
from yieldops.demo.servers.services import Services
from yieldops.demo.simulation.world import World
from yieldops.errors import InputError, YieldOpsError
from yieldops.sources.settings import USDA_KEY_VARIABLE

MARKER = "SIMULATED"
IMAGERY_YEARS = 5
OFFLINE_CONFIG = 'simulated = true\nunits = "us"\n'


@contextmanager
def demo_home(folder: Path) -> Iterator[None]:
    """Make `folder` the home for the block. It has to be new, empty, or the home of an earlier demo."""
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise InputError(f"{folder} holds files that are not the demo's; name a new or empty folder")
    write_config(folder, offline=True)
    (folder / MARKER).write_text("`yieldops demo` replaces the database and the config of this folder.\n")
    try:
        lock = FileLock(folder / "demo.lock").acquire(timeout=0)
    except Timeout:
        raise YieldOpsError(f"another demo is running in {folder}; wait, or give --folder") from None
    before = dict(os.environ)
    with lock:
        for name in before:
            if name.startswith(("YIELDOPS_", "PREFECT_", "PG", USDA_KEY_VARIABLE)):
                del os.environ[name]
        os.environ["YIELDOPS_HOME"] = str(folder)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def world_config(world: World, services: Services) -> str:
    """The config that points a home at a world's services."""
    years = world.last_year - world.first_year
    radar = (
        f'[[imagery]]\nurl = "{services.stac_url}"\nsensor = "sentinel-1"\nbackfill_years = {min(years, 1)}\n'
    )
    return f"""{OFFLINE_CONFIG}
[[imagery]]
url = "{services.stac_url}"
backfill_years = {min(years, IMAGERY_YEARS)}

{radar if world.radar_days else ""}
[weather]
url = "{services.url}"
years = {years + 1}

[[recipients]]
name = "agronomist"
url = "{services.mail.url}"

[[recipients]]
name = "scouts"
url = "{services.slack_url}"
"""


@contextmanager
def connected(folder: Path, world: World, services: Services) -> Iterator[None]:
    """Point a home's config at the services for the block only, as others may later reuse their ports."""
    (folder / CONFIG_NAME).write_text(world_config(world, services))
    try:
        yield
    finally:
        (folder / CONFIG_NAME).write_text(OFFLINE_CONFIG)

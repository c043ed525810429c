"""Record scenes that the user brings. The next run reads them."""

from pathlib import Path

from db.scenes import add_scenes
from tasks.workspace import Workspace
from yieldops.plurals import count
from yieldops.sources.signing import is_remote, without_secrets
from yieldops.sources.stac_files import read_scenes


def import_scenes(workspace: Workspace, location: str) -> list[str]:
    """Returns the lines to tell the user."""
    scenes, skipped = read_scenes(location, workspace.config.imagery)
    source = without_secrets(location) if is_remote(location) else str(Path(location).resolve())
    with workspace.alone(), workspace.transaction() as connection:
        new = add_scenes(connection, scenes, source, ("field", "region"), relink=True)
    span = f"{scenes[0].acquired_on} to {scenes[-1].acquired_on}"
    lines = [f"{count(len(scenes), 'scene')} from {span}, {new:,} new. `yieldops run` reads them."]
    return (
        lines
        + [f"Skipped {item}" for item in skipped[:10]]
        + [f"Skipped {len(skipped) - 10:,} more"] * (len(skipped) > 10)
    )

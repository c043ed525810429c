"""Record scenes that the user brings. The next run reads them."""

from pathlib import Path

from db.scenes import add_scenes
from tasks.workspace import Workspace
from yieldops.plurals import count
from yieldops.sources.signing import is_remote, without_secrets
from yieldops.sources.stac_files import read_scenes

SKIPPED_NAMED = 10


def import_scenes(workspace: Workspace, *locations: str) -> list[str]:
    """Store the scenes of all locations or of none. Returns the lines to tell the user."""
    found = {location: read_scenes(location, workspace.config.imagery) for location in locations}
    lines = []
    with workspace.alone(), workspace.transaction() as connection:
        for location, (scenes, skipped) in found.items():
            source = without_secrets(location) if is_remote(location) else str(Path(location).resolve())
            new = add_scenes(connection, scenes, source, ("field", "region"), relink=True)
            span = f"{scenes[0].acquired_on} to {scenes[-1].acquired_on}"
            lines.append(
                f"{count(len(scenes), 'scene')} from {span}, {new:,} new. `yieldops run` reads them."
            )
            lines += [f"Skipped {item}" for item in skipped[:SKIPPED_NAMED]]
            if len(skipped) > SKIPPED_NAMED:
                lines.append(f"Skipped {len(skipped) - SKIPPED_NAMED:,} more")
    return lines

"""What the forms' lists offer."""

from collections.abc import Iterable

from db.queries.records.unit_lookup import list_farms
from db.workspace import Workspace
from yieldops.season.crops import crop_label

FARMS_OFFERED = 500


def farm_names(workspace: Workspace) -> list[str]:
    """Suggestions for a text box, which takes any other farm too."""
    with workspace.transaction() as connection:
        return [farm.name or farm.key for farm in list_farms(connection, FARMS_OFFERED)]


def crop_choices(crops: Iterable[str]) -> dict[str, str]:
    return {crop: crop_label(crop).capitalize() for crop in sorted(crops)}

"""Work through a group's fields in batches."""

from collections.abc import Iterator

import pandas as pd

from db.queries.inputs.reading import read_yields
from db.workspace import Workspace
from yieldops.common.names import among
from yieldops.models.data.places import clusters
from yieldops.season.batches import MOST_FIELDS, spatial_batches
from yieldops.season.groups import Group

LEAST_HARVESTED = 1000
"""A batch with fewer harvested fields also learns from so many of the other batches'."""


def in_batches(workspace: Workspace, group: Group) -> Iterator[Group]:
    """The group itself or, if it has too many fields, its batches. Each one's inputs are dropped after it."""
    if group.kind != "field" or len(group.units) <= MOST_FIELDS:
        yield group
        return
    group.batches = group.batches or _batches(workspace, group)
    for batch in group.batches:
        yield batch
        batch.loaded.clear()


def _batches(workspace: Workspace, group: Group) -> list[Group]:
    with workspace.transaction() as connection:
        yields = read_yields(connection, group.units, group.calendar, group.day)
    harvested = group.units[among(group.units.index, yields["unit"])]
    if len(sample := harvested.index) > LEAST_HARVESTED:
        sample = sample[clusters(harvested, LEAST_HARVESTED)]

    def learned_from(own: pd.Index) -> pd.Index:
        return sample if among(own, harvested.index).sum() < LEAST_HARVESTED else sample[:0]

    farms = group.units["farm"].fillna(group.units["parent"])
    batches = spatial_batches(group.units.assign(farm=farms), MOST_FIELDS)
    return [group.batch(part, own, learned_from(own)) for part, own in enumerate(batches)]

"""One reader for each kind of table that users bring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from yieldops.common.hints import hint
from yieldops.files.agencies.crop_progress import read_crop_progress
from yieldops.files.agencies.quickstats import is_quickstats, read_quickstats
from yieldops.files.formats.vectors import open_attributes
from yieldops.files.kinds.events import read_events
from yieldops.files.kinds.features import read_features
from yieldops.files.kinds.observations import read_observations
from yieldops.files.kinds.seasons import read_seasons
from yieldops.files.kinds.units import read_units
from yieldops.files.kinds.weather import read_weather
from yieldops.files.kinds.yields import read_yields
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import known_headers
from yieldops.files.parsing.preparation import pick_rows
from yieldops.files.table import Read, Table


def _any_yields(table: Table, options: ReadOptions) -> Read:
    if not is_quickstats(table):
        return read_yields(table, options)
    return read_quickstats(_chosen_from_quickstats(table, options), options.crops, options.today)


def _any_observations(table: Table, options: ReadOptions) -> Read:
    if not is_quickstats(table):
        return read_observations(table, options)
    return read_crop_progress(_chosen_from_quickstats(table, options), options)


def _chosen_from_quickstats(table: Table, options: ReadOptions) -> Table:
    if options.scales:
        raise table.error(
            "a Quick Stats export states its units, so "
            + hint("--scale is not for it", page="it takes no factor")
        )
    pick_rows(table, options)
    return table


def _from_file(read: Callable[[Table, ReadOptions], Read], path: Path, options: ReadOptions) -> Read:
    return read(open_attributes(path, options, known_headers(options)), options)


READERS: dict[str, Callable[[Path, ReadOptions], Read]] = {
    "units": read_units,
    "seasons": partial(_from_file, read_seasons),
    "yields": partial(_from_file, _any_yields),
    "planted": partial(_from_file, _any_yields),
    "events": partial(_from_file, read_events),
    "weather": partial(_from_file, read_weather),
    "observations": partial(_from_file, _any_observations),
    "features": partial(_from_file, read_features),
}

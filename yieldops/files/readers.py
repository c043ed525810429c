"""One reader for each kind of table that users bring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from yieldops.files.columns import known_headers
from yieldops.files.events import read_events
from yieldops.files.options import ReadOptions
from yieldops.files.quickstats import is_quickstats, read_quickstats
from yieldops.files.seasons import read_seasons
from yieldops.files.series import read_features, read_observations
from yieldops.files.table import Read, Table
from yieldops.files.units import read_units
from yieldops.files.vectors import open_attributes
from yieldops.files.weather import read_weather
from yieldops.files.yields import read_yields

__all__ = ["READERS", "Read"]


def _any_yields(table: Table, options: ReadOptions) -> Read:
    return read_quickstats(table, options.crops) if is_quickstats(table) else read_yields(table, options)


def _from_file(read: Callable[[Table, ReadOptions], Read], path: Path, options: ReadOptions) -> Read:
    return read(open_attributes(path, options, known_headers(options)), options)


READERS: dict[str, Callable[[Path, ReadOptions], Read]] = {
    "units": read_units,
    "seasons": partial(_from_file, read_seasons),
    "yields": partial(_from_file, _any_yields),
    "events": partial(_from_file, read_events),
    "weather": partial(_from_file, read_weather),
    "observations": partial(_from_file, read_observations),
    "features": partial(_from_file, read_features),
}

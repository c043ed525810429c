"""The tables. Importing this package declares them all on `metadata`."""

from db.tables import alerts, forecasts, inputs, maps, official, scenes, units
from db.tables.base import metadata

__all__ = ["alerts", "forecasts", "inputs", "maps", "metadata", "official", "scenes", "units"]

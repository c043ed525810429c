"""The tables. Importing this package declares them all on `metadata`."""

from db.tables import alerts, forecasts, inputs, scenes, units
from db.tables.base import metadata

__all__ = ["alerts", "forecasts", "inputs", "metadata", "scenes", "units"]

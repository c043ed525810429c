"""The tables. Importing this package declares them all on `metadata`."""

from db.tables import forecasts, inputs, units
from db.tables.base import metadata

__all__ = ["forecasts", "inputs", "metadata", "units"]

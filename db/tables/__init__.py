"""The tables. Importing this package declares them all on `metadata`."""

from db.tables import (
    accounts,
    alerts,
    calendars,
    changes,
    embeddings,
    forecasts,
    inputs,
    maps,
    official,
    proposals,
    radar,
    recipients,
    scenes,
    scouting,
    season_status,
    totals,
    units,
)
from db.tables.base import metadata

__all__ = [
    "accounts",
    "alerts",
    "calendars",
    "changes",
    "embeddings",
    "forecasts",
    "inputs",
    "maps",
    "metadata",
    "official",
    "proposals",
    "radar",
    "recipients",
    "scenes",
    "scouting",
    "season_status",
    "totals",
    "units",
]

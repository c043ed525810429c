"""Units, their outlines and what they grow."""

from geoalchemy2 import Geometry
from sqlalchemy import REAL, Boolean, CheckConstraint, Date, Double, ForeignKey, Index, Integer, Table, Text

from db.tables.base import identity, link, made_by_change, metadata, now, optional, required, season_key

unit = Table(
    "unit",
    metadata,
    identity(),
    required("key", Text, unique=True),
    optional("name", Text),
    required("kind", Text, CheckConstraint("kind IN ('field', 'region', 'farm')", name="unit_kind")),
    link("unit", "parent_id", nullable=True, index=True),
    optional(
        "boundary_id", Integer, ForeignKey("boundary.id", use_alter=True, name="unit_boundary"), index=True
    ),
    link("weather_cell", "cell_id", nullable=True),
    now(),
    link("unit", "farm_id", nullable=True, index=True),
    # The id in the farm's own files, where another unit had it first and the key is FARM/ID.
    optional("local_id", Text),
    # For the seasons that do not say.
    optional("irrigated", Boolean),
    # A field is active from the first of these days until the day before the second.
    optional("active_from", Date),
    optional("retired_on", Date),
    made_by_change(),
    # The plant-available water in the top 1.5 m, as the user gave it. It outranks `mapped_soil`.
    optional("soil_water_mm", Double),
    # As a file without shapes gave it. A boundary's area outranks it.
    optional("stated_area_ha", Double),
)

# A field that a split or merge made, and how much of it was each earlier field.
descent = Table(
    "descent",
    metadata,
    required("unit_id", Integer, primary_key=True),
    required("ancestor_id", Integer, primary_key=True, index=True),
    required("share", Double),
)

# An edited outline is a new row, so that old forecasts keep theirs.
boundary = Table(
    "boundary",
    metadata,
    identity(),
    required("unit_id", Integer, index=True),
    required("geometry", Geometry(srid=4326)),
    required("latitude", Double),
    required("longitude", Double),
    optional("area_ha", Double),
    now(),
    # Whether it was stored on the ground of another field.
    required("overlapping", Boolean, server_default="false"),
)

# Crop records, from the user or a crop map. yieldops.season.rotation decides which rows count.
season = Table(
    "season",
    metadata,
    required("unit_id", Integer),
    *season_key(),
    optional("sown_on", Date),
    optional("harvested_on", Date),
    required("source", Text, CheckConstraint("source IN ('given', 'crop map')", name="season_source")),
    optional("known_on", Date),
    required("batch_id", Integer),
    optional("irrigated", Boolean),
    optional("variety", Text),
    Index("season_unit", "unit_id", "year"),
)

# It belongs to the season in which its date falls.
event = Table(
    "event",
    metadata,
    identity(),
    required("unit_id", Integer, index=True),
    required("date", Date),
    required("event", Text),
    optional("damage_pct", Double),
    optional("note", Text),
    optional("farm_id", Integer),  # Whose the field was when the note was written.
    required("known_on", Date),
    required("batch_id", Integer),
)

# The status of each open season at the last run and, if that replayed a past day, at the last live one.
standing = Table(
    "standing",
    metadata,
    required("unit_id", Integer, index=True),
    optional("crop", Text),
    optional("year", Integer),
    optional("season", Text),
    required("as_of", Date),
    optional("crop_source", Text),
    optional("sown_on", Date),
    optional("sowing_source", Text),
    optional("stage", Text),
    optional("degree_days", REAL),
    optional("last_clear_on", Date),
    optional("canopy", Text),
    optional("canopy_shortfall", REAL),
    optional("canopy_reason", Text),
    optional("why_no_forecast", Text),
    optional("calendar", Text),
    optional("calendar_source", Text),
    # The last reading of an open canopy alert, where the canopy could not be judged on this day.
    optional("alert_shortfall", REAL),
)

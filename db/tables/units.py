"""Units, their outlines and what they grow."""

from geoalchemy2 import Geometry
from sqlalchemy import REAL, CheckConstraint, Date, Double, ForeignKey, Index, Integer, Table, Text

from db.tables.base import identity, link, metadata, now, optional, required, season_key

unit = Table(
    "unit",
    metadata,
    identity(),
    required("key", Text, unique=True),
    optional("name", Text),
    required("kind", Text, CheckConstraint("kind IN ('field', 'region')", name="unit_kind")),
    link("unit", "parent_id", nullable=True, index=True),
    optional(
        "boundary_id", Integer, ForeignKey("boundary.id", use_alter=True, name="unit_boundary"), index=True
    ),
    link("weather_cell", "cell_id", nullable=True),
    now(),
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
)

# What was said about a season, by whom. yieldops.season.rotation decides which rows count.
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
    Index("season_unit", "unit_id", "year"),
)

# Where each open season stood at the latest run. Every run rewrites it.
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
)

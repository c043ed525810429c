"""What forecasts are made from. Rows are only added: a correction is a revision in a later batch."""

from geoalchemy2 import Geometry
from sqlalchemy import (
    ARRAY,
    REAL,
    Date,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    SmallInteger,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import JSONB

from db.tables.base import identity, link, made_by_change, metadata, now, optional, required, season_key
from yieldops.season.inputs import WEATHER_COLUMNS

# The names of the members of a `numbers` array.
layout = Table("layout", metadata, identity(), required("names", ARRAY(Text)))

batch = Table(
    "batch",
    metadata,
    identity(),
    required("kind", Text),
    required("source", Text),
    required("first_known_on", Date),
    link("layout", nullable=True),
    required("scene_ids", ARRAY(Integer)),
    now(),
    made_by_change(),
)

harvest_yield = Table(
    "yield",
    metadata,
    required("unit_id", Integer),
    *season_key(),
    required("known_on", Date),
    required("yield_kg_ha", Double),
    optional("harvested_ha", Double),
    required("batch_id", Integer),
    # weighed, combine or official.
    required("source", Text, server_default="weighed"),
    # irrigated or dryland where the yield is of that part alone, and otherwise empty.
    required("practice", Text, server_default=""),
    Index("yield_unit", "unit_id", "year"),
)

planted_area = Table(
    "planted_area",
    metadata,
    required("unit_id", Integer),
    *season_key(),
    required("known_on", Date),
    required("planted_ha", Double),
    required("batch_id", Integer),
    Index("planted_area_unit", "unit_id", "year"),
)

feature = Table(
    "feature",
    metadata,
    required("unit_id", Integer),
    *season_key(),
    required("known_on", Date),
    required("layout_id", Integer),
    required("numbers", ARRAY(Double)),
    required("batch_id", Integer),
    Index("feature_unit", "unit_id", "year"),
)

scene = Table(
    "scene",
    metadata,
    identity(),
    required("key", Text, unique=True),
    required("sensor", Text),
    required("acquired_on", Date),
    required("known_on", Date),
    required("source", Text),
    required("footprint", Geometry(srid=4326)),
    required("description", JSONB),
    now(),
    made_by_change(),
)

observation = Table(
    "observation",
    metadata,
    required("unit_id", Integer),
    # The outline that was read; an imported row has none and outlives any edit.
    optional("boundary_id", Integer),
    required("date", Date),
    required("known_on", Date),
    required("batch_id", Integer),
    required("layout_id", Integer),
    optional("clear_fraction", REAL),
    optional("pixels", Integer),
    required("sensor", Text),
    optional("note", Text),
    required("numbers", ARRAY(REAL)),
    Index("observation_unit", "unit_id", "date"),
    Index("observation_batch", "batch_id", postgresql_using="brin", postgresql_with={"autosummarize": "on"}),
    postgresql_partition_by="RANGE (date)",
)

# A cache: see db.queries.inputs.packs.
pack = Table(
    "pack",
    metadata,
    identity(),
    required("subject", Text),
    required("year", SmallInteger),
    required("digest", Text),
    required("through_batch", Integer),
    required("arrow", LargeBinary),
    prefixes=["UNLOGGED"],
)

# A unit's imported weather is in a cell of its own, its station, with the provider `imported`.
weather_cell = Table(
    "weather_cell",
    metadata,
    identity(),
    required("key", Text, unique=True),
    required("provider", Text),
    optional("latitude", Double),
    optional("longitude", Double),
    optional("asked_from", Date),
    optional("asked_through", Date),
    optional("checked_on", Date),
    optional("asked_at", DateTime(timezone=True)),
    optional("unit_id", Integer, unique=True),
)

weather = Table(
    "weather",
    metadata,
    required("cell_id", Integer),
    required("date", Date),
    required("known_on", Date),
    required("batch_id", Integer),
    *(optional(name, REAL) for name in WEATHER_COLUMNS),
    Index("weather_cell_date", "cell_id", "date"),
    Index("weather_batch", "batch_id", postgresql_using="brin", postgresql_with={"autosummarize": "on"}),
)

"""Runs, models and forecasts. The evidence behind a number is never updated."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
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

from db.tables.base import identity, link, metadata, now, optional, required, season_key

run = Table(
    "run",
    metadata,
    identity(),
    required("flow", Text),
    required("as_of", Date),
    required("live", Boolean),
    required("code_version", Text),
    required("config", JSONB),
    required("libraries", JSONB),
    now("started_at"),
    optional("finished_at", DateTime(timezone=True)),
    required("problems", ARRAY(Text), server_default="{}"),
    # A hash of a weekly run's inputs. Null if it stopped before they were in.
    optional("stamp", Text),
    optional("progress", Text),
    # When its preliminary forecasts could be seen, if it had a long history to read.
    optional("previewed_at", DateTime(timezone=True)),
    # It took in every change made before this time. Later than its start if edits made it start again.
    optional("edits_read_at", DateTime(timezone=True)),
    # Whether it was interrupted or failed before its end. A killed run has no `finished_at` instead.
    required("stopped", Boolean, server_default="false"),
    # The account that asked for it in the browser, if one did.
    optional("requested_by", Text),
    required("done", ARRAY(Text), server_default="{}"),
)

run_request = Table("run_request", metadata, identity(), now("requested_at"), required("requested_by", Text))

validation_run = Table(
    "validation_run",
    metadata,
    identity(),
    required("calendar", Text),
    required("kind", Text),
    required("crop", Text),
    required("as_of", Date),
    required("learner", Text),
    required("lens", Text),
    required("scores", JSONB),
    required("predictions_parquet", LargeBinary),
    now(),
)

model = Table(
    "model",
    metadata,
    identity(),
    required("calendar", Text),
    required("kind", Text),
    required("as_of", Date),
    # `field` is the fields' model. `own` learns from each unit's history, and `transfer` from other regions'.
    required("role", Text),
    required("learner", Text),
    required("training_digest", Text),
    required("artifact", LargeBinary),
    required("promoted", Boolean),
    # Trained while a source was failing, so its successor replaces it without a comparison.
    required("provisional", Boolean, server_default="false"),
    link("validation_run"),
    link("run"),
    link("batch", "last_batch_id", nullable=True),
    now(),
    # The number of the batch of fields, in a group that is too large for one.
    required("part", Integer, server_default="0"),
    Index("model_slot", "calendar", "kind", "as_of"),
)

# A model that the user chose for its week of the season, from its own day on.
pin = Table("pin", metadata, link("model", primary_key=True), now())

# Validation runs that used data since retracted. Their models are never used again.
retired_validation = Table("retired_validation", metadata, link("validation_run", primary_key=True), now())

# One group's forecasts for one week, stored together. `stamp` is a hash of their inputs.
issue = Table(
    "issue",
    metadata,
    identity(),
    required("calendar", Text),
    required("kind", Text),
    *season_key(),
    required("as_of", Date),
    required("stamp", Text),
    # A hash of its forecasts, empty where it has none.
    required("digest", Text),
    required("live", Boolean),
    link("run"),
    link("batch", "last_batch_id", nullable=True),
    now("issued_at"),
    # Made while the history was being read, and replaced once it is in.
    required("preliminary", Boolean, server_default="false"),
    Index("issue_slot", "calendar", "kind", "as_of"),
)

# The features from which a forecast was computed.
snapshot = Table(
    "snapshot",
    metadata,
    required("id", BigInteger, primary_key=True, autoincrement=False),
    required("year", SmallInteger, primary_key=True),
    required("layout_id", Integer),
    required("numbers", ARRAY(Double)),
    postgresql_partition_by="RANGE (year)",
)

# A forecast and its snapshot share an id.
forecast = Table(
    "forecast",
    metadata,
    identity(big=True),
    required("year", SmallInteger, primary_key=True),
    required("issue_id", Integer, index=True),
    required("unit_id", Integer),
    required("crop", Text),
    required("season", Text),
    required("as_of", Date),
    optional("boundary_id", Integer),
    optional("cell_id", Integer),
    required("model_id", Integer),
    required("forecast_kg_ha", Double),
    required("low_kg_ha", Double),
    required("high_kg_ha", Double),
    required("trend_kg_ha", Double),
    required("p_below_trend", Double),
    required("p_shortfall", Double),
    optional("area_ha", Double),
    optional("kg_ha_per_bu_ac", Double),
    required("confidence", Text),
    required("basis", Text),
    required("validation", Text),
    optional("caveats", Text),
    required("crop_source", Text),
    optional("stage", Text),
    optional("newest_input_on", Date),
    required("quantiles_kg_ha", ARRAY(Double)),
    required("drivers_layout_id", Integer),
    required("drivers_kg_ha", ARRAY(Double)),
    # These are of fields alone.
    optional("dry_finish_kg_ha", Double),
    optional("normal_finish_kg_ha", Double),
    optional("wet_finish_kg_ha", Double),
    optional("weather_share", Double),
    optional("water_stress_since", Date),
    optional("rests_on", Text),
    optional("narrowed_by", Text),
    optional("details_layout_id", Integer),
    optional("details_kg_ha", ARRAY(Double)),
    Index("forecast_unit", "unit_id", "as_of"),
    postgresql_partition_by="RANGE (year)",
)

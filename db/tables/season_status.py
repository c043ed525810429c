"""The status of each season (stage, canopy and so on) in every week that had a run."""

from sqlalchemy import REAL, Boolean, Date, Integer, SmallInteger, Table, Text

from db.tables.base import metadata, optional, required, season_key

# A day that was run, `as_of`. The history refers to it by `week`: that day or, in older rows, its Sunday.
standing_week = Table(
    "standing_week",
    metadata,
    required("year", SmallInteger, primary_key=True, autoincrement=False),
    required("week", Date, primary_key=True),
    required("as_of", Date),
    # Whether any canopy had a verdict.
    required("judged", Boolean),
)

# Only changes add rows: one holds for each standing_week from `since` to before `until`.
standing_history = Table(
    "standing_history",
    metadata,
    required("unit_id", Integer, index=True),
    required("since", Date),
    required("until", Date),
    optional("sown_on", Date),
    optional("canopy_shortfall", REAL),
    *season_key(),
    optional("crop_source", Text),
    optional("sowing_source", Text),
    optional("stage", Text),
    optional("canopy", Text),
    optional("canopy_reason", Text),
    optional("why_no_forecast", Text),
    optional("alert_shortfall", REAL),
    postgresql_partition_by="RANGE (year)",
)

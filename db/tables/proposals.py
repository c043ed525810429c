"""Crops proposed from fields' curves. No forecast uses one until it is accepted, as a season."""

from sqlalchemy import REAL, Date, Index, Integer, SmallInteger, Table, Text

from db.tables.base import identity, link, made_by_change, metadata, optional, required, season_key

# One look at one harvest year's fields. The latest replaces those before.
crop_review = Table(
    "crop_review",
    metadata,
    identity(),
    required("year", SmallInteger),
    required("known_on", Date),
    required("source", Text),
    required("input_hash", Text),
)

crop_proposal = Table(
    "crop_proposal",
    metadata,
    link("crop_review"),
    required("unit_id", Integer),
    required("crop", Text),
    required("season", Text),
    required("probability", REAL),
    # The field's recorded crops, joined by " and ", if it has any.
    optional("contradicts", Text),
    Index("crop_proposal_review", "crop_review_id", "unit_id"),
)

# A crop that is not proposed again for this field and year, unless the change is undone.
crop_refusal = Table(
    "crop_refusal",
    metadata,
    required("unit_id", Integer),
    *season_key(),
    made_by_change(),
    Index("crop_refusal_unit", "unit_id", "year"),
)

"""Keep where each season stood in every week, starting with the one that is stored."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE standing_week (
    year SMALLINT NOT NULL,
    week DATE NOT NULL,
    as_of DATE NOT NULL,
    judged BOOLEAN NOT NULL,
    PRIMARY KEY (year, week)
);
CREATE TABLE standing_history (
    unit_id INTEGER NOT NULL,
    since DATE NOT NULL,
    until DATE NOT NULL,
    sown_on DATE,
    canopy_shortfall REAL,
    crop TEXT NOT NULL,
    year SMALLINT NOT NULL,
    season TEXT NOT NULL,
    crop_source TEXT,
    sowing_source TEXT,
    stage TEXT,
    canopy TEXT,
    canopy_reason TEXT,
    why_no_forecast TEXT
) PARTITION BY RANGE (year);
CREATE INDEX ix_standing_history_unit_id ON standing_history (unit_id)
"""
FIRST_WEEK = """
INSERT INTO standing_week
SELECT year, max(as_of - extract(dow FROM as_of)::int), max(as_of), bool_or(canopy <> 'unknown')
FROM standing WHERE year IS NOT NULL GROUP BY year;

DO $$ DECLARE kept int; BEGIN
    FOR kept IN SELECT year FROM standing_week LOOP
        EXECUTE 'CREATE TABLE standing_history_' || kept || ' PARTITION OF standing_history '
                'FOR VALUES FROM (' || kept || ') TO (' || kept + 1 || ')';
    END LOOP;
END $$;

INSERT INTO standing_history
SELECT unit_id, week, '9999-12-31', sown_on, canopy_shortfall, crop, year, season, crop_source,
       sowing_source, stage, canopy, canopy_reason, why_no_forecast
FROM standing JOIN standing_week USING (year)
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(FIRST_WEEK)

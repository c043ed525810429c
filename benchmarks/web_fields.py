"""A simulated estate, stored straight into the tables: it has the size of real data, and no meaning."""

import os

import numpy as np
import pandas as pd

from db.engine.connection import Connection, execute
from db.queries.forecasts.season_status import archive_week
from db.queries.inputs.layouts import layout_id
from tests.alerts.farm import add_forecasts, sunday

FIELDS, FARM_SIZE = int(os.environ.get("BENCHMARK_FIELDS", "100000")), 50
"""At least 16,000 fields, which reach the last row that has observations."""
WEEKS, ACROSS, PITCH_DEG = (0, 4, 8, 12), 400, 0.005
WEST, SOUTH = -95.0, 41.5
OBSERVED_SIDE = 40
"""The fields of one square block have five seasons of observations, for unit pages to draw."""
SERIES = ["ndvi", "evi", "ndre", "ndmi"]
FEATURES = 80

_INPUTS = f"""
    INSERT INTO weather_cell (key, provider) VALUES ('simulated', 'simulated');
    INSERT INTO weather (cell_id, date, known_on, batch_id, tmax_c, tmin_c, precip_mm)
    SELECT 1, day, day + interval '5 days', 1, warmth + 6 * random(), warmth - 9, 6 * random()
    FROM generate_series(date '2004-01-01', '2024-08-25', '1 day') AS day,
    LATERAL (SELECT 12 - 15 * cos(extract(doy FROM day) / 58.1) AS warmth) AS usual;
    INSERT INTO unit (key, kind, cell_id) SELECT 'f' || n, 'field', 1 FROM generate_series(1, :fields) AS n;
    INSERT INTO unit (key, kind)
    SELECT 'farm ' || n, 'region' FROM generate_series(0, :fields / {FARM_SIZE}) AS n;
    INSERT INTO boundary (unit_id, geometry, latitude, longitude, area_ha)
    SELECT n, ST_Buffer(ST_Point(x, y, 4326), {0.48 * PITCH_DEG}, 5), y, x, 17
    FROM generate_series(1, :fields) AS n, LATERAL (
        SELECT {WEST} + n % {ACROSS} * {PITCH_DEG} AS x, {SOUTH} + n / {ACROSS} * {PITCH_DEG} AS y
    ) AS place;
    ANALYZE unit, boundary;
    UPDATE unit SET boundary_id = id, parent_id = :fields + 1 + id / {FARM_SIZE},
        name = 'Simulated field ' || id
    WHERE kind = 'field';
    INSERT INTO season (unit_id, crop, year, season, source, batch_id)
    SELECT n, 'corn', year, '', 'given', 1
    FROM generate_series(1, :fields) n, generate_series(2020, 2024) year;
    INSERT INTO yield (unit_id, crop, year, season, known_on, yield_kg_ha, batch_id)
    SELECT unit_id, crop, year, '', make_date(year, 11, 20), 9000 + 2000 * random(), 1 FROM season
    WHERE year < 2024;
    INSERT INTO scene (key, sensor, acquired_on, known_on, source, footprint, description)
    SELECT 'simulated ' || day, 'sentinel-2', day, day, '', ST_Point(0, 0, 4326), '{{}}'
    FROM generate_series(date '2020-04-01', '2024-08-25', '5 days') AS day
    WHERE extract(month FROM day) BETWEEN 4 AND 10;
    INSERT INTO batch (kind, source, first_known_on, layout_id, scene_ids)
    SELECT 'observations', 'simulated', known_on, :layout, ARRAY[id] FROM scene ORDER BY id;
    CREATE TABLE observation_all PARTITION OF observation DEFAULT;
    INSERT INTO observation
        (unit_id, boundary_id, date, known_on, batch_id, layout_id, clear_fraction, pixels, sensor, numbers)
    SELECT n, n, acquired_on, known_on, id, :layout, 1, 1700, sensor, ARRAY[green, 0.8 * green, 0.4, 0.3]
    FROM scene, generate_series(1, {ACROSS * OBSERVED_SIDE}) AS n, LATERAL (
        SELECT 0.2 + 0.03 * sin(n * id)
               + 0.65 * exp(-((extract(doy FROM acquired_on) - 210) / 50.0) ^ 2) AS green
    ) AS curve WHERE n % {ACROSS} < {OBSERVED_SIDE}
"""
_VERDICTS = """
    UPDATE issue SET digest = 'simulated', last_batch_id = (SELECT max(id) FROM batch);
    INSERT INTO standing (unit_id, crop, year, season, as_of, canopy, canopy_shortfall)
    SELECT n, 'corn', 2024, '', :day, 'normal', 0.02 FROM generate_series(1, :fields) AS n;
    INSERT INTO alert_clock (calendar, kind, year, checked_on, ends_on, units_by_parent)
    VALUES ('corn/US', 'field', 2024, :day, '2024-12-04', '{}');
    INSERT INTO alert (unit_id, crop, year, season, rule, clock_id, opened_on, checked_on, state, severity,
                       verdict, announced_shortfall, shortfall, value, expected, weight, reference)
    SELECT unit_id, crop, year, '', 'yield', 1, as_of, as_of, 'open', 'warning', 'drift',
           0.2, 0.2, 0, 0, 0, 'trend'
    FROM forecast WHERE as_of = :day AND forecast_kg_ha < 0.85 * trend_kg_ha;
    INSERT INTO alert_event (alert_id, as_of, event, severity, shortfall)
    SELECT id, opened_on, 'opened', severity, shortfall FROM alert
"""


def store_estate(connection: Connection, fields: int) -> None:
    """Round fields `f1`, `f2`... side by side, with four weeks of forecasts."""
    # The made-up rows are edited below, which the triggers on real evidence refuse.
    execute(connection, "SET LOCAL session_replication_role = replica")
    values = {"fields": fields, "day": sunday(WEEKS[-1]), "layout": layout_id(connection, SERIES)}
    for statement in _INPUTS.split(";"):
        execute(connection, statement, **values)
    number, random = np.arange(1, fields + 1), np.random.default_rng(0)
    dryness = 0.12 * np.sin(number % ACROSS / 45) + 0.1 * np.cos(number // ACROSS / 35) + 0.05
    for week in WEEKS:
        shortfalls = pd.Series(dryness * week / WEEKS[-1] + random.normal(0, 0.04, fields), number)
        add_forecasts(connection, sunday(week), shortfalls.rename("f{}".format))
    names = layout_id(connection, [f"feature {place}" for place in range(FEATURES)])
    widen = f"UPDATE snapshot SET layout_id = {names}, numbers = array_fill(numbers[2], ARRAY[{FEATURES}])"
    execute(connection, f"{widen} WHERE id IN (SELECT id FROM forecast WHERE as_of = :day)", **values)
    link = "UPDATE forecast SET boundary_id = unit_id WHERE unit_id IN (SELECT unit_id FROM observation)"
    for statement in [link, *_VERDICTS.split(";")]:
        execute(connection, statement, **values)
    for week in WEEKS:
        execute(connection, "UPDATE standing SET canopy_shortfall = 0.04 * random()")
        archive_week(connection, sunday(week))
    execute(connection, "ANALYZE")

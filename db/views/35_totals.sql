{% set total_columns %}
    total_id, unit, name, kind, parent, made_of, crop, season, year, checkpoint, as_of,
    forecast_kg_ha, low_kg_ha, high_kg_ha, trend_kg_ha, forecast_bu_ac, low_bu_ac, high_bu_ac, trend_bu_ac,
    vs_trend_pct, p_below_trend, p_shortfall, change_kg_ha,
    production_t, production_low_t, production_high_t, production_area_ha, covers,
    units, growing_units, area_ha, area_source, forecast_t, parent_area_ha, parent_area_source, covered_share,
    confidence, basis, validation, caveats,
    validation_seasons, rmse_kg_ha, trend_rmse_kg_ha, mean5_rmse_kg_ha, coverage, observed_source,
    quantiles_kg_ha, previous_total_id, held_on, issued_at, live, simulated, unit_id, total_issue_id
{% endset %}
{% set official_columns %}official_kg_ha, official_publisher, official_published_on{% endset %}

{# The newest forecast of an agency for a total of regions, as known on a day. #}
{% macro official(total, kind, year, day) %}(
    SELECT yield_kg_ha, publisher, known_on FROM official_forecast f
    WHERE (f.unit_id, f.crop, f.season, f.year, 'region') = ({{ total }}, {{ year }}, {{ kind }})
      AND known_on <= {{ day }}
    ORDER BY month DESC, known_on DESC, batch_id DESC LIMIT 1
){% endmacro %}

-- Without the totals that leave out a field whose retirement was since undone.
CREATE OR REPLACE VIEW standing_total_issue AS
SELECT * FROM {{ latest_issued("total_issue", "crop, season, year, kind, as_of, held_on") }} AS latest
WHERE held_on = as_of OR held_on IN (SELECT retired_on FROM unit WHERE retired_on IS NOT NULL);

CREATE OR REPLACE VIEW total_revisions AS
SELECT
    t.id AS total_id,
    coalesce(u.key, CASE t.unit_id WHEN 0 THEN '(all)' ELSE '(no farm or region)' END) AS unit,
    u.name, u.kind, parent.key AS parent, i.kind AS made_of,
    i.crop, i.season, i.year::int, extract(week FROM i.as_of)::int AS checkpoint, i.as_of,
    t.forecast_kg_ha, t.low_kg_ha, t.high_kg_ha, t.trend_kg_ha,
    t.forecast_kg_ha / t.kg_ha_per_bu_ac AS forecast_bu_ac,
    t.low_kg_ha / t.kg_ha_per_bu_ac AS low_bu_ac,
    t.high_kg_ha / t.kg_ha_per_bu_ac AS high_bu_ac,
    t.trend_kg_ha / t.kg_ha_per_bu_ac AS trend_bu_ac,
    100 * (t.forecast_kg_ha / nullif(t.trend_kg_ha, 0) - 1) AS vs_trend_pct,
    t.p_below_trend, t.p_shortfall, t.forecast_kg_ha - before.forecast_kg_ha AS change_kg_ha,
    t.forecast_kg_ha * t.production_area_ha / 1000 AS production_t,
    t.low_kg_ha * t.production_area_ha / 1000 AS production_low_t,
    t.high_kg_ha * t.production_area_ha / 1000 AS production_high_t,
    t.production_area_ha, t.covers, t.units, t.growing_units, t.area_ha, t.area_source, t.forecast_t,
    t.parent_area_ha, t.parent_area_source, t.covered_share,
    t.confidence, t.basis, t.validation, nullif(t.caveats, '') AS caveats,
    t.validation_seasons, t.rmse_kg_ha, t.trend_rmse_kg_ha, t.mean5_rmse_kg_ha, t.coverage, t.observed_source,
    t.quantiles_kg_ha, before.id AS previous_total_id, i.held_on, i.issued_at, i.live,
    i.issue_ids && ARRAY(
        SELECT issue.id FROM issue JOIN run ON run.id = run_id WHERE (config -> 'simulated')::boolean
    ) AS simulated,
    t.unit_id, t.total_issue_id,
    official.yield_kg_ha AS official_kg_ha, official.publisher AS official_publisher,
    official.known_on AS official_published_on
FROM total t
JOIN total_issue i ON i.id = t.total_issue_id
LEFT JOIN LATERAL {{ official("t.unit_id, i.crop, i.season", "i.kind", "i.year", "i.as_of") }} AS official ON true
LEFT JOIN every_unit u ON u.id = t.unit_id
LEFT JOIN unit parent ON parent.id = u.parent_id
LEFT JOIN total before ON before.unit_id = t.unit_id AND before.total_issue_id = (
    SELECT id FROM total_issue earlier
    WHERE (earlier.crop, earlier.season, earlier.year, earlier.kind) = (i.crop, i.season, i.year, i.kind)
      AND earlier.as_of < i.as_of AND earlier.held_on = earlier.as_of
    ORDER BY earlier.as_of DESC, earlier.id DESC LIMIT 1);

CREATE OR REPLACE VIEW total_history AS
SELECT {{ total_columns }}, {{ official_columns }} FROM total_revisions t
WHERE total_issue_id = ANY(ARRAY(SELECT id FROM standing_total_issue WHERE held_on = as_of))
  AND (unit_id <= 0 OR EXISTS (SELECT FROM unit WHERE id = t.unit_id));

CREATE OR REPLACE VIEW current_totals AS
SELECT {{ total_columns }}, (
    SELECT geometry FROM unit JOIN boundary ON boundary.id = boundary_id WHERE unit.id = t.unit_id
) AS geometry, {{ official_columns }}
FROM total_revisions t
WHERE total_issue_id = ANY(ARRAY({{ newest_total_issues("'infinity'", "current_date") }}))
  AND (unit_id <= 0 OR EXISTS (SELECT FROM unit WHERE id = t.unit_id));

CREATE OR REPLACE VIEW total_drivers AS
SELECT r.total_id, r.unit, r.made_of, r.crop, r.season, r.year, r.as_of,
       part.driver, part.effect_kg_ha, part.effect_kg_ha / t.kg_ha_per_bu_ac AS effect_bu_ac
FROM total_revisions r
JOIN total t ON t.id = r.total_id
JOIN layout l ON l.id = t.drivers_layout_id
CROSS JOIN unnest(l.names, t.drivers_kg_ha) AS part (driver, effect_kg_ha)
WHERE part.effect_kg_ha <> 0;

CREATE OR REPLACE VIEW total_members AS
SELECT r.total_id, r.unit, r.made_of, r.crop, r.season, r.year, r.as_of,
       (SELECT key FROM every_unit WHERE id = part.unit_id) AS member,
       part.forecast_id, part.forecast_kg_ha, part.area_ha, part.weight, f.model_id, model.validation_run_id
FROM total_revisions r
JOIN total_membership m USING (total_id)
CROSS JOIN unnest(m.unit_ids, m.forecast_ids, m.yields_kg_ha, m.areas_ha, m.weights)
    AS part (unit_id, forecast_id, forecast_kg_ha, area_ha, weight)
LEFT JOIN forecast f ON (f.id, f.year) = (part.forecast_id, r.year)
LEFT JOIN model ON model.id = f.model_id;

CREATE OR REPLACE VIEW total_track_record AS
SELECT r.total_id, r.unit, r.made_of, r.crop, r.season, r.as_of, s.year::int, s.units,
       s.forecast_kg_ha, s.low_kg_ha, s.high_kg_ha, s.trend_kg_ha, s.mean5_kg_ha, s.observed_kg_ha,
       s.observed_source, official.yield_kg_ha AS official_kg_ha, official.publisher AS official_publisher
FROM total_revisions r JOIN total_season s USING (total_id)
-- An agency forecasts the whole region, so it is scored only against the region's own yield.
LEFT JOIN LATERAL {{ official("r.unit_id, r.crop, r.season", "r.made_of", "s.year",
    "r.as_of - make_interval(years => r.year - s.year)") }} AS official ON s.observed_source = 'its official yield';

-- From the day it is known, a later import replaces an earlier one.
CREATE OR REPLACE VIEW planted_revision AS
SELECT * FROM planted_area p WHERE NOT EXISTS (
    SELECT FROM planted_area other
    WHERE (other.unit_id, other.crop, other.year, other.season) = (p.unit_id, p.crop, p.year, p.season)
      AND other.known_on <= p.known_on AND other.batch_id > p.batch_id
);

CREATE OR REPLACE VIEW planted_areas AS
SELECT u.key AS unit, crop, year::int, season, planted_ha, known_on, farm.key AS farm, unit_id
FROM {{ latest_known("planted_revision", "unit_id, crop, year, season") }} AS latest
JOIN unit u ON u.id = unit_id LEFT JOIN unit farm ON farm.id = u.farm_id;

COMMENT ON VIEW total_revisions IS 'Every total ever stored, including those that a later revision replaced.';
COMMENT ON VIEW total_history IS 'The latest revision of each farm''s and region''s total for each week.';
COMMENT ON VIEW current_totals IS 'Each farm''s and region''s newest total, with geometry.';
COMMENT ON VIEW total_drivers IS 'What moves each total away from its trend: its members'' drivers, weighted.';
COMMENT ON VIEW total_members IS 'The forecasts in each total, with their weights, models and validations.';
COMMENT ON VIEW total_track_record IS 'The held-out forecasts behind each total, added up for each past season.';
COMMENT ON VIEW planted_areas IS 'The latest revision of each imported planted area.';
COMMENT ON COLUMN planted_areas.planted_ha IS 'The area that was planted, in hectares.';
{% for view in ("forecast_revisions", "forecast_history", "current_forecasts") %}
COMMENT ON COLUMN {{ view }}.area_ha IS
    'Its planted area if one is imported, for a region times its usual harvested share. Else a field''s outline, or a region''s last known area.';
{% endfor %}
COMMENT ON COLUMN total_track_record.year IS 'The past season.';

DO $$
DECLARE
    entry record;
BEGIN
    FOR entry IN
        SELECT relname, attname, description
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN (VALUES
            ('total_id', 'Names one stored total.'),
            ('unit', 'The id of the farm or region, or (all), or (no farm or region).'),
            ('kind', 'farm or region.'),
            ('made_of', 'field or region: the kind of its members. A place can have a total of each.'),
            ('production_t', 'The forecast times production_area_ha. Empty if under half of its own area is forecast.'),
            ('production_low_t', 'The low end of the 80% interval. It takes the area as certain.'),
            ('production_high_t', 'The high end of the 80% interval. It takes the area as certain.'),
            ('production_area_ha', 'Its own area where that is known, and otherwise its members''.'),
            ('covers', 'In words, which units and how much of the area it covers.'),
            ('units', 'How many members it has.'),
            ('growing_units', 'How many units under it grow the crop, with or without a forecast.'),
            ('area_ha', 'The area of its members, or of this member.'),
            ('area_source', 'Where its members'' areas come from.'),
            ('forecast_t', 'The production of its members alone.'),
            ('parent_area_ha', 'Its own area under the crop.'),
            ('parent_area_source', 'Where its own area comes from.'),
            ('covered_share', 'The share of its own area that its members make up.'),
            ('validation_seasons', 'How many past seasons its track record has.'),
            ('rmse_kg_ha', 'The root mean square error of this total in those seasons.'),
            ('trend_rmse_kg_ha', 'The error of the trend alone, to compare with.'),
            ('mean5_rmse_kg_ha', 'The error of the five-year mean, to compare with.'),
            ('coverage', 'The share of those seasons inside the 80% interval.'),
            ('mean5_kg_ha', 'The mean of the five harvests before.'),
            ('observed_kg_ha', 'The yield that followed.'),
            ('observed_source', 'What it is scored against: its official yield, or its members'' harvests.'),
            ('previous_total_id', 'The total of the week before, from which change_kg_ha counts.'),
            ('held_on', 'Fields that were retired by this day are left out.'),
            ('total_issue_id', 'Names the totals that were stored together.'),
            ('official_kg_ha', 'The newest forecast of an agency such as USDA by that day, for the whole region.'),
            ('official_publisher', 'That agency.'),
            ('official_published_on', 'The day of its report.'),
            ('member', 'The id of a field or region in the total.'),
            ('weight', 'Its share of the total. The weights add up to 1.')
        ) AS described (name, description) ON name = attname
        WHERE relkind = 'v' AND relnamespace = current_schema()::regnamespace
          AND (relname LIKE 'total\_%' OR relname = 'current_totals')
    LOOP
        EXECUTE format('COMMENT ON COLUMN %I.%I IS %L', entry.relname, entry.attname, entry.description);
    END LOOP;
END
$$;

COMMENT ON VIEW standing_issue IS 'Internal: the latest issue of forecasts for each group and week.';
COMMENT ON VIEW forecast_revisions IS 'Every forecast ever stored, including those that a later revision replaced.';
COMMENT ON VIEW forecast_history IS 'The latest revision of each unit''s forecast for each week.';
COMMENT ON VIEW current_forecasts IS 'Each unit''s newest forecast, with geometry.';
COMMENT ON VIEW forecast_drivers IS 'What moves each forecast away from its trend. The effects add up to the gap.';
COMMENT ON VIEW forecast_driver_details IS 'The parts of each driver of a forecast: its features'' SHAP values.';
COMMENT ON VIEW forecast_lineage IS 'Each forecast with its model, validation scores and inputs.';
COMMENT ON VIEW model_skill IS 'Each validation run, and the model that it scored.';
COMMENT ON VIEW unit_observations IS 'The latest revision of each observation of each unit.';

-- A column means the same in every view, so each is described once. A view may give its own comment first.
DO $$
DECLARE
    entry record;
BEGIN
    FOR entry IN
        SELECT relname, attname, description
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN (VALUES
            ('forecast_id', 'Names one stored forecast; `yieldops reproduce` takes it.'),
            ('unit', 'The id of the field or region.'),
            ('name', 'Its name, if it has one.'),
            ('kind', 'field or region.'),
            ('parent', 'The farm or region that it belongs to.'),
            ('farm', 'The farm whose field it is.'),
            ('crop', 'The crop.'),
            ('season', 'The season''s name; empty where a year has one season.'),
            ('year', 'The harvest year.'),
            ('checkpoint', 'The ISO week of as_of.'),
            ('as_of', 'Only what was known on this day went in.'),
            ('forecast_kg_ha', 'The forecast yield.'),
            ('low_kg_ha', 'The low end of the 80% interval.'),
            ('high_kg_ha', 'The high end of the 80% interval.'),
            ('trend_kg_ha', 'What the unit would yield in a normal year: a region''s trend, or a field''s normal yield.'),
            ('forecast_bu_ac', 'The forecast in bushels per acre, for crops that have a bushel.'),
            ('low_bu_ac', 'The low end of the 80% interval, in bushels per acre.'),
            ('high_bu_ac', 'The high end of the 80% interval, in bushels per acre.'),
            ('trend_bu_ac', 'The trend in bushels per acre.'),
            ('vs_trend_pct', 'The forecast against its trend, in percent.'),
            ('p_below_trend', 'The probability of ending below trend.'),
            ('p_shortfall', 'The probability of ending at least 10% below trend.'),
            ('change_kg_ha', 'The change since the forecast before it: last week''s, or the last checkpoint''s.'),
            ('area_ha', 'A field''s outline, or the area of the crop last harvested in a region.'),
            ('production_t', 'The forecast times the area, in tonnes.'),
            ('confidence', 'early, firm, confirming, or final once the harvest is known.'),
            ('basis', 'What weighs most. Fields: physics (the growth model), regional (official yields), model (your harvests) or baseline (nothing of the season is measured). Regions: model, baseline (earlier harvests alone) or transfer (from other regions). At the end: harvested or abandoned.'),
            ('validation', 'validated, unvalidated, not validated on fields, or reported where it is no longer a forecast.'),
            ('caveats', 'What lowers the confidence.'),
            ('crop_source', 'given, implied by a yield or feature, crop map, or assumed.'),
            ('stage', 'The stage that the unit''s degree days have reached.'),
            ('quantiles_kg_ha', 'The 2.5, 5, 10, 25, 50, 75, 90, 95 and 97.5% quantiles.'),
            ('newest_input_on', 'The date of the newest input.'),
            ('issued_at', 'When the forecast was computed.'),
            ('live', 'True if it was issued in its own week; false if replayed or caught up.'),
            ('simulated', 'True if the inputs were simulated.'),
            ('unit_id', 'Internal: the unit''s row.'),
            ('issue_id', 'Internal: shared by the forecasts of one group and week that were stored together.'),
            ('geometry', 'The unit''s outline or point, in WGS 84.'),
            ('dry_finish_kg_ha', 'Fields: the mean yield if the season ends as the driest third of past years did. It needs three years of weather.'),
            ('normal_finish_kg_ha', 'Fields: the mean yield if the season ends as the middle third of past years did.'),
            ('wet_finish_kg_ha', 'Fields: the mean yield if the season ends as the wettest third of past years did.'),
            ('dry_finish_bu_ac', 'The dry finish in bushels per acre.'),
            ('normal_finish_bu_ac', 'The normal finish in bushels per acre.'),
            ('wet_finish_bu_ac', 'The wet finish in bushels per acre.'),
            ('weather_share', 'Fields: the share of the interval''s variance that is due to the weather still to come.'),
            ('water_stress_since', 'Fields: the day on which lack of soil water began to cost growth.'),
            ('rests_on', 'Fields: the evidence behind the forecast.'),
            ('narrowed_by', 'Fields: what would narrow the interval most.'),
            ('driver', 'The reason, in plain words.'),
            ('cause', 'The driver without any date, to group by.'),
            ('feature', 'An input of the model that counts towards the driver.'),
            ('effect_kg_ha', 'Its share of the forecast minus the trend.'),
            ('effect_bu_ac', 'Its share in bushels per acre.'),
            ('model_id', 'The stored model.'),
            ('calendar', 'The crop, its season and the area of its calendar.'),
            ('learner', 'The kind of model.'),
            ('trained_at', 'When the model was trained.'),
            ('validation_run_id', 'The validation run.'),
            ('lens', 'How rows were held out. forward scores each season from earlier ones only.'),
            ('validation_seasons', 'How many seasons were scored.'),
            ('rmse_kg_ha', 'The root mean square error on held-out harvests.'),
            ('mae_kg_ha', 'The mean absolute error on held-out harvests.'),
            ('bias_kg_ha', 'The mean of forecast minus harvest.'),
            ('r2', 'The share of the variance of held-out harvests that was explained.'),
            ('coverage', 'The share of held-out harvests inside their 80% interval.'),
            ('alert_precision', 'The share of yield alerts that were right.'),
            ('alert_recall', 'The share of shortfalls that got an alert.'),
            ('scores', 'The whole scorecard, with baselines and seasons.'),
            ('recorded_at', 'When the row was stored.'),
            ('features', 'The snapshot: every number that the model was given.'),
            ('scenes', 'The satellite products behind it.'),
            ('weather_cell', 'The grid cell whose weather was used.'),
            ('earlier_yields_kg_ha', 'The unit''s own harvests that were known, by year.'),
            ('sources', 'The files and services whose rows had been stored and were known by as_of.'),
            ('last_batch_id', 'Inputs count if their batch_id is at most this and they were known on as_of.'),
            ('training_batch_id', 'The same limit for the yields and inputs that the model learned from.'),
            ('boundary_id', 'The revision of the outline that was read.'),
            ('run_id', 'The run that issued it.'),
            ('code_version', 'The release of YieldOps and a hash of its source.'),
            ('config', 'The settings that shape a forecast, without addresses or keys.'),
            ('libraries', 'The versions of Python and the numerical libraries.'),
            ('date', 'The day that was seen.'),
            ('known_on', 'The day on which a live system could have had it.'),
            ('sensor', 'The instrument, or imported.'),
            ('clear_fraction', 'The share of the unit''s pixels free of cloud, shadow and snow.'),
            ('pixels', 'How many pixels the unit has.'),
            ('note', 'Why a value is missing or weaker.'),
            ('ndvi', 'Mean normalised difference vegetation index.'),
            ('evi', 'Mean enhanced vegetation index.'),
            ('ndre', 'Mean normalised difference red-edge index.'),
            ('ndmi', 'Mean normalised difference moisture index.'),
            ('series', 'Every band, index and spread, by name.')
        ) AS described (name, description) ON name = attname
        WHERE relkind = 'v' AND relnamespace = current_schema()::regnamespace
          AND col_description(attrelid, attnum) IS NULL
    LOOP
        EXECUTE format('COMMENT ON COLUMN %I.%I IS %L', entry.relname, entry.attname, entry.description);
    END LOOP;
END
$$;

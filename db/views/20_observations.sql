CREATE OR REPLACE VIEW unit_observations AS
SELECT
    u.key AS unit, o.date, o.known_on, o.sensor, o.clear_fraction, o.pixels, o.note,
    o.numbers[array_position(l.names, 'ndvi')] AS ndvi,
    o.numbers[array_position(l.names, 'evi')] AS evi,
    o.numbers[array_position(l.names, 'ndre')] AS ndre,
    o.numbers[array_position(l.names, 'ndmi')] AS ndmi,
    (
        SELECT jsonb_object_agg(member.name, member.value)
        FROM unnest(l.names, o.numbers) AS member (name, value) WHERE member.value IS NOT NULL
    ) AS series,
    ARRAY(
        SELECT scene.key FROM batch JOIN scene ON scene.id = ANY(batch.scene_ids)
        WHERE batch.id = o.batch_id ORDER BY 1
    ) AS scenes
FROM observation o
JOIN unit u ON u.id = o.unit_id AND (o.boundary_id IS NULL OR o.boundary_id = u.boundary_id)
JOIN layout l ON l.id = o.layout_id
WHERE NOT EXISTS (
    SELECT FROM observation revision
    WHERE (revision.unit_id, revision.date, revision.sensor) = (o.unit_id, o.date, o.sensor)
      AND revision.boundary_id IS NOT DISTINCT FROM o.boundary_id
      AND (revision.known_on, revision.batch_id) > (o.known_on, o.batch_id)
);

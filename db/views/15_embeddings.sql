CREATE OR REPLACE VIEW forecast_embeddings AS
SELECT f.id AS forecast_id, u.key AS unit, f.as_of, e.encoder, e.scene_keys AS scenes, e.numbers AS embedding
FROM forecast f
JOIN every_unit u ON u.id = f.unit_id
JOIN snapshot s ON s.id = f.id AND s.year = f.year
JOIN layout l ON l.id = s.layout_id
JOIN embedding e ON e.id = s.numbers[array_position(l.names, 'embedding_id')]::int;

COMMENT ON VIEW forecast_embeddings IS 'The embedding behind each forecast whose model read one.';
COMMENT ON COLUMN forecast_embeddings.encoder IS 'Its name and, if it has weights, the start of their SHA-256.';
COMMENT ON COLUMN forecast_embeddings.scenes IS 'The satellite products in the composite.';
COMMENT ON COLUMN forecast_embeddings.embedding IS 'What the encoder gave, before the model reduced it.';

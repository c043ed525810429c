-- A proposal lapses once its field has a crop, and a contradiction once the label has changed.
CREATE OR REPLACE VIEW crop_proposals AS
SELECT p.unit_id, u.key AS unit, p.crop, review.year, p.season, p.probability, p.contradicts,
       review.known_on, review.source
FROM (SELECT DISTINCT ON (year) * FROM crop_review ORDER BY year, known_on DESC, id DESC) AS review
JOIN crop_proposal p ON p.crop_review_id = review.id
JOIN unit u ON u.id = p.unit_id
WHERE p.contradicts IS NOT DISTINCT FROM (
    SELECT string_agg(DISTINCT crop COLLATE "C", ' and ' ORDER BY crop COLLATE "C") FROM recorded_crop r
    WHERE r.unit_id = p.unit_id AND r.year = review.year
) AND NOT EXISTS (
    SELECT FROM crop_refusal r JOIN change ON change.id = r.change_id
    WHERE (r.unit_id, r.crop, r.year, r.season) = (p.unit_id, p.crop, review.year, p.season)
      AND change.undone_at IS NULL
);

COMMENT ON VIEW crop_proposals IS 'Crops that curves suggest: for fields with none on record, and against labels.';
COMMENT ON COLUMN crop_proposals.probability IS 'That the field grew this crop in this harvest year.';
COMMENT ON COLUMN crop_proposals.contradicts IS 'The recorded crop that the curve does not look like. It still counts.';
COMMENT ON COLUMN crop_proposals.known_on IS 'Nothing known after this day was used.';
COMMENT ON COLUMN crop_proposals.source IS 'What the proposal was learned from.';

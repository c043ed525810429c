CREATE OR REPLACE VIEW units AS
SELECT u.key AS unit, u.name, u.kind, parent.key AS parent, b.area_ha, b.latitude, b.longitude,
       u.id AS unit_id, b.geometry
FROM unit u
LEFT JOIN unit parent ON parent.id = u.parent_id
LEFT JOIN boundary b ON b.id = u.boundary_id;

COMMENT ON VIEW units IS 'Every field, farm and region, with geometry where it has any.';
COMMENT ON COLUMN units.area_ha IS 'The area of its outline, in hectares.';
COMMENT ON COLUMN units.latitude IS 'Its centre.';
COMMENT ON COLUMN units.longitude IS 'Its centre.';

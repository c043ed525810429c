"""The outlines that a change has drawn, for its preview."""

from collections.abc import Sequence

import pandas as pd

from db.engine.connection import Connection
from db.engine.copy import read_frame

# The largest come first, and each is simplified to about a 200th of its own width.
_OUTLINES = """
    WITH touched AS (
        SELECT boundary_id, id, 'new' AS role FROM unit WHERE change_id = :number
        UNION ALL
        SELECT u.boundary_id, id,
               CASE WHEN u.retired_on IS NOT NULL AND e.retired_on IS NULL THEN 'retired' ELSE 'changed' END
        FROM unit u JOIN unit_edit e USING (id)
        WHERE edited_by = :number AND u.change_id IS DISTINCT FROM :number
        UNION ALL
        SELECT e.boundary_id, id, 'retired' FROM unit u JOIN unit_edit e USING (id)
        WHERE edited_by = :number AND u.change_id IS DISTINCT FROM :number
          AND u.boundary_id <> e.boundary_id
        UNION ALL
        SELECT boundary_id, id, 'stored' FROM unit
        WHERE key = ANY(:keys) AND change_id IS DISTINCT FROM :number
    ), drawn AS (
        SELECT touched.id, role, geometry FROM touched JOIN boundary b ON b.id = boundary_id
        ORDER BY area_ha DESC NULLS LAST, b.id LIMIT :most
    ), around AS (
        SELECT u.id, 'stored' AS role, geometry FROM boundary b JOIN unit u ON u.boundary_id = b.id
        WHERE geometry && (SELECT ST_Expand(ST_Extent(geometry), 0.003) FROM drawn)
          AND kind = 'field' AND retired_on IS NULL AND u.id NOT IN (SELECT id FROM touched)
        LIMIT :most
    )
    SELECT coalesce(name, key) AS name, role, encode(ST_AsBinary(ST_SimplifyPreserveTopology(
               geometry, (ST_XMax(geometry) - ST_XMin(geometry)) / 200)), 'hex') AS shape
    FROM (TABLE drawn UNION ALL TABLE around) AS shown JOIN unit USING (id)
    """


def changed_outlines(connection: Connection, number: int, keys: Sequence[str], most: int) -> pd.DataFrame:
    """`name`, `shape` as hex WKB, and `role`: new, changed, retired, or stored for `keys` and neighbours."""
    return read_frame(connection, _OUTLINES, number=number, keys=list(keys) or [""], most=most)

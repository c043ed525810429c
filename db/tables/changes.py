"""Imports and edits, and what is needed to take one back."""

from geoalchemy2 import Geometry
from sqlalchemy import ARRAY, Boolean, Column, DateTime, Index, Integer, Table, Text, text

from db.engine.connection import FARMS
from db.tables.base import link, metadata, now, optional, required
from db.tables.inputs import feature, harvest_yield, observation, planted_area, scene, weather
from db.tables.official import official_forecast
from db.tables.units import event, season, unit

change = Table(
    "change",
    metadata,
    required("id", Integer, primary_key=True, autoincrement=False),
    now("made_at"),
    optional("made_by", Text),
    required("action", Text),
    required("summary", Text, server_default=""),
    # Whether it replaced or edited anything, as against only adding.
    required("corrects", Boolean, server_default="false"),
    # Why it cannot be undone, if it cannot.
    optional("why_final", Text),
    optional("undone_at", DateTime(timezone=True)),
    optional("undone_by", Text),
    # The farms that its author was limited to. An account that has them all may see it and undo it.
    optional("farm_ids", ARRAY(Integer), server_default=text(FARMS)),
)

# A change would have been refused, or have stored something else, without the one that it needs.
dependency = Table(
    "dependency",
    metadata,
    link("change", primary_key=True),
    link("change", "needs_id", primary_key=True),
)


def _columns_of(table: Table) -> list[Column[object]]:
    """Without keys, defaults or indexes."""
    return [
        Column(
            column.name,
            Geometry(srid=4326, spatial_index=False) if isinstance(column.type, Geometry) else column.type,
            nullable=column.nullable,
        )
        for column in table.c
    ]


# A row as it was before a change edited it. Triggers fill both tables.
unit_edit, scene_edit = (
    Table(f"{table.name}_edit", metadata, required("edited_by", Integer, index=True), *_columns_of(table))
    for table in (unit, scene)
)

# Rows that no longer count. Only the lineage of earlier forecasts reads them.
retracted = {
    table.name: Table(
        f"retracted_{table.name}",
        metadata,
        now("retracted_at"),
        # The change that replaced the row. An undo leaves this empty.
        optional("retracted_by", Integer),
        *_columns_of(table),
    )
    for table in (
        unit,
        season,
        event,
        harvest_yield,
        planted_area,
        feature,
        observation,
        weather,
        scene,
        official_forecast,
    )
}
Index("unit_edit_id", unit_edit.c.id)
for name, column in {"unit": "id", "yield": "unit_id", "observation": "unit_id"}.items():
    Index(f"retracted_{name}_{column}", retracted[name].c[column])

"""`yieldops map predict`: a field's 10 m map as files."""

import re
from pathlib import Path
from typing import NamedTuple

from db.services.mapper import StoredMap
from yieldops.config.settings import Config
from yieldops.maps.output.pictures import draw_map
from yieldops.maps.output.products import write_cog, write_geojson, write_kml
from yieldops.season.crops import crop_label
from yieldops.season.quantities import YieldUnit


class MapFiles(NamedTuple):
    title: str
    caption: list[str]
    paths: list[Path]
    """The GeoTIFF, the picture, and the weak zones as GeoJSON and KML."""


def write_map_files(stored: StoredMap, config: Config, out: Path) -> MapFiles:
    """`out` is a folder, or the name of the GeoTIFF."""
    field, field_map = stored.field, stored.field_map
    name = re.sub(r"[^\w-]+", "_", field.unit)[:80]
    is_file = out.suffix.lower() in (".tif", ".tiff")
    raster = out if is_file else out / f"{name}-{stored.lineage['as_of']}-{field_map.kind}.tif"
    shown = config.yield_unit(field.crop)
    season = f"{crop_label(field.crop) or 'unknown crop'} {field.year}"
    title = f"{'SIMULATED. ' * config.simulated}{field.unit}, {season}: {field_map.label}"
    caption = _caption(stored, shown)
    lineage = stored.lineage | {"simulated": config.simulated or None}
    picture, geojson, kml = (
        raster.with_name(raster.stem + end) for end in (".png", "-zones.geojson", "-zones.kml")
    )
    raster.parent.mkdir(parents=True, exist_ok=True)
    write_cog(field_map, lineage, raster)
    draw_map(field_map, title, "\n".join(caption), shown, picture)
    write_geojson(field_map, lineage, geojson)
    write_kml(field_map, field.unit, kml)
    return MapFiles(title, caption, [raster, picture, geojson, kml])


def _caption(stored: StoredMap, shown: YieldUnit) -> list[str]:
    field_map, lineage = stored.field_map, stored.lineage
    newest = field_map.observations[-1].day
    seen = f"Map {lineage['map_id']} as of {lineage['as_of']}; newest view used: {newest}."
    if stored.model is None:
        return [seen, f"This is not a yield: {stored.why_no_yield}."]
    level = (
        f"scaled to forecast {lineage['forecast_id']}"
        if field_map.scale
        else "unscaled, as the field has no forecast"
    )
    skill = stored.model.skill
    return [
        seen,
        f"Mean {shown.text(float(field_map.values.mean()))}, {level}.",
        f"On fields left out while tuning, model {lineage['map_model_id']} has an RMSE of "
        f"{shown.text(skill['rmse_kg_ha'])} a cell, and R² {skill['r2_within_fields']:.2f} within fields.",
    ]

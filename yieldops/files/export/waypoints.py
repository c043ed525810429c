"""Named points as KML or GPX, for a phone's map or a GPS receiver."""

import html
import io

import geopandas as gpd
import pandas as pd
import pyogrio

from yieldops.files.export.writers import CONTROL_CHARACTERS

WAYPOINT_FORMATS = {".kml": "application/vnd.google-earth.kml+xml", ".gpx": "application/gpx+xml"}
"""By ending, the media type."""


def waypoints(points: pd.DataFrame, suffix: str, title: str) -> bytes:
    """The file for a table of `name`, `description`, `latitude` and `longitude`."""
    texts = points[["name", "description"]].astype("str").replace(CONTROL_CHARACTERS, " ", regex=True)
    if suffix == ".kml":  # Its viewers show a description as HTML.
        texts["description"] = texts["description"].map(html.escape).astype("str")
    else:
        texts, title = texts.rename(columns={"description": "desc"}), "waypoints"
    places = gpd.points_from_xy(points["longitude"], points["latitude"], crs=4326)
    content = io.BytesIO()
    pyogrio.write_dataframe(
        gpd.GeoDataFrame(texts, geometry=places), content, title, suffix[1:].upper(), geometry_type="Point"
    )
    return content.getvalue()

"""Inputs for tests: small made-up ones, and the real tables beside the checkout."""

import numpy as np
import pandas as pd

from tests.shared_data import shared
from yieldops.season.calendars import CALENDARS
from yieldops.season.crops import CROPS
from yieldops.season.inputs import Inputs


def calendar(crop, area):
    return next(each for each in CALENDARS if (each.crop, each.area) == (crop, area))


def _table(table, **columns):
    """The table with these columns, empty where it lacks them."""
    table = pd.DataFrame() if table is None else table
    for name, kind in columns.items():
        table = table.assign(**{name: table.get(name, pd.Series(index=table.index, dtype=kind)).astype(kind)})
    return table


def make_inputs(calendar, seasons, observations=None, weather=None, features=None, units=None, crop=None):
    """Inputs from whichever tables and columns a test cares about."""
    day = "datetime64[s]"
    names = pd.Index(sorted(seasons["unit"].unique()), name="unit", dtype="str")
    defaults = {"name": names, "kind": "field", "parent": None, "latitude": 42.0, "longitude": -93.0}
    table = pd.DataFrame({**defaults, "area_ha": 20.0, "cell": "here"}, index=names)
    observations = _table(observations, unit="str", date=day, known_on=day, sensor="str")
    return Inputs(
        crop=crop or CROPS[calendar.crop],
        calendar=calendar,
        units=table if units is None else table.assign(**units.reindex(names)),
        seasons=_table(seasons, unit="str", year=int, sown_on=day, harvested_on=day),
        yields=_table(None, unit="str", year=int, known_on=day, yield_kg_ha=float, harvested_ha=float),
        observations=_table(observations, clear_fraction=float, pixels=float).fillna(
            {"sensor": "imported", "known_on": observations["date"]}
        ),
        weather=_table(weather, cell="str", date=day, known_on=day),
        features=_table(features, unit="str", year=int, known_on=day),
    )


def steady_weather(first, last, **values):
    """The same weather every day, known the same day."""
    days = pd.date_range(first, last)
    usual = {"tmax_c": 26.0, "tmin_c": 14.0, "precip_mm": 3.0}
    return pd.DataFrame({"cell": "here", "date": days, "known_on": days, **usual, **values})


def crop_curve(days_since_sowing, peak=0.88):
    """NDVI of a summer crop: bare, closing at about 60 days, ripe at about 150."""
    age = np.asarray(days_since_sowing, float)
    return 0.17 + (peak - 0.17) / (1 + np.exp((43 - age) / 8)) / (1 + np.exp((age - 138) / 8))


def regional_inputs(name, calendar):
    """One of the real regional data sets."""
    folder = shared(f"data/{name}")
    tables = {
        kind: pd.read_csv(folder / f"{kind}.csv", dtype={"unit": str})
        for kind in ("yields", "observations", "features")
        if (folder / f"{kind}.csv").exists()
    }
    features = tables["features"].drop(columns="crop") if "features" in tables else None
    units = pd.read_csv(folder / "units.csv", dtype={"unit": str}, index_col="unit")
    units = units.reindex(columns=["latitude", "longitude"]).assign(kind="region")
    seasons = tables["yields"][["unit", "year"]]
    return make_inputs(calendar, seasons, tables.get("observations"), None, features, units)

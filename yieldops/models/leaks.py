"""An imported feature that is the answer in disguise stops training."""

import numpy as np
import pandas as pd

from yieldops.errors import LeakError
from yieldops.models.history import known_yields
from yieldops.models.outliers import flag_outliers
from yieldops.models.places import evenly
from yieldops.season.labels import is_imported
from yieldops.season.panel import Panel

GIVES_AWAY = 0.985
"""A correlation between year-to-year changes that no measurement of a growing crop reaches."""
NAMED_PRODUCTION = 0.5
"""Production is yield times an area that may be unknown here, so its name is taken as evidence too."""
LEAST_CHANGES = 12
MOST_UNITS = 2000


def refuse_leaks(panel: Panel) -> None:
    """Raise if a feature tracks the harvests all but exactly: alone, per hectare, or over another."""
    names = [name for name in panel.features if is_imported(name)]
    if not names:
        return
    known = known_yields(panel, panel.year)
    units = np.sort(known["unit"].unique())
    known = known[~flag_outliers(known) & known["unit"].isin(units[evenly(len(units), MOST_UNITS)])]
    known = known.set_index(["unit", "year"]).sort_index()
    features, harvests = panel.features[names].reindex(known.index).astype(float), known["yield_kg_ha"]

    plain = _correlation(_changes(features), _changes(harvests))
    logs, log_harvests = _changes(_log(features)), _changes(_log(harvests))
    tests = [
        (
            "",
            plain.abs(),
            np.where(plain.index.str.contains("production", case=False), NAMED_PRODUCTION, GIVES_AWAY),
        ),
        ("", _correlation(logs, log_harvests).abs(), GIVES_AWAY),
    ]
    areas = {"the harvested area": _changes(_log(known["harvested_ha"].astype(float)))} | {
        repr(name): logs[name] for name in names
    }
    tests += [
        (f", divided by {name},", _correlation(logs.sub(area, axis=0), log_harvests), GIVES_AWAY)
        for name, area in areas.items()
    ]
    for how, correlation, limit in tests:
        if (leaking := correlation[correlation >= limit]).size:
            raise LeakError(
                f"the imported feature {leaking.idxmax()!r}{how} gives away the yield it is meant to "
                f"forecast (their changes from year to year correlate at {leaking.max():.3f}). Import the "
                "features again without it, or with the day on which it really becomes known"
            )


def _log(values: pd.DataFrame | pd.Series) -> pd.DataFrame:
    return np.log(values.where(values > 0))


def _changes(values: pd.DataFrame | pd.Series) -> pd.DataFrame:
    return values.groupby(level="unit").diff()


def _correlation(features: pd.DataFrame, harvests: pd.Series) -> pd.Series:
    """Of each column with the harvests, about zero; 0 for a column with too few rows."""
    x, y = features.to_numpy(), harvests.to_numpy()[:, None]
    both = np.isfinite(x) & np.isfinite(y)
    x, y = np.where(both, x, 0), np.where(both, y, 0)
    count = both.sum(axis=0)
    x, y = (both * (each - each.sum(axis=0) / count.clip(1)) for each in (x, y))
    correlation = (x * y).sum(axis=0) / (np.sqrt((x**2).sum(axis=0) * (y**2).sum(axis=0)) + 1e-300)
    return pd.Series(np.where(count >= LEAST_CHANGES, correlation, 0), index=features.columns)

"""What a field's forecast rests on, what it lacks and what would narrow it most, in words."""

import numpy as np
import pandas as pd

from yieldops.common.plurals import count
from yieldops.models.fields.fit import EARLY_HARVESTS, REGION_SEASON, FieldFit

LACKING_SHARE = 0.3
"""An input counts as lacking from this value of the snapshot's `lacks_images` or `lacks_weather`."""
UNFAMILIAR_SD = 0.05
UNFILLED_BELOW = 0.8

Caveats = dict[str, np.ndarray]


def basis_of(snapshot: pd.DataFrame) -> np.ndarray:
    """What weighs most: `model` (harvests), `regional` or `physics`; `baseline` if nothing is seen."""
    is_measured = (
        snapshot[["has_canopy", "has_weather", "has_features", REGION_SEASON, EARLY_HARVESTS]] != 0
    ).any(axis=1)
    cases = {
        "baseline": ~is_measured,
        "model": snapshot["harvest_weight"] >= 0.5,
        "regional": snapshot["region_level"].notna(),
    }
    return np.select(list(cases.values()), list(cases), "physics")


def has_evidence(snapshot: pd.DataFrame, fit: FieldFit) -> pd.Series:
    """Which fields have anything but the textbook to go on: a canopy, a region or the user's harvests."""
    return (snapshot["has_neighbours"] > 0) | snapshot["region_level"].notna() | (fit.reference is not None)


def caveats_of(
    snapshot: pd.DataFrame, fit: FieldFit, *, validated: bool, is_generic: bool
) -> tuple[Caveats, Caveats]:
    """The minor and the severe caveats, each with the rows that it applies to."""
    is_seen = pd.Series(basis_of(snapshot) != "baseline", snapshot.index)
    is_first = snapshot["region_level"].isna() & (fit.harvests == 0)
    minor = {
        "too few past seasons with harvests and inputs to test the model, so the range is an assumption": (
            (is_seen | (fit.harvests == 0)) & (not validated)
        ),
        "no earlier season of this crop has been observed, so its normal is a guess": (
            is_first & (snapshot["has_earlier_season"] == 0)
        ),
        "it has no weather, unlike earlier seasons": is_seen & (snapshot["lacks_weather"] >= LACKING_SHARE),
        "conditions lie outside those the model learned from": (
            (snapshot["variance.unfamiliar"] >= UNFAMILIAR_SD**2) & (fit.harvests > 0)
        ),
        "the canopy faded before the grain had filled, so it may yield far less": (
            (snapshot["grain_filled"] < UNFILLED_BELOW) & (snapshot["has_canopy"] > 0)
        ),
        "its sowing date is ignored, as it does not fit the calendar or the imagery": snapshot[
            "ignores_sown_on"
        ]
        > 0,
        "its harvest date is ignored, as it does not fit the sowing or the imagery": snapshot[
            "ignores_harvested_on"
        ]
        > 0,
    }
    severe = {
        "nothing of this season has been measured here": ~is_seen,
        "much less of this season has been imaged than of earlier ones": (
            is_seen & (snapshot["lacks_images"] >= LACKING_SHARE)
        ),
        "the crop lacks growth parameters, so this is the yield of a generic grain": (
            snapshot["region_level"].isna() & (is_generic and fit.reference is None)
        ),
    }
    return _as_arrays(minor), _as_arrays(severe)


def _as_arrays(caveats: dict[str, pd.Series]) -> Caveats:
    return {text: applies.to_numpy() for text, applies in caveats.items()}


def rests_on(snapshot: pd.DataFrame, fit: FieldFit) -> list[str]:
    sources = {
        "this season's imagery": snapshot["has_canopy"] > 0,
        "estimates from radar": snapshot["has_radar"] > 0,
        "weather": snapshot["has_weather"] > 0,
        "imported features": snapshot["has_imported"] > 0,
        "earlier seasons' imagery": snapshot["normal_seasons"] > 0,
        "other fields' imagery": (snapshot[["has_canopy", "normal_seasons"]] == 0).all(axis=1)
        & (snapshot["has_neighbours"] > 0),
        "the region's official yields": snapshot["region_level"].notna(),
    }
    sources["this season's first harvests"] = snapshot[EARLY_HARVESTS] != 0
    sources[count(fit.harvests, "field harvest")] = fit.harvests > 0
    sources["no field harvests yet"] = (snapshot[EARLY_HARVESTS] == 0) & (fit.harvests == 0)
    patterns, row = np.unique(pd.DataFrame(sources).to_numpy(), axis=0, return_inverse=True)
    texts = [", ".join(np.compress(has, list(sources))) for has in patterns]
    return [texts[number] for number in row]


def narrowed_by(snapshot: pd.DataFrame) -> np.ndarray:
    """What would remove most variance."""
    is_over = snapshot["progress"] >= 1
    has_harvests = snapshot["harvest_weight"] > 0
    remedies = {
        "your harvests from an earlier season": snapshot["variance.level"] * ~has_harvests,
        "harvests from more seasons": snapshot["variance.level"] * has_harvests,
        "more harvests of this field": snapshot["variance.field"],
        "clear images of the rest of the season": snapshot["variance.canopy"] * ~is_over,
        "imagery of this season": snapshot["variance.canopy"] * is_over,
        "the rest of the season's weather": snapshot["variance.weather"],
    }
    return pd.DataFrame(remedies).idxmax(axis=1).to_numpy()

"""The crops: one declaration each. Users add others under `[crops.NAME]` in the config."""

import re
from collections.abc import Mapping

from pydantic import BaseModel, ConfigDict


class Crop(BaseModel):
    """What is true of a crop wherever it grows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    synonyms: tuple[str, ...] = ()
    base_c: float = 10.0
    cap_c: float = 30.0
    heat_c: float = 30.0
    """Daily maxima above this count as heat stress."""
    stages: dict[str, float] = {}
    """Stage name → °C-days at which it begins, ascending. The last stage is maturity."""
    overwinters: bool = False
    """Degree days of an overwintering crop count from midwinter, since dormancy resets its clock."""
    kg_ha_per_bu_ac: float | None = None
    standard_moisture_pct: float | None = None
    """Combine readings are brought to this. Without it they stay as wet as they were cut."""
    plausible_kg_ha: tuple[float, float] = (100.0, 150_000.0)
    """Where the median of a yield file has to lie."""


CROPS: dict[str, Crop] = {
    "corn": Crop(
        synonyms=("maize", "grain maize", "grain corn", "corn grain", "mais", "maiz", "körnermais"),
        stages={
            "emergence": 65,
            "eight leaves": 333,
            "silking": 667,
            "milk": 861,
            "dough": 1056,
            "dent": 1222,
            "maturity": 1390,
        },
        kg_ha_per_bu_ac=62.768,
        standard_moisture_pct=15.5,
        plausible_kg_ha=(400, 20_000),
    ),
    "soybean": Crop(
        synonyms=("soybeans", "soy", "soya", "soja", "soya beans"),
        stages={"emergence": 70, "flowering": 540, "pod set": 720, "seed fill": 880, "maturity": 1250},
        kg_ha_per_bu_ac=67.251,
        standard_moisture_pct=13,
        plausible_kg_ha=(300, 7_000),
    ),
    "winter_wheat": Crop(
        synonyms=("wheat winter", "winterweizen"),
        base_c=0,
        cap_c=35,
        overwinters=True,
        stages={"tillering": 0, "stem extension": 450, "heading": 1000, "grain fill": 1200, "maturity": 1900},
        kg_ha_per_bu_ac=67.251,
        standard_moisture_pct=13.5,
        plausible_kg_ha=(400, 14_000),
    ),
    "spring_wheat": Crop(
        synonyms=("wheat spring", "sommerweizen"),
        base_c=0,
        cap_c=35,
        stages={
            "emergence": 100,
            "tillering": 299,
            "flag leaf": 697,
            "heading": 934,
            "grain fill": 1050,
            "maturity": 1650,
        },
        kg_ha_per_bu_ac=67.251,
        standard_moisture_pct=13.5,
        plausible_kg_ha=(400, 11_000),
    ),
    "winter_barley": Crop(
        synonyms=("barley winter", "wintergerste"),
        base_c=0,
        cap_c=35,
        overwinters=True,
        stages={"tillering": 0, "stem extension": 400, "heading": 800, "grain fill": 1000, "maturity": 1600},
        kg_ha_per_bu_ac=53.8,
        standard_moisture_pct=14.5,
        plausible_kg_ha=(400, 13_000),
    ),
}


def plain_name(text: str) -> str:
    """A crop or season name as it is stored: `Winter Wheat` becomes `winter_wheat`."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def find_crop(text: str, crops: Mapping[str, Crop]) -> str | None:
    """The declared crop that a user's spelling means, if any."""
    wanted = plain_name(text)
    if wanted in crops:
        return wanted
    return next((name for name, crop in crops.items() if wanted in map(plain_name, crop.synonyms)), None)


def crop_label(crop: str, season: str = "") -> str:
    """A crop, with its named season if it has one, as people read it."""
    return (f"{crop} ({season})" if season else crop).replace("_", " ")


def how_to_choose(name: str, crops: Mapping[str, Crop]) -> str:
    """Advice for a user whose file is of this crop."""
    if name in crops:
        return f"give --crop {name}"
    return f"declare [crops.{name}] and its calendar in yieldops.toml, and name it with --crop"

"""The crops. Each is declared in crops.toml, and users add others under `[crops.NAME]` in the config."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from yieldops.common.hints import hint

BARE_NAMES = ("wheat", "barley", "canola")
"""Each stands for two crops: `winter_NAME` and `spring_NAME`."""
PRODUCTS = {"seed cotton": ("lint", 0.4), "paddy": ("milled rice", 0.67), "in shell": ("shelled", 0.7)}
"""What is harvested → what some people weigh in its place, and the usual share of the weight that this is."""
CDL_CODES = {
    "corn": 1, "cotton": 2, "rice": 3, "sorghum": 4, "soybean": 5, "sunflower": 6, "peanut": 10,
    "spring_barley": 21, "durum_wheat": 22, "spring_wheat": 23, "winter_wheat": 24, "rye": 27, "oats": 28,
    "millet": 29, "spring_canola": 31, "sugar_beet": 41, "dry_bean": 42, "potato": 43, "chickpea": 51,
    "lentil": 52, "dry_pea": 53, "triticale": 205,
}  # fmt: skip
"""The classes of USDA's Cropland Data Layer. Its barley and canola are mostly spring crops."""
_FRESH_MOISTURE_PCT = 50


class Crop(BaseModel):
    """What is true of a crop wherever it grows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sources: str = ""
    """Where the values come from."""
    synonyms: tuple[str, ...] = ()
    weighed: str = Field(default="", pattern=r"^[\w ]{0,30}$")
    """What a yield is the weight of, where that is not simply grain or seed."""
    metric_unit: Literal["t/ha", "kg/ha", "dt/ha", "q/ha", "sc/ha"] = "t/ha"
    us_unit: Literal["bu/ac", "lb/ac", "cwt/ac", "tons/ac"] = "bu/ac"
    """These two are the units in which yields are shown."""
    sack_kg: float = Field(default=60, gt=0)
    """Brazil's saca."""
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

    # The rules that find a calendar from the climate.
    sowing_c: float | None = None
    """The mean temperature at sowing: by default `base_c` + 5 in spring, or 12 in autumn."""
    needs_long_days: bool = False
    """Whether it is not sown in early spring, when short days would bring it to flower too soon."""
    season_days: tuple[Annotated[int, Field(ge=30)], Annotated[int, Field(le=350)]] = (90, 330)
    """The fewest and the most days from sowing to harvest."""

    # The growth model. The defaults are those of a generic grain crop.
    radiation_use_g_mj: float = Field(default=1.1, gt=0, le=5)
    """Dry biomass for each MJ of sunlight that the canopy intercepts."""
    harvest_index: float | None = Field(default=None, gt=0, le=1)
    """The harvested share of the biomass. Without it, yields from physics alone are very uncertain."""
    physics_error: float = Field(default=0.3, gt=0, le=1)
    """How far a farm's yields may stand from the growth model's, as a standard deviation of logarithms."""
    growth_c: tuple[float, float] = (5.0, 25.0)
    """The daily mean temperatures at which growth starts, and reaches its full rate."""
    sterility_c: tuple[float, float] = (34.0, 50.0)
    """The daily maxima at which grain set starts to suffer, and fails."""
    sensitive_stage: str | None = None
    """Heat and frost lower the harvest index within 15 days of this stage."""
    basal_crop_coefficient: float = Field(default=1.1, gt=0.15, le=1.15)
    """FAO-56's Kcb under a closed canopy."""
    root_depth_m: float = Field(default=1.2, ge=0.1, le=3)
    depletion_fraction: float = Field(default=0.5, gt=0, lt=1)
    """FAO-56's p: the share of the root zone's water that can be used before stress sets in."""
    green_ripe_days: int = Field(default=0, ge=0, le=60)
    """For a crop that is harvested while its leaves are green: how long before that it stops growing."""
    flooded: bool = False
    """Whether a field counts as irrigated unless it is said not to be."""

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for name in ("season_days", "growth_c", "sterility_c"):
            if (limits := getattr(self, name))[0] >= limits[1]:
                raise ValueError(f"{name} must be [lower, higher]")
        return self

    @property
    def is_weighed_fresh(self) -> bool:
        """Roots and tubers are not dried, so their yields are never corrected for moisture."""
        return (self.standard_moisture_pct or 0) >= _FRESH_MOISTURE_PCT

    def weight_from(self, weighed: str) -> float:
        """What to multiply a weight of `weighed`, such as "lint", by to get what this crop's yields weigh."""
        for harvested, (product, share) in PRODUCTS.items():
            shares = {harvested: 1, product: share}
            if weighed in shares and self.weighed in shares:
                return shares[self.weighed] / shares[weighed]
        return 1


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("yieldops.season").joinpath(name).read_text(encoding="utf-8"))


CROPS: dict[str, Crop] = {name: Crop(**entries) for name, entries in _read("crops.toml").items()}


def plain_name(text: str) -> str:
    """A crop or season name as it is stored: `Winter Wheat` becomes `winter_wheat`."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def find_crop(text: str, crops: Mapping[str, Crop]) -> str | None:
    """The declared crop that a user's spelling means, if any."""
    name = find_by_synonym(text, crops) or translated(text)
    return name if name in crops else None


def find_by_synonym(text: str, crops: Mapping[str, Crop]) -> str | None:
    """The crop that has this name, or has it among its own `synonyms`."""
    wanted = plain_name(text)
    if wanted in crops:
        return wanted
    return next((name for name, crop in crops.items() if wanted in map(plain_name, crop.synonyms)), None)


def translated(text: str) -> str | None:
    """The built-in crop, or the one of `BARE_NAMES`, that a name in any language of crop_names.toml means."""
    return _translations().get(_unaccented(text))


@cache
def _translations() -> dict[str, str]:
    return {
        _unaccented(spelling): name
        for name, languages in _read("crop_names.toml").items()
        for spellings in ([name], CROPS.get(name, Crop()).synonyms, *languages.values())
        for spelling in spellings
    }


@lru_cache(maxsize=4096)
def _unaccented(text: str) -> str:
    return plain_name(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def crop_label(crop: str, season: str = "") -> str:
    """A crop, with its named season if it has one, as people read it."""
    return (f"{crop} ({season})" if season else crop).replace("_", " ")


def how_to_choose(name: str, crops: Mapping[str, Crop]) -> str:
    """Advice for a user whose file is of this crop."""
    if name in crops:
        return hint(f"give --crop {name}", "crop", page=f"choose {crop_label(name)}")
    return hint(
        f"declare [crops.{name}] and its calendar in yieldops.toml, and name it with --crop",
        page=f"the installer has to add {crop_label(name)} to the settings",
    )


def undeclared_advice(name: str, crops: Mapping[str, Crop]) -> str:
    """What to do about a crop that is on record but not declared."""
    declare = hint(
        "add it under [crops] in yieldops.toml", page="the installer has to add it to the settings"
    )
    spellings = {**_translations(), **{each: each for each in crops}}
    if close := get_close_matches(_unaccented(name), spellings, 1, 0.8):
        meant = crop_label(spellings[close[0]])
        return (
            f"if it is {meant}, correct it"
            + hint(" with `yieldops import seasons FILE`", page=" on the Fields page")
            + ", or else "
            + declare
        )
    return declare

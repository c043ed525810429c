"""The home folder and its `yieldops.toml`."""

import os
import re
import tomllib
from collections import Counter
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator, model_validator

from yieldops.alerts.recipients import Recipient
from yieldops.common.declarations import Declaration, FullPath
from yieldops.common.progress import print_status
from yieldops.config.crops import merged_crops
from yieldops.config.schedule import Schedule
from yieldops.errors import InputError
from yieldops.models.learners.catalogue import learner_named
from yieldops.season.calendars import CALENDARS, Calendar, PlainName
from yieldops.season.crops import Crop, find_crop
from yieldops.season.quantities import UnitSystem, YieldUnit
from yieldops.sources.settings import (
    FluorescenceSettings,
    OfficialKey,
    OfficialSettings,
    UsdaSettings,
    WeatherSettings,
)
from yieldops.sources.stac.catalogues import Catalogue, CropMap, Elevation, Soil

CONFIG_NAME = "yieldops.toml"
_SITE = r"https?://[\w.:\[\]-]+"


class ModelChoices(Declaration):
    """The `[models]` table."""

    challenger: str | None = None
    transfer: bool = False
    weights: FullPath | None = None
    """A folder that holds encoders' weights, in place of the hub."""

    @field_validator("challenger")
    @classmethod
    def _check_learner(cls, spelling: str) -> str:
        try:
            learner_named(spelling)
        except InputError as error:
            raise ValueError(str(error)) from None
        return spelling


SERVED_AT = "YIELDOPS_SERVED_AT"
"""The variable in which `yieldops serve` tells its runs the address of its pages."""


class WebSettings(Declaration):
    """The `[web]` table."""

    url: str = Field(default_factory=lambda: os.environ.get(SERVED_AT, "http://127.0.0.1:8000"))
    """Where readers of alerts reach the map. Empty, alerts have no links."""
    basemap: Annotated[str, Field(repr=False)] = ""
    """Raster tiles to draw under the units. Their server learns where the map is looked at."""
    basemap_credit: str = ""
    pictures_mb: int = Field(default=500, ge=10, le=10**7)
    """The most disk space that cached satellite pictures take."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if url and not re.fullmatch(f"{_SITE}/?", url):
            raise ValueError("give only the scheme, host and port, such as https://yield.example.com")
        return url.removesuffix("/")

    @field_validator("basemap")
    @classmethod
    def _check_basemap(cls, tiles: str) -> str:
        if tiles and not (re.match(f"{_SITE}/", tiles) and all(f"{{{part}}}" in tiles for part in "zxy")):
            raise ValueError("give a tile address such as https://tiles.example.com/{z}/{x}/{y}.png")
        return tiles

    @property
    def basemap_origin(self) -> str:
        return "://".join(urlsplit(self.basemap)[:2]) if self.basemap else ""


class Config(Declaration):
    """The contents of `yieldops.toml`. A source that is not listed is not used."""

    units: UnitSystem = "metric"
    simulated: bool = False
    """Labels every message and page as simulated."""
    dask_scheduler: str | None = Field(default=None, pattern=r"^(tcp|tls)://[^\s@/]+:\d+$")
    imagery: tuple[Catalogue, ...] = ()
    crop_map: CropMap | None = None
    elevation: Elevation | None = None
    soil: Soil | None = None
    weather: WeatherSettings | None = None
    usda: UsdaSettings = UsdaSettings()
    official: dict[OfficialKey, OfficialSettings] = Field(default_factory=dict)
    fluorescence: FluorescenceSettings | None = None
    schedule: Schedule = Field(default_factory=Schedule)
    models: ModelChoices = ModelChoices()
    web: WebSettings = WebSettings()
    recipients: tuple[Recipient, ...] = ()
    crops: dict[PlainName, Crop] = Field(default_factory=dict)
    """The built-in crops, with the user's changes and additions."""
    calendars: tuple[Calendar, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _add_built_in_crops(cls, entries: dict[str, object]) -> dict[str, object]:
        own = entries.get("crops", {})
        return entries | {"crops": merged_crops(own)} if isinstance(own, dict) else entries

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for spelling in [entry.crop for entry in self.calendars] + [
            crop for recipient in self.recipients for crop in recipient.crops
        ]:
            if find_crop(spelling, self.crops) is None:
                raise ValueError(f"the crop {spelling} is not known; declare it under [crops.{spelling}]")
        for advice, names in {
            "two recipients are named {}; give each its own name": [entry.name for entry in self.recipients],
            "two calendars are for {}; give each its own area": [entry.key for entry in self.calendars],
        }.items():
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(advice.format(repeated[0]))
        return self

    def crop_called(self, spelling: str) -> str:
        if (crop := find_crop(spelling, self.crops)) is None:
            raise InputError(f"the crop {spelling} is not known; choose from {', '.join(self.crops)}")
        return crop

    def yield_unit(self, crop: str) -> YieldUnit:
        """The unit in which a crop's yields are shown, such as t/ha or bu/ac."""
        return YieldUnit.of(self.crops.get(crop), self.units)

    @cached_property
    def all_calendars(self) -> tuple[Calendar, ...]:
        """The user's calendars first, since the first that covers a unit applies."""
        own = [
            entry.model_copy(update={"crop": find_crop(entry.crop, self.crops)}) for entry in self.calendars
        ]
        replaced = {entry.key for entry in own}
        return (*own, *(entry for entry in CALENDARS if entry.key not in replaced))


def home_folder() -> Path:
    """Where the config and the embedded database are."""
    return Path(os.environ.get("YIELDOPS_HOME") or user_data_path("yieldops")).expanduser().resolve()


def write_config(home: Path, *, offline: bool = False) -> bool:
    """Write the commented config unless there is one, and say whether it was written."""
    # Others may enter the folder but not list it: under root, the database runs as another account.
    home.mkdir(mode=0o711, parents=True, exist_ok=True)
    path = home / CONFIG_NAME
    if path.exists():
        return False
    template = files("yieldops.config").joinpath("template.toml").read_text(encoding="utf-8")
    path.touch(mode=0o600)
    path.write_text(template.replace("#live ", "# " if offline else ""), encoding="utf-8")
    return True


def open_config(home: Path) -> Config:
    """Load a home's config, first writing the default one if there is none."""
    if write_config(home):
        print_status(f"Wrote the default settings to {home / CONFIG_NAME}")
    return load_config(home)


def load_config(home: Path) -> Config:
    path = home / CONFIG_NAME
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {detail}" for detail in _error_messages(error))) from None


def _error_messages(error: ValidationError) -> list[str]:
    messages = []
    for detail in error.errors():
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in detail["loc"])
        unknown = detail["type"] == "extra_forbidden"
        cause = "there is no such setting" if unknown else detail["msg"].removeprefix("Value error, ")
        messages.append(f"{place}: {cause}" if place else cause)
    return messages

"""The code, settings and libraries behind a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from yieldops.config import Config

_LIBRARIES = (
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "shap",
    "torch",
    "rasterio",
    "prefect",
)


@cache
def source_digest(*packages: str) -> str:
    """A short hash of the source of some subpackages, or of them all."""
    folders = [Path(__file__).parent / name for name in packages or ("",)]
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:12]


def code_version() -> str:
    return f"{version('yieldops')}+{source_digest()}"


def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def recorded_config(config: Config) -> dict[str, object]:
    """The settings that shape a forecast. Listed one by one, so that no address or key is ever among them."""
    return {
        "simulated": config.simulated,
        "imagery": [catalogue.key for catalogue in config.imagery],
        "weather": config.weather.provider if config.weather else None,
        "models": config.models.model_dump(mode="json"),
        "crops": {name: crop.model_dump(mode="json") for name, crop in config.crops.items()},
        "calendars": [calendar.model_dump(mode="json") for calendar in config.all_calendars],
    }

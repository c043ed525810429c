"""The code, settings and libraries behind a result."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from yieldops.config.settings import Config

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
_ROOT = Path(__file__).parents[2]
_PACKAGES = ("yieldops", "flows", "tasks", "db")


@cache
def source_hash(*paths: str) -> str:
    """A short hash of the code in some folders."""
    files = (file for path in paths for file in sorted((_ROOT / path).rglob("*")))
    source = b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".sql"))
    return hashlib.sha256(source).hexdigest()[:12]


@cache
def code_version() -> str:
    """The release, and a short hash of all its source."""
    return f"{version('yieldops')}+{source_hash(*_PACKAGES)}"


@cache
def library_versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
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

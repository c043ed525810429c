"""The weather provider that the config names."""

from yieldops.sources.open_meteo import OpenMeteo
from yieldops.sources.power import Power
from yieldops.sources.settings import WeatherSettings
from yieldops.sources.weather import Provider


def open_provider(settings: WeatherSettings, *, retry: bool = True) -> Provider:
    """The caller closes it."""
    if settings.folder:
        from yieldops.sources.weather_files import WeatherFiles  # xarray is slow to import.

        return WeatherFiles(settings.folder)
    return (OpenMeteo if settings.provider == "open-meteo" else Power)(settings, retry=retry)

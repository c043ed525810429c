"""A first guess at what a file holds, for a user who has not said."""

from pathlib import Path

from yieldops.errors import InputError
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.tables import TABLE_SUFFIXES
from yieldops.files.formats.vectors import open_features
from yieldops.files.harvest.headers import has_harvest_readings, is_harvest_header
from yieldops.files.harvest.opening import ag_leader_table
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.series import RANGES
from yieldops.files.parsing.vocabulary import FIGURES, NAMES, PLANTED, WEATHER, Quantity, is_known_header, key
from yieldops.files.table import Table

FEWEST_READINGS = 200
"""A combine logs more points than this in the smallest field."""


def guess_kind(path: Path, options: ReadOptions) -> tuple[str, list[str]]:
    """The kind of import, and the file's headers. A file that cannot be opened is judged by its ending."""
    try:
        opened = ag_leader_table(path, options) or open_features(
            path, options, lambda cell: is_known_header(cell) or is_harvest_header(cell)
        )
    except InputError:
        return "yields" if path.suffix.lower() in TABLE_SUFFIXES else "units", []
    table = opened.table if isinstance(opened, Layer) else opened
    dimension = opened.dimension if isinstance(opened, Layer) else -1
    return _kind_of(table, dimension), list(map(str, table.cells.columns))


def _kind_of(table: Table, dimension: int) -> str:
    headers = list(map(str, table.cells.columns))
    keys = set(map(key, headers))

    def has(name: str) -> bool:
        return not keys.isdisjoint(NAMES[name])

    def measures(*quantities: Quantity) -> bool:
        return any(quantity.split(header) for quantity in quantities for header in headers)

    is_placed = dimension >= 0 or has("latitude") or has("geometry")
    # A combine's rows share a few field names, or have none. A list of fields has an id for each row.
    ids = [header for header in headers if key(header) in NAMES["unit"] and key(header) != "id"]
    is_list = any(table.cells[header].nunique() > len(table.cells) / FEWEST_READINGS for header in ids)
    is_weather = has("date") and measures(WEATHER["tmax_c"], WEATHER["precip_mm"])
    is_long = len(table.cells) >= FEWEST_READINGS
    signs = {
        "harvest": is_placed and is_long and not is_list and not is_weather and has_harvest_readings(headers),
        "units": dimension >= 0 or has("geometry"),
        "weather": is_weather or measures(WEATHER["tmax_c"]),
        "yields": measures(FIGURES["yield"], FIGURES["production"]),
        "observations": not keys.isdisjoint(RANGES),
        "events": has("event") and has("date"),
        "planted": measures(PLANTED) and has("year") and not has("sown_on"),
        "seasons": not is_placed and not has("value") and (has("sown_on") or (has("crop") and has("year"))),
    }
    return next((kind for kind, fits in signs.items() if fits), "units" if is_placed else "yields")

"""Opens a harvest file, with any metadata file that was exported beside it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from yieldops.errors import InputError
from yieldops.files.formats.archives import check_file, unpacked
from yieldops.files.formats.delimited import decode, read_delimited
from yieldops.files.formats.layer import Layer
from yieldops.files.formats.vectors import open_features
from yieldops.files.harvest.headers import is_harvest_header
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.vocabulary import key
from yieldops.files.table import Table

DEERE_SUFFIX = "-Deere-Metadata.json"
_AG_LEADER_ROW = r'\s*"?-?\d+[.,]\d{4,}"?([,;\t]) ?"?-?\d+[.,]\d{4,}"?\1.*'
_AG_LEADER_HEADERS = (
    *("longitude", "latitude", "flow lb/s", "gps time", "seconds", "distance in", "swath in", "moisture"),
    *("header status", "pass", "serial", "field", "load", "crop"),
)


class NotAHarvest(InputError):
    """A valid file that records something else, such as boundaries or sowing."""


@dataclass(frozen=True)
class Metadata:
    """The units of measure by column, the crop and the season in a John Deere metadata file."""

    units: dict[str, str] = field(default_factory=dict)
    crop: str | None = None
    year: int | None = None


def open_harvest(path: Path, options: ReadOptions) -> tuple[Layer | Table, Metadata]:
    named = {key(header) for header in options.columns.values() if header}
    with unpacked(path) as files:
        beside = [*files.values(), path.with_name(path.stem + DEERE_SUFFIX)]
        described = [file for file in beside if file.name.endswith(DEERE_SUFFIX) and file.is_file()]
        metadata, *others = [_deere_metadata(file, path) for file in described] or [Metadata()]
        if any(other != metadata for other in others):
            raise InputError(
                f"{path}: its files differ in crop, season or units; unpack it and import the folder"
            )
        if len(files) == 1 and (table := _ag_leader_text(*files.popitem(), options)):
            return table, metadata
    return open_features(path, options, lambda cell: key(cell) in named or is_harvest_header(cell)), metadata


def ag_leader_table(path: Path, options: ReadOptions) -> Table | None:
    """The table of a plain file in Ag Leader's Advanced format; None for any other."""
    return _ag_leader_text(str(path), path, options)


def _deere_metadata(file: Path, path: Path) -> Metadata:
    check_file(file, limit=10_000_000)
    try:
        about = orjson.loads(decode(file.read_bytes())[0])
        operation = str(about.get("Operation", "Harvest"))
        units = {str(column["Name"]): str(column.get("Unit", "")) for column in about["DataAttributes"]}
        year = int(about["CropSeason"]) if about.get("CropSeason") else None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: its metadata file {file.name} is damaged") from error
    if operation != "Harvest":
        raise NotAHarvest(f"{path}: it records {operation.lower()}, not a harvest")
    return Metadata(units, str(about.get("CropToken") or "") or None, year)


def _ag_leader_text(source: str, file: Path, options: ReadOptions) -> Table | None:
    """Ag Leader's Advanced format has no header row, so it is given one."""
    first = re.match(_AG_LEADER_ROW, decode(check_file(file, source=source), options.encoding)[0])
    if first is None:
        return None
    separator = first[1]
    count = re.sub(r'"[^"]*"', "", first[0]).count(separator) + 1
    if count < len(_AG_LEADER_HEADERS):
        raise InputError(
            f"{source}: it has no header row, and {count} columns are too few for Ag Leader's Advanced "
            "format; add a row that names the columns"
        )
    headers = [*_AG_LEADER_HEADERS, *(f"column {n + 1}" for n in range(len(_AG_LEADER_HEADERS), count))]
    if count in (16, 17):
        headers[-1] = "elevation ft"
    text = f"{separator.join(headers)}\n{decode(file.read_bytes(), options.encoding)[0]}"
    table = read_delimited(text.encode(), source, is_harvest_header)
    table.cells.index -= 1
    return table

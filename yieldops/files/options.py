"""What a user can say about a file that does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from yieldops.season.crops import Crop


@dataclass(frozen=True)
class ReadOptions:
    """Each field after `today` is the command-line option of the same name."""

    crops: Mapping[str, Crop]
    today: date
    columns: Mapping[str, str] = field(default_factory=dict)
    """Plain name → the file's header. An empty header means that the file has no such column."""
    unit: str | None = None
    crop: str | None = None
    year: int | None = None
    kind: str | None = None
    parent: str | None = None
    farm: str | None = None
    yield_unit: str | None = None
    date_order: str | None = None
    """`dmy` or `mdy`."""
    decimal: str | None = None
    """`point` or `comma`."""
    encoding: str | None = None
    sheet: str | None = None
    layer: str | None = None
    crs: str | None = None
    merge_parts: bool = False
    skip_unknown: bool = False
    replace: bool = False

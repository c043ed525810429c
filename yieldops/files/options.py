"""The import options, with which a user states what a file leaves open."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fractions import Fraction

from yieldops.common.hints import Question, hint
from yieldops.errors import InputError
from yieldops.files.table import Scale
from yieldops.season.crops import Crop
from yieldops.season.quantities import KG_PER_POUND, UnitSystem, YieldUnit


@dataclass(frozen=True)
class ReadOptions:
    """Each field after `system` is the command-line option of the same name."""

    crops: Mapping[str, Crop]
    today: date
    system: UnitSystem = field(default="metric", kw_only=True)
    """The user's units, for messages."""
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
    where: Sequence[tuple[str, str]] = ()
    """Headers with the value that a row must have. Several values of one header are alternatives."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """A column's plain name or header → its scale."""
    split_year: str | None = None
    """`first` or `second`: which year of 2015-16 is that of the harvest."""

    def shown(self, crop: str) -> YieldUnit:
        """The unit in which messages give a crop's yields."""
        return YieldUnit.of(self.crops.get(crop), self.system)


def parse_scale(name: str, text: str) -> Scale:
    """`FACTOR` or `FACTOR,OFFSET`, each a decimal or a fraction."""
    try:
        scale = Scale(*(float(Fraction(part)) for part in text.split(",")))
    except (ValueError, TypeError, ArithmeticError):
        scale = None
    if scale is None or not scale.factor:  # 0,1 is a decimal comma.
        raise InputError(
            hint(f"--scale {name}={text}", Question("scale", name), page=f"{text}, for {name},")
            + " should be a factor other than 0 and perhaps an offset, with decimal points, such "
            f"as {name}=0.1, {name}=1/10000 or {name}=0.005,-0.25"
        )
    return scale


def parse_mass(weighed: str) -> float:
    """A weighed total such as 61.2t, in kg."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(t|kg|lb)s?", weighed.strip().lower())
    if found is None or float(found[1]) == 0:
        raise InputError(
            hint("--weighed", "weighed", page="the weighed total")
            + f" {weighed} should be a mass with its unit, such as 61.2t, 61200kg or 135000lb"
        )
    return float(found[1]) * {"t": 1000, "kg": 1, "lb": KG_PER_POUND}[found[2]]

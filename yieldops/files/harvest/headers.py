"""What monitors call each column, whole or cut to a shapefile's ten letters, and the units they state."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from yieldops.files.columns import Columns
from yieldops.files.layout import REPEATED
from yieldops.files.vocabulary import YIELD, Measure, key
from yieldops.quantities import KG_PER_POUND

METRIC_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
US_LENGTHS = {"ft": 0.3048, "in": 0.0254}
SPEEDS = {"ms": 1.0, "kmh": 1 / 3.6, "mph": 0.44704}


def _units(factors: Mapping[str, float], **spellings: str) -> dict[str, Measure]:
    return {
        spelling: Measure(label, factor)
        for label, factor in factors.items()
        for spelling in (label, *spellings.get(label, "").split())
    }


_LENGTHS = _units(
    METRIC_LENGTHS | US_LENGTHS,
    m="meter meters metre metres metrs",
    ft="f feet foot",
    **{"in": "inch inches"},
)
_FLOWS = _units(
    {
        "kgs": 1.0,
        "gs": 0.001,
        "kgh": 1 / 3600,
        "th": 1 / 3.6,
        "lbs": KG_PER_POUND,
        "lbh": KG_PER_POUND / 3600,
    },
    kgs="kgsec",
    th="tonneh tonnesh thr tonnehr",
    lbs="lbsec lbss lbssec",
)
_YIELDS = YIELD.measures | {"tonneha": YIELD.measures["tha"]}


@dataclass(frozen=True)
class Kind:
    """A column's spellings as patterns over `key`, best first, and the units that may follow them."""

    patterns: str
    units: Mapping[str, Measure] | None = None


KINDS = {
    "longitude": Kind(
        "(gps)?(longitude?|lon|long|lng)(dd|wgs84)? langengrad|laengengrad|lange x easting|utmx"
    ),
    "latitude": Kind("(gps)?(latitude?|lat)(dd|wgs84)? breitengrad|breite y northing|utmy"),
    "wet_yield": Kind(
        "yi?e?ldma?ssw(et)? ertr(ag)?s?massenass wetmass|wetyi?e?ld|yi?e?ldwet|nassertrag|ertragnass", _YIELDS
    ),
    "dry_mass": Kind("yi?e?ldma?ssd(ry)? ertr(ag)?s?masse(tr|trocken)? vryieldmass?", _YIELDS),
    "yield": Kind(
        "yi?e?ldvo?l(ume)?d(ry?)? vryieldvol dryyi?e?ld|yi?e?lddry|trockenertrag "
        "(grain|crop)?(yield|yld)|ertrag|rendement|rendimiento",
        _YIELDS,
    ),
    "flow": Kind(
        "cro?pflo?wm(ass)? fruchtdurchs(atz)?m (mass|grain|crop)?flo?w|durchsatz|massenfluss", _FLOWS
    ),
    "moisture": Kind(
        "(grain|harvest)?(moisture?|moist|mostr|mstr)|(korn)?feucht(e|igke|igkeit)",
        _units({"pct": 1.0}, pct="percent prcnt"),
    ),
    "distance": Kind("di?sta?nce?|dist|entfernung|strecke", _LENGTHS),
    "swath": Kind(
        "swa?th(w(i?d(th?)?)?)?|schw(ad)?breite?|(schnitt|arbeits)breite (header|cut|working)?width", _LENGTHS
    ),
    "speed": Kind("(ground|vehicle)?spe?e?d|tempo|geschwindigkeit", _units(SPEEDS, kmh="kph", mph="mp mih")),
    "duration": Kind(
        "du?ra?ti?o?n|dauer cycles?|(log(ging)?)?interval seconds", _units({"s": 1.0}, s="sec seconds")
    ),
    "elevation": Kind("eleva?t(io)?n?|elev|altitude|alt|hohe|hoehe z", _LENGTHS),
    "time": Kind("isotime timestamp|datetime|unixtime (gps|utc)?time(utc)?|zeit|uhrzeit"),
    "date": Kind("(harvest)?date|(ernte)?datum"),
    "year": Kind("(harvest|crop)?year|(ernte)?jahr"),
    "crop": Kind("product|produkt crop(name|type)?|grain(type)?|commodity|frucht(art)?|kultur"),
    # The German header is often saved with its umlauts mangled.
    "header": Kind("header(status|stat|down|pos)? area?co?u?nt|fl.{0,3}chenz.{0,3}hler"),
    "pass": Kind("pass(nu?m(ber)?|no|id)?|durchg(ang)?s?(nr)?"),
    "section": Kind("section(id)?"),
    "machine": Kind("machine(id)?|serial(number|no)?|combine|maschine"),
    "load": Kind("dataset|datensatz"),
    "record": Kind("obj(ect)?id|record"),
}

_ANY_KIND = re.compile(
    "|".join(f"({kind.patterns.replace(' ', '|')})({'|'.join(kind.units or ())})?" for kind in KINDS.values())
)


def _match(name: str, header: str) -> tuple[int, Measure | None] | None:
    """The rank of the spelling that a header has, and the unit in it."""
    kind, text = KINDS[name], key(header.removesuffix(REPEATED))
    for rank, pattern in enumerate(kind.patterns.split()):
        if found := re.fullmatch(f"(?:{pattern})(?P<unit>{'|'.join(kind.units or ())})?", text):
            return rank, (kind.units or {}).get(found["unit"])
    return None


def is_harvest_header(cell: str) -> bool:
    return bool(_ANY_KIND.fullmatch(key(cell)))


@dataclass(frozen=True)
class Found:
    header: str
    measure: Measure | None


class HarvestColumns:
    """A harvest table's columns under the names in `KINDS`."""

    def __init__(self, columns: Columns, stated_units: Mapping[str, str]) -> None:
        self.columns, self.table, self.options = columns, columns.table, columns.options
        stated = {key(header): unit for header, unit in {**self.table.stated_units, **stated_units}.items()}
        self.found: dict[str, Found] = {}
        for name, kind in KINDS.items():
            if found := self._find(name):
                # Deere writes bu/ac as bu1ac-1.
                below = key(stated.get(key(found.header), "")).replace("1", "")
                self.found[name] = Found(found.header, found.measure or (kind.units or {}).get(below))
        columns.finish()

    def _find(self, name: str) -> Found | None:
        for given in list(self.columns.named):
            if named := _match(name, given):
                header = self.columns.named.pop(given)
                own = _match(name, header) if header else None
                return Found(header, named[1] or (own[1] if own else None)) if header else None
        filled = (header for header in self.columns.free if _match(name, header))
        matches = {h: m for h in filled if self.table.cells[h].notna().any() and (m := _match(name, h))}
        if not matches:
            return None
        header = min(matches, key=lambda header: matches[header][0])
        return Found(self.columns.take(header), matches[header][1])

    def __contains__(self, name: str) -> bool:
        return name in self.found

    def cells(self, name: str) -> pd.Series:
        return self.table.cells[self.found[name].header]

    def number(self, name: str) -> pd.Series:
        """A column as it is written; all NaN where the file has none."""
        if name not in self:
            return self.columns.constant(None, "float")
        return self.columns.number(self.found[name].header)

    def measure(self, name: str) -> Measure | None:
        return self.found[name].measure if name in self else None

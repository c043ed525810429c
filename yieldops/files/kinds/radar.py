"""Sentinel-1 backscatter in a table of observations: columns VV and VH, and one that names the orbit."""

import re
from collections.abc import Iterable, Mapping
from shlex import quote

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint, which_column
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.values import per_value, texts
from yieldops.files.table import Table
from yieldops.season.crops import plain_name
from yieldops.season.radar.names import OF_ORBIT, RATIO, VH, VV

ORBIT = "orbit"
_ORBIT_HEADERS = (
    *(
        "relativeorbit",
        "relativeorbitnumber",
        "relativeorbitnumberstart",
        "satrelativeorbit",
        "track",
        "orbit",
    ),
    *("orbitstate", "satorbitstate", "orbitdirection", "orbitpass", "orbitpropertiespass", "pass"),
    *("ascending", "s1ascending"),
)
"""A relative orbit is preferred, since two orbits of one direction look from different angles."""
METADATA = "|".join(
    [
        *_ORBIT_HEADERS,
        r".*(angle|incidence|heading|azimuth).*|lia|theta",
        r"(relative|absolute|satabsolute)?orbit(number)?(start|stop)?|(cycle|slice)number|totalslices",
        r"resolution(meters)?|missiondatatakeid|instrumentconfigurationid|phaseidentifier",
        r"system.*|segmentstarttime|(grd|slc)(post)?processing.*",
    ]
)
"""Columns that describe a pass, and not the field."""
_BAND = re.compile(r"(?:(?:s1|sentinel_?1|gamma_?0|sigma_?0|mean)_)*(v[vh])(?:_(?:db|linear|mean|median))*")
_RELATIVE_ORBITS = 175
_POSSIBLE_DB = (-50, 15)
_FILL_VALUES = (0, -999, -9999, -32768)
_NOISE_POWER = 0.01
"""Subtracting thermal noise can leave linear power this far below zero."""
_SWAPPED_DB, _SWAPPED_SHARE = 3, 0.05
"""Speckle puts VH above VV now and then, but not by so much in such a share of the rows."""
_BRIGHTEST_VH_DB = -10
"""No cropland has a median above this."""
_BRIGHT_VH_DB, _LEAST_GAP_DB = -13, 4
"""Amplitude read as power halves the dB: VH is then both this bright and closer than this to VV."""
_VALUES_FOR_A_LEVEL = 20


def take_orbits(columns: Columns) -> pd.Series | None:
    """Each row's orbit. None unless the table has VV, VH and a column for it."""
    table = columns.table
    if len(_bands([*map(plain_name, columns.free), *columns.named])) < 2:
        return None
    header = columns.find(ORBIT) or next(map(columns.take, columns.matching(_ORBIT_HEADERS)), None)
    if header is None:
        if not (sensor := columns.peek("sensor")) or not texts(table, sensor).str.startswith(OF_ORBIT).any():
            table.note(
                "VV and VH stand in for cloudy days only with their orbit"
                + hint("; name it with --column orbit=HEADER", which_column("orbit"))
            )
        return None
    cells, is_flag = texts(table, header), plain_name(header).endswith("ascending")
    orbits = per_value(cells, lambda cell: _orbit(cell.lower().removesuffix(".0"), is_flag))
    table.refuse(
        cells.notna() & orbits.isna(),
        lambda i: (
            f"{header} is {cells.iloc[i]}, which is neither a relative orbit from 1 to {_RELATIVE_ORBITS}, "
            "nor ascending or descending"
        ),
    )
    return orbits


def _orbit(text: str, is_flag: bool) -> str | None:
    if is_flag:
        text = {"1": "a", "true": "a", "0": "d", "false": "d"}.get(text, text)
    if text.isdecimal():
        return str(int(text)) if 1 <= int(text) <= _RELATIVE_ORBITS else None
    return next((word for word in ("ascending", "descending") if word.startswith(text)), None)


def _bands(names: Iterable[str]) -> dict[str, str]:
    """The first series of each band, by the band's standard name."""
    matches = [match for name in names if (match := _BAND.fullmatch(name))]
    return {f"{match[1]}_db": match[0] for match in reversed(matches)}


def as_power(
    table: Table, series: dict[str, pd.Series], orbits: pd.Series, headers: Mapping[str, str]
) -> dict[str, pd.Series]:
    """`series` with VV and VH as linear power, so that two images of one day are averaged as that."""
    series, names, is_linear = dict(series), _bands(series), False
    for band, name in names.items():
        power, linear = _power(table, name, series.pop(name))
        table.refuse(power.notna() & orbits.isna(), lambda _: "there is a radar value, but no orbit")
        series[band], is_linear = power, is_linear or linear
    if len(names) == 2:
        vv, vh = (10 * np.log10(series[band]) for band in (VV, VH))
        _check_order(table, vh - vv, headers[names[VV]], headers[names[VH]])
        _check_level(table, names[VH], vv, vh, is_linear=is_linear)
    return series


def _power(table: Table, name: str, values: pd.Series) -> tuple[pd.Series, bool]:
    """The values as linear power, and whether the file has them so."""
    is_fill = values.isin(_FILL_VALUES)
    table.note(f"{name}: fill values are taken as missing", is_fill)
    values = values.mask(is_fill)
    least, most = (10 ** (limit / 10) for limit in _POSSIBLE_DB)
    if is_linear := bool((values.dropna() > -_NOISE_POWER).mean() > 0.5):
        is_noise = values.between(-_NOISE_POWER, least, inclusive="left")
        table.note(f"{name}: power near or below zero, as noise removal leaves it, is missing", is_noise)
        values = values.mask(is_noise)
        table.refuse(
            values < 0,
            lambda i: (
                f"{name} is {values.iloc[i]:g}, but most of the column is linear power, which is positive; "
                "give all of it as dB or all as power, and leave missing values blank"
            ),
        )
        table.note(f"{name} is linear power, and is stored in dB", values.notna())
    power = values if is_linear else 10 ** (values.clip(-100, 100) / 10)
    table.refuse(
        values.notna() & ~power.between(least, most),
        lambda i: (
            f"{name} is {values.iloc[i]:g}, which no field has as "
            f"{'linear power' if is_linear else 'dB'}; if it is scaled, give the factor"
            + hint(f", such as --scale {name}=0.01", Question("scale", name), page=", such as 0.01")
        ),
    )
    return power, is_linear


def _check_order(table: Table, excess_db: pd.Series, vv_header: str, vh_header: str) -> None:
    """Refuse VH that is often well above VV."""
    swapped = excess_db > _SWAPPED_DB
    if swapped.sum() <= _SWAPPED_SHARE * excess_db.count():
        return
    remedy = (
        hint(
            f"if the columns are swapped, give --column vv={quote(vh_header)} --column vh={quote(vv_header)}",
            which_column("vv"),
            which_column("vh"),
            page="the columns may be swapped",
        )
        if excess_db.median() > 0
        else "the two seem swapped in part of the file, so correct those rows"
    )
    table.refuse(
        swapped,
        lambda i: (
            f"VH is {excess_db.iloc[i]:.1f} dB above VV, but over land it is several dB below; " + remedy
        ),
    )


def _check_level(table: Table, name: str, vv: pd.Series, vh: pd.Series, *, is_linear: bool) -> None:
    """Refuse levels, in dB, that suggest amplitude. A few bright values that were given in dB may be real."""
    if not vh.count() or (not is_linear and vh.count() < _VALUES_FOR_A_LEVEL):
        return
    level, gaps = vh.median(), (vv - vh).dropna()
    is_halved = is_linear and level > _BRIGHT_VH_DB and len(gaps) and gaps.median() < _LEAST_GAP_DB
    if level > _BRIGHTEST_VH_DB or is_halved:
        remedy = "square both bands" if is_linear else "double both bands' dB"
        raise table.error(
            f"the median of {name} is {level:.1f} dB, which is too bright for cropland; if it "
            f"comes from amplitude, {remedy}, and if it is scaled, give the factor"
            + hint(" with --scale", Question("scale", "vv"), Question("scale", "vh"))
        )


def by_orbit(table: Table, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """With the radar, in dB, in rows of its own whose sensor names the orbit. Both tables have `row`."""
    keys = [key for key in keys if key != ORBIT]
    rows = rows.set_index("row")
    db = 10 * np.log10(rows.reindex(columns=[VV, VH]))
    radar = rows[keys].assign(sensor=OF_ORBIT + rows[ORBIT], **db, **{RATIO: db[VH] - db[VV]})
    others = rows.drop(columns=[ORBIT, VV, VH, RATIO], errors="ignore")
    series = others.columns.difference([*keys, "clear_fraction", "pixels", "note"])
    others = distinct(table, others.dropna(subset=series, how="all") if len(series) else others[:0], keys)
    return pd.concat([others, radar[db.notna().any(axis=1)].reset_index()], ignore_index=True)

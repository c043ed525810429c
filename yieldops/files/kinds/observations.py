"""Series that were observed on days, such as NDVI."""

import re

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint, what_column
from yieldops.files.kinds import quality, radar
from yieldops.files.kinds.haze import hazy_rows
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.crop_names import crop_name
from yieldops.files.parsing.duplicates import distinct, identifying
from yieldops.files.parsing.preparation import prepare
from yieldops.files.parsing.series import LABELS, RANGES, days, numeric_headers, spread_series, with_values
from yieldops.files.parsing.values import per_value
from yieldops.files.parsing.vocabulary import NAMES, key
from yieldops.files.parsing.wide import by_day
from yieldops.files.publishers.publisher import look_up, matches
from yieldops.files.table import Read, Table, quoted

_SCENE = "systemindex|.*(tile|scene|granule|image|product|orbit)(id|name|number)?|wrs(path|row)|filename"
"""Columns that distinguish two images of one day."""
_NOT_SERIES = LABELS | {
    name
    for column in ("month", "day_of_month", "day_of_year", "latitude", "longitude")
    for name in NAMES[column]
}
_INDEX_NAMES = {name: name for name in RANGES} | {"fapar": "fpar", "evi2": "evi2"}
_QUALIFIERS = re.compile(
    r"mean|median|avg|average|value|field|\d+(k?m)?|k?m|days?|monthly|modis|landsat\d?|sentinel2?|s2|l[5789]"
    r"|(m[ocy]d|vnp|vj1)\d\d\w+"
)
"""Words beside an index's name that do not make it another series."""
_STATISTICS = ("mean", "median", "first")
"""What Earth Engine calls the column of a single band."""
_OPTICAL = re.compile(
    r"(\w+_)?(\w?[a-z]{1,2}vi2?|nd[a-z]{2}|lai|fa?par|nirv|blue|green|red|nir|rededge|swir|b\d\d?a?)[\d_]*"
)
_FILL_VALUES = {
    **dict.fromkeys(("lai", "fpar"), tuple(range(248, 256))),
    **dict.fromkeys(("ndvi", "evi"), (-3000, -13000, -15000)),
}
"""Those of MODIS and VIIRS, which stay as they are when the rest is scaled."""
_LIKELY_SCALES = (0.1, 0.01, 0.001, 0.0001)
_HAZE = 0.1
"""Of two images of one day, one that is so much less green has cloud in it."""
_SAME_DAY_TOLERANCE = 0.015
"""How far two images of one day may differ, as a share of the index's highest valid value."""
_PUBLICATION_DAYS = 3


def read_observations(table: Table, options: ReadOptions) -> Read:
    publisher = prepare(table, options, "observations")
    if wide := by_day(table):
        table = wide
        if "value" in table.cells and not any(key(header) == "value" for header in options.columns.values()):
            raise table.error(
                "the columns of days do not say what was measured"
                + hint("; name it, as with --column ndvi=value", what_column("value", *RANGES))
            )
    columns = Columns(table, options, publisher)
    rows = columns.owners().assign(date=days(columns), known_on=columns.day("known_on"))
    _check_days(table, rows, options)
    if columns.peek("sensor"):
        rows["sensor"] = columns.text("sensor")
    if (columns.peek("crop") or options.crop) and (crops := _crops(columns)).notna().any():
        rows["crop"] = crops
    if (orbits := radar.take_orbits(columns)) is not None:
        rows[radar.ORBIT] = orbits
    keys = identifying(rows, list(rows.columns))
    if "sensor" in rows:  # An export, whose notes are the product's own.
        rows["note"] = columns.text("note")
    for name in ("clear_fraction", "pixels"):
        if header := columns.find(name):
            rows[name] = columns.number(header, name)
    if "clear_fraction" in rows and rows["clear_fraction"].max() > 1.001:
        raise table.error(
            "clear_fraction is above 1; if it is in percent, "
            + hint(
                "give --scale clear_fraction=0.01",
                Question("scale", "clear_fraction"),
                page="its factor is 0.01",
            )
        )
    scenes = [header for header in columns.free if matches(_SCENE, header)]
    unread = [
        header
        for header in columns.free
        if header in scenes or (orbits is not None and matches(radar.METADATA, header))
    ]
    columns.free = [header for header in columns.free if header not in unread]
    in_rows = spread_series(columns)
    series = _series(columns, rows[keys] if in_rows else None)
    rows["known_on"] = _known_on(columns, rows, series)
    columns.free += unread
    columns.finish()
    by_name = {name: values for (name, _), values in series.items()}
    if (hazy := hazy_rows(table, by_name, rows[keys], spread=in_rows)).any():
        by_name |= {name: values.mask(hazy) for name, values in by_name.items() if _OPTICAL.fullmatch(name)}
    if orbits is not None:
        by_name = radar.as_power(table, by_name, orbits, headers=dict(series.keys()))
    rows = with_values(table, rows, by_name)
    if rows.duplicated(keys).any():
        rows = distinct(
            table,
            _daily_means(table, rows, keys) if scenes or _are_overlapping_images(rows, keys) else rows,
            keys,
        )
    else:
        rows = rows.rename_axis("row").reset_index()
    return Read(rows if orbits is None else radar.by_orbit(table, rows, keys), table.notes)


def _check_days(table: Table, rows: pd.DataFrame, options: ReadOptions) -> None:
    dates, known = rows["date"], rows["known_on"]
    table.refuse(dates > pd.Timestamp(options.today), lambda i: f"{dates.iloc[i]:%Y-%m-%d} is in the future")
    table.refuse(
        known < dates,
        lambda i: (
            f"what was seen on {dates.iloc[i]:%Y-%m-%d} cannot have been known on {known.iloc[i]:%Y-%m-%d}"
        ),
    )


def _crops(columns: Columns) -> pd.Series:
    """The crop whose pixels each row averages. Plain "wheat" is kept, and serves both kinds of wheat."""
    text = columns.text("crop", columns.options.crop)
    return per_value(text, lambda cell: crop_name(cell, columns.options.crops))


def _series(columns: Columns, keys: pd.DataFrame | None) -> dict[tuple[str, str], pd.Series]:
    """The values by name and header. `keys` joins the rows of one day, where each series has its own."""
    flags = [header for header in columns.free if quality.is_quality(header)]
    columns.free = [header for header in columns.free if header not in flags]
    named = set(columns.named)
    headers = _renamed(columns, numeric_headers(columns, _NOT_SERIES), named)
    if not (optical := [name for name in headers if _OPTICAL.fullmatch(name)]):
        # Beside weather or radar, cloud cover is a series like any other.
        columns.free += flags
        headers, flags = headers | numeric_headers(columns, _NOT_SERIES), []
    flagged = _flagged_rows(columns, flags, keys)
    series = {}
    for name, header in headers.items():
        values = columns.number(header, name)
        if name in optical and flagged is not None:
            values = values.mask(flagged)
        series[name, header] = _in_range(columns, name, header, values) if name in RANGES else values
    return series


def _renamed(columns: Columns, headers: dict[str, str], named: set[str]) -> dict[str, str]:
    """`NDVI_mean` and `MOD13Q1_061__250m_16_days_NDVI` are `ndvi`, if no other column is."""
    renamed = dict(headers)
    for name, header in sorted(headers.items(), key=lambda item: "mean" not in item[0]):
        words = [word for word in name.split("_") if not _QUALIFIERS.fullmatch(word)]
        index = _INDEX_NAMES.get("_".join(words))
        if index and index not in renamed and name not in named:
            renamed = {index if each == name else each: value for each, value in renamed.items()}
            columns.table.note(f"{quoted(header)} is read as {index}")
    if unnamed := [headers[name] for name in _STATISTICS if name in headers.keys() - named]:
        if not named:
            raise columns.table.error(
                f"{quoted(unnamed[0])} does not say what was measured"
                + hint(f"; name it, as with --column ndvi={unnamed[0]}", what_column(unnamed[0], *RANGES))
            )
        columns.free += unnamed
    return {name: header for name, header in renamed.items() if header not in unnamed}


def _flagged_rows(columns: Columns, flags: list[str], keys: pd.DataFrame | None) -> pd.Series | None:
    """A mask of the rows that any quality column rules out; None if no such column is understood."""
    table, flagged = columns.table, None
    for header in flags:
        marked = quality.unusable(table, header, table.cells[header], columns.options.decimal)
        if marked is None:
            columns.free.append(header)
            continue
        if keys is not None:
            marked = marked.groupby([keys[name] for name in keys], dropna=False).transform("any")
        table.note(f"{header} marks cloud, snow or a bad value, which is left out", marked)
        flagged = marked if flagged is None else flagged | marked
    return flagged


def _in_range(columns: Columns, name: str, header: str, values: pd.Series) -> pd.Series:
    """An index's values within its valid range. Fill values and rare outliers become NaN."""
    table, (low, high) = columns.table, RANGES[name]
    given = columns.scale(header, name)
    if not (given or values.min() < low or values.max() > high):
        return values
    fills = pd.Series(_FILL_VALUES.get(name, ()), dtype=float)
    if given:  # At another product's scale, 250 is a real value.
        fills = given(fills)[(fills < 0) | (given(fills) > high)]
    if (filled := values.isin(fills)).any():
        table.note(f"{header}: fill values are taken as missing", filled)
        values = values.mask(filled)
    if not (values.min() < low or values.max() > high):
        return values
    scale = None if given else columns.publisher.scales.get(name)
    if scale and values.quantile(0.8) > high:
        table.note(f"{name} is stored scaled, and is read as {header} {scale}")
        values = scale(values)
    outside = (values < low) | (values > high)
    # A fill value is one number, but scaled values are many.
    far = values[values > 5 * high]
    scaled = far.nunique() > 3 and len(far) > 0.01 * values.count()
    if scaled or outside.sum() > max(1, 0.2 * values.count()) or outside.sum() == values.count():
        factor = next((f for f in _LIKELY_SCALES if values.quantile(0.98) * f <= high), 0.0001)
        table.refuse(
            outside,
            lambda i: (
                f"{name} is {values.iloc[i]:g}, outside {low} to {high}; if it is scaled, give the "
                "factor and any offset"
                + hint(
                    f", such as --scale {name}={factor:g} or --scale {name}=0.005,-0.25",
                    Question("scale", name),
                    page=f", such as {factor:g}",
                )
            ),
        )
    table.note(f"{name} outside {low} to {high} is taken as missing", outside)
    return values.mask(outside)


def _known_on(columns: Columns, rows: pd.DataFrame, series: dict[tuple[str, str], pd.Series]) -> pd.Series:
    """Each row's `known_on`. A composite is dated by its first day, but known only after its last."""
    lengths = [look_up(columns.publisher.composite_days, header) or 0 for _, header in series]
    if not (length := max(lengths, default=0)):
        return rows["known_on"]
    columns.table.note(
        f"each value covers {length} days, and counts as known {_PUBLICATION_DAYS} days after those"
    )
    published = rows["date"] + pd.Timedelta(days=length - 1 + _PUBLICATION_DAYS)
    return rows["known_on"].fillna(published.clip(upper=pd.Timestamp(columns.options.today)))


def _are_overlapping_images(rows: pd.DataFrame, keys: list[str]) -> bool:
    """Whether the rows of one day differ, but only as two images of a field do."""
    indices = list(rows.columns.intersection(list(RANGES)))
    by_day = rows.groupby(keys, dropna=False, sort=False)[indices]
    spreads = (by_day.max() - by_day.min()).max() / [RANGES[name][1] for name in indices]
    return bool(0 < spreads.max() <= _SAME_DAY_TOLERANCE)


def _daily_means(table: Table, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Where tiles overlap, a unit is in several images of a day. Each gets their mean."""
    day = rows.groupby(keys, dropna=False, sort=False).ngroup()
    if "ndvi" in rows:
        by_day = rows["ndvi"].groupby(day)
        hazy = (rows["ndvi"] < by_day.transform("max") - _HAZE) & (by_day.transform("count") <= 4)
        table.note(f"left out images whose ndvi is over {_HAZE} below another's of that day", hazy)
        rows, day = rows[~hazy], day[~hazy]
    measured = rows.select_dtypes(np.floating).columns
    by_day = rows[measured].groupby(day)
    table.note(
        "values of one unit and day from several images are averaged",
        (by_day.transform("count") > 1).any(axis=1),
    )
    return rows.assign(**by_day.transform("mean"))[~day.duplicated()]

"""Chooses the id of each unit, so that importing a file again finds the same units."""

from hashlib import sha256

import numpy as np
import pandas as pd

from yieldops.common.hints import hint, which_column
from yieldops.files.formats.vectors import FILE_NAME
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import clean_text
from yieldops.files.parsing.vocabulary import NAMES, UNIT_IDS, key
from yieldops.files.table import listed, quoted

_OTHER_IDS = ("id", "uuid", "guid", "fid", "fid1", "code")
_GENERIC = (
    r"(?i)(my|new)?[ _-]?(boundary|boundaries|fields?|doc|export|"
    r"data|layer|map|shape|polygon|units?|untitled.*)"
)


def unit_ids(columns: Columns, file_name: str, places: pd.Series, farms: pd.Series) -> pd.Series:
    """The file's ids; failing that its names, the file's name, or ids made from `places`."""
    table = columns.table
    if columns.options.unit:
        return columns.units()
    if "unit" in columns.named:
        header = columns.find("unit")
        return (
            columns.required(columns.ids(header), header) if header else _ids_from_positions(columns, places)
        )
    if places.isna().all() and (counties := columns.county_ids()) is not None:
        return counties
    for header in columns.matching((*UNIT_IDS, *_OTHER_IDS)):
        ids = columns.ids(header)
        if key(header) == "unit" or _is_id_column(key(header), ids, places):
            if key(header) != "unit":
                table.note(
                    f"ids are from the column {quoted(header)}"
                    + hint("; --column unit=HEADER picks another", which_column("unit"))
                )
            columns.take(header)
            return (
                columns.required(ids, header)
                if key(header) in UNIT_IDS
                else _from_names(columns, ids, places, farms)
            )
    for header in columns.matching(NAMES["name"]):
        names = columns.ids(header)
        if names.notna().any():
            table.note(
                f"ids are from the column {quoted(header)}"
                + hint("; --column unit=HEADER picks another", which_column("unit"))
            )
            return _from_names(columns, names, places, farms)
    if places.isna().all():
        raise columns.missing("unit")
    names = table.cells.get(FILE_NAME, columns.constant(clean_text(file_name), "str"))
    if not names.duplicated().any() and not names.str.fullmatch(_GENERIC).any():
        table.note("there is no id column, so the id is the file's name")
        return names
    return _ids_from_positions(columns, places)


def within_farms(ids: pd.Series, farms: pd.Series) -> pd.Series:
    """Ids prefixed with their farm, so that the same id on two farms compares as different."""
    return farms.fillna("").str.casefold() + "\n" + ids if farms.notna().any() else ids


def _is_id_column(name: str, ids: pd.Series, places: pd.Series) -> bool:
    """Whether a column identifies units. A row counter does not: every file has a feature 1."""
    if ids.isna().all():
        return False
    if name in UNIT_IDS:
        # A field's county is often given as its FIPS code.
        return "fips" not in name or places.isna().all() or places.groupby(ids).nunique().mean() < 1.1
    if not ids.dropna().str.fullmatch(r"\d{1,6}").all():
        return name != "code" or ids.is_unique
    return name == "id" and ids.nunique() > 1 and ids.notna().all() and "0" not in ids.values


def _from_names(columns: Columns, names: pd.Series, places: pd.Series, farms: pd.Series) -> pd.Series:
    if places.isna().all():
        return columns.required(names, "the name")
    outlines = places.groupby(within_farms(names, farms)).transform("nunique")
    shared = (outlines > 1) & (not columns.options.merge_parts)
    columns.table.note(
        "duplicate ids get a suffix"
        + hint(" (--merge-parts joins them)", "merge_parts")
        + f": {listed(names[shared].unique())}",
        shared,
    )
    columns.table.note("those without an id get one from their position", names.isna())
    unclear = shared | names.isna()
    return columns.required(
        names.mask(unclear, names.fillna("unit") + "-" + _position_hashes(places[unclear])), "the name"
    )


def _ids_from_positions(columns: Columns, places: pd.Series) -> pd.Series:
    columns.table.note(
        "ids are made from positions, so a redrawn boundary becomes a new unit"
        + hint("; --column unit=HEADER takes them from a column", which_column("unit"))
    )
    return "unit-" + _position_hashes(columns.required(places, "the geometry"))


def place_keys(longitudes: np.ndarray, latitudes: np.ndarray, index: pd.Index) -> pd.Series:
    """Each centre, rounded to about a metre, packed into one whole number."""
    return pd.Series(np.round(longitudes * 1e5) * 2e7 + np.round(latitudes * 1e5), index)


def _position_hashes(places: pd.Series) -> pd.Series:
    places = places.dropna()
    return pd.Series([sha256(b"%d" % place).hexdigest()[:12] for place in places], places.index, dtype="str")

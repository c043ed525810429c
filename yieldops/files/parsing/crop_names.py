"""The crops that a file names, as declared crops where they are."""

import re
import unicodedata
from collections.abc import Mapping

import pandas as pd

from yieldops.common.hints import hint
from yieldops.files.parsing.columns import Columns
from yieldops.files.parsing.values import MISSING, per_value
from yieldops.files.table import listed, quoted
from yieldops.season.crops import BARE_NAMES, Crop, find_crop, plain_name, translated

_SPELLINGS = {
    r"(corn|maize)_(for_)?grain|maize_corn|(yellow|field|dent)_corn|corn_(yellow|wet)"
    r"|körnermais_\w*ccm": "corn",
    r"beans_soy": "soybean",
    r"(\w+_)?winter_(soft_|common_)?wheat|wheat_(hrd_rd_wtr|sft_rd_wtr)"
    r"|[hs]rww?(_wheat)?|ww|w_wheat": "winter_wheat",
    r"(\w+_)?spring_wheat|wheat_spring_excl_durum|(hrsw?|cwrs|cps)(_wheat)?": "spring_wheat",
}
"""Market classes, and the codes of monitors and agencies. Ordinary names are in season/crop_names.toml."""


BARE_CROP = "bare_crop"
"""Holds "wheat", "barley" or "canola" where a reader had to guess the kind, for the import to settle."""


def crop_columns(
    columns: Columns, text: pd.Series, default: str | None, spring_sown: pd.Series | None = None
) -> dict[str, pd.Series]:
    """The column `crop`, of declared names or the plain name of any other crop, and any `BARE_CROP`.

    `default` fills blanks and says which wheat.
    """
    table, options = columns.table, columns.options
    given = crop_name(default, options.crops) if default else None
    names = per_value(text, lambda cell: crop_name(cell, options.crops))
    if given:
        names = names.fillna(given)
    guessed = pd.Series(pd.NA, names.index, dtype="str")
    for bare in sorted(set(names.dropna().unique()) & set(BARE_NAMES) - set(options.crops)):
        # Where it is sown in autumn to overwinter, the crop is mostly called rapeseed.
        is_canola = bare == "canola" and text.astype("str").str.contains("canola", case=False).any()
        usual = "spring" if is_canola else columns.publisher.bare_cereals
        chosen = given if given and given.endswith(f"_{bare}") else f"{usual}_{bare}"
        if spring_sown is not None and chosen != given:
            spring = (names == bare) & spring_sown
            table.note(f"{quoted(bare)} sown in the year of its harvest is taken as spring_{bare}", spring)
            names = names.mask(spring, f"spring_{bare}")
        if chosen != given and columns.publisher.bare_cereals == "winter":
            guessed = guessed.mask(names == bare, bare)
        names = names.replace(bare, chosen)
    if given in options.crops:
        table.note(
            hint("--crop fills", "crop", page="the chosen crop fills")
            + " blanks only, so these keep the file's crop",
            names != given,
        )
    return {"crop": names} | ({BARE_CROP: guessed} if guessed.notna().any() else {})


def note_undeclared_crops(columns: Columns, names: pd.Series) -> None:
    """Tell the user which crops are stored but not forecast."""
    if others := sorted(set(names.dropna().unique()) - set(columns.options.crops)):
        columns.table.note(f"not declared as crops, so stored but not forecast: {listed(others, 8)}")


def required_crops(columns: Columns) -> dict[str, pd.Series]:
    """Every row's crop; a blank is refused. An undeclared crop is kept, in case it is declared later."""
    crops = crop_columns(columns, columns.text("crop"), columns.options.crop)
    if (names := crops["crop"]).isna().all():
        raise columns.missing("crop", hint(", or give --crop", "crop"))
    note_undeclared_crops(columns, names)
    return crops | {"crop": columns.required(names, "crop")}


def is_crop(text: str, crops: Mapping[str, Crop]) -> bool:
    """Whether a header is the name of a declared or a common crop."""
    return crop_name(text, crops) in {*crops, *BARE_NAMES}


def crop_name(cell: str, crops: Mapping[str, Crop]) -> str | None:
    """The declared crop that a cell means, or else its plain name. `BARE_NAMES` stay bare."""
    plain = plain_name(unicodedata.normalize("NFKC", cell))
    if not plain or cell.lower() in MISSING or plain == "unknown":
        return None
    spelled = next((crop for pattern, crop in _SPELLINGS.items() if re.fullmatch(pattern, plain)), None)
    return find_crop(plain, crops) or translated(cell) or spelled or plain

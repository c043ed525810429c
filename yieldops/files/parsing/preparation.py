"""What happens to a table before its columns are read: its publisher's layout, then `--where`."""

from collections import defaultdict

import numpy as np
import pandas as pd

from yieldops.common.hints import Question, hint
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.columns import named_header
from yieldops.files.parsing.values import clean_text, is_text, per_value
from yieldops.files.publishers import PUBLISHERS
from yieldops.files.publishers.publisher import UNKNOWN, Publisher, matches, matching_headers
from yieldops.files.table import Table, listed, quoted

_VALUES_OFFERED = 200


def prepare(table: Table, options: ReadOptions, kind: str) -> Publisher:
    """Reshape and filter the table in place, and return its publisher, or `UNKNOWN`."""
    publisher = next((each for each in PUBLISHERS if kind in each.kinds and each.fits(table)), UNKNOWN)
    if publisher is not UNKNOWN and len(table.cells):
        table.note(f"read in the layout of {publisher.name}")
        if publisher.reshape:
            publisher.reshape(table)
        _blank_missing(table, publisher)
    pick_rows(table, options)
    picked = {named_header(table, header, "--where") for header, _ in options.where}
    for pattern, words, what in publisher.left_out:
        for header in set(matching_headers(pattern, table.cells.columns)) - picked:
            table.leave_out(_among_words(table.cells[header], words), f"left out {what}")
    return publisher


def pick_rows(table: Table, options: ReadOptions) -> np.ndarray:
    """Keep the rows that `--where` asks for, and mark which those were."""
    wanted = defaultdict(set)
    for header, value in options.where:
        wanted[named_header(table, header, "--where")].add(_comparable(value))
    kept = np.ones(len(table.cells), bool)
    for header, values in wanted.items():
        cells = per_value(table.cells[header], _comparable).fillna("")
        if absent := sorted(values - set(cells[kept].unique())):
            found = table.cells[header][kept].dropna().unique()
            raise table.error(
                hint("--where: ", Question("where", header, tuple(map(str, found[:_VALUES_OFFERED]))))
                + f"no row has {quoted(absent[0])} as {header}, only {listed(found, 12)}"
            )
        kept &= cells.isin(values).to_numpy()
    if not kept.all():
        table.note(
            hint("--where keeps", page="the filter keeps")
            + f" {kept.sum():,} of {len(kept):,} {table.row_word}s"
        )
        table.cells = table.cells[kept]
    return kept


def _comparable(cell: object) -> str:
    return (clean_text(cell) or "").casefold().removesuffix(".0")


def _among_words(column: pd.Series, words: str) -> pd.Series:
    return per_value(column.astype("str").fillna(""), lambda cell: matches(words, _comparable(cell)), "bool")


def _blank_missing(table: Table, publisher: Publisher) -> None:
    for header, column in table.cells.items() if publisher.missing else ():
        if is_text(column):
            table.cells[header] = column.mask(column.isin(publisher.missing))

"""A file's raw cells, with the row numbers that the user sees in a spreadsheet, and a reader's result."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from yieldops.common.hints import Message
from yieldops.errors import InputError

if TYPE_CHECKING:
    from yieldops.files.agencies.territories import Territory

REPEATED = " (again)"
"""Ends the header of a second column with the same name."""


@dataclass(frozen=True)
class Scale:
    """How a column is stored: its value is the stored number × factor + offset."""

    factor: float
    offset: float = 0.0

    def __call__(self, stored: pd.Series) -> pd.Series:
        return stored * self.factor + self.offset

    def __str__(self) -> str:
        return f"× {self.factor:g}" + (f" {self.offset:+g}" if self.offset else "")


@dataclass
class Table:
    """Cells under their headers, indexed by row number. Text is trimmed, and blank text is missing."""

    source: str
    cells: pd.DataFrame
    row_word: str = "row"
    separator: str | None = None
    stated_units: dict[str, str] = field(default_factory=dict)
    """Header → the unit that the file states elsewhere than in the header."""
    notes: list[str] = field(default_factory=list)
    decimal_mark: str | None = None
    """`.` or `,` as inferred from the whole table; empty if unclear, and None until it is needed."""
    preamble: list[str] = field(default_factory=list)
    """The lines above the header."""
    scales: dict[str, Scale] = field(default_factory=dict)
    """Header → the scale that the file's format gives it."""

    def error(self, cause: str, row: object = None) -> InputError:
        where = self.source if row is None else f"{self.source}, {self.row_word} {row}"
        return InputError(where + ": " + Message.of(cause).with_headers(self.cells.columns))

    def refuse(self, bad: pd.Series, cause: Callable[[Any], str]) -> None:
        """Raise an `InputError` at the first row where `bad` is true. `cause` maps its position to text."""
        if count := int(bad.sum()):
            first = int(bad.to_numpy().argmax())
            others = f" ({count - 1:,} more like it)" if count > 1 else ""
            raise self.error(cause(first) + others, bad.index[first])

    def note(self, remark: str, rows: pd.Series | None = None) -> None:
        """Add a remark to the import's summary. With a mask of `rows`, add it only if any, and name them."""
        if rows is not None:
            numbers = rows.index[rows.to_numpy()].unique()
            if numbers.empty:
                return
            remark += f" ({self.row_word}{'s' * (len(numbers) > 1)} {listed(numbers)})"
        if remark not in self.notes:
            self.notes.append(Message.of(remark).with_headers(self.cells.columns))

    def leave_out(self, rows: pd.Series, remark: str) -> None:
        """Drop the marked rows, and say why."""
        if rows.any():
            self.note(remark, rows)
            self.cells = self.cells[~rows.to_numpy()]

    def note_ignored(self, headers: Iterable[str]) -> None:
        """Name those of these columns that hold anything."""
        if filled := [header for header in headers if self.cells[header].notna().any()]:
            self.note(f"ignored columns: {listed(filled, 40)}")


@dataclass(frozen=True)
class Read:
    """A reader's result: the rows in metric units, and remarks for the user."""

    table: pd.DataFrame
    notes: list[str]
    seasons: pd.DataFrame | None = None
    planted: pd.DataFrame | None = field(default=None, kw_only=True)
    """Seasons with their `planted_ha`, `known_on`, and whether the figure is `final` and not an estimate."""
    regions: pd.DataFrame | None = None
    """The regions that an agency's table describes, which the import may add as units."""
    territory: "Territory | None" = None
    """Where those regions lie, if their publisher says."""
    crops: tuple[str, ...] = ()
    """The crops that a weather table names. Weather itself is stored without a crop."""
    forecasts: pd.DataFrame | None = None
    """An agency's in-season forecasts beside its yields: as those, with `month` and `publisher`."""


def listed(things: Iterable[object], most: int = 5) -> str:
    """The first `most` items for a message, as in "a, b and 3 more"."""
    every = pd.Index(things) if isinstance(things, pd.Index | pd.Series) else list(things)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(shortened(thing) for thing in every[:most]) + rest


def shortened(value: object) -> str:
    """A value as one printable line of at most 60 characters."""
    text = str(value)
    return "".join(c if c.isprintable() else " " for c in text[:60]) + "…" * (len(text) > 60)


def quoted(value: object) -> str:
    return f'"{shortened(value)}"'

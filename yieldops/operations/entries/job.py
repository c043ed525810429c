"""A form's values as a table, and their import."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from db.loaders.calendars import load_calendars
from db.queries.inputs.units import read_units
from db.queries.records.changes import depend_on_units
from db.queries.records.entries import ids_by_key
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.values import numbers
from yieldops.files.table import Read, Table, listed
from yieldops.operations.changes import Change
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.job import ImportJob

ENTERED = Path("entered")
"""Stands for the file's name, in lineage and at the start of a message."""


class Entered(NamedTuple):
    change: Change
    notes: Sequence[str] = ()
    key: str | None = None
    """Of the field that it added or edited, if there is just one."""


def entered_table(columns: Mapping[str, object]) -> Table:
    """Each column is one text for all rows, or a list. Blank columns are left out."""
    cells = pd.DataFrame({"unit": pd.Series(columns["unit"])}).assign(**columns).astype("str")
    cells = cells.apply(lambda column: column.str.strip()).replace("", None).dropna(axis=1, how="all")
    return Table(str(ENTERED), cells.astype("str").set_axis(cells.index + 1))


def entered_number(text: str, what: str) -> float | None:
    """A typed number, with a decimal point or comma. None if it is blank."""
    table = entered_table({"unit": "any", what: text})
    if what not in table.cells:
        return None
    if pd.isna(number := numbers(table, what).iloc[0]):
        raise table.error(f"{what} is not a number")
    return float(number)


def read_options(workspace: Workspace) -> ReadOptions:
    return ReadOptions(workspace.config.crops, workspace.today(), system=workspace.config.units)


def field_ids(change: Change, keys: Iterable[str]) -> pd.Series:
    """The ids of fields, by key."""
    wanted = pd.Index(list(keys), dtype="str").unique()
    ids = ids_by_key(change.connection, wanted.tolist())
    if len(gone := wanted.difference(ids.index)):
        raise InputError(f"there is no field {listed(gone)}; it may have been renamed meanwhile")
    return ids


class FieldsJob(ImportJob):
    """An import of rows whose fields were picked, so that their keys need no matching.

    Only those fields are read, however many the home has.
    """

    def __init__(
        self,
        workspace: Workspace,
        change: Change,
        read: Read,
        ids: pd.Series,
        allow: Iterable[Allowance] = (),
    ) -> None:
        self._ids, options = ids.tolist(), read_options(workspace)
        calendars = load_calendars(change.connection, workspace.config, options.today, self._ids)
        super().__init__(change, ENTERED, read, options, ImportChoices(allow=frozenset(allow)), calendars)

    @cached_property
    def units(self) -> pd.DataFrame:
        own = read_units(self.connection, self._ids)
        # A field without a position takes that of the units around it.
        return own if own["latitude"].notna().all() else read_units(self.connection)

    def called(self, key: str) -> str:
        """Its name, as the form does."""
        name = self.units.at[key, "name"]
        return name if isinstance(name, str) else key

    def rows(self, keys: list[str], *, keep_bare: bool = False) -> pd.DataFrame:
        """The reader was given each field's id as `unit`, which no spelling rule alters."""
        rows = self.read.table.set_index("row")
        ids = rows["unit"].astype("int64")
        depend_on_units(self.connection, ids.unique())
        return rows.assign(unit=ids.map(pd.Series(self.units.index, self.units["id"])), unit_id=ids)

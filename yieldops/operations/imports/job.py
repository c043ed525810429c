"""The import of one file: its rows matched to units, the checks on them, and the notes for the user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path

import pandas as pd

from db.queries.inputs.units import read_units
from db.queries.records.changes import depend_on_units
from db.queries.records.unit_edits import read_farms
from yieldops.common.hints import Question, hint, which_column
from yieldops.common.plurals import count
from yieldops.errors import InputError
from yieldops.files.matching import farm_keys, match_units
from yieldops.files.options import ReadOptions
from yieldops.files.parsing.crop_names import BARE_CROP
from yieldops.files.parsing.duplicates import distinct
from yieldops.files.parsing.split_years import SPLIT_YEAR, with_harvest_years
from yieldops.files.revisions import Outcome
from yieldops.files.table import Read, Table, listed, quoted, shortened
from yieldops.operations.changes import Change
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.crop_kinds import with_cereal_kinds
from yieldops.season.calendars import calendar_question
from yieldops.season.crops import crop_label
from yieldops.season.local.assignment import UnitCalendars

REPLACED_SHOWN = 5
ROWS_NAMED = 10
RANGES_SHOWN = 12
YIELDS_OF = "yields of "
_RANGE = ["count", "min", "median", "max"]


@dataclass
class ImportJob:
    change: Change
    path: Path
    read: Read
    options: ReadOptions
    choices: ImportChoices
    calendars: UnitCalendars
    _unknown_farms: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.connection = self.change.connection

    @cached_property
    def file(self) -> Table:
        """For messages that name the file and its rows."""
        return Table(str(self.path), pd.DataFrame(), notes=self.read.notes)

    @cached_property
    def units(self) -> pd.DataFrame:
        """As they are stored when first asked for. Delete the attribute after storing any."""
        return read_units(self.connection)

    def rows(self, keys: list[str], *, keep_bare: bool = False) -> pd.DataFrame:
        """The file's rows with their `unit_id`, indexed by row number."""
        rows, farms = self.read.table.set_index("row"), read_farms(self.connection)
        if "farm" in rows:
            named = pd.Series(rows["farm"].dropna().unique())
            self._unknown_farms = named[farm_keys(named, farms).isna()].tolist()
            if self.options.farm and self._unknown_farms:
                raise self.file.error(
                    f"no farm is called {quoted(self.options.farm)}; import its fields first"
                    + hint(", with `yieldops import units FILE --farm NAME`", "farm")
                )
        matched = match_units(self.file, rows, self.units, farms, skip_unknown=self.options.skip_unknown)
        if self._unknown_farms:
            self.file.note(
                f"ignored farms that are not stored, as their fields have none: {listed(self._unknown_farms)}"
            )
        qualifiers = rows.columns.intersection(["farm", "state", SPLIT_YEAR, BARE_CROP])
        if len(qualifiers) or not matched.equals(rows["unit"]):
            rows = rows.assign(unit=matched)[matched.notna().to_numpy()]
            rows = with_harvest_years(self.file, self.with_cereal_kinds(rows), self.units, self.calendars)
            # Only a given season's kind is reviewed later.
            rows = rows.drop(columns=qualifiers.difference([BARE_CROP] * keep_bare), errors="ignore")
            rows = distinct(self.file, rows, [key for key in keys if key in rows]).set_index("row")
        rows = rows.assign(unit_id=self.of_units(rows, "id"))
        depend_on_units(self.connection, rows["unit_id"].unique())
        if "known_on" in rows:
            future = rows["known_on"] > pd.Timestamp(self.options.today)
            if future.any():
                cause = f"known_on is in the future, as {rows['known_on'][future].iloc[0]:%Y-%m-%d}"
                self.check(Allowance.future, future, cause, "if they should count only from then")
        return rows

    def with_cereal_kinds(self, rows: pd.DataFrame) -> pd.DataFrame:
        if BARE_CROP not in rows:
            return rows
        today, territory = self.options.today, self.read.territory
        return with_cereal_kinds(
            self.connection, self.file, rows, self.units, self.calendars, today, territory
        )

    def of_units(self, rows: pd.DataFrame, column: str) -> pd.api.extensions.ExtensionArray:
        codes, keys = rows["unit"].factorize()
        return self.units[column].reindex(keys).array.take(codes)

    def called(self, key: str) -> str:
        """What a message calls a unit: its id, as the file does."""
        return key

    def at_latest_today(self, days: pd.Series) -> pd.Series:
        """Limit `known_on` days to today: whatever the usual lag, what is imported today is known today."""
        return days.clip(upper=pd.Timestamp(self.options.today))

    @property
    def day(self) -> date:
        """From when fields are retired and their successors active."""
        return self.choices.on or self.options.today

    def check(self, allowance: Allowance, suspect: pd.Series, cause: str, when: str) -> None:
        """Refuse the `suspect` rows, indexed by number, unless the user has said that they are meant."""
        if not suspect.any():
            return
        if allowance in self.choices.allow:
            return self.file.note("allowed: " + cause, suspect)
        numbers = suspect.index[suspect.to_numpy()].unique()
        rows = f"{self.file.row_word}{'s' * (len(numbers) > 1)} {listed(numbers, ROWS_NAMED)}"
        raise InputError(
            f"{self.path}, {rows}: "
            + cause
            + hint(f". Give --allow {allowance} {when}", Question("allow", allowance))
        )

    def note_calendars(self, rows: pd.DataFrame) -> None:
        kinds = (
            rows[rows["crop"].isin(list(self.options.crops))]
            .drop_duplicates(["unit", "crop", "season"])
            .reset_index()
        )
        without = kinds[self.calendars.of(kinds, self.units).isna()]
        for (crop, season), group in without.groupby(["crop", "season"]):
            self.file.note(
                f"no calendar of {crop_label(crop, season)} covers {listed(group['unit'], 3)} yet: "
                + calendar_question(season)
            )

    def tally(self, outcome: Outcome) -> str:
        """What was done, in counts. What was replaced is shown in a note."""
        if len(replaced := outcome.replaced):
            if self._unknown_farms:
                raise self.file.error(
                    "it would replace values of fields that are not known to be "
                    f"{listed(self._unknown_farms)}'s; import that farm's fields first"
                    + hint(", or give --column farm= if these are the stored fields", which_column("farm"))
                )
            self.change.corrects = True
            keys = pd.Series(self.units.index, self.units["id"])
            shown = [self._replacement(row, keys) for _, row in replaced.head(REPLACED_SHOWN).iterrows()]
            rest = f"; and {len(replaced) - len(shown):,} more" if len(replaced) > len(shown) else ""
            self.file.note(f"replaced {'; '.join(shown)}{rest}")
        counts = {
            "new": outcome.added,
            "changed": outcome.changed,
            "replaced": len(replaced),
            "values dropped": outcome.dropped,
        }
        return format_counts(counts, outcome.unchanged, "nothing new")

    def summary(self, rows: pd.DataFrame, noun: str, outcome: Outcome, series: Sequence[str] = ()) -> str:
        ends = (
            rows["date"].agg(["min", "max"]).dt.date if "date" in rows else rows["year"].agg(["min", "max"])
        )
        kinds = self.units.loc[rows["unit"].unique(), "kind"].astype("str").value_counts().sort_index()
        parts = [
            f"{count(len(rows), noun)} of {' and '.join(count(n, kind) for kind, n in kinds.items())}",
            " to ".join(dict.fromkeys(map(str, ends))),
            listed(map(crop_label, rows["crop"].unique())) if "crop" in rows else "",
            listed(series),
        ]
        return f"{', '.join(filter(None, parts))}; {self.tally(outcome)}"

    def note_yields(self, rows: pd.DataFrame) -> None:
        """Lead the notes with each crop's yields in the user's units, where a wrong unit of measure shows."""
        crops = rows.groupby("crop")["yield_kg_ha"].agg(_RANGE).sort_values("count", ascending=False)
        lines = []
        for crop, row in crops.head(RANGES_SHOWN).iterrows():
            shown = self.options.shown(crop)
            lines.append(f"{YIELDS_OF}{crop_label(crop)}: {_range_text(row, shown.text)}")
        if len(crops) > RANGES_SHOWN:
            lines.append(f"{YIELDS_OF}{count(len(crops) - RANGES_SHOWN, 'more crop')} are not listed")
        self.read.notes[:0] = lines

    def note_values(self, rows: pd.DataFrame, names: Sequence[str]) -> None:
        """Lead the notes with the first columns' values, as they are stored."""
        ranges = {name: rows[name].agg(_RANGE) for name in names[:RANGES_SHOWN]}
        self.read.notes[:0] = [
            f"values of {name}: {_range_text(row, lambda value: f'{value:,.5g}')}"
            for name, row in ranges.items()
            if row["count"]
        ]

    def _replacement(self, row: pd.Series, keys: pd.Series) -> str:
        about = row.reindex(["crop", "year", "season", "practice", "date", "event"]).dropna()
        if "crop" in about:
            about["crop"] = crop_label(about["crop"])
        thing = " ".join(filter(None, map(format_value, [keys[row["unit_id"]], *about])))
        if row["column"] == "yield_kg_ha":
            text = self.options.shown(row["crop"]).text
            return f"{thing}: yield {text(row['before'])} with {text(row['after'])}"
        return f"{thing}: {row['column']} {format_value(row['before'])} with {format_value(row['after'])}"


def _range_text(row: pd.Series, text: Callable[[float], str]) -> str:
    low, median, high = (text(row[name]) for name in ("min", "median", "max"))
    return median if low == high else f"median {median}, from {low} to {high}"


def format_counts(counts: dict[str, int], unchanged: int, otherwise: str) -> str:
    if not any(counts.values()):
        return otherwise
    return ", ".join(
        f"{number:,} {word}" for word, number in (counts | {"unchanged": unchanged}).items() if number
    )


def format_value(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    return f"{value:.6g}" if isinstance(value, float) else shortened(value)

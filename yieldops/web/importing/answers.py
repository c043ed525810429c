"""A form's answers as the options of an import."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from db.workspace import Workspace
from yieldops.common.hints import COLUMN, MEANING, hint
from yieldops.errors import InputError
from yieldops.files import limits
from yieldops.files.options import ReadOptions, parse_mass, parse_scale
from yieldops.files.table import quoted
from yieldops.operations.imports.choices import Allowance, ImportChoices
from yieldops.operations.imports.previews import ImportRequest
from yieldops.web.importing.controls import CONTROLS, KINDS, NO_COLUMN

YEARS = range(1850, 2201)
_TEXTS = (
    *("farm", "crop", "unit", "kind", "parent", "yield_unit", "date_order", "decimal", "split_year"),
    *("encoding", "sheet", "layer"),
)


async def _form(request: Request) -> dict[str, str]:
    form = await request.form(max_files=0, max_part_size=4096)
    return {name: value.strip() for name, value in form.items() if isinstance(value, str) and value.strip()}


Answers = Annotated[dict[str, str], Depends(_form)]
"""The values of a form whose controls are not known beforehand, without the blank ones."""


def import_request(workspace: Workspace, paths: Sequence[Path], answers: Mapping[str, str]) -> ImportRequest:
    kind = answers.get("table", "")
    if kind not in KINDS:
        raise InputError("choose what the file holds")
    if len(paths) > 1 and (whole := [name for name in ("replace", "retire_missing") if name in answers]):
        raise InputError(hint("", *whole) + "only one file at a time can drop or retire what it leaves out")
    allowed = frozenset(each for each in Allowance if each in _about("allow", answers))
    choices = ImportChoices(
        False, allowed, "supersede" in answers, "retire_missing" in answers, answered_day(answers, "on")
    )
    weighed_kg = parse_mass(answers["weighed"]) if "weighed" in answers else None
    options = read_options(workspace, answers)
    return ImportRequest(kind, paths, options, choices, answers.get("new_field"), weighed_kg)


def read_options(workspace: Workspace, answers: Mapping[str, str]) -> ReadOptions:
    for name, answer in answers.items():
        _check(name, answer)
    columns = {name: header for header, name in _about(MEANING, answers).items()}
    columns |= {name: header * (header != NO_COLUMN) for name, header in _about(COLUMN, answers).items()}
    where = list(_about("where", answers).items())
    if "where" in answers:
        where.append((answers["where"], answers.get("where_value", "")))
    given: dict[str, Any] = {name: answers.get(name) for name in _TEXTS}
    given |= {name: name in answers for name in ("merge_parts", "skip_unknown", "replace")}
    return ReadOptions(
        workspace.config.crops,
        workspace.today(),
        columns,
        year=_year(answers),
        crs=_crs(answers),
        where=where,
        scales={name: parse_scale(name, text) for name, text in _about("scale", answers).items()},
        **given,
    )


def _about(option: str, answers: Mapping[str, str]) -> dict[str, str]:
    """The answers to an option that is asked for several subjects, by subject."""
    prefix = f"{option}:"
    return {name.removeprefix(prefix): answer for name, answer in answers.items() if name.startswith(prefix)}


def _check(name: str, answer: str) -> None:
    limits.enforce(quoted(answer), len(answer), limits.NAME_CHARACTERS, "characters")
    control = CONTROLS.get(name)
    if "\0" in answer or (control and control.choices and answer not in control.choices):
        raise InputError(f"{quoted(answer)} is not a possible answer")


def _year(answers: Mapping[str, str]) -> int | None:
    text = answers.get("year")
    if text and not (text.isdecimal() and int(text) in YEARS):
        raise InputError(hint("", "year") + f"{quoted(text)} is not a year from {YEARS[0]} to {YEARS[-1]}")
    return int(text) if text else None


def answered_day(answers: Mapping[str, str], name: str) -> date | None:
    try:
        day = date.fromisoformat(answers[name]) if name in answers else None
    except ValueError:
        day = date.min
    if day and day.year not in YEARS:
        raise InputError(hint("", name) + f"{quoted(answers[name])} is not a day such as 2024-10-31")
    return day


def _crs(answers: Mapping[str, str]) -> str | None:
    """Only a code: a full definition could name a file or a URL for PROJ to open."""
    if "crs" not in answers:
        return None
    if not (code := re.fullmatch(r"(?:(EPSG|ESRI)[: ]*)?([0-9]{4,6})", answers["crs"].upper())):
        raise InputError(hint("", "crs") + f"{quoted(answers['crs'])} is not a code such as EPSG:32615")
    return f"{code[1] or 'EPSG'}:{code[2]}"

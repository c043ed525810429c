"""An import's options as a form's controls, in a grower's words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from yieldops.common.hints import COLUMN, MEANING, Question, which_column
from yieldops.config.settings import Config
from yieldops.operations.imports.choices import Allowance
from yieldops.season.crops import crop_label
from yieldops.web.importing.uploads import State

KINDS = {
    "units": "Field or region boundaries",
    "yields": "Yields by field or region",
    "harvest": "Combine yield monitor files",
    "seasons": "Crops and sowing dates",
    "events": "Hail, replanting and other events",
    "planted": "Planted areas",
    "weather": "Weather station readings",
    "observations": "Satellite or crop observations",
    "features": "Other figures for each season",
}
"""Scenes are left out: their files name other files and URLs for the server to read."""
NO_COLUMN = "(none)"
_NOT_SAID = "As the file says"


@dataclass(frozen=True)
class Control:
    label: str
    type: str = "text"
    """`select`, or the type of an `input`."""
    choices: Mapping[str, str] | None = None
    """Values with their labels. A text box only suggests them."""
    example: str = ""
    name: str = ""


def _select(label: str, choices: Mapping[str, str] | Iterable[str], blank: str = _NOT_SAID) -> Control:
    labelled = choices if isinstance(choices, Mapping) else {each: each for each in choices}
    return Control(label, "select", {"": blank, **labelled})


_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}
CONTROLS = {
    "farm": Control("Farm"),
    "crop": Control("Crop, where the file gives none"),
    "year": Control("Harvest year, where the file gives none", "number"),
    "unit": Control("The one field that the file is about"),
    "kind": _select("Each row is", {"field": "A field", "region": "A region"}),
    "parent": Control("The region that these lie in"),
    "yield_unit": _select("Yields are in", ("t/ha", "kg/ha", "dt/ha", "bu/ac", "lb/ac")),
    "date_order": _select("01/02/2024 means", {"dmy": "1 February", "mdy": "January 2"}),
    "decimal": _select("1,234 means", {"point": "More than a thousand", "comma": "A little over one"}),
    "split_year": _select("A season such as 2015-16 is harvested in", {"first": "2015", "second": "2016"}),
    "encoding": _select("The file's letters", _ENCODINGS),
    "sheet": Control("Sheet"),
    "layer": Control("Layer"),
    "crs": Control("Coordinate system, as its EPSG code", example="EPSG:32615"),
    "merge_parts": Control("Join shapes that share an id into one field", "checkbox"),
    "skip_unknown": Control("Leave out fields and regions that are not known", "checkbox"),
    "replace": Control("Drop all other figures of these seasons", "checkbox"),
    "supersede": Control("These replace the fields on their ground, and take over their history", "checkbox"),
    "retire_missing": Control("Retire the farm's fields that are not in this file", "checkbox"),
    "on": Control("The day of replacing or retiring, if not today", "date"),
    "as_of": Control("Use the forecasts up to this day, if not today", "date"),
    "new_field": Control("Name for a new field made of the points outside known fields"),
    "weighed": Control("Weighed total, to calibrate the combine", example="61.2t"),
    "where": Control("Read only rows where this column"),
    "where_value": Control("has this value"),
}
_ALLOWANCES: dict[str, str] = {
    Allowance.second_crop: "This is right: it is a second crop",
    Allowance.overlap: "This is right: they are plots inside other fields",
    Allowance.moved: "This is right: the stored outlines were wrong",
    Allowance.scale: "These values are right as they are",
    Allowance.future: "This is right: they count only from that day",
}
_OVERRIDES = {
    "crop": "Crop, if the file's is missing or wrong",
    "year": "Harvest year, if the file's is missing or wrong",
}
"""For a combine's files, these answers outrank what the file says."""
_COLUMN_WORDS = {"unit": "field's id", "name": "field's name", "sown_on": "sowing date"}

_FIRST = {
    "units": "crop year",
    "harvest": "crop year weighed",
    "yields": "crop year",
    "seasons": "crop year",
    "risk": "crop as_of",
}
_FURTHER = {
    "units": "kind parent merge_parts supersede retire_missing on crs layer",
    "yields": "unit yield_unit split_year skip_unknown where",
    "harvest": "unit new_field yield_unit crs layer",
    "seasons": "unit split_year skip_unknown where",
    "planted": "unit crop year split_year skip_unknown where",
    "risk": "yield_unit skip_unknown",
    "features": "unit crop year replace skip_unknown where",
}
_COLUMNS = {
    "units": "unit name farm crop",
    "yields": "unit farm crop year yield",
    "harvest": "yield moisture",
    "risk": "unit farm crop guarantee area price",
    "seasons": "unit farm crop year sown_on",
}


def first_questions(kind: str) -> list[Question]:
    """What is worth asking of any file of a kind."""
    return [Question(option) for option in ["farm", *_FIRST.get(kind, "").split()]]


def further_questions(kind: str, headers: list[str]) -> list[Question]:
    """The remaining options that apply to a kind."""
    options = f"{_FURTHER.get(kind, 'unit skip_unknown where')} date_order decimal encoding sheet".split()
    columns = _COLUMNS.get(kind, "unit date").split() if headers else []
    return [
        *(replace(which_column(name), choices=tuple(headers)) for name in columns),
        *(Question(option, choices=tuple(headers) * (option == "where")) for option in options),
    ]


class FormControls(NamedTuple):
    raised: list[Control]
    """For the questions of the latest refusal or notes."""
    usual: list[Control]
    further: list[Control]


def all_questions(kind: str, headers: list[str], asked: Iterable[Question]) -> list[Question]:
    return [*first_questions(kind), *asked, *further_questions(kind, headers)]


def form_controls(kind: str, state: State, config: Config, farms: list[str]) -> FormControls:
    """Every control once. One that has an answer counts as usual."""
    raised = controls_of(state.outcome.questions, config, farms)
    offered = controls_of(all_questions(kind, state.headers, state.asked), config, farms)
    if kind == "harvest":
        for name, label in _OVERRIDES.items():
            shown = raised if name in raised else offered
            shown[name] = replace(shown[name], label=label)
    others = {name: each for name, each in offered.items() if name not in raised}
    usual = {*state.answers, *map(control_name, first_questions(kind))}
    return FormControls(
        list(raised.values()),
        [each for name, each in others.items() if name in usual],
        [each for name, each in others.items() if name not in usual],
    )


def control_name(question: Question) -> str:
    return f"{question.option}:{question.subject}" if question.subject else question.option


def controls_of(questions: Iterable[Question], config: Config, farms: Iterable[str]) -> dict[str, Control]:
    """By name. Where two questions are alike, the first counts."""
    suggested = {
        "farm": {farm: farm for farm in farms},
        "crop": {crop_label(crop): crop_label(crop) for crop in config.crops},
    }
    found: dict[str, Control] = {}
    for question in questions:
        name, control = control_name(question), _control(question)
        found.setdefault(name, replace(control, name=name, choices=suggested.get(name, control.choices)))
        if name == "where":
            found["where_value"] = replace(CONTROLS["where_value"], name="where_value")
    return found


def _control(question: Question) -> Control:
    option, subject, choices = question.option, question.subject, question.choices
    if option == "allow":
        return Control(_ALLOWANCES[subject], "checkbox")
    if option == "scale":
        return Control(f"Multiply {subject} by; after a comma, what to add", example="0.01")
    if option == MEANING:
        return _select(f"The column “{subject}” holds", {name: _spaced(name) for name in choices}, "Not said")
    if option == COLUMN:
        label = f"The column with the {_COLUMN_WORDS.get(subject) or _spaced(subject)}"
        offered = {header: header for header in choices} | {NO_COLUMN: "None of them"}
        return _select(label, offered, "Find it by its name")
    label = f"Read only rows where “{subject}” is" if subject else CONTROLS[option].label
    return _select(label, choices, "Not chosen") if choices else replace(CONTROLS[option], label=label)


def _spaced(name: str) -> str:
    return name.replace("_", " ")

"""An import's refusals and notes, reworded for a form, which has no file, rows or columns."""

import re
from collections.abc import Iterable

from yieldops.common.hints import Message
from yieldops.operations.entries.job import ENTERED
from yieldops.operations.imports.job import YIELDS_OF

_OF_FILES = rf"^{ENTERED}(, rows? [^:]+)?: | \(rows? \d[^)]*\)| \([\d,]+ more like it\)"
_LEFT_OUT = (
    "not in this file",
    "seasons: ",
    "second crops of",
    "ignored columns",
    "retired on",
    "allowed: ",
    YIELDS_OF,
)
"""Notes that say nothing of a form, or that its summary repeats."""
_REWORDED = {
    r"^repaired invalid boundaries.*": "parts or holes of the outline overlapped, and were joined",
    r"^replaced boundaries.*": "the next run reads the satellite pictures again for the new outline",
    r".*outside their farm's own files they are: (.*)": r"outside its own farm's files, the id is \1",
    r"^these stay retired.*": "the field stays retired",
    r"^these lie on the ground of active fields(.*)\. They may.*": r"the outline overlaps another field\1",
    r"^the ids .* outlines elsewhere, (.*? km) away.*": r"the new outline is \1 from the old one",
    r"^the boundary": "the outline",
    r'^there already is a unit (".*"), retired .* another id': r"\1 is in use; choose another name",
    r"choose another id, or": "choose another name, or",
    r"^the id (.*) is in use, and each part needs a new one": r"\1 is in use, and each part needs a new name",
    r"^the comma in \w+ \"(\d+),(\d+)\" may.*": r'"\1,\2" may mean \1.\2 or \1\2; write it as one of those',
    r"^the yield is wet, and moisture_pct is": "the moisture is",
    r"^wet yields are brought": "the yield was brought",
    r"^replaced .*: yield .*|^replaced .*: harvested_ha .*": "",
    r"^stored as outliers.*": "this yield is far from the field's others, so it is kept out of its trend",
    r"year is the year of harvest": "the year is that of the harvest",
    r"give harvested_on": "give the harvest date",
    r"^this season is": "the crop is stored as",
    r"^(yield|damage) is": r"the \1 is",
    r"^moisture_pct": "the moisture",
    r"^harvested_(ha|ac)": "the harvested area",
    r"^sown_on": "the sowing date",
    r"^harvested_on": "the harvest date",
    r"^(winter|spring|durum|sugar|dry)_": r"\1 ",
}


def in_form_words(message: str | Exception) -> str:
    """A whole sentence, or nothing."""
    text = re.sub(_OF_FILES, "", Message.of(message).page)
    for pattern, words in _REWORDED.items():
        text = re.sub(pattern, words, text)
    return text and f"{text[0].upper()}{text[1:].rstrip('.')}."


def form_notes(notes: Iterable[str]) -> list[str]:
    return list(filter(None, (in_form_words(note) for note in notes if not note.startswith(_LEFT_OUT))))

"""What `add_regions` did, in sentences."""

from collections.abc import Iterator

from yieldops.common.hints import hint
from yieldops.common.plurals import count
from yieldops.files.table import listed
from yieldops.operations.regions import Added, Addition
from yieldops.season.crops import crop_label


def added_lines(added: Added) -> Iterator[str]:
    for addition in added.additions:
        yield from _source_lines(addition)
    if added.placed:
        yield f"Fields that now have their region as parent: {added.placed:,}."
    if added.outside:
        yield f"Fields for which no source has a region with yields: {listed(added.outside)}."


def _source_lines(addition: Addition) -> Iterator[str]:
    source, where = addition.source, listed(addition.areas, 50)
    title, new = source.regions[0].upper() + source.regions[1:], f"{addition.drawn:,} of them new"
    if source.training_regions:
        yield f"{title} in {where}: {len(addition.regions):,}, {new}."
    else:
        yield f"{title}: {where}; {new}."
    others = [count(number, noun) for noun, number in addition.stored.items() if noun != "yield"]
    if yields := addition.stored["yield"]:
        yield f"Official yields: {yields:,} new, from {source.name}. Later runs look for more."
    if others:
        yield f"Also new: {' and '.join(others)}."
    for note in dict.fromkeys(each.note for each in addition.figures.values() if each and each.note):
        yield f"Note: {note}."
    yield f"Terms of use: {source.terms}"
    if addition.is_downloading:
        yield (
            f"The yields of {source.name} are being downloaded in the background, which takes some minutes. "
        ) + hint(
            "The first `yieldops run` after that stores them. To wait, run this again with --wait.",
            page="The first run after that stores them.",
        )
    elif addition.unavailable:
        yield f"No yields were fetched: {addition.unavailable}."
        if addition.without_yields:
            yield from source.manual_steps(addition.areas, addition.without_yields)
    elif addition.without_yields:
        crops = listed(map(crop_label, addition.without_yields))
        yield f"{source.name} has no recent yields of these {source.regions} for {crops}."

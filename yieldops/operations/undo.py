"""`yieldops undo`. This module loads without pandas."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from db.engine.connection import Row
from db.queries.records.changes import find_change, later_changes
from db.queries.records.undo import undo_change
from db.workspace import Workspace
from yieldops.common.hints import hint
from yieldops.errors import InputError
from yieldops.operations.changes import author

CHANGES_NAMED = 20


class Undone(NamedTuple):
    changes: Sequence[Row[Any]]
    """Newest first."""
    unpinned: list[int]
    """Models that were pinned, and had learned from these changes."""


def undo(workspace: Workspace, number: int | None = None, *, with_later: bool | Set[int] = False) -> Undone:
    """Take back one change, by default the last.

    `with_later`, also the later ones that need it. Given as numbers, it allows only those.
    """
    with workspace.alone(), workspace.transaction() as connection:
        change = find_change(connection, number)
        if change is None:
            raise InputError(
                "there is nothing to undo"
                if number is None
                else f"there is no change {number}" + hint("; `yieldops changes` lists them")
            )
        later = later_changes(connection, change.id)
        if cause := why_not_undoable(change, later):
            raise InputError(cause)
        if with_later is not True and {each.id for each in later} - (with_later or set()):
            raise InputError(_must_go_first(change, later))
        changes = [*later, change]
        return Undone(
            changes, [model for each in changes for model in undo_change(connection, each, author(workspace))]
        )


def described(change: Row[Any]) -> str:
    return f"change {change.id} ({change.action}, {change.summary})"


def why_not_undoable(change: Row[Any], later: Sequence[Row[Any]]) -> str | None:
    """`later` are the changes that rest on it."""
    if change.undone_at:
        return f"change {change.id} was undone already, on {change.undone_at.astimezone():%Y-%m-%d}"
    if change.why_final:
        return f"{described(change)} cannot be undone: {change.why_final}"
    for each in later:
        if each.why_final:
            return f"{described(each)} rests on change {change.id}, and cannot be undone: {each.why_final}"
    return None


def _must_go_first(change: Row[Any], later: Sequence[Row[Any]]) -> str:
    lines = [f"  {described(each)}" for each in later[:CHANGES_NAMED]]
    if len(later) > CHANGES_NAMED:
        lines.append(f"  and {len(later) - CHANGES_NAMED:,} more")
    text = "\n".join(
        [
            f"later changes rest on {described(change)}. These have to go first, in this order:",
            *lines,
            f"`yieldops undo {change.id} --with-later` takes them all back.",
        ]
    )
    return hint(text, page="nothing was undone, as the later changes below rest on this one")

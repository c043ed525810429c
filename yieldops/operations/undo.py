"""`yieldops undo`. This module loads without pandas."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from db.engine.connection import Row
from db.queries.records.changes import find_change, later_changes
from db.queries.records.undo import undo_change
from db.workspace import Workspace
from yieldops.errors import InputError
from yieldops.operations.changes import author

CHANGES_NAMED = 20


class Undone(NamedTuple):
    changes: Sequence[Row[Any]]
    """Newest first."""
    unpinned: list[int]
    """Models that were pinned, and had learned from these changes."""


def undo(workspace: Workspace, number: int | None = None, *, with_later: bool = False) -> Undone:
    """Take back one change, by default the last. `with_later`, also the later ones that need it."""
    with workspace.alone(), workspace.transaction() as connection:
        change = find_change(connection, number)
        if change is None:
            raise InputError(
                "there is nothing to undo"
                if number is None
                else f"there is no change {number}; `yieldops changes` lists them"
            )
        if change.undone_at:
            raise InputError(
                f"change {change.id} was undone already, on {change.undone_at.astimezone():%Y-%m-%d}"
            )
        later = later_changes(connection, change.id)
        _refuse_final(change, later)
        if later and not with_later:
            raise InputError(_must_go_first(change, later))
        changes = [*later, change]
        return Undone(
            changes, [model for each in changes for model in undo_change(connection, each, author(workspace))]
        )


def described(change: Row[Any]) -> str:
    return f"change {change.id} ({change.action}, {change.summary})"


def _refuse_final(change: Row[Any], later: Sequence[Row[Any]]) -> None:
    if change.why_final:
        raise InputError(f"{described(change)} cannot be undone: {change.why_final}")
    for each in later:
        if each.why_final:
            raise InputError(
                f"{described(each)} rests on change {change.id}, and cannot be undone: {each.why_final}"
            )


def _must_go_first(change: Row[Any], later: Sequence[Row[Any]]) -> str:
    lines = [f"  {described(each)}" for each in later[:CHANGES_NAMED]]
    if len(later) > CHANGES_NAMED:
        lines.append(f"  and {len(later) - CHANGES_NAMED:,} more")
    return "\n".join(
        [
            f"later changes rest on {described(change)}. These have to go first, in this order:",
            *lines,
            f"`yieldops undo {change.id} --with-later` takes them all back.",
        ]
    )

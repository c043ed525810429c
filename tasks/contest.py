"""The model for units with harvests of their own: the default, or a challenger that has beaten it."""

from functools import partial
from typing import Any

from db.models import newest_digest
from tasks.groups import Group, load_inputs, slot_of
from tasks.run import Run
from tasks.training import model_for
from yieldops.models.learners import AUTO, reads_steps
from yieldops.models.training import train, training_digest
from yieldops.season.panel import Panel
from yieldops.season.steps import with_steps


def panel_for(run: Run, group: Group, panel: Panel, learner: str) -> Panel:
    return (
        with_steps(panel, load_inputs(run.workspace, group, panel.as_of)) if reads_steps(learner) else panel
    )


def own_model(run: Run, group: Group, panel: Panel, digest: str) -> tuple[int, Any] | None:
    """Both are stored, and the usual rule of promotion decides between them."""
    slot, challenger = slot_of(group, panel.as_of), run.config.models.challenger
    default = partial(model_for, run, slot, "own", train=partial(train, panel, AUTO))
    # A model trained on incomplete inputs gives way without a contest, so no challenger may follow it.
    if challenger is None or not run.inputs_complete:
        return default(digest)
    entered = panel_for(run, group, panel, challenger)
    contest = f"{digest}/{training_digest(entered, challenger)[:24]}"
    challenge = partial(model_for, run, slot, "own", contest, partial(train, entered, challenger))
    with run.transaction() as connection:
        decided = newest_digest(connection, slot, "own") == contest
    if decided:
        return challenge()
    stored = default(f"{digest}/defending")
    with run.carrying_on("The challenger"):
        return challenge()
    return stored

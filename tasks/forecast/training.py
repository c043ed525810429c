"""The model for one group and week: the pinned one, else the stored one, or a new one if it is promoted."""

from collections.abc import Callable
from datetime import date
from functools import partial
from operator import call
from typing import Any

from db.loaders.embeddings import NOTHING_TO_EMBED, panel_for
from db.loaders.groups import load_shortage, model_key
from db.queries.forecasts.models import (
    add_model,
    current_model,
    newest_training_hash,
    pinned_model,
    read_validation,
)
from db.queries.inputs.batches import last_batch
from tasks.run import Report, Run
from tasks.step import step
from yieldops.models.forecast.promotion import Champion, defending_role, is_promoted, may_challenge
from yieldops.models.forecast.training import load_model, train, training_hash
from yieldops.models.learners.catalogue import AUTO, encoder_of
from yieldops.models.validation.scores import Trained
from yieldops.season.groups import Group
from yieldops.season.panel import Panel

Training = Callable[[], Trained[Any] | None]


@step("train {group.title}, week {day:%V}")
def train_model(
    run: Run, group: Group, day: date, role: str, input_hash: str, fit: Training, ahead: Training | None
) -> Report[bool]:
    """Train, validate and store a model. The value is False if there was nothing to learn from."""
    if (trained := (ahead and ahead()) or run.map(call, [fit])[0]) is None:
        return Report(False)
    key, provisional = model_key(group, day), load_shortage(run.workspace, group, run.gaps).in_past
    with run.transaction() as connection:
        champion = None
        if (rival := defending_role(group.kind, role)) and (current := current_model(connection, key, rival)):
            champion = Champion(read_validation(connection, current.validation_run_id), current.outdated)
        promoted = is_promoted(trained.validation, champion)
        model_id = add_model(
            connection,
            key,
            trained,
            role=role,
            input_hash=input_hash,
            promoted=promoted,
            provisional=provisional,
            run_id=run.id,
            last_batch_id=last_batch(connection, day),
        )
    outcome = "promoted" if promoted else "not promoted"
    return Report(True, [f"Model {model_id} ({trained.model.learner}) for {group.kind}s was {outcome}"])


def model_for(
    run: Run,
    group: Group,
    day: date,
    role: str,
    input_hash: str,
    fit: Training,
    ahead: Training | None = None,
) -> tuple[int, Any] | None:
    """The id and the model, trained only if its inputs have changed; None with nothing to learn from.

    `ahead` gives the same result as `fit`, if that has been worked out before.
    """
    key = model_key(group, day)
    with run.transaction() as connection:
        tried = newest_training_hash(connection, key, role) == input_hash
    if not tried and not train_model(run, group, day, role, input_hash, fit, ahead).value:
        return None
    with run.transaction() as connection:
        current = pinned_model(connection, key, role) or current_model(connection, key, role)
    return (current.id, load_model(current.artifact)) if current else None


def own_model(
    run: Run, report: Report[Any], group: Group, panel: Panel, input_hash: str
) -> tuple[int, Any] | None:
    """The model for units with harvests of their own: the default, or a challenger that has beaten it."""
    own = partial(model_for, run, group, panel.as_of, "own")
    default = partial(train, panel, AUTO)
    if (challenger := _challenger(run, report, group, panel)) is None:
        return own(input_hash, default)
    pair_hash = f"{input_hash}/{training_hash(*challenger)}"
    with run.transaction() as connection:
        decided = newest_training_hash(connection, model_key(group, panel.as_of), "own") == pair_hash
    if decided:
        return own(pair_hash, partial(train, *challenger))
    champion = own(f"{input_hash}/defending", default)
    with report.collect_errors("The challenger"):
        return own(pair_hash, partial(train, *challenger))
    return champion


def field_challenger(
    run: Run, report: Report[Any], group: Group, panel: Panel, field_hash: str
) -> tuple[int, Any] | None:
    """The challenger's id and model, if it validates no worse than the field model."""
    if challenger := _challenger(run, report, group, panel):
        with report.collect_errors("The challenger"):
            pair_hash = f"{field_hash}/{training_hash(*challenger)}"
            stored = model_for(run, group, panel.as_of, "own", pair_hash, partial(train, *challenger))
            with run.transaction() as connection:
                current = current_model(connection, model_key(group, panel.as_of), "own")
            return stored if current and current.training_digest == pair_hash else None
    return None


def _challenger(run: Run, report: Report[Any], group: Group, panel: Panel) -> tuple[Panel, str] | None:
    """The challenger's panel and learner, if there is one to try."""
    learner = run.config.models.challenger
    if learner is None or not may_challenge(
        learner, group.kind, history_complete=not load_shortage(run.workspace, group, run.gaps).in_past
    ):
        return None
    with report.collect_errors("The challenger"):
        extended, ids, problems = panel_for(run.workspace, group, panel, learner)
        report.problems += problems
        if len(ids) or not encoder_of(learner):
            return extended, learner
        report.done.append(f"{learner} did not enter for {group.label} on {panel.as_of}: {NOTHING_TO_EMBED}")
    return None

"""Stored models and their validation runs."""

import json
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, column, first_row, is_limited, past_farm_limit, rows, scalar
from yieldops.common.arrow import arrow_reader
from yieldops.models.validation.scores import Trained, Validation

_OF_KEY = """calendar = :calendar AND kind = :kind AND part = :part AND as_of = :as_of
    AND validation_run_id NOT IN (SELECT validation_run_id FROM retired_validation)"""
# Never a model from a later day, which may have seen this season's harvest.
_PINNED_FOR_KEY = """
    FROM model JOIN pin ON pin.model_id = id
    WHERE calendar = :calendar AND kind = :kind AND as_of <= :as_of
      AND extract(week FROM as_of) = extract(week FROM CAST(:as_of AS date))
    """


@dataclass(frozen=True)
class ModelKey:
    """A group of units and a week: what a model or an issue of forecasts is for."""

    calendar: str
    kind: str
    crop: str
    season: str
    year: int
    as_of: date
    part: int = 0
    """Each batch of a large group of fields has a model of its own."""


def add_validation(connection: Connection, key: ModelKey, learner: str, validation: Validation) -> int:
    return int(
        scalar(
            connection,
            """
            INSERT INTO validation_run (calendar, kind, crop, as_of, learner, lens, scores,
                                        predictions_parquet)
            VALUES (:calendar, :kind, :crop, :as_of, :learner, :lens, :scores, :predictions) RETURNING id
            """,
            **asdict(key),
            learner=learner,
            lens=validation.lens,
            scores=json.dumps(validation.scores),
            predictions=validation.predictions.to_parquet(index=False),
        )
    )


def read_validation(connection: Connection, validation_id: int) -> Validation:
    query = "SELECT lens, scores, predictions_parquet FROM validation_run WHERE id = :id"
    with past_farm_limit(connection):
        lens, scores, stored = rows(connection, query, id=validation_id)[0]
    predictions = pd.read_parquet(arrow_reader(stored))
    if is_limited(connection):
        predictions = predictions[predictions["unit"].isin(column(connection, "SELECT key FROM unit"))]
    return Validation(lens, scores, predictions)


def add_model(
    connection: Connection,
    key: ModelKey,
    trained: Trained[Any],
    *,
    role: str,
    input_hash: str,
    promoted: bool,
    provisional: bool,
    run_id: int,
    last_batch_id: int | None,
) -> int:
    return int(
        scalar(
            connection,
            """
            INSERT INTO model (calendar, kind, part, as_of, role, learner, training_digest, artifact,
                               promoted, provisional, validation_run_id, run_id, last_batch_id)
            VALUES (:calendar, :kind, :part, :as_of, :role, :learner, :digest, :artifact, :promoted,
                    :provisional, :validation_id, :run_id, :last_batch_id)
            RETURNING id
            """,
            **asdict(key),
            role=role,
            learner=trained.model.learner,
            digest=input_hash,
            artifact=trained.model.to_bytes(),
            promoted=promoted,
            provisional=provisional,
            validation_id=add_validation(connection, key, trained.model.learner, trained.validation),
            run_id=run_id,
            last_batch_id=last_batch_id,
        )
    )


def current_model(connection: Connection, key: ModelKey, role: str) -> Row[Any] | None:
    """The `id`, `artifact`, `validation_run_id` and `outdated` of the newest promoted model for a key.

    It is `outdated`, and so replaced without a comparison, if it was trained while a source was failing, or
    if any import was corrected or undone since.
    """
    query = f"""
        SELECT id, artifact, training_digest, validation_run_id, provisional OR EXISTS (
            SELECT FROM change WHERE undone_at > recorded_at OR (corrects AND made_at > recorded_at)
        ) AS outdated
        FROM model
        WHERE {_OF_KEY} AND role = :role AND promoted ORDER BY id DESC LIMIT 1
        """
    return first_row(connection, query, **asdict(key), role=role)


def pinned_model(connection: Connection, key: ModelKey, role: str) -> Row[Any] | None:
    query = f"SELECT id, artifact {_PINNED_FOR_KEY} AND part = :part AND role = :role"
    return first_row(connection, query, **asdict(key), role=role)


def pinned_model_ids(connection: Connection) -> list[int]:
    return [row.model_id for row in rows(connection, "SELECT model_id FROM pin ORDER BY 1")]


def pinned_ids(connection: Connection, key: ModelKey) -> list[int]:
    return [row.id for row in rows(connection, f"SELECT id {_PINNED_FOR_KEY} ORDER BY id", **asdict(key))]


def validations_of_issue(connection: Connection, issue_id: int) -> list[Validation]:
    """The validation results of the models behind an issue of forecasts."""
    query = (
        "SELECT validation_run_id FROM model WHERE id IN (SELECT model_id FROM forecast WHERE issue_id = :id)"
    )
    return [
        read_validation(connection, row.validation_run_id) for row in rows(connection, query, id=issue_id)
    ]


def newest_training_hash(connection: Connection, key: ModelKey, role: str) -> str | None:
    """The hash of the training data of the newest model for a key, promoted or not."""
    query = f"SELECT training_digest FROM model WHERE {_OF_KEY} AND role = :role ORDER BY id DESC LIMIT 1"
    digest: str | None = scalar(connection, query, **asdict(key), role=role)
    return digest

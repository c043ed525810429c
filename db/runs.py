"""The record of each run."""

import json
from collections.abc import Mapping, Sequence
from datetime import date

from db.connection import Connection, execute, scalar


def start_run(
    connection: Connection,
    as_of: date,
    live: bool,
    code_version: str,
    config: Mapping[str, object],
    libraries: Mapping[str, str],
) -> int:
    return int(
        scalar(
            connection,
            """
            INSERT INTO run (as_of, live, code_version, config, libraries)
            VALUES (:as_of, :live, :code_version, :config, :libraries) RETURNING id
            """,
            as_of=as_of,
            live=live,
            code_version=code_version,
            config=json.dumps(config),
            libraries=json.dumps(libraries),
        )
    )


def finish_run(connection: Connection, run_id: int, problems: Sequence[str]) -> None:
    execute(
        connection,
        "UPDATE run SET finished_at = now(), problems = :problems WHERE id = :id",
        id=run_id,
        problems=list(problems),
    )

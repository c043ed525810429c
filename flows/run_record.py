"""The record of a run: its row in the database, and its summary in Prefect."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date

import httpx
from prefect.artifacts import create_markdown_artifact

from db.engine.locks import RUN, locked
from db.queries.forecasts.models import pinned_model_ids
from db.queries.forecasts.run_requests import take_requests
from db.queries.forecasts.runs import finish_run, record_run_input_hash, start_run
from db.queries.inputs.batches import last_batch
from db.services.outbox import report_failed_run
from db.workspace import Workspace
from tasks.run import PartlyFailed, Report, Run
from yieldops.common.forecast_words import INTERRUPTED
from yieldops.common.hashes import content_hash
from yieldops.common.hints import page_text
from yieldops.config.provenance import code_version, library_versions, recorded_config
from yieldops.errors import DatabaseError, YieldOpsError


@contextmanager
def recorded_run(
    flow: str, as_of: date | None = None, *, send: bool = False
) -> Iterator[tuple[Run, Report[None]]]:
    """A run that no other overlaps, and its empty report. Today's run always sends."""
    with closing(Workspace()) as workspace, locked(workspace.database, RUN):
        day = as_of or workspace.today()
        live = day == workspace.today()
        with workspace.transaction() as connection:
            config = recorded_config(workspace.config)
            run_id = start_run(connection, flow, day, live, code_version(), config, library_versions())
            if live and flow == "weekly":
                take_requests(connection, run_id)
        run, report = Run(workspace, run_id, day, live=live, send=send or live), Report[None]()
        try:
            yield run, report
        except BaseException as error:
            cause = f"the run stopped: {error if isinstance(error, YieldOpsError) else type(error).__name__}"
            report.fail(INTERRUPTED if isinstance(error, KeyboardInterrupt) else cause)
            with suppress(DatabaseError):
                _finish(flow, run, report, stopped=True)
                if run.send and isinstance(error, Exception):
                    report_failed_run(workspace, day, cause)
            raise
        _finish(flow, run, report)
        if report.problems:
            raise PartlyFailed(report)


def repeats_last_run(run: Run) -> bool:
    """Whether forecasts and alerts are already stored for this day, these inputs and these settings."""
    settings = run.live, run.send, recorded_config(run.config), code_version()
    with run.transaction() as connection:
        input_hash = content_hash(
            run.as_of, last_batch(connection, date.max), pinned_model_ids(connection), *settings
        )
        return record_run_input_hash(connection, run.id, input_hash)


def _finish(flow: str, run: Run, report: Report[None], *, stopped: bool = False) -> None:
    with run.transaction() as connection:
        finish_run(connection, run.id, list(map(page_text, report.done)), report.problems, stopped=stopped)
    lines = [f"# {flow.capitalize()} run {run.id}, as of {run.as_of}"]
    for heading, items in {"Problems": report.problems, "Done": report.done or ["Nothing new."]}.items():
        if items:
            lines += ["", f"## {heading}", "", *(f"- {_as_text(item)}" for item in items)]
    # A Prefect server that does not answer must not keep the operators from hearing of a failed run.
    with suppress(httpx.HTTPError):
        create_markdown_artifact("\n".join(lines), key=f"yieldops-{flow}")


def _as_text(line: str) -> str:
    """With all punctuation escaped, so that a user's name for a field is never read as Markdown or HTML."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(line.split()))

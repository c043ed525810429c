"""An edit is stored while a run is under way, and the run ends as if the edit had come first."""

import re
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
import shapely
from prefect.runtime import task_run

from db.engine import locks
from db.engine.connection import execute, scalar
from db.queries.records.recent_edits import count_unread_edits, take_watermark
from db.watched_workspace import WatchedWorkspace
from flows import edits
from tasks.run import Report, Run
from tests.operation.replay import STATE
from tests.records.office import AUGUST, Office, csv, fields
from tests.world_services import serve
from yieldops.demo.home import world_config
from yieldops.demo.simulation.world import World
from yieldops.errors import DatabaseError, EditedError
from yieldops.operations import units
from yieldops.operations.events import add_event
from yieldops.operations.imports.files import import_files
from yieldops.operations.notes import Note, add_note
from yieldops.operations.removal import plan_removal, remove_units
from yieldops.operations.reproduce import reproduce

DAY = date(2024, 7, 15)
WORLD = World(fields=8, first_year=2022, last_year=2024, revisit_days=14, failing_share=0.4, parcel_m=250)


@pytest.fixture(autouse=True)
def _without_pauses(monkeypatch):
    monkeypatch.setattr(edits, "QUIET_S", 0)
    monkeypatch.setattr(locks, "PATIENCE_MS", 50)


def farm_of(home, services):
    office = Office(home)
    home.configure(re.sub(r"backfill_years = \d+", "backfill_years = 0", world_config(WORLD, services)))
    office.workspace = home.workspace
    WORLD.write_files(home.path, DAY)
    for name in ("units.geojson", "seasons.csv", "yields.csv"):
        import_files(office.workspace, Path(name).stem, [home.path / name], office.options())
    return office


def edits_by_task(office, queued):
    """Each follows the first transaction of the next task whose name starts so.

    The last retires a field whose alert is `queued` to be sent.
    """
    workspace, (redrawn, corrected, renamed, erased, *_) = office.workspace, WORLD.units.index

    def redraw():
        outline = WORLD.units.geometry[redrawn]
        smaller = shapely.affinity.scale(outline, 0.8, 0.8)
        office.bring("units", csv("unit,wkt", [(redrawn, f'"{smaller.wkt}"')]))

    def correct_harvest(t_ha):
        query = "SELECT crop FROM latest_yield JOIN unit ON id = unit_id WHERE key = :key AND year = 2023"
        crop = office.home.sql(query, key=corrected).iat[0, 0]
        office.bring("yields", csv("unit,year,yield_t_ha", [(corrected, 2023, t_ha)]), crop=crop)

    return [
        ("fetch weather", lambda: units.rename(workspace, renamed, "renamed")),
        ("extract scenes", redraw),
        ("extract scenes", lambda: remove_units(workspace, plan_removal(workspace, [erased]))),
        ("open seasons", lambda: correct_harvest(4)),
        ("train", lambda: add_event(workspace, redrawn, "hail", DAY - timedelta(9), 30, None)),
        ("forecast", lambda: add_event(workspace, corrected, "hail", DAY - timedelta(9), 90, None)),
        ("add up totals", office.undo),
        ("send alerts", lambda: units.retire(workspace, queued[:1], DAY - timedelta(1))),
    ]


def test_a_run_with_an_edit_at_every_stage_ends_as_one_that_began_after_them(new_home, monkeypatch):
    transaction = WatchedWorkspace.transaction

    @contextmanager
    def then_edit(workspace):
        with transaction(workspace) as connection:
            yield connection
        if waiting and (task_run.name or "").startswith(waiting[0][0]):
            if waiting[0][0] == "send alerts":
                queued.extend(during.home.sql("SELECT unit FROM open_alerts ORDER BY 1")["unit"])
            waiting.pop(0)[1]()

    with serve(WORLD) as services:
        services.today, queued = DAY, []
        before, during = farm_of(new_home(), services), farm_of(new_home(), services)
        waiting = edits_by_task(during, queued)
        monkeypatch.setattr(WatchedWorkspace, "transaction", then_edit)
        during.run(DAY, send=True)
        for _, edit in edits_by_task(before, queued):
            edit()
        before.run(DAY, send=True)
        emails = [email.get_body(("plain",)).get_content() for email in services.mail.emails]

    assert not waiting and queued[0] not in set(during.home.sql("SELECT unit FROM open_alerts")["unit"])
    assert (
        len(emails) == 2 and re.sub(r" The forecast of .* was revised .*back\.", "", emails[0]) == emails[1]
    )
    open_alerts = "SELECT unit, rule, severity, percent_below FROM open_alerts ORDER BY 1, 2"
    totals = "SELECT unit, crop, production_t FROM current_totals ORDER BY 1, 2"
    for name, query in (STATE | {"alerts": open_alerts, "totals": totals}).items():
        pd.testing.assert_frame_equal(during.home.sql(query), before.home.sql(query), obj=name)
    assert during.home.sql("SELECT FROM observation WHERE unit_id NOT IN (SELECT id FROM unit)").empty
    for forecast_id in during.home.sql("SELECT min(id) AS id FROM forecast GROUP BY issue_id")["id"]:
        assert reproduce(during.workspace, int(forecast_id)).same
    with during.workspace.transaction() as connection:
        assert count_unread_edits(connection) == 0
    for office in (before, during):
        office.home.database.close()


@pytest.fixture
def office(home):
    made = Office(home)
    made.bring("units", fields("AB"), farm="Home")
    return made


def watched(workspace):
    with workspace.transaction() as connection:
        return WatchedWorkspace(workspace, take_watermark(connection), lambda *_: True)


def test_an_edit_ends_a_long_transaction_of_a_run_and_nothing_of_it_is_kept(office):
    with (
        locks.locked(office.workspace.database, locks.RUN),
        pytest.raises(EditedError),
        watched(office.workspace).transaction() as connection,
    ):
        execute(connection, "UPDATE unit SET name = 'by the run'")
        units.rename(office.workspace, "A", None, "by the edit")
        scalar(connection, "SELECT 1")

    assert office.home.sql("SELECT name FROM unit WHERE name LIKE 'by%'")["name"].tolist() == ["by the edit"]


def test_a_scouts_note_neither_waits_for_a_run_nor_stops_it(office):
    workspace = watched(office.workspace)
    with locks.locked(office.workspace.database, locks.RUN):
        with workspace.transaction() as connection:
            execute(connection, "UPDATE unit SET name = 'by the run'")
            change = add_note(office.workspace, Note(token="0" * 32, field="A", text="Wet by the gate"))
            scalar(connection, "SELECT 1")
        with workspace.transaction() as connection:
            assert scalar(connection, "SELECT bool_and(name = 'by the run') FROM unit")
        assert not change.is_empty

        add_note(office.workspace, Note(token="1" * 32, field="A", cause="hail", damage_pct=30))
        with pytest.raises(EditedError), workspace.transaction():
            pass


def test_a_lost_database_is_not_taken_for_an_edit(office):
    with pytest.raises(DatabaseError) as raised, watched(office.workspace).transaction() as connection:
        execute(connection, "SELECT pg_terminate_backend(pg_backend_pid())")

    assert not isinstance(raised.value, EditedError)


def test_a_preview_of_an_import_does_not_stop_a_run(office):
    workspace = watched(office.workspace)
    office.bring("units", fields("X", row=1), farm="Home", dry_run=True)

    with workspace.transaction() as connection:
        assert scalar(connection, "SELECT count(*) FROM unit WHERE kind = 'field'") == 2


def test_a_stream_of_reports_from_the_field_cannot_keep_a_run_from_ending(office):
    attempts, wednesday = [], AUGUST + timedelta(3)

    def work(run, report):
        report.fail(f"problem {len(attempts)}")
        attempts.append(add_event(office.workspace, "A", "note", wednesday, None, f"note {len(attempts)}"))
        with run.transaction():
            pass

    report = Report()
    edits.despite_edits(Run(office.workspace, 0, wednesday, live=False, send=False), report, work)

    assert len(attempts) == edits.THOROUGH_ATTEMPTS + 1
    assert report.problems == [f"problem {edits.THOROUGH_ATTEMPTS}"]

"""The short form of the fault suite. `python -m benchmarks.faults` is the long one."""

from datetime import date
from random import Random

from tests.operation import edits, faults
from tests.operation.faults import Reference, database_crash, full_disk, kill, mail_down, survive, two_at_once
from tests.operation.replay import replay
from tests.world_services import serve
from yieldops.demo.simulation.world import World

PLAN = {
    date(2024, 6, 10): [faults.service("500", faults.WEATHER), database_crash, kill, kill],
    date(2024, 6, 24): [full_disk, *faults.BAD_FILES, kill],
    date(2024, 7, 8): [faults.service("cut", faults.SEARCHES), mail_down, two_at_once],
}
EDITS = {date(2024, 6, 24): [edits.redraw], date(2024, 7, 8): [edits.undo_by_command]}


def test_a_season_full_of_faults_ends_as_a_clean_one_does(prefect):
    world = World(fields=12, first_year=2018, last_year=2024, revisit_days=10, failing_share=0.2)
    with serve(world) as services:
        with replay(world, services, min(PLAN)) as clean:
            reference = Reference(clean, PLAN, EDITS)
        with replay(world, services, min(PLAN)) as struck:
            landed, _ = survive(struck, reference, PLAN, Random(0))

    assert all(len(reference.state[name]) for name in ("observations", "forecasts", "alerts"))
    assert any(messages["email"] for messages in reference.messages.values())
    assert {"kill", "corrupt scene", "truncated scene", "cut search", "500 weather", "mail_down"} <= set(
        landed
    )

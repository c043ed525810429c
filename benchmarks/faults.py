"""The long form of the fault suite: `python -m benchmarks.faults [KILLS] [SEED]`. The farms are simulated."""

import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks import faults_calendar
from flows.server import prefect_server
from tests.operation import edits, faults
from tests.operation.replay import replay
from tests.world_services import serve
from yieldops.demo.simulation.world import World

WEEKS = [date(2024, 6, 10) + timedelta(weeks=week) for week in range(12)]
KILLS_A_WEEK = 12
EDITS = {
    WEEKS[1]: [edits.redraw],
    WEEKS[2]: [edits.undo_on_a_page, edits.enter_harvest],
    WEEKS[4]: [edits.change_crop],
    WEEKS[5]: [edits.undo_by_command, edits.write_note],
    WEEKS[7]: [edits.record_hail, edits.undo_on_a_page],
    WEEKS[8]: [edits.redraw],
    WEEKS[10]: [edits.undo_by_command, edits.change_crop],
}


def main(kills: int = 200, seed: int = 0) -> None:
    random, landed, extra = Random(seed), Counter[str](), 0
    cloudy = {"radar_days": 6, "overcast": (WEEKS[4], WEEKS[8]), "flood": (WEEKS[6], WEEKS[7])}
    world = World(seed=seed, fields=12, first_year=2018, last_year=2024, failing_share=0.2, **cloudy)
    others = [
        *(faults.database_crash, faults.full_disk, faults.mail_down, faults.two_at_once) * 2,
        *(faults.BAD_FILES + faults.BAD_REPLIES + faults.HANGS),
    ]
    random.shuffle(others)
    with TemporaryDirectory() as folder, prefect_server(Path(folder)), serve(world) as services:
        with replay(world, services, WEEKS[0], backfill_years=1) as clean:
            reference = faults.Reference(clean, WEEKS, EDITS)
        print({name: len(table) for name, table in reference.state.items()}, "in the clean season")
        while landed["kill"] < kills or others:
            # The other faults strike first, while the week's work is still to do.
            plan = {
                day: [
                    *([others.pop()] if others else []),
                    random.choice([faults.kill_in_radar] * 4 + faults.BAD_RADAR),
                    *[faults.kill] * KILLS_A_WEEK,
                ]
                for day in WEEKS
            }
            with replay(world, services, WEEKS[0], backfill_years=1) as struck:
                names, more = faults.survive(struck, reference, plan, random)
            landed.update(names)
            extra += more
            print(f"Same state as the clean season, and no alert lost. So far: {dict(landed)}")
    print(f"{extra} messages more than in clean seasons, notices of the faults included")
    faults_calendar.main()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

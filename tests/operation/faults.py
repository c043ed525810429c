"""What can go wrong in a week. Each fault strikes one run, and says whether it landed."""

import re
import shutil
import time
from contextlib import suppress

import pandas as pd
import psutil

from tests.http_faults import Fault
from tests.operation.edits import add_editor, edit_cleanly, edit_despite_kills
from tests.operation.replay import finish

SCENE_FILES, SEARCHES, WEATHER = r"GET .*\.tif", "/search", "/api/temporal"
RADAR_FILES = r"GET .*/v[vh]\.tif"
SUBJECTS = {SCENE_FILES: "scene", RADAR_FILES: "radar", SEARCHES: "search", WEATHER: "weather"}


def kill(replay, day, delay_s):
    process = replay.start(day)
    process.join(delay_s)
    process.kill()
    return finish(process) < 0


def kill_in_radar(replay, day, delay_s):
    """Soon after the run first asks for a radar file, so while it reads passes or estimates from them."""
    before, process = len(replay.services.requests), replay.start(day)
    while process.is_alive() and not any(
        re.search(RADAR_FILES, f"{each.method} {each.path}") for each in replay.services.requests[before:]
    ):
        time.sleep(0.05)
    process.join(delay_s / 5)
    process.kill()
    return finish(process) < 0


def database_crash(replay, day, delay_s):
    process = replay.start(day)
    process.join(delay_s)
    server = replay.server.process()
    for member in [server, *server.children()]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    return finish(process) != 0


def full_disk(replay, day, _delay_s):
    if not replay.small_disk:
        return False
    ballast = replay.folder / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(min(shutil.disk_usage(replay.folder).free + 1, 1 << 24))):
            pass
    try:
        return finish(replay.start(day)) != 0
    finally:
        ballast.unlink()


def two_at_once(replay, day, _delay_s):
    both = [replay.start(day), replay.start(day)]
    assert [finish(process) for process in both] == [0, 0]
    overlapping = "SELECT a.id FROM run a JOIN run b ON a.id < b.id AND a.finished_at > b.started_at"
    assert replay.query(overlapping).empty
    return True


def mail_down(replay, day, _delay_s):
    replay.services.mail.down = True
    try:
        return finish(replay.start(day)) != 0
    finally:
        replay.services.mail.down = False


def service(kind, match, **details):
    def strike(replay, day, _delay_s):
        before = len(replay.services.requests)
        replay.services.faults = [Fault(kind, match, **details)]
        try:
            finish(replay.start(day))
        finally:
            replay.services.faults = []
        return any(request.fault for request in replay.services.requests[before:])

    strike.__name__ = f"{kind} {SUBJECTS[match]}"
    return strike


BAD_FILES = [service(kind, SCENE_FILES) for kind in ("corrupt", "truncated")]
BAD_REPLIES = [
    service(kind, match) for kind in ("429", "500", "cut") for match in (SCENE_FILES, SEARCHES, WEATHER)
]
BAD_RADAR = [service(kind, RADAR_FILES) for kind in ("corrupt", "truncated", "500", "cut")]
HANGS = [service("hang", match, times=1) for match in (SCENE_FILES, SEARCHES, WEATHER)]


class Reference:
    """A season with nothing wrong: each week's duration and messages, and the state at the end.

    `edits` are those of `tests.operation.edits`, by the day whose run they precede.
    """

    def __init__(self, replay, days, edits):
        self.seconds, self.messages, self.edits = {}, {}, {}
        add_editor(replay)
        for day in days:
            self.edits[day] = [(edit, edit_cleanly(replay, edit, day)) for edit in edits.get(day, ())]
            self.seconds[day] = replay.run(day)
            self.messages[day] = replay.take_messages()
        self.state = replay.state()


def survive(replay, reference, plan, random):
    """Kill each week's edits and strike its run with its faults, let it run, and compare with the reference.

    Gives the names of the faults that landed, and how many more messages were sent than by the reference.
    """
    landed, extra = [], 0
    add_editor(replay)
    for day, faults in plan.items():
        for edit, clean in reference.edits[day]:
            landed += [f"kill in {edit.__name__}"] * edit_despite_kills(replay, edit, day, clean, random)
        for fault in faults:
            # Each run takes up where the last was stopped, so early strikes reach the end of the week too.
            if fault(replay, day, random.uniform(0, 0.5 * reference.seconds[day])):
                landed.append(fault.__name__)
            elif fault is kill:
                break
        replay.run(day)
        for channel, messages in replay.take_messages().items():
            expected = reference.messages[day][channel]
            lost = _news_about(replay.names, expected) - _news_about(replay.names, messages)
            assert not lost, f"{day}: no {channel} about {lost} in {messages}, as in {expected}"
            extra += len(messages) - len(expected)
    for name, table in replay.state().items():
        pd.testing.assert_frame_equal(table, reference.state[name], check_exact=True, obj=name)
    return landed, extra


def _news_about(names, messages):
    news = "".join(message.partition("Still open from earlier")[0] for message in messages)
    return {name for name in names if name in news}

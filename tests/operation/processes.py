"""Long-running commands, started and stopped as a service manager would."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil


def environment(**settings):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return plain | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | settings


@contextmanager
def running(command, env, folder):
    """Stopped as a service manager would, after which none of its processes may be left."""
    log = folder / f"{command[0]}-{command[1]}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=env, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            yield log
            assert process.poll() is None, log.read_text()
        finally:
            family = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGTERM)
            process.wait(120)
    wait_for(lambda: not any(map(is_alive, family)), log)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, log):
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        assert "Traceback" not in log.read_text(), log.read_text()
        time.sleep(1)

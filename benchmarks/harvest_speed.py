"""Times `yieldops import harvest` on a simulated file of a million points.

python -m benchmarks.harvest_speed
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.maps.combine import as_export, drive

TARGET_S = 60


def measure() -> Iterator[dict[str, object]]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o711)  # Under root, the database runs as another account.

        def yieldops(*arguments: str) -> None:
            command = [str(Path(sys.executable).with_name("yieldops")), *arguments]
            home = {"YIELDOPS_HOME": str(folder / "home")}
            subprocess.run(command, env=os.environ | home, check=True, stdout=subprocess.DEVNULL)

        points = drive(passes=500, length_m=4000, delay_s=8, noise=0.08)
        as_export(points).to_csv(folder / "log.csv", index=False)
        yieldops("init", "--offline")
        try:
            started = time.perf_counter()
            yieldops("import", "harvest", str(folder / "log.csv"), "--new-field", "Simulated")
            seconds = time.perf_counter() - started
        finally:
            yieldops("db", "stop")
    name = f"Import and clean {len(points):,} simulated harvest points, s"
    yield {"name": name, "value": round(seconds, 1), "target": TARGET_S, "met": seconds < TARGET_S}


if __name__ == "__main__":
    for row in measure():
        sys.stdout.write(json.dumps(row) + "\n")

"""Times `yieldops import harvest` on a simulated file of a million points.

python -m benchmarks.harvest_speed
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.maps.combine import as_export, drive


def main() -> None:
    command = Path(sys.executable).with_name("yieldops")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o711)  # Under root, the database runs as another account.
        home = os.environ | {"YIELDOPS_HOME": str(folder / "home")}
        as_export(drive(passes=500, length_m=4000, delay_s=8, noise=0.08)).to_csv(
            folder / "log.csv", index=False
        )
        subprocess.run([command, "init", "--offline"], env=home, check=True, capture_output=True)
        try:
            before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            arguments = ["import", "harvest", str(folder / "log.csv"), "--new-field", "Simulated"]
            subprocess.run([command, *arguments], env=home, check=True)
            after, wall_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - started
        finally:
            subprocess.run([command, "db", "stop"], env=home, check=True, capture_output=True)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{wall_s:.1f} s; {cpu_s:.1f} s of CPU without the database; {after.ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()

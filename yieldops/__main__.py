"""`python -m yieldops`."""

import sys
from pathlib import Path

# A db.py or tasks.py in the working folder must not stand in for ours.
if Path(sys.path[0]) == Path.cwd() != Path(__file__).parents[1]:
    del sys.path[0]

from yieldops.cli.main import main

main()

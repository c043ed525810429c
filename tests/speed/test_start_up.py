"""Quick commands stay quick by what they leave unloaded."""

import os
import subprocess
import sys

import pytest

HEAVY = {"numpy", "pandas", "prefect", "httpx", "shapely", "alembic"}


@pytest.mark.parametrize(
    ("command", "unloaded"), [("--help", HEAVY | {"pydantic", "sqlalchemy", "rich"}), ("status", HEAVY)]
)
def test_a_quick_command_loads_no_large_library(home, command, unloaded):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "yieldops", command],
        env=os.environ | home.env,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & unloaded

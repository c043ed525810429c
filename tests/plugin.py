"""Rules for the whole suite: no network, and which tests are slow. pyproject.toml loads this plugin."""

import os
from pathlib import Path

import pytest

from tests.startup import sitecustomize  # Importing it blocks the network in this process too.

pytest_plugins = ["tests.web.browser"]

SLOW_FIXTURES = {"browser", "cluster", "prefect"}
"""A test is slow if it needs Chromium, PostGIS or Prefect, as any that uses `home` or `new_home` does."""
SLOW_PATHS = (
    "tests/acceptance/",
    "tests/db/test_embedded.py",
    "tests/deep/",
    "tests/demo/test_servers.py",
    "tests/demo/test_services.py",
    "tests/models/test_backtest.py",
    "tests/models/test_fields.py",
    "tests/models/test_training.py",
    "tests/speed/",
)
"""So is every test in these files and folders. A single test can be marked with `@pytest.mark.slow`."""
LONG_TESTS = tuple(Path(__file__).with_name("long.txt").read_text().split())
"""The starts of the ids of tests that only `make test-long` runs, to keep CI within 25 minutes."""


def pytest_configure():
    folders = [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    os.environ["HF_HUB_OFFLINE"] = "1"  # Use only the weights that `tests.downloads` has fetched.


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects by marker.
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(SLOW_PATHS):
            item.add_marker(pytest.mark.slow)
        if item.nodeid.startswith(LONG_TESTS):
            item.add_marker(pytest.mark.long)

"""Each day keeps what its last run found, in whatever order days are run."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
from alembic import command
from alembic.config import Config

from db.admin.schema import MIGRATIONS, migrate
from db.engine.connection import execute, scalar
from db.queries.forecasts.season_status import archive_week, replace_season_status
from db.queries.web import map as web_map
from db.queries.web import unit as web_unit
from db.queries.web.history import AsKnown, checked_days

SUNDAY = date(2024, 7, 7)


def store(connection, day, shortfalls):
    units = pd.DataFrame({"unit_id": list(shortfalls), "canopy_shortfall": list(shortfalls.values())})
    replace_season_status(connection, day, units.assign(crop="corn", year=2024, season="", canopy="watch"))


def shown(connection, week):
    """The shortfalls of the run on that week's Monday."""
    results = web_map.read_results(connection, AsKnown(2024, week + timedelta(1)))
    return results.set_index("unit_id")["canopy_shortfall"].dropna().to_dict()


def test_replaying_one_week_changes_no_other(home):
    random, expected = np.random.default_rng(0), {}
    with home.database.transaction() as connection:
        for number in [3, 5, 0, 4, 4, 8, 3, 1, 8, 5]:
            week = SUNDAY + timedelta(weeks=number)
            growing = np.flatnonzero(random.random(30) < 0.8).tolist()
            expected[week] = {unit: random.choice([0.25, 0.25, 0.5]) for unit in growing}
            store(connection, week + timedelta(1), expected[week])
            archive_week(connection, week + timedelta(1))
            assert {week: shown(connection, week) for week in expected} == expected
        assert [row.day - timedelta(1) for row in checked_days(connection)] == sorted(expected)
        assert shown(connection, SUNDAY + timedelta(weeks=2)) == {}


def test_only_a_change_adds_a_row(home):
    with home.database.transaction() as connection:
        for number, second in enumerate([0.5, 0.5, 0.25, 0.25]):
            store(connection, SUNDAY + timedelta(weeks=number), {1: np.nan, 2: second})
            archive_week(connection, SUNDAY + timedelta(weeks=number))
        assert scalar(connection, "SELECT count(*) FROM standing_history") == 3


def test_the_week_that_a_released_home_holds_is_kept(home):
    with home.database.transaction() as connection:
        execute(connection, "DROP SCHEMA yieldops CASCADE; CREATE SCHEMA yieldops")
        settings = Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0001")
        store(connection, SUNDAY + timedelta(1), {1: 0.25})
        execute(connection, "INSERT INTO standing (unit_id, as_of) VALUES (2, '2024-07-08')")
    migrate(home.database)
    with home.database.transaction() as connection:
        store(connection, SUNDAY + timedelta(8), {1: 0.5})
        archive_week(connection, SUNDAY + timedelta(8))
        assert (shown(connection, SUNDAY), shown(connection, SUNDAY + timedelta(7))) == ({1: 0.25}, {1: 0.5})
        (status,) = web_unit.past_season_status(connection, 1, AsKnown(2024, SUNDAY + timedelta(1)))
        assert status.canopy == "watch"

import pandas as pd
import pytest

from db.connection import Database, execute, parse_url, scalar
from tasks.reproduce import reproduce
from tests.operation import small_county
from yieldops.errors import DatabaseError


def everything(home):
    query = "SELECT tablename FROM pg_tables WHERE schemaname = 'yieldops' AND tablename <> 'pack' ORDER BY 1"
    tables = home.sql(query)["tablename"]
    return {name: sorted(home.sql(f'SELECT t::text AS line FROM "{name}" t')["line"]) for name in tables}


@pytest.fixture(scope="module")
def original(new_home):
    home = new_home()
    small_county.fill(home)
    assert home.run("2020-06-30").problems == []
    home("db", "backup", "all.dump")
    return home


def test_a_backup_restores_everything_and_every_forecast_reproduces(original, home):
    home("db", "restore", original.path / "all.dump")

    assert everything(home) == everything(original)
    ids = home.sql("SELECT forecast_id FROM forecast_revisions")["forecast_id"].tolist()
    assert len(ids) == 16
    assert all(reproduce(home.workspace, forecast_id).same for forecast_id in ids)
    assert (original.path / "all.dump").stat().st_mode & 0o077 == 0
    assert home.run("2020-07-27").problems == []
    assert len(home.sql("SELECT forecast_id FROM forecast_revisions")) == 24


def test_a_restore_that_is_unasked_or_cut_short_changes_nothing(original):
    before, whole = everything(original), (original.path / "all.dump").read_bytes()
    (original.path / "cut.dump").write_bytes(whole[:-3000])

    assert "--replace" in original("db", "restore", "all.dump", code=2)
    for broken in ("cut.dump", "units.csv"):
        assert "nothing was changed" in original("db", "restore", broken, "--replace", code=2)
    assert everything(original) == before


def test_a_database_from_a_later_release_is_refused(home):
    with home.database.transaction() as connection:
        execute(connection, "UPDATE alembic_version SET version_num = '9999'")
    assert "upgrade YieldOps" in home("status", code=1)


def test_the_reader_sees_the_views_and_nothing_else(original):
    reader = Database(parse_url(original("db", "url", "--read-only").strip()))
    original("db", "restore", "all.dump", "--replace")
    with reader.transaction() as connection:
        assert scalar(connection, "SELECT count(ST_X(geometry)) FROM current_forecasts") == 8
    for forbidden in ("SELECT * FROM model", "DELETE FROM forecast_history", "CREATE TABLE mine (id int)"):
        with pytest.raises(DatabaseError), reader.transaction() as connection:
            execute(connection, forbidden)


def test_every_view_column_is_described(home):
    bare = home.sql(
        """
        SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relkind = 'v' AND relnamespace = 'yieldops'::regnamespace AND relname <> 'standing_issue'
          AND col_description(attrelid, attnum) IS NULL
        """
    )
    assert bare.to_dict("records") == []


def test_a_corrected_crop_takes_its_forecasts_away(home):
    harvests = pd.DataFrame(
        {"unit": "F", "crop": "corn", "year": [2012, 2015, 2017], "yield_t_ha": [9, 10, 11]}
    )
    harvests.to_csv(home.path / "yields.csv", index=False)
    (home.path / "units.csv").write_text("unit,kind,latitude,longitude\nF,field,42,-93\n")
    home("import", "units", "units.csv", "--crop", "corn", "--year", 2020)
    home("import", "yields", "yields.csv")
    home.run("2020-06-01")
    assert len(home.sql("SELECT unit FROM current_forecasts")) == 1

    home("import", "units", "units.csv", "--crop", "soybean", "--year", 2020)
    home.run("2020-06-01")
    assert home.sql("SELECT unit FROM forecast_history").empty
    assert len(home.sql("SELECT unit FROM forecast_revisions")) == 1

"""What a workspace that is limited to a farm can see and change."""

import secrets
from copy import copy
from datetime import date

import pytest
from sqlalchemy import text

from db.admin.backup import dump, restore_backup
from db.admin.farm_limit import read_tables, rule_of
from db.engine.connection import LIMITED_SCHEMA, Database, column, execute, scalar
from db.queries.inputs.units import read_crop_records
from db.workspace import Workspace
from tests.records.office import NOW, Office, csv, curve, dry_summer, fields, square
from yieldops.errors import DatabaseError, InputError
from yieldops.operations import units
from yieldops.operations.accounts import add_account

THEIRS = "Zwetschge"


def limited_to(office, *farms):
    ids = office.home.sql("SELECT id FROM unit WHERE key = ANY(:keys)", keys=list(farms))["id"].tolist()
    grower = copy(office)
    grower.workspace = office.workspace.acting_as("grower", ids)
    return grower


def everything(workspace, schema=LIMITED_SCHEMA):
    """All rows of every view, as text."""
    with workspace.transaction() as connection:
        views = column(connection, "SELECT viewname FROM pg_views WHERE schemaname = :name", name=schema)
        return {view: column(connection, f"SELECT v::text FROM {view} v ORDER BY 1") for view in views}


def naming(workspace, word):
    return {view for view, found in everything(workspace).items() if word in "".join(found)}


@pytest.fixture
def office(home):
    office = Office(home)
    for row, (farm, ids) in enumerate({"Home": "AB", THEIRS: [f"{THEIRS}1", "C"]}.items()):
        outlines = ((unit, square(column, row), "County") for column, unit in enumerate(ids))
        office.bring("units", csv("unit,wkt,parent", outlines), farm=farm)
        harvests = csv("unit,year,yield_t_ha", ((unit, NOW - 1, 10) for unit in ids))
        office.bring("yields", harvests, crop="corn", farm=farm)
    return office


@pytest.fixture
def grower(office):
    return limited_to(office, "Home")


def test_every_table_has_a_rule_and_a_new_one_is_hidden(office, grower):
    with office.workspace.transaction() as connection:
        tables = read_tables(connection)
        execute(connection, "CREATE TABLE secret AS SELECT key FROM unit")
    assert [name for name, columns in tables.items() if not rule_of(name, [c.name for c in columns])] == []
    with pytest.raises(DatabaseError, match="does not exist"), grower.workspace.transaction() as connection:
        scalar(connection, "TABLE secret")

    backup = office.home.path / "backup"
    dump(office.workspace.database, backup)
    restore_backup(office.workspace, backup, replace=True)
    assert everything(grower.workspace)["secret"] == []
    assert naming(grower.workspace, THEIRS) == set() and "units" in naming(grower.workspace, "Home")
    assert {"units", "unit"} <= naming(limited_to(office, THEIRS).workspace, THEIRS)
    assert everything(limited_to(office).workspace)["unit"] == []


def test_a_grower_keeps_her_own_records_and_takes_them_back(office, grower):
    before = everything(office.workspace, "yieldops")
    grower.bring("units", fields("DE", 5), farm="Home")
    grower.bring("seasons", csv("unit,year", [("A", NOW), ("D", NOW)]), crop="corn")
    grower.bring("yields", csv("unit,year,yield_t_ha", [("A", NOW - 1, 11)]), crop="corn")
    grower.bring("observations", csv("unit,date,ndvi", curve("A", NOW)))
    grower.bring("weather", dry_summer("B"))
    grower.bring("events", csv("unit,date,event,note", [("A", f"{NOW}-06-01", "note", "wet")]))
    units.rename(grower.workspace, "B", "B2", "Brook")
    units.merge(grower.workspace, ["D", "E"], "DE", date(NOW, 12, 1))
    units.retire(grower.workspace, ["A"], date(NOW, 12, 1))
    assert ["A", 11_000] in office.values("yields", "unit", "yield_kg_ha")
    assert office.home.sql("SELECT made_by FROM change WHERE id > 4")["made_by"].tolist() == ["grower"] * 9
    assert [grower.undo() for _ in range(9)] == [[number] for number in range(13, 4, -1)]
    after = everything(office.workspace, "yieldops")
    assert [view for view in before if before[view] != after[view]] == ["every_unit"]  # It has undone ones.
    with pytest.raises(InputError, match="nothing to undo"):
        grower.undo()


def test_another_farms_field_is_as_unknown_as_none(grower):
    def refusal(table, content, **options):
        with pytest.raises(InputError) as refused:
            grower.bring(table, content, **options)
        return str(refused.value)

    for taken, free in ((f"{THEIRS}1", f"{THEIRS}2"), ("C", "Q")):
        told = [refusal("yields", f"unit,year,yield_t_ha\n{id},2020,9", crop="corn") for id in (taken, free)]
        assert told[0].replace(taken, free) == told[1]
    told = [refusal("units", fields("X", 7), farm=farm) for farm in (THEIRS, "Nobody")]
    assert told[0].replace(THEIRS, "Nobody") == told[1]


def test_her_new_field_goes_to_her_farm_whatever_others_have(office, grower):
    told = grower.bring("units", csv("unit,wkt,parent", [("C", square(0, 1), THEIRS), ("Q", square(9), "")]))
    assert "in use" not in told and f"{THEIRS}1" not in told
    assert [row for row in office.values("units", "unit", "farm", "parent") if "/" in row[0]] == [
        ["Home/C", "Home", ""],
        ["Home/Q", "Home", ""],
    ]
    units.rename(grower.workspace, "A", f"{THEIRS}1")
    assert [f"Home/{THEIRS}1", "Home"] in office.values("units", "unit", "farm")


def test_nothing_beyond_her_farm_can_be_written(office, grower):
    theirs = office.home.sql("SELECT id FROM unit WHERE key = :key", key=THEIRS)["id"].item()
    for statement in (
        "UPDATE unit SET name = 'mine' WHERE key = 'County'",
        "UPDATE unit SET farm_id = {theirs} WHERE key = 'A'",
        "INSERT INTO unit (key, kind) VALUES ('stray', 'field')",
        "INSERT INTO alert_mute (unit_id, until) VALUES ({theirs}, '2030-01-01')",
        "INSERT INTO alert_mute (unit_id, until) SELECT id, '2030-01-01' FROM unit WHERE key = 'County'",
        "UPDATE change SET undone_at = now()",
        "INSERT INTO total_issue (crop) VALUES ('corn')",
        "INSERT INTO account (name, role) VALUES ('me', 'admin')",
    ):
        with pytest.raises(InputError, match="outside your own farms"), grower.workspace.transaction() as own:
            execute(own, statement.format(theirs=theirs))
    with grower.workspace.transaction() as own:
        assert execute(own, "DELETE FROM yield") == 2
    assert office.values("yields", "unit") == [["C"], [f"{THEIRS}1"]]


def test_she_cannot_undo_what_others_did_or_built_on(office, grower):
    with pytest.raises(InputError, match="no change 4"):
        grower.undo(4)
    grower.bring("yields", csv("unit,year,yield_t_ha", [("B", NOW - 2, 9)]), crop="corn")
    grower.bring("units", fields("D", 5), farm="Home")
    units.move(office.workspace, ["B", "D"], THEIRS)
    for number in (5, 6):
        with pytest.raises(InputError, match="more farms") as refused:
            grower.undo(number, with_later=True)
        assert THEIRS not in str(refused.value)
    assert {5, 6} <= set(office.undo(1, with_later=True))


def test_a_kept_plan_does_not_keep_the_farms_of_the_connections_last_user(office, grower):
    body = "BEGIN RETURN (SELECT string_agg(key, '') FROM unit WHERE kind = 'farm'); END"
    with grower.workspace.transaction() as connection:
        execute(connection, f"CREATE FUNCTION farm_keys() RETURNS text LANGUAGE plpgsql AS $$ {body} $$")
    processes = set()
    for farm in ("Home", THEIRS, "Home"):
        with limited_to(office, farm).workspace.transaction() as connection:
            assert scalar(connection, "SELECT farm_keys()") == farm
            processes.add(scalar(connection, "SELECT pg_backend_pid()"))
    assert len(processes) == 1


def test_what_she_reads_is_not_cached_for_the_run_nor_from_it(office, grower):
    for workspace, seen in ((grower.workspace, 2), (office.workspace, 4), (grower.workspace, 2)):
        with workspace.transaction() as connection:
            assert len(read_crop_records(connection)) == seen


@pytest.mark.parametrize("may_create", [True, False])
def test_the_limit_needs_no_special_database_role(cluster, tmp_path, may_create):
    name, database = f"plain_{secrets.token_hex(4)}", cluster.create("template0")
    with database.transaction() as connection:
        connection.execute(text(f"CREATE ROLE {name} LOGIN PASSWORD 'plain'; CREATE EXTENSION postgis"))
        connection.execute(text(f"CREATE SCHEMA yieldops AUTHORIZATION {name}"))
        if may_create:
            connection.execute(text(f"GRANT CREATE ON DATABASE {database.url.database} TO {name}"))
    workspace = Workspace(tmp_path, Database(database.url.set(username=name, password="plain")))
    with workspace.transaction() as connection:
        execute(connection, "INSERT INTO unit (key, kind) VALUES ('Home', 'farm'), ('Other', 'farm')")
    if not may_create:
        with pytest.raises(InputError, match=f"must first make the schema {LIMITED_SCHEMA}"):
            add_account(workspace, "grower", "viewer", ["Home"], "a long password")
        with pytest.raises(DatabaseError), workspace.acting_as("grower", [1]).transaction() as connection:
            scalar(connection, "TABLE unit")
        return
    account = add_account(workspace, "grower", "viewer", ["Home"], "a long password")
    with workspace.acting_as("grower", account.farm_ids).transaction() as connection:
        assert column(connection, "SELECT unit FROM units") == ["Home"]

"""The farm limit: a schema with a filtered view in the place of each table.

A limited account's connections have this schema on their search path, and not the real one, so every query
reads and writes through it unchanged. Row-level security would not do: it does not bind a superuser, and a
role that it does bind can neither be made without CREATEROLE nor load rows by COPY.

The schema holds no data. It is built again after each upgrade and restore.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from db.engine.connection import FARMS, LIMITED_SCHEMA, SCHEMA, Connection, Row, column, execute, rows, scalar

INSERT, UPDATE, DELETE = ALL = ("INSERT", "UPDATE", "DELETE")

_FARMS = "limited_farms()"
# A field belongs to its farm or, without one, to its parent.
_IS_OWN = f"""(
    id = ANY({_FARMS}) OR farm_id = ANY({_FARMS})
    OR (farm_id IS NULL AND kind = 'field' AND parent_id = ANY({_FARMS})))"""
_OWN_UNITS = f"(SELECT id FROM {SCHEMA}.unit WHERE {_IS_OWN})"
_OF_OWN_UNIT = f"unit_id IN {_OWN_UNITS}"
_REGIONS = f"""ARRAY(
    SELECT id FROM {SCHEMA}.unit
    WHERE kind = 'region' AND id IN (SELECT parent_id FROM {SCHEMA}.unit WHERE farm_id = ANY({_FARMS})))"""
_WHOLLY_OWN_FARMS = f"""ARRAY(
    SELECT farm FROM unnest({_FARMS}) AS farm
    WHERE NOT EXISTS (SELECT FROM {SCHEMA}.unit WHERE parent_id = farm AND farm_id <> ALL({_FARMS})))"""
_WRITTEN_FOR_OWN_FARM = f"coalesce(farm_id = ANY({_FARMS}), farm_id IS NULL)"
_IS_OWN_CHANGE = f"farm_ids <@ {_FARMS}"


@dataclass(frozen=True)
class Rule:
    """What a limited account has of one table."""

    shown: str = "true"
    """The condition on the rows that it sees, which the rows that it writes must meet too."""
    writes: tuple[str, ...] = ()
    masks: Mapping[str, str] = field(default_factory=dict)
    """Columns, with the SQL of what is shown in their place."""
    checked: bool = True


HIDDEN, SHARED = Rule("false"), Rule()


def _below(table: str, key: str | None = None, writes: tuple[str, ...] = ()) -> Rule:
    """The rows that belong to the visible rows of another table, which comes earlier in `RULES`."""
    return Rule(f"{key or f'{table}_id'} IN (SELECT id FROM {table})", writes)


def _if_own_change(name: str, otherwise: str) -> str:
    return f"CASE WHEN {_IS_OWN_CHANGE} THEN {name} ELSE {otherwise} END"


RULES = {
    # Of the regions that its fields lie in, it sees the name and outline. A trigger keeps them from edits.
    "unit": Rule(f"{_IS_OWN} OR id = ANY({_REGIONS})", ALL),
    "retracted_unit": Rule(_IS_OWN, ALL),
    "unit_edit": Rule(f"id IN {_OWN_UNITS}", (UPDATE, DELETE)),
    # A new field's outline is stored before the field. It counts only once the field points to it.
    "boundary": Rule("unit_id IN (SELECT id FROM unit)", (INSERT, UPDATE), checked=False),
    "descent": Rule(f"{_OF_OWN_UNIT} AND ancestor_id IN {_OWN_UNITS}", ALL),
    # What was written about a field stays with the farm that had it then.
    "event": Rule(f"{_OF_OWN_UNIT} AND (note IS NULL OR {_WRITTEN_FOR_OWN_FARM})", ALL),
    "scout_note": Rule(f"{_OF_OWN_UNIT} AND {_WRITTEN_FOR_OWN_FARM}", ALL),
    "scout_photo": _below("scout_note", writes=ALL),
    "weather_cell": Rule(f"unit_id IS NULL OR {_OF_OWN_UNIT}", (INSERT,)),
    "weather": _below("weather_cell", "cell_id", ALL),
    "harvest": Rule(_OF_OWN_UNIT, ALL),
    "harvest_point": _below("harvest", writes=ALL),
    "alert": Rule(_OF_OWN_UNIT, (UPDATE,)),
    "alert_event": _below("alert", writes=(INSERT,)),
    # Results are read-only, so that nothing worked out from some farms is stored as if from all.
    **dict.fromkeys(("forecast", "field_map", "standing", "standing_history"), Rule(_OF_OWN_UNIT)),
    "snapshot": Rule("(id, year) IN (SELECT id, year FROM forecast)"),
    "weak_zone": _below("field_map"),
    **dict.fromkeys(("cell_view", "embedding", "elevation", "mapped_soil"), _below("boundary")),
    "total": Rule(f"unit_id = ANY({_WHOLLY_OWN_FARMS})"),
    **dict.fromkeys(("total_membership", "total_season"), _below("total")),
    # Others' changes keep their numbers and times, on which its own depend, but not their words.
    "change": Rule(
        writes=ALL,
        masks={
            "action": _if_own_change("action", "'another account''s change'"),
            "summary": _if_own_change("summary", "'not shown'"),
            "why_final": _if_own_change("why_final", "'only an account with more farms can'"),
            "made_by": _if_own_change("made_by", "NULL"),
            "undone_by": _if_own_change("undone_by", "NULL"),
        },
    ),
    "dependency": Rule(writes=(INSERT, DELETE)),
    "batch": Rule(
        writes=(INSERT,),
        masks={
            "source": f"""CASE WHEN change_id IS NULL
                OR (SELECT {_IS_OWN_CHANGE} FROM {SCHEMA}.change WHERE change.id = batch.change_id)
                THEN source ELSE 'an import or edit' END"""
        },
    ),
    "recipient": Rule(_IS_OWN_CHANGE, (INSERT, UPDATE)),
    "layout": Rule(writes=(INSERT,)),
    # An edit or an undo marks results as outdated, for all farms.
    **dict.fromkeys(("issue", "total_issue"), Rule(writes=(UPDATE,))),
    "retired_validation": Rule(writes=(INSERT,)),
    "pin": Rule(writes=(DELETE,)),
    "run": Rule(
        masks={
            "config": "jsonb_build_object('simulated', config -> 'simulated')",
            "progress": "CASE WHEN progress IS NOT NULL THEN 'Updating' END",
            "requested_by": "CAST(NULL AS text)",
            "done": "CAST('{}' AS text[])",
            "problems": """CASE WHEN problems = '{}' THEN problems
                ELSE ARRAY['Part of this run failed. An account with all farms can see why.'] END""",
        }
    ),
    "validation_run": Rule(masks={"predictions_parquet": "CAST(NULL AS bytea)"}),
    **dict.fromkeys(("model", "map_model"), Rule(masks={"artifact": "CAST(NULL AS bytea)"})),
    "alert_clock": Rule(masks={"units_by_parent": "CAST('[]' AS jsonb)"}),
    **dict.fromkeys(("calendar", "crop_review", "standing_week", "failover", "radar_estimation"), SHARED),
    **dict.fromkeys(("scene", "scene_reading", "replaced_scene"), SHARED),
    **dict.fromkeys(("notice", "delivery", "pack", "search", "official_feed"), HIDDEN),
    **dict.fromkeys(("scene_edit", "scene_failure", "mail_server", "run_request"), HIDDEN),
    **dict.fromkeys(("account", "account_event", "web_session", "cookie_key", "alembic_version"), HIDDEN),
}

_FUNCTIONS = f"""
    -- Declared immutable, so that a plan holds the farms as a constant and does not parse them for each row.
    -- `LimitedDatabase` therefore discards all plans when a transaction begins.
    CREATE OR REPLACE FUNCTION {_FARMS} RETURNS int[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT {FARMS} $$;

    -- PostgreSQL does not write through a masked column by itself.
    CREATE OR REPLACE FUNCTION write_batch() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO {SCHEMA}.batch SELECT NEW.*;
        RETURN NEW;
    END $$;

    CREATE OR REPLACE FUNCTION write_change() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF (CASE TG_OP WHEN 'INSERT' THEN NEW.farm_ids ELSE OLD.farm_ids END <@ {FARMS}) IS NOT TRUE THEN
            RAISE with_check_option_violation;
        ELSIF TG_OP = 'INSERT' THEN
            INSERT INTO {SCHEMA}.change SELECT NEW.*;
        ELSIF TG_OP = 'UPDATE' THEN
            UPDATE {SCHEMA}.change SET (summary, corrects, why_final, undone_at, undone_by)
                = (NEW.summary, NEW.corrects, NEW.why_final, NEW.undone_at, NEW.undone_by)
            WHERE id = OLD.id;
        ELSE
            DELETE FROM {SCHEMA}.change WHERE id = OLD.id;
        END IF;
        RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    END $$;
    """

_COLUMNS = f"""
    SELECT relname AS table, attname AS name, CASE
        WHEN attidentity = '' THEN pg_get_expr(adbin, adrelid)
        ELSE format('nextval(%L)', pg_get_serial_sequence(format('{SCHEMA}.%I', relname), attname))
        END AS default
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relnamespace = CAST('{SCHEMA}' AS regnamespace) AND relkind IN ('r', 'p') AND NOT relispartition
      AND attnum > 0 AND NOT attisdropped
    ORDER BY relname, attnum
    """


def rule_of(table: str, columns: Sequence[str]) -> Rule | None:
    """A table without a rule of its own or a `unit_id` has none, and is hidden."""
    if rule := RULES.get(table) or RULES.get(table.removeprefix("retracted_")):
        return rule
    if "unit_id" not in columns:
        return None
    return Rule(_OF_OWN_UNIT, ALL)


def read_tables(connection: Connection) -> dict[str, list[Row[Any]]]:
    """By table, each column's `name` and `default`."""
    return {table: list(own) for table, own in groupby(rows(connection, _COLUMNS), lambda row: row.table)}


def drop_limited_views(connection: Connection) -> None:
    """They would keep a migration from altering their tables."""
    query = "SELECT format('%I.%I', schemaname, viewname) FROM pg_views WHERE schemaname = :schema"
    if views := column(connection, query, schema=LIMITED_SCHEMA):
        execute(connection, f"DROP VIEW {', '.join(views)} CASCADE")


def has_limited_views(connection: Connection) -> bool:
    query = "SELECT true FROM pg_views WHERE (schemaname, viewname) = (:schema, 'unit')"
    return bool(scalar(connection, query, schema=LIMITED_SCHEMA))


def may_limit(connection: Connection) -> bool:
    """Whether the database's user may fill the schema, or make it. Everything else works without it."""
    query = """
        SELECT coalesce(
            (SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = :schema),
            has_database_privilege(current_database(), 'CREATE'))
        """
    return bool(scalar(connection, query, schema=LIMITED_SCHEMA))


def create_limited_views(connection: Connection, derived: str) -> None:
    """The filtered views and, on top of them, those of the script `derived`."""
    if not scalar(connection, "SELECT true FROM pg_namespace WHERE nspname = :name", name=LIMITED_SCHEMA):
        execute(connection, f"CREATE SCHEMA {LIMITED_SCHEMA}")
    drop_limited_views(connection)
    tables, path = read_tables(connection), scalar(connection, "SHOW search_path")
    in_order = dict.fromkeys([*(table for table in RULES if table in tables), *tables])
    script = "".join([_FUNCTIONS, *(_view(table, tables[table]) for table in in_order), derived])
    set_path = "SELECT set_config('search_path', :path, true)"
    execute(connection, set_path, path=path.replace(SCHEMA, LIMITED_SCHEMA, 1))
    connection.exec_driver_sql(script.replace("%", "%%"))
    execute(connection, set_path, path=path)


def _view(table: str, columns: list[Row[Any]]) -> str:
    names = [each.name for each in columns]
    rule = rule_of(table, names) or HIDDEN
    listed = ", ".join(f'{rule.masks.get(name, f"{table}.{name}")} AS "{name}"' for name in names)
    is_checked = rule.writes and rule.checked and not rule.masks
    statements = [
        f'CREATE VIEW "{table}" AS SELECT {listed} FROM {SCHEMA}."{table}" WHERE {rule.shown}'
        + (" WITH CHECK OPTION" if is_checked else "")
    ]
    instead = {f"{SCHEMA}.refuse_beyond_limit": [write for write in ALL if write not in rule.writes]}
    if rule.masks and rule.writes:
        instead[f"write_{table}"] = list(rule.writes)
        statements += [
            f'ALTER VIEW "{table}" ALTER "{each.name}" SET DEFAULT {each.default}'
            for each in columns
            if each.default
        ]
    statements += [
        f'CREATE TRIGGER on_{writes[0]} INSTEAD OF {" OR ".join(writes)} ON "{table}" '
        f"FOR EACH ROW EXECUTE FUNCTION {function}()"
        for function, writes in instead.items()
        if writes
    ]
    return "".join(f"{statement};\n" for statement in statements)

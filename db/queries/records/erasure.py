"""Erasing units for good: their rows, and their names wherever other records hold them."""

import re

import pandas as pd

from db.engine.connection import Connection, execute, rows, scalar
from db.engine.copy import read_frame
from db.queries.records.changes import CURRENT
from db.queries.records.undo import retire_results
from yieldops.common.arrow import arrow_reader
from yieldops.common.places import PLACE_IDS
from yieldops.models.fields.model import FieldModel
from yieldops.models.forecast.regional import RegionalModel
from yieldops.models.forecast.training import load_model

ERASED = "(erased)"
_IDS = "(SELECT unnest(CAST(:ids AS int[])))"
_BOUNDARIES = f"(SELECT id FROM boundary WHERE unit_id IN {_IDS})"
_STATIONS = f"(SELECT id FROM weather_cell WHERE unit_id IN {_IDS})"
_ALERTS = f"(SELECT id FROM alert WHERE unit_id IN {_IDS})"
_OWN = f"unit_id IN {_IDS}"
_INPUTS = {
    **dict.fromkeys(("season", "event", "yield", "planted_area", "feature", "observation"), _OWN),
    "official_forecast": _OWN,
    "weather": f"cell_id IN {_STATIONS}",
}
# In an order that the foreign keys allow.
_ROWS = {
    **_INPUTS,
    **{f"retracted_{table}": condition for table, condition in _INPUTS.items()},
    "delivery": f"event_id IN (SELECT id FROM alert_event WHERE alert_id IN {_ALERTS})",
    "alert_event": f"alert_id IN {_ALERTS}",
    "snapshot": f"(id, year) IN (SELECT id, year FROM forecast WHERE {_OWN})",
    "weak_zone": f"field_map_id IN (SELECT id FROM field_map WHERE {_OWN})",
    "harvest_point": f"harvest_id IN (SELECT id FROM harvest WHERE {_OWN})",
    **dict.fromkeys(
        ("alert", "alert_mute", "forecast", "field_map", "harvest", "standing", "standing_history"), _OWN
    ),
    **dict.fromkeys(("cell_view", "embedding", "elevation", "mapped_soil"), f"boundary_id IN {_BOUNDARIES}"),
    **dict.fromkeys(("crop_proposal", "crop_refusal"), _OWN),
    "scout_photo": _OWN,
    "scout_note": f"{_OWN} OR farm_id IN {_IDS}",
    **dict.fromkeys(("unit_calendar", "bare_crop"), _OWN),
    "descent": f"{_OWN} OR ancestor_id IN {_IDS}",
    **dict.fromkeys(("unit", "unit_edit", "retracted_unit"), f"id IN {_IDS}"),
    **dict.fromkeys(("boundary", "weather_cell"), _OWN),
    "pack": "true",
}


def undone_units(connection: Connection, key: str) -> list[int]:
    """The units with this key whose import was undone. Their rows are still kept."""
    return [row.id for row in rows(connection, "SELECT id FROM retracted_unit WHERE key = :key", key=key)]


def with_their_fields(connection: Connection, ids: list[int], farm_ids: list[int]) -> pd.DataFrame:
    """`id`, `key` and `kind` of some units and, for those among `farm_ids`, of all their fields."""
    query = """
        SELECT id, key, CASE WHEN id = ANY(:farms) THEN 'farm' ELSE kind END AS kind FROM every_unit
        WHERE id = ANY(:ids) OR farm_id = ANY(:ids)
           OR (farm_id IS NULL AND parent_id = ANY(:ids) AND parent_id = ANY(:farms))
        ORDER BY key, id
        """
    return read_frame(connection, query, ids=ids, farms=farm_ids or [0])


def remaining_successors(connection: Connection, ids: list[int]) -> pd.DataFrame:
    """Each other `unit` that has one of these as its `ancestor`, and whether both are of the `same_farm`."""
    query = f"""
        SELECT successor.key AS unit, old.key AS ancestor,
               successor.farm_id IS NOT DISTINCT FROM old.farm_id AS same_farm
        FROM descent JOIN unit successor ON successor.id = unit_id JOIN unit old ON old.id = ancestor_id
        WHERE old.id IN {_IDS} AND successor.id NOT IN {_IDS} ORDER BY 1, 2
        """
    return read_frame(connection, query, ids=ids).astype({"same_farm": bool})


def count_records(connection: Connection, ids: list[int]) -> dict[str, int]:
    tables = ("yield", "observation", "event", "forecast", "alert")
    return {
        table: scalar(connection, f"SELECT count(*) FROM {table} WHERE {_OWN}", ids=ids) for table in tables
    }


def erase_units(connection: Connection, ids: list[int]) -> list[int]:
    """Delete every row of these units and retire the models of their crops. Gives the ids unpinned."""
    crops = scalar(connection, f"SELECT array_agg(DISTINCT crop) FROM yield WHERE {_OWN}", ids=ids)
    unpinned = retire_results(connection, crops=crops) if crops else []
    keys, names = _keys_and_names(connection, ids)
    changes = _changes_with(connection, ids)
    _erase_totals(connection, ids)
    for table in ("unit", "unit_edit", "retracted_unit"):
        for column in ("parent_id", "farm_id"):
            execute(
                connection,
                f"UPDATE {table} SET {column} = NULL WHERE {column} IN {_IDS} AND id NOT IN {_IDS}",
                ids=ids,
            )
    for table in ("event", "retracted_event"):  # Of fields that the farm has passed on.
        execute(
            connection, f"UPDATE {table} SET note = NULL, farm_id = NULL WHERE farm_id IN {_IDS}", ids=ids
        )
    # The edits just made are no part of any history, and would keep the ids.
    execute(connection, f"DELETE FROM unit_edit WHERE edited_by = {CURRENT}")
    for table, condition in _ROWS.items():
        execute(connection, f"DELETE FROM {table} WHERE {condition}", ids=ids)
    _erase_from_models(connection, keys)
    _erase_from_texts(connection, keys | names, changes)
    return unpinned


def _erase_totals(connection: Connection, ids: list[int]) -> None:
    """Delete the units' own totals and those above them, from which their figures could be worked out.

    The totals above are made again from the forecasts that remain.
    """
    execute(
        connection,
        f"""
        WITH RECURSIVE above AS (
            SELECT unnest(CAST(:ids AS int[]) || CAST(:places AS int[])) AS id
            UNION SELECT above_id FROM unit_link JOIN above USING (id)
        ), gone AS (
            DELETE FROM total WHERE {_OWN} OR (unit_id IN (TABLE above) AND total_issue_id IN (
                SELECT id FROM total_issue WHERE kind IN (SELECT kind FROM every_unit WHERE id IN {_IDS})
            )) OR id IN (
                SELECT total_id FROM total_membership WHERE EXISTS (
                    SELECT FROM unnest(unit_ids) AS member WHERE member IN {_IDS}))
            RETURNING id, total_issue_id
        ), members AS (DELETE FROM total_membership WHERE total_id IN (SELECT id FROM gone)),
        seasons AS (DELETE FROM total_season WHERE total_id IN (SELECT id FROM gone))
        UPDATE total_issue SET stamp = '', digest = 'erased' WHERE id IN (SELECT total_issue_id FROM gone)
        """,
        ids=ids,
        places=list(PLACE_IDS.values()),
    )


def _keys_and_names(connection: Connection, ids: list[int]) -> tuple[set[str], set[str]]:
    """Every key and name that the units have had."""
    tables = " UNION ".join(
        f"SELECT key, name, local_id FROM {table} WHERE id IN {_IDS}"
        for table in ("unit", "unit_edit", "retracted_unit")
    )
    found = rows(connection, tables, ids=ids)
    return {row.key for row in found}, {row.name for row in found if row.name}


def _changes_with(connection: Connection, ids: list[int] | None) -> set[int]:
    """The changes that hold any row of some units or, with None, of any unit."""
    wanted = {name: condition if ids else "true" for name, condition in _ROWS.items()}
    inputs = (name for table in _INPUTS for name in (table, f"retracted_{table}"))
    batches = " UNION ".join(
        f"SELECT DISTINCT batch_id FROM {table} WHERE {wanted[table]}" for table in inputs
    )
    query = f"""
        SELECT change_id FROM batch WHERE id IN ({batches})
        UNION SELECT change_id FROM harvest WHERE {wanted["harvest"]}
        UNION SELECT change_id FROM unit WHERE {wanted["unit"]}
        UNION SELECT change_id FROM retracted_unit WHERE {wanted["unit"]}
        UNION SELECT edited_by FROM unit_edit WHERE {wanted["unit"]}
        """
    return {row.change_id for row in rows(connection, query, ids=ids) if row.change_id}


def _erase_from_models(connection: Connection, keys: set[str]) -> None:
    """Take the units' harvests out of validation records, and their offsets out of regional models.

    Other units' forecasts reproduce as before, since a model predicts from the snapshot alone.
    """
    for table in ("model", "validation_run"):
        execute(connection, f"ALTER TABLE {table} DISABLE TRIGGER unchanging")
    for (run_id,) in rows(connection, "SELECT id FROM validation_run"):
        stored = scalar(
            connection, "SELECT predictions_parquet FROM validation_run WHERE id = :id", id=run_id
        )
        predictions = pd.read_parquet(arrow_reader(stored))
        if (erased := predictions["unit"].isin(keys)).any():
            rest = predictions[~erased].to_parquet(index=False)
            execute(
                connection,
                "UPDATE validation_run SET predictions_parquet = :rest WHERE id = :id",
                id=run_id,
                rest=rest,
            )
    for (model_id,) in rows(connection, "SELECT id FROM model WHERE role IN ('field', 'regional')"):
        model = load_model(scalar(connection, "SELECT artifact FROM model WHERE id = :id", id=model_id))
        assert isinstance(model, FieldModel | RegionalModel)
        if (rest := model.without(keys).to_bytes()) != model.to_bytes():
            execute(
                connection,
                "UPDATE model SET artifact = :rest WHERE id = :id",
                id=model_id,
                rest=rest,
            )
    for table in ("model", "validation_run"):
        execute(connection, f"ALTER TABLE {table} ENABLE TRIGGER unchanging")


def _erase_from_texts(connection: Connection, names: set[str], changes: set[int]) -> None:
    """Blank the changes that held nothing else, and the names in all other messages."""
    emptied = list(changes - _changes_with(connection, None))
    for statement in (
        "UPDATE change SET summary = :erased, why_final = 'its units were erased' WHERE id = ANY(:emptied)",
        "DELETE FROM dependency WHERE change_id = ANY(:emptied)",
        "UPDATE batch SET source = :erased WHERE change_id = ANY(:emptied)",
        """
        UPDATE alert_clock SET units_by_parent = (
            SELECT coalesce(jsonb_agg(entry), '[]') FROM jsonb_array_elements(units_by_parent) AS entry
            WHERE entry ->> 'farm' <> ALL(:names) AND entry ->> 'parent' <> ALL(:names))
        """,
    ):
        execute(connection, statement, emptied=emptied, names=list(names), erased=ERASED)
    words = sorted((name for name in names if not name.isdigit()), key=len, reverse=True)

    def blanked(text: str) -> str:
        for word in (word for word in words if word in text):
            text = re.sub(rf"(?<![\w/]){re.escape(word)}(?![\w/])", ERASED, text)
        return text

    # An undone edit has left no rows to find it by.
    query = "SELECT id, summary FROM change WHERE id = ANY(:ids) OR undone_at IS NOT NULL"
    for number, summary in rows(connection, query, ids=list(changes)):
        execute(
            connection, "UPDATE change SET summary = :text WHERE id = :id", id=number, text=blanked(summary)
        )
    for run_id, problems, done in rows(connection, "SELECT id, problems, done FROM run"):
        lines = {"problems": list(map(blanked, problems)), "done": list(map(blanked, done))}
        if lines != {"problems": problems, "done": done}:
            statement = "UPDATE run SET problems = :problems, done = :done WHERE id = :id"
            execute(connection, statement, id=run_id, **lines)
    notices = rows(connection, "SELECT id, concat_ws(' ', subject, key, text) AS text FROM notice")
    naming = [notice.id for notice in notices if blanked(notice.text) != notice.text]
    execute(connection, "DELETE FROM delivery WHERE notice_id = ANY(:ids)", ids=naming)
    execute(connection, "DELETE FROM notice WHERE id = ANY(:ids)", ids=naming)

"""Farms, and edits of stored units. Each is made inside a change, which keeps the rows as they were."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from db.engine.connection import Connection, execute, is_limited, rows, scalar
from db.engine.copy import copy_frame, read_frame
from db.queries.records.unit_lookup import FARMS_QUERY
from yieldops.errors import InputError
from yieldops.files.agencies.us_states import STATES


def read_farms(connection: Connection) -> pd.DataFrame:
    """By key: `id`, `name`, `kind`, and the id that files use for it as `called`.

    A parent of fields without a farm is one too, though its kind is region, if it has no outline or yields.
    """
    return read_frame(connection, FARMS_QUERY, states=list(STATES)).set_index("key")


def may_hide_keys(connection: Connection) -> bool:
    """Whether an id that looks free may be another farm's key.

    A new field's key is then always FARM/ID, so that the account does not learn which ids others use.
    """
    return is_limited(connection)


def make_farms(connection: Connection, names: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Add a farm for each of `names`, and give their keys. Any `known` parent gets the kind farm."""
    if names and is_limited(connection):  # The same answer whether or not the farm exists.
        raise InputError(
            f"you have no farm called {names[0]}; your farms are {', '.join(read_farms(connection).index)}"
        )
    execute(
        connection,
        """
        WITH made AS (UPDATE unit SET kind = 'farm' WHERE key = ANY(:keys) AND kind <> 'farm' RETURNING id)
        UPDATE unit SET farm_id = parent_id WHERE parent_id IN (TABLE made) AND farm_id IS NULL
        """,
        keys=list(known),
    )
    added = rows(
        connection,
        """
        INSERT INTO unit (key, local_id, kind)
        SELECT called || CASE WHEN other.id IS NULL THEN '' ELSE ' (farm)' END, other.key, 'farm'
        FROM unnest(CAST(:names AS text[])) AS called LEFT JOIN unit other ON other.key = called
        RETURNING key, coalesce(local_id, key) AS called
        """,
        names=list(names),
    )
    return {row.called: row.key for row in added}


def set_ids(connection: Connection, units: pd.DataFrame) -> None:
    """Give each unit, by `id`, its `key` and `local_id`."""
    execute(
        connection,
        """
        UPDATE unit SET key = new.key, local_id = nullif(new.local_id, new.key)
        FROM unnest(CAST(:ids AS int[]), CAST(:keys AS text[]), CAST(:local AS text[]))
            AS new (id, key, local_id)
        WHERE unit.id = new.id AND (unit.key, coalesce(unit.local_id, unit.key)) <> (new.key, new.local_id)
        """,
        ids=units["id"].tolist(),
        keys=units["key"].tolist(),
        local=units["local_id"].tolist(),
    )


def set_name(connection: Connection, unit_id: int, name: str) -> None:
    execute(connection, "UPDATE unit SET name = :name WHERE id = :id", id=unit_id, name=name)


def set_farm(connection: Connection, unit_ids: list[int], farm: str, farm_ids: list[int]) -> None:
    """Move units to a farm. A parent among `farm_ids` was the old farm, and is replaced too."""
    execute(
        connection,
        """
        UPDATE unit SET farm_id = farm.id,
            parent_id = CASE WHEN unit.parent_id = ANY(:farm_ids) THEN farm.id ELSE unit.parent_id END
        FROM unit farm WHERE farm.key = :farm AND unit.id = ANY(:ids)
        """,
        ids=unit_ids,
        farm=farm,
        farm_ids=farm_ids,
    )


def retire(connection: Connection, unit_ids: list[int], day: date) -> None:
    execute(connection, "UPDATE unit SET retired_on = :day WHERE id = ANY(:ids)", ids=unit_ids, day=day)


def set_active_from(connection: Connection, days: pd.Series) -> None:
    """Make each field, by id, active from a day."""
    execute(
        connection,
        """
        UPDATE unit SET active_from = new.day
        FROM unnest(CAST(:ids AS int[]), CAST(:days AS date[])) AS new (id, day) WHERE unit.id = new.id
        """,
        ids=days.index.tolist(),
        days=days.dt.date.tolist(),
    )


def add_descent(connection: Connection, links: pd.DataFrame) -> None:
    """Store `unit_id`, `ancestor_id` and `share`. A new field's blanks come from its largest ancestor.

    Its soil water is the mean by area of its ancestors', if those that have one are a third of it.
    """
    copy_frame(connection, "descent", links)
    execute(
        connection,
        """
        UPDATE unit SET parent_id = coalesce(unit.parent_id, old.parent_id),
            farm_id = coalesce(unit.farm_id, old.farm_id),
            irrigated = coalesce(unit.irrigated, old.irrigated), cell_id = old.cell_id
        FROM (
            SELECT DISTINCT ON (unit_id) * FROM descent WHERE unit_id = ANY(:ids) ORDER BY unit_id, share DESC
        ) link
        JOIN unit old ON old.id = ancestor_id WHERE unit.id = link.unit_id
        """,
        ids=links["unit_id"].unique().tolist(),
    )
    execute(
        connection,
        """
        UPDATE unit SET soil_water_mm = round(CAST(mean_mm AS numeric), 1)
        FROM (
            SELECT unit_id, sum(share * soil_water_mm) / sum(share) AS mean_mm
            FROM descent JOIN unit old ON old.id = ancestor_id
            WHERE unit_id = ANY(:ids) AND soil_water_mm IS NOT NULL GROUP BY unit_id HAVING sum(share) > 0.33
        ) inherited
        WHERE unit.id = inherited.unit_id AND soil_water_mm IS NULL
        """,
        ids=links["unit_id"].unique().tolist(),
    )


def outlines_of(connection: Connection, unit_ids: list[int]) -> list[bytes]:
    query = """
        SELECT array_agg(ST_AsBinary(geometry)) FROM unit JOIN boundary b ON b.id = boundary_id
        WHERE unit.id = ANY(:ids)
        """
    return list(scalar(connection, query, ids=unit_ids) or [])

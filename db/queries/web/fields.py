"""What the pages that edit fields list and show."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from db.engine.connection import Connection, Row, first_row, rows, scalar
from db.engine.copy import read_frame
from db.queries.inputs.units import read_descent
from yieldops.season.descent import with_ancestors_crops, with_ancestors_values

Rows = Sequence[Row[Any]]

NO_CROP = "-"
_LAST_LATIN = 0x17F
_FIELD = """
    u.id, u.key, coalesce(u.name, u.key) AS name, coalesce(u.local_id, u.key) AS local_id, u.retired_on,
    u.irrigated, farm.key AS farm, coalesce(farm.name, farm.key) AS farm_name, b.id AS version,
    coalesce(b.area_ha, u.stated_area_ha) AS area_ha, ST_Dimension(b.geometry) = 2 AS has_outline
    """
# A parent with no outline stands in for the farm of fields that have none.
_JOINS = """
    LEFT JOIN unit farm ON farm.id = coalesce(u.farm_id, u.parent_id) AND farm.boundary_id IS NULL
    LEFT JOIN boundary b ON b.id = u.boundary_id
    """


class Search(NamedTuple):
    year: int
    text: str = ""
    """Part of the name or id of a field or of its farm."""
    farm: str = ""
    crop: str = ""
    """Given for `year`, or `NO_CROP`."""
    retired: bool = False


def _by_name(units: str) -> str:
    """A query's rows of `id`, `key` and `name`, in the order Field 2, Field 2 east, Field 10.

    A name's `head` ends with its first number. Most names do too, and are spared the slower expression.
    """
    name, digits = 'coalesce(name, key) COLLATE "C"', "'0123456789'"
    head = f"CASE WHEN {name} ~ '[0-9][^0-9]' THEN substring({name} FROM '^[^0-9]*[0-9]*') ELSE {name} END"
    return f"""
        SELECT * FROM (SELECT *, lower({head}) AS head FROM ({units}) AS units OFFSET 0) AS headed
        ORDER BY rtrim(head, {digits}), octet_length(head), head,
                 lower(rtrim({name}, {digits})), octet_length({name}), {name}, id"""


def find_field(connection: Connection, key: str) -> Row[Any] | None:
    query = f"""
        SELECT {_FIELD}, u.id IN (SELECT ancestor_id FROM descent) AS has_successors
        FROM unit u {_JOINS} WHERE u.key = :key AND u.kind = 'field'
        """
    return first_row(connection, query, key=key)


def fields_with_keys(connection: Connection, keys: Sequence[str]) -> Rows:
    query = f"SELECT {_FIELD} FROM unit u {_JOINS} WHERE u.key = ANY(:keys) AND u.kind = 'field'"
    return rows(connection, _by_name(query), keys=list(keys))


def matching_keys(
    connection: Connection, search: Search, most: int | None = None, skip: int = 0
) -> tuple[int, list[str]]:
    """How many fields match, and the keys of some, in the order of their names."""
    matching, values = _matching(search, _heirs(connection, search))
    query = f"""
        WITH found AS MATERIALIZED (SELECT id, key, name FROM {matching})
        SELECT (SELECT count(*) FROM found),
               ARRAY(SELECT key FROM ({_by_name("TABLE found")} LIMIT :most OFFSET :skip) AS page)
        """
    ((total, keys),) = rows(connection, query, most=most, skip=skip, **values)
    return total, keys


def _heirs(connection: Connection, search: Search) -> list[int]:
    """The fields that take over the crop searched for, or any in a search for none, from an earlier field."""
    followers = read_descent(connection)["unit_id"].unique().tolist() if search.crop else []
    seasons = given_seasons(connection, followers, search.year) if followers else []
    return [row.unit_id for row in seasons if row.is_inherited and search.crop in (NO_CROP, row.crop)]


def _matching(search: Search, heirs: list[int]) -> tuple[str, dict[str, Any]]:
    def of_farms(condition: str) -> str:
        farms = f"SELECT id FROM unit WHERE kind <> 'field' AND {condition}"
        return f"coalesce(u.farm_id, u.parent_id) IN ({farms})"

    def has_text(name: str) -> str:
        """Text without accents is spared the slower regular expression."""
        return f"""CASE WHEN octet_length({name}) > length({name}) THEN {name} ~ :pattern
                   ELSE strpos(lower({name} COLLATE "C"), :plain) > 0 END"""

    named = f"({has_text('name')} OR {has_text('key')})"
    given = "SELECT unit_id FROM season WHERE year = :year AND source = 'given'"
    conditions = ["u.kind = 'field'", f"u.retired_on IS {'NOT ' * search.retired}NULL"]
    if search.text:
        conditions.append(f"({named} OR {of_farms(named)})")
    if search.farm:
        conditions.append(of_farms("key = :farm"))
    if search.crop == NO_CROP:
        conditions.append(f"NOT EXISTS ({given} AND unit_id = u.id) AND u.id <> ALL(:heirs)")
    elif search.crop:
        # This equals a search of `given_season`, but only later rows of another crop need to be joined.
        replacing = f"""{given} AND crop <> :crop
            AND (unit_id, season) = (own.unit_id, own.season) AND batch_id > own.batch_id"""
        conditions.append(f"""u.id IN (
            SELECT unit_id FROM season own
            WHERE year = :year AND source = 'given' AND crop = :crop AND NOT EXISTS ({replacing})
            UNION ALL SELECT unnest(CAST(:heirs AS int[])))""")
    plain = _unaccented(" ".join(search.text.split()))
    values = search._asdict() | {
        "heirs": heirs,
        "plain": plain,
        "pattern": "".join(map(_any_spelling, plain)),
    }
    return f"unit u WHERE {' AND '.join(conditions)}", values


def _unaccented(text: str) -> str:
    return "".join(unicodedata.normalize("NFD", c)[0] if ord(c) <= _LAST_LATIN else c for c in text.lower())


@cache
def _latin_letters() -> dict[str, str]:
    """Each letter with its capitals and accented forms."""
    letters: dict[str, str] = {}
    for letter in filter(str.isalpha, map(chr, range(_LAST_LATIN + 1))):
        plain = _unaccented(letter)[0]
        letters[plain] = letters.get(plain, "") + letter
    return letters


def _any_spelling(character: str) -> str:
    """A regular expression that ignores case and accents, whatever the database's locale."""
    if not character.isalpha():
        return re.escape(character)
    return f"[{_latin_letters().get(character) or character + character.upper()}]"


def farms(connection: Connection, most: int) -> Rows:
    """`key`, `name`, and the id that files use as `called`."""
    query = """
        SELECT id, key, coalesce(name, key) AS name, coalesce(local_id, key) AS called FROM unit u
        WHERE kind = 'farm' OR (kind = 'region' AND boundary_id IS NULL AND EXISTS (
            SELECT FROM unit WHERE parent_id = u.id AND kind = 'field' AND farm_id IS NULL))
        """
    return rows(connection, f"{_by_name(query)} LIMIT :most", most=most)


def given_seasons(connection: Connection, unit_ids: list[int], year: int | None = None) -> list[Any]:
    """With those that the fields take over from the ones that they were split or merged from."""
    query = """
        SELECT unit_id, unit_id AS owner_id, crop, year, season, sown_on, harvested_on, irrigated, variety,
               source AS crop_source
        FROM given_season WHERE unit_id = ANY(:ids) AND coalesce(year = :year, true)
        """
    descent = read_descent(connection, unit_ids)
    found = read_frame(connection, query, ids=[*unit_ids, *descent["ancestor_id"].tolist()], year=year)
    return _records(with_ancestors_crops(found, descent), unit_ids)


def harvests(connection: Connection, unit_id: int) -> list[Any]:
    """With those that the field takes over, likewise."""
    query = """
        SELECT unit_id, unit_id AS owner_id, crop, year, season, source, yield_kg_ha, harvested_ha, known_on
        FROM latest_yield WHERE unit_id = ANY(:ids) AND practice = ''
        """
    descent = read_descent(connection, [unit_id])
    found = read_frame(connection, query, ids=[unit_id, *descent["ancestor_id"].tolist()])
    found = with_ancestors_values(found, descent, ["crop", "year", "season"], ["yield_kg_ha"])
    return _records(found, [unit_id])


def _records(found: pd.DataFrame, unit_ids: list[int]) -> list[Any]:
    """These fields' rows, newest first, with `is_inherited` and with None for what is missing."""
    found = found.assign(is_inherited=found["owner_id"] != found["unit_id"])[found["unit_id"].isin(unit_ids)]
    found = found.sort_values(["year", "season", "crop"], ascending=[False, True, True])
    return list(found.astype(object).where(found.notna(), None).itertuples(index=False))


def latest_place(connection: Connection, farm: str) -> Row[Any] | None:
    """The `longitude` and `latitude` of the newest field, of this farm if one is named."""
    query = """
        SELECT longitude, latitude FROM unit u JOIN boundary b ON b.id = u.boundary_id
        WHERE u.kind = 'field'
          AND (:farm = '' OR (SELECT id FROM unit WHERE key = :farm) IN (farm_id, parent_id))
        ORDER BY u.id DESC LIMIT 1
        """
    return first_row(connection, query, farm=farm)


def neighbours(connection: Connection, box: Sequence[float], without: str, most: int) -> Rows:
    """The `name` and GeoJSON `outline` of the active fields in a box, nearest to its centre first."""
    query = """
        SELECT coalesce(u.name, u.key) AS name, ST_AsGeoJSON(ST_Multi(b.geometry), 8) AS outline
        FROM (SELECT id, geometry FROM boundary
              WHERE geometry && ST_MakeEnvelope(:west, :south, :east, :north, 4326)
              ORDER BY geometry <-> ST_Point((:west + :east) / 2, (:south + :north) / 2, 4326)) AS b
        JOIN unit u ON u.boundary_id = b.id
        WHERE u.kind = 'field' AND u.retired_on IS NULL AND u.key <> :without AND ST_Dimension(b.geometry) = 2
        LIMIT :most
        """
    sides = dict(zip(("west", "south", "east", "north"), box, strict=True))
    return rows(connection, query, without=without, most=most, **sides)


def proposal_years(connection: Connection, key: str) -> Rows:
    """Each `year` with proposals, newest first: for how many `fields`, and how many are `unrecorded`.

    With a `key`, only that field's.
    """
    query = """
        SELECT year, count(DISTINCT unit_id) AS fields,
               count(DISTINCT unit_id) FILTER (WHERE contradicts IS NULL) AS unrecorded
        FROM crop_proposals WHERE :key IN ('', unit) GROUP BY year ORDER BY year DESC
        """
    return rows(connection, query, key=key)


def has_proposals(connection: Connection, unit_id: int | None = None) -> bool:
    query = "SELECT EXISTS (SELECT FROM crop_proposals WHERE CAST(:id AS int) IS NULL OR unit_id = :id)"
    return bool(scalar(connection, query, id=unit_id))


def proposals(connection: Connection, year: int, key: str, most: int, skip: int) -> Rows:
    """One row for each field, or for the one with this `key`. Contradicted records come first."""
    query = f"""
        SELECT u.key, coalesce(u.name, u.key) AS name, coalesce(farm.name, farm.key) AS farm_name, p.*
        FROM (SELECT unit_id, contradicts, array_agg(crop) AS crops, array_agg(season) AS seasons,
                     min(probability) AS probability
              FROM crop_proposals WHERE year = :year AND :key IN ('', unit) GROUP BY unit_id, contradicts
              ORDER BY contradicts IS NULL, probability DESC, unit_id LIMIT :most OFFSET :skip) AS p
        JOIN unit u ON u.id = p.unit_id {_JOINS}
        ORDER BY contradicts IS NULL, probability DESC, unit_id
        """
    return rows(connection, query, year=year, key=key, most=most, skip=skip)


def key_of(connection: Connection, unit_id: int) -> str:
    return str(scalar(connection, "SELECT key FROM unit WHERE id = :id", id=unit_id))

"""Crops proposed from fields' curves."""

from datetime import date
from typing import Any

import pandas as pd

from db.engine.connection import Connection, Row, column, insert, rows
from db.engine.copy import copy_frame, read_frame
from db.queries.inputs.batches import NOTES, add_batch


def latest_reviews(connection: Connection) -> dict[int, Row[Any]]:
    """By harvest year: `known_on` and `input_hash`."""
    query = "SELECT DISTINCT ON (year) * FROM crop_review ORDER BY year, known_on DESC, id DESC"
    return {row.year: row for row in rows(connection, query)}


def add_review(
    connection: Connection, year: int, day: date, source: str, input_hash: str, proposals: pd.DataFrame
) -> None:
    """`proposals` has `unit_id`, `crop`, `season`, `probability` and `contradicts`."""
    review = insert(connection, "crop_review", year=year, known_on=day, source=source, input_hash=input_hash)
    if len(proposals):
        columns = ["unit_id", "crop", "season", "probability", "contradicts"]
        copy_frame(connection, "crop_proposal", proposals[columns].assign(crop_review_id=review))


def add_refusals(connection: Connection, proposals: pd.DataFrame) -> None:
    """Like a note, a refusal changes no forecast."""
    add_batch(connection, NOTES, "refused proposals", date.max)
    copy_frame(connection, "crop_refusal", proposals[["unit_id", "crop", "year", "season"]])


def read_proposals(connection: Connection) -> pd.DataFrame:
    query = """
        SELECT p.unit, crop, year, season, round(probability::numeric, 3)::float8 AS probability, contradicts,
               known_on, source, farm
        FROM crop_proposals p JOIN units USING (unit_id) ORDER BY p.unit, year, crop
        """
    return read_frame(connection, query)


def recorded_crops(connection: Connection) -> list[str]:
    return column(connection, "SELECT DISTINCT crop FROM season")

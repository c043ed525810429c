"""The checkpoint week at 100,000 fields, beside the same at 10,000."""

from collections.abc import Iterator

from benchmarks.rows import Row, at_most
from benchmarks.week import FIELDS, default_week, week_against_peers

LARGE = 10 * FIELDS


def measure() -> Iterator[Row]:
    values = {row["name"]: row["value"] for row in default_week()}
    for row in week_against_peers(LARGE):
        values[row["name"]] = row["value"]
        yield row
    small, large = (
        values[f"week, {fields:,} fields: under serve, from poll to alerts, wall s"]
        for fields in (FIELDS, LARGE)
    )
    yield at_most(f"week, {LARGE:,} fields: wall minutes", large / 60, 5)
    yield at_most(f"week, {LARGE:,} fields: wall over that of {FIELDS:,}", large / small, 11)

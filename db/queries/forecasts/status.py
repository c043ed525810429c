"""Small, quick queries for `status` and `show`."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from db.engine.connection import Connection, Row, first_row, rows
from db.queries.revisions import latest_issued
from yieldops.season.radar.names import ESTIMATE, ESTIMATES

Rows = Sequence[Row[Any]]

_SEEN = "FILTER (WHERE basis <> 'baseline')"
_NEWEST_DAY = "(SELECT max(as_of) FROM standing)"
STILL_GROWN = """(
    (seen.crop, seen.year, seen.season) IN (SELECT crop, year, season FROM recorded_crop WHERE unit_id = :id)
    OR NOT EXISTS (SELECT FROM season JOIN unit ON unit.id = unit_id AND kind = 'field'
                   WHERE (unit_id, year, season, source) = (:id, seen.year, seen.season, 'given')))"""
"""True unless the user has since given another crop for the season in the row `seen` of the unit `:id`."""


class Overview(NamedTuple):
    units: Rows
    """`kind` and `units`."""
    last_run: Row[Any] | None
    without_forecast: Rows
    """`reason`, `units` and a few `examples`."""


def overview(connection: Connection, day: date | None = None) -> Overview:
    """`without_forecast` is as the run of a day found it, by default the newest, without retired fields."""
    return Overview(
        rows(
            connection,
            """
            SELECT CASE WHEN retired_on <= current_date THEN 'retired '
              ELSE '' END || kind AS kind, count(*) AS units
            FROM unit GROUP BY 1 ORDER BY 1
            """,
        ),
        first_row(
            connection,
            """
            SELECT * FROM run WHERE flow = 'weekly'
            ORDER BY as_of < (SELECT max(as_of) FROM run WHERE live AND flow = 'weekly'), id DESC LIMIT 1
            """,
        ),
        rows(
            connection,
            f"""
            SELECT why_no_forecast AS reason, count(DISTINCT key) AS units,
                   (array_agg(DISTINCT key))[1:5] AS examples
            FROM standing JOIN unit ON unit.id = unit_id
            WHERE why_no_forecast IS NOT NULL AND as_of = coalesce(:day, {_NEWEST_DAY})
              AND coalesce(retired_on > coalesce(:day, current_date), true)
            GROUP BY reason ORDER BY units DESC, reason
            """,
            day=day,
        ),
    )


def freshness(connection: Connection) -> Rows:
    """For each `kind` of input, the `source` of its last batch and when that was stored."""
    query = """
        SELECT DISTINCT ON (kind) kind, source, recorded_at FROM batch
        LEFT JOIN change ON change.id = change_id
        WHERE cardinality(scene_ids) = 0 AND kind NOT IN ('undo', 'calendars', 'notes')
          AND undone_at IS NULL
        ORDER BY kind, batch.id DESC
        """
    return rows(connection, query)


def feeds(connection: Connection) -> Rows:
    """For each sensor and weather provider, the `newest` day that it has given."""
    return rows(
        connection,
        """
        SELECT sensor AS feed, max(acquired_on) AS newest FROM scene GROUP BY sensor
        UNION ALL
        SELECT provider, max(last.date) FROM weather_cell cell, LATERAL (
            SELECT date FROM weather WHERE cell_id = cell.id AND date <= known_on AND tmax_c IS NOT NULL
            ORDER BY date DESC LIMIT 1
        ) AS last WHERE provider <> 'imported' GROUP BY provider
        ORDER BY feed
        """,
    )


def latest_forecasts(connection: Connection) -> Rows:
    """Each group's newest week: `crop`, `season`, `year`, `kind`, `as_of`, `units` and `baselines`.

    `vs_trend_pct` is that of the others' total, by area where it is known, and None if there are none.
    """
    return rows(
        connection,
        f"""
        SELECT i.crop, i.season, i.year, i.kind, i.as_of, count(*) AS units,
               count(*) FILTER (WHERE basis = 'baseline') AS baselines,
               100 * coalesce(
                   sum(area_ha * forecast_kg_ha) {_SEEN} / nullif(sum(area_ha * trend_kg_ha) {_SEEN}, 0),
                   sum(forecast_kg_ha) {_SEEN} / nullif(sum(trend_kg_ha) {_SEEN}, 0)
               ) - 100 AS vs_trend_pct
        FROM {latest_issued("issue", "calendar, kind")} i JOIN forecast f ON f.issue_id = i.id
        GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
        """,
    )


def canopy_counts(connection: Connection) -> Rows:
    query = f"SELECT canopy, count(*) AS units FROM standing WHERE as_of = {_NEWEST_DAY}"
    return rows(connection, f"{query} GROUP BY 1 ORDER BY 2 DESC, 1")


def calendar_counts(connection: Connection) -> Rows:
    """How many `units` had each `calendar` at the last run, with its crop, season and source."""
    query = f"""
        SELECT crop, season, calendar, calendar_source, count(*) AS units FROM standing
        WHERE as_of = {_NEWEST_DAY} AND calendar IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 5 DESC, 3
        """
    return rows(connection, query)


def alert_counts(connection: Connection) -> Rows:
    query = (
        "SELECT rule, count(*) AS alerts FROM alert_history WHERE state = 'open' GROUP BY rule ORDER BY rule"
    )
    return rows(connection, query)


def unit_season_status(connection: Connection, unit_id: int) -> Rows:
    """The status of a unit's open seasons at the last run."""
    query = f"""
        SELECT * FROM standing seen WHERE unit_id = :id AND {STILL_GROWN}
          AND as_of = (SELECT max(as_of) FROM standing WHERE unit_id = :id) ORDER BY year, crop
        """
    return rows(connection, query, id=unit_id)


def unit_seasons(connection: Connection, unit_id: int, year: int | None) -> Rows:
    """One year's `crop`, `irrigated`, `variety` and any yield, by default the last year's."""
    query = """
        WITH recorded AS (
            SELECT crop, year, season, irrigated, variety, yield_kg_ha, y.source, practice
            FROM (SELECT * FROM given_season WHERE unit_id = :id) AS s
            FULL JOIN (SELECT * FROM latest_yield WHERE unit_id = :id) AS y USING (crop, year, season)
        )
        SELECT * FROM recorded WHERE year = coalesce(:year, (SELECT max(year) FROM recorded))
        ORDER BY crop, season, practice
        """
    return rows(connection, query, id=unit_id, year=year)


def relatives(connection: Connection, unit_id: int) -> Row[Any]:
    """The keys of a field's direct `ancestors` and `successors`."""
    query = """
        SELECT
            ARRAY(SELECT key FROM descent JOIN unit ON id = ancestor_id WHERE unit_id = :id ORDER BY key)
                AS ancestors,
            ARRAY(SELECT key FROM descent JOIN unit ON id = unit_id WHERE ancestor_id = :id ORDER BY key)
                AS successors
        """
    return rows(connection, query, id=unit_id)[0]


def events_within(connection: Connection, unit_id: int | None) -> Rows:
    """The events of a unit, of those below it and of their ancestors, or all events; oldest first."""
    query = """
        WITH RECURSIVE below AS (
            SELECT CAST(:id AS int) AS id UNION SELECT link.id FROM below
            JOIN unit_link link ON above_id = below.id
        )
        SELECT DISTINCT ON (date, unit, event, event_id) * FROM visible_event
        WHERE CAST(:id AS int) IS NULL OR shown_for_id IN (TABLE below)
        ORDER BY date, unit, event, event_id, note
        """
    return rows(connection, query, id=unit_id)


def unit_forecasts(connection: Connection, unit_id: int, year: int | None) -> Rows:
    """A unit's forecasts for one harvest year, by default its latest, oldest first."""
    query = """
        SELECT * FROM forecast_history WHERE unit_id = :id
          AND year = coalesce(:year, (SELECT max(year) FROM forecast_history WHERE unit_id = :id))
        ORDER BY crop, season, as_of
        """
    return rows(connection, query, id=unit_id, year=year)


def drivers(connection: Connection, forecast_id: int) -> Rows:
    query = "SELECT * FROM forecast_drivers WHERE forecast_id = :id ORDER BY abs(effect_kg_ha) DESC"
    return rows(connection, query, id=forecast_id)


def driver_details(connection: Connection, forecast_id: int) -> Rows:
    query = "SELECT * FROM forecast_driver_details WHERE forecast_id = :id ORDER BY abs(effect_kg_ha) DESC"
    return rows(connection, query, id=forecast_id)


def observed_fields(connection: Connection) -> list[str]:
    """The keys of the fields that have an observation."""
    query = """
        SELECT key FROM unit WHERE kind = 'field' AND EXISTS (SELECT FROM observation WHERE unit_id = unit.id)
        """
    return [row.key for row in rows(connection, query)]


def feature_names(connection: Connection, crop: str, season: str) -> list[str]:
    """The features that were imported for any field of a crop."""
    query = """
        SELECT DISTINCT unnest(names) AS name FROM layout WHERE id IN (
            SELECT layout_id FROM feature JOIN unit ON unit.id = unit_id
            WHERE (kind, crop, season) = ('field', :crop, :season))
        """
    return [row.name for row in rows(connection, query, crop=crop, season=season)]


def forecast_scores(connection: Connection, forecast_id: int) -> Row[Any]:
    query = """
        SELECT model_id, learner, validation_seasons, rmse_kg_ha, coverage
        FROM forecast_lineage WHERE forecast_id = :id
        """
    return rows(connection, query, id=forecast_id)[0]


_OBSERVED_BY_LAST_RUN = """
    SELECT date, sensor, clear_fraction, pixels, ndvi, note, series FROM unit_observations
    WHERE unit = :key AND known_on <= coalesce(
        (SELECT max(as_of) FROM standing JOIN unit ON id = unit_id WHERE key = :key), current_date)
    """


def last_observations(connection: Connection, key: str, count: int) -> Rows:
    """A unit's latest observations as of the last run, oldest first. Estimates are left out."""
    query = f"{_OBSERVED_BY_LAST_RUN} AND sensor <> :sensor ORDER BY date DESC LIMIT :count"
    return rows(connection, query, key=key, sensor=ESTIMATES, count=count)[::-1]


def last_estimate(connection: Connection, key: str, since: date) -> Row[Any] | None:
    """A field's latest estimate of NDVI from radar, as of the last run."""
    query = f"""
        {_OBSERVED_BY_LAST_RUN} AND sensor = :sensor AND date >= :since
          AND series ->> '{ESTIMATE}' IS NOT NULL
        ORDER BY date DESC LIMIT 1
        """
    return first_row(connection, query, key=key, sensor=ESTIMATES, since=since)


def proposals_of(connection: Connection, unit_id: int | None, year: int | None) -> Rows:
    query = """
        SELECT * FROM crop_proposals
        WHERE (CAST(:id AS int) IS NULL OR unit_id = :id) AND (CAST(:year AS int) IS NULL OR year = :year)
        ORDER BY contradicts IS NULL, year DESC, unit, crop
        """
    return rows(connection, query, id=unit_id, year=year)


def proposal_counts(connection: Connection) -> Row[Any]:
    """How many field-years have a crop `proposed`, and how many a label `contradicted`."""
    query = """
        SELECT count(*) FILTER (WHERE contradicts IS NULL) AS proposed, count(contradicts) AS contradicted
        FROM (SELECT DISTINCT unit_id, year, contradicts FROM crop_proposals) AS seasons
        """
    return rows(connection, query)[0]

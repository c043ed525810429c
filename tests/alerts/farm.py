"""A home with a small farm, whose forecasts a test dictates, run through the flow's own alert steps."""

from datetime import date, timedelta

from db.connection import execute, scalar
from db.copy import ensure_partitions
from db.layouts import layout_id
from tasks.alerts import raise_alerts, send_alerts
from tasks.run import Run
from tasks.seasons import open_seasons

FIELDS = {"north": "Home farm", "south": "Home farm", "river": "Low farm"}
TREND = 10_000.0


def sunday(week, year=2024):
    return date(year, 6, 2) + timedelta(weeks=week)


class Farm:
    def __init__(self, home):
        self.home = home
        with home.database.transaction() as connection:
            _add_units(connection)

    def recipients(self, **entries):
        """Each entry is a URL, and may go on with more lines of TOML."""
        blocks = [(name, *entry.partition("\n")[::2]) for name, entry in entries.items()]
        self.home.configure(
            "".join(f'[[recipients]]\nname = "{n}"\nurl = "{u}"\n{rest}\n' for n, u, rest in blocks)
        )

    def run(self, day, *, send=True, problems=(), **shortfalls):
        """One run. With shortfalls, by field, it stores a forecast for every field first."""
        with self.home.database.transaction() as connection:
            run_id = scalar(
                connection,
                "INSERT INTO run (as_of, live, code_version, config, libraries) "
                "VALUES (:day, false, '', '{}', '{}') RETURNING id",
                day=day,
            )
            if shortfalls:
                _add_forecasts(connection, run_id, day, shortfalls)
        run = Run(self.home.workspace, run_id, day, live=False, send=send)
        run.problems += problems
        for group in open_seasons.fn(run):
            raise_alerts.fn(run, group)
        send_alerts.fn(run)
        return run

    def execute(self, statement, **values):
        with self.home.database.transaction() as connection:
            execute(connection, statement, **values)

    def events(self):
        query = "SELECT unit, event FROM alert_event JOIN alert_history USING (alert_id) ORDER BY as_of, unit"
        return [f"{unit} {event}" for unit, event in self.home.sql(query).to_numpy()]

    def state(self):
        """Everything stored about alerts, without the times of day and the ids that a rollback skips."""
        queries = (
            "SELECT to_jsonb(alert) - 'id' - 'forecast_id' - 'clock_id' AS row FROM alert",
            "SELECT jsonb_build_array(unit, as_of, event, alert_event.severity, recipient, delivery.state, reached) "
            "AS row FROM alert_event JOIN alert_history USING (alert_id) "
            "LEFT JOIN delivery ON event_id = alert_event.id",
        )
        return [sorted(self.home.sql(query)["row"]) for query in queries]


def _add_units(connection):
    execute(connection, "INSERT INTO unit (key, kind) VALUES ('Home farm', 'region'), ('Low farm', 'region')")
    for field, farm in FIELDS.items():
        execute(
            connection,
            "INSERT INTO unit (key, name, kind, parent_id) "
            "SELECT :field, :name, 'field', id FROM unit WHERE key = :farm",
            field=field,
            name=f"{field.title()} field",
            farm=farm,
        )
    for statement in (
        "INSERT INTO boundary (unit_id, geometry, latitude, longitude, area_ha) "
        "SELECT id, ST_Point(-93.5, 42, 4326), 42, -93.5, 20 FROM unit WHERE kind = 'field'",
        "UPDATE unit SET boundary_id = boundary.id FROM boundary WHERE unit_id = unit.id",
        "INSERT INTO season (unit_id, crop, year, season, source, batch_id) SELECT id, 'corn', year, '', 'given', 1 "
        "FROM unit, generate_series(2023, 2024) AS year WHERE kind = 'field'",
    ):
        execute(connection, statement)


def _add_forecasts(connection, run_id, day, shortfalls):
    ensure_partitions(connection, "forecast", [day.year])
    execute(
        connection,
        """
        WITH validation AS (
            INSERT INTO validation_run (calendar, kind, crop, as_of, learner, lens, scores, predictions_parquet)
            VALUES ('corn/US', 'field', 'corn', :day, 'dictated', 'forward', '{"alert_precision": 0.7}', '')
            RETURNING id
        ), model AS (
            INSERT INTO model (calendar, kind, as_of, role, learner, training_digest, artifact, promoted,
                               validation_run_id, run_id)
            SELECT 'corn/US', 'field', :day, 'own', 'dictated', '', '', true, id, :run FROM validation RETURNING id
        ), issue AS (
            INSERT INTO issue (calendar, kind, crop, year, season, as_of, stamp, digest, live, run_id)
            VALUES ('corn/US', 'field', 'corn', :year, '', :day, '', '', false, :run) RETURNING id
        )
        INSERT INTO forecast (year, issue_id, unit_id, crop, season, as_of, model_id, forecast_kg_ha, low_kg_ha,
            high_kg_ha, trend_kg_ha, p_below_trend, p_shortfall, confidence, basis, validation, crop_source,
            quantiles_kg_ha, drivers_layout_id, drivers_kg_ha)
        SELECT :year, issue.id, unit.id, 'corn', '', :day, model.id, :trend - gap, :trend - gap - 900,
            :trend - gap + 900, :trend, 0.5, least(gap / :trend * 5, 0.99), 'firm', 'model', 'validated', 'given',
            '{}', :layout, ARRAY[100, -gap - 100]
        FROM issue, model, unnest(CAST(:fields AS text[]), CAST(:gaps AS float8[])) AS given (key, gap)
        JOIN unit USING (key)
        """,
        day=day,
        year=day.year,
        run=run_id,
        trend=TREND,
        layout=layout_id(connection, ["sunshine", "dry spells"]),
        fields=list(FIELDS),
        gaps=[TREND * shortfalls.get(field, 0.0) for field in FIELDS],
    )

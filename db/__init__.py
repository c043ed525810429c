"""PostGIS: tables, migrations, views, queries and the embedded server."""

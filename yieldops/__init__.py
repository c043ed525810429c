"""In-season crop yield forecasts, with their evidence."""

"""The web map, its pages, the JSON API and the printed report."""

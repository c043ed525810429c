"""Satellite pictures of a field, and the map's satellite layer."""

"""Sensors, masks, indices and per-field extraction."""

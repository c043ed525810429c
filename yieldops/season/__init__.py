"""Crops, calendars, degree days and features."""

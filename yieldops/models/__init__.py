"""Trend, learners, intervals, validation and explanations."""

"""Drift rules and messages."""

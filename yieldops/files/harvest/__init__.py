"""Readers of the files that yield monitors and their desktop programs write."""

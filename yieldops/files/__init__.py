"""Readers of what users bring, and writers of what they take away."""

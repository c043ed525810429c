"""Imports in the browser: upload, preview, answer its questions, confirm."""

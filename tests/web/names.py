"""What the shared farm calls things."""

from datetime import date

HOSTILE_ID = "../a b&c#?/ü"
HOSTILE_NAME = """<img src=x onerror="document.title='run'">{{7*7}}"""
NEW_FIELD, MAPPED = "new", "mapped"
EARLIER, LATEST = date(2024, 7, 28), date(2024, 8, 25)
UNSEEN = "unseen"
PASSWORD = "a password for tests"
